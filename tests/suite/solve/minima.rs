//! Least squares and L-BFGS. The notebook `nist` has all of NIST's regressions.

use tracelift::prelude::*;
use tracelift::solve::{Status, lbfgs, least_squares, try_lbfgs, try_least_squares};

use super::{assert_like, assert_near, linear, nonlinear, string};
use crate::support::{assert_absolute, assert_relative, noise};

fn rosenbrock(x: &Array) -> Array {
    let (this, next) = (x.at(s![..-1]), x.at(s![1..]));
    concatenate([1.0 - &this, 10.0 * (next - this.square())], 0)
}

#[test]
fn a_large_unknown_does_not_hide_small_ones() {
    for (large, tolerance) in [(array([1e5_f32]), 1e-3), (array([1e9]), 1e-8)] {
        let f = |(a, x): &(Array, Array)| (a - &large).square().sum(..) + rosenbrock(x).square().sum(..);
        let guess = (large.clone(), array([-1.2, 1.0]).astype(large.dtype()));
        assert_relative(&lbfgs(f, &guess, nonlinear()).1, &[1.0, 1.0], tolerance);
    }
    // A fit that runs into the edge of its domain has not converged, whatever the unit of another unknown.
    let misfit = |[a, b]: &[Array; 2]| [a / 1e9 - 1.0, b.greater(3.0).select(b, f64::NAN)];
    assert_eq!(try_least_squares(misfit, &[array(1e9), array(5.0)], nonlinear()).statuses(), [Status::Stalled]);
}

#[test]
fn a_fit_steps_back_from_an_equation_that_blows_up() {
    let times = linspace(0.0, 3.0, 8, F64);
    let misfit = |[start, rate, power]: &[Array; 3]| {
        let slope = |_: &Array, y: &Array| -rate * y * y.abs().pow(power);
        tracelift::ode::try_solve(slope, start, 0.0, &times, Default::default()).value - 2.0 * (-0.7 * &times).exp()
    };
    let found = least_squares(misfit, &[1.0, 0.1, 0.5].map(array), nonlinear());
    assert_absolute(&stack(found, 0), &[2.0, 0.7, 0.0], 1e-6);
}

#[test]
fn derivatives_hold_where_the_residuals_are_large() {
    // The point of a circle that is nearest to (t, 1). Gauss-Newton's Hessian would be off by the distance between them.
    let offset = |angle: &Array, t: &Array| stack([angle.cos() - t, angle.sin() - 1.0], 0);
    let exact = |t: &Array| (1.0 / t).arctan();
    assert_like(|t| least_squares(|x| offset(x, t), &array(0.0), nonlinear()), exact, 0.8, 1e-8);
    assert_like(|t| lbfgs(|x| offset(x, t).square().sum(..), &array(0.0), nonlinear()), exact, 0.8, 1e-9);
    let distance = |t: &Array| try_least_squares(|x| offset(x, t), &exact(t), nonlinear()).residual;
    assert_relative(&jit(grad(distance))(&array(0.75)), &[0.6], 1e-14);
}

#[test]
fn a_fit_does_not_depend_on_units() {
    for (dtype, units, tolerance) in [(F64, [1.0, 1e-150, 1e150], 1e-9), (F32, [1.0, 1e-15, 1e15], 2e-4)] {
        let time = linspace(0.0, 4.0, 20, dtype);
        let data = 3.0 * (-0.7 * &time).exp() + 0.05 * noise(&[20], 1).astype(dtype);
        let fit = jit(value_and_grad(|data: &Array, units: &Array| {
            let [height, rate, result] = [0, 1, 2].map(|k| units.at(s![k]));
            let misfit = |(a, k): &(Array, Array)| (a / &height * (-k / &rate * &time).exp() - data) * &result;
            least_squares(misfit, &(height.clone(), rate.clone()), nonlinear()).1 / &rate
        }));
        let plain = fit(&data, &ones([3], dtype));
        assert_absolute(&plain.0, &[0.7], 0.02);
        for [a, b, c] in [[1, 0, 0], [2, 0, 0], [0, 0, 1], [0, 0, 2], [1, 1, 1], [0, 2, 0]] {
            assert_near(&fit(&data, &array([units[a], units[b], units[c]]).astype(dtype)), &plain, tolerance);
        }
    }
}

#[cfg(feature = "linalg")]
#[test]
fn a_fit_does_not_square_the_condition_number() {
    // That of these powers is 1e9.
    let powers = linspace(0.0, 1.0, 50, F64).expand_dims(1).pow(arange(14, F64));
    let data = powers.sum(1);
    let found = least_squares(|c| powers.matmul(c) - &data, &zeros([14], F64), nonlinear());
    assert_absolute(&found, &[1.0; 14], 1e-5);
}

