//! For the graph, the index algebra and the memory plan.

use super::CACHE_LINE;

/// A smaller matrix stays in L1, where a load across two cache lines costs little, so it gets no aligned copy.
pub(crate) const MIN_ALIGNED_BYTES: usize = 32 << 10;
/// All the aligned copies of a program together. More would not stay in L2.
pub(crate) const MAX_ALIGNED_BYTES: usize = 1 << 20;
/// The longest rows of a matrix whose copy is transposed. With longer ones, summing the lanes is the smaller part.
pub(crate) const MAX_TRANSPOSED_ROW: usize = 64;
/// And the fewest, which are the lanes of its columns.
pub(crate) const MIN_TRANSPOSED_ROWS: usize = 8;
/// The passes of a loop from which such a copy pays for itself several times over. A `while` is taken to make as many.
pub(crate) const MANY_PASSES: usize = 16;
/// The most steps of an elementwise loop that are written out together. More would save little more of its traffic.
pub(crate) const UNROLLED_STEPS: usize = 8;
/// The most cycles that those steps may take one after another. The processor cannot overlap longer chains.
pub(crate) const UNROLLED_CYCLES: usize = 200;
/// A map of fewer rows would leave most lanes idle, and becomes a loop.
pub(crate) const MIN_MAP_LENGTH: usize = 4;
/// The most elements of one array in a map's body, since each takes a register.
pub(crate) const MAX_LANE_ARRAY: usize = 64;
/// The most of all its arrays together, since the code for each element is written out.
pub(crate) const MAX_LANE_ELEMENTS: usize = 8192;
/// The most elements of a carry that stays in registers although it is written at a position that varies. That takes a
/// choice for each element, and for more a scatter to memory is quicker.
pub(crate) const PICKED_ELEMENTS: usize = 8;
/// The most bytes that one lane keeps in memory. Those of a whole vector of lanes then stay in L2.
pub(crate) const MAX_LANE_BYTES: usize = 16 << 10;
/// The fewest elements of a small array that gain by sharing a vector.
pub(crate) const MIN_BUNDLED: usize = 3;
/// The passes from which a loop over small arrays repays passing them to a function of its own and back.
pub(crate) const MIN_OUTLINED_PASSES: usize = 8;
/// The longest row that a Fourier transform writes over. A longer one may be cut up, and would have to be copied whole.
pub(crate) const LONGEST_ROW_IN_PLACE: usize = 1 << 13;
/// The cycles that each element then takes to be stored, loaded and shuffled, there and back.
pub(crate) const CYCLES_TO_PASS_ELEMENT: usize = 4;
/// Up to this many pieces, a concatenation tests for each element which piece it is in. More are copied one by one.
pub(crate) const CHOSEN_PIECES: usize = 4;
/// Up to this many elements, those tests are settled while compiling, however many pieces there are.
pub(crate) const UNROLLED_SIZE: usize = 64;
/// A function of gathered elements is applied to their table instead if it costs this much, which is more than gathering
/// from a second table would.
pub(crate) const TABULATED_COST: usize = 16;
/// And if the gather is this many times as large as the table.
pub(crate) const TABULATED_REPEATS: usize = 2;
/// The most nodes that are looked at to prove that one check cannot fail, which keeps compiling linear.
pub(crate) const MOST_VISITS: usize = 200;
/// The most operations that are looked through to find that an array of indices is a linear function of its position.
pub(crate) const AFFINE_DEPTH: usize = 12;
/// The greatest weight of an index at which a node is inlined. Storing the node costs less than so many divisions, and
/// starts the index afresh.
pub(crate) const MAX_INDEX_WEIGHT: usize = 40;
/// Added to a slot of whole pages, so that arrays that a loop walks together do not compete for the same places in L1.
pub(crate) const SLOT_SKEW: usize = 5 * CACHE_LINE;
/// About the memory of an entry of the state's journal besides its bytes, and the bytes that are copied in the time
/// that it takes.
pub(crate) const RECORD_COST: usize = 256;
/// A sort that moves several arrays gives way to finding positions alone, on an axis this long, if at most one of so
/// many is read.
pub(crate) const SELECTED_TOGETHER: [usize; 2] = [8, 2];
/// The same for one array, which sorts several times as fast, since it needs no positions.
pub(crate) const SELECTED_ALONE: [usize; 2] = [2048, 16];
/// The longest row whose ranks are counted in generated code. The code grows with the square of this.
pub(crate) const COUNTED_LENGTH: usize = 20;
/// The rows from which that repays compiling it.
pub(crate) const COUNTED_ROWS: usize = 128;
/// The most updates that a `select` is moved into. Each is looked through and made again, so this keeps the time linear.
pub(crate) const MOST_GUARDED_UPDATES: usize = 8;
