//! Compiles the three functions that the controller calls. Only this script uses tracelift.

mod quadrotor;

use quadrotor::{CONTROLS, HOVER, STATES, jacobians, step};
use tracelift::{aot, prelude::*};

/// The ticks that a plan looks ahead.
const HORIZON: usize = 20;

fn main() -> Result<(), Error> {
    let (x, u) = (zeros([STATES], F64), zeros([CONTROLS], F64));
    let (xs, us) = (zeros([HORIZON, STATES], F64), zeros([HORIZON, CONTROLS], F64));
    let slopes = (zeros([HORIZON, STATES, STATES], F64), zeros([HORIZON, STATES, CONTROLS], F64));

    aot::define("step", step)(&x, &u).link()?;
    aot::define("linearise", vmap(jacobians, 0))(&xs, &us).link()?;
    aot::define("gains", gains)(&slopes, &xs, &us, &x).link()
}

/// Riccati's recursion, for a cost that is quadratic in the distance from the goal and in the thrust beyond hovering. For each
/// tick of the plan it gives a change of the controls, and how they should answer a change of the state.
fn gains(slopes: &(Array, Array), xs: &Array, us: &Array, goal: &Array) -> (Array, Array) {
    let q = array([8.0, 8.0, 8.0, 4.0, 4.0, 2.0, 1.0, 1.0, 1.0, 0.2, 0.2, 0.2]).diag(0);
    let r = 0.5 * eye(CONTROLS, F64);
    let last = (20.0 * &q, 20.0 * q.dot(&(step(&xs.at(s![-1]), &us.at(s![-1])) - goal)));
    let tick = |(curvature, slope): &(Array, Array), ((a, b), x, u): &((Array, Array), Array, Array)| {
        let (across, push) = (b.t().dot(curvature).dot(a), r.dot(&(u - HOVER)) + b.t().dot(slope));
        let factor = linalg::cholesky(&(&r + b.t().dot(curvature).dot(b)));
        let (change, feedback) = (-linalg::cho_solve(&factor, &push), -linalg::cho_solve(&factor, &across));
        let curvature = &q + a.t().dot(curvature).dot(a) + across.t().dot(&feedback);
        let slope = q.dot(&(x - goal)) + a.t().dot(slope) + across.t().dot(&change);
        ((curvature, slope), (change, feedback))
    };
    scan_reverse(tick, &last, &(slopes.clone(), xs.clone(), us.clone())).1
}
