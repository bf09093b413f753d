//! The switch that finds the first NaN or infinity.

use tracelift::prelude::*;

use crate::support::{check, failure};

fn checking<T>(f: impl FnOnce() -> T) -> T {
    Options::current().with_nan_checks(true).scope(f)
}

#[test]
fn the_first_nan_names_its_op_and_line() {
    let f = |x: &Array| {
        let y = x.log();
        y.sqrt() + 1
    };
    let (line, x, jitted) = (line!() - 3, array([0.5, -1.0]), jit(f));
    assert!(jitted(&x).isnan().all(..).item::<bool>());
    let expected = failure(|| checking(|| f(&x)));
    assert!(expected.0.starts_with("log: gave nan in a result of type f64[2], from -1"), "{expected:?}");
    assert_eq!(expected.1, line);
    assert_eq!(failure(|| checking(|| jitted(&x))), expected);
    assert_eq!(failure(|| checking(|| vmap(f, 0)(&x))), expected);
}

#[test]
fn an_overflow_is_found_inside_a_loop() {
    let (square, line) = (|_: &Array, c: &Array| c * c, line!());
    let (message, found) = failure(|| checking(|| fori_loop(0, 20, square, &array(10.0_f32))));
    assert!(message.starts_with("mul: gave inf"), "{message}");
    assert_eq!(found, line);
}

#[test]
fn an_infinity_that_was_put_there_is_no_error() {
    let f = |x: &Array| (x.greater(0).select(x, f64::NEG_INFINITY) - 1).exp().sum(0);
    checking(|| check(f, array([1.0, -1.0]), array(1.0)));
}

#[test]
fn a_backward_pass_names_the_forward_line() {
    let (root, line) = (|x: &Array| x.sqrt(), line!());
    let slope = grad(|x: &Array| scan(|sum, x| (sum + root(x), ()), &array(0.0), x).0);
    let x = array([1.0, 0.0]);
    assert_eq!(failure(|| checking(|| slope(&x))).1, line);
    assert_eq!(failure(|| checking(|| jit(&slope)(&x))).1, line);
}
