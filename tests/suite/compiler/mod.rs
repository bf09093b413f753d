//! What programs compile to: their kernels, their memory and their text.

mod back_ends;
mod bundles;
mod convolutions;
mod few_rows;
mod folds;
mod fusion;
mod jacobians;
mod layouts;
mod loops;
mod maps;
mod memory;
mod narrow_types;
mod packed;
mod plans;
mod products;
mod scaling;
mod scatters;
mod shapes;
mod short_axes;
mod workloads;

use tracelift::prelude::*;
use tracelift_compiler::{Machine, show};

/// What a function compiles to for an argument, once its result is seen to have the bits of eager ops.
#[track_caller]
fn compiled<X: Tree, Y: Tree>(f: impl Fn(&X) -> Y + Send + Sync, x: X) -> Report {
    let (jitted, stats) = jit_with_stats(&f);
    let (found, expected) = (jitted(&x), f(&x));
    for (found, expected) in found.leaves().into_iter().zip(expected.leaves()) {
        let [found, expected] = [found, expected].map(|leaf| leaf.astype(F64).bitcast(U64).to_vec::<u64>());
        assert!(found == expected, "fusion changed the result");
    }
    stats.report().unwrap()
}

/// The text of a function at a stage, for AVX-512 on one thread.
fn shown<X: Tree, Y: Tree>(f: impl Fn(&X) -> Y + Send + Sync, x: &X, stage: Stage) -> String {
    show(trace(f)(x).ir(), &Machine::AVX512, stage).unwrap()
}

fn normal(shape: &[usize]) -> Array {
    Key::new(shape.iter().sum::<usize>() as u64).normal(shape, F32)
}

/// Integers from the whole range of a type, the lowest and the highest among them.
fn integers(shape: [usize; 2], dtype: DType) -> Array {
    let bits = 8 * dtype.size();
    let lowest = if dtype.is_signed() { -1 << (bits - 1) } else { 0_i64 };
    let element = |at: usize| match (at as i64 + 1).wrapping_mul(0x5851_f42d_4c95_7f2d).rotate_left(29) {
        mixed if mixed % 5 == 0 => lowest,
        mixed if mixed % 5 == 1 => !lowest,
        mixed => mixed,
    };
    array((0..shape[0] * shape[1]).map(element).collect::<Vec<_>>()).reshape(shape).astype(dtype)
}
