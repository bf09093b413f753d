//! Rewriting a program with checks as one that gives a [status](crate::stablehlo::status).
//!
//! The status is handed from check to check in program order, and keeps the first failure. What follows a failure still
//! runs, on values that mean nothing. That is harmless except in a `while`, which might never end on them. So every
//! `while` that a check can precede also ends once one has failed.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use tracelift_ir::{Block, CallKind, DType, Draft, Equation, Monoid, Primitive, Program, Results, Value, Var};

use crate::formulas::step::Step;
use crate::stablehlo::status::{self, Check};
use crate::tracing::input_types;

/// The program without its effects, which must all be checks, and with its status as a last output.
pub(super) fn with_status(program: &Program) -> Step<(Program, Vec<Check>)> {
    let mut checks = IndexSet::default();
    collect(program, &mut checks, &mut FxHashSet::default());
    let length = checks.iter().map(Check::length).max().unwrap_or(1);
    let mut rewriter = Rewriter { checks, length, loops: Loops::default() };
    let rewritten = Draft::new().program(input_types(program), |draft, inputs| {
        let mut status = None;
        let mut outputs = rewriter.run(draft, program, inputs, &mut status)?;
        outputs.push(rewriter.or_clear(draft, status));
        Ok(outputs)
    })?;
    Ok((rewritten, rewriter.checks.into_iter().collect()))
}

/// Adds the checks at any depth of a program.
fn collect(program: &Program, checks: &mut IndexSet<Check, FxBuildHasher>, seen: &mut FxHashSet<usize>) {
    for equation in program.equations() {
        checks.extend(check_of(program, equation));
        for nested in equation.primitive.programs() {
            if nested.has_effects() && seen.insert(nested.address()) {
                collect(nested, checks, seen);
            }
        }
    }
}

fn check_of(program: &Program, Equation { primitive, operands, source, .. }: &Equation) -> Option<Check> {
    let Primitive::Check(message) = primitive else { return None };
    let details = operands[1..].iter().map(|&var| program[var].dtype).collect();
    Some(Check { message: message.clone(), details, source: *source })
}

