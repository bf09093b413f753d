//! The emitter for functions of 256 bits (AVX2 and FMA) and 512 bits (AVX-512), in the System V calling convention.
//! They are leaves: they call nothing, and return 0.
//!
//! It makes four linear passes:
//!
//! 1. [`select`] turns the loop IR into x86 instructions on any number of variables, as a [`machine::Procedure`];
//! 2. [`liveness`] drops the instructions that nothing needs, and finds where each variable is used;
//! 3. [`allocate`] gives the variables registers, and places in the frame when those run out;
//! 4. [`encode`] adds the prologue and the epilogue, and makes the bytes.

mod allocate;
mod encode;
mod liveness;
mod machine;
mod opcodes;
mod select;

pub(super) use encode::disassemble;

use super::{Addressing, Object};
use crate::error::Error;
use crate::loop_ir::Function;
use crate::machine::Features;

pub(super) fn translate(function: &Function, features: Features, addressing: Addressing) -> Result<Object, Error> {
    let mut procedure = select::select(function, features);
    let liveness = liveness::analyse(&mut procedure);
    let body = allocate::allocate(&procedure, &liveness);
    encode::encode(procedure, &body, addressing)
        .map_err(|error| Error::Failure(format!("cannot encode x86 code: {error}")))
}
