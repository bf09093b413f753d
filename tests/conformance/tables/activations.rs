//! The family `activations`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "relu" => c[0].relu(),
        "relu6" => c[0].relu6(),
        "sigmoid" => c[0].sigmoid(),
        "log_sigmoid" => c[0].log_sigmoid(),
        "silu" => c[0].silu(),
        "softplus" => c[0].softplus(),
        "mish" => c[0].mish(),
        "selu" => c[0].selu(),
        "hard_sigmoid" => c[0].hard_sigmoid(),
        "hard_silu" => c[0].hard_silu(),
        "hard_tanh" => c[0].hard_tanh(),
        "soft_sign" => c[0].soft_sign(),
        "leaky_relu" => c[0].leaky_relu(c.float("negative_slope")),
        "elu" => c[0].elu(c.float("alpha")),
        "celu" => c[0].celu(c.float("alpha")),
        "gelu" if c.flag("approximate") => c[0].gelu_tanh(),
        "gelu" => c[0].gelu(),
        "prelu" => c[0].prelu(&c[1]),
        "glu" => c[0].glu(c.int("axis")),
        "softmax" => match c.get(1) {
            Some(mask) => c[0].masked_softmax(mask, c.int("axis")),
            None => c[0].softmax(c.int("axis")),
        },
        "log_softmax" => c[0].log_softmax(c.int("axis")),
        _ => return None,
    }])
}
