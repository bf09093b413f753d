//! Builds a [`Function`], and optimises it on the way.
//!
//! Each pure operation is folded, shared with an equal one that is in sight, and placed in the outermost open scope
//! that its operands allow. Nothing leaves a branch, so that a rare path costs nothing when it is not taken.
//!
//! A load can be treated likewise if it declares the [`Array`] that it reads. It then moves up as far as the declared write
//! of that array, past any other store.

mod assemble;
mod bits;
mod control;
mod dead_code;
pub mod fold;
mod halves;
mod kinds;
mod operations;
mod overlap;
mod pieces;
mod shuffles;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use super::{Access, Binary, Function, Kind, NARROW, Op, Scope, Statement, Storage, Type, Unary, Value};
use crate::artifact::Symbol;
use control::Construct;

const INDEX: Type = Type { kind: Kind::Index, lanes: 1 };

/// A function under construction.
///
/// Operands of one lane are splatted, and masks change width, as the other operands need.
pub struct Builder {
    width: usize,
    parameters: Vec<Value>,
    values: Vec<(Op, Type)>,
    /// The scope that defines each value.
    homes: Vec<Home>,
    shared: FxHashMap<(Op, Type), Value>,
    /// What [`Builder::remember`] has been given.
    built: FxHashMap<(&'static str, Value), Vec<Value>>,
    /// The open scopes, from the function's body inwards.
    frames: Vec<Frame>,
    scopes_opened: u32,
    /// When each array was last declared to be written, and when any was.
    writes: FxHashMap<Array, Moment>,
    last_write: Moment,
    /// The array that each of the declared loads reads.
    reads: FxHashMap<Value, Array>,
    /// Whether some vector is wider than a register. Such a function cannot be finished.
    pub is_overfull: bool,
    /// About how often the function will be called in one run of its program.
    pub calls: usize,
}

/// A scope, which is open if the frame at its depth has its serial number.
#[derive(Clone, Copy, Default, PartialEq)]
struct Home {
    depth: u32,
    serial: u32,
}

struct Frame {
    home: Home,
    statements: Scope,
    construct: Construct,
    /// The least depth that an operation may move to from here: that of the innermost branch.
    floor: usize,
    /// The same for an operation that can trap: that of the innermost scope that might not run.
    trap_floor: usize,
}

/// Some memory whose contents stay the same from its declared write for as long as anything reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array(pub usize);

impl Array {
    /// What is never written, such as a table.
    pub const CONSTANT: Array = Array(usize::MAX);
}

/// A time in the building of a function: the numbers of scopes that had been opened, and of values that had been made.
#[derive(Clone, Copy, Default)]
struct Moment {
    scopes: u32,
    values: usize,
}

impl Builder {
    /// Starts a function of some indices, for vector registers of `width` bits.
    pub fn new(width: usize, parameters: usize) -> Builder {
        let body = Frame {
            home: Home::default(),
            statements: Vec::new(),
            construct: Construct::Body,
            floor: 0,
            trap_floor: 0,
        };
        let mut builder = Builder {
            width,
            is_overfull: false,
            calls: 1,
            parameters: Vec::new(),
            values: Vec::with_capacity(128),
            homes: Vec::with_capacity(128),
            built: FxHashMap::default(),
            shared: FxHashMap::with_capacity_and_hasher(112, Default::default()),
            frames: vec![body],
            scopes_opened: 0,
            writes: FxHashMap::default(),
            last_write: Moment::default(),
            reads: FxHashMap::default(),
        };
        builder.parameters = (0..parameters).map(|_| builder.declare(Op::Parameter, INDEX, 0)).collect();
        builder
    }

