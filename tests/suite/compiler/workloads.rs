//! The benchmark's programs, whose fusion is pinned here so that losing it fails without a timer.

#[path = "../../../benches/workloads/definitions/mod.rs"]
#[allow(dead_code, unused_imports, reason = "timing needs the rest")]
mod definitions;

use definitions::{GROUPS, Sizes};
use tracelift::prelude::*;

fn report(name: &str, sizes: Sizes) -> Report {
    let (_, make) = GROUPS.iter().flat_map(|(_, members)| *members).find(|(member, _)| *member == name).unwrap();
    let case = make(sizes);
    Options::current().with_threads(2).scope(|| case.run(1));
    case.report()
}

#[test]
fn chains_are_one_kernel() {
    for name in ["gelu", "softmax", "movement", "option_greeks", "mandelbrot", "heat_stencil"] {
        for sizes in [Sizes::Usual, Sizes::Odd] {
            assert_eq!(report(name, sizes).kernels(), 1, "{name}");
        }
    }
}

#[test]
fn forces_store_nothing_for_each_pair() {
    assert!(report("nbody_forces", Sizes::Usual).scratch_bytes() < 1024 * 1024);
}

#[test]
fn the_gradients_of_examples_are_never_stored() {
    assert!(report("clipped_example_grads", Sizes::Usual).scratch_bytes() < 128 * 256 * 128 / 2);
}

#[test]
fn loops_over_small_state_are_scalar_code() {
    assert_eq!(report("tiny_call", Sizes::Usual).kernels(), 0);
    // The one kernel takes the mean of what the loop gave.
    assert_eq!(report("ode_grad", Sizes::Usual).kernels(), 1);
    assert_eq!(report("kalman_grad", Sizes::Usual).kernels(), 1);
}
