//! From instructions to bytes, and back to text.

use std::fmt::Write;

use iced_x86::Register::{EAX, RAX, RIP, RSP};
use iced_x86::{Code, Decoder, Encoder, Formatter, IcedError, Instruction, IntelFormatter, MemoryOperand};

use super::allocate::registers::{CALLEE_SAVED, members, name};
use super::allocate::{Body, Label, Line};
use super::machine::Procedure;
use crate::artifact::{self, Field, Symbol};
use crate::backend::{Addressing, Object};

/// The stack grows by at most this much between touches, so that it cannot step over its guard page.
const PAGE: i32 = 4096;
/// The most stack that a function takes besides its frame: for the address to return to, six saved registers, the
/// caller's stack pointer, and aligning twice.
const LINKAGE_BYTES: usize = 8 + 6 * 8 + 16 + 2 * 64 + 64;
const LOOP_ALIGNMENT: usize = 32;

/// The instruction of each length from 1 that does nothing.
const PADDING: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

struct Assembler {
    encoder: Encoder,
    offset: usize,
    labels: Vec<usize>,
    /// The end of each jump, whose last four bytes are its distance.
    jumps: Vec<(usize, Label)>,
    symbols: Vec<Symbol>,
    addressing: Addressing,
    relocations: Vec<(usize, Field, Symbol)>,
}

pub(super) fn encode(procedure: Procedure, body: &Body, addressing: Addressing) -> Result<Object, IcedError> {
    let Procedure { pool: mut bytes, symbols, .. } = procedure;
    let entry = bytes.len().next_multiple_of(artifact::Code::ALIGNMENT);
    bytes.resize(entry, 0);
    bytes.reserve(4 * body.lines.len());
    let (encoder, labels, jumps, relocations) = (Encoder::new(64), vec![0; body.labels], Vec::new(), Vec::new());
    let mut assembler = Assembler { encoder, offset: entry, labels, jumps, symbols, addressing, relocations };
    assembler.encoder.set_buffer(bytes);
    assembler.function(body)?;

    let mut bytes = assembler.encoder.take_buffer();
    for (end, label) in assembler.jumps {
        let distance = assembler.labels[label.0].wrapping_sub(end) as i32;
        bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
    }
    Ok(Object {
        bytes,
        entry,
        frame_bytes: body.frame.size + LINKAGE_BYTES,
        is_wide: true,
        relocations: assembler.relocations,
    })
}

impl Assembler {
    fn function(&mut self, body: &Body) -> Result<(), IcedError> {
        let saved: Vec<_> = members(body.written & CALLEE_SAVED).map(|register| name(register, 8)).collect();
        for &register in &saved {
            self.emit(&Instruction::with1(Code::Push_r64, register)?)?;
        }
        // The caller's stack pointer is kept at the top of the frame, which leaves `rbp` for variables.
        let mut frame = body.frame;
        let callers_stack = (frame.size > 0).then(|| MemoryOperand::with_base_displ(RSP, frame.reserve(8).into()));
        if let Some(callers_stack) = callers_stack {
            self.emit(&Instruction::with2(Code::Mov_r64_rm64, RAX, RSP)?)?;
            self.emit(&Instruction::with2(Code::And_rm64_imm8, RSP, -64)?)?;
            self.grow_stack(frame.reserve(64))?;
            self.emit(&Instruction::with2(Code::Mov_rm64_r64, callers_stack, RAX)?)?;
        }

        body.lines.iter().try_for_each(|line| self.line(line))?;

        self.emit(&Instruction::with2(Code::Xor_r32_rm32, EAX, EAX)?)?;
        if let Some(callers_stack) = callers_stack {
            self.emit(&Instruction::with2(Code::Mov_r64_rm64, RSP, callers_stack)?)?;
        }
        for &register in saved.iter().rev() {
            self.emit(&Instruction::with1(Code::Pop_r64, register)?)?;
        }
        // Without this, the caller's SSE instructions would wait on the upper halves.
        self.emit(&Instruction::with(Code::VEX_Vzeroupper))?;
        self.emit(&Instruction::with(Code::Retnq))
    }

    fn grow_stack(&mut self, mut bytes: i32) -> Result<(), IcedError> {
        // Aligning has taken up to 64 bytes already.
        let step = PAGE - 64;
        while bytes > step {
            self.emit(&Instruction::with2(Code::Sub_rm64_imm32, RSP, step)?)?;
            self.emit(&Instruction::with2(Code::Mov_rm64_r64, MemoryOperand::with_base(RSP), RAX)?)?;
            bytes -= step;
        }
        self.emit(&Instruction::with2(Code::Sub_rm64_imm32, RSP, bytes)?)
    }

    fn line(&mut self, line: &Line) -> Result<(), IcedError> {
        match *line {
            Line::Blank => {}
            Line::Instruction(ref instruction) => self.emit(instruction)?,
            Line::Label(label) => self.labels[label.0] = self.offset,
            Line::AlignedLabel(label) => {
                let start = self.offset.next_multiple_of(LOOP_ALIGNMENT);
                while self.offset < start {
                    let padding = PADDING[(start - self.offset).min(PADDING.len()) - 1];
                    padding.iter().for_each(|&byte| self.encoder.write_u8(byte));
                    self.offset += padding.len();
                }
                self.labels[label.0] = start;
            }
            Line::Jump(code, label) => {
                self.emit(&Instruction::with_branch(code, 0)?)?;
                self.jumps.push((self.offset, label));
            }
            Line::Address(register, number) => {
                let (register, symbol) = (name(register, 8), self.symbols[number as usize]);
                if self.addressing == Addressing::Absolute {
                    self.emit(&Instruction::with2(Code::Mov_r64_imm64, register, 0_u64)?)?;
                    self.relocations.push((self.offset - 8, Field::Whole, symbol));
                } else {
                    // The linker writes the distance. Until then it is 0, which names the next instruction.
                    let next = MemoryOperand::with_base_displ(RIP, self.offset as i64 + 7);
                    self.emit(&Instruction::with2(Code::Lea_r64_m, register, next)?)?;
                    self.relocations.push((self.offset - 4, Field::Distance, symbol));
                }
            }
        }
        Ok(())
    }

    fn emit(&mut self, instruction: &Instruction) -> Result<(), IcedError> {
        self.offset += self.encoder.encode(instruction, self.offset as u64)?;
        Ok(())
    }
}

/// One instruction a line, after its offset. The constants lie at the offsets before the first.
pub(in crate::backend) fn disassemble(object: &Object) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_branch_leading_zeros(false);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    let mut text = String::new();
    for instruction in Decoder::with_ip(64, &object.bytes[object.entry..], object.entry as u64, 0) {
        write!(text, "{:#6x}  ", instruction.ip()).expect("a string takes any text");
        formatter.format(&instruction, &mut text);
        text.push('\n');
    }
    text
}