#[test]
fn degenerate_minima_are_found_and_false_ones_are_not() {
    type Residuals = fn(&Array, &Array) -> [Array; 2];
    let cases: [(Residuals, [f64; 2], Result<f64, Status>); 10] = [
        (|x, y| [1.0 - x, 10.0 * (y - x * x)], [-1.2, 1.0], Ok(0.0)),
        (|x, y| [1.0 - x, 10.0 * (y - x * x)], [1.0, 1.0], Ok(0.0)),
        // The Jacobian is singular everywhere, at the guess, and at the minimum.
        (|x, y| [x * y - 1.0, x * y - 3.0], [1.0, 5.0], Ok(2.0)),
        (|x, y| [x * y.exp() - 2.0, x - 1.0], [0.0, 0.0], Ok(0.0)),
        (|x, y| [x * x + 1.0, y - x], [0.7, 2.0], Ok(1.0)),
        (|x, y| [x * x, y * y], [0.7, 2.0], Ok(0.0)),
        // Freudenstein and Roth's local minimum.
        (
            |x, y| [x - 13.0 + ((5.0 - y) * y - 2.0) * y, x - 29.0 + ((y + 1.0) * y - 14.0) * y],
            [0.5, -2.0],
            Ok(48.984_253_679_24),
        ),
        (|x, y| [x.sqrt() + 1.0, y.clone()], [1.0, 1.0], Err(Status::Stalled)),
        (|x, y| [x.exp() + 1.0, y.clone()], [0.0, 1.0], Err(Status::Singular)),
        (|x, y| [x.log(), y.clone()], [-1.0, 1.0], Err(Status::NotFinite)),
    ];
    let f = |which: &Array, v: &Array| switch(which, cases.len(), |k| cases[k].0(&v.at(s![0]), &v.at(s![1])));
    let find = jit(|which: &Array, guess: &Array| try_least_squares(|v| f(which, v), guess, nonlinear()));
    for (which, (_, guess, expected)) in cases.into_iter().enumerate() {
        let found = find(&array(which), &array(guess));
        assert_eq!(found.statuses(), [expected.err().unwrap_or(Status::Converged)], "case {which}: {found:?}");
        expected
            .into_iter()
            .for_each(|least| assert_absolute(&found.residual.square(), &[least], 1e-20 + 1e-11 * least));
    }
}

#[test]
fn an_unknown_that_the_data_do_not_determine_has_no_derivative() {
    let fit = |y: &Array| try_least_squares(|p| p.prod(0) * array([1.0, 3.0]) - y, &array([0.3, 0.7]), nonlinear());
    let both = jit(|y: &Array| (fit(y).converged(), grad(|y: &Array| fit(y).value.at(s![0]))(y)));
    for y in [1.0, 0.1, 7.3, -2.0, 11.0] {
        let (is_found, slope) = both(&array([y, 3.0 * y]));
        assert!((is_found & slope.isnan().all(..)).item::<bool>(), "{slope}");
    }
}

#[test]
fn lbfgs_crosses_a_long_valley_at_any_scale() {
    for (dtype, scales, tolerance) in [(F64, [1.0, 1e-200, 1e200], 1e-8), (F32, [1.0, 1e-20, 1e20], 1e-3)] {
        let start = array([-1.2, 1.0]).tile([25]).astype(dtype);
        let find = jit(|scale: &Array| try_lbfgs(|x| scale * rosenbrock(x).square().sum(..), &start, nonlinear()));
        for scale in scales {
            let found = find(&array(scale));
            assert_eq!(found.statuses(), [Status::Converged]);
            assert_absolute(&found.value, &[1.0; 50], tolerance);
            assert!(found.steps.item::<i32>() < 400, "{}", found.steps);
        }
    }
}

#[test]
fn lbfgs_stops_at_minima_and_nowhere_else() {
    type Objective = fn(&Array, &Array) -> Array;
    let cases: [(Objective, [f64; 2], Option<[f64; 2]>); 9] = [
        (|x, y| x * x + 10.0 * y * y, [1.0, 1.0], Some([0.0, 0.0])),
        (|x, y| x.pow(4) + y.pow(4), [1.0, 2.0], Some([0.0, 0.0])),
        (|x, y| 1e9 + (x - 1.0).cosh() + (x - y).square(), [3.0, -2.0], Some([1.0, 1.0])),
        (|x, y| x - x.log() + y - 2.0 * y.log(), [50.0, 0.01], Some([1.0, 2.0])),
        (|x, y| (x - 0.1 - 0.2).square() + (y - x).square(), [0.3, 0.3], Some([0.3, 0.3])),
        (|x, y| (x / 1e3 - 1.0).square() + (1e3 * y - 1.0).square(), [500.0, 0.0], Some([1e3, 1e-3])),
        (|x, y| x + y * y, [1.0, 1.0], None),
        (|x, y| x * x - y * y, [1.0, 0.1], None),
        (|x, y| x.sqrt() + y * y, [1.0, 1.0], None),
    ];
    let f = |which: &Array, v: &Array| switch(which, cases.len(), |k| cases[k].0(&v.at(s![0]), &v.at(s![1])));
    let find = jit(|which: &Array, guess: &Array| try_lbfgs(|v| f(which, v), guess, nonlinear()));
    for (which, (_, guess, expected)) in cases.into_iter().enumerate() {
        let found = find(&array(which), &array(guess));
        assert_eq!(found.converged().item::<bool>(), expected.is_some(), "case {which}: {found:?}");
        expected.into_iter().for_each(|least| assert_absolute(&found.value, &least, 1e-9 * (1.0 + least[0])));
    }
}

