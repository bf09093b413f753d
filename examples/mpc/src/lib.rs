//! Model-predictive control of a quadrotor, with no allocation, no standard library and no dependency.
//!
//! At each tick it improves its plan by one iteration of iLQR, and applies the plan's first controls.

#![no_std]

include!(concat!(env!("OUT_DIR"), "/step.rs"));
include!(concat!(env!("OUT_DIR"), "/linearise.rs"));
include!(concat!(env!("OUT_DIR"), "/gains.rs"));

/// The position, the roll, pitch and yaw, the velocity, and the rates of turn.
pub type State = [f64; 12];
/// The thrust of each rotor.
pub type Thrusts = [f64; 4];

const HORIZON: usize = 20;
const MOST_THRUST: f64 = 5.0;

/// A plan, and the memory in which it is improved.
pub struct Controller {
    plan: [Thrusts; HORIZON],
    workspace: [u8; LINEARISE_WORKSPACE_BYTES],
}

impl Controller {
    /// Starts from the plan to keep every rotor at one thrust.
    pub const fn new(thrust: f64) -> Controller {
        Controller { plan: [[thrust; 4]; HORIZON], workspace: [0; LINEARISE_WORKSPACE_BYTES] }
    }

    /// The thrusts for the next tick.
    pub fn control(&mut self, now: &State, goal: &State) -> Result<Thrusts, &'static str> {
        let mut path = [*now; HORIZON];
        for tick in 1..HORIZON {
            path[tick] = step(&path[tick - 1], &self.plan[tick - 1])?;
        }
        let (mut a, mut b) = ([[[0.0; 12]; 12]; HORIZON], [[[0.0; 4]; 12]; HORIZON]);
        linearise_into(&path, &self.plan, &mut a, &mut b, &mut self.workspace)?;
        let (changes, feedbacks) = gains(&a, &b, &path, &self.plan, goal)?;

        let mut state = *now;
        for (tick, thrusts) in self.plan.iter_mut().enumerate() {
            for (rotor, thrust) in thrusts.iter_mut().enumerate() {
                let answer: f64 = (0..12).map(|i| feedbacks[tick][rotor][i] * (state[i] - path[tick][i])).sum();
                *thrust = (*thrust + changes[tick][rotor] + answer).clamp(0.0, MOST_THRUST);
            }
            state = step(&state, thrusts)?;
        }
        let first = self.plan[0];
        self.plan.copy_within(1.., 0);
        Ok(first)
    }
}
