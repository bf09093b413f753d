//! The code for one element of a node, or for one vector of them.

use std::mem;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tracelift_ir::{DType, Monoid, Scalar};

use super::bundle::Bundles;
use super::interleave::Deferred;
use super::known::Known;
use super::map::Column;
use super::mask::Mask;
use super::rows::RowCount;
use crate::element;
use crate::fuse::{Place, Schedule};
use crate::graph::{Fold, Graph, Id, Op};
use crate::index::{Expr, Index, Indices, Read};
use crate::loop_ir::{Array, Builder, Value};
use crate::machine::Machine;
use crate::tuning::CHAINS;

/// A function under construction, and what its values stand for.
///
/// An index that depends on the lane names a vector of elements. Any other names one, and its code is scalar.
pub(super) struct Emitter<'a> {
    pub graph: &'a Graph,
    pub schedule: &'a Schedule,
    pub indices: &'a mut Indices,
    pub machine: Machine,
    pub b: Builder,
    /// The lanes of each vector in the loop nest at hand.
    pub lanes: usize,
    /// Whether every vector must leave room for 64-bit lanes, even if its formula foresees none.
    pub is_wide: bool,
    /// Present if the kernel takes its number of rows at run time.
    pub rows: Option<RowCount>,
    /// For each counter, an index and the number of times that it holds the counter.
    pub counters: FxHashMap<Expr, (Value, i64)>,
    /// Where the first element of each stored node is, or would be if it were stored whole.
    pub addresses: FxHashMap<Id, Value>,
    /// The elements of the arrays that are in registers.
    pub registers: FxHashMap<Id, Vec<Value>>,
    /// Present if those arrays are computed in vectors.
    pub bundles: Option<Bundles>,
    /// What the earlier formulas of a nest gave at the point at hand.
    pub current: FxHashMap<Id, Value>,
    /// The same for formulas with columns. Each element comes with the [`Indices::sample`] of its position.
    pub current_columns: FxHashMap<Id, Vec<(i64, Value)>>,
    /// Strided stores that wait for their neighbours, while that is allowed.
    pub deferred: Option<Deferred>,
    /// In a map, where the group of rows at hand has its lane arrays.
    pub column: Option<Column>,
    /// The inlined nodes of which a part is in scratch memory.
    pub widened: FxHashMap<Id, Widened>,
    pub known: Known<'a>,
}

/// The `count` elements of a node from position `first` on, which lie `offset` elements into `room`. A whole vector may be
/// read from any of them.
#[derive(Clone, Copy)]
pub(super) struct Widened {
    pub first: Expr,
    pub count: usize,
    pub room: Value,
    pub offset: Expr,
}

