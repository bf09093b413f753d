//! Wide sums: an `f64`, or for terms of `f64` a sum and its error.

use tracelift_ir::DType;

use crate::element;
use crate::loop_ir::{Binary, Builder, Kind, Value};

/// The wide sum that an old element starts.
pub(super) fn begin(b: &mut Builder, dtype: DType, old: Value) -> Vec<Value> {
    match dtype {
        DType::F64 => vec![old, b.constant(Kind::F64, 0)],
        _ => vec![element::convert(b, old, dtype, DType::F64)],
    }
}

pub(super) fn add(b: &mut Builder, dtype: DType, running: &mut [Value], term: Value) {
    if let [sum, error] = running {
        [*sum, *error] = element::add_exactly(b, [*sum, *error], term);
    } else {
        let term = element::convert(b, term, dtype, DType::F64);
        running[0] = b.binary(Binary::Add, running[0], term);
    }
}

/// Rounds a wide sum to the type of its terms.
pub(super) fn end(b: &mut Builder, dtype: DType, total: &[Value]) -> Value {
    match *total {
        [sum, error] => element::corrected(b, [sum, error]),
        _ => element::convert(b, total[0], DType::F64, dtype),
    }
}
