//! Testing derivatives against finite differences.

use tracelift_ir::{DType, Literal, Scalar, Type};

use super::boundary::{materialize, perturbing, place};
use super::jvp::{Mode, push_forward};
use super::linear::Linear;
use crate::caller::{at, source};
use crate::error::{Error, catch};
use crate::tracing::{Array, types_of};
use crate::transforms::emit::convert;
use crate::tree::{Tree, flatten};

type Leaves<'a> = dyn Fn(&[Array]) -> Vec<Array> + 'a;

/// Compares the derivatives of `f` at `x`, in both modes and up to the given order, with finite differences.
///
/// Each leaf of `x` is perturbed in turn, in a fixed direction. The tolerance follows the least precise type, so the
/// test is sharp only in `f64`. `f` must be smooth around `x`.
///
/// ```
/// use tracelift::prelude::*;
///
/// let wrong = |x: &Array| custom_jvp(Array::sin, |x, dx| (x.sin(), dx * x.sin()), x);
/// assert!(check_grads(Array::sin, &array([0.5, 2.0]), 2).is_ok());
/// assert!(check_grads(wrong, &array([0.5, 2.0]), 1).is_err());
/// ```
///
/// # Errors
/// [`Error::Check`] names the derivative and the leaf that disagree. Any error of `f` is returned too.
#[track_caller]
pub fn check_grads<X: Tree, Y: Tree>(f: impl Fn(&X) -> Y, x: &X, order: usize) -> Result<(), Error> {
    let ((xs, inputs), line) = (flatten(x), source());
    let f = |xs: &[Array]| flatten(&f(&inputs.rebuild(xs.iter().cloned()))).0;
    let outcome = catch(|| at(line, || check(&f, &xs, order, "the function")))?;
    outcome.map_err(|Mismatch { name, leaf, got, expected }| {
        let place = place(&inputs, leaf);
        let message = format!(
            "check_grads: {name} gives the slope {got:.6e} in the argument{place}, but finite differences give \
             {expected:.6e}. Look for a wrong custom rule, a `stop_gradient`, or a kink near this point"
        );
        Error::check(message, line)
    })
}

struct Mismatch {
    name: String,
    leaf: usize,
    got: f64,
    expected: f64,
}

fn check(f: &Leaves, xs: &[Array], order: usize, name: &str) -> Result<(), Mismatch> {
    if order == 0 {
        return Ok(());
    }
    let ys = f(xs);
    let (directions, weights) = (pattern(xs, 1.0), pattern(&ys, 2.0));
    let push = |xs: &[Array], dxs: &[_]| {
        materialize(&push_forward("check_grads", Mode::Forward, xs, dxs, f).1, &types_of(&ys))
    };
    let pull = |xs: &[Array]| {
        let (_, linear) = Linear::derivative("check_grads", Mode::Reverse, xs, f);
        materialize(&linear.transpose(&perturbing(weights.clone())), &types_of(xs))
    };
    let epsilon = xs.iter().chain(&ys).map(|x| epsilon(x.dtype())).fold(f64::EPSILON, f64::max);
    let (cotangents, [vjp, jvp]) = (pull(xs), ["vjp", "jvp"].map(|mode| format!("the {mode} of {name}")));

    for leaf in (0..xs.len()).filter(|&leaf| xs[leaf].dtype().is_inexact()) {
        let step = epsilon.cbrt() * elements(&xs[leaf]).map(f64::abs).fold(f64::INFINITY, f64::min).clamp(1.0, 1e30);
        let moved = |step: f64| {
            let mut xs = xs.to_vec();
            xs[leaf] = &xs[leaf] + step * &directions[leaf];
            f(&xs)
        };
        let differences: Vec<Array> = moved(step).iter().zip(moved(-step)).map(|(a, b)| wide(a) - wide(&b)).collect();
        let (expected, size) = pairing(&differences, &weights).map(|sum| sum / (2.0 * step)).into();
        // The 1 allows for a function that cancels to nothing, and leaves only the rounding of its terms.
        let rounding = 20.0 * epsilon * pairing(&ys, &weights)[1].max(1.0) / step;
        let tolerance = epsilon.powf(0.45) * (20.0 * size + 1.0) + rounding;
        let compare = |name: &str, [got, _]: [f64; 2]| match (got - expected).abs() <= tolerance {
            true => Ok(()),
            false => Err(Mismatch { name: name.to_owned(), leaf, got, expected }),
        };
        compare(&vjp, pairing(&cotangents[leaf..=leaf], &directions[leaf..=leaf]))?;
        let mut dxs = vec![None; xs.len()];
        dxs[leaf] = Some(directions[leaf].clone());
        compare(&jvp, pairing(&push(xs, &dxs), &weights))?;
    }
    check(&pull, xs, order - 1, &vjp)?;
    check(&|xs| push(xs, &perturbing(directions.clone())), xs, order - 1, &jvp)
}

/// Arrays of the same types whose elements follow no simple pattern, and are zero if they have no derivative.
fn pattern(arrays: &[Array], seed: f64) -> Vec<Array> {
    let fill = |(k, x): (usize, &Array)| {
        let wave = |i: usize| match (seed + 7.0 * k as f64 + 1.7 * i as f64).sin_cos() {
            (sin, cos) if x.dtype().is_inexact() => Scalar::Complex(sin, cos),
            _ => Scalar::Int(0),
        };
        Array::from_literal(&Literal::from_scalars(x.ty().clone(), (0..x.size()).map(wave)))
    };
    arrays.iter().enumerate().map(fill).collect()
}

/// The real part of the sum of all products, and the sum of their magnitudes.
fn pairing(xs: &[Array], ys: &[Array]) -> [f64; 2] {
    let products = xs.iter().zip(ys).flat_map(|(x, y)| elements(&(wide(x) * y)));
    products.fold([0.0; 2], |[sum, size], product| [sum + product, size + product.abs()])
}

/// The array in a type that holds the differences and products of any.
fn wide(x: &Array) -> Array {
    x.astype(if x.dtype().is_complex() { DType::C128 } else { DType::F64 })
}

/// The real parts of the elements.
fn elements(x: &Array) -> std::vec::IntoIter<f64> {
    convert(x, &Type::new(DType::F64, &[])).to_vec::<f64>().into_iter()
}

fn epsilon(dtype: DType) -> f64 {
    match dtype.real() {
        DType::BF16 => half::bf16::EPSILON.into(),
        DType::F16 => half::f16::EPSILON.into(),
        DType::F32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}
