//! Trading time for memory.

use tracelift::prelude::*;
use tracelift_ir::Primitive;

use super::largest_value;
use crate::support::{Log, check, check_close, count, noise};

/// Its intermediate values are far larger than its argument.
fn wide(x: &Array) -> Array {
    x.outer(x).sin().mean(0)
}

#[test]
fn it_changes_no_value_or_derivative() {
    let (x, w) = (noise(&[3], 1), noise(&[3], 2));
    let plain = |w: &Array| wide(&(wide(&x) * w)).sum(..);
    let saving = |w: &Array| checkpoint(|x: &Array| checkpoint(wide)(&(wide(x) * w)))(&x).sum(..);
    check_close(value_and_grad(saving), w.clone(), value_and_grad(plain)(&w));
    check_close(jacrev(jacrev(saving)), w.clone(), hessian(plain)(&w));
    check_close(vmap(jacfwd(saving), 0), stack([&w, &x], 0), vmap(grad(plain), 0)(&stack([&w, &x], 0)));
}

#[test]
fn only_the_arguments_cross_to_the_backward_pass() {
    let program = trace(grad(|x: &Array| checkpoint(wide)(x).sum(..)))(&zeros([10], F32));
    let results = program.ir().equations().iter().flat_map(|equation| &equation.results);
    assert!(results.into_iter().all(|&var| program.ir()[var].size() <= 10), "{program}");
    assert_eq!(count(&program, "cos"), 1);
}

#[test]
fn in_a_scan_only_the_carry_is_kept_for_each_step() {
    let slope = |step: Func<'static, fn(Array) -> Array>| {
        trace(grad(|x: &Array| fori_loop(0, 50, |_, x| step(x), x).sum(..)))(&zeros([10], F32))
    };
    assert_eq!(largest_value(&slope(jit(wide))), 50 * 10 * 10);
    assert_eq!(largest_value(&slope(checkpoint(wide))), 50 * 10);
}

#[test]
fn a_scan_inside_keeps_its_steps_only_during_its_own_backward_pass() {
    let segment = checkpoint(|x: &Array| fori_loop(0, 20, |_, x| x.sin(), x));
    let f = |x: &Array| fori_loop(0, 30, |_, x| segment(x), x).sum(..);
    let x = noise(&[4], 1);
    let program = trace(grad(f))(&x);
    assert_eq!(largest_value(&program), 30 * 4);
    assert!(program.ir().equations().iter().any(|equation| matches!(equation.primitive, Primitive::Scan { .. })));
    check_close(grad(f), x.clone(), grad(|x: &Array| fori_loop(0, 600, |_, x| x.sin(), x).sum(..))(&x));
}

#[test]
fn the_result_of_a_callback_is_kept() {
    let log = Log::default();
    let draw = |x: &Array| {
        let log = log.clone();
        let next = move |(): &()| {
            log.0.lock().unwrap().push(1);
            array(3.0)
        };
        x * callback(next, &array(0.0), &()).square()
    };
    check(grad(checkpoint(draw)), array(1.0), array(9.0));
    assert_eq!(log.take().len(), 2);
}
