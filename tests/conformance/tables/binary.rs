//! The family `binary`.

use tracelift::prelude::*;
use tracelift_ir::Scalar;

use crate::case::Call;

/// Evaluates `$body` with an argument as a Rust scalar if it is a bare one, and else as an array.
macro_rules! with_operand {
    ($c:ident, $position:expr, |$y:ident| $body:expr) => {
        match ($c.number($position), &$c[$position]) {
            (Some(Scalar::Bool($y)), _) => $body,
            (Some(Scalar::Int(n)), _) => {
                let $y = n as i64;
                $body
            }
            (Some(Scalar::Float($y)), _) => $body,
            (_, $y) => $body,
        }
    };
}

/// Applies an operator, with a bare scalar on either side as a Rust scalar.
macro_rules! either_side {
    ($c:ident, $operator:tt) => {
        match $c.number(0) {
            Some(Scalar::Int(x)) => x as i64 $operator &$c[1],
            Some(Scalar::Float(x)) => x $operator &$c[1],
            _ => with_operand!($c, 1, |y| &$c[0] $operator y),
        }
    };
}

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "add" => either_side!(c, +),
        "subtract" => either_side!(c, -),
        "multiply" => either_side!(c, *),
        "divide" => either_side!(c, /),
        "remainder" => either_side!(c, %),
        "bitwise_and" => with_operand!(c, 1, |y| &c[0] & y),
        "bitwise_or" => with_operand!(c, 1, |y| &c[0] | y),
        "bitwise_xor" => with_operand!(c, 1, |y| &c[0] ^ y),
        "left_shift" => with_operand!(c, 1, |y| &c[0] << y),
        "right_shift" => with_operand!(c, 1, |y| &c[0] >> y),
        "power" => with_operand!(c, 1, |y| c[0].pow(y)),
        "maximum" => with_operand!(c, 1, |y| c[0].maximum(y)),
        "minimum" => with_operand!(c, 1, |y| c[0].minimum(y)),
        "equal" => with_operand!(c, 1, |y| c[0].equal(y)),
        "not_equal" => with_operand!(c, 1, |y| c[0].not_equal(y)),
        "less" => with_operand!(c, 1, |y| c[0].less(y)),
        "less_equal" => with_operand!(c, 1, |y| c[0].less_equal(y)),
        "greater" => with_operand!(c, 1, |y| c[0].greater(y)),
        "greater_equal" => with_operand!(c, 1, |y| c[0].greater_equal(y)),
        "arctan2" => c[0].arctan2(&c[1]),
        "hypot" => c[0].hypot(&c[1]),
        "copysign" => c[0].copysign(&c[1]),
        "logaddexp" => c[0].logaddexp(&c[1]),
        "floor_divide" => c[0].floor_divide(&c[1]),
        "fmod" => c[0].fmod(&c[1]),
        "logical_and" => c[0].logical_and(&c[1]),
        "logical_or" => c[0].logical_or(&c[1]),
        "logical_xor" => c[0].logical_xor(&c[1]),
        "array_equiv" => c[0].array_equiv(&c[1]),
        "divmod" => return Some(<[Array; 2]>::from(c[0].divmod(&c[1])).into()),
        "where" => with_operand!(c, 2, |y| c[0].select(&c[1], y)),
        "clip" => match (c.get(1), c.get(2)) {
            (Some(low), Some(high)) => c[0].clip(low, high),
            (Some(low), None) => c[0].maximum(low),
            (None, Some(high)) => c[0].minimum(high),
            (None, None) => c[0].clone(),
        },
        "isclose" => c[0].isclose(&c[1], tolerance(c)),
        "allclose" => c[0].allclose(&c[1], tolerance(c)),
        "array_equal" if c.flag("equal_nan") => {
            let without_nan = |x: &Array| x.isnan().select(false, x);
            c[0].isnan().array_equal(&c[1].isnan()) & without_nan(&c[0]).array_equal(&without_nan(&c[1]))
        }
        "array_equal" => c[0].array_equal(&c[1]),
        _ => return None,
    }])
}

fn tolerance(c: &Call) -> Tolerance {
    Tolerance::default().rtol(c.float("rtol")).atol(c.float("atol")).equal_nan(c.flag("equal_nan"))
}
