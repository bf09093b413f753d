//! Code that needs no host: a program for each of some machines, all that those import, and two functions for C.
//!
//! ```text
//! C ─▶ gate ─▶ dispatcher ─▶ entry for the best machine ─▶ kernels, and stand-ins for the imports
//! ```
//!
//! Every address is relative, and the only part that is ever written is the word in which the dispatcher keeps the CPU's
//! features.

mod dispatcher;
mod imports;
mod linker;
mod messages;
mod processor;

use std::sync::OnceLock;

use tracelift_ir::Primitive;

use crate::artifact::{Code, Field, Layout, Routine, Symbol};
use crate::backend::{Addressing, Backend, ForEach, Object};
use crate::error::Error;
pub use crate::expand::routines::Formulas;
use crate::loop_ir::NARROW;
use crate::lower::Module;
use crate::machine::Machine;
use linker::{Linker, Version};

/// The status of a call on a CPU that none of the machines describes.
pub const UNSUPPORTED_CPU: i32 = -1;
/// The status of a call in which something that is written overlaps another argument.
pub const OVERLAP: i32 = -2;
/// The most arrays among which overlaps are looked for. The time that it takes grows with the square of this.
pub const MOST_COMPARED: usize = 32;

/// What code that stands alone is made for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// One or more machines of one architecture and system, with one thread. Each has the features of those before it, and a
    /// call uses the last that the CPU allows.
    pub machines: &'a [Machine],
    /// What takes the place of the host's sorts and factorisations.
    pub formulas: Formulas,
    /// A parallel map, through which functions are compiled side by side. The image is the same without it.
    pub for_each: Option<ForEach<'a>>,
}

/// All that goes into an object file.
#[derive(Clone, Debug)]
pub struct Image {
    /// Its functions and data. Each must start at a multiple of [`Code::ALIGNMENT`] to run at full speed.
    pub parts: Vec<Part>,
    /// The part that is `int f(inputs..., outputs..., workspace)`, all of them pointers. It gives 0, one of the constants
    /// of this module, or the positive number of a check that failed.
    pub function: usize,
    /// The part that is `const char *f(int status)`.
    pub explanation: usize,
    /// The bytes that the workspace must have, wherever it starts.
    pub workspace_bytes: usize,
    /// The most stack that a call takes.
    pub stack_bytes: usize,
}

/// One function, or one piece of data.
#[derive(Clone, Debug)]
pub struct Part {
    /// A name for debuggers and profilers, which no other part has.
    pub name: String,
    /// What it holds.
    pub contents: Contents,
}

/// What a [`Part`] holds.
#[derive(Clone, Debug)]
pub enum Contents {
    /// Instructions, and the addresses that a linker must write into them.
    Code(Vec<u8>, Vec<Reference>),
    /// Bytes that are only read.
    Constant(Vec<u8>),
    /// A word that is 0 at first, and may be written.
    Variable,
}

/// An address in some code.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    /// Where it is held.
    pub offset: usize,
    /// How it is held. That is never [`Field::Whole`].
    pub field: Field,
    /// The part into which it points.
    pub part: usize,
    /// How far into that part it points. On Arm this is 0.
    pub addend: usize,
}

/// The functions of a program for one machine, and all else.
type Compiled = Result<(Vec<Object>, Module), Error>;

/// Makes an image from what `compile` gives for each machine, perhaps with the help of a parallel map.
pub(crate) fn link(
    request: Request,
    compile: impl Fn(&Machine, Option<ForEach>) -> Compiled + Sync,
) -> Result<Image, Error> {
    let (mut linker, mut versions) = (Linker::default(), Vec::new());
    let (mut routines, mut layout) = (Vec::new(), Layout::default());
    for (machine, compiled) in request.machines.iter().zip(compile_all(request, compile)) {
        let (objects, module) = compiled?;
        refuse_host_calls(&module.routines)?;
        versions.push(linker.add_version(machine, objects, &module)?);
        // Both are the same for every machine, but for the sizes that the version keeps.
        (routines, layout) = (module.routines, module.layout);
    }

    let plainest = processor::plainest(&request.machines[0]);
    let backend = Backend::new(&plainest, Addressing::Relative)?;
    let dispatcher = dispatcher::add(&mut linker, &backend, plainest.architecture, &versions, &layout)?;
    let pointers = layout.inputs.len() + layout.outputs.len() + 1;
    let function = linker.add("gate", backend.cranelift.gate(pointers, Symbol::Function(dispatcher))?);
    let explanation = messages::add(&mut linker, &backend, &routines, &request.machines[0])?;
    let workspace_bytes = Version::most_room(&versions) + Code::ALIGNMENT - 1;
    let stack_bytes = linker.stack_bytes(function);
    Ok(Image { parts: linker.finish()?, function, explanation, workspace_bytes, stack_bytes })
}

/// Compiles for the machines in turn, until one leaves its wide vectors unused, so that wider ones would not help.
fn compile_all(request: Request, compile: impl Fn(&Machine, Option<ForEach>) -> Compiled + Sync) -> Vec<Compiled> {
    let in_turn = |machines: &[Machine], for_each: Option<ForEach>| {
        let mut all = Vec::new();
        for machine in machines {
            let compiled = all.push_mut(compile(machine, for_each));
            let is_narrow = |(objects, _): &(Vec<Object>, _)| !objects.iter().any(|object| object.is_wide);
            if machine.vector_bits > NARROW && compiled.as_ref().is_ok_and(is_narrow) {
                break;
            }
        }
        all
    };
    // The first of several is all Cranelift's, and takes as long as the others together.
    let (Some(for_each), [_, _, ..]) = (request.for_each, request.machines) else {
        return in_turn(request.machines, request.for_each);
    };
    let (groups, results) = ([&request.machines[..1], &request.machines[1..]], [OnceLock::new(), OnceLock::new()]);
    for_each(2, &|job| _ = results[job].get_or_init(|| in_turn(groups[job], None)));
    results.into_iter().flat_map(|result| result.into_inner().expect("both jobs have run")).collect()
}

fn refuse_host_calls(routines: &[Routine]) -> Result<(), Error> {
    match routines.iter().find(|routine| !matches!(routine.primitive, Primitive::Check(_))) {
        Some(routine) => Err(Error::NeedsHost(routine.primitive.name(), routine.source)),
        None => Ok(()),
    }
}
