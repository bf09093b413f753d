//! The vector instructions of the quicksort, the networks and the filters, for 32-bit and 64-bit words.

mod avx2;
mod avx512;

pub(super) use avx2::Avx2;
pub(super) use avx512::Avx512;

/// Operations on vectors of unsigned words. A value of this type proves that the CPU has them.
pub(super) trait Lanes: Copy {
    type Word: Copy + Ord + Default;
    type Vector: Copy;
    /// The number of words in a vector.
    const COUNT: usize;

    /// Calls `run` from a function that may use these instructions, so that what is inlined there does.
    fn enable<R>(self, run: impl FnOnce() -> R) -> R;

    fn splat(self, word: Self::Word) -> Self::Vector;
    /// The first vector of `words`, which must fill it.
    fn load(self, words: &[Self::Word]) -> Self::Vector;
    /// The first vector of `words`, padded with the largest word.
    fn load_padded(self, words: &[Self::Word]) -> Self::Vector;
    /// Writes as many lanes as fit.
    fn store_some(self, vector: Self::Vector, words: &mut [Self::Word]);
    /// Writes the lanes whose bit is set in `is_high` to the end of `room`, and the others in order to its start.
    /// The rest of `room`, whose length is one vector or at least two, may be overwritten.
    fn store_parted(self, vector: Self::Vector, is_high: u32, room: &mut [Self::Word]);
    /// The lanes whose bit is set in `is_kept`, in order, and then any words.
    fn compress(self, vector: Self::Vector, is_kept: u32) -> Self::Vector;
    /// A bit for each lane in which `x < y`.
    fn less(self, x: Self::Vector, y: Self::Vector) -> u32;
    /// The lanewise minimum and maximum, changing places in the `reversed` lanes.
    fn order(self, x: Self::Vector, y: Self::Vector, reversed: u32) -> [Self::Vector; 2];
    /// The lanewise order of two words, and of their tags, which move with them and decide a tie. No tag has its top bit.
    fn order_tagged(self, words: [Self::Vector; 2], tags: [Self::Vector; 2]) -> [[Self::Vector; 2]; 2];
    /// Moves each lane `i` to `i ^ bits`.
    fn shuffle(self, vector: Self::Vector, bits: usize) -> Self::Vector;
    /// The lanes of `x` and `y` in turn.
    fn interleave(self, x: Self::Vector, y: Self::Vector) -> [Self::Vector; 2];
}
