//! Taking vectors apart into general registers and putting them together, for what no vector instruction does.

use iced_x86::Code::*;

use super::shuffle::SECOND;
use super::{INDEX, Selector};
use crate::backend::x86::machine::Operand::{self, Any, Byte, Dword, Memory, Use};
use crate::backend::x86::machine::{Address, Condition, Constant, Reg, Role};
use crate::backend::x86::opcodes::*;
use crate::loop_ir::{Access, Kind, Storage, Type, Value};

/// The scratch area has room for two vectors, and then the sink, where false lanes are read and written.
const SINK: i32 = 128;

/// Where the lanes of a value can be read one by one.
#[derive(Clone, Copy)]
pub(super) enum Lanes {
    Known(Value),
    /// The only lane, in a general register or in memory.
    Single(Operand, Kind),
    Frame(i32, Kind),
    /// Unsigned narrow lanes, where they were loaded from.
    Narrow(Address, Storage),
}

/// An access that is made lane by lane.
struct Scattered {
    /// The address of lane 0, or of position 0.
    first: Address,
    size: usize,
    positions: Option<Lanes>,
    known_mask: Option<Value>,
    mask_bits: Option<Reg>,
}

impl Selector<'_> {
    pub(super) fn scratch(&mut self) -> i32 {
        *self.scratch.get_or_insert_with(|| self.procedure.frame.reserve(SINK as usize + 8))
    }

    /// Makes the lanes of a value readable until scratch vector `place`, which is 0 or 1, is used again.
    pub(super) fn take_apart(&mut self, value: Value, place: i32) -> Lanes {
        let ty = self.function.ty(value);
        if self.function.known_lane(value, 0).is_some() {
            Lanes::Known(value)
        } else if ty == INDEX {
            Lanes::Single(Any(self.reg(value)), ty.kind)
        } else if ty.lanes == 1 {
            let lane = self.take_load(value).map(Memory).unwrap_or_else(|| {
                let vector = self.reg(value);
                Any(self.first_lane(vector, ty.kind).view(ty.kind.size()))
            });
            Lanes::Single(lane, ty.kind)
        } else if let Some((address, storage @ (Storage::U8 | Storage::U16))) = self.state(value).source
            && address.offset < i32::MAX - 64
        {
            Lanes::Narrow(address, storage)
        } else {
            let (vector, offset) = (self.reg(value), self.scratch() + 64 * place);
            self.store_bytes(Address::frame(offset), vector, vector.size());
            Lanes::Frame(offset, ty.kind)
        }
    }

    pub(super) fn first_lane(&mut self, vector: Reg, kind: Kind) -> Reg {
        self.general(TO_GENERAL.sized(kind.size()).code(self.evex, 16), kind.size(), &[Use(vector.view(16))])
    }

    /// A lane in a general register, extended to 64 bits.
    pub(super) fn lane(&mut self, lanes: Lanes, lane: usize, signed: bool) -> Reg {
        let (source, kind) = match lanes {
            Lanes::Known(value) => {
                let bits = self.function.known_lane(value, lane).expect("it is known");
                let extends = signed && self.function.ty(value).kind.size() == 4;
                return self.immediate(Constant::Immediate(if extends { (bits as i32).into() } else { bits as i64 }));
            }
            Lanes::Narrow(first, storage) => {
                let (code, size) = if storage == Storage::U8 { (Movzx_r32_rm8, 1) } else { (Movzx_r32_rm16, 2) };
                return self.general(
                    code,
                    4,
                    &[Memory(Address { offset: first.offset + size * lane as i32, ..first })],
                );
            }
            Lanes::Single(source, kind) => (source, kind),
            Lanes::Frame(offset, kind) => (Memory(Address::frame(offset + (lane * kind.size()) as i32)), kind),
        };
        match (source, kind.size()) {
            (_, 4) if signed => self.general(Movsxd_r64_rm32, 8, &[source]),
            (Any(reg), _) => reg.view(8),
            (_, 4) => self.general(Mov_r32_rm32, 4, &[source]),
            _ => self.general(Mov_r64_rm64, 8, &[source]),
        }
    }

    /// A value whose lanes are the low bits of general registers.
    pub(super) fn assemble(&mut self, ty: Type, mut lane: impl FnMut(&mut Self, usize) -> Reg) -> Reg {
        if ty == INDEX { lane(self, 0) } else { self.assemble_from(0, ty, &mut lane) }
    }

    fn assemble_from(&mut self, first: usize, ty: Type, lane: &mut impl FnMut(&mut Self, usize) -> Reg) -> Reg {
        if ty.bytes() > 16 {
            let half = Type { lanes: ty.lanes / 2, ..ty };
            let [low, high] = [first, first + half.lanes].map(|first| self.assemble_from(first, half, lane));
            let joined = [0, SECOND].into_iter().flat_map(|start| start..start + half.bytes() / 4);
            return self.rearrange(low, high, &joined.map(Some).collect::<Vec<_>>());
        }
        let scalar = lane(self, first).view(ty.kind.size());
        let start = self.vector(FROM_GENERAL.of(ty), 16, &[Any(scalar)]);
        (1..ty.lanes).fold(start, |vector, number| {
            let scalar = lane(self, first + number).view(ty.kind.size());
            self.vector(INSERT.of(ty), 16, &[Use(vector), Any(scalar), Byte(number as u8)])
        })
    }

    pub(super) fn load_lanes(&mut self, access: &Access, ty: Type) -> Reg {
        let scattered = self.scattered_load(access, ty);
        let (code, bytes) = match access.storage {
            Storage::Full if ty.kind.size() == 8 => (Mov_r64_rm64, 8),
            Storage::Full => (Mov_r32_rm32, 4),
            Storage::I8 => (Movsx_r32_rm8, 4),
            Storage::U8 => (Movzx_r32_rm8, 4),
            Storage::I16 => (Movsx_r32_rm16, 4),
            Storage::U16 => (Movzx_r32_rm16, 4),
        };
        self.assemble(ty, |this, lane| match this.lane_address(&scattered, lane) {
            Some(address) => this.general(code, bytes, &[Memory(address)]),
            None => this.immediate(Constant::Immediate(0)),
        })
    }

    /// Narrow lanes, side by side, as one load would give them if they were neighbours. They are collected in general
    /// registers, which takes half as long as inserting each into a vector.
    pub(super) fn load_packed_lanes(&mut self, access: &Access, ty: Type) -> Reg {
        let scattered = self.scattered_load(access, ty);
        let (size, per_word) = (scattered.size, 8 / scattered.size);
        let [load, merge] = if size == 1 { [Movzx_r32_rm8, Mov_r8_rm8] } else { [Movzx_r32_rm16, Mov_r16_rm16] };
        self.assemble(Type { kind: Kind::I64, lanes: ty.lanes.div_ceil(per_word) }, |this, number| {
            let mut word: Option<Reg> = None;
            for lane in (number * per_word..ty.lanes).take(per_word).rev() {
                word = word.map(|word| this.update(Shl_rm64_imm8, word, &[Byte(8 * size as u8)]));
                let Some(address) = this.lane_address(&scattered, lane) else { continue };
                let Some(upper) = word else {
                    word = Some(this.general(load, 4, &[Memory(address)]));
                    continue;
                };
                let merged = this.update(merge, upper, &[Memory(address)]);
                this.last().operands[0] = Operand::Update(merged.view(size), upper.var);
                word = Some(merged);
            }
            word.unwrap_or_else(|| this.immediate(Constant::Immediate(0)))
        })
    }

    /// Begins a load whose false lanes must find 0 in the sink.
    fn scattered_load(&mut self, access: &Access, ty: Type) -> Scattered {
        let scattered = self.scattered(access, ty);
        if scattered.mask_bits.is_some() {
            let sink = Address::frame(self.scratch() + SINK);
            self.push(Mov_rm64_imm32, Role::Stores, &[Memory(sink), Dword(0)]);
        }
        scattered
    }

    pub(super) fn store_lanes(&mut self, access: &Access, value: Value) {
        let ty = self.function.ty(value);
        let (scattered, lanes) = (self.scattered(access, ty), self.take_apart(value, 1));
        let code = [Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64][scattered.size.ilog2() as usize];
        for lane in 0..ty.lanes {
            if let Some(address) = self.lane_address(&scattered, lane) {
                let scalar = self.lane(lanes, lane, false);
                self.push(code, Role::Stores, &[Memory(address), Use(scalar.view(scattered.size))]);
            }
        }
    }

    fn scattered(&mut self, access: &Access, ty: Type) -> Scattered {
        let known_mask = access.mask.filter(|&mask| self.function.known_lane(mask, 0).is_some());
        Scattered {
            first: match access.positions {
                Some(_) => self.unindexed(access.base, access.offset),
                None => self.address(access.base, access.offset),
            },
            size: access.storage.size(ty.kind),
            positions: access.positions.map(|positions| self.take_apart(positions, 0)),
            known_mask,
            mask_bits: access.mask.filter(|_| known_mask.is_none()).map(|mask| self.mask_bits(mask)),
        }
    }

    /// Where a lane lies, unless it is known to be false. One that turns out false lies in the sink.
    fn lane_address(&mut self, scattered: &Scattered, lane: usize) -> Option<Address> {
        let Scattered { first, size, positions, known_mask, mask_bits } = *scattered;
        if known_mask.is_some_and(|mask| self.function.known_lane(mask, lane) == Some(0)) {
            return None;
        }
        let step = (lane * size) as i32;
        let known = |positions: Value| {
            let bits = self.function.known_lane(positions, lane)?;
            let position = if self.function.ty(positions).kind == Kind::I32 {
                bits as i32
            } else {
                (bits as i64).try_into().ok()?
            };
            first.offset.checked_add(position.checked_mul(size as i32)?)
        };
        let address = match (positions, first.offset.checked_add(step)) {
            (Some(Lanes::Known(positions)), _) if let Some(offset) = known(positions) => Address { offset, ..first },
            (Some(positions), _) => Address { index: Some((self.lane(positions, lane, true), size as u8)), ..first },
            (None, Some(offset)) => Address { offset, ..first },
            (None, None) => Address { offset: step, ..Address::at(self.general(Lea_r64_m, 8, &[Memory(first)])) },
        };
        let Some(bits) = mask_bits else { return Some(address) };
        let sink = Constant::FrameAddress(self.scratch() + SINK);
        let (address, sink) = (self.general(Lea_r64_m, 8, &[Memory(address)]), self.immediate(sink));
        self.push(Test_rm64_imm32, Role::SetsFlags, &[Any(bits), Dword(1 << lane)]);
        Some(Address::at(self.choose(Condition::EQUAL, sink, address)))
    }
}
