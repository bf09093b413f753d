//! StableHLO in and out, and the command line. `tests/xla` holds the checks that need JAX.

mod checks;
#[cfg(feature = "cli")]
mod command;
mod derivatives;
mod exercise;
mod export;
mod failing;
mod import;
mod mutation;
mod syntax;

use std::fs;

use tracelift::prelude::*;

use crate::support::floats;

const PRIMITIVES: &str = include_str!("primitives.tl");

/// A program as JAX lowered it, whose `@main` checks it against JAX's values. `tests/xla/record.py` writes these.
fn recorded(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/suite/stablehlo/modules/{name}.mlir", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn recorded_names() -> Vec<String> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/stablehlo/modules")).unwrap();
    let mut names: Vec<_> = files.map(|file| file.unwrap().path().file_stem().unwrap().display().to_string()).collect();
    names.sort();
    names
}

#[track_caller]
fn import(text: &str) -> Program {
    stablehlo::import(text).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn refusal(text: &str) -> String {
    stablehlo::import(text).expect_err("the text is refused").to_string()
}

/// Equal types, and elements that are near, or equally infinite or NaN.
#[track_caller]
fn assert_near(got: &Array, want: &Array, tolerance: f64) {
    assert_eq!((got.dtype(), got.shape()), (want.dtype(), want.shape()));
    let parts = |x: &Array| [floats(&x.astype(C128).real()), floats(&x.astype(C128).imag())].concat();
    for (x, y) in parts(got).into_iter().zip(parts(want)) {
        let is_near = y.is_finite() && (x - y).abs() <= tolerance * (1.0 + y.abs());
        assert!(is_near || x == y || (x.is_nan() && y.is_nan()), "got {got:?}, want {want:?}");
    }
}
