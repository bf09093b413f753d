//! What the reference cases cannot show: the forms that ops take in Rust, their errors, and the equations they emit.

mod arithmetic;
mod equations;
mod errors;
mod indexing;
mod products;
mod random;
mod shapes;

use tracelift::prelude::*;

/// `0, 1, ...` in a shape, as `i32`.
fn counting(shape: &[usize]) -> Array {
    arange(shape.iter().product(), I32).reshape(shape)
}

fn ints(x: &Array) -> Vec<i64> {
    x.to_vec()
}

fn floats(x: &Array) -> Vec<f64> {
    x.to_vec()
}

#[track_caller]
fn assert_same(got: &Array, want: &Array) {
    assert!(got.dtype() == want.dtype() && got.array_equal(want).item::<bool>(), "got {got:?}, want {want:?}");
}
