//! Builds a closed loop's body once more, for another counter and other carries.

use rustc_hash::FxHashMap;

use super::CountedLoop;
use crate::loop_ir::{Access, Builder, Carry, Op, Scope, Statement, Value};

struct Replay<'a> {
    b: &'a mut Builder,
    /// The copy of each value that the body defines.
    copies: FxHashMap<Value, Value>,
}

impl Builder {
    /// Gives the next carries.
    pub(super) fn replay(&mut self, repeated: &CountedLoop, counter: Value, carries: &[Value]) -> Vec<Value> {
        let mut replay = Replay { b: self, copies: FxHashMap::from_iter([(repeated.counter, counter)]) };
        replay.bind(&repeated.carries, carries);
        replay.scope(&repeated.body);
        replay.all(repeated.carries.iter().map(|carry| carry.next))
    }
}

impl Replay<'_> {
    fn get(&self, value: Value) -> Value {
        self.copies.get(&value).copied().unwrap_or(value)
    }

    fn all(&self, values: impl Iterator<Item = Value>) -> Vec<Value> {
        values.map(|value| self.get(value)).collect()
    }

    fn bind(&mut self, carries: &[Carry], values: &[Value]) {
        self.copies.extend(carries.iter().map(|carry| carry.value).zip(values.iter().copied()));
    }

    fn access(&self, access: &Access) -> Access {
        let [positions, mask] = [access.positions, access.mask].map(|operand| operand.map(|value| self.get(value)));
        Access { base: self.get(access.base), positions, mask, ..*access }
    }

    fn scope(&mut self, scope: &Scope) {
        for statement in scope {
            match statement {
                Statement::Let(value) => {
                    let copy = self.operation(*value);
                    self.copies.insert(*value, copy);
                }
                Statement::Store(access, value) => self.b.store(self.access(access), self.get(*value)),
                Statement::Prefetch(base, offset) => self.b.prefetch(self.get(*base), *offset),
                Statement::While { carries, head, condition, body } => {
                    let inside = self.b.begin_while(&self.all(carries.iter().map(|carry| carry.initial)));
                    self.bind(carries, &inside);
                    self.scope(head);
                    self.b.while_condition(self.get(*condition));
                    self.scope(body);
                    let results = self.b.end_while(&self.all(carries.iter().map(|carry| carry.next)));
                    self.bind(carries, &results);
                }
                Statement::If { condition, then, otherwise, merges } => {
                    self.b.begin_if(self.get(*condition));
                    self.scope(then);
                    self.b.begin_else(&self.all(merges.iter().map(|merge| merge.then)));
                    self.scope(otherwise);
                    let results = self.b.end_if(&self.all(merges.iter().map(|merge| merge.otherwise)));
                    self.copies.extend(merges.iter().map(|merge| merge.value).zip(results));
                }
                Statement::For { .. } | Statement::ReturnIfNonzero(_) => unreachable!("such a body has no graph"),
            }
        }
    }

    fn operation(&mut self, value: Value) -> Value {
        let (ty, get) = (self.b.ty(value), |value| self.get(value));
        let op = match *self.b.op(value) {
            // The sums of counters and constants fold.
            Op::Binary(op, x, y) => return self.b.binary(op, self.get(x), self.get(y)),
            Op::Load(access) if let Some(&array) = self.b.reads.get(&value) => {
                return self.b.load_from(array, self.access(&access), ty);
            }
            Op::Load(access) => return self.b.load(self.access(&access), ty),
            Op::Unary(op, x) => Op::Unary(op, get(x)),
            Op::MulAdd(x, y, z) => Op::MulAdd(get(x), get(y), get(z)),
            Op::Compare(op, x, y) => Op::Compare(op, get(x), get(y)),
            Op::Select(condition, x, y) => Op::Select(get(condition), get(x), get(y)),
            Op::Convert(x) => Op::Convert(get(x)),
            Op::Bitcast(x) => Op::Bitcast(get(x)),
            Op::Splat(x) => Op::Splat(get(x)),
            Op::Extract(x, lane) => Op::Extract(get(x), lane),
            Op::Shuffle(x, y, ref pattern) => Op::Shuffle(get(x), get(y), pattern.clone()),
            Op::Bytes(x, ref pattern) => Op::Bytes(get(x), pattern.clone()),
            Op::Any(mask) => Op::Any(get(mask)),
            ref op => unreachable!("{op:?} is in no body that has a graph"),
        };
        self.b.share(op, ty)
    }
}
