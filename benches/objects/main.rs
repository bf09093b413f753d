//! Writes the object files that `compare.py` times, and prints the milliseconds that each took to build.
//!
//! It takes a folder. Each function gives the Jacobians of one step of some dynamics, in its state and in its controls.

mod models;
#[allow(dead_code, reason = "the example has more than its Jacobians")]
#[path = "../../examples/mpc/quadrotor.rs"]
mod quadrotor;

use std::time::Instant;

use tracelift::{aot, prelude::*};

/// The ticks of a plan, all of which a controller linearises at once.
const HORIZON: usize = 20;

type Jacobians = fn(&Array, &Array) -> (Array, Array);

fn main() -> Result<(), Error> {
    let folder =
        std::env::args().nth(1).filter(|folder| folder != "--bench").expect("compare.py runs this, with a folder");
    let models: [(&str, Jacobians, [usize; 2]); 3] = [
        ("quadrotor", quadrotor::jacobians, [quadrotor::STATES, quadrotor::CONTROLS]),
        ("cart_pole", models::cart_pole, [4, 1]),
        ("chain", models::chain, [6 * models::MASSES, 3]),
    ];
    for (name, jacobians, sizes) in models {
        let [x, u] = sizes.map(|size| zeros([size], F64));
        build(&folder, || aot::define(name, jacobians)(&x, &u))?;
        let [xs, us] = sizes.map(|size| zeros([HORIZON, size], F64));
        build(&folder, || aot::define(&format!("{name}_horizon"), vmap(jacobians, 0))(&xs, &us))?;
    }
    Ok(())
}

/// Builds for this CPU's width alone, as `-march=native` does, and then for all widths, which is the object that is run. Each
/// time includes tracing, differentiating and writing the files.
fn build(folder: &str, define: impl Fn() -> aot::Definition) -> Result<(), Error> {
    for simd in [Options::simd_widths().last().copied(), None] {
        let start = Instant::now();
        simd.into_iter().fold(define(), aot::Definition::with_simd).compile()?.write(folder)?;
        println!("{:.2}", start.elapsed().as_secs_f64() * 1e3);
    }
    Ok(())
}
