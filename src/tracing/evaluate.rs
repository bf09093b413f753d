//! Applying a program to arrays.

use smallvec::SmallVec;

use super::{Array, at, bind_many};
use crate::ir::{Program, Type};

/// Binds each equation of `program` again, on behalf of the line that made it.
pub(crate) fn evaluate(program: &Program, arguments: &[Array]) -> Vec<Array> {
    assert_eq!(arguments.len(), program.inputs().len(), "a program gets an argument for each input");
    let mut uses = vec![0_u32; program.var_count()];
    for var in program.equations().iter().flat_map(|equation| &equation.operands).chain(program.outputs()) {
        uses[var.index()] += 1;
    }
    let mut values = vec![None; program.var_count()];
    for (var, argument) in program.inputs().iter().zip(arguments) {
        values[var.index()] = Some(argument.clone());
    }
    for equation in program.equations() {
        let operands: SmallVec<[&Array; 4]> =
            equation.operands.iter().map(|var| values[var.index()].as_ref().expect("defined before use")).collect();
        let results = at(equation.source, || bind_many(equation.primitive.clone(), &operands));
        drop(operands);
        for (var, result) in equation.results.iter().zip(results) {
            values[var.index()] = Some(result);
        }
        // Data is freed after its last use, so a long program needs no more memory than the function did.
        for var in &equation.operands {
            uses[var.index()] -= 1;
            if uses[var.index()] == 0 {
                values[var.index()] = None;
            }
        }
    }
    program.outputs().iter().map(|var| values[var.index()].clone().expect("outputs are defined")).collect()
}

pub(crate) fn input_types(program: &Program) -> Vec<Type> {
    program.inputs().iter().map(|&var| program[var].clone()).collect()
}

pub(crate) fn output_types(program: &Program) -> Vec<Type> {
    program.outputs().iter().map(|&var| program[var].clone()).collect()
}

pub(crate) fn types_of<'a>(arrays: impl IntoIterator<Item = &'a Array>) -> Vec<Type> {
    arrays.into_iter().map(|array| array.ty().clone()).collect()
}
