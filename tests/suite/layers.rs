//! Imports point one way. A crate's top-level modules are in an order, and each may name only those before it, so no
//! circle can form. It names them directly: an import through the crate's root would hide where the item is from.
//!
//! Every path in the code counts, not only those after `use`. Unit tests may import from any layer. A method call names
//! no module, so this test does not see it.

use std::fs;
use std::path::Path;

/// The modules of `src`, lowest first.
const LIBRARY: &str = "caller error runtime tracing program arguments host ops tree function transforms \
                       tree_math files special formulas aot stablehlo device sparse linalg solve ode distributions random nn";

/// The modules of `crates/compiler/src`, lowest first.
const COMPILER: &str = "error fault stage machine panels tuning artifact loop_ir element expand graph samples index fuse memory lower backend store assemble standalone";

#[test]
fn the_library_imports_one_way() {
    check_crate("src", LIBRARY);
}

#[test]
fn the_compiler_imports_one_way() {
    check_crate("crates/compiler/src", COMPILER);
}

fn check_crate(folder: &str, order: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    for layer in order.split(' ') {
        assert!(root.join(layer).is_dir() || root.join(layer).with_extension("rs").is_file(), "there is no `{layer}`");
    }
    let (mut pending, mut found) = (vec![root.clone()], Vec::new());
    while let Some(path) = pending.pop() {
        // A binary is a crate of its own.
        if path.is_dir() && path != root.join("bin") {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let file = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            let faults = faults(order, &file, &fs::read_to_string(&path).unwrap());
            found.extend(faults.iter().map(|fault| format!("{folder}/{file}: {fault}")));
        }
    }
    found.sort();
    assert!(found.is_empty(), "\n{}\n\nThe order of the layers is in {}.", found.join("\n"), file!());
}

/// What breaks the rules in one file, whose name is relative to the crate's root.
fn faults(order: &str, file: &str, text: &str) -> Vec<String> {
    let tokens = tokens(text);
    let module: Vec<&str> = file.trim_end_matches(".rs").split('/').filter(|&name| name != "mod").collect();
    if let ["lib" | "prelude"] = module[..] {
        let has_glob = tokens.windows(2).any(|pair| matches!(pair, ["::" | "{" | ",", "*"]));
        return Vec::from_iter(has_glob.then(|| "has a glob. List the names".to_owned()));
    }
    let height = |name: &str| order.split(' ').position(|layer| layer == name);
    let Some(own) = height(module[0]) else { return vec![format!("`{}` has no place among the layers", module[0])] };
    let fault = |Import { name, is_in_test }| match height(name) {
        None => Some(format!("imports `{name}` through the root. Name the module that defines it")),
        Some(other) if other > own && !is_in_test => Some(format!("imports from `{name}`, which is above it")),
        Some(_) => None,
    };
    imports(&module, &tokens).into_iter().filter_map(fault).collect()
}

/// A name that a path looks up in the crate's root: `ops` for `crate::ops::zeros`.
struct Import<'a> {
    name: &'a str,
    is_in_test: bool,
}

