//! Flies the quadrotor to a goal, through a gust that the controller knows nothing of.

use std::time::Instant;

use mpc::{Controller, State, step};

const TICKS: u32 = 160;

fn main() -> Result<(), &'static str> {
    let goal: State = [1.5, -1.0, 1.0, 0.0, 0.0, 0.8, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    let (mut controller, mut state, start) = (Controller::new(2.0), [0.0; 12], Instant::now());
    let mut path = Vec::new();
    for tick in 0..TICKS {
        path.push(state);
        state = step(&state, &controller.control(&state, &goal)?)?;
        if tick == 60 {
            state[7] += 2.0;
        }
    }
    let each = start.elapsed() / TICKS;

    println!("   t      x      y      z    yaw");
    for (tick, [x, y, z, _, _, yaw, ..]) in path.iter().enumerate().step_by(10) {
        println!("{:4.1} {x:6.2} {y:6.2} {z:6.2} {yaw:6.2}", tick as f64 * 0.05);
    }
    let miss = state.iter().zip(goal).map(|(x, goal)| (x - goal).abs()).fold(0.0, f64::max);
    println!("It ends within {miss:.1e} of the goal, and a tick takes {each:.0?}.");
    assert!(state.iter().all(|x| x.is_finite()) && miss < 0.01);
    Ok(())
}
