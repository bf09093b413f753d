//! What a call allocates.

use tracelift::prelude::*;

use crate::counting::allocations;

fn step(state: &Array) -> Array {
    let next = state.outer(state).sum(0).tanh();
    cond(&next.sum(0).greater(1.0), || &next * 0.5, || &next + 0.25)
}

#[test]
fn a_scan_allocates_the_same_for_any_number_of_steps() {
    let [few, many] = [10, 100_000].map(|steps| {
        let f = jit(|state: &Array, xs: &Array| scan(|state, x| (step(state) + x, ()), state, xs).0);
        let (state, xs) = (ones([20], F32), zeros([steps], F32));
        allocations(|| drop(f(&state, &xs)))
    });
    assert_eq!(few, many);
}

#[test]
fn so_does_the_gradient_of_a_while_loop() {
    let slope = jit(grad(|x: &Array, steps: &Array| fori_loop(0, steps, |_, x| step(x), x).sum(0)));
    let x = ones([20], F32);
    let [few, many] = [10, 10_000].map(array).map(|steps| allocations(|| drop(slope(&x, &steps))));
    assert_eq!(few, many);
}

#[test]
fn a_compiled_function_allocates_nothing() {
    let f = value_and_grad(|x: &Array| fori_loop(0, 10, |_, x| step(x), x).sum(0));
    let mut compiled = CompiledFn::new(&trace(f)(&ones([20], F32)));
    let (x, mut value, mut gradient) = ([0.1_f32; 20], [0.0_f32], [0.0_f32; 20]);
    assert_eq!(allocations(|| compiled.call([&x], [&mut value[..], &mut gradient[..]])), (0, 0));
    assert!(value[0] > 0.0);
}

#[test]
fn a_small_call_allocates_only_its_result() {
    let (x, f) = (ones([8], F32), jit(|x: &Array, y: &Array| (x * y + 1.0).sum(0)));
    // An array is a handle and a buffer.
    assert_eq!(allocations(|| drop(f(&x, &x))).0, 2);
    assert_eq!(allocations(|| drop(&x + &x)).0, 2);
}
