//! Loops and branches. Each is opened and closed by a pair of calls, and becomes a statement when it is closed.

use std::mem;

use super::overlap::CountedLoop;
use super::{Builder, Frame, Home, INDEX};
use crate::loop_ir::{Carry, Merge, Op, Scope, Statement, Value};

/// What an open scope belongs to.
pub(super) enum Construct {
    Body,
    For { counter: Value, start: Value, end: Value, step: i64, carries: Vec<Carry> },
    WhileHead { carries: Vec<Carry> },
    WhileBody { carries: Vec<Carry>, head: Scope, condition: Value },
    Then { condition: Value },
    Else { then: Box<Frame>, results: Vec<Value> },
}

impl Builder {
    /// Opens a loop over `start, start + step, ...` below `end`, and gives its counter and its carries.
    ///
    /// A carry has the type of its initial value, which must therefore have all its lanes.
    pub fn begin_for(&mut self, start: Value, end: Value, step: i64, initial: &[Value]) -> (Value, Vec<Value>) {
        self.open_for(start, end, step, initial, self.runs(start, end) == Some(true))
    }

    /// Opens a loop whose `start` is below its `end`, so that invariant loads may leave it.
    pub fn begin_nonempty_for(
        &mut self,
        start: Value,
        end: Value,
        step: i64,
        initial: &[Value],
    ) -> (Value, Vec<Value>) {
        self.open_for(start, end, step, initial, true)
    }

    /// Closes a loop with its carries' next values, and gives their last ones.
    pub fn end_for(&mut self, next: &[Value]) -> Vec<Value> {
        self.close_for(next, true)
    }

    pub(super) fn close_for(&mut self, next: &[Value], may_unroll: bool) -> Vec<Value> {
        let Construct::For { counter, start, end, step, mut carries } = self.replace_construct(Construct::Body) else {
            panic!("end_for without begin_for");
        };
        let (body, results) = self.close_loop(&mut carries, next);
        if self.runs(start, end) == Some(false) {
            return carries.iter().map(|carry| carry.initial).collect();
        }
        self.push_overlapped(CountedLoop { counter, start, end, step, carries, body }, may_unroll).unwrap_or(results)
    }

    /// Opens the head of a loop, which computes its condition, and gives its carries.
    pub fn begin_while(&mut self, initial: &[Value]) -> Vec<Value> {
        self.open(false, false);
        let (carries, values) = self.declare_carries(initial);
        self.replace_construct(Construct::WhileHead { carries });
        values
    }

    /// Ends the head and opens the body, which runs if the index is nonzero, or any lane of the mask true.
    pub fn while_condition(&mut self, condition: Value) {
        let Construct::WhileHead { carries } = self.replace_construct(Construct::Body) else {
            panic!("while_condition without begin_while");
        };
        let (condition, depth) = (self.any(condition), self.depth());
        let head = mem::take(&mut self.frames[depth].statements);
        self.replace_construct(Construct::WhileBody { carries, head, condition });
    }

    /// Closes a loop with its carries' next values, and gives their last ones.
    pub fn end_while(&mut self, next: &[Value]) -> Vec<Value> {
        let Construct::WhileBody { mut carries, head, condition } = self.replace_construct(Construct::Body) else {
            panic!("end_while without while_condition");
        };
        let (body, results) = self.close_loop(&mut carries, next);
        self.push(Statement::While { carries, head, condition, body });
        results
    }

    /// Opens the scope that runs if the index is nonzero, or any lane of the mask true.
    pub fn begin_if(&mut self, condition: Value) {
        let condition = self.any(condition);
        self.open(true, false);
        self.replace_construct(Construct::Then { condition });
    }

    /// Closes that scope with its results, and opens the other.
    pub fn begin_else(&mut self, results: &[Value]) {
        let then = Box::new(self.close());
        self.open(true, false);
        self.replace_construct(Construct::Else { then, results: results.to_vec() });
    }

    /// Closes a branch with the other scope's results, and gives those of the scope that ran. A branch without
    /// results needs no other scope.
    pub fn end_if(&mut self, otherwise_results: &[Value]) -> Vec<Value> {
        if matches!(self.frames[self.depth()].construct, Construct::Then { .. }) {
            self.begin_else(&[]);
        }
        let Construct::Else { then, results } = self.replace_construct(Construct::Body) else {
            panic!("end_if without begin_if");
        };
        let Construct::Then { condition } = then.construct else { panic!("begin_else without begin_if") };
        assert_eq!(results.len(), otherwise_results.len(), "the scopes of a branch have different numbers of results");

        let types: Vec<_> = results.iter().zip(otherwise_results).map(|(&x, &y)| self.common_type(x, y)).collect();
        let close = |builder: &mut Builder, results: &[Value]| {
            let results: Vec<_> =
                results.iter().zip(&types).map(|(&result, &ty)| builder.conform(result, ty)).collect();
            (builder.close().statements, results)
        };
        let (otherwise, otherwise_results) = close(self, otherwise_results);
        self.frames.push(*then);
        let (then, then_results) = close(self, &results);
        match self.as_constant(condition) {
            Some(0) => return self.inline(otherwise, otherwise_results),
            Some(_) => return self.inline(then, then_results),
            None => {}
        }

        let mut merges = Vec::new();
        let mut merge = |(then, otherwise)| {
            if then == otherwise {
                return then;
            }
            let value = self.declare(Op::Parameter, self.ty(then), self.depth());
            merges.push(Merge { value, then, otherwise });
            value
        };
        let results = then_results.into_iter().zip(otherwise_results).map(&mut merge).collect();
        self.push(Statement::If { condition, then, otherwise, merges });
        results
    }

