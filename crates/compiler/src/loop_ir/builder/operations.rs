//! The pure operations, and the exact identities that simplify them.

use smallvec::SmallVec;

use super::{Builder, INDEX, fold};
use crate::loop_ir::{Binary, Comparison, Kind, Op, Type, Unary, Value};

impl Builder {
    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        let ty = self.ty(x);
        let takes_bits = matches!(op, Unary::Not | Unary::FromHalf | Unary::ToHalf);
        debug_assert_ne!(ty.kind.is_float(), takes_bits, "{op:?} of {ty:?}");
        if let Some(value) = self.fold(ty, [x], |[x]| fold::unary(op, ty.kind, x)) {
            return value;
        }
        match (op, self.op(x)) {
            (Unary::Neg | Unary::Not, &Op::Unary(inner, y)) if inner == op => y,
            (Unary::Abs, &Op::Unary(Unary::Neg | Unary::Abs, y)) => self.unary(op, y),
            (Unary::ToHalf, &Op::Unary(Unary::FromHalf, half))
                if matches!(self.op(half), Op::Unary(Unary::ToHalf, _)) =>
            {
                half
            }
            (Unary::ToHalf, _) => {
                let x = self.unrounded(x);
                self.share(Op::Unary(op, x), ty)
            }
            _ => self.share(Op::Unary(op, x), ty),
        }
    }

    pub fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let ty = self.common_type(x, y);
        let [mut x, mut y] = [x, y].map(|operand| self.conform(operand, ty));
        if let Some(value) = self.fold(ty, [x, y], |[x, y]| fold::binary(op, ty.kind, x, y)) {
            return value;
        }
        let commutes = matches!(op, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor);
        if commutes && (self.as_constant(x).is_some(), x) > (self.as_constant(y).is_some(), y) {
            (x, y) = (y, x);
        }
        let simpler = self.without_negation(op, x, y).or_else(|| match self.as_constant(y) {
            Some(bits) => self.simplify_with_constant(op, x, bits),
            None if x == y => self.simplify_with_itself(op, x),
            None => None,
        });
        simpler.unwrap_or_else(|| self.share(Op::Binary(op, x, y), ty))
    }

    /// `x * y + z`, rounded once if they are floats.
    pub fn mul_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        let product = self.common_type(x, y);
        if !product.kind.is_float() {
            let product = self.binary(Binary::Mul, x, y);
            return self.binary(Binary::Add, product, z);
        }
        let ty = Type { lanes: product.lanes.max(self.ty(z).lanes), ..product };
        let [x, y, z] = [x, y, z].map(|operand| self.conform(operand, ty));
        self.fold(ty, [x, y, z], |[x, y, z]| fold::mul_add(ty.kind, x, y, z))
            .unwrap_or_else(|| self.share(Op::MulAdd(x, y, z), ty))
    }

    pub fn compare(&mut self, op: Comparison, x: Value, y: Value) -> Value {
        let operands = self.common_type(x, y);
        debug_assert!(!operands.kind.is_mask(), "masks are compared with Xor");
        let ty = if operands == INDEX { INDEX } else { Type { kind: operands.kind.mask(), ..operands } };
        let [x, y] = [x, y].map(|operand| self.conform(operand, operands));
        if x == y && !operands.kind.is_float() {
            return self.uniform(ty, fold::compare(op, operands.kind, 0, 0));
        }
        self.fold(ty, [x, y], |[x, y]| fold::compare(op, operands.kind, x, y))
            .unwrap_or_else(|| self.share(Op::Compare(op, x, y), ty))
    }

    /// `x` where the condition holds, else `y`. An index of 0 or 1 and a mask of one lane can stand for each other.
    pub fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        let (choices, chooser) = (self.common_type(x, y), self.ty(condition));
        let kind = if choices.kind.is_mask() && chooser.lanes > choices.lanes { chooser.kind } else { choices.kind };
        let ty = Type { kind, lanes: choices.lanes.max(chooser.lanes) };
        match (self.as_constant(condition), self.op(condition)) {
            (Some(bits), _) => return self.conform(if bits != 0 { x } else { y }, ty),
            (_, &Op::Unary(Unary::Not, opposite)) if chooser != INDEX => return self.select(opposite, y, x),
            _ => {}
        }
        let [x, y] = [x, y].map(|operand| self.conform(operand, ty));
        let condition =
            if ty == INDEX { self.any(condition) } else { self.conform(condition, Type { kind: kind.mask(), ..ty }) };
        if let Some(value) = self.fold(ty, [condition, x, y], |[condition, x, y]| if condition != 0 { x } else { y }) {
            return value;
        }
        // This is how `Min` and `Max` are defined, for NaN and zeros too, and each is one instruction on x86.
        match *self.op(condition) {
            Op::Compare(Comparison::Lt, low, high) if kind.is_float() && (low, high) == (x, y) => {
                return self.binary(Binary::Min, x, y);
            }
            Op::Compare(Comparison::Lt, low, high) if kind.is_float() && (low, high) == (y, x) => {
                return self.binary(Binary::Max, x, y);
            }
            _ => {}
        }
        match (self.as_constant(x), self.as_constant(y)) {
            _ if x == y => x,
            (_, Some(0)) if kind.is_mask() => self.binary(Binary::And, condition, x),
            (Some(1), _) if kind.is_mask() => self.binary(Binary::Or, condition, y),
            _ => self.share(Op::Select(condition, x, y), ty),
        }
    }

    /// The casts of [`Op::Convert`], and that of an index to a float or, if it is 0 or 1, to a mask.
    pub fn convert(&mut self, x: Value, kind: Kind) -> Value {
        let from = self.ty(x);
        let ty = Type { kind, ..from };
        if from == ty {
            return x;
        }
        if let Some(value) = self.fold(ty, [x], |[x]| fold::convert(from.kind, kind, x)) {
            return value;
        }
        if from == INDEX && kind.is_mask() {
            let (flag, zero) = (self.convert(x, kind.integer()), self.constant(kind.integer(), 0));
            return self.compare(Comparison::Ne, flag, zero);
        }
        if (from == INDEX && kind.is_float()) || (from.kind.is_float() && ty == INDEX) {
            let integer = self.convert(x, Kind::I64);
            return self.convert(integer, kind);
        }
        debug_assert_eq!(from.kind.is_mask(), kind.is_mask(), "a cast of {from:?} to {kind:?}");
        if let Op::Convert(source) = *self.op(x) {
            let same_family = kind.is_float() == from.kind.is_float();
            let was_exact = kind.is_mask() || (same_family && from.kind.size() >= kind.size());
            if self.ty(source) == ty && was_exact {
                return source;
            }
        }
        self.share(Op::Convert(x), ty)
    }

    pub fn bitcast(&mut self, x: Value, kind: Kind) -> Value {
        let ty = Type { kind, ..self.ty(x) };
        debug_assert_eq!(self.ty(x).kind.size(), kind.size());
        match *self.op(x) {
            _ if self.ty(x) == ty => x,
            Op::Bitcast(source) => self.bitcast(source, kind),
            _ => self.fold(ty, [x], |[x]| x).unwrap_or_else(|| self.share(Op::Bitcast(x), ty)),
        }
    }

    /// An index that is 1 if any lane of a mask is true. An index stands for itself.
    pub fn any(&mut self, mask: Value) -> Value {
        match *self.op(mask) {
            _ if self.ty(mask) == INDEX => mask,
            Op::Constant(bits) => self.constant(Kind::Index, bits),
            Op::Lanes(_) => self.index(1),
            Op::Splat(source) | Op::Convert(source) => self.any(source),
            _ => self.share(Op::Any(mask), INDEX),
        }
    }

    /// The type that two operands share, once both have the lanes and the mask width of the one with more lanes.
    pub(super) fn common_type(&self, x: Value, y: Value) -> Type {
        let (x, y) = (self.ty(x), self.ty(y));
        if y.lanes > x.lanes || (x == INDEX && y.kind.is_mask()) { y } else { x }
    }

    pub(super) fn conform(&mut self, x: Value, ty: Type) -> Value {
        if self.ty(x) == ty {
            return x;
        }
        debug_assert!(ty.kind.is_mask() || self.ty(x).kind == ty.kind, "{:?} stands for {ty:?}", self.ty(x));
        let x = self.convert(x, ty.kind);
        self.splat(x, ty.lanes)
    }

    pub(super) fn lane(&self, x: Value, lane: usize) -> Option<u64> {
        match self.op(x) {
            Op::Constant(bits) => Some(*bits),
            Op::Lanes(bits) => Some(bits[lane]),
            _ => None,
        }
    }

    /// The constant that `evaluate` makes of each lane, if all operands are constants.
    fn fold<const N: usize>(
        &mut self,
        ty: Type,
        operands: [Value; N],
        evaluate: impl Fn([u64; N]) -> u64,
    ) -> Option<Value> {
        if !operands.iter().all(|&operand| self.lane(operand, 0).is_some()) {
            return None;
        }
        let result = |lane| evaluate(operands.map(|operand| self.lane(operand, lane).unwrap_or_default()));
        if operands.iter().all(|&operand| self.as_constant(operand).is_some()) {
            return Some(self.uniform(ty, result(0)));
        }
        let bits: SmallVec<[u64; 16]> = (0..ty.lanes).map(result).collect();
        Some(self.lanes(ty.kind, &bits))
    }

    /// Moves a negation out of a product, or into the constant or the sum that it meets. Derivatives are full of them.
    fn without_negation(&mut self, op: Binary, x: Value, y: Value) -> Option<Value> {
        use Binary::*;
        // One that has left a loop costs nothing where it is.
        let depth = self.depth_of(x).max(self.depth_of(y));
        let [negated_x, negated_y] = [x, y].map(|value| match *self.op(value) {
            Op::Unary(Unary::Neg, negated) if self.depth_of(value) == depth => Some(negated),
            _ => None,
        });
        Some(match (op, negated_x, negated_y) {
            (Add, _, Some(y)) => self.binary(Sub, x, y),
            (Add, Some(x), _) => self.binary(Sub, y, x),
            (Sub, _, Some(y)) => self.binary(Add, x, y),
            (Mul | Div, Some(x), _) if negated_y.is_some() || self.as_constant(y).is_some() => {
                let y = self.unary(Unary::Neg, y);
                self.binary(op, x, y)
            }
            (Mul | Div, Some(_), _) | (Mul | Div, _, Some(_)) => {
                let product = self.binary(op, negated_x.unwrap_or(x), negated_y.unwrap_or(y));
                self.unary(Unary::Neg, product)
            }
            _ => return None,
        })
    }

    fn simplify_with_constant(&mut self, op: Binary, x: Value, bits: u64) -> Option<Value> {
        use Binary::*;
        let ty = self.ty(x);
        let (op, x, bits) = match op {
            Or | Xor if bits == 0 => return Some(x),
            And if bits == ty.kind.ones() => return Some(x),
            And if bits == 0 => return Some(self.uniform(ty, bits)),
            And if !ty.kind.is_float() && self.possible_bits(x) & !bits == 0 => return Some(x),
            Or if bits == ty.kind.ones() => return Some(self.uniform(ty, bits)),
            // A byte that indexes a table of 256 needs no clamp.
            Max if ty.kind == Kind::I32 && bits == 0 && self.possible_bits(x) >> 31 == 0 => return Some(x),
            Min | MinUnsigned if ty.kind == Kind::I32 && bits >> 31 == 0 && self.possible_bits(x) <= bits => {
                return Some(x);
            }
            _ if ty.kind.is_float() => {
                let y = fold::float(ty.kind, bits);
                match op {
                    Mul | Div if y == 1.0 => return Some(x),
                    Mul if y == -1.0 => return Some(self.unary(Unary::Neg, x)),
                    Mul if y == 2.0 => return Some(self.binary(Add, x, x)),
                    Add | Sub if y == 0.0 && y.is_sign_negative() == (op == Add) => return Some(x),
                    Div => (Mul, x, fold::exact_reciprocal(ty.kind, bits)?),
                    _ => return None,
                }
            }
            Add | Shl | Shr | ShrSigned if bits == 0 => return Some(x),
            Mul | Div | DivUnsigned if bits == 1 => return Some(x),
            Mul if bits == 0 => return Some(self.uniform(ty, 0)),
            Mul if bits.is_power_of_two() && ty != INDEX => (Shl, x, bits.ilog2().into()),
            DivUnsigned if bits.is_power_of_two() => (Shr, x, bits.ilog2().into()),
            Sub => (Add, x, bits.wrapping_neg()),
            Add | Mul | And | Or | Xor => match *self.op(x) {
                Op::Binary(inner, x, y) if inner == op => {
                    (op, x, fold::binary(op, ty.kind, self.as_constant(y)?, bits))
                }
                _ => return None,
            },
            _ => return None,
        };
        let y = self.uniform(ty, bits);
        Some(self.binary(op, x, y))
    }

    fn simplify_with_itself(&mut self, op: Binary, x: Value) -> Option<Value> {
        use Binary::*;
        let ty = self.ty(x);
        match op {
            And | Or | Min | Max | MinUnsigned | MaxUnsigned => Some(x),
            Xor => Some(self.uniform(ty, 0)),
            Sub if !ty.kind.is_float() => Some(self.uniform(ty, 0)),
            _ => None,
        }
    }
}