fn imports<'a>(module: &[&'a str], tokens: &[&'a str]) -> Vec<Import<'a>> {
    // For each open brace, the name of the inline module that it begins, if any.
    let mut braces: Vec<Option<&str>> = Vec::new();
    let mut found = Vec::new();
    for at in 0..tokens.len() {
        let (before, rest) = tokens.split_at(at);
        let modules = || module.iter().chain(braces.iter().flatten());
        let path = match (before, rest) {
            ([.., "mod", name], ["{", ..]) => {
                braces.push(Some(name));
                continue;
            }
            (_, ["{", ..]) => {
                braces.push(None);
                continue;
            }
            (_, ["}", ..]) => {
                braces.pop();
                continue;
            }
            // An exported macro expands in the user's crate, which sees only the root's names.
            ([.., "$"], ["crate", "::", _, next, ..]) if *next != "::" || rest[2].starts_with(char::is_uppercase) => {
                continue;
            }
            // The library also knows itself by name, for the sake of the derive macro.
            (_, ["crate" | "tracelift", "::", path @ ..]) => path,
            _ if rest.starts_with(&["super", "::"].repeat(modules().count())) => &rest[2 * modules().count()..],
            _ => continue,
        };
        let is_in_test = modules().any(|name| name.ends_with("tests"));
        found.extend(first_names(path).into_iter().map(|name| Import { name, is_in_test }));
    }
    found
}

/// The first name of a path, or of each path in a list: `a` and `d` for `{a::{b, c}, d}`.
fn first_names<'a>(path: &[&'a str]) -> Vec<&'a str> {
    let (mut names, mut depth) = (Vec::new(), 0);
    for pair in path.windows(2) {
        depth += i32::from(pair[0] == "{") - i32::from(pair[0] == "}");
        match *pair {
            ["}", _] if depth == 0 => break,
            [name, _] if depth == 0 => return vec![name],
            ["{" | ",", name] if depth == 1 && name != "}" => names.push(name),
            _ => {}
        }
    }
    names
}

/// The words and the punctuation of Rust code, without its line comments, strings and characters.
fn tokens(mut text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let through = |end: &str, from: usize| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
        let (length, is_code) = match text.as_bytes() {
            [b'/', b'/', ..] => (through("\n", 2), false),
            [b'r', b'"', ..] => (through("\"", 2), false),
            [b'r', b'#', b'"', ..] => (through("\"#", 3), false),
            [b'"', ..] => (string_length(text), false),
            [b'\'', b'\\', ..] => (through("'", 3), false),
            [b'\'', _, b'\'', ..] => (3, false),
            [b':', b':', ..] => (2, true),
            _ if is_word(first) => (text.find(|c| !is_word(c)).unwrap_or(text.len()), true),
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        tokens.extend(is_code.then_some(&text[..length]));
        text = &text[length..];
    }
    tokens
}

/// The length of the string literal that `text` starts with.
fn string_length(text: &str) -> usize {
    let mut at = 1;
    loop {
        match text.as_bytes()[at] {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

#[test]
fn a_circle_is_rejected_in_either_order() {
    let files = [("a.rs", "use crate::b::B;"), ("b/mod.rs", "use crate::a::A;")];
    let found = |order| files.map(|(file, text)| faults(order, file, text).concat());
    assert_eq!(found("a b"), ["imports from `b`, which is above it", ""]);
    assert_eq!(found("b a"), ["", "imports from `a`, which is above it"]);
}

#[test]
fn an_upward_path_is_found_however_it_is_written() {
    for text in [
        "use crate::{low::{A, B}, high::C};",
        "use super::super::high::C;",
        "mod inner { use super::super::super::high; }",
        "fn f() { g('\"', \"\\\"//\"); crate::high::h() }",
        "macro_rules! m { () => { $crate::high::h() } }",
        "mod tests { fn f() {} } use tracelift::high::C;",
    ] {
        assert_eq!(faults("low high", "low/part.rs", text), ["imports from `high`, which is above it"], "{text}");
    }
}

#[test]
fn comments_strings_and_unit_tests_may_name_any_layer() {
    for text in [
        "/// See [`C`](crate::high::C).\nuse super::A;",
        "const TEXT: &str = r#\"\" crate::high::C\"#;",
        "mod tests { use super::super::A; use crate::high::C; }",
        "macro_rules! m { () => { $crate::C::new($crate::m!()) } }",
    ] {
        assert_eq!(faults("low high", "low/part.rs", text), [""; 0], "{text}");
    }
}

#[test]
fn the_root_hides_nothing() {
    let found = |file, text| faults("low high", file, text).concat();
    assert!(found("high.rs", "use crate::{A, low::B};").starts_with("imports `A` through the root"));
    assert!(found("high.rs", "use super::*;").starts_with("imports `*` through the root"));
    assert!(found("lib.rs", "pub use low::*;").starts_with("has a glob"));
    assert!(found("other.rs", "").starts_with("`other` has no place"));
}
