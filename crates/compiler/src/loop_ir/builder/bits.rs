//! The bytes inside lanes: moving them, and knowing which are 0.

use super::Builder;
use crate::loop_ir::{Binary, Kind, Op, QUAD, Storage, Value};

/// The most operations that are looked through for zeros.
const DEPTH: usize = 5;

impl Builder {
    /// See [`Op::Bytes`].
    pub fn bytes(&mut self, x: Value, pattern: &[Option<u8>]) -> Value {
        let stays = |(byte, pick): (usize, &Option<u8>)| *pick == Some((byte % QUAD) as u8);
        if pattern.iter().enumerate().all(stays) { x } else { self.share(Op::Bytes(x, pattern.into()), self.ty(x)) }
    }

    /// The bits that may be set in some lane of an integer. A narrow one that has not overflowed need not be cut back.
    pub(super) fn possible_bits(&self, x: Value) -> u64 {
        self.bits_within(x, DEPTH)
    }

    fn bits_within(&self, x: Value, depth: usize) -> u64 {
        let kind = self.ty(x).kind;
        let of = |operand: Value| depth.checked_sub(1).map_or(kind.ones(), |depth| self.bits_within(operand, depth));
        let up_to = |most: u64| u64::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        let bits = match *self.op(x) {
            Op::Constant(bits) => bits,
            Op::Binary(Binary::Shr, x, count) if let Some(count) = self.as_constant(count) => of(x) >> (count % 64),
            _ if kind != Kind::I32 => u64::MAX,
            Op::Load(access) if access.storage == Storage::U8 => 0xff,
            Op::Load(access) if access.storage == Storage::U16 => 0xffff,
            Op::Bytes(_, ref pattern) => {
                let picked = pattern.iter().enumerate().filter(|(_, pick)| pick.is_some());
                picked.fold(0, |bits, (byte, _)| bits | 0xff << (byte % 4 * 8))
            }
            Op::Binary(Binary::And, x, y) => of(x) & of(y),
            Op::Binary(Binary::Or | Binary::Xor, x, y) | Op::Select(_, x, y) | Op::Shuffle(x, y, _) => of(x) | of(y),
            Op::Binary(Binary::Add, x, y) => up_to(of(x) + of(y)),
            Op::Binary(Binary::Mul, x, y) => up_to(of(x) * of(y)),
            Op::Splat(x) => of(x),
            _ => u64::MAX,
        };
        bits & kind.ones()
    }
}
