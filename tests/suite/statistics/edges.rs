//! The ends of domains, mistakes, higher derivatives, and what a call costs.

use std::f64::consts::{E, PI};

use tracelift::distributions::*;
use tracelift::prelude::*;
use tracelift::special::*;

use crate::support::{assert_absolute, assert_relative, assert_same, count, floats, refused};

const INF: f64 = f64::INFINITY;

type Of = fn(&Array) -> Array;

/// The derivative of some order of an elementwise function.
fn derivative(f: &(dyn Fn(&Array) -> Array + Sync), order: usize, x: &Array) -> Array {
    if order == 0 { f(x) } else { grad(|x: &Array| derivative(f, order - 1, x).sum(..))(x) }
}

#[test]
fn functions_are_smooth_at_zero() {
    let root = (2.0 * PI).sqrt();
    let cases: [(Of, [f64; 4]); 8] = [
        (j0, [1.0, 0.0, -0.5, 0.0]),
        (j1, [0.0, 0.5, 0.0, -0.375]),
        (i1, [0.0, 0.5, 0.0, 0.375]),
        (lambertw, [0.0, 1.0, -2.0, 9.0]),
        (ellipe, [PI / 2.0, -PI / 8.0, -3.0 * PI / 64.0, -15.0 * PI / 256.0]),
        (|x| ndtri(&(x + 0.5)), [0.0, root, 0.0, root.powi(3)]),
        (|t| student_t::cdf(t, 1, 0, 1), [0.5, 1.0 / PI, 0.0, -2.0 / PI]),
        (|mu| poisson::logcdf(0, mu), [0.0, -1.0, 0.0, 0.0]),
    ];
    for (f, right) in cases {
        assert_absolute(&stack((0..4).map(|order| derivative(&f, order, &array(0.0))), 0), &right, 1e-14);
    }
}

#[test]
fn a_power_of_zero_adds_nothing_where_the_slope_of_its_logarithm_overflows() {
    let cases: [(Of, [f64; 2]); 4] = [
        (|mu| poisson::logpmf(0, mu), [-1.0, 0.0]),
        (|x| gamma::logpdf(x, 1, 1), [-1.0, 0.0]),
        (|x| beta::logpdf(x, 1, 3), [-2.0, -2.0]),
        (|p| binomial::cdf(0, 5, p), [-5.0, 20.0]),
    ];
    for (f, right) in cases {
        for (order, right) in (1..).zip(right) {
            assert_absolute(&derivative(&f, order, &array([0.0, 1e-320, 1e-200])), &[right; 3], 1e-13);
        }
    }
}

#[test]
fn mixed_derivatives_agree_with_differences() {
    // The points take the series, the continued fraction on either side, and the quadrature.
    let point = (array([0.1, 3.0, 2.0, 5000.0]), array([0.4, 1.5, 6.0, 5030.0]));
    check_grads(|(a, x): &(Array, Array)| gammainc(a, x), &point, 2).unwrap();
    check_grads(|(x, scale): &(Array, Array)| laplace::logsf(x, 1, scale), &point, 3).unwrap();
}

#[test]
fn a_point_outside_the_support_adds_nothing_to_the_gradient() {
    let x = array([-INF, -1.0, 0.0, INF]);
    let cases: [fn(&Array, &Array) -> Array; 7] = [
        |x, p| gamma::logpdf(x, p, p),
        |x, p| gamma::cdf(x, p, p),
        |x, p| lognormal::logcdf(x, p, p),
        |x, p| beta::logpdf(x, p, p),
        |x, p| exponential::logcdf(x, p),
        |x, p| poisson::logpmf(x - 0.5, p),
        |x, p| normal::cdf(x.isinf().select(x, INF), p, p),
    ];
    for f in cases {
        let (dx, dp) = grad(|(x, p): &(Array, Array)| f(x, p).exp().sum(..))(&(x.clone(), array(2.5)));
        assert_eq!((floats(&dx), floats(&dp)), (vec![0.0; 4], vec![0.0]));
    }
    let outside = |alpha: &Array| dirichlet::logpdf(&array([[-0.5, 1.5], [0.0, 1.0], [0.3, 0.3]]), alpha).exp().sum(..);
    assert_eq!(floats(&grad(outside)(&array([2.0, 3.0]))), [0.0; 2]);
}

