//! Custom rules. Most are wrong on purpose, so that a value tells whether the rule was used.

use tracelift::prelude::*;

use crate::support::{assert_close, check, check_close, noise};

type Scalar = fn(&Array) -> Array;

/// The identity with a slope of 7, by each kind of rule.
const SEVENFOLD: [Scalar; 2] = [
    |x| custom_jvp(Array::clone, |x, dx| (x.clone(), 7 * dx), x),
    |x| custom_vjp(Array::clone, |x| (x.clone(), ()), |(), g| 7 * g, x),
];

#[test]
fn a_rule_survives_every_transform() {
    for f in SEVENFOLD {
        let once = |x: &Array| fori_loop(0, 1, |_, x| f(x), x);
        let wrapped: [&(dyn Fn(&Array) -> Array + Sync); 8] = [
            &f,
            &jit(jit(f)),
            &checkpoint(f),
            &|x| cond(&x.greater(0), || f(x), || x.clone()),
            &once,
            &|x| fori_loop(0, array(1), |_, x| f(x), x),
            &|x| vmap(vmap(jit(f), 0), 0)(&x.reshape([1, 1])).sum(..),
            &|x| vmap(|x: &Array| cond(&x.greater(0), || once(x), || x.clone()), 0)(&x.reshape([1])).sum(..),
        ];
        for g in wrapped {
            check(g, array(2.0), array(2.0));
            check(grad(g), array(2.0), array(7.0));
            check(|x| jvp(g, x, &array(1.0)).1, array(2.0), array(7.0));
            check(vmap(grad(g), 0), array([1.0, 2.0]), array([7.0, 7.0]));
        }
    }
}

#[test]
fn a_rule_that_calls_its_function_holds_at_the_next_order_inside_a_loop() {
    fn identity(x: &Array) -> Array {
        custom_jvp(Array::clone, |x, dx| (identity(x), 7 * dx), x)
    }
    fn by_vjp(x: &Array) -> Array {
        custom_vjp(Array::clone, |x| (by_vjp(x), ()), |(), g| 7 * g, x)
    }
    for f in [identity, by_vjp] {
        let g = |x: &Array| fori_loop(0, 1, |_, x| f(x).square(), x);
        check(grad(grad(g)), array(3.0), array(98.0));
        check(hessian(jit(g)), array(3.0), array(98.0));
    }
}

#[test]
fn a_backward_rule_need_not_be_linear() {
    let clipped = |x: &Array| custom_vjp(Array::clone, |x| (x.clone(), ()), |(), g| g.clip(-1, 1), x);
    let f = |x: &Array| scan(|sum, x| (sum + x * clipped(x), ()), &array(0.0), x).0;
    check(grad(f), array([0.5, 3.0]), array([1.0, 4.0]));
    // Each lane clips its own cotangent of a shared value.
    let shared = |w: &Array| vmap(|x: &Array| clipped(&(w + 0.0 * x)) * x, 0)(&array([5.0, 0.5])).sum(..);
    check(grad(shared), array(1.0), array(1.5));
}

#[test]
fn rules_take_and_give_trees_with_integers() {
    type Pair = (Array, Array);
    let f = |(x, n): &Pair| (x * n, n + 1);
    let by_jvp = |x: &Pair| custom_jvp(f, move |x, (dx, dn)| (f(x), (10 * dx * &x.1, dn.clone())), x);
    let by_vjp = |x: &Pair| custom_vjp(f, move |x| (f(x), x.1.clone()), |n, (g, _)| (10 * g * n, n.zeros_like()), x);
    let x = (array([1.0, 2.0]), array([3, 4]));
    let expected = (array([30.0, 40.0]), array([0, 0]));
    check_close(grad(|x: &Pair| by_jvp(x).0.sum(..)), x.clone(), expected.clone());
    check_close(grad(|x: &Pair| jit(by_vjp)(x).0.sum(..)), x.clone(), expected.clone());
    check_close(|x| jvp(by_vjp, x, &x.map_leaves(Array::ones_like)).1, x, expected);
}

#[test]
fn a_rule_may_use_what_its_function_captured_after_that_transform_has_ended() {
    let scale = |x: &Array, c: &Array| {
        let (early, late) = (c.clone(), c.clone());
        custom_vjp(|x| x * c, move |x| (x * &early, ()), move |(), g| 10 * g * &late, x)
    };
    check(|x| grad(jit(scale))(x, &array(3.0)), array(1.0), array(30.0));
    check(grad(|x: &Array| vmap(scale, (None, 0))(x, &array([3.0, 4.0])).sum(..)), array(1.0), array(70.0));
    check(grad(|x: &Array| scan(|x, c| (scale(x, c), ()), x, &array([3.0, 4.0])).0), array(1.0), array(1200.0));
    check(vmap(|c: &Array| grad(scale)(&array(1.0), c), 0), array([3.0, 4.0]), array([30.0, 40.0]));
}

#[test]
fn a_rule_may_capture_a_live_tracer_that_its_function_does_not() {
    let clip = |x: &Array, limit: &Array| {
        let limit = limit.clone();
        5.0 * custom_vjp(Array::clone, |x| (x.clone(), ()), move |(), g| g.minimum(&limit), x)
    };
    check(vmap(|limit: &Array| grad(clip)(&array(1.0), limit), 0), array([2.0, 9.0]), array([2.0, 5.0]));
}

#[test]
fn an_implicit_rule_replaces_a_solver() {
    fn root(a: &Array) -> Array {
        let newton =
            |a: &Array| while_loop(|x| (x * x - a).abs().greater(1e-14), |x| (x + a / x) / 2.0, &a.ones_like());
        custom_jvp(newton, |a, da| (root(a), da / (2.0 * root(a))), a)
    }
    let a = noise(&[3], 1) + 2.0;
    check_close(vmap(grad(grad(root)), 0), a.clone(), -0.25 * a.pow(-1.5));
}

#[test]
fn a_rule_gives_a_callback_its_derivative() {
    fn sine(x: &Array) -> Array {
        let on_host = |x: &Array| callback(|x: &Array| array(x.item::<f64>().sin()), x, x);
        custom_jvp(on_host, |x, dx| (sine(x), dx * sine(&(x + std::f64::consts::FRAC_PI_2))), x)
    }
    check_close(vmap(grad(grad(sine)), 0), array([0.5, 1.0]), -array([0.5, 1.0]).sin());
    let twice = |x: &Array| fori_loop(0, 2, |_, x| sine(x), x);
    check_close(grad(twice), array(0.5), grad(|x: &Array| x.sin().sin())(&array(0.5)));
}

#[test]
fn rusts_own_if_works_in_a_rule_outside_jit() {
    let slope = |x: &Array| if x.item::<f64>() > 0.0 { 2.0 } else { 3.0 };
    let f = |x: &Array| custom_vjp(|x| x * slope(x), move |x| (x * slope(x), x.clone()), move |x, g| g * slope(x), x);
    assert_close(&[f(&array(1.0)), grad(f)(&array(1.0)), grad(f)(&array(-1.0))], &[2.0, 2.0, 3.0].map(array));
}
