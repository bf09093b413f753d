//! The verifier of the loop IR. It checks that:
//!
//! - every value is defined once, and used only where its definition is in scope;
//! - the lanes of every value in use are a power of two and fit in the function's registers;
//! - every operation, access, carry, merge and condition has the types that it asks for;
//! - a wide function calls nothing, and does not return early;
//! - steps are positive, and lanes and functions that are named exist.

use super::{
    Access, Binary, Carry, Comparison, Function, Kind, NARROW, Op, QUAD, Scope, Statement, Storage, Type, Unary, Value,
};
use crate::artifact::Symbol;

const INDEX: Type = Type { kind: Kind::Index, lanes: 1 };

impl Function {
    /// Describes the first broken rule, in a module of this many functions.
    pub fn verify(&self, functions: usize) -> Result<(), String> {
        let states = vec![State::Undefined; self.values.len()];
        let mut verifier = Verifier { function: self, functions, states, scope: Vec::new() };
        ensure(matches!(self.width, 128 | 256 | 512), || format!("no register has {} bits", self.width))?;
        ensure(self.parameters.len() <= 6, || "there are more than six parameters".into())?;
        self.parameters.iter().try_for_each(|&parameter| verifier.define_parameter(parameter, INDEX))?;
        verifier.scope(&self.body)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    InScope,
    OutOfScope,
}

struct Verifier<'a> {
    function: &'a Function,
    functions: usize,
    states: Vec<State>,
    /// The values in scope, in order of definition.
    scope: Vec<Value>,
}

type Checked<T = ()> = Result<T, String>;

fn ensure(holds: bool, message: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(message()) }
}

fn is_integer(kind: Kind) -> bool {
    !kind.is_float() && !kind.is_mask()
}

/// The type that selects among values of a type.
fn condition_of(ty: Type) -> Type {
    if ty == INDEX { INDEX } else { Type { kind: ty.kind.mask(), ..ty } }
}