impl<'a> Emitter<'a> {
    /// Starts a function of so many parameters.
    pub fn new(
        graph: &'a Graph,
        schedule: &'a Schedule,
        indices: &'a mut Indices,
        machine: Machine,
        parameters: usize,
    ) -> Emitter<'a> {
        let (counters, addresses, registers, current, current_columns, deferred, known) = Default::default();
        Emitter {
            graph,
            schedule,
            indices,
            machine,
            b: Builder::new(machine.vector_bits, parameters),
            lanes: 1,
            is_wide: false,
            rows: None,
            counters,
            addresses,
            registers,
            bundles: None,
            current,
            current_columns,
            deferred,
            column: None,
            widened: FxHashMap::default(),
            known,
        }
    }

    /// The same, for a function that makes calls, and so may have no wide vectors. Its kernels still may.
    pub fn narrowed(mut self) -> Emitter<'a> {
        self.b.narrow();
        self
    }

    /// Sets aside a function that holds no element and no address yet, to write another one of the same width.
    pub fn begin_function(&mut self, parameters: usize) -> Builder {
        let function = Builder::new(self.b.width(), parameters);
        mem::replace(&mut self.b, function)
    }

    /// Gives that other function, forgets all its values, and goes on with the first.
    pub fn end_function(&mut self, first: Builder) -> Builder {
        (self.counters, self.addresses, self.registers, self.known) = Default::default();
        self.bundles = self.bundles.take().map(|_| Bundles::default());
        mem::replace(&mut self.b, first)
    }

    /// Declares that the code so far has written some nodes, so that no load of them moves above this place.
    pub fn declare_written(&mut self, ids: impl IntoIterator<Item = Id>) {
        ids.into_iter().for_each(|id| self.b.declare_written(Array(id.index())));
    }

    /// The elements of a node at an index. Lanes outside the mask touch no memory that they must not, and hold
    /// anything.
    pub fn value(&mut self, id: Id, index: &[Expr], mask: Mask) -> Value {
        if let Some(&value) = self.current.get(&id) {
            return value;
        }
        if let Some(columns) = self.current_columns.get(&id) {
            let position = self.indices.flatten(index, &self.graph[id].shape);
            let position = self.indices.sample(position);
            return columns.iter().find(|column| column.0 == position).expect("a nest reads its own columns").1;
        }
        let key = (id, Index::from(index), mask, self.lanes);
        if let Some(value) = self.known.elements.get(&self.b, &key) {
            return value;
        }
        let node = &self.graph[id];
        let value = if self.schedule.place(id) == Place::Inline {
            self.load_widened(id, index, mask).unwrap_or_else(|| self.compute(id, index, mask))
        } else {
            let position = self.indices.flatten(index, &node.shape);
            match (&node.op, self.indices.as_constant(position).map(|position| position as usize)) {
                (Op::Constant(literal), Some(at)) if at < node.size() => self.constant(node.dtype, literal.get(at)),
                (Op::Undefined, _) => self.zero(node.dtype),
                _ if self.registers.contains_key(&id) => {
                    self.pick_bundle(id, position, mask).unwrap_or_else(|| self.pick(id, position, mask))
                }
                _ => self.load(id, position, mask),
            }
        };
        self.known.elements.insert(key, value)
    }

    pub fn read(&mut self, read: &Read, mask: Mask) -> Value {
        self.value(read.node, &read.index, mask)
    }

    /// The elements of a node at an index, from those of its operands.
    pub fn compute(&mut self, id: Id, index: &[Expr], mask: Mask) -> Value {
        let graph = self.graph;
        let node = &graph[id];
        match &node.op {
            Op::Iota => self.integer(index[0], element::kind(node.dtype), mask),
            &Op::Fold(fold) => self.written_fold(id, fold, index, mask),
            Op::Dot => {
                let mut sum = self.zero(node.dtype);
                for k in 0..graph.operand(id, 1).shape[index.len() - 2] {
                    let factors = self.step(id, index, k, mask);
                    sum = self.b.mul_add(factors[0], factors[1], sum);
                }
                sum
            }
            Op::Elementwise(primitive) => {
                let reads = self.indices.reads(graph, id, index);
                let operands = reads.iter().map(|read| self.read(read, mask)).collect();
                let key = (primitive, graph.operand(id, reads.len() - 1).dtype, operands);
                self.known.results.get(&self.b, &key).unwrap_or_else(|| {
                    let result = element::apply(&mut self.b, primitive, key.1, &key.2);
                    self.known.results.insert(key, result)
                })
            }
            &Op::WordDot(fields) => {
                let reads = self.indices.reads(graph, id, index);
                let words = [0, 1].map(|side| self.read(&reads[side], mask));
                let has_vnni = self.machine.features.has_vnni(self.b.width());
                element::word_dot(&mut self.b, fields, words, has_vnni)
            }
            _ => self.choose(id, index, mask),
        }
    }

    pub fn constant(&mut self, dtype: DType, value: Scalar) -> Value {
        element::constant(&mut self.b, dtype, value)
    }

    pub fn zero(&mut self, dtype: DType) -> Value {
        self.constant(dtype, Scalar::Int(0))
    }

    /// The number of elements in the block of a fold that gives the element at `index`.
    pub fn block_length(&self, id: Id, fold: Fold, index: &[Expr]) -> usize {
        let start = self.indices.bounds(index[fold.axis])[0].max(0) as usize * fold.block;
        let length = self.graph.operand(id, 0).shape[fold.axis];
        if length == fold.block { length } else { fold.block.min(length - start) }
    }

    /// In each lane, the last of a movement's candidates whose guards hold.
    fn choose(&mut self, id: Id, index: &[Expr], mask: Mask) -> Value {
        let mut chosen = None;
        for read in self.indices.reads(self.graph, id, index) {
            let holds = self.guards(&read.guards, mask);
            let inner = self.both(mask, holds);
            if inner.is_empty() {
                continue;
            }
            let value = self.read(&read, inner);
            chosen = Some(match chosen {
                Some(earlier) if inner != mask => self.blend(holds, value, earlier),
                _ => value,
            });
        }
        chosen.unwrap_or_else(|| self.zero(self.graph[id].dtype))
    }

    /// A fold with no loop, in the order that its loop would have.
    fn written_fold(&mut self, id: Id, fold: Fold, index: &[Expr], mask: Mask) -> Value {
        let (function, dtype) = (fold.monoid.binary(), self.graph[id].dtype);
        let length = self.block_length(id, fold, index);
        let term = |emitter: &mut Self, k| emitter.step(id, index, k, mask)[0];
        // Any order gives the same maximum, and several chains wait less than one.
        let is_exact = !dtype.is_float() || !matches!(fold.monoid, Monoid::Add | Monoid::Mul);
        let fold = if is_exact { Fold { strands: fold.strands.max(CHAINS), ..fold } } else { fold };
        fold.write_out(self, length, term, |emitter, x, y| element::binary(&mut emitter.b, function, dtype, x, y))
    }

    fn step(&mut self, id: Id, index: &[Expr], k: usize, mask: Mask) -> SmallVec<[Value; 2]> {
        let k = self.indices.constant(k as i64);
        self.indices.step_reads(self.graph, id, index, k).iter().map(|read| self.read(read, mask)).collect()
    }
}
