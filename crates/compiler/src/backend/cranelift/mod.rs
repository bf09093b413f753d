//! The back end for every function whose vectors have at most 128 bits, and so for the entry of every program.

mod arithmetic;
mod choice;
mod gates;
mod lower;
mod memory;
mod multiply_add;
mod spills;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{self, AbiParam, ExternalName, InstBuilder, LibCall};
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedMachReloc, FinalizedRelocTarget};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::{Addressing, Object};
use crate::artifact::{Field, Import, Symbol};
use crate::error::Error;
use crate::loop_ir::Function;
use crate::machine::{Architecture, Features, Machine, System};

/// Cranelift's names for our features.
const FLAGS: [(Features, &[&str]); 6] = [
    (Features::SSSE3, &["has_sse3", "has_ssse3"]),
    (Features::SSE4, &["has_sse41", "has_sse42"]),
    (Features::AVX, &["has_avx"]),
    (Features::FMA, &["has_fma"]),
    (Features::AVX2, &["has_avx2", "has_bmi1", "has_bmi2"]),
    (Features::AVX512, &["has_avx512f", "has_avx512dq", "has_avx512vl"]),
];

/// Cranelift for one machine.
pub(crate) struct Cranelift {
    isa: OwnedTargetIsa,
    addressing: Addressing,
    /// The vector registers that it uses, which on x86 are the 16 of AVX.
    registers: usize,
}

impl Cranelift {
    pub fn new(machine: &Machine, addressing: Addressing) -> Result<Cranelift, Error> {
        let registers = if machine.architecture == Architecture::X86 { 16 } else { machine.registers };
        Ok(Cranelift { isa: target(machine, addressing)?, addressing, registers })
    }

    pub fn translate(&self, function: &Function) -> Result<Object, Error> {
        let (context, symbols) = self.lower(function);
        self.compile(context, &symbols)
    }

    /// A function in C's calling convention, whose `body` is written straight in Cranelift's IR and gives the result.
    fn c_function(
        &self,
        parameters: &[ir::Type],
        symbols: &[Symbol],
        body: impl FnOnce(&mut FunctionBuilder, &[ir::Value]) -> ir::Value,
    ) -> Result<Object, Error> {
        let (mut context, mut variables) = (Context::new(), FunctionBuilderContext::new());
        context.func.signature = ir::Signature::new(self.isa.default_call_conv());
        context.func.signature.params.extend(parameters.iter().copied().map(AbiParam::new));
        let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
        let block = builder.create_block();
        builder.append_block_params_for_function_params(block);
        builder.switch_to_block(block);
        let arguments = builder.block_params(block).to_vec();
        let result = body(&mut builder, &arguments);
        let returned = AbiParam::new(builder.func.dfg.value_type(result));
        builder.func.signature.returns.push(returned);
        builder.ins().return_(&[result]);
        builder.seal_all_blocks();
        builder.finalize(self.isa.frontend_config());
        self.compile(context, symbols)
    }

    /// `symbols` are what the function refers to, in the order of Cranelift's names for them.
    fn compile(&self, mut context: Context, symbols: &[Symbol]) -> Result<Object, Error> {
        context.compile(&*self.isa, &mut Default::default()).map_err(|error| failure(error.inner))?;
        let code = context.compiled_code().expect("it has just compiled");
        let relocation = |relocation: &FinalizedMachReloc| {
            let field = match (relocation.kind, relocation.addend) {
                (Reloc::Abs8, 0) => Field::Whole,
                (Reloc::X86CallPCRel4 | Reloc::X86PCRel4, -4) => Field::Distance,
                (Reloc::Aarch64AdrPrelPgHi21, 0) => Field::Page,
                (Reloc::Aarch64AddAbsLo12Nc, 0) => Field::OffsetInPage,
                _ => return Err(failure(relocation)),
            };
            let symbol = match relocation.target {
                FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                    Some(symbols[context.func.params.user_named_funcs()[name].index as usize])
                }
                FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => math(call),
                _ => None,
            };
            Ok((relocation.offset as usize, field, symbol.ok_or_else(|| failure(relocation))?))
        };
        // Above the frame lie the caller's frame pointer and the address to return to.
        let frame_bytes = 16 + code.buffer.frame_layout().map_or(0, |layout| layout.frame_to_fp_offset as usize);
        let relocations = code.buffer.relocs().iter().map(relocation).collect::<Result<_, Error>>()?;
        Ok(Object { bytes: code.code_buffer().to_vec(), entry: 0, frame_bytes, is_wide: false, relocations })
    }

    /// The function in Cranelift's IR.
    pub fn text(&self, function: &Function) -> String {
        self.lower(function).0.func.to_string()
    }

    pub fn assembly(&self, function: &Function) -> Result<String, Error> {
        let mut context = self.lower(function).0;
        context.set_disasm(true);
        let code = context.compile(&*self.isa, &mut Default::default()).map_err(|error| failure(error.inner))?;
        Ok(code.vcode.clone().unwrap_or_default())
    }

    /// The function, and what it refers to.
    fn lower(&self, function: &Function) -> (Context, Vec<Symbol>) {
        let mut context = Context::new();
        let spills = spills::plan(function, self.registers);
        let symbols = lower::lower(function, spills, &*self.isa, self.addressing, &mut context.func);
        (context, symbols)
    }
}

fn target(machine: &Machine, addressing: Addressing) -> Result<OwnedTargetIsa, Error> {
    let architecture = match machine.architecture {
        Architecture::X86 if !machine.features.has(Features::SSSE3) => {
            return Err(Error::Failure("this x86-64 CPU lacks SSSE3, which generated code needs".into()));
        }
        Architecture::X86 => "x86_64",
        Architecture::Arm => "aarch64",
    };
    let system = match machine.system {
        System::Linux => "unknown-linux-gnu",
        System::Apple => "apple-darwin",
        System::Windows => "pc-windows-msvc",
    };
    let absent = |_| Error::Failure(format!("this build of Cranelift has no back end for {architecture}"));
    let mut target = isa::lookup_by_name(&format!("{architecture}-{system}")).map_err(absent)?;
    let mut features = FLAGS.iter().filter(|(feature, _)| machine.features.has(*feature)).flat_map(|(_, flags)| *flags);
    features.try_for_each(|flag| target.enable(flag)).map_err(failure)?;

    let mut flags = settings::builder();
    for (name, value) in [
        // The loop IR's builder has already folded, shared and hoisted.
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
        ("use_colocated_libcalls", if addressing == Addressing::Relative { "true" } else { "false" }),
    ] {
        flags.set(name, value).map_err(failure)?;
    }
    target.finish(settings::Flags::new(flags)).map_err(failure)
}

/// What stands in for an instruction that an old CPU lacks. Each is exact, so the bits stay the same.
fn math(call: LibCall) -> Option<Symbol> {
    let name = match call {
        LibCall::FmaF32 => "fmaf",
        LibCall::FmaF64 => "fma",
        LibCall::CeilF32 => "ceilf",
        LibCall::CeilF64 => "ceil",
        LibCall::FloorF32 => "floorf",
        LibCall::FloorF64 => "floor",
        LibCall::TruncF32 => "truncf",
        LibCall::TruncF64 => "trunc",
        LibCall::NearestF32 => "roundevenf",
        LibCall::NearestF64 => "roundeven",
        _ => return None,
    };
    Some(Symbol::Import(Import::Math(name)))
}

fn failure(cause: impl std::fmt::Debug) -> Error {
    Error::Failure(format!("Cranelift failed: {cause:?}"))
}
