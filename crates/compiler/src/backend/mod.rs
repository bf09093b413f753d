//! From the loop IR to machine code.
//!
//! Cranelift compiles the entry of every program, and every other function whose vectors have at most 128 bits. Its
//! vectors stop there, so on x86-64 an emitter of our own compiles the wider kernels. Each gives the relocatable bytes of
//! one function, and those are laid end to end.

mod cranelift;
mod reciprocal;
#[cfg(any(target_arch = "x86_64", feature = "cross"))]
mod x86;

pub(crate) use cranelift::Cranelift;

use crate::artifact::{Code, Field, Symbol};
use crate::error::Error;
use crate::fault;
use crate::loop_ir::{Function, NARROW};
use crate::machine::Machine;
use crate::stage::Stage;
use crate::tuning::CRANELIFT_EFFORT;

/// One compiled function and its constants, which can lie anywhere.
#[derive(Default)]
pub(crate) struct Object {
    pub bytes: Vec<u8>,
    /// The offset of the first instruction.
    pub entry: usize,
    /// The stack that it takes, with the address to which it returns.
    pub frame_bytes: usize,
    /// Whether it has vectors of over 128 bits.
    pub is_wide: bool,
    /// The offset of each field that is to hold an address.
    pub relocations: Vec<(usize, Field, Symbol)>,
}

/// How code names what lies outside it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Addressing {
    /// By whole addresses, which reach anything in a process, but must be written into the code when it is loaded.
    Absolute,
    /// By distances of up to 2 GB, so that the code runs anywhere as it was linked.
    Relative,
}

/// Runs a job for each number below a count, in any order and on any threads, and returns when all have ended.
pub type ForEach<'a> = &'a dyn Fn(usize, &(dyn Fn(usize) + Sync));

/// Both back ends, for one machine.
pub(crate) struct Backend<'a> {
    machine: &'a Machine,
    addressing: Addressing,
    pub cranelift: Cranelift,
}

impl Backend<'_> {
    pub fn new(machine: &Machine, addressing: Addressing) -> Result<Backend<'_>, Error> {
        Ok(Backend { machine, addressing, cranelift: Cranelift::new(machine, addressing)? })
    }

    pub fn translate(&self, function: &Function) -> Result<Object, Error> {
        match function.width {
            NARROW => self.cranelift.translate(function),
            _ => translate_wide(function, self.machine, self.addressing),
        }
    }
}

/// A measure of the time that a function takes to translate.
pub(crate) fn effort(function: &Function) -> usize {
    function.values.len() * if function.width == NARROW { CRANELIFT_EFFORT } else { 1 }
}

/// Compiles functions, among which `Symbol::Function(i)` names `functions[i]`.
pub fn compile(functions: &[Function], machine: &Machine) -> Result<Code, Error> {
    verify(functions.iter().enumerate(), functions.len())?;
    let (backend, mut linker) = (Backend::new(machine, Addressing::Absolute)?, Linker::default());
    for function in functions {
        linker.add(&backend.translate(function)?);
    }
    Ok(linker.finish())
}

/// The text of functions as Cranelift's IR, as assembly or, for any earlier stage, as loop IR.
pub fn listing(functions: &[Function], machine: &Machine, stage: Stage) -> Result<String, Error> {
    verify(functions.iter().enumerate(), functions.len())?;
    let text = |(index, function)| Ok(format!("f{index}{}\n", describe(function, machine, stage)?));
    functions.iter().enumerate().map(text).collect()
}

/// What follows the name of a function in a [`listing`].
pub(crate) fn describe(function: &Function, machine: &Machine, stage: Stage) -> Result<String, Error> {
    let backend = || Backend::new(machine, Addressing::Absolute);
    Ok(match (stage, function.width) {
        (Stage::Cranelift, NARROW) => format!(": {}", backend()?.cranelift.text(function)),
        (Stage::Cranelift, width) => format!(": left to the x86 emitter at {width} bits\n"),
        (Stage::Assembly, NARROW) => format!(": by Cranelift\n{}", backend()?.cranelift.assembly(function)?),
        (Stage::Assembly, width) => {
            format!(": by the x86 emitter at {width} bits\n{}", disassemble(&backend()?.translate(function)?))
        }
        _ => function.to_string(),
    })
}

/// Verifies some functions, each with its number among `count`.
pub(crate) fn verify<'a>(
    mut functions: impl Iterator<Item = (usize, &'a Function)>,
    count: usize,
) -> Result<(), Error> {
    let verify = |(index, function): (usize, &Function)| {
        function.verify(count).map_err(|fault| format!("function {index}: {fault}"))
    };
    fault::check("loop IR", || functions.try_for_each(verify))
}

#[allow(unused_variables, reason = "some builds have no emitter")]
fn translate_wide(function: &Function, machine: &Machine, addressing: Addressing) -> Result<Object, Error> {
    if !machine.features.vector_widths().contains(&function.width) {
        return Err(Error::Failure(format!("the machine has no vectors of {} bits", function.width)));
    }
    cfg_select! {
        any(target_arch = "x86_64", feature = "cross") => x86::translate(function, machine.features, addressing),
        _ => Err(Error::Failure("this build has no emitter for x86-64".into())),
    }
}

fn disassemble(object: &Object) -> String {
    cfg_select! {
        any(target_arch = "x86_64", feature = "cross") => x86::disassemble(object),
        _ => format!("{:02x?}", object.bytes),
    }
}

/// Lays objects with absolute addresses end to end.
#[derive(Default)]
pub(crate) struct Linker {
    code: Code,
    frames: Vec<usize>,
}

impl Linker {
    pub fn add(&mut self, object: &Object) {
        let (start, code) = (self.code.bytes.len().next_multiple_of(Code::ALIGNMENT), &mut self.code);
        code.bytes.resize(start, 0);
        code.bytes.extend(&object.bytes);
        code.functions.push(start + object.entry);
        code.relocations.extend(object.relocations.iter().map(|&(offset, _, symbol)| (start + offset, symbol)));
        self.frames.push(object.frame_bytes);
    }

    pub fn finish(mut self) -> Code {
        // Calls go at most four deep: the entry, a piece of it, the passes of a shared loop or a list, and a kernel.
        self.frames.sort_unstable();
        Code { stack_bytes: self.frames.iter().rev().take(4).sum(), ..self.code }
    }
}
