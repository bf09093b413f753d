//! The Jacobians of small dynamics, as a controller needs them.

use tracelift::prelude::*;
use tracelift_compiler::{Machine, show};

fn stage(f: impl Fn(&Array) -> Array + Send + Sync, shape: &[usize], stage: Stage) -> String {
    show(trace(f)(&zeros(shape, F64)).ir(), &Machine::AVX2, stage).unwrap()
}

/// Heun's third-order step, for a state whose parts each have a formula of their own.
fn step(x: &Array) -> Array {
    let rates = |x: &Array| {
        let parts = x.unstack(0);
        stack((0..parts.len()).map(|i| parts[(i + 1) % parts.len()].sin() * &parts[(i + 3) % parts.len()]), 0)
    };
    let first = rates(x);
    let second = rates(&(x + 0.1 * &first));
    let third = rates(&(x + 0.2 * &second));
    x + 0.1 * (first + second + third)
}

#[test]
fn only_the_result_is_transposed() {
    let kernels = stage(vmap(jacfwd(step), 0), &[20, 12], Stage::Kernels);
    let last_nest = kernels.rsplit("  for ").next().unwrap();
    assert!(!last_nest.contains("add") && last_nest.contains("f64[20,12,12]"), "{kernels}");
}

#[test]
fn a_sine_and_a_cosine_reduce_their_angle_once() {
    let tables = |f: fn(&Array) -> Array| stage(f, &[], Stage::Loops).matches("table").count();
    assert!(tables(Array::sin) > 0 && tables(|x| x.sin() * x.cos() + x.tan()) == tables(Array::sin));
}

#[test]
fn a_few_directions_stay_in_registers_beside_the_scalars_that_they_read() {
    let slopes =
        |x: &Array| jacfwd(|x: &Array| x.unstack(0).iter().cycle().take(40).fold(array(1.0), |y, x| (y * x).sin()))(x);
    let kernels = stage(slopes, &[5], Stage::Kernels);
    assert!(kernels.matches("scalars [5]").count() > 40, "{kernels}");
}
