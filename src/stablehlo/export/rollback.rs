//! Keeping the state as it was when a check fails.
//!
//! Choosing between the old and the new value of a leaf touches all of it, which is far too much for a step that writes one
//! row of a large table. Such a write is made to change nothing instead, so XLA can still do it in place. For that the
//! status must be known first, so the equations that it needs move to the front.

use tracelift_ir::{Draft, Equation, Primitive, Program, Results, Value, Var};

use super::checks::{Loops, is_clear};
use crate::formulas::arrays::wide_index;
use crate::formulas::step::Step;
use crate::tracing::input_types;

/// The last output of `program` is a status. After a failure, the result's output at each position of `kept` is the input at
/// that position.
pub(super) fn keeping(program: &Program, kept: &[usize]) -> Step<Program> {
    let (equations, status) = (program.equations(), *program.outputs().last().expect("there is a status"));
    let is_early = super::needed_by(program, &[status]);
    let mut definitions = vec![None; program.var_count()];
    for (at, equation) in equations.iter().enumerate() {
        equation.results.iter().for_each(|var| definitions[var.index()] = Some(at));
    }
    // A `while` might never end on an array that lacks a write.
    let mut loops = Loops::default();
    let may_skip = equations.iter().zip(&is_early).all(|(e, &early)| early || !loops.may_not_end(&e.primitive));

    // The equations that make an output of its input, if all are writes that can wait for the status.
    let writes = |position: usize| {
        let (mut var, mut writes) = (program.outputs()[position], Vec::new());
        while var != program.inputs()[position] {
            let at = definitions[var.index()].filter(|&at| may_skip && !is_early[at] && is_write(&equations[at]))?;
            writes.push(at);
            var = equations[at].operands[0];
        }
        Some(writes)
    };
    let (mut is_guarded, mut selected) = (vec![false; equations.len()], Vec::new());
    for &position in kept {
        match writes(position) {
            Some(writes) => writes.into_iter().for_each(|at| is_guarded[at] = true),
            None => selected.push(position),
        }
    }

    Draft::new().program(input_types(program), |draft, inputs| {
        let mut values = vec![None; program.var_count()];
        let read = |values: &[Option<_>], vars: &[Var]| -> Vec<Value<'_>> {
            vars.iter().map(|var| values[var.index()].expect("defined before use")).collect()
        };
        program.inputs().iter().zip(inputs).for_each(|(var, &x)| values[var.index()] = Some(x));
        let (early, late): (Vec<_>, Vec<_>) = (0..equations.len()).partition(|&at| is_early[at]);
        for at in early.into_iter().chain(late) {
            let (equation, xs) = (&equations[at], read(&values, &equations[at].operands));
            let results = match is_guarded[at] {
                true => write_if(is_clear(read(&values, &[status])[0]), &equation.primitive, xs)?,
                false => draft.apply_many(equation.primitive.clone(), &xs)?,
            };
            equation.results.iter().zip(results).for_each(|(var, y)| values[var.index()] = Some(y));
        }
        let (passed, mut outputs) = (is_clear(read(&values, &[status])[0]), read(&values, program.outputs()));
        selected.into_iter().for_each(|at| outputs[at] = passed.select(outputs[at], inputs[at]));
        Ok(outputs)
    })
}

fn is_write(equation: &Equation) -> bool {
    matches!(equation.primitive, Primitive::Scatter { .. } | Primitive::DynamicUpdateSlice)
}

/// A write that changes nothing unless `passed`: a scatter's indices go out of range, and a block is replaced by itself.
fn write_if<'a>(passed: Value<'a>, write: &Primitive, mut xs: Vec<Value<'a>>) -> Results<'a> {
    let draft = passed.draft();
    match write {
        Primitive::Scatter { .. } => xs[2] = passed.select(wide_index(xs[2])?, -1),
        _ => {
            let old = draft.apply(Primitive::DynamicSlice(xs[1].shape()), &[&xs[..1], &xs[2..]].concat());
            xs[1] = passed.select(xs[1], old);
        }
    }
    draft.apply_many(write.clone(), &xs)
}

#[test]
fn a_write_of_one_row_selects_no_whole_table() {
    use tracelift_ir::{Axes, DType, Type};

    let selects_table = |is_doubled: bool| {
        let types = vec![Type::new(DType::F32, &[50, 3]), Type::new(DType::I32, &[]), Type::new(DType::U64, &[1])];
        let program = Draft::new().program(types, |draft, xs| {
            let scatter = Primitive::Scatter { axes: Axes::from_elem(0, 1), combine: None };
            let table = draft.apply(scatter, &[xs[0], draft.zeros(DType::F32, &[3]), xs[1]]);
            let table =
                draft.apply(Primitive::DynamicUpdateSlice, &[table, draft.zeros(DType::F32, &[1, 1]), xs[1], xs[1]]);
            Ok(vec![if is_doubled { table * 2 } else { table }, xs[2]])
        });
        let program = keeping(&program.unwrap(), &[0]).unwrap();
        program.equations().iter().any(|e| e.primitive == Primitive::Select && program[e.results[0]].size() == 150)
    };
    assert_eq!([false, true].map(selects_table), [false, true]);
}
