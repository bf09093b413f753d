//! Applying the updates of a batch one by one, once their addresses are written.

use tracelift_ir::DType;

use super::batches::Batch;
use super::{at, load_index, wide};
use crate::graph::{Combine, Op};
use crate::index::Expr;
use crate::loop_ir::{Binary, Comparison, Kind, Type, Value};
use crate::lower::emitter::Emitter;
use crate::lower::mask::Mask;
use crate::lower::point;
use crate::lower::sweep::Sweep;
use crate::tuning::{
    BATCH, CACHE_LINE, FETCHED_LINES, LONG_SCATTER, RUN_SAMPLES, SELDOM_EQUAL, UNROLLED, UPDATES_AHEAD,
};

/// The updates of exact sums that share a vector.
const SIDE_BY_SIDE: usize = 4;
/// The shuffles that take the even lanes of two such vectors in turn, and the odd ones.
const INTERLEAVED: [[u8; SIDE_BY_SIDE]; 2] = [[0, 4, 2, 6], [1, 5, 3, 7]];

impl Batch<'_> {
    /// Applies every slot. The values of single elements must be written.
    pub fn apply_all(&self, emitter: &mut Emitter) {
        if !self.may_have_runs(emitter) {
            return self.apply_in_turn(emitter);
        }
        let has_runs = self.has_runs(emitter);
        emitter.b.begin_if(has_runs);
        self.apply_runs(emitter);
        emitter.b.begin_else(&[]);
        self.apply_in_turn(emitter);
        emitter.b.end_if(&[]);
    }

    /// Applies the slots in a list, which repeats any slot [`UPDATES_AHEAD`] times after its end.
    pub fn apply_listed(&self, emitter: &mut Emitter, list: Value, end: Value) {
        let (word, carries) = (size_of::<u64>(), self.resume(emitter));
        let (entry, mut carries) = emitter.b.begin_for(list, end, word as i64, &carries);
        let slot_at = |emitter: &mut Emitter, entry: Value| {
            let slot = load_index(emitter, entry);
            emitter.bind(slot, 1, 0, self.count - 1)
        };
        if self.batches.is_distant {
            let later = emitter.add_constant(entry, (UPDATES_AHEAD * word) as i64);
            let later = slot_at(emitter, later);
            self.prefetch(emitter, later);
        }
        let slot = slot_at(emitter, entry);
        self.apply_one(emitter, slot, &mut carries);
        let last = emitter.b.end_for(&carries);
        self.suspend(emitter, &last);
    }

    fn apply_in_turn(&self, emitter: &mut Emitter) {
        if self.is_worth_vectors(emitter) {
            return self.add_exactly_in_vectors(emitter);
        }
        let step = if self.batches.row.width == 1 && self.touched.is_none() { UNROLLED } else { 1 };
        let carries = self.resume(emitter);
        let last =
            emitter.sweep(Sweep::new(self.count, step, None), carries, &mut |emitter, first, count, mut carries| {
                self.prefetch_after(emitter, first, count);
                for update in 0..count as i64 {
                    let slot = emitter.indices.offset(first, update);
                    self.apply_one(emitter, slot, &mut carries);
                }
                carries
            });
        self.suspend(emitter, &last);
    }

    /// What a loop over slots carries: the number of touched rows, if those are listed.
    fn resume(&self, emitter: &mut Emitter) -> Vec<Value> {
        self.touched.iter().map(|touched| load_index(emitter, touched.count)).collect()
    }

    fn suspend(&self, emitter: &mut Emitter, carries: &[Value]) {
        self.touched.iter().zip(carries).for_each(|(touched, &count)| emitter.b.store(at(touched.count), count));
    }

    /// Fetches ahead for a step of `count` slots. The last steps fetch the first rows again, since the next batch has no
    /// addresses yet.
    fn prefetch_after(&self, emitter: &mut Emitter, first: Expr, count: usize) {
        let later = emitter.indices.offset(first, UPDATES_AHEAD as i64);
        let later = emitter.indices.divide(later, BATCH as i64).1;
        for update in (0..count as i64).filter(|_| self.batches.is_distant && self.count == BATCH) {
            let slot = emitter.indices.offset(later, update);
            self.prefetch(emitter, slot);
        }
    }

    fn prefetch(&self, emitter: &mut Emitter, slot: Expr) {
        let (address, node) = (self.address(emitter, slot), &emitter.graph[self.batches.formula.root]);
        let last = self.batches.row_bytes.min(FETCHED_LINES * CACHE_LINE) - node.dtype.size();
        // A row of one element, or of one sum and its error, lies within a line.
        let last = if self.batches.row.width == 1 { 0 } else { last };
        (0..last).step_by(CACHE_LINE).chain([last]).for_each(|offset| emitter.b.prefetch(address, offset as i32));
    }

    fn apply_one(&self, emitter: &mut Emitter, slot: Expr, carries: &mut [Value]) {
        let (batches, root) = (self.batches, self.batches.formula.root);
        let (node, mut address) = (&emitter.graph[root], self.address(emitter, slot));
        emitter.lanes = 1;
        if let Some(touched) = self.touched {
            [address, carries[0]] = touched.find(emitter, address, carries[0]);
        }
        let mut point = self.point(emitter.indices, slot);
        let compute = |emitter: &mut Emitter, columns: Expr, mask: Mask| match batches.row.width {
            1 => self.value(emitter, slot),
            _ => {
                batches.place(emitter.indices, &batches.columns, columns, &mut point);
                emitter.value(node.operands[1], &point, mask)
            }
        };
        batches.row.for_each_with(emitter, node.dtype, compute, |emitter, columns, values, mask| match self.touched {
            Some(touched) => touched.add(emitter, address, columns, values, mask),
            None => point::combine(emitter, root, address, columns, values, mask),
        });
    }

    fn is_worth_vectors(&self, emitter: &Emitter) -> bool {
        matches!(emitter.graph[self.batches.formula.root].op, Op::Scatter(_, Combine::AddExactly))
            && self.is_long_and_single()
            && self.batches.choices >= SELDOM_EQUAL
            && emitter.b.width() >= 64 * SIDE_BY_SIDE
    }

    fn is_long_and_single(&self) -> bool {
        (self.batches.row.width, self.count) == (1, BATCH) && self.batches.formula.points() >= LONG_SCATTER
    }

    /// An exact sum takes seven additions, so a few updates share them unless two of those meet.
    fn add_exactly_in_vectors(&self, emitter: &mut Emitter) {
        emitter.for_each(Sweep::new(self.count, SIDE_BY_SIDE, None), |emitter, first, count| {
            self.prefetch_after(emitter, first, count);
            let slots = Vec::from_iter((0..count as i64).map(|update| emitter.indices.offset(first, update)));
            emitter.lanes = count;
            let (all, terms) = self.vectors(emitter, first);
            let b = &mut emitter.b;
            let [next, opposite] = [[1, 2, 3, 0], [2, 3, 0, 1]].map(|rotation| {
                let rotated = b.shuffle(all, all, &rotation);
                b.compare(Comparison::Eq, all, rotated)
            });
            let meet = b.binary(Binary::Or, next, opposite);
            b.begin_if(meet);
            slots.iter().for_each(|&slot| self.apply_one(emitter, slot, &mut []));
            emitter.b.begin_else(&[]);

            let addresses = Vec::from_iter(slots.iter().map(|&slot| at(self.address(emitter, slot))));
            let b = &mut emitter.b;
            let pairs = Vec::from_iter(addresses.iter().map(|&pair| b.load(pair, Type { kind: Kind::F64, lanes: 2 })));
            // With the even updates in one vector and the odd ones in another, no later shuffle crosses a half.
            let [even, odd] = [0, 1].map(|update| {
                b.assemble(Kind::F64, &[0, 1, 2, 3].map(|lane| Some((pairs[update + lane / 2 * 2], lane % 2))))
            });
            let mut sums = INTERLEAVED.map(|pattern| b.shuffle(even, odd, &pattern));
            wide::add(b, DType::F64, &mut sums, terms);
            let halves = INTERLEAVED.map(|pattern| b.shuffle(sums[0], sums[1], &pattern));
            for (update, &address) in addresses.iter().enumerate() {
                let pair = b.assemble(Kind::F64, &[0, 1].map(|lane| Some((halves[update % 2], update / 2 * 2 + lane))));
                b.store(address, pair);
            }
            b.end_if(&[]);
        });
    }

    /// Whether it is worth the code to look for *runs*: neighbouring updates of one element, as sorted positions give.
    fn may_have_runs(&self, emitter: &Emitter) -> bool {
        let node = &emitter.graph[self.batches.formula.root];
        matches!(node.op, Op::Scatter(_, Combine::Join(_) | Combine::AddExactly))
            && self.is_long_and_single()
            && node.dtype.size() >= 4
    }

    /// Whether two or more of a few slots have the same address as the next.
    fn has_runs(&self, emitter: &mut Emitter) -> Value {
        let mut ends = emitter.b.index(0);
        for first in (0..BATCH - 1).step_by(BATCH / RUN_SAMPLES + 1) {
            let [this, next] = [first, first + 1].map(|slot| {
                let slot = emitter.indices.constant(slot as i64);
                self.address(emitter, slot)
            });
            let differs = emitter.b.compare(Comparison::Ne, this, next);
            ends = emitter.b.binary(Binary::Add, ends, differs);
        }
        let all_but_one = emitter.b.index(RUN_SAMPLES as i64 - 1);
        emitter.b.compare(Comparison::Lt, ends, all_but_one)
    }

    /// Passes an element from each update of its run to the next in registers. Through memory, each would wait several
    /// times as long. Nothing branches on the end of a run, which cannot be predicted.
    fn apply_runs(&self, emitter: &mut Emitter) {
        let root = self.batches.formula.root;
        let (node, words) = (&emitter.graph[root], self.batches.row_bytes / emitter.graph[root].dtype.size());
        let nowhere = self.write_sources(emitter);
        emitter.lanes = 1;
        let places = Vec::from_iter((0..words).map(|word| emitter.indices.constant(word as i64)));
        let held = vec![emitter.zero(node.dtype); words];
        emitter.sweep(Sweep::new(self.count, UNROLLED, None), held, &mut |emitter, first, count, mut held| {
            for update in 0..count as i64 {
                let slot = emitter.indices.offset(first, update);
                let access = emitter.access(self.sources, slot, size_of::<u64>(), Mask::ONE);
                let [source, number] =
                    [Kind::Index, Kind::I64].map(|kind| emitter.b.load(access, Type { kind, lanes: 1 }));
                let continues = emitter.b.compare(Comparison::Eq, number, nowhere);
                for (held, &place) in held.iter_mut().zip(&places) {
                    let stored = emitter.load_at(source, node.dtype, place, Mask::ONE);
                    *held = emitter.b.select(continues, *held, stored);
                }
                let (address, value) = (self.address(emitter, slot), self.value(emitter, slot));
                match node.op {
                    Op::Scatter(_, Combine::Join(monoid)) => held[0] = emitter.join(root, monoid, held[0], value),
                    _ => wide::add(&mut emitter.b, node.dtype, &mut held, value),
                }
                for (&held, &place) in held.iter().zip(&places) {
                    emitter.store_now(address, node.dtype, place, held, Mask::ONE);
                }
            }
            held
        });
    }

    /// Writes where each update finds its element. For one that continues a run, that is the address which this gives, of
    /// memory that no update writes.
    fn write_sources(&self, emitter: &mut Emitter) -> Value {
        let (nowhere, null) = (emitter.b.convert(self.addresses, Kind::I64), emitter.b.index(0));
        let before = emitter.add_constant(self.addresses, -(size_of::<u64>() as i64));
        emitter.b.store(at(before), null);
        emitter.lanes = emitter.b.width() / 64;
        emitter.for_each(Sweep::new(self.count, emitter.lanes, None), |emitter, slot, _| {
            let [own, earlier] =
                [self.addresses, before].map(|start| emitter.load_at(start, DType::I64, slot, Mask::ALL));
            let continues = emitter.b.compare(Comparison::Eq, own, earlier);
            let sources = emitter.b.select(continues, nowhere, own);
            emitter.store_now(self.sources, DType::I64, slot, sources, Mask::ALL);
        });
        nowhere
    }
}