    /// The function, without the values, carries, merges and loops that no store, call or return depends on.
    pub fn finish(mut self) -> Function {
        assert!(!self.is_overfull, "a vector is wider than {} bits", self.width);
        assert_eq!(self.depth(), 0, "a loop or branch is still open");
        let mut body = self.frames.swap_remove(0).statements;
        let live = dead_code::remove(&mut body, &self.values);
        // Only the wide back end converts halves, even one at a time, and it is far quicker with narrow elements.
        let needs_width = |(op, ty): &(Op, Type)| match op {
            Op::Unary(Unary::FromHalf | Unary::ToHalf, _) => true,
            Op::Load(access) if ty.lanes > 1 && access.storage != Storage::Full => true,
            _ => 8 * ty.bytes() > NARROW,
        };
        let is_wide = self.values.iter().zip(live).any(|(value, is_live)| is_live && needs_width(value));
        Function {
            width: if is_wide { self.width } else { NARROW },
            parameters: self.parameters,
            values: self.values,
            body,
        }
    }

    pub fn parameter(&self, position: usize) -> Value {
        self.parameters[position]
    }

    /// Allows only [`NARROW`] vectors from here on.
    pub fn narrow(&mut self) {
        self.width = NARROW;
    }

    /// The bits of a vector register.
    pub fn width(&self) -> usize {
        self.width
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value.0 as usize].1
    }

    /// The operation that defines a value.
    pub fn op(&self, value: Value) -> &Op {
        &self.values[value.0 as usize].0
    }

