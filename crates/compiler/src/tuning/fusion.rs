//! For deciding what is stored, and what shares a kernel.

/// The most elements of an array that scalar code keeps in registers.
pub(crate) const TINY: usize = 16;
/// The most scalar instructions for such an array. Beyond them, calling a kernel is quicker.
pub(crate) const TINY_WORK: usize = 200;
/// The cost of calling a kernel, and of waiting for what it stores.
pub(crate) const KERNEL_COST: usize = 40;
/// The cost from which a formula on tiny arrays outside loops is a kernel, whose call then adds little.
pub(crate) const LONG_FORMULA: usize = 10 * KERNEL_COST;
/// The cost of storing an element and loading it again. Anything as cheap is computed again instead.
pub(crate) const CHEAP: usize = 4;
/// The same for an array that is too large for the cache.
pub(crate) const UNCACHED: usize = 10;
/// The cost of loading each lane of a vector from a place of its own.
pub(crate) const GATHER_COST: usize = 16;
/// The most nodes that are looked at to count the loads of one that would be gathered, which keeps fusion linear.
pub(crate) const COUNTED_NODES: usize = 64;
/// The cost of bringing one vector to the core and taking one away, which every point pays.
pub(crate) const TRAFFIC: usize = 2;
/// The most cost that the copies of one node may add up to, when each computes other elements, as for the slices of a
/// split.
pub(crate) const COPIED_CODE: usize = 64;
/// An array that is this many times larger than all it is made from, such as an outer product, is worth computing again
/// to avoid storing it.
pub(crate) const EXPANSION: usize = 8;
/// But not if one of its elements costs more than this.
pub(crate) const EXPANDED_COST: usize = 400;
/// The longest chain of nodes in one formula, which bounds the recursion that emits it.
pub(crate) const MAX_INLINED_DEPTH: usize = 64;
/// The most times that nested short folds write out one node, which bounds the code.
pub(crate) const MAX_INLINED_COPIES: usize = 64;
/// The most places that one node is inlined in, which keeps fusion linear.
pub(crate) const MAX_INLINED_PLACES: usize = 64;
/// The most nodes that are looked through to find that two folds are of one array, as a sum and a sum of squares are.
pub(crate) const FOLDED_DEPTH: usize = 8;
/// How many of the latest kernels a formula tries to join although it reads none of their results.
pub(crate) const SIBLINGS: usize = 6;
/// How many formulas with nothing in common share a loop, in case some later one wants them all.
pub(crate) const UNRELATED: usize = 4;
/// The most cost of one loop's body, so that it stays in the cache of decoded instructions.
pub(crate) const MAX_NEST_COST: usize = 1500;
/// The most formulas of a kernel. Each that joins is compared with all before it.
pub(crate) const MAX_FORMULAS: usize = 64;
/// The most nests of a kernel, whose tiles must share L1.
pub(crate) const MAX_NESTS: usize = 16;
/// The work from which a kernel is shared among threads: some five microseconds.
pub(crate) const PARALLEL_WORK: usize = 40_000;
/// A kernel needs one more unit of work for so many bytes of its operands that lie in one core's cache.
pub(crate) const MOVED_BYTES: usize = 2;
/// A formula joins such a kernel only if that can still be cut into this many rows for the threads.
pub(crate) const MIN_ROWS: usize = 8;
/// And into this many blocks, if it folds across its rows, since one task does all of a block.
pub(crate) const MIN_BLOCKS: usize = 4;
/// The most elements of a row whose columns each get code of their own, and are loaded by transposing whole rows.
pub(crate) const WIDEST_ROW: usize = 64;
/// The fewest such rows, which fill a vector.
pub(crate) const FEWEST_ROWS: usize = 16;
/// The most cost of such a row. Beyond it, the code would outgrow L1.
pub(crate) const MAX_ROW_COST: usize = 5000;
/// The cost from which work on 32 bits gets a pass of its own, with twice the lanes of the work on 64 that uses it.
pub(crate) const NARROW_COST: usize = 30;
/// The fewest points that repay such a pass.
pub(crate) const FEWEST_SPLIT_POINTS: usize = 256;
