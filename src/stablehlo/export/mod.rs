//! From a program to StableHLO. Calls are inlined, and a primitive that has no operation of its own is first expanded
//! into those that do. Nothing is left to a library of one platform, so the text runs wherever XLA does.

mod checks;
mod expand;
mod mesh;
mod operations;
mod options;
mod rollback;
mod text;

use tracelift_ir::{Equation, Literal, Primitive, Program, Var, result_types};

use super::composite;
use super::status::{self, Check};
use crate::error::Error;
use crate::formulas::step::Step;
use crate::tracing::input_types;
pub use options::{ExportOptions, Precision};
pub(crate) use text::Notes;
use text::{Value, Writer};

pub(super) fn export(program: &Program, options: &ExportOptions) -> Result<String, Error> {
    let (program, checks) = match options.skip_checks {
        true => expect_portable("export", program).map(|()| (program.clone(), Vec::new()))?,
        false => without_effects("export", program, &[])?,
    };
    let function = if checks.is_empty() { String::new() } else { status::describe(&checks) };
    write(&program, Writer::new(options.precision, true), &Notes { function, ..Notes::default() })
}

/// The text of a program without effects, for a compiler alone: it says nothing of derivatives.
#[cfg(feature = "pjrt")]
pub(crate) fn lower(program: &Program, precision: Precision, notes: &Notes) -> Result<String, Error> {
    write(program, Writer::new(precision, false), notes)
}

/// A program and its checks. If there are any, it gives a [status] in their place. After a failure the output at each
/// position of `kept` is then the input at that position. Other effects are an error of `op`.
pub(crate) fn without_effects(op: &str, program: &Program, kept: &[usize]) -> Result<(Program, Vec<Check>), Error> {
    expect_portable(op, program)?;
    if !program.has_effects() {
        return Ok((program.clone(), Vec::new()));
    }
    let (program, checks) = checks::with_status(program).map_err(limit)?;
    Ok((if kept.is_empty() { program } else { rollback::keeping(&program, kept).map_err(limit)? }, checks))
}

fn write(program: &Program, writer: Writer, notes: &Notes) -> Result<String, Error> {
    writer.module(&input_types(program), notes, |writer, arguments| writer.inline(program, arguments)).map_err(limit)
}

fn limit(message: String) -> Error {
    Error::Limit { message: format!("cannot export: {message}") }
}

fn expect_portable(op: &str, program: &Program) -> Result<(), Error> {
    program.check_limits().map_err(limit)?;
    for Equation { primitive, source, .. } in program.equations().iter().filter(|e| e.primitive.has_effects()) {
        if matches!(primitive, Primitive::Print(_) | Primitive::Callback { .. }) {
            let name = primitive.name();
            let message = format!("a `{name}` runs in this process and cannot travel. Return its values instead");
            return Err(Error::misuse(op, message, *source));
        }
        primitive.programs().into_iter().try_for_each(|nested| expect_portable(op, nested))?;
    }
    Ok(())
}

impl Writer {
    /// Writes the equations that the outputs of `program` need, which leaves out any checks that it still has.
    fn inline(&mut self, program: &Program, arguments: &[Value]) -> Step<Vec<Value>> {
        let mut values = vec![None; program.var_count()];
        let define = |values: &mut [Option<Value>], vars: &[Var], new: Vec<Value>| {
            vars.iter().zip(new).for_each(|(var, value)| values[var.index()] = Some(value));
        };
        let read = |values: &[Option<Value>], vars: &[Var]| -> Vec<Value> {
            vars.iter().map(|var| values[var.index()].clone().expect("defined before use")).collect()
        };
        define(&mut values, program.inputs(), arguments.to_vec());
        let is_needed = needed_by(program, program.outputs());
        for (equation, _) in program.equations().iter().zip(is_needed).filter(|&(_, is_needed)| is_needed) {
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
        let on_mesh = if self.has_mesh { mesh::extreme_of_integers(primitive, &types)? } else { None };
        if let Some(expansion) = on_mesh {
            return self.inline(&expansion, operands);
        }
        let write = |writer: &mut Writer, operands: &[Value]| match expand::expansion(primitive, &types, &results)? {
            Some(expansion) => writer.inline(&expansion, operands),
            None => writer.operation(primitive, operands, &results),
        };
        let composite = if self.keeps_derivatives { composite::describe(primitive, &types)? } else { None };
        let Some((name, attributes)) = composite else { return write(self, operands) };
        let callee = self.private_function(primitive, operands, write)?;
        let attributes =
            format!("name = \"{name}\", composite_attributes = {{{attributes}}}, decomposition = @{callee}");
        Ok(self.op_many("stablehlo.composite", operands, &attributes, &[], &results))
    }
}

/// For each equation, whether the values of `wanted` depend on it.
fn needed_by(program: &Program, wanted: &[Var]) -> Vec<bool> {
    let (mut live, mut is_needed) = (vec![false; program.var_count()], vec![false; program.equations().len()]);
    wanted.iter().for_each(|var| live[var.index()] = true);
    for (equation, is_needed) in program.equations().iter().zip(&mut is_needed).rev() {
        *is_needed = equation.results.iter().any(|var| live[var.index()]);
        if *is_needed {
            equation.operands.iter().for_each(|var| live[var.index()] = true);
        }
    }
    is_needed
}
