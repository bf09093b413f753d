//! The family `products`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "matmul" => c[0].matmul(&c[1]),
        "dot" => c[0].dot(&c[1]),
        "inner" => c[0].inner(&c[1]),
        "outer" => c[0].outer(&c[1]),
        "kron" => c[0].kron(&c[1]),
        "vdot" => c[0].vdot(&c[1]),
        "cross" => c[0].cross(&c[1], c.int("axis")),
        "tensordot" => c[0].tensordot(&c[1], &c.rows("axes")[0], &c.rows("axes")[1]),
        "einsum" => einsum(c.text("spec"), c.rest(0)),
        "addmm" => c[0].addmm(&c[1], &c[2], c.float("alpha"), c.float("beta")),
        "linear" => nn::linear(&c[0], &c[1], c.get(2)),
        _ => return None,
    }])
}
