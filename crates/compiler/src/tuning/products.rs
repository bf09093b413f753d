//! For matrix products.

use super::STREAMS;

/// A product of so few rows is bound by the loads of its right operand, which therefore gains by being aligned.
pub(crate) const FEW_ROWS: usize = 4;
/// The places that a product of few rows reads its matrix in at once. On a Zen 3, four take in a third more than one.
pub(crate) const RUNS: usize = 4;
/// How many bytes ahead it asks for each.
pub(crate) const FETCHED_AHEAD: usize = 768;
/// The fewest bytes of an array that a pass of its innermost loop must read, to ask for more of it in that loop.
pub(crate) const FETCHED_BYTES: usize = 16;
/// The terms that it takes at a time if its sums need several passes over them.
pub(crate) const PASSED_TERMS: usize = 384;
/// The most rounds through its strands that it writes out so that a group of terms ends with a pass of its loop.
pub(crate) const MOST_ROUNDS: usize = 7;
/// The most cost of a term that is no more than loads, a cast and a multiply-add, and of one step in unpacking a matrix.
pub(crate) const WIDENING_COST: usize = 6;
/// The fewest rows in a tile of a kernel that holds a product, which packs its right operand again for each tile.
pub(crate) const PRODUCT_ROWS: usize = 64;
/// The longest stretch of the contraction that is done at once. A register tile's rows of the left operand then stay in
/// L1.
pub(crate) const PACKED_DEPTH: usize = 512;
/// The stretch when the right operand streams from memory unpacked: as many rows as the CPU fetches ahead in.
pub(crate) const STREAMED_DEPTH: usize = STREAMS;
/// The bytes of the sums that such a product loads and stores for each stretch, which must stay in L1.
pub(crate) const STREAMED_SUM_BYTES: usize = 16 << 10;
/// A right operand that spans no more than this is read where it lies, since packing would not bring it nearer.
pub(crate) const UNPACKED_BYTES: usize = 64 << 10;
/// Unless its rows are no whole number of vectors, and more rows of tiles than this read it.
pub(crate) const UNALIGNED_TILES: usize = 16;
/// A loop fetches the next slice that it will multiply by only if so many fit in L2, so that it evicts nothing in use.
pub(crate) const FETCHED_SLICES: usize = 8;
/// The most rows of a job whose partial sums wait in scratch memory. With this many, packing costs little.
pub(crate) const JOB_ROWS: usize = 256;
/// The fewest rows that such a job is cut to for the sake of threads, if its right operand needs no packing.
pub(crate) const FEWEST_JOB_ROWS: usize = 48;
/// The most strips that share the fetching of the next panel. Each then asks for it slowly enough for any memory.
pub(crate) const FETCHING_STRIPS: usize = 8;
/// The most rows of a register tile, each of which needs an address in a general register.
pub(crate) const REGISTER_TILE_ROWS: usize = 12;
/// The elements that are added to a row of sums in scratch memory, so that the rows do not compete for places in L1.
pub(crate) const SUM_SKEW: usize = 16;
/// The most cost of an epilogue that is written out for each sum of a tile. A longer one would mean much code, and
/// spills.
pub(crate) const TILE_EPILOGUE_COST: usize = 14;
/// The strips of a transposed left operand that are packed together, so that each cache line is read once.
pub(crate) const PACKED_STRIPS: usize = 8;
/// The most rows of a register tile whose left operand is read through a table of offsets, which takes two more general
/// registers.
pub(crate) const OFFSET_TILE_ROWS: usize = 8;
/// The lanes of `f32` in the widest vectors, by which the graph lays out a convolution for every machine.
pub(crate) const WIDEST_LANES: usize = 16;
/// With fewer output channels across the lanes, the idle lanes cost a convolution more than copying its windows would.
pub(crate) const FEWEST_OUTPUTS: usize = WIDEST_LANES * 3 / 4;
/// Images with fewer pixels make too few columns of a convolution's product, so those of a batch are set side by side.
pub(crate) const WIDE_IMAGE: usize = 32;
/// Likewise for its rows. A product for each image packs the filter again, but finds the padded image in the cache.
pub(crate) const TALL_IMAGE: usize = JOB_ROWS;
/// The most views that are looked through to find the layout of a matrix, or of a convolution's images.
pub(crate) const LAYOUT_DEPTH: usize = 12;
/// Smaller images are copied to pad them, since a frame takes a kernel for each of its sides.
pub(crate) const FRAMED_BYTES: usize = 32 << 10;
/// Pixels that lie a multiple of so many bytes apart leave the windows of a tile too few places in L1.
pub(crate) const CROWDED_PITCH: usize = 1024;
/// The multiply-adds of a product from which a longer loop, with four terms in a pass, repays its compiling.
pub(crate) const UNROLLED_PRODUCT: usize = 1 << 23;
/// The fewest terms of such a loop.
pub(crate) const UNROLLED_DEPTH: usize = 64;
/// The most taps of a window that are written out in one pass.
pub(crate) const WRITTEN_TAPS: usize = 9;
