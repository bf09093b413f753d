//! For making machine code.

/// Functions are compiled side by side once those besides the largest have this many values, which take longer than
/// waking a thread.
pub(crate) const MIN_SHARED_VALUES: usize = 40;
/// The vector registers that are left to Cranelift for constants, copies and values that it loads.
pub(crate) const SPARE_REGISTERS: usize = 3;
/// A loop of up to this many statements is left to Cranelift's own allocator, which can keep its invariants in registers.
pub(crate) const SHORT_LOOP: u32 = 64;
/// The cost from which the top level of a program goes on in another function: a few milliseconds of compiling.
pub(crate) const PIECE_COST: usize = 6000;
/// From this many pieces, each is translated at once and not kept for other programs. Their loop IR would take megabytes.
pub(crate) const STREAMED_PIECES: usize = 16;
/// A kernel's code may hold the elements of a constant up to this size. Kernels that differ only in larger ones, as the
/// layers of a network do, are one function.
pub(crate) const MAX_WRITTEN_CONSTANT: usize = 32;
/// The fewest kernels in a row that are started from a list. The loop that reads it compiles as slowly as five calls.
pub(crate) const FEWEST_LISTED: usize = 8;
/// How many times as long Cranelift takes for a value as the x86 emitter does.
pub(crate) const CRANELIFT_EFFORT: usize = 8;
