//! The loop IR: structured loops over explicit vectors, between the scheduler and the back ends.
//!
//! A [`Function`] is a tree of [`Scope`]s in single-assignment form. A value may be used later in the scope that
//! defines it and in the scopes nested there. It leaves a loop or a branch only as a [`Carry`] or a [`Merge`].
//!
//! Every operation gives the same bits on every back end, a NaN's sign and payload aside.

mod builder;
mod display;
mod timing;
mod verify;

pub use builder::{Array, Builder, fold};
use smallvec::SmallVec;

use crate::artifact::Symbol;

/// The bits of the vectors that every machine has, and the widest that Cranelift knows.
pub const NARROW: usize = 128;

/// A value of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

/// What one lane holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A signed 64-bit address, counter or flag in a general register. It always has one lane.
    Index,
    I32,
    I64,
    F32,
    F64,
    /// A truth value that selects among 32-bit lanes.
    Mask32,
    /// A truth value that selects among 64-bit lanes.
    Mask64,
}

impl Kind {
    /// The bytes that a lane takes in a vector register.
    pub fn size(self) -> usize {
        match self {
            Kind::I32 | Kind::F32 | Kind::Mask32 => 4,
            Kind::Index | Kind::I64 | Kind::F64 | Kind::Mask64 => 8,
        }
    }
}

/// A value's type. `lanes` is a power of two, and the lanes fit in one register of the function's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: Kind,
    pub lanes: usize,
}

/// How one lane lies in memory. Narrow forms extend to, and truncate from, [`Kind::I32`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// As many bytes as the value's kind has. Masks are never stored.
    Full,
    I8,
    U8,
    I16,
    U16,
}

/// Where the lanes of a load or store lie. No alignment is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// An index that holds an address.
    pub base: Value,
    /// Bytes added to the address.
    pub offset: i32,
    /// If present, lane `i` lies this many elements (signed `I32` or `I64`) further. Otherwise it lies `i` further.
    pub positions: Option<Value>,
    /// If present, the memory of false lanes is not touched, and loads as zero. It has the width of the data.
    pub mask: Option<Value>,
    pub storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// On floats, as are the next six.
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// Halves go to even.
    Round,
    /// On integers and masks.
    Not,
    /// The bits of the `f32` that equals the `f16` in the low 16 bits. Like the next, it is for `I32` in a
    /// function of over 128 bits.
    FromHalf,
    /// The bits, zero-extended, of the `f16` that is nearest to the `f32` with these bits.
    ToHalf,
}

/// An operation on two values of one type. Integers wrap. An index takes `Add` to `ShrSigned`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Signed and truncating on integers, where the divisor is never 0, nor -1 under the lowest dividend.
    Div,
    /// `if x < y { x } else { y }`, for NaN and zeros too. Signed on integers.
    Min,
    /// `if x > y { x } else { y }`, for NaN and zeros too. Signed on integers.
    Max,
    /// On the bits of any kind, as are the next two.
    And,
    Or,
    Xor,
    /// Each lane's count is below the width, as in the next two.
    Shl,
    Shr,
    ShrSigned,
    /// The divisor is never 0.
    DivUnsigned,
    MinUnsigned,
    MaxUnsigned,
    /// On vectors of `I32`: the dot product of the two `i16` in each lane with those of the other operand.
    DotPairs,
    /// Likewise of four `u8` with four `i8`. It needs a machine with VNNI at the function's width.
    DotQuads,
    /// In each half of a lane, the dot product of two `u8` with two `i8`, saturated to an `i16`. It needs over 128 bits.
    DotBytePairs,
    /// On each of the four `u8` in the lanes of an `I32` vector of at least 128 bits, as are the next three.
    AddBytes,
    SubBytes,
    MinBytes,
    MaxBytes,
    /// Likewise on each of the two `u16`, as are the rest.
    AddShorts,
    SubShorts,
    MulShorts,
    MinShorts,
    MaxShorts,
}

/// The bytes of a *quad*: four lanes of 32 bits, within which [`Op::Bytes`] moves bytes.
pub const QUAD: usize = 16;

/// A comparison, signed on integers. Only `Ne` and `Unordered` hold of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    LtUnsigned,
    LeUnsigned,
    Unordered,
}

