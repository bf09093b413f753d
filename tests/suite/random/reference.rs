//! The bits that a compiled program must give.
//!
//! The naive interpreter has the exact bits of most primitives. For the rest, such as `exp` or a sum of floats, it has
//! only a value to come close to. Each such equation is compiled alone, is compared with the interpreter on the operands
//! that it really gets, and its result is passed on. So no tolerance has to cover a whole program.

use std::sync::Arc;

use tracelift::prelude::*;
use tracelift_ir::{Binary, Builder, Equation, Literal, Monoid, Opaque, Primitive, Program, Scalar, Type, Unary};

use super::data::{to_array, to_literal};

struct Failure(String);

impl From<tracelift_oracle::Error> for Failure {
    fn from(error: tracelift_oracle::Error) -> Failure {
        Failure(format!("the interpreter failed: {error}"))
    }
}

pub fn evaluate(program: &Program, inputs: &[Array]) -> Result<Vec<Literal>, String> {
    let inputs: Vec<Literal> = inputs.iter().map(to_literal).collect();
    tracelift_oracle::evaluate_with(&isolated(program), &inputs, &mut run_isolated).map_err(|Failure(message)| message)
}

/// The program with a callback, which holds a program of one equation, in place of each equation that rounds.
fn isolated(program: &Program) -> Program {
    let (mut builder, mut renamed) = (Builder::new(), vec![None; program.var_count()]);
    program.inputs().iter().for_each(|&var| renamed[var.index()] = Some(builder.input(program[var].clone())));
    for equation in program.equations() {
        let [operands, results] = [&equation.operands[..], &equation.results[..]]
            .map(|vars| vars.iter().map(|&var| program[var].clone()).collect::<Vec<_>>());
        let mut primitive = equation.primitive.clone();
        match &mut primitive {
            Primitive::Call { body, .. } | Primitive::Scan { body, .. } => *body = isolated(body),
            Primitive::Cond(branches) => branches.iter_mut().for_each(|branch| *branch = isolated(branch)),
            Primitive::While { condition, body } => (*condition, *body) = (isolated(condition), isolated(body)),
            primitive if operands.first().is_none_or(|x| is_exact(primitive, x.dtype)) => {}
            primitive => {
                let value = Arc::new(alone(primitive, &operands));
                *primitive =
                    Primitive::Callback { function: Opaque { name: "alone".into(), value: Some(value) }, results };
            }
        }
        let operands: Vec<_> = equation.operands.iter().map(|var| renamed[var.index()].unwrap()).collect();
        let results = builder.push(primitive, &operands, equation.source).unwrap();
        equation.results.iter().zip(results).for_each(|(var, result)| renamed[var.index()] = Some(result));
    }
    builder.finish(&program.outputs().iter().map(|var| renamed[var.index()].unwrap()).collect::<Vec<_>>())
}

fn is_exact(primitive: &Primitive, dtype: DType) -> bool {
    use {Binary as B, Unary as U};
    match primitive {
        _ if !dtype.is_inexact() => true,
        Primitive::Unary(U::Neg | U::Real | U::Imag | U::Conj) | Primitive::Binary(B::Add | B::Sub | B::Complex) => {
            true
        }
        Primitive::Unary(U::Abs | U::Sign | U::Floor | U::Ceil | U::Trunc | U::Round | U::Sqrt)
        | Primitive::Binary(B::Mul | B::Div | B::Rem | B::Max | B::Min) => dtype.is_float(),
        Primitive::Reduce { monoid, .. }
        | Primitive::Cumulative { monoid, .. }
        | Primitive::Scatter { combine: Some(monoid), .. } => !matches!(monoid, Monoid::Add | Monoid::Mul),
        Primitive::Unary(_) | Primitive::Binary(_) | Primitive::Dot(_) | Primitive::Conv(_) => false,
        _ => true,
    }
}

fn alone(primitive: &Primitive, operands: &[Type]) -> Program {
    let mut builder = Builder::new();
    let inputs: Vec<_> = operands.iter().map(|ty| builder.input(ty.clone())).collect();
    let results = builder.push(primitive.clone(), &inputs, None).unwrap();
    builder.finish(&results)
}

fn run_isolated(equation: &Equation, operands: &[Literal]) -> Result<Vec<Literal>, Failure> {
    let Primitive::Callback { function, .. } = &equation.primitive else { unreachable!("no step has an effect") };
    let program: &Program = function.value.as_ref().unwrap().downcast_ref().unwrap();
    let arrays: Vec<Array> = operands.iter().map(to_array).collect();
    let found = to_literal(&tracelift::Program::from(program.clone()).call(&arrays.leaves())[0]);
    let expected = tracelift_oracle::evaluate(program, operands)?.remove(0);
    let tolerances = tolerances(&program.equations()[0].primitive, operands, &expected);
    let dtype = expected.ty().dtype;
    for (at, ((found, expected), tolerance)) in found.elements().zip(expected.elements()).zip(tolerances).enumerate() {
        let ([a, b], [c, d]) = (parts(found), parts(expected));
        if !(same(found, expected) || tolerance == f64::INFINITY || (a - c).hypot(b - d) <= tolerance) {
            let (found, expected) = (found.display(dtype), expected.display(dtype));
            let first: Vec<Scalar> = operands.iter().filter_map(|x| x.elements().nth(at)).collect();
            return Err(Failure(format!(
                "alone, element {at} is {found}, not {expected}, from {first:?} in\n{program}"
            )));
        }
    }
    Ok(vec![found])
}

