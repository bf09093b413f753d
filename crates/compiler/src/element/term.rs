//! Values with operators, so that a lowering reads like its formula.

use std::cell::RefCell;
use std::ops;

use crate::artifact::Symbol;
use crate::loop_ir::{Access, Array, Binary, Builder, Comparison, Kind, Op, Storage, Type, Unary, Value};

/// A value together with its builder. Each operator adds one operation.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    builder: &'a RefCell<&'a mut Builder>,
    pub value: Value,
}

/// A term, or a constant that takes the kind of the term it meets: an `f64` by value and an `i64` by bits.
pub(super) trait Operand<'a>: Copy {
    fn beside(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn beside(self, _: Term<'a>) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.float(other.kind(), self)
    }
}

impl<'a> Operand<'a> for i64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.integer(other.kind(), self)
    }
}

/// Builds a pure function of some values, whose loops and branches move out of loops with the rest of it.
pub(super) fn build<const N: usize>(
    builder: &mut Builder,
    operands: [Value; N],
    function: impl for<'a> FnOnce([Term<'a>; N]) -> Term<'a>,
) -> Value {
    builder.hoisted(&operands, |builder| {
        let builder = &RefCell::new(builder);
        function(operands.map(|value| Term { builder, value })).value
    })
}

macro_rules! methods {
    ($($name:ident: $op:ident),* => unary) => {
        $(pub fn $name(self) -> Self { self.emit(|b| b.unary(Unary::$op, self.value)) })*
    };
    ($($name:ident: $op:ident),* => binary) => {
        $(pub fn $name(self, other: impl Operand<'a>) -> Self { self.binary(Binary::$op, other) })*
    };
    ($($name:ident: $op:ident),* => compare) => {
        $(pub fn $name(self, other: impl Operand<'a>) -> Self { self.compare(Comparison::$op, other) })*
    };
}

impl<'a> Term<'a> {
    methods!(abs: Abs, sqrt: Sqrt, floor: Floor, ceil: Ceil, trunc: Trunc, round: Round => unary);
    methods!(widen_half: FromHalf, narrow_to_half: ToHalf => unary);
    methods!(min: Min, max: Max, shr_signed: ShrSigned => binary);
    methods!(eq: Eq, ne: Ne, lt: Lt, le: Le, lt_unsigned: LtUnsigned, le_unsigned: LeUnsigned => compare);

    fn emit(self, operation: impl FnOnce(&mut Builder) -> Value) -> Self {
        Term { value: self.with(operation), ..self }
    }

    fn with<R>(self, action: impl FnOnce(&mut Builder) -> R) -> R {
        action(&mut self.builder.borrow_mut())
    }

    fn terms<const N: usize>(self, values: &[Value]) -> [Self; N] {
        std::array::from_fn(|position| Term { value: values[position], ..self })
    }

    fn ty(self) -> Type {
        self.with(|b| b.ty(self.value))
    }

    pub fn kind(self) -> Kind {
        self.ty().kind
    }

    /// Whether this is in a function that may have vectors of over 128 bits.
    pub fn is_wide(self) -> bool {
        self.builder.borrow().width() > 128
    }

    /// The bits of the `f16` that [`Term::widen_half`] made this float of, if it did.
    pub fn widened_half(self) -> Option<Self> {
        let bits = self.bits();
        let Op::Unary(Unary::FromHalf, value) = self.with(|b| b.op(bits.value).clone()) else { return None };
        Some(Term { value, ..self })
    }

    pub fn as_constant(self) -> Option<u64> {
        self.with(|b| b.as_constant(self.value))
    }

    /// A constant of this term's kind.
    pub fn like(self, constant: impl Operand<'a>) -> Self {
        constant.beside(self)
    }

    pub fn integer(self, kind: Kind, bits: i64) -> Self {
        self.emit(|b| b.constant(kind, bits as u64))
    }

    pub fn float(self, kind: Kind, value: f64) -> Self {
        debug_assert!(kind.is_float());
        self.integer(kind, if kind == Kind::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 })
    }

    pub fn binary(self, op: Binary, other: impl Operand<'a>) -> Self {
        let other = other.beside(self);
        self.emit(|b| b.binary(op, self.value, other.value))
    }

    fn compare(self, op: Comparison, other: impl Operand<'a>) -> Self {
        let other = other.beside(self);
        self.emit(|b| b.compare(op, self.value, other.value))
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        other.beside(self).lt(self)
    }

    pub fn ge(self, other: impl Operand<'a>) -> Self {
        other.beside(self).le(self)
    }

    pub fn is_nan(self) -> Self {
        self.compare(Comparison::Unordered, self)
    }

    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    /// The lesser of the two, or this term if it is NaN.
    pub fn at_most(self, limit: f64) -> Self {
        self.like(limit).min(self)
    }

    /// The greater of the two, or this term if it is NaN.
    pub fn at_least(self, limit: f64) -> Self {
        self.like(limit).max(self)
    }

    /// This term within `-limit..=limit`, or NaN if it is.
    pub fn within(self, limit: f64) -> Self {
        self.at_most(limit).at_least(-limit)
    }

    /// `self * factor + addend`, rounded once.
    pub fn mul_add(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        let (factor, addend) = (factor.beside(self), addend.beside(self));
        self.emit(|b| b.mul_add(self.value, factor.value, addend.value))
    }

    /// `then` in the lanes where this mask holds, and `otherwise` in the others.
    pub fn select(self, then: impl Operand<'a>, otherwise: Self) -> Self {
        let then = then.beside(otherwise);
        self.emit(|b| b.select(self.value, then.value, otherwise.value))
    }

    pub fn convert(self, kind: Kind) -> Self {
        self.emit(|b| b.convert(self.value, kind))
    }

    pub fn bitcast(self, kind: Kind) -> Self {
        self.emit(|b| b.bitcast(self.value, kind))
    }

    /// The bits of a float, as an integer.
    pub fn bits(self) -> Self {
        self.bitcast(self.kind().integer())
    }

    /// The float that has this integer's bits.
    pub fn as_float(self) -> Self {
        self.bitcast(if self.kind() == Kind::I32 { Kind::F32 } else { Kind::F64 })
    }

    /// This float, which is not negative, with the sign of another.
    pub fn with_sign_of(self, other: Self) -> Self {
        self | (other & -0.0)
    }

    /// This term with as many lanes as the other, if that has more.
    pub fn spread_like(self, other: Self) -> Self {
        let lanes = self.ty().lanes.max(other.ty().lanes);
        self.emit(|b| b.splat(self.value, lanes))
    }

    /// The elements of a static table, whose type has the given kind, at these positions.
    pub fn look_up<T: bytemuck::Pod>(self, table: &'static [T], kind: Kind) -> Self {
        let ty = Type { kind, ..self.ty() };
        self.emit(|b| {
            let base = b.address(Symbol::Table(bytemuck::cast_slice(table)));
            let access = Access { base, offset: 0, positions: Some(self.value), mask: None, storage: Storage::Full };
            b.load_from(Array::CONSTANT, access, ty)
        })
    }

    /// A named function of this term, which is built only once for all who can see its results.
    pub fn shared<const N: usize>(self, name: &'static str, function: impl FnOnce() -> [Self; N]) -> [Self; N] {
        self.with(|b| b.recall(name, self.value)).map(|results| self.terms(&results)).unwrap_or_else(|| {
            let results = function();
            self.with(|b| b.remember(name, self.value, results.map(|term| term.value).into()));
            results
        })
    }

    /// `rare()` in the lanes where this mask holds, and `usual` in the others. `rare` runs only if a lane needs it.
    pub fn rarely<const N: usize>(self, usual: [Self; N], rare: impl FnOnce() -> [Self; N]) -> [Self; N] {
        match self.as_constant() {
            Some(0) => return usual,
            Some(_) => return rare().map(|term| term.spread_like(self)),
            None => self.with(|b| b.begin_if(self.value)),
        }
        let rare = rare();
        let mixed: [_; N] = std::array::from_fn(|i| self.select(rare[i], usual[i]).value);
        self.with(|b| b.begin_else(&mixed));
        self.terms(&self.with(|b| b.end_if(&usual.map(|term| term.value))))
    }
}

/// Replaces a state by `step` of it in each lane, for as long as `is_active` holds in that lane. The first part of the
/// state has all the lanes that any part will have.
pub(super) fn repeat<'a, const N: usize>(
    initial: [Term<'a>; N],
    is_active: impl FnOnce([Term<'a>; N]) -> Term<'a>,
    step: impl FnOnce([Term<'a>; N]) -> [Term<'a>; N],
) -> [Term<'a>; N] {
    let first = initial[0];
    let initial = initial.map(|term| term.spread_like(first).value);
    let state = first.terms(&first.with(|b| b.begin_while(&initial)));
    let active = is_active(state);
    first.with(|b| b.while_condition(active.value));
    let next = step(state);
    let next: [_; N] = std::array::from_fn(|i| active.select(next[i], state[i]).value);
    first.terms(&first.with(|b| b.end_while(&next)))
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'a, T: Operand<'a>> ops::$trait<T> for Term<'a> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }

        impl<'a> ops::$trait<Term<'a>> for f64 {
            type Output = Term<'a>;
            fn $method(self, other: Term<'a>) -> Term<'a> {
                self.beside(other).binary(Binary::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr);

impl ops::Neg for Term<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        if self.kind().is_float() { self.emit(|b| b.unary(Unary::Neg, self.value)) } else { self.like(0) - self }
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.emit(|b| b.unary(Unary::Not, self.value))
    }
}
