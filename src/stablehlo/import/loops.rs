//! StableHLO has only `while`. This finds the scans and maps that JAX wrote as one, which compile and differentiate
//! far better in their own form.

use rustc_hash::FxHashSet;
use tracelift_ir::{Binary, Block, Comparison, Monoid, Node, Primitive, Scalar, Type, Value, Var};

use super::regions::is_elementwise;
use crate::formulas::step::Step;

/// The last carry of a loop whose two blocks share their parameters.
pub(super) fn recover<'a>(condition: Block<'a>, body: Block<'a>, start: &[Value<'a>]) -> Step<Vec<Value<'a>>> {
    if let ([verdict], [], []) = (&condition.results[..], &condition.effects[..], &body.effects[..]) {
        if let Some(counted) = Counted::find(*verdict, &body, start) {
            return counted.scan(start);
        }
        if let Some((active, next)) = lanes(*verdict, &body) {
            return map_of_loops(Block { results: vec![active], ..condition }, next, start);
        }
    }
    body.draft.while_loop(condition, body, start)
}

fn integer(x: Value) -> Option<i128> {
    if let Scalar::Int(value) = x.uniform_value()? { Some(value) } else { None }
}

/// A loop that counts in steps of 1 from one constant up to another.
struct Counted<'a, 'b> {
    body: &'b Block<'a>,
    /// The counter's place in the carry, and its last value.
    counter: usize,
    end: Scalar,
    length: usize,
    /// The row that a step is at going forwards and going backwards, if the count starts from 0.
    positions: Option<[Value<'a>; 2]>,
}

impl<'a, 'b> Counted<'a, 'b> {
    fn find(verdict: Value<'a>, body: &'b Block<'a>, start: &[Value<'a>]) -> Option<Self> {
        let [count, limit] = verdict.operands_of(&Primitive::Compare(Comparison::Lt))?;
        let counter = body.parameters.iter().position(|&parameter| parameter == count)?;
        let (first, end) = (integer(start[counter])?, integer(limit)?);
        let length = usize::try_from((end - first).max(0)).ok().filter(|&length| length <= Type::MAX_ELEMENTS)?;
        let [counted, step] = body.results[counter].operands_of(&Primitive::Binary(Binary::Add))?;
        let backwards = body.draft.attempt(|| Ok(limit - count - 1)).ok()?;
        let (positions, end) = ((first == 0).then_some([count, backwards]), Scalar::Int(end.max(first)));
        let counts = counted == count && integer(step)? == 1 && verdict.rank() == 0;
        counts.then_some(Counted { body, counter, end, length, positions })
    }

