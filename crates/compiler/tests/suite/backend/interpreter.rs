//! Runs the loop IR lane by lane on real memory, as the reference for both back ends.

use std::ops::ControlFlow;
use std::ptr;

use super::call;
use tracelift_compiler::Symbol;
use tracelift_compiler::loop_ir::{Access, Carry, Function, Kind, Op, Scope, Statement, Storage, Value, fold};

type Lanes = Vec<u64>;

struct Interpreter<'a> {
    function: &'a Function,
    /// The addresses of the module's functions.
    module: &'a [usize],
    values: Vec<Lanes>,
}

/// # Safety
/// The function must touch only memory that the caller lends it, and call only functions of up to six indices.
pub unsafe fn interpret(function: &Function, module: &[usize], arguments: &[usize]) -> usize {
    let mut interpreter = Interpreter { function, module, values: vec![Vec::new(); function.values.len()] };
    for (&parameter, &argument) in function.parameters.iter().zip(arguments) {
        interpreter.set(parameter, vec![argument as u64]);
    }
    interpreter.scope(&function.body).break_value().unwrap_or(0) as usize
}

impl Interpreter<'_> {
    fn lane(&self, value: Value, lane: usize) -> u64 {
        match *self.function.op(value) {
            Op::Address(Symbol::Function(index)) => self.module[index] as u64,
            _ => self.function.known_lane(value, lane).unwrap_or_else(|| self.values[value.0 as usize][lane]),
        }
    }

    fn get(&self, value: Value) -> Lanes {
        (0..self.function.ty(value).lanes).map(|lane| self.lane(value, lane)).collect()
    }

    fn set(&mut self, value: Value, lanes: Lanes) {
        self.values[value.0 as usize] = lanes;
    }

    fn carry(&mut self, carries: &[Carry], source: fn(&Carry) -> Value) {
        let values: Vec<_> = carries.iter().map(|carry| self.get(source(carry))).collect();
        carries.iter().zip(values).for_each(|(carry, lanes)| self.set(carry.value, lanes));
    }

    fn scope(&mut self, scope: &Scope) -> ControlFlow<u64> {
        scope.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> ControlFlow<u64> {
        match *statement {
            Statement::Let(value) => {
                let ty = self.function.ty(value);
                self.set(value, (0..ty.lanes).map(|lane| self.compute(value, lane) & ty.kind.ones()).collect());
            }
            Statement::Store(ref access, value) => self.store(access, value),
            Statement::Prefetch(..) => {}
            Statement::For { counter, start, end, step, ref carries, ref body } => {
                self.carry(carries, |carry| carry.initial);
                for count in (self.lane(start, 0) as i64..self.lane(end, 0) as i64).step_by(step as usize) {
                    self.set(counter, vec![count as u64]);
                    self.scope(body)?;
                    self.carry(carries, |carry| carry.next);
                }
            }
            Statement::While { ref carries, ref head, condition, ref body } => {
                self.carry(carries, |carry| carry.initial);
                self.scope(head)?;
                while self.lane(condition, 0) != 0 {
                    self.scope(body)?;
                    self.carry(carries, |carry| carry.next);
                    self.scope(head)?;
                }
            }
            Statement::If { condition, ref then, ref otherwise, ref merges } => {
                let is_taken = self.lane(condition, 0) != 0;
                self.scope(if is_taken { then } else { otherwise })?;
                for merge in merges {
                    self.set(merge.value, self.get(if is_taken { merge.then } else { merge.otherwise }));
                }
            }
            Statement::ReturnIfNonzero(status) if self.lane(status, 0) == 0 => {}
            Statement::ReturnIfNonzero(status) => return ControlFlow::Break(self.lane(status, 0)),
        }
        ControlFlow::Continue(())
    }

    fn compute(&self, value: Value, lane: usize) -> u64 {
        let (kind, at) = (|x| self.function.ty(x).kind, |x| self.lane(x, lane));
        match *self.function.op(value) {
            Op::Parameter | Op::Constant(_) | Op::Lanes(_) | Op::Address(_) => at(value),
            Op::Unary(op, x) => fold::unary(op, kind(x), at(x)),
            Op::Binary(op, x, y) => fold::binary(op, kind(x), at(x), at(y)),
            Op::MulAdd(x, y, z) => fold::mul_add(kind(x), at(x), at(y), at(z)),
            Op::Compare(op, x, y) => fold::compare(op, kind(x), at(x), at(y)),
            Op::Select(condition, x, y) => at(if at(condition) != 0 { x } else { y }),
            Op::Convert(x) => fold::convert(kind(x), kind(value), at(x)),
            Op::Bitcast(x) => at(x),
            Op::Splat(x) => self.lane(x, 0),
            Op::Extract(x, lane) => self.lane(x, lane),
            Op::Shuffle(x, y, ref pattern) => [self.get(x), self.get(y)].concat()[usize::from(pattern[lane])],
            Op::Bytes(x, ref pattern) => {
                let byte = |pick: u8| self.lane(x, lane / 4 * 4 + usize::from(pick / 4)) >> (pick % 4 * 8) & 0xff;
                pattern[4 * lane..][..4].iter().rfold(0, |word, pick| word << 8 | pick.map_or(0, byte))
            }
            Op::Any(mask) => self.get(mask).contains(&1).into(),
            Op::Load(ref access) => self.load(access, kind(value), lane),
            Op::Call(address, ref arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|&argument| at(argument) as usize).collect();
                // SAFETY: the caller of `interpret` answers for it.
                unsafe { call(at(address) as usize, &arguments) as u64 }
            }
        }
    }

    /// Where a lane lies, unless it is false.
    fn address(&self, access: &Access, kind: Kind, lane: usize) -> Option<*mut u8> {
        let position = access.positions.map_or(lane as u64, |positions| {
            fold::convert(self.function.ty(positions).kind, Kind::Index, self.lane(positions, lane))
        });
        let first = self.lane(access.base, 0).wrapping_add_signed(access.offset.into());
        let address = first.wrapping_add(position.wrapping_mul(access.storage.size(kind) as u64));
        let is_true = access.mask.is_none_or(|mask| self.lane(mask, lane) != 0);
        is_true.then(|| ptr::with_exposed_provenance_mut(address as usize))
    }

    fn load(&self, access: &Access, kind: Kind, lane: usize) -> u64 {
        let mut bytes = [0; 8];
        if let Some(address) = self.address(access, kind, lane) {
            // SAFETY: the caller of `interpret` answers for it.
            unsafe { address.copy_to(bytes.as_mut_ptr(), access.storage.size(kind)) };
        }
        let bits = u64::from_le_bytes(bytes);
        match access.storage {
            Storage::I8 => bits as i8 as u64,
            Storage::I16 => bits as i16 as u64,
            _ => bits,
        }
    }

    fn store(&self, access: &Access, value: Value) {
        let kind = self.function.ty(value).kind;
        for (lane, bits) in self.get(value).into_iter().enumerate() {
            if let Some(address) = self.address(access, kind, lane) {
                // SAFETY: the caller of `interpret` answers for it.
                unsafe { address.copy_from(bits.to_le_bytes().as_ptr(), access.storage.size(kind)) };
            }
        }
    }
}
