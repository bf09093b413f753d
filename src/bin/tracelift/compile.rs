//! `tracelift compile`.

use std::path::PathBuf;

use tracelift::aot::Definition;
use tracelift::{Array, ArrayType, trace, vmap, zeros};

use crate::run::{call, check_objective, gradient};
use crate::{Outcome, Source};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file of StableHLO or of tracelift's IR, or `-` for standard input.
    program: PathBuf,
    /// The name of the C function, and of its two files.
    #[arg(long)]
    name: String,
    /// The folder for NAME.o and NAME.h.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Gives the gradient of the one scalar output for each float input.
    #[arg(long)]
    grad: bool,
    /// Maps over a new leading axis of this size on every input, outside --grad.
    #[arg(long, value_name = "SIZE")]
    vmap: Option<usize>,
    /// What to compile for, such as aarch64-apple-darwin. The default is this computer.
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Builds only for vectors of 128, 256 or 512 bits. The default is to choose on each CPU.
    #[arg(long, value_name = "BITS")]
    simd: Option<usize>,
}

pub fn compile(arguments: &Arguments) -> Outcome<String> {
    let mut program = Source::read(&arguments.program)?.parse()?;
    if arguments.grad {
        check_objective(&program)?;
        let examples = examples(&program.inputs(), &[]);
        program = trace(move |xs: &Vec<Array>| gradient(&program, xs))(&examples);
    }
    if let Some(size) = arguments.vmap {
        if program.inputs().is_empty() {
            return Err("--vmap needs an input to map over, but the program has none".into());
        }
        let examples = examples(&program.inputs(), &[size]);
        program = trace(vmap(move |xs: &Vec<Array>| call(&program, xs), 0))(&examples);
    }

    let mut definition = Definition::new(&arguments.name, &program);
    if let Some(triple) = &arguments.target {
        definition = definition.with_target(triple);
    }
    if let Some(bits) = arguments.simd {
        definition = definition.with_simd(bits);
    }
    definition.compile()?.write(&arguments.out)?;
    Ok(String::new())
}

/// Arrays of these types, with more leading axes.
fn examples(types: &[ArrayType], leading: &[usize]) -> Vec<Array> {
    types.iter().map(|ty| zeros([leading, ty.shape()].concat(), ty.dtype())).collect()
}
