//! The family `activations`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "softmax" => match c.get(1) {
            Some(mask) => c[0].masked_softmax(mask, c.int("axis")),
            None => c[0].softmax(c.int("axis")),
        },
        "log_softmax" => c[0].log_softmax(c.int("axis")),
        _ => return None,
    }])
}
