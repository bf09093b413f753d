//! The family `losses`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    let mut count = None;
    let losses = match c.op() {
        "binary_cross_entropy" => nn::binary_cross_entropy(&c[0], &c[1]),
        "binary_cross_entropy_with_logits" => nn::binary_cross_entropy_with_logits(&c[0], &c[1]),
        "cross_entropy" => match c.optional("ignore_index", Call::int) {
            None => nn::cross_entropy(&c[0], &c[1]),
            Some(ignored) => {
                let (losses, kept) = nn::cross_entropy_ignoring(&c[0], &c[1], ignored);
                count = Some(kept);
                losses
            }
        },
        "softmax_cross_entropy" => nn::softmax_cross_entropy(&c[0], &c[1]),
        "mse_loss" => nn::squared_error(&c[0], &c[1]),
        "huber_loss" => nn::huber_loss(&c[0], &c[1], c.float("delta")),
        "ctc_loss" => return Some(vec![nn::ctc_loss(&c[0], &c[1], &c[2], &c[3], c.size("blank"))]),
        _ => return None,
    };
    Some(vec![match (c.text("reduction"), count) {
        ("none", _) => losses,
        ("sum", _) => losses.sum(..),
        (_, Some(count)) => losses.sum(..) / count,
        (_, None) => losses.mean(..),
    }])
}