#[test]
fn a_bad_parameter_gives_nan_and_so_do_its_slopes() {
    let cases: [Of; 9] = [
        |p| normal::logpdf(INF, 0, p),
        |p| gamma::logpdf(-1, p, 1),
        |p| beta::logpdf(0.5, 1, p),
        |p| poisson::logpmf(-1, p),
        |p| bernoulli::cdf(5, p),
        |p| binomial::logpmf(1, 2.5, p.abs()),
        |p| exp1(&-p.abs()),
        |p| multigammaln(&-p.abs(), 2),
        |p| dirichlet::logpdf(&array([0.5, 0.5]), &stack([p, p], -1)),
    ];
    for f in cases {
        for order in 0..2 {
            let y = derivative(&f, order, &array([-0.5, f64::NAN]));
            assert!(y.isnan().all(0).item::<bool>(), "{y}");
        }
    }
    let singular = array([[[1.0, 2.0], [2.0, 1.0]], [[1.0, 0.0], [0.0, 0.0]]]);
    assert!(multivariate_normal::logpdf(&ones(2, F64), &zeros(2, F64), &singular).isnan().all(0).item::<bool>());
}

#[test]
fn tails_are_probabilities_at_any_arguments() {
    let sizes = array([5e-324, 1e-300, 1e-20, 0.2, 1.0, 3.0, 4100.0, 1e15, 1e100, 1e300]);
    let chances = array([0.0, 5e-324, 1e-100, 1e-15, 0.3, 0.5, 1.0 - 1e-16, 1.0]);
    let (a, b) = (sizes.reshape([10, 1]), sizes.reshape([10, 1, 1]));
    let pairs = [
        (gammainc(&a, &sizes), gammaincc(&a, &sizes)),
        (betainc(&a, &b, &chances), beta::sf(&chances, &a, &b)),
        (student_t::cdf(&sizes, a.maximum(1e-300), 0, 1), student_t::sf(&sizes, a.maximum(1e-300), 0, 1)),
    ];
    for (lower, upper) in pairs {
        let rises = lower.diff(1, -1).greater_equal(-1e-13).all(..);
        let is_split = lower.greater_equal(0) & upper.greater_equal(0) & (&lower + upper - 1).abs().less(1e-15);
        assert!((rises & is_split.all(..)).item::<bool>(), "{:?}", floats(&lower));
    }
    assert_relative(&gammainc(array([1e30, 1e300]), array([1e30, 1e300])), &[0.5; 2], 1e-13);
}

#[test]
fn limits() {
    let x = array([-40.0, -1.0, 0.0, 3.0]);
    assert_relative(&student_t::logpdf(&x, INF, 0, 1), &floats(&normal::logpdf(&x, 0, 1)), 1e-15);
    assert_relative(&student_t::logcdf(&x, INF, 0, 1), &floats(&log_ndtr(&x)), 1e-13);
    assert_relative(&lambertw(&array([-1.0 / E, INF])), &[-1.0, INF], 0.0);
    assert_relative(&lambertw(&array([-1.0 / std::f32::consts::E])), &[-1.0], 0.0);
    assert_relative(&zeta(array([INF, INF, 1e300, 2.0]), array([1.0, 2.0, 0.5, INF])), &[1.0, 0.0, INF, 0.0], 0.0);
    assert_relative(&derivative(&i0, 1, &array([-INF, 2000.0])), &[-INF, INF], 0.0);
    assert_relative(&derivative(&erfcx, 1, &array([-30.0, INF])), &[-INF, 0.0], 0.0);
    assert_relative(&multivariate_normal::logpdf(&array([INF, 0.0]), &zeros(2, F64), &eye(2, F64)), &[-INF], 0.0);
    // The offset over the square of the scale overflows.
    assert_relative(&derivative(&|s| normal::cdf(1, 0, s), 1, &array([1e-25_f32])), &[0.0], 0.0);
}

