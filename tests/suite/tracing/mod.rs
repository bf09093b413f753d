//! Tracing, `jit`, `vmap` and control flow.

mod batching_rules;
mod control;
mod eager;
mod effects;
mod errors;
mod jit;
mod nan_checks;
mod snapshots;
mod threads;
mod traps;
mod vmap;

use tracelift::prelude::*;

fn floats(x: &Array) -> Vec<f64> {
    x.astype(F64).to_vec()
}

/// Small, distinct and exact numbers.
fn ramp(shape: &[usize]) -> Array {
    let elements: Vec<f64> = (0..shape.iter().product()).map(|n: usize| (n * 7 % 23) as f64 - 9.0).collect();
    Array::from_slice(&elements, shape)
}

#[track_caller]
fn assert_same(found: &Array, expected: &Array) {
    assert_eq!((found.dtype(), found.shape()), (expected.dtype(), expected.shape()));
    // Compared as text, so that NaN equals itself.
    assert_eq!(format!("{:?}", floats(found)), format!("{:?}", floats(expected)));
}

/// Checks `f(x)` eagerly and under `jit`.
#[track_caller]
fn check<X: Tree>(f: impl Fn(&X) -> Array + Send + Sync, x: X, expected: Array) {
    assert_same(&f(&x), &expected);
    assert_same(&jit(&f)(&x), &expected);
}

/// The message of the error that `f` raises, and the line of these tests that it names.
#[track_caller]
fn failure<T>(f: impl FnOnce() -> T) -> (String, u32) {
    let error = catch(f).err().expect("an error").to_string();
    let Some((message, place)) = error.split_once("\n  at tests/suite/tracing/") else { panic!("no line in: {error}") };
    (message.to_owned(), place.split(':').nth(1).unwrap().parse().unwrap())
}

fn snapshot(name: &str, text: impl ToString) {
    insta::with_settings!(
        { snapshot_path => "../../../snapshots/tracing", prepend_module_to_snapshot => false, omit_expression => true },
        { insta::assert_snapshot!(name, text.to_string()) }
    );
}
