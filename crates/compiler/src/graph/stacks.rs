//! Scans that change a part of each row of a stack and give the rows back, as layers do with their caches.
//!
//! Taken literally, a step would copy its row out, update the copy, and copy that into a new stack. Instead the loop
//! carries the stack that it was given, and an update of the row is one of the stack.

use tracelift_ir::{Primitive, Program, Var};

use super::Id;
use super::build::Builder;
use super::scan::Scan;
use crate::tuning::MAX_LANE_BYTES;

/// A stack that an open loop carries, as it is after the updates so far.
#[derive(Clone, Copy)]
pub(super) struct Stack {
    whole: Id,
    /// The view of its row at the counter.
    row: Id,
    counter: Id,
}

impl Builder {
    /// For each of a scan's `ys`, the one of its `xs` that it is an updated version of, if that is worth carrying.
    pub fn updated_stacks(&self, Scan { body, constants, initial, xs, .. }: Scan) -> Vec<Option<Id>> {
        // Threads share the steps of a scan that carries nothing.
        let is_worthy = |x: &Id| !initial.is_empty() && self[*x].bytes() > MAX_LANE_BYTES;
        let mut spare: Vec<Id> = xs.iter().copied().filter(is_worthy).collect();
        let source = |&y: &Var| {
            spare.iter().find(|&&x| self[x].shape[1..] == body[y].shape[..])?;
            let (input, _) = origin(body, y).filter(|&(_, updates)| updates > 0)?;
            let x = xs[input.checked_sub(constants.len() + initial.len())?];
            spare.contains(&x).then(|| spare.retain(|&other| other != x))?;
            Some(x)
        };
        body.outputs()[initial.len()..].iter().map(source).collect()
    }

    /// Starts to carry a stack through the loop at hand, and gives that carry and its row.
    pub fn open_stack(&mut self, x: Id, counter: Id) -> [Id; 2] {
        let whole = self.carries(&[x])[0];
        let row = self.row(whole, counter);
        self.stacks.push(Stack { whole, row, counter });
        [whole, row]
    }

    /// An update of `x` as one of its stack, if it is the latest row of one in the region at hand.
    pub fn update_in_stack(&mut self, x: Id, update: Id, starts: &[Id]) -> Option<Id> {
        let position = self.stacks.iter().position(|stack| stack.row == x && self[x].region == self.region())?;
        let Stack { whole, counter, .. } = self.stacks[position];
        let update = self.reshape(update, &[&[1], &self[update].shape[..]].concat());
        let whole = self.update(whole, update, &[&[counter], starts].concat());
        let row = self.row(whole, counter);
        self.stacks[position] = Stack { whole, row, counter };
        Some(row)
    }

    /// The stack that was opened last, with `last` as its row.
    pub fn close_stack(&mut self, last: Id) -> Id {
        let Stack { whole, row, counter } = self.stacks.pop().expect("a stack is open");
        if row == last { whole } else { self.with_row(whole, last, counter) }
    }
}

/// The position of the input that a variable is made from by updates alone, and their number.
fn origin(program: &Program, mut var: Var) -> Option<(usize, usize)> {
    let mut updates = 0;
    for equation in program.equations().iter().rev() {
        let Some(result) = equation.results.iter().position(|&result| result == var) else { continue };
        let (operand, own) = match &equation.primitive {
            Primitive::DynamicUpdateSlice => (0, 1),
            Primitive::Call { body, .. } => origin(body, body.outputs()[result])?,
            _ => return None,
        };
        (var, updates) = (equation.operands[operand], updates + own);
    }
    Some((program.inputs().iter().position(|&input| input == var)?, updates))
}