#[test]
fn types_and_shapes_are_those_of_arithmetic() {
    assert_same(&bernoulli::cdf(array([[0], [1]]), full(2, 0.25, BF16)), &array([[0.75; 2], [1.0; 2]]).astype(BF16));
    assert_eq!((ndtr(&array(0)) * ones(1, F32)).dtype(), F32);
    assert_eq!(gammainc(ones([0, 1], F32), ones(3, I8)).shape(), [0, 3]);
    // An `f32` does not hold this count.
    let y = poisson::logpmf(array([(1 << 26) + 8195]), array([67_108_864_f32]));
    assert_relative(&y, &[-10.43025884], 1e-7);
}

#[test]
fn nan_checks_see_a_function_as_one_op() {
    // The branches that are not selected make NaN here.
    let checked = Options::current().with_nan_checks(true);
    checked.scope(|| (grad(|x: &Array| log_ndtr(x))(&array(0.0)), jit(j0)(&array(0.0))));
    let error = checked.scope(|| catch(|| exp1(&array(-1.0)))).unwrap_err().to_string();
    assert!(error.starts_with("exp1: gave nan") && error.contains(file!()), "{error}");
}

#[test]
fn a_gradient_runs_no_loop_backwards_and_none_twice() {
    let x = linspace(0.5, 9.0, 64, F64);
    assert_eq!(
        count(&trace(grad(|x: &Array| gammainc(2.5, x).sum(..)))(&x), "while"),
        count(&trace(|x: &Array| gammainc(2.5, x))(&x), "while")
    );
    let kernels = |f: Of| {
        let (f, stats) = jit_with_stats(f);
        f(&x);
        stats.report().unwrap().kernels()
    };
    assert_eq!(kernels(|x| gammainc(x, x) + gammainc(x, x)), kernels(|x| 2 * gammainc(x, x)));
    assert_eq!(kernels(|x| normal::logpdf(x, 1, x).tanh()), 1);
}

#[test]
fn mistakes_are_refused() {
    let (key, shape) = (Key::new(0), [2]);
    refused! { |x: shape|
        gammainc(x, ones(3, F32)) => "gammainc: cannot broadcast f32[2] and f32[3]",
        normal::cdf(x.astype(C64), 0, 1) => "normal::cdf: needs real numbers",
        polygamma(171, x) => "polygamma: the order is 171",
        multigammaln(x, 0) => "multigammaln: the dimension must be at least 1",
        dirichlet::logpdf(x, &ones(1, F32)) => "dirichlet::logpdf: the point f32[2] and the parameter f32[1]",
        multivariate_normal::logpdf(x, x, x) => "multivariate_normal::logpdf: the point f32[2] needs matrices of 2 by 2",
        key.multivariate_normal(3, x, x, F32) => "multivariate_normal: needs means of some length",
        key.dirichlet(3, &x.sum(0), F32) => "dirichlet: needs a concentration for each share",
        key.student_t(3, x, F32) => "student_t: the parameter f32[2] does not broadcast",
        key.choice(3, &x.sum(0)) => "choice: needs a vector",
        key.choice(3, &-x) => "choice: a weight is -1",
        key.choice(3, &x.zeros_like()) => "choice: all the weights are 0",
        key.poisson(2, x * f64::NAN, I32) => "poisson: a rate is nan",
        key.poisson(2, 1000 * x, U8) => "poisson: the count",
        key.poisson(2, x, F32) => "poisson: draws integers",
        key.binomial(2, 2.5 * x, 0.5, I32) => "binomial: a number of trials is 2.5",
        key.binomial(2, 3, 2 * x, I32) => "binomial: a probability is 2",
    }
}
