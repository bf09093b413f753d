//! All that the compiler knows of the hardware.

use std::ops::BitOr;

/// The computer that code is made for. No field changes the bits of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    /// Its instruction set.
    pub architecture: Architecture,
    /// Its operating system, which decides how C's functions are called.
    pub system: System,
    /// The extensions that code may use.
    pub features: Features,
    /// The width of the vectors to use: 128, or with the features for them 256 or 512.
    pub vector_bits: usize,
    /// The number of vector registers.
    pub registers: usize,
    /// The bytes of a core's nearest data cache.
    pub l1_bytes: usize,
    /// The bytes of a core's second cache.
    pub l2_bytes: usize,
    /// The threads that tasks are sized for. Any number can run them.
    pub threads: usize,
}

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// x86-64.
    X86,
    /// AArch64.
    Arm,
}

/// An operating system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum System {
    /// Linux, and others that follow the System V conventions.
    Linux,
    /// macOS and iOS.
    Apple,
    /// Windows.
    Windows,
}

/// A set of extensions of x86-64. Every 64-bit Arm has all that the compiler uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Features(u8);

impl Features {
    /// No extension.
    pub const NONE: Features = Features(0);
    /// SSE3 and SSSE3, without which no code can be made.
    pub const SSSE3: Features = Features(1);
    /// SSE4.1 and SSE4.2.
    pub const SSE4: Features = Features(1 << 1);
    /// AVX.
    pub const AVX: Features = Features(1 << 2);
    /// Fused multiply-adds. Without them, each is a call of the host.
    pub const FMA: Features = Features(1 << 3);
    /// AVX2, BMI1, BMI2 and F16C.
    pub const AVX2: Features = Features(1 << 4);
    /// AVX-512 F, DQ, VL and BW.
    pub const AVX512: Features = Features(1 << 5);
    /// AVX-512 VNNI: dot products of narrow integers in vectors of 512 bits.
    pub const AVX512_VNNI: Features = Features(1 << 6);
    /// AVX-VNNI: the same in vectors of 256 bits.
    pub const AVX_VNNI: Features = Features(1 << 7);

    /// Whether it has all of `others`.
    pub const fn has(self, others: Features) -> bool {
        self.0 & others.0 == others.0
    }

    /// The widths of vectors that these features allow, in ascending order.
    pub const fn vector_widths(self) -> &'static [usize] {
        if self.has(Machine::AVX512.features) {
            &[128, 256, 512]
        } else if self.has(Machine::AVX2.features) {
            &[128, 256]
        } else {
            &[128]
        }
    }

    /// Whether code for vectors of `width` bits can use VNNI.
    pub const fn has_vnni(self, width: usize) -> bool {
        width == 512 && self.has(Features::AVX512_VNNI) || width == 256 && self.has(Features::AVX_VNNI)
    }

    /// A bit for each feature.
    pub(crate) const fn bits(self) -> u8 {
        self.0
    }

    const fn and(self, others: Features) -> Features {
        Features(self.0 | others.0)
    }
}

impl BitOr for Features {
    type Output = Features;

    fn bitor(self, others: Features) -> Features {
        self.and(others)
    }
}

/// Typical machines with one thread. Their caches are the smallest that are common with such vectors.
impl Machine {
    /// An x86-64 with vectors of 128 bits.
    pub const SSE4: Machine = Machine {
        architecture: Architecture::X86,
        system: System::Linux,
        features: Features::SSSE3.and(Features::SSE4),
        vector_bits: 128,
        registers: 16,
        l1_bytes: 32 << 10,
        l2_bytes: 512 << 10,
        threads: 1,
    };

    /// An x86-64 with vectors of 256 bits.
    pub const AVX2: Machine = Machine {
        features: Machine::SSE4.features.and(Features::AVX).and(Features::FMA).and(Features::AVX2),
        vector_bits: 256,
        ..Machine::SSE4
    };

    /// An x86-64 with vectors of 512 bits.
    pub const AVX512: Machine = Machine {
        features: Machine::AVX2.features.and(Features::AVX512),
        vector_bits: 512,
        registers: 32,
        l2_bytes: 1 << 20,
        ..Machine::SSE4
    };

    /// A 64-bit Arm.
    pub const NEON: Machine =
        Machine { architecture: Architecture::Arm, features: Features::NONE, registers: 32, ..Machine::SSE4 };
}
