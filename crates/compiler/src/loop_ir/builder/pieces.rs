//! Stores of a few neighbouring lanes, as one or two shorter vectors.
//!
//! AVX2 has a masked store, but on AMD's processors it takes as long as a dozen plain ones, and it has none for narrow
//! elements. So 7 lanes are stored as those from 0 to 3 and those from 3 to 6.

use smallvec::SmallVec;

use super::Builder;
use crate::loop_ir::{Access, Type, Value};

impl Builder {
    /// Like [`Builder::store`], without the mask if that is quicker.
    pub fn store_in_pieces(&mut self, access: Access, value: Value) {
        let Type { kind, lanes } = self.ty(value);
        let Some([first, count]) = self.stored_run(access, lanes) else { return self.store(access, value) };
        let head = 1 << count.ilog2();
        let tail = match count - head {
            // Fewer than four bytes would go one by one.
            2 if access.storage.size(kind) == 1 => head,
            rest => rest.next_power_of_two(),
        };
        let pieces = [(first, head), (first + count - tail, tail)];
        for (start, length) in pieces.into_iter().take(if count == head { 1 } else { 2 }) {
            let sources: SmallVec<[_; 8]> = (start..start + length).map(|lane| Some((value, lane))).collect();
            let piece = if length == 1 { self.extract(value, start) } else { self.assemble(kind, &sources) };
            let offset = access.offset + (start * access.storage.size(kind)) as i32;
            self.store(Access { offset, mask: None, ..access }, piece);
        }
    }

    /// The first lane that a store writes and their number, if its mask is known and has no gap.
    fn stored_run(&self, access: Access, lanes: usize) -> Option<[usize; 2]> {
        let mask = access.mask.filter(|&mask| self.ty(mask).lanes == lanes)?;
        (self.width == 256 && access.positions.is_none() && lanes > 1).then_some(())?;
        let bits =
            (0..lanes).try_fold(0_u32, |bits, lane| Some(bits | u32::from(self.lane(mask, lane)? != 0) << lane))?;
        let (first, count) = (bits.trailing_zeros(), bits.count_ones());
        (count > 0 && bits >> first == (1 << count) - 1).then_some([first as usize, count as usize])
    }
}
