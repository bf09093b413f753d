//! From the loop IR to machine code.
//!
//! Cranelift compiles the functions of 128 bits on every target. Its vectors stop there, so on x86-64 an emitter of
//! our own compiles the wider ones. Each gives relocatable bytes, which [`Code`] lays out in one mapping.

mod code;
mod cranelift;
mod reciprocal;
#[cfg(test)]
mod tests;
#[cfg(all(target_arch = "x86_64", not(windows)))]
mod x86;

use std::fmt::Write;

pub(crate) use code::Code;
use code::Object;

use super::loop_ir::Function;
use crate::{Error, Options, Stage};

/// Compiles a module, in which `Op::Function(i)` names `functions[i]`, and prints the stages that the options ask for.
pub(crate) fn compile(functions: &[Function], options: &Options) -> Result<Code, Error> {
    for stage in [Stage::Loops, Stage::Cranelift, Stage::Assembly] {
        if options.dumps(stage) {
            eprintln!("=== {stage} ===\n{}", listing(functions, stage)?);
        }
    }
    verify(functions)?;
    Code::link(&functions.iter().map(translate).collect::<Result<Vec<_>, _>>()?)
}

/// The text of a module as Cranelift's IR, as assembly or, for any earlier stage, as loop IR.
pub(crate) fn listing(functions: &[Function], stage: Stage) -> Result<String, Error> {
    if matches!(stage, Stage::Cranelift | Stage::Assembly) {
        verify(functions)?;
    }
    let mut text = String::new();
    for (index, function) in functions.iter().enumerate() {
        let written = match (stage, function.width) {
            (Stage::Cranelift, 128) => writeln!(text, "f{index}: {}", cranelift::text(function)?),
            (Stage::Cranelift, width) => writeln!(text, "f{index}: left to the x86 emitter at {width} bits\n"),
            (Stage::Assembly, 128) => writeln!(text, "f{index}: by Cranelift\n{}", cranelift::assembly(function)?),
            #[cfg(all(target_arch = "x86_64", not(windows)))]
            (Stage::Assembly, width) => {
                writeln!(
                    text,
                    "f{index}: by the x86 emitter at {width} bits\n{}",
                    x86::disassemble(&translate(function)?)
                )
            }
            _ => writeln!(text, "f{index}{function}"),
        };
        written.expect("a string takes any text");
    }
    Ok(text)
}

fn translate(function: &Function) -> Result<Object, Error> {
    match function.width {
        128 => cranelift::translate(function),
        #[cfg(all(target_arch = "x86_64", not(windows)))]
        width if Options::simd_widths().contains(&width) => x86::translate(function),
        width => Err(Error::Compile { message: format!("this CPU has no vectors of {width} bits") }),
    }
}

fn verify(functions: &[Function]) -> Result<(), Error> {
    if cfg!(debug_assertions) {
        for (index, function) in functions.iter().enumerate() {
            function
                .verify(functions.len())
                .map_err(|fault| Error::Compile { message: format!("in f{index}, {fault}") })?;
        }
    }
    Ok(())
}
