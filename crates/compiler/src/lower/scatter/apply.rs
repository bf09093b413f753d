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

    /// Whether all but one of a few slots have the same address as the next.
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
        let two = emitter.b.index(2);
        emitter.b.compare(Comparison::Lt, ends, two)
    }

    /// Keeps an element in registers for as long as its run lasts. Through memory, each update would wait several times
    /// as long for the one before.
    fn apply_runs(&self, emitter: &mut Emitter) {
        let root = self.batches.formula.root;
        let (node, words) = (&emitter.graph[root], self.batches.row_bytes / emitter.graph[root].dtype.size());
        emitter.lanes = 1;
        let places = Vec::from_iter((0..words).map(|word| emitter.indices.constant(word as i64)));
        // The carries are an address, and what is to be stored there.
        let take = |emitter: &mut Emitter, address: Value| {
            let elements = places.iter().map(|&place| emitter.load_at(address, node.dtype, place, Mask::ONE));
            Vec::from_iter([address].into_iter().chain(elements))
        };
        let put_back = |emitter: &mut Emitter, held: &[Value]| {
            for (&place, &element) in places.iter().zip(&held[1..]) {
                emitter.store_now(held[0], node.dtype, place, element, Mask::ONE);
            }
        };
        let first = self.address(emitter, places[0]);
        let held = take(emitter, first);
        let held = emitter.sweep(Sweep::new(self.count, 1, None), held, &mut |emitter, slot, _, held| {
            let address = self.address(emitter, slot);
            let is_new = emitter.b.compare(Comparison::Ne, address, held[0]);
            emitter.b.begin_if(is_new);
            put_back(emitter, &held);
            let taken = take(emitter, address);
            emitter.b.begin_else(&taken[1..]);
            let (mut elements, value) = (emitter.b.end_if(&held[1..]), self.value(emitter, slot));
            match node.op {
                Op::Scatter(_, Combine::Join(monoid)) => elements[0] = emitter.join(root, monoid, elements[0], value),
                _ => wide::add(&mut emitter.b, node.dtype, &mut elements, value),
            }
            [address].into_iter().chain(elements).collect()
        });
        put_back(emitter, &held);
    }
}