    /// The bits of a value that is known to have the same ones in every lane.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self.op(value) {
            Op::Constant(bits) => Some(*bits),
            _ => None,
        }
    }

    /// The number of open loops and branches.
    pub fn depth(&self) -> usize {
        self.frames.len() - 1
    }

    /// The depth of the scope that defines a value, which is 0 for a constant.
    pub fn depth_of(&self, value: Value) -> usize {
        self.homes[value.0 as usize].depth as usize
    }

    pub fn index(&mut self, value: i64) -> Value {
        self.constant(Kind::Index, value as u64)
    }

    /// A constant of one lane. Bits beyond the kind's are dropped.
    pub fn constant(&mut self, kind: Kind, bits: u64) -> Value {
        self.uniform(Type { kind, lanes: 1 }, bits)
    }

    /// A constant with the given bits in each lane.
    pub fn lanes(&mut self, kind: Kind, bits: &[u64]) -> Value {
        let ty = Type { kind, lanes: bits.len() };
        let bits: Box<[u64]> = bits.iter().map(|bits| bits & kind.ones()).collect();
        if bits.iter().all(|&lane| lane == bits[0]) {
            self.uniform(ty, bits[0])
        } else {
            self.known(Op::Lanes(bits), ty)
        }
    }

    pub fn address(&mut self, symbol: Symbol) -> Value {
        self.known(Op::Address(symbol), INDEX)
    }

    /// Reads memory here and now.
    pub fn load(&mut self, access: Access, ty: Type) -> Value {
        match self.conform_access(access, ty) {
            Some(access) => self.define(Op::Load(access), ty, self.depth()),
            None => self.uniform(ty, 0),
        }
    }

    /// Reads a part of an array. The load is shared with an equal one since the array was written, and leaves the loops
    /// that were opened since then and are sure to run.
    pub fn load_from(&mut self, array: Array, access: Access, ty: Type) -> Value {
        let Some(access) = self.conform_access(access, ty) else { return self.uniform(ty, 0) };
        let written = self.writes.get(&array).copied().unwrap_or_default();
        let around = self.frames.iter().rposition(|frame| frame.home.serial <= written.scopes).unwrap_or(0);
        let floor = around.max(self.frames[self.depth()].trap_floor);
        let is_fresh =
            |b: &Builder, load: Value| load.0 as usize >= written.values && b.reads.get(&load) == Some(&array);
        let value = self.share_from(floor, is_fresh, Op::Load(access), ty);
        self.reads.insert(value, array);
        value
    }

    /// Declares that an array has been written by now. A loop that changes one from pass to pass starts with this.
    pub fn declare_written(&mut self, array: Array) {
        self.last_write = Moment { scopes: self.scopes_opened, values: self.values.len() };
        self.writes.insert(array, self.last_write);
    }

    /// Whether a value may be used here: whether the scope that defines it is still open.
    pub fn is_in_sight(&self, value: Value) -> bool {
        let home = self.homes[value.0 as usize];
        self.frames.get(home.depth as usize).is_some_and(|frame| frame.home == home)
    }

    /// Writes as many lanes as the value, the mask or the positions have.
    pub fn store(&mut self, access: Access, value: Value) {
        let operands = [access.mask, access.positions].into_iter().flatten();
        let lanes = operands.fold(self.ty(value).lanes, |lanes, operand| lanes.max(self.ty(operand).lanes));
        let value = self.splat(value, lanes);
        if let Some(access) = self.conform_access(access, self.ty(value)) {
            self.push(Statement::Store(access, value));
        }
    }

    pub fn prefetch(&mut self, base: Value, offset: i32) {
        self.push(Statement::Prefetch(base, offset));
    }

    /// Calls the C function at an address.
    pub fn call(&mut self, address: Value, arguments: &[Value]) -> Value {
        self.define(Op::Call(address, arguments.into()), INDEX, self.depth())
    }

    pub fn return_if_nonzero(&mut self, status: Value) {
        if self.as_constant(status) != Some(0) {
            self.push(Statement::ReturnIfNonzero(status));
        }
    }

    /// The access with operands that fit the data, or nothing if it touches no lane.
    fn conform_access(&mut self, access: Access, data: Type) -> Option<Access> {
        let mask = match access.mask.map(|mask| (mask, self.as_constant(mask))) {
            Some((_, Some(0))) => return None,
            Some((mask, None)) => Some(self.conform(mask, Type { kind: data.kind.mask(), ..data })),
            _ => None,
        };
        let positions = access.positions.map(|positions| self.splat(positions, data.lanes));
        Some(Access { mask, positions, ..access })
    }

    fn uniform(&mut self, ty: Type, bits: u64) -> Value {
        self.known(Op::Constant(bits & ty.kind.ones()), ty)
    }

    /// A value that needs no statement.
    fn known(&mut self, op: Op, ty: Type) -> Value {
        let fresh = Value(self.values.len() as u32);
        let value = *self.shared.entry((op.clone(), ty)).or_insert(fresh);
        if value == fresh { self.declare(op, ty, 0) } else { value }
    }

    /// An equal value that is in sight, or else a new one as far out as it can go.
    fn share(&mut self, op: Op, ty: Type) -> Value {
        let frame = &self.frames[self.depth()];
        let may_trap = match op {
            Op::Binary(Binary::Div | Binary::DivUnsigned, _, divisor) if !ty.kind.is_float() => {
                self.as_constant(divisor).is_none_or(|bits| bits == 0 || bits == ty.kind.ones())
            }
            _ => false,
        };
        self.share_from(if may_trap { frame.trap_floor } else { frame.floor }, |_, _| true, op, ty)
    }

    /// The same, for an equal value that `serves`, and no further out than the depth `floor`.
    fn share_from(&mut self, floor: usize, serves: impl Fn(&Builder, Value) -> bool, op: Op, ty: Type) -> Value {
        let key = (op.clone(), ty);
        if let Some(&equal) = self.shared.get(&key).filter(|&&equal| self.is_in_sight(equal) && serves(self, equal)) {
            return equal;
        }
        self.shared.insert(key, Value(self.values.len() as u32));
        let mut depth = floor;
        op.visit_operands(|operand| depth = depth.max(self.depth_of(operand)));
        self.define(op, ty, depth)
    }

    /// A new value, computed at the end of the open scope at `depth`.
    fn define(&mut self, op: Op, ty: Type, depth: usize) -> Value {
        if cfg!(debug_assertions) {
            op.visit_operands(|operand| {
                assert!(self.is_in_sight(operand), "{op:?} uses {operand:?} out of its scope");
            });
        }
        let value = self.declare(op, ty, depth);
        self.frames[depth].statements.push(Statement::Let(value));
        value
    }

    fn declare(&mut self, op: Op, ty: Type, depth: usize) -> Value {
        self.is_overfull |= ty.lanes * ty.kind.size() * 8 > self.width;
        self.values.push((op, ty));
        self.homes.push(self.frames[depth].home);
        Value(self.values.len() as u32 - 1)
    }

    fn push(&mut self, statement: Statement) {
        let depth = self.depth();
        self.frames[depth].statements.push(statement);
    }
}