/// An operation that defines a value. Operands have the result's lanes unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A parameter, a loop's counter or carry, or a branch's result: its owner defines it.
    Parameter,
    /// The same bits, zero-extended, in every lane. A true mask is 1.
    Constant(u64),
    /// The bits of each lane.
    Lanes(Box<[u64]>),
    /// An index: the address of a symbol. Functions have the platform's C calling convention.
    Address(Symbol),
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    /// `x * y + z`, rounded once.
    MulAdd(Value, Value, Value),
    /// A mask of the operands' width; of indices, an index that is 0 or 1.
    Compare(Comparison, Value, Value),
    /// A mask of the operands' width and two values, which may be masks; or three indices, the first 0 or 1.
    Select(Value, Value, Value),
    /// A cast between float kinds; among integer kinds and indices, extending the sign or truncating; between mask
    /// kinds; from a signed integer to a float; or, truncating, from a float to a signed integer that can hold it.
    /// A float that it cannot hold gives some value and no trap.
    Convert(Value),
    /// The same bits as a float or integer kind of the same width.
    Bitcast(Value),
    /// A value of one lane in every lane.
    Splat(Value),
    /// One lane of a value that is not a mask.
    Extract(Value, usize),
    /// Lane `i` is lane `pattern[i]` of the first value's lanes followed by the second's. Each may have any number of
    /// lanes, and neither is a mask.
    Shuffle(Value, Value, Box<[u8]>),
    /// Byte `i` is byte `pattern[i]` of the same [quad](QUAD) of an `I32` vector, or 0 where the pattern has none.
    Bytes(Value, Box<[Option<u8>]>),
    /// An index: 1 if any lane of a mask is true, else 0.
    Any(Value),
    Load(Access),
    /// An index: what the C function at an address returns for up to six indices.
    Call(Value, SmallVec<[Value; 6]>),
}

/// A variable of a loop. `value` is `initial` at first, `next` after each pass, and may be used after the loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Carry {
    pub value: Value,
    pub initial: Value,
    pub next: Value,
}

/// A result of a branch: `value` is `then` or `otherwise`, as the scope that ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Merge {
    pub value: Value,
    pub then: Value,
    pub otherwise: Value,
}

pub type Scope = Vec<Statement>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    /// Computes a value. Constants, lanes and addresses have no statement: they are known everywhere.
    Let(Value),
    /// Writes the lanes of a value, in ascending order where positions repeat.
    Store(Access, Value),
    /// Asks for the cache line at some bytes beyond an address, which need not be valid. A back end may ignore it.
    Prefetch(Value, i32),
    /// Runs `body` for the indices `start, start + step, ...` below `end`, perhaps for none. `step` is positive.
    For { counter: Value, start: Value, end: Value, step: i64, carries: Vec<Carry>, body: Scope },
    /// Runs `head` and, if the index `condition` is then nonzero, runs `body` and starts again. `body` sees the
    /// values of `head`.
    While { carries: Vec<Carry>, head: Scope, condition: Value, body: Scope },
    /// Runs `then` if the index `condition` is nonzero, else `otherwise`.
    If { condition: Value, then: Scope, otherwise: Scope, merges: Vec<Merge> },
    /// Leaves the function with the index as its result, if that is nonzero. Reaching the end gives 0.
    ReturnIfNonzero(Value),
}

/// A function of up to six indices that returns an index.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// The bits of its vector registers: [`NARROW`] if no vector is wider, and otherwise the machine's 256 or 512. A
    /// *wide* function only computes: it calls nothing, and returns 0.
    pub width: usize,
    pub parameters: Vec<Value>,
    /// Each value's definition and type, by number. Some may be unused, and then have no statement.
    pub values: Vec<(Op, Type)>,
    pub body: Scope,
}

impl Function {
    pub fn op(&self, value: Value) -> &Op {
        &self.values[value.0 as usize].0
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value.0 as usize].1
    }

    /// The bits of one lane of a value, if they are known.
    pub fn known_lane(&self, value: Value, lane: usize) -> Option<u64> {
        match self.op(value) {
            Op::Constant(bits) => Some(*bits),
            Op::Lanes(lanes) => Some(lanes[lane]),
            _ => None,
        }
    }
}

impl Type {
    /// The bytes that the lanes take in a register.
    pub fn bytes(self) -> usize {
        self.lanes * self.kind.size()
    }
}

impl Storage {
    /// The bytes that a lane of a kind takes in memory.
    pub fn size(self, kind: Kind) -> usize {
        match self {
            Storage::Full => kind.size(),
            Storage::I8 | Storage::U8 => 1,
            Storage::I16 | Storage::U16 => 2,
        }
    }
}
