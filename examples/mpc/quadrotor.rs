//! A quadrotor. Its state is its position, its roll, pitch and yaw, its velocity, and its rates of turn about its own axes.
//! Its controls are the thrusts of four rotors. All units are SI.

use tracelift::prelude::*;

pub const STATES: usize = 12;
pub const CONTROLS: usize = 4;

const GRAVITY: f64 = 9.81;
const MASS: f64 = 0.8;
const ARM: f64 = 0.17;
/// The torque of a rotor for each newton of its thrust.
const DRAG: f64 = 0.016;
const INERTIA: [f64; 3] = [0.0065, 0.007, 0.012];
const TICK: f64 = 0.05;

/// The thrust of each rotor that holds it still.
pub const HOVER: f64 = MASS * GRAVITY / 4.0;

fn rates(x: &Array, u: &Array) -> Array {
    let [_, _, _, roll, pitch, yaw, vx, vy, vz, p, q, r] = &x.unstack(0)[..] else { panic!("a state has 12 parts") };
    let [front, left, back, right] = &u.unstack(0)[..] else { panic!("there are 4 rotors") };
    let lift = (front + left + back + right) / MASS;
    let turn = q * roll.sin() + r * roll.cos();
    let [ix, iy, iz] = INERTIA;
    stack(
        [
            vx.clone(),
            vy.clone(),
            vz.clone(),
            p + &turn * pitch.sin() / pitch.cos(),
            q * roll.cos() - r * roll.sin(),
            &turn / pitch.cos(),
            &lift * (roll.cos() * pitch.sin() * yaw.cos() + roll.sin() * yaw.sin()),
            &lift * (roll.cos() * pitch.sin() * yaw.sin() - roll.sin() * yaw.cos()),
            &lift * roll.cos() * pitch.cos() - GRAVITY,
            (ARM / ix) * (left - right) + ((iy - iz) / ix) * q * r,
            (ARM / iy) * (back - front) + ((iz - ix) / iy) * p * r,
            (DRAG / iz) * (front - left + back - right) + ((ix - iy) / iz) * p * q,
        ],
        0,
    )
}

/// The state one tick later, by the classical Runge-Kutta method.
pub fn step(x: &Array, u: &Array) -> Array {
    let k1 = rates(x, u);
    let k2 = rates(&(x + TICK / 2.0 * &k1), u);
    let k3 = rates(&(x + TICK / 2.0 * &k2), u);
    let k4 = rates(&(x + TICK * &k3), u);
    x + TICK / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4)
}

/// The Jacobians of [`step`] in the state and in the controls.
pub fn jacobians(x: &Array, u: &Array) -> (Array, Array) {
    jacfwd(|(x, u): &(Array, Array)| step(x, u))(&(x.clone(), u.clone()))
}
