//! Times solvers and their gradients, and prints a JSON line for each. `compare.py` sets Diffrax, Optimistix and SciPy
//! beside it.
//!
//! Run it with `cargo bench --bench science -- [NAME]...`.

mod odes;
#[path = "../support/rows.rs"]
mod rows;
mod solvers;

use std::process::ExitCode;

use tracelift::prelude::*;

type Benchmark = rows::Row<Array>;

/// The benchmarks of each module. Its Python twin has the peers' side, under the same names.
const MODULES: &[&[Benchmark]] = &[odes::BENCHMARKS, solvers::BENCHMARKS];

fn main() -> ExitCode {
    rows::run(&MODULES.concat(), "output", |output| output.astype(F64).to_vec::<f64>().into())
}
