//! For shaping the loops of a kernel.

use super::PARALLEL_WORK;

/// An axis up to this length is written out, so that a value that does not vary along it is computed once.
pub(crate) const UNROLLED: usize = 4;
/// The most cost that the copies of an unrolled loop's body may add up to.
pub(crate) const UNROLLED_CODE: usize = 1200;
/// The same for a loop that is cut into segments, such as the edges and the interior of a stencil.
pub(crate) const CUT_CODE: usize = 3000;
/// The same for copies that spare only a few masks or shuffles, which matter little beside a costlier body.
pub(crate) const CHEAP_CODE: usize = 300;
/// The independent running sums that keep an adder busy.
pub(crate) const CHAINS: usize = 4;
/// The most that fit in registers beside their operands.
pub(crate) const MAX_CHAINS: usize = 16;
/// The points from which a nest's operands outgrow the core's own cache.
pub(crate) const STREAMED_POINTS: usize = 1 << 17;
/// And those from which they outgrow the shared one.
pub(crate) const UNCACHED_POINTS: usize = 1 << 23;
/// The fewest rows that a fold across rows takes in before it stores its results, to outweigh loading them again.
pub(crate) const CHAINED_ROWS: usize = 4;
/// The most rows of a tile in a kernel that takes its rows at run time. Those that fill no tile go one by one.
pub(crate) const VARYING_TILE_ROWS: usize = 8;
/// Enough tasks for each thread that one which is held up delays the others little.
pub(crate) const TASKS_PER_THREAD: usize = 8;
/// Up to this work for each thread, a kernel in a loop is one task for each, so that rows never change cores.
pub(crate) const SETTLED_WORK: usize = 32 * PARALLEL_WORK;
/// The work of a kernel that takes about half a microsecond, and gains nothing from the widest vectors.
pub(crate) const BRIEF_WORK: usize = PARALLEL_WORK / 10;
/// The passes that a `while` inside a map is taken to make, when the work of the map is estimated.
pub(crate) const LIKELY_PASSES: usize = 32;
/// The work that takes as long as handing tasks to other threads and waiting for the last of them.
pub(crate) const LAUNCH_WORK: usize = PARALLEL_WORK / 4;
/// A low guess at the work of a sort or a factorisation, for each element that it is given.
pub(crate) const ROUTINE_COST: usize = 20;
/// The most elements in the scalar code of a loop whose passes threads share. Each may need a place on their stacks.
pub(crate) const MAX_SHARED_SCALARS: usize = 20_000;
/// A loop in a map whose pass costs no more than this needs three or four groups of rows to fill its waits.
pub(crate) const SHORT_PASS: usize = 40;
/// And one whose pass costs no more than this needs two.
pub(crate) const LONG_PASS: usize = 200;
/// The most cost of the code of all the groups together, which bounds the time to compile them.
pub(crate) const GROUPED_CODE: usize = 1600;
/// The rows whose stragglers are run together: enough to fill the lanes several times, even if they are few.
pub(crate) const STRAGGLER_ROWS: usize = 4096;
/// The passes between two counts of the lanes that are still running, a power of two. A count costs about one short pass.
pub(crate) const PATIENT_PASSES: usize = 8;
/// The short passes that take as long as listing the stragglers of some groups.
pub(crate) const LISTING_PASSES: usize = 2;
/// The most passes of a loop that are interleaved to fill the waits of one, as in an exponential.
pub(crate) const MOST_OVERLAPPED: usize = 4;
/// The most statements that they may have together, or that each of a pair may have.
pub(crate) const MOST_OVERLAPPED_STATEMENTS: usize = 400;
/// From this many cycles, a chain's copies go in step even if that spills, as in a softplus, a GELU or a power.
pub(crate) const LONG_CHAIN_CYCLES: u32 = 92;
/// The most such copies, their most statements together, and the passes that a loop needs to get them.
pub(crate) const MOST_IN_STEP: usize = 6;
pub(crate) const MOST_STATEMENTS_IN_STEP: usize = 600;
pub(crate) const MANY_OVERLAPPED_PASSES: i64 = 32;
/// An outermost loop of fewer passes, over all the calls of its function, would not repay the time to compile those copies.
pub(crate) const FEWEST_OVERLAPPED_PASSES: i64 = 256;
/// Up to this many terms, joining the strands of a fold costs enough to be shared by several rows.
pub(crate) const FEW_TERMS: usize = 256;
/// The most rows that share the shuffling of an operand which is the same for them all.
pub(crate) const SHARING_ROWS: usize = 4;
/// An array of this size comes from beyond the core's own cache, so a kernel asks for its next tile ahead of time.
pub(crate) const STREAMED_BYTES: usize = 2 << 20;
/// The most distance between the narrow elements that are loaded into one packed vector, each of which costs a shuffle.
pub(crate) const PACKED_STRIDE: usize = 4;
/// The most packed vectors of a row that are written out. They all wait in registers until the last is computed.
pub(crate) const PACKED_ROW: usize = 8;
/// A shorter row that is joined from pieces is not packed, since those would be loaded in still smaller pieces.
pub(crate) const SHORTEST_PACKED_JOIN: usize = 32;
