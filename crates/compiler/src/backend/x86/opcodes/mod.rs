//! The vector instructions, each in its AVX2 (VEX) and AVX-512 (EVEX) encoding, or `INVALID` where it has none.
//!
//! An entry names its shortest form. iced-x86 numbers the longer ones next, in order.

mod fused;
mod narrow;

pub use fused::MUL_ADD;
use iced_x86::Code::{self, *};
pub use narrow::*;

use crate::loop_ir::Type;

#[derive(Clone, Copy)]
pub struct Opcode {
    vex: Code,
    evex: Code,
    /// The bytes of the shortest form, if there are several.
    shortest: Option<usize>,
}

impl Opcode {
    pub fn code(self, evex: bool, bytes: usize) -> Code {
        let code = if evex { self.evex } else { self.vex };
        debug_assert_ne!(code, INVALID, "{:?} and {:?} have no such encoding", self.vex, self.evex);
        let doublings = self.shortest.map_or(0, |shortest| (bytes / shortest).ilog2() as usize);
        Code::try_from(code as usize + doublings).expect("the longer forms follow")
    }

    pub fn exists(self, evex: bool) -> bool {
        INVALID != if evex { self.evex } else { self.vex }
    }

    pub fn is_scalar(self) -> bool {
        self.shortest.is_none()
    }
}

