//! Bracketed roots, Newton's method and fixed points.

use tracelift::prelude::*;
use tracelift::solve::{Status, bracketed_root, fixed_point, newton, try_bracketed_root, try_fixed_point, try_newton};

use super::{assert_like, assert_near, linear, nonlinear};
use crate::support::{assert_absolute, assert_relative, assert_same, floats, noise};

type Scalar = fn(&Array) -> Array;

const SQUARE_ROOTS: [Scalar; 5] = [
    |a| bracketed_root(|x| x * x - a, 1, 3, nonlinear()),
    |a| newton(|x| x * x - a, &array(1.0), nonlinear()),
    |a| newton(|x| x * x - a, &array(1.0), nonlinear().matrix_free(linear())),
    |a| fixed_point(|x| (x + a / x) / 2.0, &array(1.0), nonlinear()),
    |a| try_newton(|x| x * x - a, &array(1.0), nonlinear()).value,
];

#[test]
fn derivatives_are_right_even_if_the_start_is_the_solution() {
    for sqrt in SQUARE_ROOTS {
        assert_like(sqrt, Array::sqrt, 1.0, 1e-14);
        let (root, slope) = vmap(value_and_grad(sqrt), 0)(&array([2.25_f32, 4.0]));
        assert_eq!((root.dtype(), slope.dtype()), (F32, F32));
        assert_relative(&concatenate([root, slope], 0), &[1.5, 2.0, 1.0 / 3.0, 0.25], 5e-7);
    }
    assert_relative(&jit(grad(grad(grad(SQUARE_ROOTS[1]))))(&array(4.0)), &[0.375 / 32.0], 1e-14);
}

/// One function that is each of several, so that they compile together.
fn any_of(functions: &[Scalar], which: &Array, x: &Array) -> Array {
    switch(which, functions.len(), |k| functions[k](x))
}

#[test]
fn a_bracket_closes_on_hard_roots_and_tells_them_from_poles_and_jumps() {
    use Status::*;
    let cases: [(Scalar, [f64; 2], Result<f64, Status>); 17] = [
        (|x| x.cos() - x, [0.0, 1.0], Ok(0.739_085_133_215_160_6)),
        (|x| x.cos() - x, [1e300, -1e300], Ok(0.739_085_133_215_160_6)),
        (|x| x.cbrt(), [-1.0, 2.0], Ok(0.0)),
        (|x| (x - 0.3).cbrt(), [-1.0, 2.0], Ok(0.3)),
        (|x| (x - 0.3).pow(9), [-1.0, 2.0], Ok(0.3)),
        (|x| x.log() + 600.0, [0.0, f64::MAX], Ok(2.650_396_553_004_310_8e-261)),
        (|x| 1e-300 * (x - 0.3), [0.0, 1.0], Ok(0.3)),
        (|x| (1e9 * (x - 0.3)).tanh() + 0.5, [0.0, 1.0], Ok(0.299_999_999_450_693_8)),
        (|x| x - 1.0, [1.0, 1.0], Ok(1.0)),
        (|x| x.tan(), [1.0, 2.0], Err(Discontinuous)),
        (|x| 1.0 / x, [-1.0, 1.0], Err(Discontinuous)),
        (|x| x.exp() / (x - 1.1), [0.0, 100.0], Err(Discontinuous)),
        (|x| x + (x - 0.3).signbit().select(-1.0, 1.0), [0.0, 1.0], Err(Discontinuous)),
        (|x| x * x + 1.0, [-1.0, 1.0], Err(NoSignChange)),
        (|x| x.log(), [-1.0, 2.0], Err(NotFinite)),
        (|x| x * (x * x - 1.0).sqrt(), [-2.0, 3.0], Err(NotFinite)),
        (|x| x - 1.0, [0.0, f64::INFINITY], Err(NotFinite)),
    ];
    for (options, tolerance) in [(nonlinear(), 2e-13), (nonlinear().rtol(1e-3), 1e-3)] {
        let f = |which: &Array, x: &Array| any_of(&cases.map(|case| case.0), which, x);
        let find = jit(|which: &Array, ends: &Array| {
            try_bracketed_root(|x| f(which, x), ends.at(s![0]), ends.at(s![1]), options.clone())
        });
        for (which, (_, ends, expected)) in cases.into_iter().enumerate() {
            let found = find(&array(which), &array(ends));
            assert_eq!(found.statuses(), [expected.err().unwrap_or(Converged)], "case {which}");
            assert!(found.steps.item::<i32>() <= if which == 0 { 8 } else { 150 }, "case {which}: {found:?}");
            expected.into_iter().for_each(|root| assert_relative(&found.value, &[root], tolerance));
        }
    }
    // Rounding makes this one a staircase.
    assert_absolute(&bracketed_root(|x| x.exp() - 1.0 - 1e-10, 0, 1, nonlinear()), &[1e-10], 3e-16);
}

