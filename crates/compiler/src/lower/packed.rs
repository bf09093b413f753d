//! Formulas on narrow integers and truth values alone, whose elements stay [packed](Field) from their loads to their stores.
//!
//! A vector then holds two or four times as many. Whatever cannot be done so, such as the end of a row, is left to the
//! ordinary code.

use rustc_hash::{FxHashMap, FxHashSet};
use tracelift_ir::{DType, Scalar};

use super::emitter::Emitter;
use super::mask::{Mask, lanes_inside};
use super::position::Spread;
use super::transpose::even_stride;
use crate::element::{self, Field};
use crate::fuse::{Nest, Place, Reach, Schedule};
use crate::graph::{Graph, Id, Op};
use crate::index::{Expr, Guard, Index, Variable};
use crate::loop_ir::{Binary, Kind, Value};
use crate::tuning::PACKED_STRIDE;

/// How the vectors of a nest hold their elements.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    pub field: Field,
    pub count: usize,
}

/// The field for all the elements of a nest, if they and their operations can be packed.
pub(super) fn field(graph: &Graph, schedule: &Schedule, nest: &Nest) -> Option<Field> {
    nest.formulas.iter().all(|formula| formula.kind(graph).is_none() && formula.columns.is_none()).then_some(())?;
    let (mut waiting, mut seen): (Vec<Id>, FxHashSet<Id>) =
        nest.formulas.iter().map(|formula| (formula.root, formula.root)).unzip();
    let mut widest = Field(1);
    while let Some(id) = waiting.pop() {
        widest = widest.max(Field::of(graph[id].dtype)?);
        // A single element is computed as ever, and then put in each field.
        if graph[id].size() > 1 && (schedule.place(id) == Place::Inline || nest.formula(id).is_some()) {
            can_pack(graph, id).then_some(())?;
            waiting.extend(graph[id].operands.iter().filter(|&&x| seen.insert(x)));
        }
    }
    Some(widest)
}

fn can_pack(graph: &Graph, id: Id) -> bool {
    let node = &graph[id];
    let constant = |id: Id| match &graph[graph.owner(id)].op {
        Op::Constant(literal) if graph[id].size() == 1 => match literal.get(0) {
            Scalar::Int(integer) => Some(integer),
            _ => None,
        },
        _ => None,
    };
    match &node.op {
        Op::Elementwise(primitive) => Field::knows(primitive, constant(node.operands[node.operands.len() - 1])),
        op => op.is_view() || matches!(op, Op::Pad(_) | Op::Concatenate(_)),
    }
}

/// Computes a vector of each formula at each point, and only then stores them all, so they may overlap. Or else stores nothing.
pub(super) fn emit(emitter: &mut Emitter, nest: &Nest, packing: Packing, points: &[Index]) -> Option<()> {
    let (graph, Packing { field, count }) = (emitter.graph, packing);
    let mut stores = Vec::new();
    for point in points {
        let mut packer = Packer { emitter, packing, known: FxHashMap::default(), current: FxHashMap::default() };
        for formula in &nest.formulas {
            let value = packer.compute(formula.root, point, u64::MAX >> (64 - count))?;
            packer.current.insert(formula.root, value);
        }
        let current = packer.current;
        for root in nest.formulas.iter().map(|formula| formula.root) {
            if emitter.schedule.reach(root) > Reach::Registers {
                let position = emitter.indices.flatten(point, &graph[root].shape);
                let position = emitter.stored_position(root, position);
                let (base, Spread::Fixed(offsets)) = emitter.indices.spread(position, count) else { return None };
                (even_stride(&offsets) == Some(1)).then(|| stores.push((root, base, current[&root])))?;
            }
        }
    }
    for (root, base, value) in stores {
        let size = graph[root].dtype.size();
        let access = emitter.access(emitter.addresses[&root], base, size, Mask::ONE);
        emitter.store_low_bytes(access, value, field.0, size);
    }
    Some(())
}

/// The counterpart of the [`Emitter`]. Its masks have a bit for each element, and are all known while compiling.
struct Packer<'e, 'a> {
    emitter: &'e mut Emitter<'a>,
    packing: Packing,
    known: FxHashMap<(Id, Index, u64), Value>,
    /// What the earlier formulas of the nest gave.
    current: FxHashMap<Id, Value>,
}