    /// Whether it is going backwards that a step visits the block of `array` with these sizes and starts, if that block
    /// is the step's own row.
    fn direction(&self, array: Value<'a>, sizes: &[usize], starts: &[Value<'a>]) -> Option<bool> {
        let (shape, (first, others)) = (array.shape(), starts.split_first()?);
        let is_row = shape[0] == self.length && sizes[0] == 1 && sizes[1..] == shape[1..];
        let backwards = self.positions?.iter().position(|position| position == first)? == 1;
        (is_row && others.iter().all(|&start| integer(start) == Some(0))).then_some(backwards)
    }

    fn scan(&self, start: &[Value<'a>]) -> Step<Vec<Value<'a>>> {
        let Counted { body, counter, length, .. } = *self;
        let draft = body.draft;
        let row_type = |array: Value| array.ty().with_shape(&array.shape()[1..]);

        // Rows that are read from outer arrays, and rows that are written into parts of the carry.
        let read = |node: &Node<'a>| {
            let (Primitive::DynamicSlice(sizes), [array, starts @ ..]) = (&node.primitive, &node.operands[..]) else {
                return None;
            };
            Some((self.direction(*array, sizes, starts).filter(|_| body.is_outer(*array))?, *array, node.results[0]))
        };
        let written = |at: usize| {
            let node = body.results[at].definition(|equation| equation.primitive == Primitive::DynamicUpdateSlice)?;
            let [array, row, ref starts @ ..] = node.operands[..] else { return None };
            Some((self.direction(array, &row.shape(), starts).filter(|_| array == body.parameters[at])?, row))
        };
        let mut reads: Vec<_> = body.reach().nodes.iter().filter_map(read).collect();
        let writes: Vec<_> = (0..start.len()).map(written).collect();
        let reverse =
            writes.iter().flatten().map(|write| write.0).chain(reads.iter().map(|read| read.0)).next() == Some(true);
        reads.retain(|read| read.0 == reverse);
        let mut rows: Vec<_> =
            writes.iter().map(|write| write.filter(|write| write.0 == reverse).map(|write| write.1)).collect();

        // An array can be a stack of rows only if no step reads it.
        let outputs =
            |rows: &[Option<Value<'a>>]| (0..start.len()).map(|at| rows[at].unwrap_or(body.results[at])).collect();
        let leaves: FxHashSet<_> =
            body.with_results(outputs(&rows)).reach().leaves.into_iter().map(Value::var).collect();
        (0..start.len()).filter(|&at| leaves.contains(&body.parameters[at].var())).for_each(|at| rows[at] = None);

        let parameters: Vec<_> = reads.iter().map(|&(_, array, _)| draft.parameter(row_type(array))).collect();
        let replaced = reads.iter().zip(&parameters).map(|(&(.., block), &row)| (block, row.reshape(&block.shape())));
        let next = body.with_results(outputs(&rows)).substitute(replaced)?;

        let mut others = next.clone();
        others.remove(counter);
        let is_counter_used = body.with_results(others).reach().leaves.contains(&body.parameters[counter]);
        let kept = (0..start.len()).filter(|&at| at != counter || is_counter_used);
        let (carried, stacked): (Vec<_>, Vec<_>) = kept.partition(|&at| rows[at].is_none());
        let pick = |values: &[Value<'a>]| carried.iter().map(|&at| values[at]).collect::<Vec<_>>();
        let ys = stacked.iter().map(|&at| next[at].reshape(&row_type(start[at]).shape)).collect::<Vec<_>>();
        let (parameters, results) = ([pick(&body.parameters), parameters].concat(), [pick(&next), ys].concat());
        let xs: Vec<_> = reads.iter().map(|read| read.1).collect();
        let results =
            draft.scan_block(Block { parameters, results, ..body.clone() }, length, reverse, &pick(start), &xs)?;

        let mut end = start.to_vec();
        carried.iter().chain(&stacked).zip(results).for_each(|(&at, result)| end[at] = result);
        end[counter] = draft.constant(start[counter].dtype(), self.end);
        Ok(end)
    }
}

/// Recognises `vmap` of a loop over scalars, which may read tables: it runs while any lane is active, and the others keep their carry. Gives
/// the active lanes, and the body without that masking.
fn lanes<'a>(verdict: Value<'a>, body: &Block<'a>) -> Option<(Value<'a>, Block<'a>)> {
    let any =
        verdict.definition(|equation| matches!(equation.primitive, Primitive::Reduce { monoid: Monoid::Or, .. }))?;
    let (active, shape) = (any.operands[0], any.operands[0].shape());
    let unmasked = |(&result, &parameter): (&Value<'a>, &Value<'a>)| {
        let [mask, next, old] = result.operands_of(&Primitive::Select)?;
        (mask == active && old == parameter && old.shape() == shape).then_some(next)
    };
    let next: Vec<_> = body.results.iter().zip(&body.parameters).map(unmasked).collect::<Option<_>>()?;
    let whole = body.with_results([&next[..], &[active]].concat());
    let (reach, tables) = (whole.reach(), tables(&whole));
    let is_lane = |x: &Value| x.rank() == 0 || x.shape() == shape && !tables.contains(&x.var());
    let is_by_lane = |node: &Node<'a>| match (&node.primitive, &node.operands[..]) {
        (Primitive::Gather { .. }, [table, indices @ ..]) => {
            body.is_outer(*table) && table.rank() == indices.len() && indices.iter().all(is_lane)
        }
        (_, operands) => is_elementwise(node) && operands.iter().all(is_lane),
    };
    let is_map = reach.nodes.iter().all(is_by_lane) && whole.results.iter().all(is_lane);
    (is_map && verdict.rank() == 0 && !next.is_empty()).then(|| (active, body.with_results(next)))
}

/// The arrays that a block gathers from. Every lane reads all of such a table.
fn tables(block: &Block) -> FxHashSet<Var> {
    let gathers = block.reach().nodes.into_iter().filter(|node| matches!(node.primitive, Primitive::Gather { .. }));
    gathers.map(|node| node.operands[0].var()).collect()
}

fn map_of_loops<'a>(condition: Block<'a>, body: Block<'a>, start: &[Value<'a>]) -> Step<Vec<Value<'a>>> {
    let whole = body.with_results([&condition.results[..], &body.results].concat());
    let (mut outer, tables) = (whole.reach().leaves, tables(&whole));
    outer.retain(|&leaf| body.is_outer(leaf) && leaf.rank() > 0 && !tables.contains(&leaf.var()));
    let (draft, ty) = (body.draft, start[0].ty());
    let xs = start.iter().chain(&outer).map(|&x| x.reshape(&[ty.size()])).collect::<Vec<_>>();
    let ends = draft.scan(false, &[], &xs, |_, lane| {
        let (first, constants) = lane.split_at(start.len());
        let mut scalar = draft.block(Value::types(first), |carry| {
            let arrays = body.parameters.iter().chain(&outer).copied();
            whole.substitute(arrays.zip(carry.iter().chain(constants).copied()))
        })?;
        let next = scalar.results.split_off(1);
        draft.while_loop(scalar.clone(), Block { results: next, ..scalar }, first)
    })?;
    Ok(ends.into_iter().map(|end| end.reshape(&ty.shape)).collect())
}