#[test]
fn newton_finds_roots_at_any_scale_and_invents_none() {
    let cases: [(Scalar, f64, Option<f64>); 13] = [
        (|x| x.arctan() - 0.5, 30.0, Some(0.546_302_489_843_790_5)),
        (|x| x * x - 1e-30, 1.0, Some(1e-15)),
        (|x| x * x - 1e60, 1.0, Some(1e30)),
        (|x| 1e-200 * (x * x - 4.0), 1.0, Some(2.0)),
        (|x| x.log(), 10.0, Some(1.0)),
        (|x| x.sin(), 0.5, Some(0.0)),
        (|x| x * x, 0.0, Some(0.0)),
        (|x| x * x + 1.0, 0.7, None),
        (|x| x * x + 1e-20, 1.0, None),
        (|x| x.exp(), 0.0, None),
        (|x| x.sin() + 2.0, 1e10, None),
        (|x| 1.0 / (x - 1.0), 1.0 + 1e-12, None),
        (|x| x * x - 2.0, 1e100, None),
    ];
    let f = |which: &Array, x: &Array| any_of(&cases.map(|case| case.0), which, x);
    let find = jit(|which: &Array, guess: &Array| try_newton(|x| f(which, x), guess, nonlinear()));
    for (which, (_, guess, expected)) in cases.into_iter().enumerate() {
        let found = find(&array(which), &array(guess));
        assert_eq!(found.converged().item::<bool>(), expected.is_some(), "case {which}: {found:?}");
        expected.into_iter().for_each(|root| assert_relative(&found.value, &[root], 1e-15));
    }
    assert_absolute(&newton(|x| x * x * x, &array(1.0), nonlinear()), &[0.0], 1e-15);
}

#[test]
fn a_large_equation_does_not_hide_a_small_one() {
    let found = newton(|x| x * x - array([2e20, 1e-20]), &array([1e10, 1.0]), nonlinear());
    assert_relative(&found, &[2e20_f64.sqrt(), 1e-10], 1e-15);
}

#[test]
fn complex_unknowns_need_not_be_holomorphic() {
    let root =
        |t: &Array| newton(|z| z * z.abs() - complex(t, 4.0), &array(Complex::new(1.0, 1.0)), nonlinear()).imag();
    assert_like(root, |t| 4.0 / t.hypot(4.0).sqrt(), 3.0, 1e-13);
}

