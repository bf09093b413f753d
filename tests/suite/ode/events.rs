//! Solves that stop.

use tracelift::ode::{self, Crossing, Method, OdeOptions, Stopped};
use tracelift::prelude::*;

use super::{METHODS, tight};
use crate::support::{assert_absolute, assert_relative, floats};

fn fall(_: &Array, [_, speed]: &[Array; 2]) -> [Array; 2] {
    [speed.clone(), array(-2.0)]
}

/// A ball whose height is `t (4 - t)`, until it is at a height.
fn throw(height: &Array, times: &Array, options: OdeOptions) -> Stopped<[Array; 2]> {
    ode::solve_until(fall, |_, y| &y[0] - height, &[array(0.0), array(4.0)], 0.0, times, options)
}

#[test]
fn the_first_crossing_stops_the_solve() {
    for method in METHODS {
        let stop = jit(|height: &Array| throw(height, &array([0.5, 2.0, 100.0]), OdeOptions::default().method(method)));
        let Stopped { happened, time, state, states, .. } = stop(&array(3.0));
        assert!(happened.item::<bool>());
        assert_relative(&stack([&time, &state[0], &state[1]], 0), &[1.0, 3.0, 2.0], 1e-12);
        assert_relative(&states[0], &[1.75, 3.0, 3.0], 1e-12);

        // A zero at the start is no crossing.
        assert_relative(&stop(&array(0.0)).time, &[4.0], 1e-12);
        // Both crossings of this height would fit in a step many times over.
        assert_relative(&stop(&array(4.0 - 1e-8)).time, &[2.0 - 1e-4], 1e-9);

        let Stopped { happened, time, state, states, .. } = stop(&array(4.001));
        assert!(!happened.item::<bool>());
        assert_relative(&stack([&time, &state[0], &states[0].at(s![1])], 0), &[100.0, -9600.0, 4.0], 1e-12);
    }
}

#[test]
fn a_crossing_may_have_a_direction() {
    let time = |crossing, end: f64| throw(&array(3.0), &array(end), OdeOptions::default().crossing(crossing)).time;
    assert_relative(&stack([time(Crossing::Rising, 9.0), time(Crossing::Falling, 9.0)], 0), &[1.0, 3.0], 1e-12);

    let options = OdeOptions::default().crossing(Crossing::Falling);
    let back = ode::solve_until(fall, |_, y| &y[0] - 3.0, &[array(0.0), array(-4.0)], 4.0, -9.0, options);
    assert_relative(&back.time, &[1.0], 1e-12);
}

#[test]
fn an_event_may_be_rougher_than_the_solution() {
    let time = |event: fn(&Array) -> Array| {
        ode::solve_until(|_, _| array(1.0), |_, y| event(y), &array(0.0), 0.0, 1e6, OdeOptions::default()).time
    };
    let trough = (1.5 * std::f64::consts::PI - 0.99f64.acos()) / 50.0;
    assert_relative(&time(|y| (50.0 * y).sin() + 0.99), &[trough], 1e-12);
    assert_relative(&time(|y| (3.0 - y).sign()), &[3.0], 1e-12);
    assert_relative(&time(|y| (3.0 - y).maximum(0.0)), &[3.0], 1e-12);
    assert_relative(&time(|y| (y - 3.0).abs() + 1e-30), &[1e6], 0.0);
}

#[test]
fn a_ball_bounces_from_where_it_stopped() {
    let bounces = |loss: &Array| {
        let bounce = |(time, y): &(Array, [Array; 2])| {
            let Stopped { time, state: [height, speed], .. } =
                ode::solve_until(fall, |_, y| y[0].clone(), y, time, 1e3, OdeOptions::default());
            ((time.clone(), [height, -loss * speed]), time)
        };
        scan_steps(bounce, &(array(0.1), [array(1.0), array(0.0)]), 20).1.at(s![-1])
    };
    let exact = |loss: &Array| 1.1 + 2.0 * (loss - loss.pow(20)) / (1.0 - loss);
    let [found, right] = [jit(value_and_grad(bounces)), jit(value_and_grad(exact))].map(|f| f(&array(0.7)).ravel());
    assert_relative(&found, &floats(&right), 1e-10);
}

#[test]
fn an_event_has_derivatives_in_all_that_moves_it() {
    // The state grows as `y exp(rate (t - start))` until it is `limit`, or until the last time.
    let stop = |x: &Array, method| {
        let [rate, y, start, limit] = [0, 1, 2, 3].map(|i| x.at(s![i]));
        let found = ode::solve_until(|_, y| &rate * y, |_, y| y - &limit, &y, start, x.at(s![4..]), tight(method));
        (found.time, found.state, found.states).ravel()
    };
    let exact = |x: &Array| {
        let [rate, y, start, limit, _, last] = [0, 1, 2, 3, 4, 5].map(|i| x.at(s![i]));
        let time = (&start + (limit / &y).log() / &rate).minimum(last);
        let at = |t: &Array| &y * (&rate * (t - &start)).exp();
        (time.clone(), at(&time), at(&x.at(s![4..]).minimum(&time))).ravel()
    };
    let lanes = array([[0.5, 1.0, 0.2, 3.0, 1.0, 5.0], [0.5, 1.0, 0.2, 30.0, 1.0, 5.0]]).tile([2, 1]);
    let right = floats(&jit(vmap(jacfwd(exact), 0))(&lanes));
    for method in METHODS {
        assert_absolute(&jit(vmap(jacrev(|x: &Array| stop(x, method)), 0))(&lanes), &right, 1e-6);
    }
    let x = lanes.at(s![0]);
    let second = jit(hessian(|x: &Array| stop(x, Method::Explicit).sum(0)))(&x);
    assert_absolute(&second, &floats(&jit(hessian(|x: &Array| exact(x).sum(0)))(&x)), 1e-6);
}

#[test]
fn an_event_may_lie_at_the_edge_of_the_slopes_domain() {
    // A tank that drains, so that its level only touches the bottom, and one that is pumped too.
    type OfLevel = fn(&Array) -> Array;
    let cases: [(OfLevel, OfLevel, f64); 2] = [
        (|y| -y.sqrt(), |y| 2.0 * y.sqrt(), 5e-4),
        (|y| -1.0 - y.sqrt(), |y| 2.0 * (y.sqrt() - y.sqrt().log1p()), 1e-6),
    ];
    for ((slope, exact, tolerance), method) in cases.into_iter().zip(METHODS) {
        let empty = |(level, bottom): &(Array, Array)| {
            let options = OdeOptions::default().method(method);
            ode::solve_until(|_, y| slope(&(y - bottom)), |_, y| y - bottom, level, 0.0, 100.0, options).time
        };
        let tanks = (array([2.0, 3.0, 7.0, 9.0]), array([0.0, 1.0, 0.0, 1.0]));
        let right = vmap(value_and_grad(|(level, bottom): &(Array, Array)| exact(&(level - bottom))), 0)(&tanks);
        assert_relative(&jit(vmap(value_and_grad(empty), 0))(&tanks).ravel(), &floats(&right.ravel()), tolerance);
    }
    let missed =
        ode::try_solve_until(|_, y| -1.0 - y.sqrt(), |_, y| y + 1e-3, &array(1.0), 0.0, 9.0, OdeOptions::default());
    assert_eq!(missed.statuses(), [tracelift::solve::Status::NotFinite]);
}
