//! Scatters whose positions are computed in vectors, a batch at a time.
//!
//! Updates may meet, so they are [applied](super::apply) in order, from addresses that are first written to scratch memory. The values
//! of single elements wait there too. An update that is dropped gets an address there, so that nothing branches on it.

use rustc_hash::FxHashSet;
use tracelift_ir::{Axes, DType, Shape};

use super::owned::Owned;
use super::pieces::Row;
use super::separations;
use super::touched::Touched;
use crate::fuse::{Formula, Place};
use crate::graph::{Combine, Id, Op};
use crate::index::{Expr, Index, Indices, Uses};
use crate::loop_ir::{Binary, Comparison, Kind, Type, Value};
use crate::lower::emitter::Emitter;
use crate::lower::kernel::{Scratch, TASK};
use crate::lower::mask::Mask;
use crate::lower::sweep::Sweep;
use crate::tuning::{BATCH, CACHE_LINE, DISTANT_BYTES, OWNED_BYTES, SEPARATE_BYTES, SHORTEST_BATCH};

/// The room for a dropped update of an `f64` sum and its error. Each lane has its own, so that it waits for no other.
pub(super) const SPARE_BYTES: usize = 2 * size_of::<f64>();

/// The axes of the updates, in loops from the outermost inwards.
pub(super) struct Batches<'a> {
    pub formula: &'a Formula,
    /// Those along which no updates meet.
    apart: Axes,
    ordered: Axes,
    /// Those that are cut into batches.
    batched: Axes,
    /// Those of a row.
    pub columns: Axes,
    pub row: Row,
    /// The bytes of the array that an update touches.
    pub row_bytes: usize,
    /// The tasks that share the array. If there is one, tasks share the axes that are apart.
    owners: usize,
    /// The number of places among which the data chooses for each update.
    pub choices: usize,
    /// Whether the part of the array that a task works on is too large to be near at hand.
    pub is_distant: bool,
    /// Whether the positions need no 64-bit lanes, and so are first computed in vectors of twice as many.
    has_narrow_positions: bool,
}

