//! For scatters.

/// A scatter can widen just the rows that it touches. Finding a row among those costs as much as widening this many bytes
/// of the whole array.
pub(crate) const COST_OF_POSITION: usize = 20;
/// Grouping takes some ten cycles for each position. That pays from rows of this many bytes.
pub(crate) const GROUPED_ROW_BYTES: usize = 128;
/// And in an array of over this many, whose wide copy would not stay in L2.
pub(crate) const GROUPED_BYTES: usize = 128 << 10;
/// Counting the updates of one row, even if it has none, costs as much as writing this many elements.
pub(crate) const COST_OF_GROUP: usize = 4;
/// The vectors of a row that take in its group at a time. Their wide sums fill eight registers.
pub(crate) const GROUP_VECTORS: usize = 4;
/// From this cost, `f32` updates are computed in full vectors and then halved for their `f64` sums.
pub(crate) const HALVED_COST: usize = 32;
/// The updates that are computed in vectors and then applied one by one. They stay in L1, and outweigh the end of a loop
/// whose length cannot be predicted.
pub(crate) const BATCH: usize = 256;
/// A task whose part of the array has this many bytes fetches the rows that it is about to update.
pub(crate) const DISTANT_BYTES: usize = 256 << 10;
/// It does so this many updates ahead, which is about the time that L3 takes.
pub(crate) const UPDATES_AHEAD: usize = 16;
/// The most lines of a row that it asks for. The processor then follows the row by itself.
pub(crate) const FETCHED_LINES: usize = 4;
/// The updates from which a scatter repays the code that keeps a run of them in registers, or adds several at once.
pub(crate) const LONG_SCATTER: usize = 4096;
/// Among this many places, neighbouring updates seldom meet.
pub(crate) const SELDOM_EQUAL: usize = 64;
/// The neighbours in a batch that are compared to find whether it has runs.
pub(crate) const RUN_SAMPLES: usize = 8;
/// Fewer positions than this are applied as they are computed.
pub(crate) const SHORTEST_BATCH: usize = 32;
/// The least part of an array that a task has to itself, beside parts that other threads write.
pub(crate) const SEPARATE_BYTES: usize = 512;
/// The least part that repays a task for looking through all the positions to find its own.
pub(crate) const OWNED_BYTES: usize = 256 << 10;
/// A scatter's work counts every operation as scalar, which is about this many times too much.
pub(crate) const SCATTER_LANES: usize = 4;
/// A batch of so many arrays that take the same positions is turned into rows, if each element gets a few updates.
pub(crate) const BATCH_IN_ROWS: std::ops::RangeInclusive<usize> = 3..=32;
