//! Wide sums for just the rows that a scatter touches, in a list in scratch memory.
//!
//! The array itself is the list's index: once a row is listed, its first bytes hold the number of its entry. Those of any
//! other row may happen to look like such a number, so an entry also holds the address of its row, which settles the
//! matter. At the end each sum is rounded and written back. So a row is visited twice, and nothing is cleared.

use tracelift_ir::DType;

use super::pieces::Row;
use super::{at, load_index, wide};
use crate::index::Expr;
use crate::loop_ir::{Binary, Comparison, Kind, Value};
use crate::lower::emitter::Emitter;
use crate::lower::kernel::Scratch;
use crate::lower::mask::Mask;
use crate::tuning::UPDATES_AHEAD;

const WORD: usize = size_of::<u64>();

pub(super) struct Touched {
    dtype: DType,
    row: Row,
    /// Each entry is an address, a row of sums, and for `f64` a row of errors. Entry 0 belongs to no row.
    entries: Value,
    /// Where the number of entries waits between batches.
    pub count: Value,
}

impl Touched {
    pub fn new(emitter: &mut Emitter, dtype: DType, row: Row, most: usize, scratch: &mut Scratch) -> Touched {
        let count = scratch.take(emitter, WORD);
        let touched = Touched { dtype, row, entries: count, count };
        Touched {
            entries: scratch.take(emitter, (1 + most + UPDATES_AHEAD).saturating_mul(touched.entry_bytes())),
            ..touched
        }
    }

    /// Empties the list.
    pub fn begin(&self, emitter: &mut Emitter) {
        let [null, one] = [0, 1].map(|number| emitter.b.index(number));
        emitter.b.store(at(self.entries), null);
        emitter.b.store(at(self.count), one);
    }

    /// The entry of the row at an address, which is added to the `count` that there are if it has none, and their number then.
    pub fn find(&self, emitter: &mut Emitter, address: Value, count: Value) -> [Value; 2] {
        let (start, zero) = (emitter.indices.constant(0), emitter.b.index(0));
        let number = emitter.load_at(address, DType::I32, start, Mask::ONE);
        let number = emitter.b.convert(number, Kind::Index);
        let is_number = emitter.b.compare(Comparison::LtUnsigned, number, count);
        let number = emitter.b.select(is_number, number, zero);
        let old = self.entry(emitter, number);
        let owner = load_index(emitter, old);
        let is_new = emitter.b.compare(Comparison::Ne, owner, address);

        emitter.b.begin_if(is_new);
        let new = self.entry(emitter, count);
        emitter.b.store(at(new), address);
        self.row.for_each(emitter, |emitter, columns, mask| {
            let elements = emitter.load_at(address, self.dtype, columns, mask);
            let sums = wide::begin(&mut emitter.b, self.dtype, elements);
            self.store(emitter, new, columns, &sums, mask);
        });
        let number = emitter.b.convert(count, Kind::I32);
        emitter.store_now(address, DType::I32, start, number, Mask::ONE);
        let more = emitter.add_constant(count, 1);
        emitter.b.begin_else(&[new, more]);
        emitter.b.end_if(&[old, count]).try_into().expect("the branch has two results")
    }

    pub fn add(&self, emitter: &mut Emitter, entry: Value, columns: Expr, terms: Value, mask: Mask) {
        let mut sums = self.load(emitter, entry, columns, mask);
        wide::add(&mut emitter.b, self.dtype, &mut sums, terms);
        self.store(emitter, entry, columns, &sums, mask);
    }

    /// Writes each sum to its row.
    pub fn end(&self, emitter: &mut Emitter) {
        let (count, step) = (load_index(emitter, self.count), self.entry_bytes() as i64);
        let (first, end) = (emitter.add_constant(self.entries, step), self.entry(emitter, count));
        let (entry, _) = emitter.b.begin_for(first, end, step, &[]);
        // Beyond the last entry this asks for any line, which does no harm.
        let later = emitter.add_constant(entry, UPDATES_AHEAD as i64 * step);
        let later = load_index(emitter, later);
        emitter.b.prefetch(later, 0);
        let address = load_index(emitter, entry);
        self.row.for_each(emitter, |emitter, columns, mask| {
            let sums = self.load(emitter, entry, columns, mask);
            let totals = wide::end(&mut emitter.b, self.dtype, &sums);
            emitter.store_now(address, self.dtype, columns, totals, mask);
        });
        emitter.b.end_for(&[]);
    }

    /// The number of `f64` in a wide sum.
    fn words(&self) -> usize {
        if self.dtype == DType::F64 { 2 } else { 1 }
    }

    fn entry_bytes(&self) -> usize {
        WORD * (1 + self.words() * self.row.width)
    }

    fn entry(&self, emitter: &mut Emitter, number: Value) -> Value {
        let offset = emitter.with_constant(Binary::Mul, number, self.entry_bytes() as i64);
        emitter.b.binary(Binary::Add, self.entries, offset)
    }

    fn load(&self, emitter: &mut Emitter, entry: Value, columns: Expr, mask: Mask) -> Vec<Value> {
        let word = |word: usize| {
            let place = emitter.indices.offset(columns, (1 + word * self.row.width) as i64);
            emitter.load_at(entry, DType::F64, place, mask)
        };
        (0..self.words()).map(word).collect()
    }

    fn store(&self, emitter: &mut Emitter, entry: Value, columns: Expr, sums: &[Value], mask: Mask) {
        for (word, &value) in sums.iter().enumerate() {
            let place = emitter.indices.offset(columns, (1 + word * self.row.width) as i64);
            emitter.store_now(entry, DType::F64, place, value, mask);
        }
    }
}
