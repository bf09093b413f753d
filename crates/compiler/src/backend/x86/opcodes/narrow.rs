//! The instructions on bytes and on 16-bit integers. Only those of VNNI can broadcast an operand.

use iced_x86::Code::*;

use super::{Opcode, packed};

pub const ADD_BYTES: Opcode = packed(VEX_Vpaddb_xmm_xmm_xmmm128, EVEX_Vpaddb_xmm_k1z_xmm_xmmm128);
pub const SUB_BYTES: Opcode = packed(VEX_Vpsubb_xmm_xmm_xmmm128, EVEX_Vpsubb_xmm_k1z_xmm_xmmm128);
pub const MIN_BYTES: Opcode = packed(VEX_Vpminub_xmm_xmm_xmmm128, EVEX_Vpminub_xmm_k1z_xmm_xmmm128);
pub const MAX_BYTES: Opcode = packed(VEX_Vpmaxub_xmm_xmm_xmmm128, EVEX_Vpmaxub_xmm_k1z_xmm_xmmm128);
pub const ADD_SHORTS: Opcode = packed(VEX_Vpaddw_xmm_xmm_xmmm128, EVEX_Vpaddw_xmm_k1z_xmm_xmmm128);
pub const SUB_SHORTS: Opcode = packed(VEX_Vpsubw_xmm_xmm_xmmm128, EVEX_Vpsubw_xmm_k1z_xmm_xmmm128);
pub const MUL_SHORTS: Opcode = packed(VEX_Vpmullw_xmm_xmm_xmmm128, EVEX_Vpmullw_xmm_k1z_xmm_xmmm128);
pub const MIN_SHORTS: Opcode = packed(VEX_Vpminuw_xmm_xmm_xmmm128, EVEX_Vpminuw_xmm_k1z_xmm_xmmm128);
pub const MAX_SHORTS: Opcode = packed(VEX_Vpmaxuw_xmm_xmm_xmmm128, EVEX_Vpmaxuw_xmm_k1z_xmm_xmmm128);
pub const DOT_PAIRS: Opcode = packed(VEX_Vpmaddwd_xmm_xmm_xmmm128, EVEX_Vpmaddwd_xmm_k1z_xmm_xmmm128);
pub const DOT_BYTE_PAIRS: Opcode = packed(VEX_Vpmaddubsw_xmm_xmm_xmmm128, EVEX_Vpmaddubsw_xmm_k1z_xmm_xmmm128);
pub const ADD_DOT_PAIRS: Opcode = packed(VEX_Vpdpwssd_xmm_xmm_xmmm128, EVEX_Vpdpwssd_xmm_k1z_xmm_xmmm128b32);
pub const ADD_DOT_QUADS: Opcode = packed(VEX_Vpdpbusd_xmm_xmm_xmmm128, EVEX_Vpdpbusd_xmm_k1z_xmm_xmmm128b32);