impl Packer<'_, '_> {
    fn value(&mut self, id: Id, index: &[Expr], mask: u64) -> Option<Value> {
        let key = (id, Index::from(index), mask);
        if let Some(&value) = self.current.get(&id).or(self.known.get(&key)) {
            return Some(value);
        }
        let value = if !self.emitter.indices.all_uses(index).has(Variable::Lane) {
            self.repeated(id, index)
        } else if self.emitter.schedule.place(id) == Place::Inline {
            self.compute(id, index, mask)?
        } else {
            self.load(id, index, mask)?
        };
        self.known.insert(key, value);
        Some(value)
    }

    fn compute(&mut self, id: Id, index: &[Expr], mask: u64) -> Option<Value> {
        let (graph, node) = (self.emitter.graph, &self.emitter.graph[id]);
        let reads = self.emitter.indices.reads(graph, id, index);
        if let Op::Elementwise(primitive) = &node.op {
            let operands =
                reads.iter().map(|read| self.value(read.node, &read.index, mask)).collect::<Option<Vec<_>>>()?;
            let types = [graph.operand(id, reads.len() - 1).dtype, node.dtype];
            return Some(self.packing.field.apply(&mut self.emitter.b, primitive, types, &operands));
        }
        // In each field, the last of a movement's candidates whose guards hold.
        let mut chosen = None;
        for read in reads {
            let holds = read.guards.iter().try_fold(mask, |mask, &guard| Some(mask & self.guard(guard, mask)?))?;
            if holds != 0 {
                let value = self.value(read.node, &read.index, holds)?;
                chosen =
                    Some(chosen.filter(|_| holds != mask).map_or(value, |earlier| self.blend(holds, value, earlier)));
            }
        }
        chosen
    }

    fn guard(&mut self, guard: Guard, mask: u64) -> Option<u64> {
        lanes_inside(self.emitter.indices, guard, self.packing.count, mask)
    }

    fn blend(&mut self, mask: u64, inside: Value, outside: Value) -> Value {
        let (Packing { field, count }, b) = (self.packing, &mut self.emitter.b);
        let word =
            |word: usize| (0..4).map(|byte| (mask >> ((4 * word + byte) / field.0) & 1) * (0xff << (8 * byte))).sum();
        let bits = b.lanes(Kind::I32, &(0..count * field.0 / 4).map(word).collect::<Vec<_>>());
        let difference = b.binary(Binary::Xor, inside, outside);
        let difference = b.binary(Binary::And, difference, bits);
        b.binary(Binary::Xor, outside, difference)
    }

    /// One element in every field.
    fn repeated(&mut self, id: Id, index: &[Expr]) -> Value {
        let (dtype, element) = (self.emitter.graph[id].dtype, self.emitter.value(id, index, Mask::ONE));
        let (Packing { field, count }, b) = (self.packing, &mut self.emitter.b);
        let integer = element::convert(b, element, dtype, DType::I32);
        let word = field.repeat(b, integer);
        b.splat(word, count * field.0 / 4)
    }

    fn load(&mut self, id: Id, index: &[Expr], mask: u64) -> Option<Value> {
        let (Packing { field, count }, emitter) = (self.packing, &mut *self.emitter);
        (emitter.graph[id].op != Op::Undefined).then_some(())?;
        let position = emitter.indices.flatten(index, &emitter.graph[id].shape);
        let (source, position) = (emitter.source(id), emitter.stored_position(id, position));
        let (base, Spread::Fixed(offsets)) = emitter.indices.spread(position, count) else { return None };
        let offsets: Vec<_> = (0..count).map(|lane| (mask >> lane & 1 == 1).then_some(offsets[lane])).collect();
        let bits = emitter.load_fields(source, base, &offsets, field.0, PACKED_STRIDE)?;
        Some(match emitter.graph[id].dtype {
            dtype @ (DType::I8 | DType::Bool) => field.convert(&mut emitter.b, bits, dtype),
            _ => bits,
        })
    }
}