pub(super) fn is_clear(status: Value<'_>) -> Value<'_> {
    status.take(0, 0).eq(0)
}

/// Whether there is a `while` at any depth of a program, by its address.
#[derive(Default)]
pub(super) struct Loops(FxHashMap<usize, bool>);

impl Loops {
    pub fn may_not_end(&mut self, primitive: &Primitive) -> bool {
        matches!(primitive, Primitive::While { .. })
            || primitive.programs().into_iter().any(|program| {
                self.0.get(&program.address()).copied().unwrap_or_else(|| {
                    let found = program.equations().iter().any(|equation| self.may_not_end(&equation.primitive));
                    self.0.insert(program.address(), found);
                    found
                })
            })
    }
}

/// Absent until the first check.
type Status<'a> = Option<Value<'a>>;

struct Rewriter {
    checks: IndexSet<Check, FxBuildHasher>,
    /// The number of elements in a status.
    length: usize,
    loops: Loops,
}

impl Rewriter {
    fn run<'a>(
        &mut self,
        draft: &'a Draft,
        program: &Program,
        xs: &[Value<'a>],
        status: &mut Status<'a>,
    ) -> Results<'a> {
        let mut values = vec![None; program.var_count()];
        let read = |values: &[Option<Value<'a>>], vars: &[Var]| -> Vec<_> {
            vars.iter().map(|var| values[var.index()].expect("defined before use")).collect()
        };
        program.inputs().iter().zip(xs).for_each(|(var, &x)| values[var.index()] = Some(x));
        for equation in program.equations() {
            let (primitive, xs) = (&equation.primitive, read(&values, &equation.operands));
            let results = if let Some(check) = check_of(program, equation) {
                self.check(&check, xs[0], &xs[1..], status);
                Vec::new()
            } else if primitive.has_effects() {
                self.control_flow(draft, primitive, &xs, status)?
            } else if status.is_some() && self.loops.may_not_end(primitive) {
                // It only reads the status, so it is still left out if nothing needs its results.
                self.control_flow(draft, primitive, &xs, &mut { *status })?
            } else {
                draft.apply_many(primitive.clone(), &xs)?
            };
            equation.results.iter().zip(results).for_each(|(var, y)| values[var.index()] = Some(y));
        }
        Ok(read(&values, program.outputs()))
    }

    fn or_clear<'a>(&self, draft: &'a Draft, status: Status<'a>) -> Value<'a> {
        status.unwrap_or_else(|| draft.zeros(DType::U64, &[self.length]))
    }

    fn check<'a>(&self, check: &Check, failed: Value<'a>, details: &[Value<'a>], status: &mut Status<'a>) {
        let (draft, size) = (failed.draft(), failed.ty().size());
        if size == 0 {
            return;
        }
        let index = if i32::try_from(size).is_ok() { DType::I32 } else { DType::I64 };
        let positions = failed.reshape(&[size]).select(draft.iota(index, &[size], 0), size as i64);
        let first = positions.reduce(Monoid::Min, &[0]);
        let element = |x: Value<'a>| match x.ty().size() {
            1 => x.reshape(&[]),
            _ => draft.apply(Primitive::DynamicSlice([1][..].into()), &[x.reshape(&[size]), first]).reshape(&[]),
        };

        let number = 1 + self.checks.get_index_of(check).expect("every check was collected");
        let mut words = vec![draft.integer(DType::U64, number as i64)];
        words.extend(details.iter().flat_map(|&x| status::words(element(x))));
        words.resize(self.length, draft.integer(DType::U64, 0));
        let own = first.lt(size as i64).select(draft.stack_last(&words), 0);
        *status = Some(status.map_or(own, |earlier| is_clear(earlier).select(own, earlier)));
    }

    /// Applies a primitive whose programs take the status before their other arguments, and give it first.
    fn control_flow<'a>(
        &mut self,
        draft: &'a Draft,
        primitive: &Primitive,
        xs: &[Value<'a>],
        status: &mut Status<'a>,
    ) -> Results<'a> {
        let mut results = match primitive {
            Primitive::Call { body, kind: CallKind::Jit } => return self.run(draft, body, xs, status),
            Primitive::Call { body, kind } => {
                let (mut bodies, captured) = draft.close(&[self.closure(draft, body, xs, *status)?])?;
                draft.apply_many(Primitive::Call { body: bodies.remove(0), kind: kind.clone() }, &captured)?
            }
            Primitive::Cond(branches) => {
                let blocks = branches.iter().map(|branch| self.closure(draft, branch, &xs[1..], *status));
                let (branches, captured) = draft.close(&blocks.collect::<Step<Vec<_>>>()?)?;
                draft.apply_many(Primitive::Cond(branches), &[&xs[..1], &captured].concat())?
            }
            Primitive::Scan { body, length, constants, carries, reverse } => {
                let (constants, (carry, xs)) = (&xs[..*constants], xs[*constants..].split_at(*carries));
                let carry = [&[self.or_clear(draft, *status)], carry].concat();
                let rows = xs.iter().map(|x| x.ty().with_shape(&x.shape()[1..]));
                let step = draft.block(Value::types(&carry).into_iter().chain(rows).collect(), |parameters| {
                    self.status_first(draft, body, &[constants, &parameters[1..]].concat(), Some(parameters[0]))
                })?;
                draft.scan_block(step, *length, *reverse, &carry, xs)?
            }
            Primitive::While { condition, body } => self.while_loop(draft, [condition, body], xs, *status)?,
            _ => unreachable!("other effects are refused"),
        };
        *status = Some(results.remove(0));
        Ok(results)
    }

    /// The status after a program, and then its results.
    fn status_first<'a>(
        &mut self,
        draft: &'a Draft,
        program: &Program,
        xs: &[Value<'a>],
        mut status: Status<'a>,
    ) -> Results<'a> {
        let results = self.run(draft, program, xs, &mut status)?;
        Ok([vec![self.or_clear(draft, status)], results].concat())
    }

    /// [`Rewriter::status_first`] as a block that reads its arguments from outside.
    fn closure<'a>(
        &mut self,
        draft: &'a Draft,
        program: &Program,
        xs: &[Value<'a>],
        status: Status<'a>,
    ) -> Step<Block<'a>> {
        draft.block(Vec::new(), |_| self.status_first(draft, program, xs, status))
    }

    /// A loop's condition can give nothing but its verdict. So that it may fail too, it runs before the loop and after
    /// each step, and the loop carries the status, that verdict and then the carry.
    fn while_loop<'a>(
        &mut self,
        draft: &'a Draft,
        [condition, body]: [&Program; 2],
        xs: &[Value<'a>],
        status: Status<'a>,
    ) -> Results<'a> {
        let (constants, carry) = xs.split_at(xs.len() - body.outputs().len());
        let start = [&self.status_first(draft, condition, xs, status)?, carry].concat();
        let goes_on = draft.block(Value::types(&start), |state| Step::Ok(vec![is_clear(state[0]) & state[1]]))?;
        let step = draft.block(Value::types(&start), |state| {
            let mut status = Some(state[0]);
            let carry = self.run(draft, body, &[constants, &state[2..]].concat(), &mut status)?;
            Step::Ok([self.status_first(draft, condition, &[constants, &carry].concat(), status)?, carry].concat())
        })?;
        let mut end = draft.while_loop(goes_on, step, &start)?;
        end.remove(1);
        Ok(end)
    }
}
