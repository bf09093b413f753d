//! x86 instructions on variables, each of which is assigned once, with structured control flow marked in line.

use iced_x86::Code::{self, *};
use iced_x86::Instruction;
use smallvec::SmallVec;

use crate::artifact::Symbol;

/// A function whose variables have no registers yet. A *position* is an index of `items`.
#[derive(Default)]
pub struct Procedure {
    /// Whether it uses AVX-512, and so has mask registers and 32 vector registers.
    pub evex: bool,
    pub variables: Vec<Variable>,
    pub items: Vec<Item>,
    /// In order of their starts.
    pub loops: Vec<Loop>,
    pub branches: Vec<Branch>,
    /// The constants, which lie before the code.
    pub pool: Vec<u8>,
    pub symbols: Vec<Symbol>,
    pub frame: Frame,
}

/// The function's part of the stack. Offsets are from `rsp`, which is aligned to 64.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub size: usize,
}

impl Frame {
    pub fn reserve(&mut self, bytes: usize) -> i32 {
        let offset = self.size.next_multiple_of(bytes.next_power_of_two().min(64));
        self.size = offset + bytes;
        i32::try_from(offset).expect("a frame is far smaller than 2 GiB")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var(pub u32);

impl Var {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub class: Class,
    pub bytes: usize,
    /// If present, nothing defines the variable: it is made from this wherever it is needed, and never spilled.
    pub constant: Option<Constant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    General,
    Vector,
    Mask,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Constant {
    /// What lies at an offset in the pool.
    Pooled {
        offset: u32,
        is_zero: bool,
    },
    Immediate(i64),
    /// The address of an offset in the frame.
    FrameAddress(i32),
    /// The address of one of the procedure's symbols.
    Symbol(u32),
}

/// A variable, seen through a register of some bytes. Any that it lacks hold anything.
#[derive(Clone, Copy)]
pub struct Reg {
    pub var: Var,
    pub bytes: u8,
}

impl Reg {
    pub fn view(self, bytes: usize) -> Reg {
        Reg { bytes: bytes as u8, ..self }
    }

    pub fn size(self) -> usize {
        self.bytes.into()
    }
}

#[derive(Clone, Copy)]
pub struct Address {
    /// The frame, if absent.
    pub base: Option<Reg>,
    /// A register, which may be a vector, and its scale.
    pub index: Option<(Reg, u8)>,
    pub offset: i32,
    /// Whether one element is read into every lane.
    pub broadcast: bool,
}

impl Address {
    pub fn frame(offset: i32) -> Address {
        Address { base: None, index: None, offset, broadcast: false }
    }

    pub fn at(base: Reg) -> Address {
        Address { base: Some(base), ..Address::frame(0) }
    }
}

#[derive(Clone, Copy)]
pub enum Operand {
    /// A result. It is the first operand, as is the next.
    Def(Reg),
    /// A result, in a register that first holds the variable.
    Update(Reg, Var),
    Use(Reg),
    /// A register or, if the variable is not in one, its place in memory.
    Any(Reg),
    Memory(Address),
    Byte(u8),
    /// An immediate that is extended to 64 bits.
    Dword(i32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It matters only if its result does.
    Pure,
    /// The same, and its two sources may change places.
    Commutes,
    Stores,
    /// It matters only if the next item, which reads the flags, does.
    SetsFlags,
    ReadsFlags,
    /// It has a `Def` and the three sources of `x * y + z`, of which allocation overwrites one, in the 132, 213 or 231
    /// form. The instruction's own code is not used.
    MulAdd([Code; 3]),
}

#[derive(Clone)]
pub struct Inst {
    pub code: Code,
    pub operands: SmallVec<[Operand; 4]>,
    pub mask: Option<Var>,
    /// Whether the false lanes of the result are zero.
    pub zeroing: bool,
    pub role: Role,
}

/// Instructions that need certain registers, which are numbered as in allocation.
pub struct Fixed {
    pub inputs: SmallVec<[(Var, u8); 2]>,
    pub code: SmallVec<[Instruction; 2]>,
    /// The set of registers that change, which includes those of the inputs and outputs.
    pub clobbers: u64,
    pub outputs: SmallVec<[(Var, u8); 6]>,
}

/// A state of the flags, as the instructions that test it.
#[derive(Clone, Copy)]
pub struct Condition {
    pub jump: Code,
    pub jump_unless: Code,
    pub set: Code,
    pub select: Code,
}

impl Condition {
    pub const EQUAL: Self = Self::new(Je_rel32_64, Jne_rel32_64, Sete_rm8, Cmove_r64_rm64);
    pub const NOT_EQUAL: Self = Self::new(Jne_rel32_64, Je_rel32_64, Setne_rm8, Cmovne_r64_rm64);
    pub const LESS: Self = Self::new(Jl_rel32_64, Jge_rel32_64, Setl_rm8, Cmovl_r64_rm64);
    pub const LESS_OR_EQUAL: Self = Self::new(Jle_rel32_64, Jg_rel32_64, Setle_rm8, Cmovle_r64_rm64);
    pub const BELOW: Self = Self::new(Jb_rel32_64, Jae_rel32_64, Setb_rm8, Cmovb_r64_rm64);
    pub const BELOW_OR_EQUAL: Self = Self::new(Jbe_rel32_64, Ja_rel32_64, Setbe_rm8, Cmovbe_r64_rm64);

    const fn new(jump: Code, jump_unless: Code, set: Code, select: Code) -> Self {
        Condition { jump, jump_unless, set, select }
    }
}

/// The numbers are those of loops and branches. Allocation adds nothing that changes the flags, so a condition is
/// what the instruction before has set.
pub enum Item {
    Removed,
    Inst(Inst),
    Fixed(Box<Fixed>),
    /// Starts a loop, or skips it unless the condition holds.
    Loop(usize, Option<Condition>),
    /// Leaves the loop unless the condition holds. A loop has this or the conditions at its ends, not both.
    While(usize, Condition),
    /// Ends a pass, and starts another if there is no condition or it holds.
    Repeat(usize, Option<Condition>),
    If(usize, Condition),
    Else(usize),
    EndIf(usize),
}

pub struct Loop {
    /// The positions of its `Loop` and `Repeat`.
    pub start: usize,
    pub end: usize,
    pub carries: Vec<Carry>,
}

/// The value after the loop is a variable of its own, so that spilling it costs the loop nothing.
pub struct Carry {
    pub initial: Var,
    pub inside: Var,
    pub next: Var,
    pub result: Var,
}

pub struct Branch {
    /// The position of its `EndIf`.
    pub end: usize,
    pub merges: Vec<Merge>,
}

pub struct Merge {
    pub then: Var,
    pub otherwise: Var,
    pub result: Var,
}

impl Inst {
    pub fn visit_uses(&self, mut visit: impl FnMut(Var)) {
        for operand in &self.operands {
            match *operand {
                Operand::Update(_, var) | Operand::Use(Reg { var, .. }) | Operand::Any(Reg { var, .. }) => visit(var),
                Operand::Memory(Address { base, index, .. }) => {
                    base.into_iter().chain(index.map(|(index, _)| index)).for_each(|reg| visit(reg.var))
                }
                Operand::Def(_) | Operand::Byte(_) | Operand::Dword(_) => {}
            }
        }
        self.mask.into_iter().for_each(visit);
    }

    pub fn result(&self) -> Option<Var> {
        match self.operands[0] {
            Operand::Def(reg) | Operand::Update(reg, _) => Some(reg.var),
            _ => None,
        }
    }
}

impl Procedure {
    pub fn visit_uses(&self, item: &Item, mut visit: impl FnMut(Var)) {
        match *item {
            Item::Removed | Item::If(..) => {}
            Item::Inst(ref inst) => inst.visit_uses(visit),
            Item::Fixed(ref fixed) => fixed.inputs.iter().for_each(|&(var, _)| visit(var)),
            Item::Loop(id, _) => self.loops[id].carries.iter().for_each(|carry| visit(carry.initial)),
            Item::While(id, _) => self.loops[id].carries.iter().for_each(|carry| visit(carry.inside)),
            Item::Repeat(id, _) => self.loops[id].carries.iter().for_each(|carry| visit(carry.next)),
            Item::Else(id) => self.branches[id].merges.iter().for_each(|merge| visit(merge.then)),
            Item::EndIf(id) => self.branches[id].merges.iter().for_each(|merge| visit(merge.otherwise)),
        }
    }

    pub fn visit_results(&self, item: &Item, mut visit: impl FnMut(Var)) {
        match *item {
            Item::Inst(ref inst) => inst.result().into_iter().for_each(visit),
            Item::Fixed(ref fixed) => fixed.outputs.iter().for_each(|&(var, _)| visit(var)),
            Item::Loop(id, _) => self.loops[id].carries.iter().for_each(|carry| visit(carry.inside)),
            Item::Repeat(id, _) => self.loops[id].carries.iter().for_each(|carry| visit(carry.result)),
            // The first scope writes them, so they exist from its end on.
            Item::Else(id) => self.branches[id].merges.iter().for_each(|merge| visit(merge.result)),
            Item::Removed | Item::While(..) | Item::If(..) | Item::EndIf(_) => {}
        }
    }
}
