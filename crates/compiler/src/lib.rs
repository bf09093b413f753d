//! The compiler of tracelift: a pure function from a [`Program`] and a [`Machine`] to an [`Artifact`].
//!
//! It reads no environment and no CPU, runs nothing, and knows no buffer, thread or tracer. So any machine's plan can
//! be made on any host, and loading the code is another crate's job.
//!
//! ```
//! use tracelift_compiler::{Machine, Stage, show};
//!
//! let program = "tracelift 1 \n fn main(x: f32[100]) { \n y: f32[100] = exp x \n return y \n }".parse()?;
//! assert!(show(&program, &Machine::NEON, Stage::Loops)?.contains("f32x4"));
//! assert!(show(&program, &Machine::AVX512, Stage::Loops)?.contains("f32x16"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate is a part of tracelift, and promises nothing of its own.

#![forbid(unsafe_code)]

mod artifact;
mod error;
mod fault;
mod machine;
mod panels;
#[cfg(test)]
mod samples;
mod stage;
mod tuning;

// The passes, in order. Those that are public are so for the tests that run code.
#[doc(hidden)]
pub mod expand;

mod graph;

mod fuse;
mod index;

mod memory;

#[doc(hidden)]
pub mod element;
#[doc(hidden)]
pub mod loop_ir;
mod lower;

#[doc(hidden)]
pub mod backend;

mod assemble;
pub mod standalone;
mod store;

pub use artifact::{Artifact, Code, Field, Import, KernelSummary, Layout, Routine, Summary, Symbol};
use assemble::Assembly;
pub use backend::ForEach;
pub use error::Error;
use fuse::Schedule;
use graph::Graph;
use index::Indices;
use lower::Starts;
pub use machine::{Architecture, Features, Machine, System};
use memory::Memory;
pub use panels::{Packer, Panels};
pub use stage::Stage;
pub use store::{Key, Store, Stored};
use tracelift_ir::Program;

/// What is asked of the code besides the program's results, and how it may be made.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    /// The ascending positions at which the output is written over the input, unless the program fails.
    pub state: &'a [usize],
    /// Whether every kernel is started through [`Import::Launch`], which can then time it.
    pub launches_all: bool,
    /// Whether the program will probably be compiled for other numbers of rows too. Kernels that treat all their rows
    /// alike then take the number at run time, so that a [`Store`] has them ready.
    pub rows_vary: bool,
    /// Where compiled functions are kept for later programs. The artifact is the same without it.
    pub store: Option<&'a dyn Store>,
    /// A parallel map, through which functions are compiled side by side. The artifact is the same without it.
    pub for_each: Option<ForEach<'a>>,
    /// Where the packed copies of constants come from. Without it, the artifact has copies of its own.
    pub packer: Option<Packer>,
}

/// Compiles a well-formed program.
///
/// # Errors
/// If the program is too large, or the machine is one that this build has no back end for.
pub fn compile(program: &Program, machine: &Machine) -> Result<Artifact, Error> {
    compile_with(program, machine, Request::default())
}

/// Like [`compile`], with state, timing or threads.
///
/// # Errors
/// As for [`compile`].
pub fn compile_with(program: &Program, machine: &Machine, request: Request) -> Result<Artifact, Error> {
    let (graph, mut indices) = (simplify(program, request)?, Indices::default());
    let schedule = schedule(&graph, &mut indices)?;
    let memory = plan_memory(&graph, &schedule, &mut indices, machine)?;
    assembly(&graph, &schedule, &memory, machine, request).artifact(&mut indices)
}

/// Compiles a well-formed program into code that needs no host, as for an object file.
///
/// # Errors
/// As for [`compile`], and if the program needs a routine that has no formula.
pub fn compile_standalone(program: &Program, request: standalone::Request) -> Result<standalone::Image, Error> {
    program.check_limits().map_err(Error::Limit)?;
    let program = expand::routines::rewrite(&expand::selection::rewrite(program), request.formulas);
    let (graph, mut indices) = (simplify(&program, Request::default())?, Indices::default());
    let schedule = schedule(&graph, &mut indices)?;
    // The plan depends only on the number of threads, which is 1 for all the machines.
    let memory = plan_memory(&graph, &schedule, &mut indices, &request.machines[0])?;
    standalone::link(request, |machine, for_each| {
        let assembly = assembly(&graph, &schedule, &memory, machine, Request { for_each, ..Request::default() });
        Assembly { starts: Starts::Unlisted, ..assembly }.objects(&mut indices.clone())
    })
}

/// The text of a program at a stage.
///
/// # Errors
/// As for [`compile`].
pub fn show(program: &Program, machine: &Machine, stage: Stage) -> Result<String, Error> {
    show_with(program, machine, stage, Request::default())
}

/// Like [`show`], for what [`compile_with`] makes of a request.
///
/// # Errors
/// As for [`compile`].
pub fn show_with(program: &Program, machine: &Machine, stage: Stage, request: Request) -> Result<String, Error> {
    let (graph, mut indices) = (simplify(program, request)?, Indices::default());
    match stage {
        Stage::Program => Ok(program.to_string()),
        Stage::Simplified => Ok(graph.to_string()),
        Stage::Kernels => Ok(schedule(&graph, &mut indices)?.show(&graph, &mut indices)),
        Stage::Loops | Stage::Cranelift | Stage::Assembly => {
            let schedule = schedule(&graph, &mut indices)?;
            let memory = plan_memory(&graph, &schedule, &mut indices, machine)?;
            assembly(&graph, &schedule, &memory, machine, request).listing(&mut indices, stage)
        }
    }
}

fn simplify(program: &Program, request: Request) -> Result<Graph, Error> {
    program.check_limits().map_err(Error::Limit)?;
    let program = expand::linalg::rewrite(&expand::selection::rewrite(program));
    let graph = graph::import(&expand::complex::rewrite(&program), request.state, request.packer)?;
    fault::check("graph", || graph.verify())?;
    Ok(graph)
}

fn schedule(graph: &Graph, indices: &mut Indices) -> Result<Schedule, Error> {
    let schedule = fuse::fuse(graph, indices);
    fault::check("schedule", || schedule.verify(graph))?;
    Ok(schedule)
}

fn plan_memory(graph: &Graph, schedule: &Schedule, indices: &mut Indices, machine: &Machine) -> Result<Memory, Error> {
    let memory = Memory::plan(graph, schedule, indices, machine.threads);
    fault::check("memory plan", || memory.verify(graph, schedule, indices))?;
    Ok(memory)
}

fn assembly<'a>(
    graph: &'a Graph,
    schedule: &'a Schedule,
    memory: &'a Memory,
    machine: &'a Machine,
    Request { launches_all, rows_vary, store, for_each, .. }: Request<'a>,
) -> Assembly<'a> {
    let starts = if launches_all { Starts::ThroughHost } else { Starts::Freely };
    Assembly { graph, schedule, memory, machine, starts, rows_vary, for_each, store }
}
