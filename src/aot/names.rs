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
    wchar_t while xor xor_eq";

/// The functions of C's `math.h` and `complex.h`, each of which also has forms that end in `f` and in `l`.
const C_MATHEMATICS: &str = "acos acosh asin asinh atan atan2 atanh cabs carg cbrt ceil cexp clog conj copysign cos cosh cpow \
    csqrt erf erfc exp exp10 exp2 expm1 fabs fdim finite floor fma fmax fmin fmod frexp gamma hypot isinf isnan j0 j1 jn ldexp \
    lgamma log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder rint round scalbn signbit sin \
    sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn";

/// Other functions of C's library that a numerical one might be named after.
const C_LIBRARY: &str = "abort abs accept bind clock close connect div error exit free index link listen malloc memcmp memcpy \
    memmove memset open pipe poll printf qsort raise rand random read remove select send signal sleep stat sync system time \
    times truncate wait write";

const RUST_KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final \
    fn for gen if impl in let loop macro match mod move mut override priv pub ref return Self self static struct super trait \
    true try type typeof unsafe unsized use virtual where while yield";

/// A function with the name of one in C's library would silently take its place, for the whole program.
pub(super) fn check_for_c(name: &str) -> Result<(), Error> {
    check(name, C_WORDS, "C or C++")?;
    let stem = name.strip_suffix(['f', 'l']).unwrap_or(name);
    if is_among(name, C_LIBRARY) || is_among(name, C_MATHEMATICS) || is_among(stem, C_MATHEMATICS) {
        return Err(misuse(format!("`{name}` would replace the function of that name in C's library. Choose another")));
    }
    Ok(())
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
