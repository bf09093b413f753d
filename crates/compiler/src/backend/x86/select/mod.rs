//! Instruction selection.
//!
//! An index lives in a general register, and any other value in the low lanes of a vector register, except that with
//! AVX-512 a mask lives in the low bits of a mask register. Spare lanes and bits hold anything.
//!
//! Every statement gets its instructions, even where a user, such as an address or a branch, looks through it to its
//! operands; liveness then drops what is left unused. A plain load waits until it is used or memory may change, so
//! that it can become an operand, and holds no register meanwhile.

mod control;
mod convert;
mod divide;
mod index;
mod lanes;
mod mask;
mod memory;
mod narrow;
mod shuffle;
mod vector;

use iced_x86::Code;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::machine::{Address, Class, Constant, Inst, Item, Operand, Procedure, Reg, Role, Var, Variable};
use super::opcodes::Opcode;
use crate::loop_ir::{Function, Kind, Op, Scope, Statement, Storage, Type, Unary, Value};
use crate::machine::Features;

const INDEX: Type = Type { kind: Kind::Index, lanes: 1 };

struct Selector<'a> {
    function: &'a Function,
    evex: bool,
    has_vnni: bool,
    procedure: Procedure,
    values: Vec<ValueState>,
    /// The loads that may still be waiting, and the other values that are known to lie in memory.
    waiting: Vec<Value>,
    /// The number of open loops.
    depth: u32,
    pooled: FxHashMap<(Class, Bytes), Reg>,
    immediates: FxHashMap<Constant, Reg>,
    /// Room in the frame for taking vectors apart.
    scratch: Option<i32>,
}

type Bytes = SmallVec<[u8; 64]>;

#[derive(Clone, Copy, Default)]
struct ValueState {
    reg: Option<Reg>,
    /// Where it lies, if it is a load that is waiting.
    address: Option<Address>,
    /// Its lanes side by side, each cut to so many bytes, if it was extended from those.
    packed: Option<(Reg, usize)>,
    /// Its lanes as `f32`, if it was loaded from 16 bits each, which may be halves.
    widened: Option<Reg>,
    /// Its offset in the frame, if the statements at hand have stored it there.
    parked: Option<i32>,
    /// Where its lanes lie, if it is a narrow load and memory has not changed since.
    source: Option<(Address, Storage)>,
    uses: u32,
    /// The number of loops around its definition.
    depth: u32,
}

pub fn select(function: &Function, features: Features) -> Procedure {
    let evex = function.width == 512;
    let mut selector = Selector {
        function,
        evex,
        has_vnni: features.has_vnni(function.width),
        procedure: Procedure { evex, items: Vec::with_capacity(function.values.len()), ..Procedure::default() },
        values: vec![ValueState::default(); function.values.len()],
        waiting: Vec::new(),
        depth: 0,
        pooled: FxHashMap::default(),
        immediates: FxHashMap::default(),
        scratch: None,
    };
    count_uses(function, &function.body, &mut |value| selector.values[value.0 as usize].uses += 1);
    selector.receive_parameters();
    selector.scope(&function.body);
    selector.procedure
}

fn count_uses(function: &Function, scope: &Scope, count: &mut impl FnMut(Value)) {
    for statement in scope {
        match statement {
            Statement::Let(value) => function.op(*value).visit_operands(&mut *count),
            Statement::Store(access, value) => {
                access.visit_operands(&mut *count);
                count(*value);
            }
            Statement::For { carries, body, .. } | Statement::While { carries, body, .. } => {
                carries.iter().flat_map(|carry| [carry.initial, carry.next]).for_each(&mut *count);
                if let Statement::While { head, .. } = statement {
                    count_uses(function, head, count);
                }
                count_uses(function, body, count);
            }
            Statement::If { then, otherwise, merges, .. } => {
                merges.iter().flat_map(|merge| [merge.then, merge.otherwise]).for_each(&mut *count);
                count_uses(function, then, count);
                count_uses(function, otherwise, count);
            }
            // The counts decide only whether a vector is loaded, so conditions and bounds are left out.
            Statement::ReturnIfNonzero(_) | Statement::Prefetch(..) => {}
        }
    }
}

