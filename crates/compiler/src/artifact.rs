//! What the compiler gives: plain data, with no address in it.

use std::fmt::{self, Display, Formatter};

use tracelift_ir::{Literal, Primitive, Source, Type};

/// A compiled program.
///
/// Its entry is a function of four words: the address of a table that holds those of the inputs and then the outputs,
/// the address of the arena, that of the calling thread's scratch memory, and a *context* that it only hands on to
/// [`Import`]s. It returns 0, or the first status of an import that is not 0.
///
/// On x86-64 its functions follow the System V calling convention, even on Windows. On Arm they follow the system's.
#[derive(Clone, Debug)]
pub struct Artifact {
    /// The machine code.
    pub code: Code,
    /// The arrays that [`Symbol::Constant`] names. Each must be aligned for its elements.
    pub constants: Vec<Literal>,
    /// The calls that [`Import::Routine`] makes, by number.
    pub routines: Vec<Routine>,
    /// The memory that a run needs.
    pub layout: Layout,
    /// What users can be told of it.
    pub summary: Summary,
}

/// Functions laid out one after another, which run at any address that is a multiple of [`Code::ALIGNMENT`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    /// Their instructions, and the small constants between them.
    pub bytes: Vec<u8>,
    /// The offset of each function's first instruction. The first function is the entry. Lists of kernels,
    /// which hold addresses too, count as functions.
    pub functions: Vec<usize>,
    /// The offsets at which the loader must write a symbol's 64-bit address.
    pub relocations: Vec<(usize, Symbol)>,
    /// The most stack that a run takes, imports aside.
    pub stack_bytes: usize,
}

impl Code {
    /// A cache line, and the widest vector.
    pub const ALIGNMENT: usize = 64;
}

/// How an instruction, or a word of data, holds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// All 64 bits of it.
    Whole,
    /// On x86-64: its distance from the end of these 32 bits.
    Distance,
    /// On Arm, in an `adrp`: the distance of its page of 4 KB from that of the instruction.
    Page,
    /// On Arm, in an `add`: its offset in that page.
    OffsetInPage,
}

/// Something whose address the code needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// One of [`Code::functions`].
    Function(usize),
    /// One of [`Artifact::constants`].
    Constant(usize),
    /// A table of the compiler's own, such as the bits of 2/π.
    Table(&'static [u8]),
    /// A function that the loader provides.
    Import(Import),
}

impl Display for Symbol {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Symbol::Function(index) => write!(f, "f{index}"),
            Symbol::Constant(index) => write!(f, "constant{index}"),
            Symbol::Table(_) => f.write_str("table"),
            Symbol::Import(import) => f.write_str(import.name()),
        }
    }
}

/// A function that generated code calls. The first five take and give words, in the convention of an [`Artifact`]'s own
/// functions. [`Import::Math`] has the system's C convention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Import {
    /// `(to, from, bytes)`: copies bytes that may overlap.
    Copy,
    /// `(context, function, table, tasks, kernel)`: calls `function(table, scratch, task)` for every task, on any threads,
    /// each with its own scratch memory. `kernel` is the position in [`Summary::kernels`].
    Launch,
    /// `(context, function, table, tasks, kernel, bytes)`: the same for a function that is like the entry, and may fail. It
    /// calls `function(table, arena, scratch, context, task)`, where the arena is the first `bytes` of the thread's scratch
    /// memory, and the context is one of a single thread. It gives the status of the lowest task that failed.
    Share,
    /// `(context, number, table)`: runs a [`Routine`] on the operands and then the results whose addresses are in the
    /// table, and gives a status. A complex transform of columns may have the same address for both.
    Routine,
    /// `(context, address, bytes)`: keeps some bytes of the state, to be put back if the run fails, and gives a status.
    Save,
    /// The function of this name in C's `math.h`, such as `fmaf`, which stands in for an instruction that an old CPU lacks.
    Math(&'static str),
}

impl Import {
    /// A name for dumps and linkers.
    pub fn name(self) -> &'static str {
        match self {
            Import::Copy => "copy",
            Import::Launch => "launch",
            Import::Share => "share",
            Import::Routine => "routine",
            Import::Save => "save",
            Import::Math(name) => name,
        }
    }
}

/// An equation that is left to the host: a sort, a Fourier transform, a factorisation or an effect.
#[derive(Clone, Debug)]
pub struct Routine {
    /// What is applied.
    pub primitive: Primitive,
    /// The types that it reads.
    pub operands: Vec<Type>,
    /// The types that it writes. A result of a sort along the last axis, or the `q` of a QR factorisation, is empty if
    /// nothing reads it.
    pub results: Vec<Type>,
    /// What a Fourier transform multiplies each real number of its result by. It is positive, and 1 for other routines.
    pub scale: f64,
    /// Where it came from.
    pub source: Source,
}

/// The memory of a run, in bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// Of each input.
    pub inputs: Vec<usize>,
    /// Of each output.
    pub outputs: Vec<usize>,
    /// The positions at which the input and the output must have one address.
    pub state: Vec<usize>,
    /// Of the arena, which holds the arrays that are neither. It is a multiple of [`Code::ALIGNMENT`].
    pub arena: usize,
    /// Of the scratch memory that each thread needs, likewise.
    pub scratch: usize,
    /// Whether some kernel has several tasks, so that other threads can help.
    pub is_parallel: bool,
    /// Whether tasks must be begun in order: a row that fails a check then stops the later ones, which might never end.
    pub is_ordered: bool,
}

/// The kernels of a program, and the arrays between them.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// In the order of the program.
    pub kernels: Vec<KernelSummary>,
    /// The bytes of the arena that hold arrays.
    pub array_bytes: usize,
    /// The bytes of the largest array, or tile of one, that is stored and is not a result.
    pub largest_intermediate: usize,
}

/// One kernel.
#[derive(Clone, Debug)]
pub struct KernelSummary {
    /// The last operation and the type of each array that it computes.
    pub results: Vec<(String, Type)>,
    /// The parts that threads can share.
    pub tasks: usize,
    /// The files and lines that it computes something for, in order.
    pub lines: Vec<(&'static str, u32)>,
}
