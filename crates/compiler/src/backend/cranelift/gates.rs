//! The functions through which C enters generated code. The loop IR cannot express them: it has its own calling convention,
//! at most six parameters, and no `int`.

use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};

use super::Cranelift;
use super::lower::{address, signature};
use crate::artifact::Symbol;
use crate::backend::Object;
use crate::error::Error;

impl Cranelift {
    /// `int f(void *, ...)`, which puts its `pointers` in a table, and calls `callee(table)`.
    pub fn gate(&self, pointers: usize, callee: Symbol) -> Result<Object, Error> {
        self.c_function(&vec![types::I64; pointers], &[callee], |b, arguments| {
            let table = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, 8 * pointers as u32, 3);
            let table = b.create_sized_stack_slot(table);
            for (position, &argument) in arguments.iter().enumerate() {
                b.ins().stack_store(types::I64, argument, table, 8 * position as i32);
            }
            let (table, signature) =
                (b.ins().stack_addr(types::I64, table, 0), b.import_signature(signature(&*self.isa, 1)));
            let callee = address(b, 0, signature, self.addressing);
            let call = b.ins().call_indirect(signature, callee, &[table]);
            let status = b.func.dfg.first_result(call);
            b.ins().ireduce(types::I32, status)
        })
    }

    /// `const char *f(int)`, which gives one of some strings.
    ///
    /// `strings` begins with their offsets in it, as `u32`s. There are `count` for the integers from `first` on, and then one
    /// for all other integers.
    pub fn string_table(&self, strings: Symbol, first: i32, count: usize) -> Result<Object, Error> {
        self.c_function(&[types::I32], &[strings], |b, arguments| {
            let signature = b.import_signature(signature(&*self.isa, 0));
            let start = address(b, 0, signature, self.addressing);
            let wide = b.ins().sextend(types::I64, arguments[0]);
            let (position, last) =
                (b.ins().iadd_imm_s(wide, -i64::from(first)), b.ins().iconst(types::I64, count as i64));
            let position = b.ins().umin(position, last);
            let bytes = b.ins().ishl_imm_u(position, 2);
            let entry = b.ins().iadd(start, bytes);
            let offset = b.ins().uload32(MemFlagsData::trusted(), entry, 0);
            b.ins().iadd(start, offset)
        })
    }
}