impl<'a> Batches<'a> {
    /// For up to `tasks` tasks. Gives `None` for few positions, for those that are known while compiling, and for long
    /// rows, whose columns are shared instead. Only batches can list the rows that are touched, so that never gives `None`.
    pub fn of(emitter: &mut Emitter, formula: &'a Formula, tasks: usize) -> Option<Batches<'a>> {
        let (graph, node, rank) = (emitter.graph, &emitter.graph[formula.root], formula.extents.len());
        let Op::Scatter(ref axes, combine) = node.op else { return None };
        let row_axis = rank + axes.iter().max()? + 1 - node.shape.len();
        let points = &graph.operand(formula.root, 2).shape;
        let first = (0..points.len()).rfind(|&axis| points[axis..].iter().product::<usize>() >= SHORTEST_BATCH)?;
        let width: usize = formula.extents[row_axis..].iter().product();
        let point = emitter.indices.axes(&formula.extents);
        let target = formula.target(graph, emitter.indices, &point);
        let is_chosen = |&(&index, _): &(&Expr, &usize)| emitter.indices.uses(index).meets(Uses::DATA);
        let axes = target.iter().flat_map(|target| target.index.iter().zip(&node.shape));
        let choices = axes.filter(is_chosen).map(|(_, size)| size).product();
        let position = target.map(|target| emitter.indices.flatten(&target.index, &node.shape));
        let computed = position.filter(|&position| emitter.indices.uses(position).meets(Uses::DATA));
        if combine != Combine::AddListed && (computed.is_none() || width * node.dtype.size() >= 2 * SEPARATE_BYTES) {
            return None;
        }

        let separations = separations(emitter, formula);
        let (apart, ordered): (Axes, _) =
            (0..first).chain(points.len()..row_axis).partition(|&axis| separations[axis] > 0);
        let apart_parts: usize = apart.iter().map(|&axis| formula.extents[axis]).product();
        // A push writes beyond the element that it is given.
        let can_own = apart_parts == 1 && combine != Combine::Push;
        let owners =
            if can_own { tasks.min(emitter.machine.threads).min(node.bytes() / OWNED_BYTES).max(1) } else { 1 };
        let is_wide = emitter.is_wide || node.dtype.size() == 8 || formula.wide != Uses::default();
        let lane_bits = if is_wide || combine == Combine::AddListed { 64 } else { 32 };
        Some(Batches {
            formula,
            apart,
            ordered,
            batched: (first..points.len()).collect(),
            columns: (row_axis..rank).collect(),
            row: Row { width, lanes: emitter.b.width() / lane_bits },
            row_bytes: width * node.dtype.size() * if combine == Combine::AddExactly { 2 } else { 1 },
            owners,
            choices,
            is_distant: node.bytes() / apart_parts / owners >= DISTANT_BYTES,
            has_narrow_positions: computed.is_some_and(|position| is_narrow(emitter, position)),
        })
    }

    /// Gives the number of tasks.
    pub fn emit(&self, emitter: &mut Emitter, tasks: usize, scratch: &mut Scratch) -> usize {
        let (node, apart) = (&emitter.graph[self.formula.root], self.extent(&self.apart));
        let (span, lanes) = (apart.div_ceil(tasks), emitter.b.width() / 64);
        let window = (span < apart).then(|| emitter.window(emitter.b.parameter(TASK), span));
        let spare_bytes = if self.owners > 1 { BATCH } else { lanes } * SPARE_BYTES + self.row_bytes;
        // Rows that overlapped would be slower than one that all lanes share.
        let spacing = if self.row.width == 1 { SPARE_BYTES } else { 0 };
        let [positions, values] = [size_of::<i32>(), node.dtype.size()].map(|size| scratch.take(emitter, BATCH * size));
        let sizes = [CACHE_LINE + BATCH * size_of::<u64>(), BATCH * size_of::<u64>(), spare_bytes];
        let [addresses, sources, spare] = sizes.map(|bytes| scratch.take(emitter, bytes));
        let addresses = emitter.add_constant(addresses, CACHE_LINE as i64);
        let offsets: Vec<u64> = (0..lanes).map(|lane| (lane * spacing) as u64).collect();
        let (spare, offsets) = (emitter.b.convert(spare, Kind::I64), emitter.b.lanes(Kind::I64, &offsets));
        let spare = emitter.b.binary(Binary::Add, spare, offsets);
        let owned = (self.owners > 1).then(|| Owned::new(emitter, node.size().div_ceil(self.owners), scratch));
        let touched = matches!(node.op, Op::Scatter(_, Combine::AddListed)).then(|| {
            let updates = self.extent(&self.ordered) * self.extent(&self.batched);
            let rows = node.size().div_ceil(self.owners).div_ceil(self.row.width);
            Touched::new(emitter, node.dtype, self.row, updates.min(rows + lanes), scratch)
        });
        let touched = touched.as_ref();

        let mut point = Index::from_elem(emitter.indices.constant(0), self.formula.extents.len());
        emitter.for_each(Sweep::new(apart, 1, window), |emitter, position, _| {
            self.place(emitter.indices, &self.apart, position, &mut point);
            touched.inspect(|touched| touched.begin(emitter));
            emitter.for_each(Sweep::new(self.extent(&self.ordered), 1, None), |emitter, position, _| {
                self.place(emitter.indices, &self.ordered, position, &mut point);
                emitter.for_each(Sweep::new(self.extent(&self.batched), BATCH, None), |emitter, first, count| {
                    let (batches, outer) = (self, &point);
                    let batch =
                        Batch { batches, outer, first, count, positions, addresses, sources, values, spare, touched };
                    if self.has_narrow_positions {
                        batch.write_positions(emitter);
                    }
                    emitter.lanes = lanes;
                    match &owned {
                        Some(owned) => owned.apply(emitter, &batch),
                        None => batch.apply(emitter),
                    }
                });
            });
            touched.inspect(|touched| touched.end(emitter));
        });
        apart.div_ceil(span).max(self.owners)
    }

    fn extent(&self, axes: &[usize]) -> usize {
        axes.iter().map(|&axis| self.formula.extents[axis]).product()
    }

    /// Sets some axes of a point to a row-major position among them.
    pub fn place(&self, indices: &mut Indices, axes: &[usize], position: Expr, point: &mut Index) {
        let sizes: Shape = axes.iter().map(|&axis| self.formula.extents[axis]).collect();
        axes.iter().zip(indices.unflatten(position, &sizes)).for_each(|(&axis, expr)| point[axis] = expr);
    }
}

/// Whether a position, and all the elements that it is computed from, have at most 32 bits.
fn is_narrow(emitter: &Emitter, position: Expr) -> bool {
    let mut elements = Vec::new();
    emitter.indices.elements(position, &mut elements);
    let (mut pending, mut seen) = (Vec::from_iter(elements.into_iter().map(|(id, _)| id)), FxHashSet::<Id>::default());
    while let Some(id) = pending.pop() {
        if emitter.graph[id].dtype.size() > 4 {
            return false;
        }
        if emitter.schedule.place(id) == Place::Inline && seen.insert(id) {
            pending.extend(&emitter.graph[id].operands);
        }
    }
    !emitter.is_wide && emitter.indices.bounds(position).iter().all(|&bound| i32::try_from(bound).is_ok())
}

/// `count` updates from the position `first` on the batched axes. A *slot* is the place of one among them.
pub(super) struct Batch<'b> {
    pub batches: &'b Batches<'b>,
    outer: &'b Index,
    first: Expr,
    pub count: usize,
    /// Scratch memory, with an element for each slot. There is room for an address before the first.
    positions: Value,
    pub addresses: Value,
    pub sources: Value,
    values: Value,
    /// The address for a dropped element in each lane.
    pub spare: Value,
    pub touched: Option<&'b Touched>,
}