#[cfg(feature = "linalg")]
#[test]
fn newton_solves_a_boundary_problem_with_or_without_its_matrix() {
    // Bratu's equation, whose solution in the middle is 2 log cosh(θ / 4), where θ = √(2 λ) cosh(θ / 4).
    let n = 99;
    let inverse = linalg::inv(&jacfwd(super::string)(&zeros([n], F64)));
    let free = [linear(), linear().preconditioner(|r: &Array| inverse.matmul(r))]
        .map(|linear| nonlinear().matrix_free(linear));
    let results = [nonlinear()].into_iter().chain(free).map(|options| {
        let middle = |rate: &Array| {
            newton(|u| super::string(u) - 1e-4 * rate * u.exp(), &zeros([n], F64), options.clone()).at(s![49])
        };
        jit(value_and_grad(middle))(&array(1.0))
    });
    let theta = |rate: &Array| fixed_point(|t| (2.0 * rate).sqrt() * (t / 4.0).cosh(), &array(0.0), nonlinear());
    let exact = jit(value_and_grad(|rate: &Array| 2.0 * (theta(rate) / 4.0).cosh().log()))(&array(1.0));
    let results: Vec<_> = results.collect();
    assert_near(&results[0], &exact, 5e-5);
    results.iter().for_each(|result| assert_near(result, &results[0], 1e-9));
}

#[test]
fn a_large_unknown_does_not_hide_a_small_one() {
    let settle = |offsets: Array| fixed_point(|x| x * array([0.0_f32, 0.9]) + &offsets, &offsets, nonlinear());
    assert_relative(&settle(array([1e5_f32, 0.1])), &[1e5, 1.0], 2e-5);
    assert_relative(&settle(array([1e12, 1e-4])), &[1e12, 1e-4 / (1.0 - f64::from(0.9_f32))], 1e-9);
    let logistic = |[a, b]: &[Array; 2]| [a.clone(), b + 0.1 * b * (1.0 - b)];
    assert_relative(&fixed_point(logistic, &[array(1e5_f32), array(1e-3_f32)], nonlinear())[1], &[1.0], 2e-5);
    // Here the first flickers between two floats, and passes that on to the second.
    let coupled = |[a, b]: &[Array; 2]| [1.9e9 + 0.3 - 0.9 * a, 0.5 * b + (a - 1e9)];
    let found = fixed_point(coupled, &[array(0.0), array(0.0)], nonlinear());
    assert_absolute(&stack(found, 0), &[1e9 + 0.3 / 1.9, 0.6 / 1.9], 1e-5);

    for options in [nonlinear(), nonlinear().matrix_free(linear())] {
        let found = try_newton(|[a, b]: &[Array; 2]| [a - 1e9, b.abs() + 1.0], &[array(1e9), array(1.3)], options);
        assert!(!found.converged().item::<bool>());
    }
}

#[test]
fn a_slow_contraction_is_followed_to_the_tolerance() {
    let find = jit(|rate: &Array, offset: &Array| try_fixed_point(|x| rate * x + offset, &array(1.0), nonlinear()));
    for (rate, offset) in [(0.995, 1.0), (-0.99, 1.0), (0.5, 1e-40), (0.0, 1e200)] {
        let found = find(&array(rate), &array(offset));
        assert_eq!(found.statuses(), [Status::Converged]);
        assert_relative(&found.value, &[offset / (1.0 - rate)], 2e-10);
    }
    let statuses =
        [(0.99, 0.0), (1.0, 1.0), (-1.0, 0.0), (2.0, 1.0)].map(|(a, b)| find(&array(a), &array(b)).statuses()[0]);
    assert_eq!(statuses, [Status::Converged, Status::MaxSteps, Status::MaxSteps, Status::NotFinite]);
}

#[test]
fn a_layer_in_equilibrium_has_the_gradient_of_many_layers() {
    let (weights, inputs) = (0.04 * noise(&[120, 120], 1), noise(&[3, 120], 2));
    type Layer<'a> = &'a dyn Fn(&Array) -> Array;
    let gradient = |settle: fn(Layer, &Array) -> Array| {
        let loss = |w: &Array| vmap(|x: &Array| settle(&|z| (w.matmul(z) + x).tanh(), x), 0)(&inputs).square().sum(..);
        jit(grad(loss))(&weights)
    };
    let unrolled = gradient(|g, x| fori_loop(0, 100, |_, z| g(z), x));
    assert_near(&gradient(|g, x| fixed_point(g, x, nonlinear())), &unrolled, 1e-9);
}

