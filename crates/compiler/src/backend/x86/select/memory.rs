//! Loads and stores of whole vectors.

use iced_x86::Code;

use super::mask::mask_of;
use super::{INDEX, Selector, length};
use crate::backend::x86::machine::Operand::{self, Any, Memory, Use};
use crate::backend::x86::machine::{Address, Reg, Role};
use crate::backend::x86::opcodes::*;
use crate::loop_ir::{Access, Kind, Storage, Type, Value};

/// With fewer lanes than this, a gather or a scatter is slower than its lanes, and an instruction that extends or packs
/// narrow ones would touch too much memory.
const FEWEST_LANES: usize = 4;

impl Selector<'_> {
    /// The address of an access that is a plain move to or from a vector register.
    pub(super) fn plain_address(&mut self, access: &Access, ty: Type) -> Option<Address> {
        let is_plain = access.positions.is_none() && access.mask.is_none() && access.storage == Storage::Full;
        (is_plain && ty != INDEX).then(|| self.address(access.base, access.offset))
    }

    pub(super) fn wait(&mut self, value: Value, address: Address) {
        self.state(value).address = Some(address);
        self.waiting.push(value);
    }

    /// Makes the loads that are still waiting, before memory changes or their scope ends.
    pub(super) fn finish_loads(&mut self) {
        for value in std::mem::take(&mut self.waiting) {
            (self.state(value).parked, self.state(value).source) = (None, None);
            if self.state(value).address.is_some() {
                self.reg(value);
            }
        }
    }

    /// The address of a waiting load that has no other use, which the caller now answers for.
    pub(super) fn take_load(&mut self, value: Value) -> Option<Address> {
        let state = self.state(value);
        state.address.take_if(|_| state.uses == 1)
    }

    /// Whether a value is a load that can be the last operand of an instruction.
    pub(super) fn is_operand(&self, value: Value, opcode: Opcode) -> bool {
        let state = &self.values[value.0 as usize];
        let fills = opcode.is_scalar() || self.function.ty(value).bytes() >= 16;
        state.uses == 1 && state.address.is_some_and(|address| if address.broadcast { self.evex } else { fills })
    }

    pub(super) fn operand(&mut self, value: Value, opcode: Opcode) -> Operand {
        let address = self.is_operand(value, opcode).then(|| self.take_load(value)).flatten();
        address.map_or_else(|| Any(self.reg(value)), Memory)
    }

    pub(super) fn plain_load(&mut self, address: Address, ty: Type) -> Reg {
        let opcode = match ty.bytes() {
            _ if address.broadcast => BROADCAST.of(ty),
            bytes @ ..16 => LOAD_LOW.sized(bytes),
            _ => LOAD.of(ty),
        };
        self.vector(opcode, length(ty), &[Memory(Address { broadcast: false, ..address })])
    }

    /// Stores the low bytes of a vector register.
    pub(super) fn store_bytes(&mut self, address: Address, data: Reg, bytes: usize) {
        let opcode = if bytes < 16 { STORE_LOW.sized(bytes) } else { STORE.sized(4) };
        self.push(opcode.code(self.evex, data.size()), Role::Stores, &[Memory(address), Use(data)]);
    }

    /// Into L2, where the line does not crowd out those that are in use.
    pub(super) fn prefetch(&mut self, base: Value, offset: i32) {
        let address = self.address(base, offset);
        self.push(Code::Prefetcht1_m8, Role::Stores, &[Memory(address)]);
    }

    /// Whether one instruction makes an access, if it has been given a mask where it has one.
    fn is_native(&self, access: &Access, ty: Type) -> bool {
        match (access.positions, access.storage) {
            _ if ty == INDEX => false,
            (None, Storage::Full) => true,
            (None, _) if access.mask.is_some() => self.evex,
            (None, storage) => ty.lanes * storage.size(ty.kind) >= 4,
            (Some(_), Storage::Full) => ty.lanes >= FEWEST_LANES,
            (Some(_), _) => false,
        }
    }

    /// A load that is not plain.
    pub(super) fn load(&mut self, value: Value, access: &Access, ty: Type) -> Reg {
        let (is_native, size) = (self.is_native(access, ty), access.storage.size(ty.kind));
        if !is_native && (access.storage == Storage::Full || ty.lanes == 1) {
            return self.load_lanes(access, ty);
        }
        let (loaded, whole) = match (access.positions, access.mask) {
            _ if !is_native => (self.load_packed_lanes(access, ty), None),
            (Some(positions), _) => return self.gather(access, positions, ty),
            (None, mask) => {
                let address = self.address(access.base, access.offset);
                match mask {
                    Some(mask) => (self.masked_load(Memory(address), mask, ty.lanes, size), None),
                    None => {
                        self.state(value).source = Some((address, access.storage));
                        self.waiting.push(value);
                        let loaded = self.plain_load(address, Type { lanes: ty.lanes * size / 4, ..ty });
                        (loaded, (ty.lanes >= FEWEST_LANES).then_some(Memory(address)))
                    }
                }
            }
        };
        let extension = match access.storage {
            Storage::I8 => I8_TO_I32,
            Storage::U8 => U8_TO_I32,
            Storage::I16 => I16_TO_I32,
            Storage::U16 => U16_TO_I32,
            Storage::Full => return loaded,
        };
        self.state(value).packed = Some((loaded, size));
        // Halves are converted twice as quickly from memory as from a register.
        if let (Some(source), Storage::U16) = (whole, access.storage) {
            self.state(value).widened = Some(self.vector(F16_TO_F32, length(ty), &[source]));
        }
        self.vector(extension, length(ty), &[whole.unwrap_or(Use(loaded))])
    }

    /// The true lanes of `size` bytes each, as they lie in memory.
    fn masked_load(&mut self, source: Operand, mask: Value, lanes: usize, size: usize) -> Reg {
        let (mask, bytes) = (self.exact_mask(mask, size), (lanes * size).max(16));
        if !self.evex {
            return self.vector(LOAD_MASKED, bytes, &[Use(mask), source]);
        }
        let opcode = match size {
            1 => LOAD_BYTES,
            2 => LOAD_WORDS,
            _ => LOAD.sized(size),
        };
        let loaded = self.vector(opcode, bytes, &[source]);
        (self.last().mask, self.last().zeroing) = (Some(mask.var), true);
        loaded
    }

    pub(super) fn store(&mut self, access: &Access, value: Value) {
        let ty = self.function.ty(value);
        if !self.is_native(access, ty) || (access.positions.is_some() && !self.evex) {
            return self.store_lanes(access, value);
        }
        let data = self.reg(value);
        if let Some(positions) = access.positions {
            let (code, address, mask) = self.indexed(access, positions, ty, [SCATTER_BY_I32, SCATTER_BY_I64]);
            self.push(code, Role::Stores, &[Memory(address), Use(data)]);
            self.last().mask = Some(mask.var);
            return;
        }
        let address = self.address(access.base, access.offset);
        let mask = access.mask.map(|mask| self.exact_mask(mask, ty.kind.size()));
        let size = access.storage.size(ty.kind);
        // AVX-512 can pack lanes as it stores them.
        let packs =
            self.evex && (mask.is_some() || ty.lanes >= FEWEST_LANES && self.already_packed(value, size).is_none());
        let opcode = match (size, mask, packs) {
            (4.., None, _) => return self.store_bytes(address, data, ty.bytes()),
            (_, None, false) => {
                let packed = self.pack(value, size);
                return self.store_bytes(address, packed, ty.lanes * size);
            }
            (_, Some(mask), false) => {
                let code = STORE_MASKED.code(false, data.size());
                return self.push(code, Role::Stores, &[Memory(address), Use(mask), Use(data)]);
            }
            (1, _, true) => I32_TO_I8,
            (2, _, true) => I32_TO_I16,
            (_, _, true) => STORE.of(ty),
        };
        self.push(opcode.code(true, data.size()), Role::Stores, &[Memory(address), Use(data)]);
        self.last().mask = mask.map(|mask| mask.var);
    }

    fn gather(&mut self, access: &Access, positions: Value, ty: Type) -> Reg {
        let (code, address, mask) = self.indexed(access, positions, ty, [GATHER_BY_I32, GATHER_BY_I64]);
        let zero = self.constant(ty, &[0]);
        if !self.evex {
            return self.update(code, zero, &[Memory(address), Use(mask)]);
        }
        let gathered = self.update(code, zero, &[Memory(address)]);
        self.last().mask = Some(mask.var);
        gathered
    }

    /// The instruction and the address of a gather or a scatter, and a copy of its mask for it to destroy.
    fn indexed(&mut self, access: &Access, positions: Value, ty: Type, families: [Family; 2]) -> (Code, Address, Reg) {
        let family = families[usize::from(self.function.ty(positions).kind == Kind::I64)];
        let positions = self.reg(positions);
        let index = Some((positions, ty.kind.size() as u8));
        let address = Address { index, ..self.unindexed(access.base, access.offset) };
        let mask = match access.mask {
            Some(mask) => self.reg(mask),
            None => self.constant(mask_of(ty), &[1]),
        };
        let copy = match self.evex {
            true => self.on_masks(Code::VEX_Kmovw_kr_km16, &[Any(mask)]),
            false => self.vector(LOAD.of(ty), mask.size(), &[Any(mask)]),
        };
        (family.of(ty).code(self.evex, length(ty).max(positions.size())), address, copy)
    }
}
