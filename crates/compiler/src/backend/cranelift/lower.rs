//! Values and control flow in Cranelift's IR.
//!
//! A value of one lane is a scalar, and a mask of one lane is a byte that is 0 or 1. Any other value is a whole vector
//! of 128 bits, whose spare lanes hold anything, and whose true mask lanes have every bit set.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, AbiParam, BlockArg, InstBuilder, types};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use indexmap::IndexSet;
use smallvec::SmallVec;

use super::spills::Spills;
use crate::artifact::Symbol;
use crate::backend::Addressing;
use crate::loop_ir::{Carry, Function, Kind, Merge, Op, Scope, Statement, Type, Value};

pub(super) struct Lowering<'a> {
    pub function: &'a Function,
    pub isa: &'a dyn TargetIsa,
    addressing: Addressing,
    pub builder: FunctionBuilder<'a>,
    values: Vec<Option<ir::Value>>,
    /// The masks of one lane that are also known as vectors.
    pub spread_masks: Vec<Option<ir::Value>>,
    spills: Spills,
    /// Where the spills lie.
    frame: ir::StackSlot,
    /// The position of the statement at hand, as the spills count them.
    position: u32,
    /// What the values that the open scopes have loaded again were before.
    replaced: Vec<(Value, Option<ir::Value>)>,
    /// Where the false lanes of masked accesses are sent.
    sink: Option<ir::StackSlot>,
    /// The signature for each number of parameters.
    signatures: [Option<ir::SigRef>; 7],
    /// The block that returns its parameter.
    exit: ir::Block,
    symbols: IndexSet<Symbol>,
}

type Arguments = SmallVec<[BlockArg; 8]>;

/// Gives the symbols that the function refers to, by the index of their names.
pub(super) fn lower(
    function: &Function,
    spills: Spills,
    isa: &dyn TargetIsa,
    addressing: Addressing,
    into: &mut ir::Function,
) -> Vec<Symbol> {
    into.signature = signature(isa, function.parameters.len());
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(into, &mut context);
    let exit = builder.create_block();
    let status = builder.append_block_param(exit, types::I64);
    let frame =
        builder.create_sized_stack_slot(ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, spills.bytes, 4));
    let mut lowering = Lowering {
        function,
        isa,
        addressing,
        builder,
        values: vec![None; function.values.len()],
        spread_masks: vec![None; function.values.len()],
        spills,
        frame,
        position: 0,
        replaced: Vec::new(),
        sink: None,
        signatures: [None; 7],
        exit,
        symbols: IndexSet::new(),
    };
    let entry = lowering.new_block();
    lowering.enter(entry, &function.parameters);
    lowering.scope(&function.body);
    let success = lowering.builder.ins().iconst(types::I64, 0);
    lowering.builder.ins().return_(&[success]);
    lowering.builder.switch_to_block(exit);
    lowering.builder.set_cold_block(exit);
    lowering.builder.ins().return_(&[status]);
    lowering.builder.seal_all_blocks();
    lowering.builder.finalize(isa.frontend_config());
    lowering.symbols.into_iter().collect()
}

pub(super) fn signature(isa: &dyn TargetIsa, parameters: usize) -> ir::Signature {
    let index = AbiParam::new(types::I64);
    // The x86 emitter knows only System V, so all generated code uses that on Windows too.
    let call_conv = if isa.name() == "x64" { CallConv::SystemV } else { isa.default_call_conv() };
    ir::Signature { params: vec![index; parameters], returns: vec![index], call_conv }
}

/// The address of the symbol that has this number in a function.
pub(super) fn address(
    builder: &mut FunctionBuilder,
    number: usize,
    signature: ir::SigRef,
    addressing: Addressing,
) -> ir::Value {
    let name = builder.func.declare_imported_user_function(ir::UserExternalName::new(0, number as u32));
    let (name, colocated) = (ir::ExternalName::user(name), addressing == Addressing::Relative);
    let callee = builder.import_function(ir::ExtFuncData { name, signature, colocated, patchable: false });
    builder.ins().func_addr(types::I64, callee)
}

pub(super) fn scalar_type(kind: Kind) -> ir::Type {
    match kind {
        Kind::I32 => types::I32,
        Kind::Index | Kind::I64 => types::I64,
        Kind::F32 => types::F32,
        Kind::F64 => types::F64,
        Kind::Mask32 | Kind::Mask64 => types::I8,
    }
}

pub(super) fn vector_type(kind: Kind) -> ir::Type {
    match kind {
        Kind::I32 | Kind::Mask32 => types::I32X4,
        Kind::Index | Kind::I64 | Kind::Mask64 => types::I64X2,
        Kind::F32 => types::F32X4,
        Kind::F64 => types::F64X2,
    }
}