#[test]
fn lanes_that_fail_can_be_left_out_of_a_gradient() {
    let roots = |shift: &Array| {
        vmap(|a: &Array| try_newton(|x| x * x - a - shift, &array(1.0), nonlinear()), 0)(&array([4.0, -1.0, 16.0]))
    };
    let total = |shift: &Array| roots(shift).converged().select(roots(shift).value, 0).sum(..);
    assert_relative(&jit(grad(total))(&array(0.0)), &[0.375], 1e-15);
    let slopes = floats(&jvp(|shift| roots(shift).value, &array(0.0), &array(1.0)).1);
    assert!(slopes[0] == 0.25 && slopes[1].is_nan());
}

#[test]
fn solvers_nest_and_give_the_same_bits_everywhere() {
    let fourth = |a: &Array| newton(|x| SQUARE_ROOTS[3](x) - a, &array(2.0), nonlinear());
    let (both, a) = (vmap(value_and_grad(fourth), 0), linspace(1.0, 2.0, 9, F64));
    let (value, slope) = both(&a);
    assert_near(&(value.clone(), slope.clone()), &(a.square(), 2.0 * &a), 1e-14);
    assert_same(&jit(&both)(&a).ravel(), &(value, slope).ravel());
}

#[test]
fn a_search_for_nans_finds_none_in_the_solvers() {
    for sqrt in SQUARE_ROOTS {
        let slope = Options::current().with_nan_checks(true).scope(|| jit(grad(sqrt))(&array(4.0)));
        assert_relative(&slope, &[0.25], 1e-14);
    }
}

#[test]
fn a_small_jump_is_no_root_and_a_stair_of_rounding_is_one() {
    // Each has its change of sign where `c` puts it.
    type Shifted = fn(&Array, &Array) -> Array;
    let cases: [(Shifted, [f64; 2], bool); 9] = [
        (|x, c| x.floor() - 2.1 - 0.5 * c, [0.0, 1e4], false),
        (|x, c| x.floor() - 5000.1 - 0.5 * c, [0.0, 1e20], false),
        (|x, c| x - c + x.less(c).select(-1e-4, 1e-4), [-1e5, 1e5], false),
        (|x, c| c.exp() - x.exp() + x.less(c).select(1e-4, -1e-4), [-3.0, 20.0], false),
        (|x, c| x + 0.01 * (x.exp() - 1.0) - 1e-6 * c, [-1.0, 1.0], true),
        (|x, c| (x + 1e3) - 1e3 - c, [3.0, -1.0], true),
        (|x, c| 1.0 - x.cos() - 1e-9 * c, [0.0, 1.0], true),
        (|x, c| x - 0.999 * x.sin() - 1e-4 * c, [0.0, 4.0], true),
        (|x, c| (x * x - c).cbrt(), [0.0, 4.0], true),
    ];
    for dtype in [F32, F64] {
        let find = |which: &Array, ends: &Array, c: &Array| {
            let f = |x: &Array| switch(which, cases.len(), |k| cases[k].0(x, c));
            try_bracketed_root(f, ends.at(s![0]), ends.at(s![1]), nonlinear())
        };
        let find = jit(vmap(find, (None, None, 0)));
        for (which, (_, ends, is_root)) in cases.into_iter().enumerate() {
            let found = find(&array(which), &array(ends).astype(dtype), &linspace(0.01, 0.99, 300, dtype));
            let expected = if is_root { Status::Converged } else { Status::Discontinuous };
            assert_eq!(found.statuses(), [expected; 300], "case {which} in {dtype}");
        }
    }
}

#[test]
fn a_bracketed_function_needs_no_derivative() {
    let outside = |x: &Array| callback(|x: &Array| x.pow(3) - 2.0, x, x);
    assert_relative(&bracketed_root(outside, 0.0, 2.0, nonlinear()), &[2_f64.cbrt()], 1e-15);
}