impl Batch<'_> {
    fn apply(&self, emitter: &mut Emitter) {
        emitter.for_each(Sweep::new(self.count, emitter.lanes, None), |emitter, slot, count| {
            let (positions, inside) = self.targets(emitter, slot, count);
            self.write_addresses(emitter, slot, positions, inside, self.spare);
            if self.batches.row.width == 1 {
                self.write_values(emitter, slot, count);
            }
        });
        self.apply_all(emitter);
    }

    /// Writes the position of each update as an `i32`, which is -1 if it is dropped.
    fn write_positions(&self, emitter: &mut Emitter) {
        emitter.lanes = emitter.b.width() / 32;
        emitter.for_each(Sweep::new(self.count, emitter.lanes, None), |emitter, slot, count| {
            let (positions, inside) = self.compute_targets(emitter, slot, count, Kind::I32);
            let outside = emitter.b.constant(Kind::I32, u64::MAX);
            let positions = emitter.b.select(inside, positions, outside);
            emitter.store_now(self.positions, DType::I32, slot, positions, Mask::ALL);
        });
    }

    /// The start of the row of the update in a slot, which may be one for each lane.
    pub fn point(&self, indices: &mut Indices, slot: Expr) -> Index {
        let (position, mut point) = (indices.add(self.first, slot), self.outer.clone());
        self.batches.place(indices, &self.batches.batched, position, &mut point);
        point
    }

    /// Where in the array a vector of updates goes, and the lanes in which that is inside it.
    pub fn targets(&self, emitter: &mut Emitter, slot: Expr, count: usize) -> (Value, Value) {
        if !self.batches.has_narrow_positions {
            return self.compute_targets(emitter, slot, count, Kind::I64);
        }
        let positions = emitter.load_at(self.positions, DType::I32, slot, Mask::ALL);
        let (positions, outside) = (emitter.b.convert(positions, Kind::I64), emitter.b.constant(Kind::I64, u64::MAX));
        (positions, emitter.b.compare(Comparison::Lt, outside, positions))
    }

    fn compute_targets(&self, emitter: &mut Emitter, slot: Expr, count: usize, kind: Kind) -> (Value, Value) {
        let (formula, slots, mask) = (self.batches.formula, emitter.in_lanes(slot, count), Mask::first(count));
        let point = self.point(emitter.indices, slots);
        let Some(target) = formula.target(emitter.graph, emitter.indices, &point) else {
            return (emitter.b.constant(kind, 0), emitter.b.constant(Kind::Mask64, 0));
        };
        let inside = emitter.guards(&target.guards, mask);
        let inside = emitter.truth(inside).unwrap_or_else(|| emitter.b.constant(Kind::Mask64, 1));
        let position = emitter.indices.flatten(&target.index, &emitter.graph[formula.root].shape);
        let positions = emitter.integer(position, emitter.position_kind(position, 0), mask);
        (emitter.b.convert(positions, kind), inside)
    }

    /// Writes the addresses of some positions of the array in the lanes that are `kept`, and `otherwise` in the rest.
    pub fn write_addresses(&self, emitter: &mut Emitter, slot: Expr, positions: Value, kept: Value, otherwise: Value) {
        let root = self.batches.formula.root;
        let offsets = emitter.with_constant(Binary::Mul, positions, emitter.graph[root].dtype.size() as i64);
        let start = emitter.b.convert(emitter.addresses[&root], Kind::I64);
        let addresses = emitter.b.binary(Binary::Add, start, offsets);
        let addresses = emitter.b.select(kept, addresses, otherwise);
        emitter.store_now(self.addresses, DType::I64, slot, addresses, Mask::ALL);
    }

    pub fn write_values(&self, emitter: &mut Emitter, slot: Expr, count: usize) {
        let (node, slots) = (&emitter.graph[self.batches.formula.root], emitter.in_lanes(slot, count));
        let point = self.point(emitter.indices, slots);
        let values = emitter.value(node.operands[1], &point, Mask::first(count));
        emitter.store_now(self.values, node.dtype, slot, values, Mask::ALL);
    }

    pub fn address(&self, emitter: &mut Emitter, slot: Expr) -> Value {
        let access = emitter.access(self.addresses, slot, size_of::<u64>(), Mask::ONE);
        emitter.b.load(access, Type { kind: Kind::Index, lanes: 1 })
    }

    /// The addresses and the values of single elements, from a slot on.
    pub fn vectors(&self, emitter: &mut Emitter, slot: Expr) -> (Value, Value) {
        let dtype = emitter.graph[self.batches.formula.root].dtype;
        (
            emitter.load_at(self.addresses, DType::I64, slot, Mask::ALL),
            emitter.load_at(self.values, dtype, slot, Mask::ALL),
        )
    }

    /// The value of a single element, once it is written.
    pub fn value(&self, emitter: &mut Emitter, slot: Expr) -> Value {
        emitter.load_at(self.values, emitter.graph[self.batches.formula.root].dtype, slot, Mask::ONE)
    }
}
