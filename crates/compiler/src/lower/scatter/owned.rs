//! Tasks that share the array of a scatter. Each looks through all the positions, and applies those in its own range.

use super::batches::{Batch, SPARE_BYTES};
use super::{at, load_index};
use crate::loop_ir::{Access, Binary, Comparison, Kind, Value};
use crate::lower::emitter::Emitter;
use crate::lower::kernel::{Scratch, TASK};
use crate::lower::sweep::Sweep;
use crate::tuning::{BATCH, UNROLLED, UPDATES_AHEAD};

/// The range of the array's elements that a task owns. A row belongs to the owner of its first element.
pub(super) struct Owned {
    start: Value,
    length: Value,
    /// Scratch memory for the slots of a batch that are the task's own.
    list: Value,
}

impl Owned {
    pub fn new(emitter: &mut Emitter, length: usize, scratch: &mut Scratch) -> Owned {
        let start = emitter.window(emitter.b.parameter(TASK), length).start;
        let (start, length) = (emitter.b.convert(start, Kind::I64), emitter.b.constant(Kind::I64, length as u64));
        Owned { start, length, list: scratch.take(emitter, (BATCH + UPDATES_AHEAD) * size_of::<u64>()) }
    }

    pub fn apply(&self, emitter: &mut Emitter, batch: &Batch) {
        // Applying a single element to spare memory costs no more than taking it off the list would.
        let is_listed = batch.batches.row.width > 1 || batch.touched.is_some();
        // So many updates go there that each slot needs a place of its own, or they would wait for each other.
        let (elsewhere, step) = match is_listed {
            true => (emitter.b.lanes(Kind::I64, &vec![0; emitter.lanes]), 0),
            false => (batch.spare, emitter.lanes * SPARE_BYTES),
        };
        // Where the positions are sorted, a task passes over most batches.
        let has_any = self.write_addresses(emitter, batch, elsewhere, step);
        emitter.b.begin_if(has_any);
        if batch.batches.row.width == 1 {
            let vectors = Sweep::new(batch.count, emitter.lanes, None);
            emitter.for_each(vectors, |emitter, slot, count| batch.write_values(emitter, slot, count));
        }
        if is_listed {
            let end = self.list_slots(emitter, batch);
            let first = load_index(emitter, self.list);
            for offset in (0..UPDATES_AHEAD).map(|entry| (entry * size_of::<u64>()) as i32) {
                emitter.b.store(Access { offset, ..at(end) }, first);
            }
            batch.apply_listed(emitter, self.list, end);
        } else {
            batch.apply_all(emitter);
        }
        emitter.b.end_if(&[]);
    }

    /// Writes `elsewhere` for the updates that are not the task's own, and moves it on by `step` for each vector.
    /// Gives a mask that is empty only if none is.
    fn write_addresses(&self, emitter: &mut Emitter, batch: &Batch, elsewhere: Value, step: usize) -> Value {
        let none = emitter.b.lanes(Kind::Mask64, &vec![0; emitter.lanes]);
        let vectors = Sweep::new(batch.count, emitter.lanes, None);
        emitter.sweep(vectors, vec![none, elsewhere], &mut |emitter, slot, count, carries| {
            let (positions, inside) = batch.targets(emitter, slot, count);
            let distances = emitter.b.binary(Binary::Sub, positions, self.start);
            let is_own = emitter.b.compare(Comparison::LtUnsigned, distances, self.length);
            let is_own = emitter.b.binary(Binary::And, is_own, inside);
            batch.write_addresses(emitter, slot, positions, is_own, carries[1]);
            let further = emitter.with_constant(Binary::Add, carries[1], step as i64);
            vec![emitter.b.binary(Binary::Or, carries[0], is_own), further]
        })[0]
    }

    /// Lists the slots whose address is not 0, and gives the end of the list. A branch on each would often be mispredicted,
    /// so every slot is written, and the next overwrites it unless it counts.
    fn list_slots(&self, emitter: &mut Emitter, batch: &Batch) -> Value {
        emitter.sweep(Sweep::new(batch.count, UNROLLED, None), vec![self.list], &mut |emitter, first, count, end| {
            let mut end = end[0];
            for update in 0..count {
                let slot = emitter.indices.offset(first, update as i64);
                let (address, number, null) = (batch.address(emitter, slot), emitter.scalar(slot), emitter.b.index(0));
                emitter.b.store(at(end), number);
                let counts = emitter.b.compare(Comparison::Ne, address, null);
                let step = emitter.with_constant(Binary::Mul, counts, size_of::<u64>() as i64);
                end = emitter.b.binary(Binary::Add, end, step);
            }
            vec![end]
        })[0]
    }
}
