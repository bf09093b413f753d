//! What each derivative transform takes and gives.

use tracelift::prelude::*;

use crate::support::{assert_close, check, check_close, floats, noise};

#[derive(Clone, Tree)]
struct Model {
    weights: Vec<Array>,
    steps: Array,
    #[tree(static)]
    name: &'static str,
}

fn model() -> Model {
    Model { weights: vec![array([1.0_f32, 2.0]), array(3.0), array([4.0])], steps: array([5, 6]), name: "model" }
}

#[test]
fn a_gradient_has_the_structure_and_types_of_its_argument() {
    let slope = grad(|m: &Model, scale: &Array| (&m.weights[0] * &m.weights[1] * &m.steps * scale).sum(..));
    let weights = vec![array([30.0_f32, 36.0]), array(34.0), array([0.0])];
    check_close(|m| slope(m, &array(2.0)), model(), Model { weights, steps: array([0, 0]), ..model() });
    let found = slope(&model(), &array(2.0));
    assert!(found.name == "model" && found.weights[1].is_weak() && !found.weights[0].is_weak());
}

#[test]
fn every_float_type_keeps_its_own() {
    for dtype in [F16, BF16, F32, F64] {
        let slope = grad(|x: &Array| (x.astype(F32).square() * 2.0).sum(..));
        check(slope, array([1.0, -3.0]).astype(dtype), array([4.0, -12.0]).astype(dtype));
    }
}

#[test]
fn extras_are_passed_on_and_not_differentiated() {
    let f = value_and_grad(|x: &Array| (x.square(), (10.0 * x, x.greater(0), Static("note"))));
    check_close(f, array(3.0), ((array(9.0), (array(30.0), array(true), Static("note"))), array(6.0)));
}

#[test]
fn outputs_may_be_constant_repeated_or_passed_through() {
    let f = |x: &Array| [x.clone(), x.clone(), array(2.0), x.sin().stop_gradient()];
    check_close(|x| jvp(f, x, &array(5.0)).1, array(1.0), [5.0, 5.0, 0.0, 0.0].map(array));
    check(|x| vjp(f, x).1(&[1.0, 2.0, 4.0, 8.0].map(array)), array(1.0), array(3.0));
    check(grad(|_: &Array| array(1.0)), ones([2], F32), zeros([2], F32));
    check(grad(|x: &Array| x.sum(..)), ones([0, 2], F32), zeros([0, 2], F32));
}

#[test]
fn rusts_own_control_flow_works_outside_jit() {
    let f = |x: &Array| {
        let mut y = x.clone();
        while y.item::<f64>() < 10.0 {
            y = if y.item::<f64>() < 3.0 { &y * x } else { 2.0 * y };
        }
        y
    };
    assert_eq!([grad(f)(&array(2.0)), grad(grad(f))(&array(2.0))].map(|x| x.item::<f64>()), [16.0, 8.0]);
}

#[test]
fn a_linear_function_outlives_its_call_and_runs_again_anywhere() {
    let ((_, push), (_, pull)) = (linearize(Array::square, &array([1.0, 2.0])), vjp(Array::square, &array([1.0, 2.0])));
    for f in [push, pull] {
        check(&f, array([1.0, 10.0]), array([2.0, 40.0]));
        check(vmap(&f, 0), eye(2, F64), array([[2.0, 0.0], [0.0, 4.0]]));
        check(grad(|v: &Array| f(v).sum(..)), zeros([2], F64), array([2.0, 4.0]));
        assert_eq!(std::thread::spawn(move || floats(&f(&ones([2], F64)))).join().unwrap(), [2.0, 4.0]);
    }
}

#[test]
fn jacobians_put_the_output_axes_first() {
    let (a, b) = (noise(&[2, 3], 1), noise(&[3], 2));
    let f = |(a, b, _): &(Array, Array, Array)| a.matmul(b);
    let by_a = eye(2, F64).expand_dims(-1) * &b;
    for jacobian in [jacfwd(f), jacrev(f)] {
        check_close(jacobian, (a.clone(), b.clone(), array([7])), (by_a.clone(), a.clone(), zeros([2, 1], I32)));
    }
    let cubes = hessian(|x: &Array| x.pow(3));
    check(cubes, array([1.0, 2.0]), array([[[6.0, 0.0], [0.0, 0.0]], [[0.0, 0.0], [0.0, 12.0]]]));
    check(hessian(|x: &Array| x.sum(..)), zeros([0], F64), zeros([0, 0], F64));
}

#[test]
fn a_jacobian_has_the_type_of_the_tangents_or_of_the_cotangents() {
    let (f, x) = (|x: &Array| x.astype(F64).square(), array([3.0_f32]));
    assert_close(&[jacfwd(f)(&x), jacrev(f)(&x)], &[array([[6.0]]), array([[6.0_f32]])]);
}

#[test]
fn complex_gradients_follow_jax() {
    let z = complex(array([3.0]), array([4.0]));
    check_close(grad(|z: &Array| z.abs().square().sum(..)), z.clone(), 2.0 * z.conj());
    check_close(|z| vjp(Array::square, z).1(&z.ones_like()), z.clone(), 2.0 * &z);
}

#[test]
fn kinks_have_the_stated_slopes() {
    check(grad(|x: &Array| x.max(..)), array([2.0, 1.0, 2.0]), array([0.5, 0.0, 0.5]));
    check(grad(|x: &Array| x.maximum(1.0)), array(1.0), array(0.5));
    check(grad(Array::relu), array(0.0), array(0.0));
    check(grad(|x: &Array| x.logsumexp(..)), full([2], f64::NEG_INFINITY, F64), zeros([2], F64));
    check(grad(|x: &Array| x.greater(0).select(x.sqrt(), 0.0)), array(-1.0), array(f64::NAN));
}

#[test]
fn a_symbolic_zero_multiplies_no_infinity() {
    check(grad(|x: &Array| x + x.floor() * f64::INFINITY), array(1.5), array(1.0));
    check(grad(|x: &Array| [x.sqrt(), 2.0 * x][1].clone()), array(0.0), array(2.0));
}

#[test]
fn linear_functions_transpose_through_control_flow() {
    let m = noise(&[3, 3], 1);
    let step = |x: &Array| m.matmul(x);
    let f = |x: &Array| {
        let y = jit(step)(&cond(&array(true), || step(x), || -x));
        fori_loop(0, array(2), |_, y| step(y), &scan_steps(|y| (step(y), ()), &y, 2).0)
    };
    let (v, power) = (noise(&[3], 2), linalg::matrix_power(&m, 6));
    check_close(|v| linear_transpose(f, v)(v), v.clone(), v.matmul(&power));
    check_close(|v| linear_transpose(linear_transpose(f, v), v)(v), v.clone(), power.matmul(&v));
}

#[test]
fn check_grads_names_the_order_and_the_leaf_that_are_wrong() {
    // Its first derivative is right.
    let sine = |x: &Array| custom_jvp(Array::sin, |x, dx| (x.sin(), dx * x.cos().stop_gradient()), x);
    let (f, x) = (|x: &[Array; 2]| &x[0] + sine(&x[1]), [array(1.0), array(2.0)]);
    check_grads(f, &x, 1).unwrap();
    let message = check_grads(f, &x, 2).unwrap_err().to_string();
    assert!(message.contains("the vjp of the vjp of the function") && message.contains("at `1`"), "{message}");
    check_grads(|x| x.tanh().sum(..), &noise(&[50], 1).astype(F32), 2).unwrap();
}
