//! From a target's triple to the machines that an object file has code for.

use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, OperatingSystem, PointerWidth, Triple};
use tracelift_compiler::{Features, Machine, System};

use super::misuse;
use crate::error::Error;

pub(super) struct Target {
    pub triple: Triple,
    /// From the one with the fewest features.
    pub machines: Vec<Machine>,
}

impl Target {
    /// By default the target is this computer's kind, but never its own CPU, so that any computer makes the same object.
    pub fn new(triple: Option<&str>, simd: Option<usize>) -> Result<Target, Error> {
        let triple = triple.map_or(Ok(Triple::host()), parse)?;
        let system = match triple.binary_format {
            BinaryFormat::Elf => System::Linux,
            BinaryFormat::Macho => System::Apple,
            BinaryFormat::Coff => System::Windows,
            format => return Err(misuse(format!("{triple} has objects in {format}, and not in ELF, Mach-O or COFF"))),
        };
        let is_x86 = triple.architecture == Architecture::X86_64;
        if is_x86 != cfg!(target_arch = "x86_64") && !cfg!(feature = "cross") {
            return Err(misuse(format!(
                "this build has no back end for {triple}. Turn on tracelift's feature `cross`"
            )));
        }
        // Without FMA each multiply-add is a call, so even an object of one width has a version with it.
        let with_fma = Machine { features: Machine::SSE4.features | Features::AVX | Features::FMA, ..Machine::SSE4 };
        let machines = match (is_x86, simd) {
            (true, None) => vec![Machine::SSE4, Machine::AVX2, Machine::AVX512],
            (true, Some(128)) => vec![Machine::SSE4, with_fma],
            (true, Some(256)) => vec![Machine::AVX2],
            (true, Some(512)) => vec![Machine::AVX512],
            (false, None | Some(128)) => vec![Machine::NEON],
            (_, Some(bits)) => {
                let widths = if is_x86 { "128, 256 or 512" } else { "128" };
                return Err(misuse(format!("{triple} has vectors of {widths} bits, and none of {bits}")));
            }
        };
        Ok(Target { triple, machines: machines.into_iter().map(|machine| Machine { system, ..machine }).collect() })
    }
}

fn parse(text: &str) -> Result<Triple, Error> {
    const EXAMPLES: &str = "such as x86_64-unknown-linux-gnu, aarch64-apple-darwin or x86_64-pc-windows-msvc";
    let mut triple: Triple = respelled(text)
        .parse()
        .map_err(|error| misuse(format!("the target {text:?} is no triple {EXAMPLES}: {error}")))?;
    let is_known =
        matches!(triple.architecture, Architecture::X86_64 | Architecture::Aarch64(Aarch64Architecture::Aarch64));
    // The parser takes these for Arm's plain ABI, but they sign their pointers, or mimic x86-64's calls.
    let is_variant = text.starts_with("arm64e");
    if !is_known || is_variant || triple.pointer_width() != Ok(PointerWidth::U64) {
        return Err(misuse(format!(
            "there is no back end for {text}. The target must be x86_64 or aarch64, {EXAMPLES}"
        )));
    }
    // The parser gives none of these the format that its linkers expect.
    match triple.operating_system {
        OperatingSystem::Cygwin | OperatingSystem::Uefi => triple.binary_format = BinaryFormat::Coff,
        OperatingSystem::None_ => triple.binary_format = BinaryFormat::Elf,
        _ => {}
    }
    Ok(triple)
}

/// A triple in Rust's words, which are those of the parser. C compilers have others, and add the versions of more systems.
fn respelled(triple: &str) -> String {
    let respell = |word: &str| {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        match stem {
            "amd" if word == "amd64" => "x86_64".to_owned(),
            "android" | "freebsd" | "netbsd" | "openbsd" => stem.to_owned(),
            "macos" => word.replace(stem, "macosx"),
            "mingw" => "windows-gnu".to_owned(),
            "simulator" => "sim".to_owned(),
            _ => word.to_owned(),
        }
    };
    triple.split('-').map(respell).collect::<Vec<_>>().join("-")
}
