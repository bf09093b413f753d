//! Estimates of the code for each elementwise primitive, which let fusion decide without generating that code.

use tracelift_ir::{Binary, DType, Primitive, Unary};

/// About how many vector instructions a primitive of operands of type `dtype` takes on ordinary inputs. A division or
/// a square root counts as 12.
pub fn cost(primitive: &Primitive, dtype: DType) -> u32 {
    let rounding = |dtype| match dtype {
        DType::F16 => 4,
        DType::BF16 => 5,
        _ => 0,
    };
    let by_precision = |(single, double)| if dtype == DType::F64 { double } else { single + rounding(dtype) };
    match *primitive {
        Primitive::Unary(function) => unary(function).map_or(1, by_precision),
        Primitive::Binary(Binary::Div | Binary::Rem) if dtype.is_integer() => {
            if dtype.size() <= 2 {
                16
            } else {
                40
            }
        }
        Primitive::Binary(Binary::Max | Binary::Min) if dtype.is_float() => 3,
        Primitive::Binary(function) => by_precision(binary(function)),
        Primitive::Convert { dtype: to, .. } if dtype.is_float() && to.is_integer() => 6,
        Primitive::Convert { dtype: to, .. } => 1 + rounding(to),
        Primitive::Threefry { .. } => 110,
        _ => 1,
    }
}

/// The bytes of the widest lane in the lowering of a primitive of operands of type `dtype`: 4 or 8.
pub fn widest_kind_size(primitive: &Primitive, dtype: DType) -> usize {
    let widens = match *primitive {
        Primitive::Unary(Unary::Lgamma | Unary::Polygamma(_)) => true,
        Primitive::Convert { dtype: DType::BF16, .. } => matches!(dtype, DType::I32 | DType::U32),
        Primitive::Convert { dtype: to, .. } => to.size() == 8,
        _ => false,
    };
    if widens || dtype.size() == 8 { 8 } else { 4 }
}

/// The costs in single and double precision, if they are more than one instruction.
fn unary(function: Unary) -> Option<(u32, u32)> {
    use Unary::*;
    Some(match function {
        Neg | Abs | Not | Floor | Ceil | Trunc | Round | Real | Imag | Conj => return None,
        Sign => (4, 4),
        Sqrt => (12, 12),
        Rsqrt | PopCount => (15, 20),
        Exp => (16, 23),
        Exp2 | Expm1 | LeadingZeros => (22, 28),
        Log | Log2 | Log10 | Log1p => (22, 35),
        Sin | Cos | Erf => (25, 35),
        Logistic | Tanh | Asin | Acos | Tan | Sinh | Cosh => (35, 45),
        Atan | Atanh | ErfInv => (40, 55),
        Asinh | Acosh | Erfc | Cbrt => (60, 85),
        Lgamma | Polygamma(0) => (200, 200),
        Polygamma(_) => (1500, 1500),
    })
}

fn binary(function: Binary) -> (u32, u32) {
    use Binary::*;
    match function {
        Add | Sub | Mul | Max | Min | And | Or | Xor | Shl | Shr | Complex => (1, 1),
        Div => (12, 12),
        Rem | Hypot => (30, 30),
        Atan2 => (50, 55),
        Pow => (130, 140),
    }
}
