//! From a program to StableHLO. Calls are inlined, and a primitive that has no operation of its own is first expanded
//! into those that do. Nothing is left to a library of one platform, so the text runs wherever XLA does.

mod expand;
mod operations;
mod text;

use tracelift_ir::{Equation, Literal, Primitive, Program, Var, result_types};

use super::composite;
use crate::error::Error;
use crate::formulas::step::Step;
use text::{Value, Writer};

pub(super) fn export(program: &Program) -> Result<String, Error> {
    let limit = |message| Error::Limit { message: format!("cannot export: {message}") };
    program.check_limits().map_err(limit)?;
    refuse_host_calls(program)?;
    let types: Vec<_> = program.inputs().iter().map(|&input| program[input].clone()).collect();
    Writer::module(&types, |writer, arguments| writer.inline(program, arguments)).map_err(limit)
}

fn refuse_host_calls(program: &Program) -> Result<(), Error> {
    for Equation { primitive, source, .. } in program.equations().iter().filter(|e| e.primitive.has_effects()) {
        if matches!(primitive, Primitive::Print(_) | Primitive::Callback { .. }) {
            let name = primitive.name();
            let message = format!("a `{name}` runs in this process and cannot travel. Return its values instead");
            return Err(Error::misuse("export", message, *source));
        }
        primitive.programs().into_iter().try_for_each(refuse_host_calls)?;
    }
    Ok(())
}

impl Writer {
    /// Writes the equations that the outputs of `program` need, which leaves out its checks.
    fn inline(&mut self, program: &Program, arguments: &[Value]) -> Step<Vec<Value>> {
        let mut values = vec![None; program.var_count()];
        let define = |values: &mut [Option<Value>], vars: &[Var], new: Vec<Value>| {
            vars.iter().zip(new).for_each(|(var, value)| values[var.index()] = Some(value));
        };
        let read = |values: &[Option<Value>], vars: &[Var]| -> Vec<Value> {
            vars.iter().map(|var| values[var.index()].clone().expect("defined before use")).collect()
        };
        define(&mut values, program.inputs(), arguments.to_vec());
        for equation in needed(program) {
            let results = self.apply_many(&equation.primitive, &read(&values, &equation.operands))?;
            define(&mut values, &equation.results, results);
        }
        Ok(read(&values, program.outputs()))
    }

    fn apply(&mut self, primitive: Primitive, operands: &[Value]) -> Step<Value> {
        Ok(self.apply_many(&primitive, operands)?.remove(0))
    }

    fn apply_many(&mut self, primitive: &Primitive, operands: &[Value]) -> Step<Vec<Value>> {
        let types: Vec<_> = operands.iter().map(|operand| &operand.ty).collect();
        let results = result_types(primitive, &types).map_err(|error| error.to_string())?;
        // Many of XLA's operations have rules of their own for empty arrays.
        if results.iter().all(|ty| ty.size() == 0) {
            return Ok(results.into_iter().map(|ty| self.constant(&Literal::from_bytes(ty, &[]))).collect());
        }
        let write = |writer: &mut Writer, operands: &[Value]| match expand::expansion(primitive, &types, &results)? {
            Some(expansion) => writer.inline(&expansion, operands),
            None => writer.operation(primitive, operands, &results),
        };
        let Some((name, attributes)) = composite::describe(primitive, &types)? else { return write(self, operands) };
        let callee = self.private_function(primitive, operands, write)?;
        let attributes =
            format!("name = \"{name}\", composite_attributes = {{{attributes}}}, decomposition = @{callee}");
        Ok(self.op_many("stablehlo.composite", operands, &attributes, &[], &results))
    }
}

fn needed(program: &Program) -> Vec<&Equation> {
    let (mut live, mut equations) = (vec![false; program.var_count()], Vec::new());
    program.outputs().iter().for_each(|var| live[var.index()] = true);
    for equation in program.equations().iter().rev() {
        if equation.results.iter().any(|var| live[var.index()]) {
            equation.operands.iter().for_each(|var| live[var.index()] = true);
            equations.push(equation);
        }
    }
    equations.reverse();
    equations
}
