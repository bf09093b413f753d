//! Which names a compiled function can have.

use super::misuse;
use crate::error::Error;

/// The keywords of C and C++, and the names that a header of ours, or any program, already has.
const C_WORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t \
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default \
    delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int linux long main \
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast \
    requires restrict return short signed sizeof static static_assert static_cast std struct switch template this \
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void volatile \
    wchar_t while xor xor_eq EOF FILE NULL ptrdiff_t size_t";

/// The names in the libraries of ISO C, POSIX and GNU, but for the forms that end in one of [`FLOAT_SUFFIXES`].
const C_LIBRARY: &str = include_str!("c_library.txt");

const FLOAT_SUFFIXES: [&str; 5] = ["f32", "f32x", "f64", "f64x", "f128"];

const RUST_KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final \
    fn for gen if impl in let loop macro match mod move mut override priv pub ref return Self self static struct super trait \
    true try type typeof unsafe unsized use virtual where while yield";

/// A function with the name of one in C's library would silently take its place, for the whole program.
pub(super) fn check_for_c(name: &str) -> Result<(), Error> {
    check(name, C_WORDS, "C or C++")?;
    if is_kept_by_stdint(name) {
        return Err(misuse(format!("`{name}` is reserved in C's <stdint.h>. Choose another name")));
    }
    match [name.to_owned(), format!("{name}_error")].iter().find(|symbol| is_in_c_library(symbol)) {
        Some(symbol) => {
            Err(misuse(format!("`{symbol}` would replace its namesake in C's library. Choose another name")))
        }
        None => Ok(()),
    }
}

fn is_in_c_library(symbol: &str) -> bool {
    // Only mathematical functions have such forms, and each of those also has one for `float`.
    let for_float = FLOAT_SUFFIXES.iter().find_map(|suffix| Some(format!("{}f", symbol.strip_suffix(suffix)?)));
    is_among(for_float.as_deref().unwrap_or(symbol), C_LIBRARY)
}

/// Our header includes `<stdint.h>`, which has types and macros such as `int32_t` and `UINT8_MAX`.
fn is_kept_by_stdint(name: &str) -> bool {
    let Some((start, end)) = name.rsplit_once('_') else { return false };
    let starts = |prefixes: &str| prefixes.split(' ').any(|prefix| start.starts_with(prefix));
    match end {
        "t" => starts("int uint"),
        "C" | "MAX" | "MIN" | "WIDTH" => starts("INT UINT PTRDIFF SIG_ATOMIC SIZE WCHAR WINT"),
        _ => false,
    }
}

pub(super) fn check_for_rust(name: &str) -> Result<(), Error> {
    check(name, RUST_KEYWORDS, "Rust")
}

fn check(name: &str, reserved: &str, language: &str) -> Result<(), Error> {
    if !name.starts_with(|c: char| c.is_ascii_alphabetic())
        || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err(misuse(format!("the name {name:?} must be an ASCII letter and then letters, digits or `_`")));
    }
    if is_among(name, reserved) {
        return Err(misuse(format!("`{name}` is reserved in {language}. Choose another name")));
    }
    Ok(())
}

fn is_among(name: &str, words: &str) -> bool {
    words.split_whitespace().any(|word| word == name)
}
