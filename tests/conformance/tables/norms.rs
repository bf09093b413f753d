//! The family `norms`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "layer_norm" => nn::layer_norm(&c[0], c.ints("axis"), c.get(1), c.get(2), c.float("eps")),
        "rms_norm" => nn::rms_norm(&c[0], -1, c.get(1), c.float("eps")),
        "group_norm" => nn::group_norm(&c[0], c.size("groups"), c.get(1), c.get(2), c.float("eps")),
        "batch_norm" => nn::batch_norm(&c[0], &c[1], &c[2], c.get(3), c.get(4), c.float("eps")),
        "batch_norm_train" => {
            return Some(<[_; 3]>::from(nn::batch_norm_train(&c[0], c.get(1), c.get(2), c.float("eps"))).into());
        }
        _ => return None,
    }])
}
