//! The family `complex`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "real" => c[0].real(),
        "imag" => c[0].imag(),
        "conj" => c[0].conj(),
        "angle" => c[0].angle(),
        "complex" => complex(&c[0], &c[1]),
        _ => return None,
    }])
}
