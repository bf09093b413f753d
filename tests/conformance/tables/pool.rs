//! The family `pool`.

use tracelift::nn::PoolOptions;
use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    let options =
        || PoolOptions::default().stride(c.ints("stride")).padding(c.ints("padding")).ceil_mode(c.flag("ceil_mode"));
    let dilated = || options().dilation(c.ints("dilation"));
    Some(vec![match c.op() {
        "avg_pool" => nn::avg_pool_with(&c[0], c.sizes("kernel"), options().count_padding(c.flag("count_include_pad"))),
        "max_pool" => nn::max_pool_with(&c[0], c.sizes("kernel"), dilated()),
        "max_pool_with_indices" => {
            return Some(<[_; 2]>::from(nn::max_pool_indexed(&c[0], c.sizes("kernel"), dilated())).into());
        }
        "adaptive_avg_pool" => nn::adaptive_avg_pool(&c[0], c.sizes("output_size")),
        "adaptive_max_pool" => nn::adaptive_max_pool(&c[0], c.sizes("output_size")),
        _ => return None,
    }])
}