#[test]
fn a_hyperparameter_has_its_gradient_through_a_large_minimisation() {
    let data = noise(&[300], 1);
    let score = |smooth: Array| (smooth - 0.1).square().sum(..);
    let by_minimum = |weight: &Array| {
        let objective = |u: &Array| (u - &data).square().sum(..) + weight * (u * string(u)).sum(..);
        score(lbfgs(objective, &data, nonlinear().history(5)))
    };
    let by_solve = |weight: &Array| score(tracelift::solve::cg(|u| u + weight * string(u), &data, linear()));
    assert_near(&jit(value_and_grad(by_minimum))(&array(3.0)), &jit(value_and_grad(by_solve))(&array(3.0)), 1e-8);
}

#[test]
fn fits_map_over_their_data() {
    let (time, rates) = (linspace(0.0, 2.0, 8, F64), linspace(0.2, 3.0, 19, F64));
    let curve = |rate: &Array| (-rate * &time).exp();
    let refit = |rate: &Array| least_squares(|k| curve(k) - curve(rate), &array(1.0), nonlinear());
    let minimise = |rate: &Array| lbfgs(|k| (curve(k) - curve(rate)).square().sum(..), &array(1.0), nonlinear());
    for recover in [&refit as &(dyn Fn(&Array) -> Array + Sync), &minimise] {
        let both = jit(vmap(value_and_grad(recover), 0));
        assert_near(&both(&rates), &(rates.clone(), rates.ones_like()), 1e-10);
        Options::current().with_nan_checks(true).scope(|| jit(grad(recover))(&array(2.0)));
    }
}

#[test]
fn a_fit_may_solve_a_differential_equation() {
    use tracelift::ode::{self, OdeOptions};

    let times = array([0.5, 1.0, 2.0]);
    let refit = |rate: &Array| {
        let decay = |k: &Array| ode::solve(|_, y: &Array| -k * y, &array(1.0), 0.0, &times, OdeOptions::default());
        least_squares(|k| decay(k) - (-rate * &times).exp(), &array(1.0), nonlinear())
    };
    assert_near(&jit(value_and_grad(refit))(&array(0.6)), &(array(0.6), array(1.0)), 1e-7);
}

#[test]
fn large_residuals_do_not_hide_small_ones() {
    let apart = |[a, x, y]: &[Array; 3]| [1e8 * (a - 1.0), 1e8 * (a - 3.0), 1.0 - x, 10.0 * (y - x * x)];
    let found = least_squares(apart, &[0.5_f32, -1.2, 1.0].map(array), nonlinear());
    assert_relative(&stack(found, 0), &[2.0, 1.0, 1.0], 1e-6);
    let coupled = |[a, b]: &[Array; 2]| [a + b - 1e8, b * b - 2.0];
    assert_relative(&least_squares(coupled, &[1.0_f32, 10.0].map(array), nonlinear())[1], &[2_f64.sqrt()], 1e-6);
}

#[cfg(feature = "linalg")]
#[test]
fn curves_of_unlike_units_are_fitted_together_as_they_are_alone() {
    let (time, units) = (linspace(0.0, 4.0, 30, F32), array([[1e8_f32], [1.0], [1e-8], [1e8]]));
    let data = 2.0 * (-0.7 * &time).exp() + 0.01 * noise(&[30], 1).astype(F32);
    let fit = |units: &Array, rates: &Array| {
        let misfit = |(a, k): &(Array, Array)| a * (-k * &time).exp() - units * &data;
        try_least_squares(misfit, &(units.clone(), rates.clone()), nonlinear())
    };
    let (alone, together) = (fit(&array(1_f32), &array(1_f32)), fit(&units, &array([[1_f32], [2.0], [0.1], [0.3]])));
    assert_eq!(together.statuses(), [Status::Converged]);
    assert_relative(&(together.value.0 / &units), &[alone.value.0.item::<f32>().into(); 4], 1e-5);
    assert_relative(&together.value.1, &[alone.value.1.item::<f32>().into(); 4], 1e-5);
}
