//! The family `dtypes`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "astype" => c[0].astype(c.dtype("dtype")),
        "bitcast" => c[0].bitcast(c.dtype("dtype")),
        "view" => c[0].view(c.dtype("dtype")),
        "result_type" => zeros([], result_type(c.rest(0))),
        _ => return None,
    }])
}
