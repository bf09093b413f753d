//! The family `structured`.

use tracelift::nn::{BlockMasks, Quantized};
use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    let stored =
        |first: usize| Quantized::new(&c[first], &c[first + 1], &c[first + 2], c.size("group_size"), c.size("bits"));
    let weight = || if c.flag("transpose") { stored(1).mt() } else { stored(1) };
    Some(vec![match c.op() {
        "block_masked_mm" => {
            let mut masks = BlockMasks::new(c.size("block_size"));
            masks = c.get(2).into_iter().fold(masks, BlockMasks::output);
            masks = c.get(3).into_iter().fold(masks, BlockMasks::left);
            masks = c.get(4).into_iter().fold(masks, BlockMasks::right);
            nn::block_masked_matmul(&c[0], &c[1], masks)
        }
        "gather_mm" => nn::gather_matmul(&c[0], &c[1], c.get(2), c.get(3)),
        "quantize" => {
            let Quantized { packed, scales, biases, .. } = nn::quantize(&c[0], c.size("group_size"), c.size("bits"));
            return Some(vec![packed, scales, biases]);
        }
        "dequantize" => stored(0).dequantize(),
        "quantized_matmul" => nn::quantized_matmul(&c[0], &weight()),
        "gather_qmm" => nn::gather_quantized_matmul(&c[0], &weight(), c.get(4), c.get(5)),
        "hadamard_transform" => nn::hadamard_transform(&c[0], c.optional("scale", Call::float)),
        _ => return None,
    }])
}
