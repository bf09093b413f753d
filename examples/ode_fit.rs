//! # Fitting a differential equation
//!
//! Lynx eat hares, and the numbers of both rise and fall in a cycle of about ten years. The Lotka-Volterra equations
//! explain that cycle with four rates:
//!
//!     hare' = (a - b lynx) hare
//!     lynx' = (d hare - c) lynx
//!
//! We fit those rates to data by differentiating *through* an adaptive solver. How many steps it takes depends on the
//! rates, so it is a `while_loop`, and we run reverse mode through that loop with no bound on its length.

pub mod notebook;

use notebook::{Plot, progress, read_csv, show};
use tracelift::prelude::*;

fn main() {
    let _page = notebook::open!();

    //: ## The data
    //:
    //: These are the pelts that the Hudson's Bay Company bought from 1900 to 1920, in thousands. We work with their
    //: logarithms throughout, so that populations stay positive and errors are relative.
    let table = read_csv(include_str!("data/lynx_hare.csv"));
    let (years, lynx, hares) = (table.at(s![.., 0]), table.at(s![.., 1]), table.at(s![.., 2]));
    let observed = stack([&hares, &lynx], 1).log();
    show!("year, lynx, hares\n{:.1}", table.at(s![..4]));

    //: ## An adaptive solver
    //:
    //: The Bogacki-Shampine method takes a step of third order, and estimates its error from one of second order. If
    //: the error is too large the step is thrown away, and either way it sets the size of the next. That size is a
    //: choice of the solver and no part of the model, so `stop_gradient` keeps derivatives out of it.
    #[derive(Tree)]
    struct Solver {
        time: Array,
        state: Array,
        step: Array,
    }

    fn advance(slope: impl Fn(&Array) -> Array, start: &Array, duration: f64) -> Array {
        const TOLERANCE: f64 = 1e-8;
        let unfinished = |s: &Solver| s.time.less(duration) & s.step.greater(0.0);
        let attempt = |Solver { time, state, step }: &Solver| {
            let h = step.minimum(duration - time);
            let k1 = slope(state);
            let k2 = slope(&(state + 0.5 * &h * &k1));
            let k3 = slope(&(state + 0.75 * &h * &k2));
            let next = state + &h * (2.0 * &k1 + 3.0 * &k2 + 4.0 * &k3) / 9.0;
            let rough = state + &h * (7.0 * k1 + 6.0 * k2 + 8.0 * k3 + 3.0 * slope(&next)) / 24.0;

            let error = (&next - rough).stop_gradient().abs().max(..) / TOLERANCE;
            let accepted = error.less(1.0);
            Solver {
                time: accepted.select(time + &h, time),
                state: accepted.select(next, state),
                step: h * (0.9 / error.cbrt()).clip(0.2, 5.0),
            }
        };
        while_loop(unfinished, attempt, &Solver { time: array(0.0), state: start.clone(), step: array(0.01) }).state
    }

    //: ## The model
    //:
    //: The unknowns are the logarithms of `a`, `b`, `c`, `d` and of the two starting populations. A `scan` calls the
    //: solver once for each interval, and stacks the states that it passes through.
    fn simulate(unknowns: &Array, count: usize, interval: f64) -> Array {
        let [a, b, c, d] = [0, 1, 2, 3].map(|i| unknowns.at(s![i]).exp());
        let slope = |logs: &Array| {
            let [hares, lynx] = [0, 1].map(|i| logs.at(s![i]).exp());
            stack([&a - &b * lynx, &d * hares - &c], 0)
        };
        scan_steps(|state| (advance(slope, state, interval), state.clone()), &unknowns.at(s![4..]), count).1
    }
    let residuals = |unknowns: &Array| (simulate(unknowns, years.size(), 1.0) - &observed).ravel();
    let misfit = |unknowns: &Array| residuals(unknowns).square().sum(..);

    //: For a first guess, a ten-year cycle wants `a` and `c` near 0.6, and the populations circle around `c / d` hares
    //: and `a / b` lynx. `grad` already tells which way to go. Forward mode is another program, and must agree with it.
    let mut unknowns = array([0.6, 0.6 / 20.0, 0.6, 0.6 / 34.0, 30.0, 4.0]).log();
    let (value, gradient) = jit(value_and_grad(misfit))(&unknowns);
    show!("sum of squares {value:.4}\ngradient {gradient:.4}");
    assert!((gradient - jit(jacfwd(misfit))(&unknowns)).abs().max(..).item::<f64>() < 1e-9);

    //: ## The fit
    //:
    //: Least squares has a better method than following the gradient. Gauss-Newton takes the Jacobian of all 42
    //: residuals, and jumps to the minimum of the linear model that it defines; a little damping keeps the first jumps
    //: short. `jacrev` is `vmap` over reverse mode, through a `scan` of `while_loop`s, and all of it compiles into one
    //: native function.
    let improve = jit(|unknowns: &Array| {
        let jacobian = jacrev(residuals)(unknowns);
        let curvature = jacobian.t().matmul(&jacobian) + 0.1 * eye(6, F64);
        unknowns - linalg::solve(&curvature, &residuals(unknowns).matmul(&jacobian))
    });
    for _ in progress("fitting", 0..30) {
        unknowns = improve(&unknowns);
    }

    let fine = jit(|unknowns: &Array| simulate(unknowns, 201, 0.1).exp())(&unknowns);
    let times = linspace(1900.0, 1920.0, 201, F64);
    Plot::new("The fitted cycle", "year", "thousands of pelts")
        .dots("hares", &years, &hares)
        .line("hares", &times, &fine.at(s![.., 0]))
        .dots("lynx", &years, &lynx)
        .line("lynx", &times, &fine.at(s![.., 1]))
        .show();

    //: ## A check
    //:
    //: SciPy, with its own solver and optimiser, finds the same minimum.
    let found = concatenate([unknowns.exp(), jit(misfit)(&unknowns).reshape([1])], 0).to_vec::<f64>();
    let names = ["a", "b", "c", "d", "hares in 1900", "lynx in 1900", "sum of squares"];
    let scipy = [0.54016, 0.027165, 0.79639, 0.023695, 34.602, 5.8445, 2.01866];
    for ((name, found), expected) in names.into_iter().zip(found).zip(scipy) {
        show!("{name:>14} {found:10.6}   SciPy {expected}");
        assert!((found / expected - 1.0).abs() < 1e-4);
    }
}