impl Verifier<'_> {
    fn scope(&mut self, scope: &Scope) -> Checked {
        scope.iter().try_for_each(|statement| self.statement(statement))
    }

    /// Runs a check whose definitions end with it.
    fn scoped(&mut self, check: impl FnOnce(&mut Self) -> Checked) -> Checked {
        let outer = self.scope.len();
        check(self)?;
        self.scope.drain(outer..).for_each(|value| self.states[value.0 as usize] = State::OutOfScope);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Checked {
        match statement {
            Statement::Let(value) => {
                let ty = self.type_of(*value)?;
                let op = self.function.op(*value);
                ensure(self.is_well_typed(op, ty)?, || format!("{value}: {ty} cannot be {op:?}"))?;
                self.define(*value)
            }
            Statement::Store(access, value) => {
                let ty = self.read(*value)?;
                ensure(self.can_access(access, ty)?, || format!("{value}: {ty} cannot be stored by {access:?}"))
            }
            Statement::For { counter, start, end, step, carries, body } => {
                ensure(*step > 0, || format!("the step of {counter} is {step}"))?;
                self.expect(*start, INDEX)?;
                self.expect(*end, INDEX)?;
                self.repeat(carries, |this| {
                    this.define_parameter(*counter, INDEX)?;
                    this.scope(body)
                })
            }
            Statement::While { carries, head, condition, body } => self.repeat(carries, |this| {
                this.scope(head)?;
                this.expect(*condition, INDEX)?;
                this.scope(body)
            }),
            Statement::If { condition, then, otherwise, merges } => {
                self.expect(*condition, INDEX)?;
                for (scope, taken) in [(then, true), (otherwise, false)] {
                    self.scoped(|this| {
                        this.scope(scope)?;
                        merges.iter().try_for_each(|merge| {
                            this.expect(if taken { merge.then } else { merge.otherwise }, this.type_of(merge.value)?)
                        })
                    })?;
                }
                merges.iter().try_for_each(|merge| self.define_parameter(merge.value, self.function.ty(merge.value)))
            }
            Statement::Prefetch(base, _) => self.expect(*base, INDEX),
            Statement::ReturnIfNonzero(value) => self.expect_narrow().and_then(|()| self.expect(*value, INDEX)),
        }
    }

    fn repeat(&mut self, carries: &[Carry], body: impl FnOnce(&mut Self) -> Checked) -> Checked {
        let types = carries.iter().map(|carry| self.read(carry.initial)).collect::<Checked<Vec<_>>>()?;
        carries.iter().zip(&types).try_for_each(|(carry, &ty)| self.define_parameter(carry.value, ty))?;
        self.scoped(|this| {
            body(this)?;
            carries.iter().zip(&types).try_for_each(|(carry, &ty)| this.expect(carry.next, ty))
        })
    }

    fn is_well_typed(&self, op: &Op, ty: Type) -> Checked<bool> {
        let Type { kind, lanes } = ty;
        let all =
            |values: &[Value], ty| values.iter().try_fold(true, |all, &x| Checked::Ok(all & (self.read(x)? == ty)));
        Ok(match *op {
            Op::Parameter | Op::Constant(_) | Op::Lanes(_) | Op::Address(_) => false,
            Op::Unary(Unary::FromHalf | Unary::ToHalf, x) => {
                all(&[x], ty)? && kind == Kind::I32 && self.function.width > 128
            }
            Op::Unary(op, x) => all(&[x], ty)? && kind.is_float() != (op == Unary::Not),
            Op::Binary(op, x, y) => {
                use Binary::*;
                all(&[x, y], ty)?
                    && match op {
                        And | Or | Xor => true,
                        Add | Sub | Mul | Div | Min | Max => !kind.is_mask(),
                        Shl | Shr | ShrSigned => is_integer(kind),
                        DivUnsigned | MinUnsigned | MaxUnsigned => matches!(kind, Kind::I32 | Kind::I64),
                        DotPairs => kind == Kind::I32 && lanes > 1,
                        DotQuads | DotBytePairs => kind == Kind::I32 && ty.bytes() > 16,
                        AddBytes | SubBytes | MinBytes | MaxBytes | AddShorts | SubShorts | MulShorts | MinShorts
                        | MaxShorts => kind == Kind::I32 && ty.bytes() >= QUAD,
                    }
            }
            Op::MulAdd(x, y, z) => all(&[x, y, z], ty)? && kind.is_float(),
            Op::Compare(op, x, y) => {
                let of = self.read(x)?;
                all(&[y], of)?
                    && ty == condition_of(of)
                    && match op {
                        Comparison::Unordered => of.kind.is_float(),
                        Comparison::LtUnsigned | Comparison::LeUnsigned => is_integer(of.kind),
                        _ => !of.kind.is_mask(),
                    }
            }
            Op::Select(condition, x, y) => all(&[condition], condition_of(ty))? && all(&[x, y], ty)?,
            Op::Convert(x) => {
                let of = self.read(x)?;
                of.lanes == lanes && of.kind.is_mask() == kind.is_mask()
            }
            Op::Bitcast(x) => {
                let of = self.read(x)?;
                let has_bits = |kind: Kind| !kind.is_mask() && kind != Kind::Index;
                of.lanes == lanes && of.kind.size() == kind.size() && has_bits(of.kind) && has_bits(kind)
            }
            Op::Splat(x) => all(&[x], Type { kind, lanes: 1 })? && kind != Kind::Index,
            Op::Extract(x, lane) => {
                let of = self.read(x)?;
                of.kind == kind && lanes == 1 && lane < of.lanes && !kind.is_mask() && kind != Kind::Index
            }
            Op::Shuffle(x, y, ref pattern) => {
                let (x, y) = (self.read(x)?, self.read(y)?);
                let in_range = pattern.len() == lanes && pattern.iter().all(|&i| usize::from(i) < x.lanes + y.lanes);
                in_range && x.kind == kind && y.kind == kind && !kind.is_mask() && kind != Kind::Index
            }
            Op::Bytes(x, ref pattern) => {
                let in_range = pattern.len() == ty.bytes() && pattern.iter().flatten().all(|&i| usize::from(i) < QUAD);
                all(&[x], ty)? && kind == Kind::I32 && ty.bytes() >= QUAD && in_range
            }
            Op::Any(x) => self.read(x)?.kind.is_mask() && ty == INDEX,
            Op::Load(ref access) => self.can_access(access, ty)?,
            Op::Call(address, ref arguments) => {
                self.expect_narrow()?;
                all(&[address], INDEX)? && all(arguments, INDEX)? && arguments.len() <= 6 && ty == INDEX
            }
        })
    }

    fn can_access(&self, access: &Access, ty: Type) -> Checked<bool> {
        self.expect(access.base, INDEX)?;
        access.mask.map(|mask| self.expect(mask, Type { kind: ty.kind.mask(), ..ty })).transpose()?;
        let positions = access.positions.map(|positions| self.read(positions)).transpose()?;
        Ok(positions.is_none_or(|of| matches!(of.kind, Kind::I32 | Kind::I64) && of.lanes == ty.lanes)
            && if access.storage == Storage::Full { !ty.kind.is_mask() } else { ty.kind == Kind::I32 })
    }

    fn type_of(&self, value: Value) -> Checked<Type> {
        let &(_, ty) = self.function.values.get(value.0 as usize).ok_or_else(|| format!("there is no {value}"))?;
        let bits = if ty.kind == Kind::Index { 64 } else { self.function.width };
        let fits = ty.lanes.is_power_of_two() && 8 * ty.bytes() <= bits;
        ensure(fits, || format!("{value}: {ty} does not fit in a register of {bits} bits")).map(|()| ty)
    }

    fn read(&self, value: Value) -> Checked<Type> {
        let ty = self.type_of(value)?;
        let op = self.function.op(value);
        let valid = match op {
            Op::Constant(bits) => *bits <= ty.kind.ones(),
            Op::Lanes(lanes) => lanes.len() == ty.lanes && lanes.iter().all(|&bits| bits <= ty.kind.ones()),
            Op::Address(symbol) => {
                ty == INDEX && !matches!(*symbol, Symbol::Function(index) if index >= self.functions)
            }
            _ => {
                let in_scope = self.states[value.0 as usize] == State::InScope;
                return ensure(in_scope, || format!("{value} is used out of its scope")).map(|()| ty);
            }
        };
        ensure(valid, || format!("{value}: {ty} cannot be {op:?}")).map(|()| ty)
    }

    fn expect(&self, value: Value, expected: Type) -> Checked {
        let ty = self.read(value)?;
        ensure(ty == expected, || format!("{value} is {ty} where {expected} is needed"))
    }

    fn expect_narrow(&self) -> Checked {
        ensure(self.function.width == NARROW, || "a wide function calls or returns early".into())
    }

    fn define_parameter(&mut self, value: Value, ty: Type) -> Checked {
        let is_parameter = self.type_of(value)? == ty && *self.function.op(value) == Op::Parameter;
        ensure(is_parameter, || format!("{value} is not a parameter of type {ty}"))?;
        self.define(value)
    }

    fn define(&mut self, value: Value) -> Checked {
        let state = std::mem::replace(&mut self.states[value.0 as usize], State::InScope);
        self.scope.push(value);
        ensure(state == State::Undefined, || format!("{value} is defined twice"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loop_ir::Builder;

    /// Doubles four floats in a loop, calls function 0, and returns what that gives.
    #[track_caller]
    fn assert_rejected(fault: &str, spoil: impl FnOnce(&mut Function, Value)) {
        let mut b = Builder::new(NARROW, 2);
        let place = Access { base: b.parameter(0), offset: 0, positions: None, mask: None, storage: Storage::Full };
        let (start, x) = (b.index(0), b.load(place, Type { kind: Kind::F32, lanes: 4 }));
        let (_, carries) = b.begin_for(start, b.parameter(1), 1, &[x]);
        let twice = b.binary(Binary::Add, carries[0], carries[0]);
        let last = b.end_for(&[twice]);
        b.store(place, last[0]);
        let callee = b.address(Symbol::Function(0));
        let status = b.call(callee, &[]);
        b.return_if_nonzero(status);
        let mut function = b.finish();
        function.verify(1).unwrap();
        assert!(function.verify(0).unwrap_err().contains("Function(0)"));
        spoil(&mut function, twice);
        let verdict = function.verify(1).unwrap_err();
        assert!(verdict.contains(fault), "{verdict}");
    }

    #[test]
    fn a_value_out_of_its_scope_or_defined_twice_is_rejected() {
        assert_rejected("out of its scope", |function, _| function.body.swap(0, 1));
        assert_rejected("out of its scope", |function, twice| function.body.push(Statement::ReturnIfNonzero(twice)));
        assert_rejected("defined twice", |function, _| function.body.push(function.body[0].clone()));
    }

    #[test]
    fn a_wrong_type_is_rejected() {
        assert_rejected("cannot be", |function, twice| function.values[twice.0 as usize].1.kind = Kind::I32);
        assert_rejected("does not fit", |function, twice| function.values[twice.0 as usize].1.lanes = 8);
    }

    #[test]
    fn a_wide_function_that_calls_is_rejected() {
        assert_rejected("a wide function", |function, _| function.width = 256);
    }
}