/// An instruction for lanes of 4 and of 8 bytes and then, if it has them, its scalar forms for the same.
#[derive(Clone, Copy)]
pub struct Family(&'static [Opcode]);

impl Family {
    pub fn of(self, ty: Type) -> Opcode {
        let scalar = if ty.lanes == 1 { self.0.len() - 2 } else { 0 };
        self.0[scalar + ty.kind.size() / 8]
    }

    /// The first form for lanes of this many bytes.
    pub fn sized(self, size: usize) -> Opcode {
        self.0[size / 8]
    }
}

const fn packed(vex: Code, evex: Code) -> Opcode {
    Opcode { vex, evex, shortest: Some(16) }
}

const fn wide(vex: Code, evex: Code) -> Opcode {
    Opcode { vex, evex, shortest: Some(32) }
}

const fn fixed(vex: Code, evex: Code) -> Opcode {
    Opcode { vex, evex, shortest: None }
}

// Floats.
pub const ADD: Family = Family(&[
    packed(VEX_Vaddps_xmm_xmm_xmmm128, EVEX_Vaddps_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vaddpd_xmm_xmm_xmmm128, EVEX_Vaddpd_xmm_k1z_xmm_xmmm128b64),
    fixed(VEX_Vaddss_xmm_xmm_xmmm32, EVEX_Vaddss_xmm_k1z_xmm_xmmm32_er),
    fixed(VEX_Vaddsd_xmm_xmm_xmmm64, EVEX_Vaddsd_xmm_k1z_xmm_xmmm64_er),
]);
pub const SUB: Family = Family(&[
    packed(VEX_Vsubps_xmm_xmm_xmmm128, EVEX_Vsubps_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vsubpd_xmm_xmm_xmmm128, EVEX_Vsubpd_xmm_k1z_xmm_xmmm128b64),
    fixed(VEX_Vsubss_xmm_xmm_xmmm32, EVEX_Vsubss_xmm_k1z_xmm_xmmm32_er),
    fixed(VEX_Vsubsd_xmm_xmm_xmmm64, EVEX_Vsubsd_xmm_k1z_xmm_xmmm64_er),
]);
pub const MUL: Family = Family(&[
    packed(VEX_Vmulps_xmm_xmm_xmmm128, EVEX_Vmulps_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vmulpd_xmm_xmm_xmmm128, EVEX_Vmulpd_xmm_k1z_xmm_xmmm128b64),
    fixed(VEX_Vmulss_xmm_xmm_xmmm32, EVEX_Vmulss_xmm_k1z_xmm_xmmm32_er),
    fixed(VEX_Vmulsd_xmm_xmm_xmmm64, EVEX_Vmulsd_xmm_k1z_xmm_xmmm64_er),
]);
pub const DIV: Family = Family(&[
    packed(VEX_Vdivps_xmm_xmm_xmmm128, EVEX_Vdivps_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vdivpd_xmm_xmm_xmmm128, EVEX_Vdivpd_xmm_k1z_xmm_xmmm128b64),
    fixed(VEX_Vdivss_xmm_xmm_xmmm32, EVEX_Vdivss_xmm_k1z_xmm_xmmm32_er),
    fixed(VEX_Vdivsd_xmm_xmm_xmmm64, EVEX_Vdivsd_xmm_k1z_xmm_xmmm64_er),
]);
pub const MIN: Family = Family(&[
    packed(VEX_Vminps_xmm_xmm_xmmm128, EVEX_Vminps_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vminpd_xmm_xmm_xmmm128, EVEX_Vminpd_xmm_k1z_xmm_xmmm128b64),
    fixed(VEX_Vminss_xmm_xmm_xmmm32, EVEX_Vminss_xmm_k1z_xmm_xmmm32_sae),
    fixed(VEX_Vminsd_xmm_xmm_xmmm64, EVEX_Vminsd_xmm_k1z_xmm_xmmm64_sae),
]);
pub const MAX: Family = Family(&[
    packed(VEX_Vmaxps_xmm_xmm_xmmm128, EVEX_Vmaxps_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vmaxpd_xmm_xmm_xmmm128, EVEX_Vmaxpd_xmm_k1z_xmm_xmmm128b64),
    fixed(VEX_Vmaxss_xmm_xmm_xmmm32, EVEX_Vmaxss_xmm_k1z_xmm_xmmm32_sae),
    fixed(VEX_Vmaxsd_xmm_xmm_xmmm64, EVEX_Vmaxsd_xmm_k1z_xmm_xmmm64_sae),
]);
pub const SQRT: Family = Family(&[
    packed(VEX_Vsqrtps_xmm_xmmm128, EVEX_Vsqrtps_xmm_k1z_xmmm128b32),
    packed(VEX_Vsqrtpd_xmm_xmmm128, EVEX_Vsqrtpd_xmm_k1z_xmmm128b64),
    fixed(VEX_Vsqrtss_xmm_xmm_xmmm32, EVEX_Vsqrtss_xmm_k1z_xmm_xmmm32_er),
    fixed(VEX_Vsqrtsd_xmm_xmm_xmmm64, EVEX_Vsqrtsd_xmm_k1z_xmm_xmmm64_er),
]);
pub const ROUND: Family = Family(&[
    packed(VEX_Vroundps_xmm_xmmm128_imm8, EVEX_Vrndscaleps_xmm_k1z_xmmm128b32_imm8),
    packed(VEX_Vroundpd_xmm_xmmm128_imm8, EVEX_Vrndscalepd_xmm_k1z_xmmm128b64_imm8),
]);
pub const COMPARE: Family = Family(&[
    packed(VEX_Vcmpps_xmm_xmm_xmmm128_imm8, EVEX_Vcmpps_kr_k1_xmm_xmmm128b32_imm8),
    packed(VEX_Vcmppd_xmm_xmm_xmmm128_imm8, EVEX_Vcmppd_kr_k1_xmm_xmmm128b64_imm8),
]);

// Integers and bits.
pub const PADD: Family = Family(&[
    packed(VEX_Vpaddd_xmm_xmm_xmmm128, EVEX_Vpaddd_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vpaddq_xmm_xmm_xmmm128, EVEX_Vpaddq_xmm_k1z_xmm_xmmm128b64),
]);
pub const PSUB: Family = Family(&[
    packed(VEX_Vpsubd_xmm_xmm_xmmm128, EVEX_Vpsubd_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vpsubq_xmm_xmm_xmmm128, EVEX_Vpsubq_xmm_k1z_xmm_xmmm128b64),
]);
pub const PMUL: Family = Family(&[
    packed(VEX_Vpmulld_xmm_xmm_xmmm128, EVEX_Vpmulld_xmm_k1z_xmm_xmmm128b32),
    packed(INVALID, EVEX_Vpmullq_xmm_k1z_xmm_xmmm128b64),
]);
pub const PMIN: Family = Family(&[
    packed(VEX_Vpminsd_xmm_xmm_xmmm128, EVEX_Vpminsd_xmm_k1z_xmm_xmmm128b32),
    packed(INVALID, EVEX_Vpminsq_xmm_k1z_xmm_xmmm128b64),
]);
pub const PMAX: Family = Family(&[
    packed(VEX_Vpmaxsd_xmm_xmm_xmmm128, EVEX_Vpmaxsd_xmm_k1z_xmm_xmmm128b32),
    packed(INVALID, EVEX_Vpmaxsq_xmm_k1z_xmm_xmmm128b64),
]);
pub const PMIN_UNSIGNED: Family = Family(&[
    packed(VEX_Vpminud_xmm_xmm_xmmm128, EVEX_Vpminud_xmm_k1z_xmm_xmmm128b32),
    packed(INVALID, EVEX_Vpminuq_xmm_k1z_xmm_xmmm128b64),
]);
pub const PMAX_UNSIGNED: Family = Family(&[
    packed(VEX_Vpmaxud_xmm_xmm_xmmm128, EVEX_Vpmaxud_xmm_k1z_xmm_xmmm128b32),
    packed(INVALID, EVEX_Vpmaxuq_xmm_k1z_xmm_xmmm128b64),
]);
pub const SHL: Family = Family(&[
    packed(VEX_Vpsllvd_xmm_xmm_xmmm128, EVEX_Vpsllvd_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vpsllvq_xmm_xmm_xmmm128, EVEX_Vpsllvq_xmm_k1z_xmm_xmmm128b64),
]);
pub const SHR: Family = Family(&[
    packed(VEX_Vpsrlvd_xmm_xmm_xmmm128, EVEX_Vpsrlvd_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vpsrlvq_xmm_xmm_xmmm128, EVEX_Vpsrlvq_xmm_k1z_xmm_xmmm128b64),
]);
pub const SAR: Family = Family(&[
    packed(VEX_Vpsravd_xmm_xmm_xmmm128, EVEX_Vpsravd_xmm_k1z_xmm_xmmm128b32),
    packed(INVALID, EVEX_Vpsravq_xmm_k1z_xmm_xmmm128b64),
]);
pub const ROL_BY: Family = Family(&[
    packed(INVALID, EVEX_Vprold_xmm_k1z_xmmm128b32_imm8),
    packed(INVALID, EVEX_Vprolq_xmm_k1z_xmmm128b64_imm8),
]);
pub const SHL_BY: Family = Family(&[
    packed(VEX_Vpslld_xmm_xmm_imm8, EVEX_Vpslld_xmm_k1z_xmmm128b32_imm8),
    packed(VEX_Vpsllq_xmm_xmm_imm8, EVEX_Vpsllq_xmm_k1z_xmmm128b64_imm8),
]);
pub const SHR_BY: Family = Family(&[
    packed(VEX_Vpsrld_xmm_xmm_imm8, EVEX_Vpsrld_xmm_k1z_xmmm128b32_imm8),
    packed(VEX_Vpsrlq_xmm_xmm_imm8, EVEX_Vpsrlq_xmm_k1z_xmmm128b64_imm8),
]);
pub const SAR_BY: Family = Family(&[
    packed(VEX_Vpsrad_xmm_xmm_imm8, EVEX_Vpsrad_xmm_k1z_xmmm128b32_imm8),
    packed(INVALID, EVEX_Vpsraq_xmm_k1z_xmmm128b64_imm8),
]);
pub const AND: Family = Family(&[
    packed(VEX_Vpand_xmm_xmm_xmmm128, EVEX_Vpandd_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vpand_xmm_xmm_xmmm128, EVEX_Vpandq_xmm_k1z_xmm_xmmm128b64),
]);
pub const AND_NOT: Family = Family(&[
    packed(VEX_Vpandn_xmm_xmm_xmmm128, EVEX_Vpandnd_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vpandn_xmm_xmm_xmmm128, EVEX_Vpandnq_xmm_k1z_xmm_xmmm128b64),
]);
pub const OR: Family = Family(&[
    packed(VEX_Vpor_xmm_xmm_xmmm128, EVEX_Vpord_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vpor_xmm_xmm_xmmm128, EVEX_Vporq_xmm_k1z_xmm_xmmm128b64),
]);
pub const XOR: Family = Family(&[
    packed(VEX_Vpxor_xmm_xmm_xmmm128, EVEX_Vpxord_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vpxor_xmm_xmm_xmmm128, EVEX_Vpxorq_xmm_k1z_xmm_xmmm128b64),
]);
pub const MUL_HALVES: Opcode = packed(VEX_Vpmuldq_xmm_xmm_xmmm128, EVEX_Vpmuldq_xmm_k1z_xmm_xmmm128b64);
pub const MUL_HALVES_UNSIGNED: Opcode = packed(VEX_Vpmuludq_xmm_xmm_xmmm128, EVEX_Vpmuludq_xmm_k1z_xmm_xmmm128b64);
pub const EQUAL: Family =
    Family(&[packed(VEX_Vpcmpeqd_xmm_xmm_xmmm128, INVALID), packed(VEX_Vpcmpeqq_xmm_xmm_xmmm128, INVALID)]);
pub const GREATER: Family =
    Family(&[packed(VEX_Vpcmpgtd_xmm_xmm_xmmm128, INVALID), packed(VEX_Vpcmpgtq_xmm_xmm_xmmm128, INVALID)]);
pub const PCOMPARE: Family = Family(&[
    packed(INVALID, EVEX_Vpcmpd_kr_k1_xmm_xmmm128b32_imm8),
    packed(INVALID, EVEX_Vpcmpq_kr_k1_xmm_xmmm128b64_imm8),
]);
pub const PCOMPARE_UNSIGNED: Family = Family(&[
    packed(INVALID, EVEX_Vpcmpud_kr_k1_xmm_xmmm128b32_imm8),
    packed(INVALID, EVEX_Vpcmpuq_kr_k1_xmm_xmmm128b64_imm8),
]);

// Masks.
pub const BLEND: Family = Family(&[
    packed(VEX_Vblendvps_xmm_xmm_xmmm128_xmm, EVEX_Vblendmps_xmm_k1z_xmm_xmmm128b32),
    packed(VEX_Vblendvpd_xmm_xmm_xmmm128_xmm, EVEX_Vblendmpd_xmm_k1z_xmm_xmmm128b64),
]);
pub const BLEND_BY: Opcode = packed(VEX_Vblendps_xmm_xmm_xmmm128_imm8, INVALID);
pub const TEST: Opcode = packed(VEX_Vtestps_xmm_xmmm128, INVALID);
pub const MASK_TO_LANES: Opcode = packed(INVALID, EVEX_Vpmovm2d_xmm_kr);
pub const LANES_TO_MASK: Opcode = packed(INVALID, EVEX_Vpmovd2m_kr_xmm);

// Conversions. The length of each is that of its wider side.
pub const F32_TO_F64: Opcode = packed(VEX_Vcvtps2pd_xmm_xmmm64, EVEX_Vcvtps2pd_xmm_k1z_xmmm64b32);
pub const F64_TO_F32: Opcode = packed(VEX_Vcvtpd2ps_xmm_xmmm128, EVEX_Vcvtpd2ps_xmm_k1z_xmmm128b64);
pub const F16_TO_F32: Opcode = packed(VEX_Vcvtph2ps_xmm_xmmm64, EVEX_Vcvtph2ps_xmm_k1z_xmmm64);
pub const F32_TO_F16: Opcode = packed(VEX_Vcvtps2ph_xmmm64_xmm_imm8, EVEX_Vcvtps2ph_xmmm64_k1z_xmm_imm8);
pub const I32_TO_F32: Opcode = packed(VEX_Vcvtdq2ps_xmm_xmmm128, EVEX_Vcvtdq2ps_xmm_k1z_xmmm128b32);
pub const I32_TO_F64: Opcode = packed(VEX_Vcvtdq2pd_xmm_xmmm64, EVEX_Vcvtdq2pd_xmm_k1z_xmmm64b32);
pub const I64_TO_F32: Opcode = packed(INVALID, EVEX_Vcvtqq2ps_xmm_k1z_xmmm128b64);
pub const I64_TO_F64: Opcode = packed(INVALID, EVEX_Vcvtqq2pd_xmm_k1z_xmmm128b64);
pub const F32_TO_I32: Opcode = packed(VEX_Vcvttps2dq_xmm_xmmm128, EVEX_Vcvttps2dq_xmm_k1z_xmmm128b32);
pub const F64_TO_I32: Opcode = packed(VEX_Vcvttpd2dq_xmm_xmmm128, EVEX_Vcvttpd2dq_xmm_k1z_xmmm128b64);
pub const F32_TO_I64: Opcode = packed(INVALID, EVEX_Vcvttps2qq_xmm_k1z_xmmm64b32);
pub const F64_TO_I64: Opcode = packed(INVALID, EVEX_Vcvttpd2qq_xmm_k1z_xmmm128b64);
pub const I32_TO_I64: Opcode = packed(VEX_Vpmovsxdq_xmm_xmmm64, EVEX_Vpmovsxdq_xmm_k1z_xmmm64);
pub const I64_TO_I32: Opcode = packed(INVALID, EVEX_Vpmovqd_xmmm64_k1z_xmm);
pub const I8_TO_I32: Opcode = packed(VEX_Vpmovsxbd_xmm_xmmm32, EVEX_Vpmovsxbd_xmm_k1z_xmmm32);
pub const U8_TO_I32: Opcode = packed(VEX_Vpmovzxbd_xmm_xmmm32, EVEX_Vpmovzxbd_xmm_k1z_xmmm32);
pub const I16_TO_I32: Opcode = packed(VEX_Vpmovsxwd_xmm_xmmm64, EVEX_Vpmovsxwd_xmm_k1z_xmmm64);
pub const U16_TO_I32: Opcode = packed(VEX_Vpmovzxwd_xmm_xmmm64, EVEX_Vpmovzxwd_xmm_k1z_xmmm64);
pub const I32_TO_I8: Opcode = packed(INVALID, EVEX_Vpmovdb_xmmm32_k1z_xmm);
pub const I32_TO_I16: Opcode = packed(INVALID, EVEX_Vpmovdw_xmmm64_k1z_xmm);
pub const INDEX_TO_FLOAT: Family = Family(&[
    fixed(VEX_Vcvtsi2ss_xmm_xmm_rm64, EVEX_Vcvtsi2ss_xmm_xmm_rm64_er),
    fixed(VEX_Vcvtsi2sd_xmm_xmm_rm64, EVEX_Vcvtsi2sd_xmm_xmm_rm64_er),
]);
pub const FLOAT_TO_INDEX: Family = Family(&[
    fixed(VEX_Vcvttss2si_r64_xmmm32, EVEX_Vcvttss2si_r64_xmmm32_sae),
    fixed(VEX_Vcvttsd2si_r64_xmmm64, EVEX_Vcvttsd2si_r64_xmmm64_sae),
]);
pub const FROM_GENERAL: Family =
    Family(&[fixed(VEX_Vmovd_xmm_rm32, EVEX_Vmovd_xmm_rm32), fixed(VEX_Vmovq_xmm_rm64, EVEX_Vmovq_xmm_rm64)]);
pub const TO_GENERAL: Family =
    Family(&[fixed(VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm), fixed(VEX_Vmovq_rm64_xmm, EVEX_Vmovq_rm64_xmm)]);
pub const INSERT: Family = Family(&[
    fixed(VEX_Vpinsrd_xmm_xmm_rm32_imm8, EVEX_Vpinsrd_xmm_xmm_rm32_imm8),
    fixed(VEX_Vpinsrq_xmm_xmm_rm64_imm8, EVEX_Vpinsrq_xmm_xmm_rm64_imm8),
]);

// Shuffles.
pub const BROADCAST: Family = Family(&[
    packed(VEX_Vpbroadcastd_xmm_xmmm32, EVEX_Vpbroadcastd_xmm_k1z_xmmm32),
    packed(VEX_Vpbroadcastq_xmm_xmmm64, EVEX_Vpbroadcastq_xmm_k1z_xmmm64),
]);
pub const BROADCAST_QUAD: Opcode = wide(VEX_Vbroadcastf128_ymm_m128, EVEX_Vbroadcastf32x4_ymm_k1z_m128);
pub const UNPACK_LOW: Opcode = packed(VEX_Vunpcklps_xmm_xmm_xmmm128, EVEX_Vunpcklps_xmm_k1z_xmm_xmmm128b32);
pub const UNPACK_HIGH: Opcode = packed(VEX_Vunpckhps_xmm_xmm_xmmm128, EVEX_Vunpckhps_xmm_k1z_xmm_xmmm128b32);
pub const SHUFFLE: Opcode = packed(VEX_Vshufps_xmm_xmm_xmmm128_imm8, EVEX_Vshufps_xmm_k1z_xmm_xmmm128b32_imm8);
pub const SHUFFLE_BYTES: Opcode = packed(VEX_Vpshufb_xmm_xmm_xmmm128, EVEX_Vpshufb_xmm_k1z_xmm_xmmm128);
pub const PERMUTE_IN_QUADS: Opcode = packed(VEX_Vpermilps_xmm_xmmm128_imm8, EVEX_Vpermilps_xmm_k1z_xmmm128b32_imm8);
pub const PERMUTE: Opcode = wide(VEX_Vpermps_ymm_ymm_ymmm256, EVEX_Vpermps_ymm_k1z_ymm_ymmm256b32);
pub const PERMUTE_PAIRS: Opcode = wide(VEX_Vpermpd_ymm_ymmm256_imm8, EVEX_Vpermpd_ymm_k1z_ymmm256b64_imm8);
pub const PERMUTE_TWO: Opcode = packed(INVALID, EVEX_Vpermt2ps_xmm_k1z_xmm_xmmm128b32);
pub const SHUFFLE_QUADS: Opcode =
    wide(VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, EVEX_Vshuff32x4_ymm_k1z_ymm_ymmm256b32_imm8);
pub const EXTRACT_128: Opcode = wide(VEX_Vextractf128_xmmm128_ymm_imm8, EVEX_Vextractf32x4_xmmm128_k1z_ymm_imm8);
pub const EXTRACT_256: Opcode = fixed(INVALID, EVEX_Vextractf64x4_ymmm256_k1z_zmm_imm8);

// Memory.
pub const LOAD: Family = Family(&[
    packed(VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128),
    packed(VEX_Vmovupd_xmm_xmmm128, EVEX_Vmovupd_xmm_k1z_xmmm128),
]);
pub const STORE: Family = Family(&[
    packed(VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm),
    packed(VEX_Vmovupd_xmmm128_xmm, EVEX_Vmovupd_xmmm128_k1z_xmm),
]);
pub const LOAD_LOW: Family =
    Family(&[fixed(VEX_Vmovss_xmm_m32, EVEX_Vmovss_xmm_k1z_m32), fixed(VEX_Vmovsd_xmm_m64, EVEX_Vmovsd_xmm_k1z_m64)]);
pub const STORE_LOW: Family =
    Family(&[fixed(VEX_Vmovss_m32_xmm, EVEX_Vmovss_m32_k1_xmm), fixed(VEX_Vmovsd_m64_xmm, EVEX_Vmovsd_m64_k1_xmm)]);
pub const LOAD_BYTES: Opcode = packed(INVALID, EVEX_Vmovdqu8_xmm_k1z_xmmm128);
pub const LOAD_WORDS: Opcode = packed(INVALID, EVEX_Vmovdqu16_xmm_k1z_xmmm128);
pub const LOAD_MASKED: Opcode = packed(VEX_Vmaskmovps_xmm_xmm_m128, INVALID);
pub const STORE_MASKED: Opcode = packed(VEX_Vmaskmovps_m128_xmm_xmm, INVALID);
pub const GATHER_BY_I32: Family = Family(&[
    packed(VEX_Vgatherdps_xmm_vm32x_xmm, EVEX_Vgatherdps_xmm_k1_vm32x),
    packed(VEX_Vgatherdpd_xmm_vm32x_xmm, EVEX_Vgatherdpd_xmm_k1_vm32x),
]);
pub const GATHER_BY_I64: Family = Family(&[
    packed(VEX_Vgatherqps_xmm_vm64x_xmm, EVEX_Vgatherqps_xmm_k1_vm64x),
    packed(VEX_Vgatherqpd_xmm_vm64x_xmm, EVEX_Vgatherqpd_xmm_k1_vm64x),
]);
pub const SCATTER_BY_I32: Family =
    Family(&[packed(INVALID, EVEX_Vscatterdps_vm32x_k1_xmm), packed(INVALID, EVEX_Vscatterdpd_vm32x_k1_xmm)]);
pub const SCATTER_BY_I64: Family =
    Family(&[packed(INVALID, EVEX_Vscatterqps_vm64x_k1_xmm), packed(INVALID, EVEX_Vscatterqpd_vm64x_k1_xmm)]);
