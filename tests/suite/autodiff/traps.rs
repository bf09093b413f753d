//! Wrong derivatives that other libraries have shipped, each with its right value.

use std::thread;

use tracelift::prelude::*;

use crate::support::{check, check_close};

#[test]
fn an_inner_derivative_does_not_see_the_outer_perturbation() {
    check(grad(|a: &Array| a * grad(|b: &Array| a + 2 * b)(&array(3.0))), array(5.0), array(2.0));
}

#[test]
fn nor_when_the_outer_value_is_the_inner_argument() {
    check(grad(|a: &Array| grad(|b: &Array| a * b)(a)), array(5.0), array(1.0));
}

#[test]
fn power_at_base_zero() {
    for dtype in [I64, F64] {
        check(grad(|x: &Array| (array([5.0, 3.0, 2.0]) * x.pow(arange(3, dtype))).sum(..)), array(0.0), array(3.0));
    }
}

#[test]
fn a_guard_for_exponent_zero_does_not_spoil_the_mixed_derivative() {
    check_close(grad(|y: &Array| grad(|x: &Array| x.pow(y))(&array(4.0))), array(0.0), array(0.25));
}

#[test]
fn a_smooth_function_has_no_kink() {
    check_close(grad(grad(|x: &Array| x.softplus())), array(0.0), array(0.25));
}

#[test]
fn no_overflow_in_the_rule() {
    check_close(|x| grad(Array::arcsinh)(x) * 1e25, array(1e25_f32), array(1.0_f32));
}

#[test]
fn no_division_by_the_input_at_any_order() {
    check(|x| hessian(|x: &Array| x.prod(..))(x).at(s![0, 1]), array([0.0, 0.0, 5.0]), array(5.0));
}

#[test]
fn the_winner_is_still_found_once_fused() {
    check(grad(|x: &Array| (x * 0.1 + 0.3).max(..)), array([1.0, 7.0, 3.0]), array([0.0, 0.1, 0.0]));
}

#[test]
fn a_tangent_on_one_operand_only() {
    check(|x| jvp(|x| x.less(0).select(7.0, x.pow(3)), x, &array(1.0)).1, array(2.0), array(12.0));
}

#[test]
fn indices_carry_no_tangent() {
    check(hessian(|x: &Array| x.sort(0).at(s![0]).pow(3)), array([5.0, 2.0]), array([[0.0, 0.0], [0.0, 12.0]]));
}

#[test]
fn a_singular_determinant() {
    check(grad(linalg::det), array([[1.0, 2.0], [3.0, 6.0]]), array([[6.0, -3.0], [-2.0, 1.0]]));
}

#[test]
fn a_norm_at_the_origin() {
    check(grad(|v: &Array| linalg::norm(v, ..).pow(2)), zeros([3], F64), zeros([3], F64));
}

#[test]
fn a_long_chain_overflows_no_stack() {
    let attempt = || check(grad(|x: &Array| (0..100_000).fold(x.clone(), |a, _| -a)), array(1.0), array(1.0));
    thread::Builder::new().stack_size(2 << 20).spawn(attempt).unwrap().join().unwrap();
}

#[test]
fn vmap_keeps_a_custom_rule() {
    let f = |a: &Array| custom_vjp(Array::clone, |a| (a.clone(), ()), |(), g| 7 * g, a);
    check(grad(|x: &Array| vmap(f, 0)(x).sum(..)), ones([2], F64), array([7.0, 7.0]));
}

#[test]
fn a_custom_function_captures_a_batched_value() {
    let f = |c: &Array| {
        let (early, late) = (c.clone(), c.clone());
        custom_vjp(|a| a * c, move |a| (a * &early, ()), move |(), g| g * &late, &array(2.0))
    };
    check(vmap(f, 0), array([3.0, 4.0]), array([6.0, 8.0]));
}

#[test]
fn an_unbatched_arguments_cotangent_is_summed() {
    let multiply = |a: &Array, b: &Array| {
        let forward = |x: &(Array, Array)| (&x.0 * &x.1, x.clone());
        custom_vjp(|(a, b)| a * b, forward, |(a, b), g| (g * b, g * a), &(a.clone(), b.clone()))
    };
    check(grad(|w: &Array| vmap(multiply, (0, None))(&array([1.0, 2.0, 4.0]), w).sum(..)), array(5.0), array(7.0));
}