    /// Builds a pure function of `operands` as far out as they allow, with any loops and branches that it has.
    pub fn hoisted<R>(&mut self, operands: &[Value], build: impl FnOnce(&mut Builder) -> R) -> R {
        let depth =
            operands.iter().map(|&operand| self.depth_of(operand)).fold(self.frames[self.depth()].floor, usize::max);
        let inner = self.frames.split_off(depth + 1);
        let result = build(self);
        self.frames.extend(inner);
        result
    }

    /// The results that [`Builder::remember`] was given for a named pure function of one value, if they are in sight. The
    /// builder itself shares only single operations, and not branches.
    pub fn recall(&self, name: &'static str, operand: Value) -> Option<Vec<Value>> {
        self.built.get(&(name, operand)).filter(|results| results.iter().all(|&x| self.is_in_sight(x))).cloned()
    }

    pub fn remember(&mut self, name: &'static str, operand: Value, results: Vec<Value>) {
        self.built.insert((name, operand), results);
    }

    /// Whether a loop with these bounds makes a pass, if that is known.
    pub(super) fn runs(&self, start: Value, end: Value) -> Option<bool> {
        Some((self.as_constant(start)? as i64) < self.as_constant(end)? as i64)
    }

    fn open_for(&mut self, start: Value, end: Value, step: i64, initial: &[Value], runs: bool) -> (Value, Vec<Value>) {
        debug_assert!(step > 0 && self.ty(start) == INDEX && self.ty(end) == INDEX);
        self.open(false, runs);
        let counter = self.declare(Op::Parameter, INDEX, self.depth());
        let (carries, values) = self.declare_carries(initial);
        self.replace_construct(Construct::For { counter, start, end, step, carries });
        (counter, values)
    }

    fn declare_carries(&mut self, initial: &[Value]) -> (Vec<Carry>, Vec<Value>) {
        let carry = |&initial: &Value| {
            let value = self.declare(Op::Parameter, self.ty(initial), self.depth());
            (Carry { value, initial, next: value }, value)
        };
        initial.iter().map(carry).unzip()
    }

    fn close_loop(&mut self, carries: &mut [Carry], next: &[Value]) -> (Scope, Vec<Value>) {
        assert_eq!(carries.len(), next.len(), "a loop needs a next value for each carry");
        for (carry, &next) in carries.iter_mut().zip(next) {
            carry.next = self.conform(next, self.ty(carry.value));
        }
        let body = self.close().statements;
        carries.iter().for_each(|carry| self.adopt(carry.value));
        (
            body,
            carries.iter().map(|carry| if carry.next == carry.value { carry.initial } else { carry.value }).collect(),
        )
    }

    /// Moves the statements of a closed scope to the current one.
    fn inline(&mut self, scope: Scope, results: Vec<Value>) -> Vec<Value> {
        for statement in scope {
            match &statement {
                Statement::Let(value) => self.adopt(*value),
                Statement::For { carries, .. } | Statement::While { carries, .. } => {
                    carries.iter().for_each(|carry| self.adopt(carry.value));
                }
                Statement::If { merges, .. } => merges.iter().for_each(|merge| self.adopt(merge.value)),
                Statement::Store(..) | Statement::Prefetch(..) | Statement::ReturnIfNonzero(_) => {}
            }
            self.push(statement);
        }
        results
    }

    /// Makes the current scope the one that defines a value.
    fn adopt(&mut self, value: Value) {
        self.homes[value.0 as usize] = self.frames[self.depth()].home;
    }

    fn open(&mut self, is_branch: bool, always_runs: bool) {
        let (outer, depth) = (&self.frames[self.depth()], self.frames.len());
        self.scopes_opened += 1;
        self.frames.push(Frame {
            home: Home { depth: depth as u32, serial: self.scopes_opened },
            statements: Vec::new(),
            construct: Construct::Body,
            floor: if is_branch { depth } else { outer.floor },
            trap_floor: if always_runs { outer.trap_floor } else { depth },
        });
    }

    fn close(&mut self) -> Frame {
        assert!(self.depth() > 0, "no loop or branch is open");
        self.frames.remove(self.depth())
    }

    fn replace_construct(&mut self, construct: Construct) -> Construct {
        let depth = self.depth();
        mem::replace(&mut self.frames[depth].construct, construct)
    }
}