pub(super) fn lowered_type(ty: Type) -> ir::Type {
    if ty.lanes == 1 { scalar_type(ty.kind) } else { vector_type(ty.kind) }
}

impl Lowering<'_> {
    /// A value here. What is known everywhere is made anew for each use, so that it takes no register meanwhile.
    pub fn get(&mut self, value: Value) -> ir::Value {
        if let Some(lowered) = self.values[value.0 as usize] {
            return lowered;
        }
        let ty = self.function.ty(value);
        match *self.function.op(value) {
            Op::Constant(bits) => self.constant(ty, &[bits]),
            Op::Lanes(ref lanes) => self.constant(ty, lanes),
            Op::Address(symbol) => {
                // Only the address is taken, so any signature serves.
                let (signature, number) = (self.signature(0), self.symbols.insert_full(symbol).0);
                address(&mut self.builder, number, signature, self.addressing)
            }
            _ => unreachable!("{value} is used before its definition"),
        }
    }

    /// A constant whose lanes repeat `lanes`.
    pub fn constant(&mut self, ty: Type, lanes: &[u64]) -> ir::Value {
        match (ty.lanes, ty.kind) {
            (1, Kind::F32) => self.builder.ins().f32const(Ieee32::with_bits(lanes[0] as u32)),
            (1, Kind::F64) => self.builder.ins().f64const(Ieee64::with_bits(lanes[0])),
            (1, kind) => self.builder.ins().iconst(scalar_type(kind), lanes[0] as i64),
            (_, kind) => {
                let lanes = lanes.iter().cycle().map(|&bits| if kind.is_mask() { bits.wrapping_neg() } else { bits });
                let bytes = lanes.flat_map(|bits| bits.to_le_bytes().into_iter().take(kind.size())).take(16).collect();
                let constant = self.builder.func.dfg.constants.insert(bytes);
                self.builder.ins().vconst(vector_type(kind), constant)
            }
        }
    }

    /// The address of a few bytes that may be read and written, and mean nothing.
    pub fn sink(&mut self) -> ir::Value {
        let data = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, 8, 3);
        let slot = *self.sink.get_or_insert_with(|| self.builder.create_sized_stack_slot(data));
        self.builder.ins().stack_addr(types::I64, slot, 0)
    }

    pub fn call(&mut self, address: Value, arguments: &[Value]) -> ir::Value {
        let signature = self.signature(arguments.len());
        let address = self.get(address);
        let arguments: SmallVec<[_; 6]> = arguments.iter().map(|&argument| self.get(argument)).collect();
        let call = self.builder.ins().call_indirect(signature, address, &arguments);
        self.builder.func.dfg.first_result(call)
    }

    pub fn is_x86(&self) -> bool {
        self.isa.name() == "x64"
    }

    pub fn new_block(&mut self) -> ir::Block {
        self.builder.create_block()
    }

    fn signature(&mut self, parameters: usize) -> ir::SigRef {
        *self.signatures[parameters]
            .get_or_insert_with(|| self.builder.import_signature(signature(self.isa, parameters)))
    }

    /// Whether nothing needs a float or a vector after the statement at hand.
    pub fn is_last_use(&self, value: Value) -> bool {
        self.spills.ends[value.0 as usize] < self.position
    }

    /// Starts the next position, by loading the values that it needs from the frame.
    fn advance(&mut self) {
        while let Some((_, value)) = self.spills.reloads.pop_if(|(position, _)| *position == self.position) {
            let (ty, offset) = (lowered_type(self.function.ty(value)), self.spills.offsets[value.0 as usize]);
            let loaded =
                self.builder.ins().stack_load(types::I64, ty, self.frame, offset.expect("it is stored") as i32);
            self.replaced.push((value, self.values[value.0 as usize].replace(loaded)));
        }
        self.position += 1;
    }

    fn define(&mut self, value: Value, lowered: ir::Value) {
        self.values[value.0 as usize] = Some(lowered);
        if let Some(offset) = self.spills.offsets[value.0 as usize] {
            self.builder.ins().stack_store(types::I64, lowered, self.frame, offset as i32);
        }
    }

    /// Goes on in a new block, whose parameters are these values from now on.
    fn enter(&mut self, block: ir::Block, values: &[Value]) {
        self.builder.switch_to_block(block);
        let parameter = |&value: &Value| self.builder.append_block_param(block, lowered_type(self.function.ty(value)));
        let parameters: Vec<_> = values.iter().map(parameter).collect();
        values.iter().zip(parameters).for_each(|(&value, parameter)| self.define(value, parameter));
    }

    fn arguments(&mut self, values: impl IntoIterator<Item = Value>) -> Arguments {
        values.into_iter().map(|value| self.get(value).into()).collect()
    }

    /// Ends a scope with its results. What it has loaded, since there were so many replacements, is out of sight after it.
    fn leave(&mut self, replacements: usize, results: impl IntoIterator<Item = Value>) -> Arguments {
        self.advance();
        let results = self.arguments(results);
        self.replaced.drain(replacements..).rev().for_each(|(value, before)| self.values[value.0 as usize] = before);
        results
    }

    fn scope(&mut self, scope: &Scope) {
        for statement in scope {
            self.advance();
            match statement {
                &Statement::Let(value) => {
                    self.spread_masks[value.0 as usize] = self.spread_mask(value);
                    let lowered = self.compute(value);
                    self.define(value, lowered);
                }
                Statement::Store(access, value) => self.store(access, *value),
                // Cranelift has no instruction for it.
                Statement::Prefetch(..) => {}
                Statement::For { counter, start, end, step, carries, body } => {
                    self.counted_loop(*counter, [*start, *end], *step, carries, body)
                }
                Statement::While { carries, head, condition, body } => self.while_loop(carries, head, *condition, body),
                Statement::If { condition, then, otherwise, merges } => {
                    self.branch(*condition, then, otherwise, merges)
                }
                Statement::ReturnIfNonzero(status) => {
                    let (status, rest) = (self.get(*status), self.new_block());
                    self.builder.ins().brif(status, self.exit, &[status.into()], rest, &[]);
                    self.enter(rest, &[]);
                }
            }
        }
    }

    fn counted_loop(&mut self, counter: Value, [start, end]: [Value; 2], step: i64, carries: &[Carry], body: &Scope) {
        let (top, after, outer) = (self.new_block(), self.new_block(), self.replaced.len());
        let repeat_if_below = |this: &mut Self, counter: ir::Value, mut arguments: Arguments| {
            let end = this.get(end);
            let below = this.builder.ins().icmp(IntCC::SignedLessThan, counter, end);
            arguments.push(counter.into());
            this.builder.ins().brif(below, top, &arguments, after, &arguments[..carries.len()]);
        };
        let values: Vec<Value> = carries.iter().map(|carry| carry.value).chain([counter]).collect();

        let first = self.get(start);
        let mut initial = self.arguments(carries.iter().map(|carry| carry.initial));
        match [start, end].map(|bound| self.function.known_lane(bound, 0)) {
            [Some(start), Some(end)] if (start as i64) < end as i64 => {
                initial.push(first.into());
                self.builder.ins().jump(top, &initial);
            }
            _ => repeat_if_below(self, first, initial),
        }

        self.enter(top, &values);
        self.scope(body);
        let next = self.leave(outer, carries.iter().map(|carry| carry.next));
        let counter = self.get(counter);
        let counter = self.builder.ins().iadd_imm_s(counter, step);
        repeat_if_below(self, counter, next);
        self.enter(after, &values[..carries.len()]);
    }

    fn while_loop(&mut self, carries: &[Carry], head: &Scope, condition: Value, body: &Scope) {
        let (top, pass, after, outer) = (self.new_block(), self.new_block(), self.new_block(), self.replaced.len());
        let initial = self.arguments(carries.iter().map(|carry| carry.initial));
        self.builder.ins().jump(top, &initial);

        self.enter(top, &carries.iter().map(|carry| carry.value).collect::<Vec<_>>());
        self.scope(head);
        let condition = self.get(condition);
        self.builder.ins().brif(condition, pass, &[], after, &[]);

        self.enter(pass, &[]);
        self.scope(body);
        let next = self.leave(outer, carries.iter().map(|carry| carry.next));
        self.builder.ins().jump(top, &next);
        self.enter(after, &[]);
    }

    fn branch(&mut self, condition: Value, then: &Scope, otherwise: &Scope, merges: &[Merge]) {
        let (taken, not_taken, after) = (self.new_block(), self.new_block(), self.new_block());
        let (condition, outer) = (self.get(condition), self.replaced.len());
        self.builder.ins().brif(condition, taken, &[], not_taken, &[]);
        for (start, scope) in [(taken, then), (not_taken, otherwise)] {
            self.enter(start, &[]);
            self.scope(scope);
            let results = merges.iter().map(|merge| if start == taken { merge.then } else { merge.otherwise });
            let results = self.leave(outer, results);
            self.builder.ins().jump(after, &results);
        }
        self.enter(after, &merges.iter().map(|merge| merge.value).collect::<Vec<_>>());
    }
}
