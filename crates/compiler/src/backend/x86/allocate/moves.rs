//! Moving variables among registers and the frame. No move changes the flags.

use iced_x86::{Code, Instruction, MemoryOperand, OpKind, Register};
use rustc_hash::FxHashMap;

use super::Allocator;
use super::Line;
use super::blank;
use super::registers::{self, bit, name};
use crate::backend::x86::machine::{Class, Constant, Var, Variable};
use crate::backend::x86::opcodes::{LOAD, STORE, XOR};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Location {
    Register(u8),
    Frame(i32),
    Constant(Constant),
}

#[derive(Clone, Copy)]
pub struct Move {
    to: Location,
    from: Location,
    variable: Variable,
}

/// Makes an operand of a place in the frame or the pool.
pub fn set_memory(instruction: &mut Instruction, number: u32, location: Location) {
    let (base, offset) = match location {
        Location::Frame(offset) => (Register::RSP, i64::from(offset)),
        Location::Constant(Constant::Pooled { offset, .. }) => (Register::RIP, i64::from(offset)),
        _ => unreachable!("it is not in memory"),
    };
    instruction.set_op_kind(number, OpKind::Memory);
    instruction.set_memory_base(base);
    instruction.set_memory_displacement64(offset as u64);
    instruction.set_memory_displ_size(u32::from(offset != 0));
}

impl Allocator<'_> {
    /// The move that gives `receiver` the value of `source`, from where that is now.
    pub(super) fn move_of(&self, source: Var, receiver: Var, to: Location) -> Move {
        Move { to, from: self.locate(source), variable: self.variable(receiver) }
    }

    pub(super) fn load(&mut self, register: u8, from: Location, variable: Variable) {
        let (evex, to) = (self.procedure.evex, name(register, variable.bytes));
        let code = match variable.class {
            Class::General => Code::Mov_r64_rm64,
            Class::Vector => LOAD.sized(4).code(evex, variable.bytes),
            Class::Mask => Code::VEX_Kmovw_kr_km16,
        };
        self.body.written |= bit(register);
        let instruction = match from {
            Location::Constant(Constant::Symbol(number)) => {
                return self.body.lines.push(Line::Address(register, number));
            }
            Location::Register(from) => Instruction::with2(code, to, name(from, variable.bytes)),
            Location::Constant(Constant::Immediate(value)) => match u32::try_from(value) {
                Ok(value) => Instruction::with2(Code::Mov_r32_imm32, name(register, 4), value),
                Err(_) => Instruction::with2(Code::Mov_r64_imm64, to, value),
            },
            Location::Constant(Constant::FrameAddress(offset)) => {
                Instruction::with2(Code::Lea_r64_m, to, MemoryOperand::with_base_displ(Register::RSP, offset.into()))
            }
            Location::Constant(Constant::Pooled { is_zero: true, .. }) if variable.class == Class::Vector => {
                let low = name(register, 16);
                Instruction::with3(XOR.sized(4).code(evex, 16), low, low, low)
            }
            _ => {
                let mut instruction = blank(code);
                instruction.set_op0_register(to);
                set_memory(&mut instruction, 1, from);
                Ok(instruction)
            }
        };
        self.emit(instruction.expect("the operands suit the move"));
    }

    pub(super) fn store(&self, slot: i32, register: u8, variable: Variable) -> Instruction {
        let mut instruction = blank(match variable.class {
            Class::General => Code::Mov_rm64_r64,
            Class::Vector => STORE.sized(4).code(self.procedure.evex, variable.bytes),
            Class::Mask => Code::VEX_Kmovw_m16_kr,
        });
        set_memory(&mut instruction, 0, Location::Frame(slot));
        instruction.set_op1_register(name(register, variable.bytes));
        instruction
    }

    /// Makes the moves as if at once.
    pub(super) fn move_all(&mut self, moves: &[Move]) {
        let mut busy = self.occupied;
        let mut pending = FxHashMap::default();
        let mut readers = FxHashMap::<Location, usize>::default();
        for step in moves.iter().filter(|step| step.to != step.from) {
            pending.insert(step.to, *step);
            *readers.entry(step.from).or_default() += 1;
            if let Location::Register(register) = step.to {
                busy |= bit(register);
            }
        }

        // A place is written once nothing has still to read it, which may free its source in turn.
        for mut place in moves.iter().map(|step| step.to) {
            while readers.get(&place).is_none_or(|&count| count == 0)
                && let Some(step) = pending.remove(&place)
            {
                self.move_one(step, busy);
                readers.entry(step.from).and_modify(|count| *count -= 1);
                place = step.from;
            }
        }

        // Only cycles are left. Each is opened by setting one value aside.
        for first in moves {
            if pending.contains_key(&first.to) {
                let free = registers::best(registers::of_class(first.variable.class, self.procedure.evex) & !busy);
                let aside = free.map_or_else(|| Location::Frame(self.scratch()[0]), Location::Register);
                let busy = busy | free.map_or(0, bit);
                self.move_one(Move { to: aside, ..*first }, busy);
                pending.remove(&first.to);
                let mut place = first.from;
                while let Some(step) = pending.remove(&place) {
                    self.move_one(step, busy);
                    place = step.from;
                }
                self.move_one(Move { from: aside, ..*first }, busy);
            }
        }
    }

    fn move_one(&mut self, Move { to, from, variable }: Move, busy: u64) {
        match (to, from) {
            (Location::Register(register), _) => self.load(register, from, variable),
            (Location::Frame(slot), Location::Register(register)) => self.emit(self.store(slot, register, variable)),
            _ => {
                // It goes through a free register, or one that is borrowed and put back.
                let class = registers::of_class(variable.class, self.procedure.evex);
                let free = registers::best(class & !busy);
                let through = Location::Register(free.or(registers::best(class)).expect("a class has registers"));
                let whole = match variable.class {
                    Class::Vector => Variable { bytes: if self.procedure.evex { 64 } else { 32 }, ..variable },
                    _ => variable,
                };
                let aside = free.is_none().then(|| Location::Frame(self.scratch()[1]));
                let steps = [
                    aside.map(|aside| Move { to: aside, from: through, variable: whole }),
                    Some(Move { to: through, from, variable }),
                    Some(Move { to, from: through, variable }),
                    aside.map(|aside| Move { to: through, from: aside, variable: whole }),
                ];
                steps.into_iter().flatten().for_each(|step| self.move_one(step, busy));
            }
        }
    }

    fn scratch(&mut self) -> [i32; 2] {
        *self.scratch.get_or_insert_with(|| [64; 2].map(|bytes| self.body.frame.reserve(bytes)))
    }
}
