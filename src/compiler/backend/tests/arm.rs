//! Compiles random programs for 64-bit Arm, so that no lowering can come to need x86.

#[allow(dead_code, unused_imports, reason = "the integration tests use the rest")]
#[path = "../../../../tests/suite/random"]
mod random {
    pub mod data;
    pub mod dice;
    pub mod scope;
    pub mod steps;
}

use random::scope::{Plan, Recipe};
use random::steps::*;

use super::super::{cranelift, verify};
use super::{callee, generate, seeds};
use crate::compiler::loop_ir::Function;
use crate::compiler::translate;
use crate::{Array, Options, trace};

const EVERYTHING: Recipe = Recipe {
    steps: &[unary, unary, binary, binary, convert, rearrange, resize, index, update, reduce, cumulative, product],
    nesting: &[branch, loop_on_carry, loop_of_rows, call, lanes, derivative],
    depth: 2,
    length: 8,
    limits: &[6, 20, 70, 300, 5000],
    smooth: false,
};

fn compile_for_arm(functions: &[Function]) {
    verify(functions).unwrap();
    let target = cranelift_codegen::isa::lookup_by_name("aarch64-unknown-linux-gnu").unwrap();
    let target = cranelift::configure(&target).unwrap();
    for function in functions {
        assert_eq!(function.width, 128);
        let object = cranelift::translate_for(function, &*target).unwrap();
        const RETURN: [u8; 4] = 0xd65f_03c0u32.to_le_bytes();
        assert!(object.bytes.chunks(4).any(|instruction| instruction == RETURN));
    }
}

#[test]
fn random_functions_compile() {
    seeds(100).for_each(|seed| compile_for_arm(&[callee(128), generate::function(128, seed)]));
}

#[test]
fn random_programs_compile() {
    for seed in seeds(60) {
        let plan = Plan::new(EVERYTHING, seed, Vec::new());
        let program = trace(|xs: &Vec<Array>| plan.outputs(xs))(&plan.inputs());
        let (functions, ..) = translate(program.ir(), &Options::current().with_simd(128), &[], &mut |_, _| {}).unwrap();
        compile_for_arm(&functions);
    }
}
