//! Object files, each linked into a C program and run. That needs `cc`, which Rust on Linux links with anyway.

#[cfg(feature = "cli")]
mod command;
mod formats;
mod interface;
#[cfg(feature = "linalg")]
mod matrices;
pub mod runner;
mod script;
mod values;

use tracelift::prelude::*;

use crate::random::data::to_literal;

/// What the object of a function gives, and what `jit` does.
fn both<X: Tree, Y: Tree>(f: impl Fn(&X) -> Y + Send + Sync, x: &X) -> [Vec<Array>; 2] {
    let program = trace(f)(x);
    [runner::run(&program, &x.leaves(), None).unwrap(), program.call(&x.leaves())]
}

/// Asserts that the object and `jit` give the same bytes.
#[track_caller]
fn assert_same_bits<X: Tree, Y: Tree>(f: impl Fn(&X) -> Y + Send + Sync, x: &X) {
    let [found, expected] = both(f, x);
    for (n, (found, expected)) in found.iter().zip(&expected).enumerate() {
        assert!(to_literal(found).bytes() == to_literal(expected).bytes(), "output {n} is {found}, and not {expected}");
    }
}
