//! Functions of single elements.

use tracelift_ir::{Binary, Comparison, DType, Primitive, Scalar, Unary, Value};

use super::{Rule, special};
use crate::formulas::floats::{multiply_add, next_after, reduce_precision, round_half_away, total_order};
use crate::formulas::step::{Step, ensure};
use crate::stablehlo::names::{binary_name, unary_name};

impl<'a> Rule<'_, 'a> {
    pub(super) fn elementwise(&self, name: &str) -> Step<Value<'a>> {
        let only = || self.exactly().map(|[x]| x);
        let dtype = self.operands.first().map_or(DType::Bool, |&x| x.dtype());
        let binary = |function| self.draft.apply(Primitive::Binary(function), self.operands);
        Ok(match name {
            "add" if dtype == DType::Bool => binary(Binary::Or),
            "multiply" if dtype == DType::Bool => binary(Binary::And),
            "power" if dtype.is_integer() => integer_power(self.exactly()?),
            "shift_right_arithmetic" | "shift_right_logical" => {
                let ([x, count], signed) = (self.exactly()?, name == "shift_right_arithmetic");
                (x.bits(signed) >> count.bits(signed)).bitcast(dtype)
            }
            "real" | "conj" if dtype.is_float() => only()?,
            "imag" if dtype.is_float() => self.draft.zeros(dtype, &only()?.shape()),
            "square" if dtype.is_complex() => complex_square(only()?),
            "square" => only()? * only()?,
            "mulhi" => high_product(self.exactly()?)?,
            "round_nearest_afz" => round_half_away(only()?),
            "is_finite" => only()?.is_finite(),
            "is_inf" => only()?.is_infinite(),
            "is_pos_inf" => only()?.eq(f64::INFINITY),
            "is_neg_inf" => only()?.eq(f64::NEG_INFINITY),
            "next_after" => self.exactly().map(|[x, y]| next_after(x, y))?,
            "fma" => multiply_add(self.exactly()?)?,
            "reduce_precision" => {
                let bits = |key| self.attributes.integer(key);
                reduce_precision(only()?, bits("exponent_bits")?, bits("mantissa_bits")?)?
            }
            "polygamma" => self.polygamma()?,
            "bessel_i1e" => special::bessel_i1e(only()?)?,
            "zeta" => self.exactly().and_then(|[s, q]| special::zeta(s, q))?,
            "compare" => self.compare()?,
            "select" => self.draft.apply(Primitive::Select, self.operands),
            "clamp" => self.exactly().map(|[low, x, high]| x.max(low).min(high))?,
            "convert" => only()?.convert(self.result()?.dtype),
            "bitcast_convert" => only()?.bitcast(self.result()?.dtype),
            _ => {
                let is_named =
                    |full: Option<&str>| full.and_then(|full| full.split_once('.')).is_some_and(|(_, own)| own == name);
                if let Some(&function) = Unary::ALL.iter().find(|&&function| is_named(unary_name(function))) {
                    only()?.unary(function)
                } else if let Some(&function) = Binary::ALL.iter().find(|&&function| is_named(binary_name(function))) {
                    binary(function)
                } else if name == "exp2" || name == "log2" {
                    only()?.unary(if name == "exp2" { Unary::Exp2 } else { Unary::Log2 })
                } else {
                    return Err("this operation is not supported".into());
                }
            }
        })
    }

    fn compare(&self) -> Step<Value<'a>> {
        let (mut operands, direction) = (self.exactly::<2>()?, self.attributes.word("comparison_direction")?);
        let comparison = Comparison::from_name(&direction.to_lowercase());
        let comparison = comparison.ok_or_else(|| format!("`{direction}` is not a comparison"))?;
        if self.attributes.word("compare_type") == Ok("TOTALORDER") && operands[0].dtype().is_float() {
            operands = [total_order(operands[0]), total_order(operands[1])];
        }
        Ok(operands[0].compare(comparison, operands[1]))
    }

    fn polygamma(&self) -> Step<Value<'a>> {
        let [order, x] = self.exactly()?;
        match order.uniform_value() {
            Some(Scalar::Float(order)) if order == f64::from(order as u32) => {
                Ok(x.unary(Unary::Polygamma(order as u32)))
            }
            _ => Err("its order must be one constant natural number".into()),
        }
    }
}

/// The steps of [`Array::square`](crate::Array::square), which overflow only where the result does.
fn complex_square(z: Value) -> Value {
    let (re, im) = (z.real(), z.imag());
    let half = re.like(0.5);
    let scale = re.abs().gt(1).select(half, 1);
    let (a, b) = (re * scale, im * scale);
    let difference = (a - b) * (a + b) / (scale * scale);
    difference.complex(re * im * 2)
}

/// The upper half of the product of two integers, which has twice their width.
fn high_product<'a>([x, y]: [Value<'a>; 2]) -> Step<Value<'a>> {
    let dtype = x.dtype();
    ensure!(
        dtype.is_integer() && y.dtype() == dtype,
        "it needs integers of one type, but got {} and {}",
        x.ty(),
        y.ty()
    );
    if dtype.size() < 8 {
        let wide = if dtype.is_signed() { DType::I64 } else { DType::U64 };
        return Ok(((x.convert(wide) * y.convert(wide)) >> (8 * dtype.size() as i64)).convert(dtype));
    }
    // Long multiplication in digits of 32 bits. The upper digits keep the signs, and the product of the lower has none.
    let digits = |x: Value<'a>| [x >> 32, x & 0xFFFF_FFFF];
    let ([x_high, x_low], [y_high, y_low]) = (digits(x), digits(y));
    let [first_carry, middle] = digits(x_high * y_low + ((x_low * y_low).bits(false) >> 32).bitcast(dtype));
    Ok(x_high * y_high + first_carry + ((x_low * y_high + middle) >> 32))
}

/// Squares and multiplies for each bit of the exponent. A negative one gives 0, unless the base is 1 or -1.
fn integer_power([base, exponent]: [Value; 2]) -> Value {
    let (mut power, mut square) = (base.like(1), base);
    for bit in 0..8 * base.dtype().size() as i64 {
        power = ((exponent >> bit) & 1).ne(0).select(power * square, power);
        square = square * square;
    }
    (exponent.ge(0) | base.abs().eq(1)).select(power, 0)
}
