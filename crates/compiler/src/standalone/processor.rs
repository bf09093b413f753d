//! Asking the CPU for its features, and for its floating-point mode. Cranelift has no instruction for either, so the few that
//! are needed stand here as bytes.

use super::linker::Linker;
use crate::artifact::Symbol;
use crate::backend::{Backend, Object};
use crate::error::Error;
use crate::loop_ir::{Binary, Builder, Comparison, NARROW, Value};
use crate::machine::{Architecture, Features, Machine};

/// The instructions of a function that takes at most one word, and gives one.
type Instructions = &'static [&'static [u8]];

/// Gives the highest leaf that `cpuid` knows.
const HIGHEST_LEAF: Instructions = &[
    &[0x53],       // push rbx
    &[0x31, 0xc0], // xor eax, eax
    &[0x0f, 0xa2], // cpuid
    &[0x5b],       // pop rbx
    &[0xc3],       // ret
];

/// Gives the `ebx` of a leaf above its `ecx`.
const LEAF: Instructions = &[
    &[0x53],                   // push rbx
    &[0x89, 0xf8],             // mov eax, edi
    &[0x31, 0xc9],             // xor ecx, ecx
    &[0x0f, 0xa2],             // cpuid
    &[0x48, 0xc1, 0xe3, 0x20], // shl rbx, 32
    &[0x48, 0x8d, 0x04, 0x0b], // lea rax, [rbx + rcx]
    &[0x5b],                   // pop rbx
    &[0xc3],                   // ret
];

/// Gives XCR0, which tells the registers that the system keeps for each thread.
const SAVED_REGISTERS: Instructions = &[
    &[0x31, 0xc9],       // xor ecx, ecx
    &[0x0f, 0x01, 0xd0], // xgetbv
    &[0xc3],             // ret
];

const READ_MXCSR: Instructions = &[
    &[0x50],                   // push rax
    &[0x0f, 0xae, 0x1c, 0x24], // stmxcsr [rsp]
    &[0x8b, 0x04, 0x24],       // mov eax, [rsp]
    &[0x59],                   // pop rcx
    &[0xc3],                   // ret
];

const WRITE_MXCSR: Instructions = &[
    &[0x57],                   // push rdi
    &[0x0f, 0xae, 0x14, 0x24], // ldmxcsr [rsp]
    &[0x59],                   // pop rcx
    &[0xc3],                   // ret
];

const READ_FPCR: Instructions = &[
    &0xd53b_4400_u32.to_le_bytes(), // mrs x0, fpcr
    &0xd65f_03c0_u32.to_le_bytes(), // ret
];

const WRITE_FPCR: Instructions = &[
    &0xd51b_4400_u32.to_le_bytes(), // msr fpcr, x0
    &0xd65f_03c0_u32.to_le_bytes(), // ret
];

/// The bit of leaf 1's `ecx` which says that `xgetbv` may be used.
const OSXSAVE: u32 = 27;

/// For each feature, the bits that it needs in leaf 1's `ecx`, in leaf 7's `ebx` and in XCR0.
const NEEDS: [(Features, [&[u32]; 3]); 6] = [
    (Features::SSSE3, [&[0, 9], &[], &[]]),
    (Features::SSE4, [&[19, 20], &[], &[]]),
    (Features::AVX, [&[28], &[], &[1, 2]]),
    (Features::FMA, [&[12], &[], &[1, 2]]),
    (Features::AVX2, [&[29], &[3, 5, 8], &[1, 2]]),
    (Features::AVX512, [&[], &[16, 17, 30, 31], &[5, 6, 7]]),
];

/// A bit that is no feature, and tells a CPU that has none from one that has not been asked.
const ASKED: i64 = 1 << 8;

/// The register that says how floats round, whether subnormals are flushed, and what traps.
pub(super) struct Mode {
    /// The parts that read and write it.
    pub read: usize,
    pub write: usize,
    /// Its bits that have an effect, and their standard values.
    pub controls: i64,
    pub standard: i64,
}

pub(super) fn add_mode(linker: &mut Linker, architecture: Architecture) -> Mode {
    let (read, write, controls, standard) = match architecture {
        // The six lowest bits only record which exceptions have occurred.
        Architecture::X86 => (READ_MXCSR, WRITE_MXCSR, !0x3f, 0x1f80),
        Architecture::Arm => (READ_FPCR, WRITE_FPCR, !0, 0),
    };
    Mode { read: add(linker, "read_mode", read), write: add(linker, "write_mode", write), controls, standard }
}

/// Adds a function that gives the bits of an x86-64's [`Features`], and one more.
pub(super) fn add_detector(linker: &mut Linker, backend: &Backend) -> Result<usize, Error> {
    let mut b = Builder::new(NARROW, 0);
    let [highest_leaf, leaf, saved_registers] =
        [("highest_leaf", HIGHEST_LEAF), ("leaf", LEAF), ("saved_registers", SAVED_REGISTERS)]
            .map(|(name, instructions)| b.address(Symbol::Function(add(linker, name, instructions))));
    let [zero, one, seven, half] = [0, 1, 7, 32].map(|x| b.index(x));
    let call_if = |b: &mut Builder, condition: Value, function: Value, argument: Value| {
        b.begin_if(condition);
        let result = b.call(function, &[argument]);
        b.begin_else(&[result]);
        b.end_if(&[zero])[0]
    };

    let (highest, first) = (b.call(highest_leaf, &[]), b.call(leaf, &[one]));
    let (has_seventh, may_ask) = (b.compare(Comparison::Le, seven, highest), has_bits(&mut b, first, 1 << OSXSAVE));
    let seventh = call_if(&mut b, has_seventh, leaf, seven);
    let words = [first, b.binary(Binary::Shr, seventh, half), call_if(&mut b, may_ask, saved_registers, zero)];

    let mut found = b.index(ASKED);
    for (feature, needs) in NEEDS {
        let mut own = b.index(feature.bits().into());
        for (word, places) in words.into_iter().zip(needs) {
            let is_there = has_bits(&mut b, word, places.iter().map(|place| 1 << place).sum());
            own = b.select(is_there, own, zero);
        }
        found = b.binary(Binary::Or, found, own);
    }
    b.return_if_nonzero(found);
    linker.add_function("detect_features", backend, &b.finish())
}

/// Whether a word has all of some bits.
pub(super) fn has_bits(b: &mut Builder, word: Value, bits: i64) -> Value {
    let bits = b.index(bits);
    let common = b.binary(Binary::And, word, bits);
    b.compare(Comparison::Eq, common, bits)
}

fn add(linker: &mut Linker, name: &str, instructions: Instructions) -> usize {
    linker.add(name, Object { bytes: instructions.concat(), frame_bytes: 16, ..Object::default() })
}

/// The machine for the code that runs before the CPU is known. That code has no vectors, so it makes no use of SSSE3, without
/// which there is no back end.
pub(super) fn plainest(machine: &Machine) -> Machine {
    match machine.architecture {
        Architecture::X86 => Machine { system: machine.system, features: Features::SSSE3, ..Machine::SSE4 },
        Architecture::Arm => *machine,
    }
}

/// A word for a machine's features, in the names of parts.
pub(super) fn label(machine: &Machine) -> &'static str {
    let labels =
        [(Features::AVX512, "avx512"), (Features::AVX2, "avx2"), (Features::FMA, "fma"), (Features::SSE4, "sse4")];
    labels.into_iter().find(|&(features, _)| machine.features.has(features)).map_or("neon", |(_, label)| label)
}
