//! The family `unary`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "negative" => -&c[0],
        "bitwise_not" => !&c[0],
        "square" => c[0].square(),
        "reciprocal" => c[0].reciprocal(),
        "sqrt" => c[0].sqrt(),
        "rsqrt" => c[0].rsqrt(),
        "cbrt" => c[0].cbrt(),
        "exp" => c[0].exp(),
        "exp2" => c[0].exp2(),
        "expm1" => c[0].expm1(),
        "log" => c[0].log(),
        "log2" => c[0].log2(),
        "log10" => c[0].log10(),
        "log1p" => c[0].log1p(),
        "sin" => c[0].sin(),
        "cos" => c[0].cos(),
        "tan" => c[0].tan(),
        "sinh" => c[0].sinh(),
        "cosh" => c[0].cosh(),
        "tanh" => c[0].tanh(),
        "arcsin" => c[0].arcsin(),
        "arccos" => c[0].arccos(),
        "arctan" => c[0].arctan(),
        "arcsinh" => c[0].arcsinh(),
        "arccosh" => c[0].arccosh(),
        "arctanh" => c[0].arctanh(),
        "deg2rad" => c[0].deg2rad(),
        "rad2deg" => c[0].rad2deg(),
        "abs" => c[0].abs(),
        "sign" => c[0].sign(),
        "floor" => c[0].floor(),
        "ceil" => c[0].ceil(),
        "erf" => c[0].erf(),
        "erfc" => c[0].erfc(),
        "erfinv" => c[0].erfinv(),
        "gammaln" => c[0].gammaln(),
        "isfinite" => c[0].isfinite(),
        "isinf" => c[0].isinf(),
        "isnan" => c[0].isnan(),
        "isneginf" => c[0].isneginf(),
        "isposinf" => c[0].isposinf(),
        "signbit" => c[0].signbit(),
        "logical_not" => c[0].logical_not(),
        "stop_gradient" => c[0].stop_gradient(),
        "trunc" | "fix" => c[0].trunc(),
        "rint" => c[0].round(),
        "round" | "around" => c[0].round_to(c.int("decimals")),
        "integer_pow" => c[0].pow(c.int("n")),
        "nan_to_num" => {
            let largest = c[0].full_like(f64::INFINITY).nan_to_num();
            let given = |key| c.optional(key, Call::float).map(array);
            let (high, low) = (given("posinf").unwrap_or(largest.clone()), given("neginf").unwrap_or(-largest));
            c[0].nan_to_num_with(c.float("nan"), high, low)
        }
        _ => return None,
    }])
}