impl Selector<'_> {
    fn state(&mut self, value: Value) -> &mut ValueState {
        &mut self.values[value.0 as usize]
    }

    fn bind(&mut self, value: Value, reg: Reg) {
        (self.state(value).reg, self.state(value).depth) = (Some(reg), self.depth);
    }

    /// Selects the instructions of a value, unless it is a load that can wait.
    fn compute(&mut self, value: Value) {
        let function = self.function;
        let ty = function.ty(value);
        let is_index = ty == INDEX;
        let reg = match *function.op(value) {
            Op::Parameter | Op::Constant(_) | Op::Lanes(_) | Op::Address(_) => self.reg(value),
            Op::Unary(_, x) if is_index => self.index_not(x),
            Op::Unary(Unary::FromHalf, x) => self.widen_halves(x),
            Op::Unary(Unary::ToHalf, x) => self.round_to_halves(value, x),
            Op::Unary(op, x) => self.unary(op, x),
            Op::Binary(op, x, y) if is_index => self.index_binary(op, x, y),
            Op::Binary(op, x, y) => self.binary(op, x, y),
            Op::MulAdd(x, y, z) => self.mul_add([x, y, z]),
            Op::Compare(..) | Op::Any(_) if is_index => self.truth(value),
            Op::Compare(op, x, y) => self.compare(op, x, y),
            Op::Any(_) => unreachable!("it is an index"),
            Op::Select(condition, x, y) if is_index => self.index_select(condition, x, y),
            Op::Select(mask, x, y) => self.select(mask, x, y),
            Op::Convert(x) => self.convert(x, ty),
            Op::Bitcast(x) | Op::Splat(x) if function.ty(x).lanes == ty.lanes => match self.take_load(x) {
                Some(address) => return self.wait(value, address),
                None => self.reg(x),
            },
            Op::Bitcast(_) => unreachable!("it keeps the lanes"),
            Op::Splat(x) => match self.take_load(x) {
                Some(address) => return self.wait(value, Address { broadcast: true, ..address }),
                None => self.splat(x, ty),
            },
            Op::Extract(x, lane) => self.shuffle(x, x, &[lane as u8]),
            Op::Shuffle(x, y, ref pattern) => self.shuffle(x, y, pattern),
            Op::Bytes(x, ref pattern) => self.pick_bytes(x, pattern),
            Op::Load(ref access) => match self.plain_address(access, ty) {
                Some(address) => return self.wait(value, address),
                None => self.load(value, access, ty),
            },
            Op::Call(..) => unreachable!("a wide function calls nothing"),
        };
        self.bind(value, reg);
    }

    /// The variable that holds a value.
    fn reg(&mut self, value: Value) -> Reg {
        if let Some(reg) = self.state(value).reg {
            return reg;
        }
        let ty = self.function.ty(value);
        let reg = match (self.state(value).address.take(), self.function.op(value)) {
            (Some(address), _) => self.plain_load(address, ty),
            (_, &Op::Constant(bits)) => self.constant(ty, &[bits]),
            (_, Op::Lanes(lanes)) => self.constant(ty, lanes),
            (_, &Op::Address(symbol)) => {
                self.procedure.symbols.push(symbol);
                self.immediate(Constant::Symbol(self.procedure.symbols.len() as u32 - 1))
            }
            _ => unreachable!("{value} is used before its definition"),
        };
        self.state(value).reg = Some(reg);
        reg
    }

    fn variable(&mut self, class: Class, bytes: usize, constant: Option<Constant>) -> Reg {
        self.procedure.variables.push(Variable { class, bytes, constant });
        Reg { var: Var(self.procedure.variables.len() as u32 - 1), bytes: bytes as u8 }
    }

    /// The class of a type's registers, and their bytes.
    fn layout(&self, ty: Type) -> (Class, usize) {
        match ty.kind {
            Kind::Index => (Class::General, 8),
            Kind::Mask32 | Kind::Mask64 if self.evex => (Class::Mask, 2),
            _ => (Class::Vector, length(ty)),
        }
    }

    fn fresh(&mut self, ty: Type) -> Reg {
        let (class, bytes) = self.layout(ty);
        self.variable(class, bytes, None)
    }

    /// A constant whose lanes repeat `lanes`, and fill its register.
    fn constant(&mut self, ty: Type, lanes: &[u64]) -> Reg {
        let (class, size) = self.layout(ty);
        let cycle = lanes.iter().cycle();
        let bytes = match class {
            Class::General => return self.immediate(Constant::Immediate(lanes[0] as i64)),
            Class::Mask => {
                (0..16).zip(cycle).map(|(bit, &lane)| (lane as u16) << bit).sum::<u16>().to_le_bytes()[..].into()
            }
            Class::Vector => {
                let mut bytes = Bytes::new();
                for &bits in cycle.take(size / ty.kind.size()) {
                    let bits = if ty.kind.is_mask() { bits.wrapping_neg() } else { bits };
                    bytes.extend_from_slice(&bits.to_le_bytes()[..ty.kind.size()]);
                }
                bytes
            }
        };
        let key = (class, bytes);
        self.pooled.get(&key).copied().unwrap_or_else(|| {
            let (offset, is_zero) = (self.add_to_pool(&key.1), key.1.iter().all(|&byte| byte == 0));
            let reg = self.variable(class, size, Some(Constant::Pooled { offset, is_zero }));
            self.pooled.insert(key, reg);
            reg
        })
    }

    fn immediate(&mut self, constant: Constant) -> Reg {
        self.immediates.get(&constant).copied().unwrap_or_else(|| {
            let reg = self.variable(Class::General, 8, Some(constant));
            self.immediates.insert(constant, reg);
            reg
        })
    }

    fn add_to_pool(&mut self, bytes: &[u8]) -> u32 {
        let pool = &mut self.procedure.pool;
        let offset = pool.len().next_multiple_of(bytes.len());
        pool.resize(offset, 0);
        pool.extend_from_slice(bytes);
        offset as u32
    }

    fn push(&mut self, code: Code, role: Role, operands: &[Operand]) {
        let inst = Inst { code, operands: SmallVec::from_slice(operands), mask: None, zeroing: false, role };
        self.procedure.items.push(Item::Inst(inst));
    }

    fn last(&mut self) -> &mut Inst {
        let Some(Item::Inst(inst)) = self.procedure.items.last_mut() else { unreachable!("one was just pushed") };
        inst
    }

    /// Emits an instruction that writes `result`.
    fn define(&mut self, code: Code, result: Reg, sources: &[Operand]) -> Reg {
        self.push(code, Role::Pure, &[Operand::Def(result)]);
        self.last().operands.extend_from_slice(sources);
        result
    }

    /// Emits an instruction whose first operand is both a source and the result.
    fn update(&mut self, code: Code, first: Reg, sources: &[Operand]) -> Reg {
        let result = self.variable(self.procedure.variables[first.var.index()].class, first.size(), None);
        self.define(code, result, sources);
        self.last().operands[0] = Operand::Update(result, first.var);
        result
    }

    /// Emits a vector instruction of a length, with a result as long.
    fn vector(&mut self, opcode: Opcode, bytes: usize, sources: &[Operand]) -> Reg {
        let result = self.variable(Class::Vector, bytes, None);
        self.define(opcode.code(self.evex, bytes), result, sources)
    }

    /// Emits a vector instruction on two registers of one length.
    fn apply(&mut self, opcode: Opcode, x: Reg, y: Reg) -> Reg {
        self.vector(opcode, x.size(), &[Operand::Use(x), Operand::Any(y)])
    }

    /// Emits an instruction whose result is a general register.
    fn general(&mut self, code: Code, bytes: usize, sources: &[Operand]) -> Reg {
        let result = self.fresh(INDEX);
        self.define(code, result.view(bytes), sources);
        result
    }
}

/// The bytes of the shortest vector register that holds a type.
fn length(ty: Type) -> usize {
    ty.bytes().max(16)
}