/// How far each element may be from the interpreter's. It is infinite where a step on the way may overflow.
fn tolerances(primitive: &Primitive, operands: &[Literal], expected: &Literal) -> Vec<f64> {
    let dtype = operands[0].ty().dtype;
    let (epsilon, smallest, largest) = match dtype.real() {
        F16 => (f16::EPSILON.into(), f16::MIN_POSITIVE.into(), f16::MAX.into()),
        BF16 => (bf16::EPSILON.into(), bf16::MIN_POSITIVE.into(), bf16::MAX.into()),
        F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into(), f32::MAX.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE, f64::MAX),
    };
    let bound = |roundings: f64, size: f64, is_safe: bool| match is_safe {
        true => roundings * epsilon * (size + smallest),
        false => f64::INFINITY,
    };
    let sizes = expected.elements().map(magnitude);
    if primitive.is_elementwise() {
        // These cancel near their zeros, and complex functions have no agreed values at the extremes.
        let cancels = matches!(primitive, Primitive::Unary(Unary::Lgamma | Unary::Polygamma(_)));
        let is_tame = |x: Scalar| magnitude(x) == 0.0 || (1e-6..1e6).contains(&magnitude(x));
        let are_tame = dtype.is_float() || operands.iter().all(|x| x.elements().all(is_tame));
        let element = |size: f64| match size.is_finite() {
            true => bound(16.0, size + f64::from(cancels), are_tame),
            false => bound(0.0, 0.0, dtype.is_float()),
        };
        return sizes.map(element).collect();
    }
    let counts = on_magnitudes(primitive, operands, |_| 1.0, true);
    let is_product = matches!(
        primitive,
        Primitive::Reduce { monoid: Monoid::Mul, .. }
            | Primitive::Cumulative { monoid: Monoid::Mul, .. }
            | Primitive::Scatter { combine: Some(Monoid::Mul), .. }
    );
    // The worst that any order can do: the sum of the terms' sizes, or the product furthest from 1.
    let worst = on_magnitudes(primitive, operands, if is_product { |x| x.max(1.0 / x) } else { |x| x }, false);
    let element = |((size, count), worst): ((f64, f64), f64)| {
        bound(2.0 * count + 2.0, if is_product { size } else { worst }, worst < largest / 8.0 && !size.is_nan())
    };
    sizes.zip(counts).zip(worst).map(element).collect()
}

/// The primitive in `f64` on `f` of its operands' magnitudes. With `counting`, a product becomes a sum.
fn on_magnitudes(primitive: &Primitive, operands: &[Literal], f: fn(f64) -> f64, counting: bool) -> Vec<f64> {
    let mut primitive = primitive.clone();
    if let Primitive::Reduce { monoid, .. }
    | Primitive::Cumulative { monoid, .. }
    | Primitive::Scatter { combine: Some(monoid), .. } = &mut primitive
        && counting
    {
        *monoid = Monoid::Add;
    }
    let widen = |x: &Literal| match x.ty().dtype.is_inexact() {
        true => {
            Literal::from_scalars(Type::new(F64, &x.ty().shape), x.elements().map(|x| Scalar::Float(f(magnitude(x)))))
        }
        false => x.clone(),
    };
    let operands: Vec<Literal> = operands.iter().map(widen).collect();
    let program = alone(&primitive, &operands.iter().map(|x| x.ty().clone()).collect::<Vec<_>>());
    tracelift_oracle::evaluate(&program, &operands).unwrap()[0].elements().map(magnitude).collect()
}

fn parts(x: Scalar) -> [f64; 2] {
    let Scalar::Complex(re, im) = x.cast(C128) else { unreachable!() };
    [re, im]
}

fn magnitude(x: Scalar) -> f64 {
    let [re, im] = parts(x);
    re.hypot(im)
}

/// Whether two elements have the same bits, but for those of a NaN.
pub fn same(a: Scalar, b: Scalar) -> bool {
    let same = |a: f64, b: f64| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
    match (a, b) {
        (Scalar::Float(a), Scalar::Float(b)) => same(a, b),
        (Scalar::Complex(a, b), Scalar::Complex(c, d)) => same(a, c) && same(b, d),
        _ => a == b,
    }
}
