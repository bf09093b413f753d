//! Two more systems beside the example's quadrotor: a smaller one, and a larger one that is written with arrays.

use tracelift::prelude::*;

pub const MASSES: usize = 5;
const TICK: f64 = 0.05;

/// A pendulum on a cart, which is pushed.
pub fn cart_pole(x: &Array, u: &Array) -> (Array, Array) {
    jacobians(x, u, |x, u| {
        let [_, angle, speed, spin] = &x.unstack(0)[..] else { panic!("a state has 4 parts") };
        let (sin, cos) = (angle.sin(), angle.cos());
        let push = (u.at(s![0]) + 0.05 * spin * spin * &sin) / 1.1;
        let turn = (9.81 * &sin - &cos * &push) / (0.5 * (4.0 / 3.0 - 0.1 / 1.1 * &cos * &cos));
        stack([speed.clone(), spin.clone(), push - 0.05 / 1.1 * &turn * cos, turn], 0)
    })
}

/// Masses that hang in a chain of springs. One end is fixed at the origin, and the control is the place of the other.
pub fn chain(x: &Array, u: &Array) -> (Array, Array) {
    jacobians(x, u, |x, u| {
        let (places, speeds) = (x.at(s![..3 * MASSES]), x.at(s![3 * MASSES..]));
        let ends = concatenate([zeros([3], F64), places, u.clone()], 0).reshape([MASSES + 2, 3]);
        let links = ends.at(s![1..]) - ends.at(s![..-1]);
        let pulls = 30.0 * (1.0 - 0.033 / links.square().sum(Keep(1)).sqrt()) * &links;
        let forces = pulls.at(s![1..]) - pulls.at(s![..-1]) + array([0.0, 0.0, -9.81]);
        concatenate([speeds, forces.reshape([3 * MASSES])], 0)
    })
}

/// Of one step of the classical Runge-Kutta method.
fn jacobians(x: &Array, u: &Array, rates: fn(&Array, &Array) -> Array) -> (Array, Array) {
    let step = |(x, u): &(Array, Array)| {
        let k1 = rates(x, u);
        let k2 = rates(&(x + TICK / 2.0 * &k1), u);
        let k3 = rates(&(x + TICK / 2.0 * &k2), u);
        let k4 = rates(&(x + TICK * &k3), u);
        x + TICK / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4)
    };
    jacfwd(step)(&(x.clone(), u.clone()))
}
