//! Every op meets every element type and awkward shapes. It must work under the transforms, or be refused in its own
//! name at the user's line: never by a panic, and never in the name of a primitive that the user did not call.

use tracelift::fft::*;
use tracelift::linalg::*;
use tracelift::prelude::*;

use super::wave;

const SHAPES: [&[usize]; 8] = [&[], &[0], &[1], &[3], &[0, 0], &[3, 0], &[0, 3, 3], &[2, 3, 3]];

type Op = (&'static str, fn(&Array) -> Vec<Array>);

/// An op's name is the last word before the first bracket of its call, unless one is given.
macro_rules! ops {
    (|$x:ident| $($($name:literal:)? ($call:expr),)*) => {
        &[$(([$($name,)? stringify!($call)][0], |$x| $call.leaves().into_iter().cloned().collect())),*]
    };
}

fn ids() -> Array {
    array([0, -1, 0])
}

#[rustfmt::skip]
const OPS: &[Op] = ops! { |x|
    (x.sign()), (x.abs()), (x.square()), (x.reciprocal()), (x.exp2()), (x.erfc()), (x.sinc()), (x.deg2rad()),
    (x.floor()), (x.round_to(-1)), (x.nan_to_num()), (x.signbit()), (x.isposinf()), (x.isfinite()), (x.angle()),
    (x.count_ones()), (x.logical_not()), (x.pow(-2)), (x.pow(x)), (x.clip(0, 1)), (x.copysign(x)), (x.hypot(1)),
    (x.logaddexp(x)), (x.xlogy(x)), (x.floor_divide(x)), (x.divmod(2)), (x.fmod(x)), (complex(x, x)),
    (x.isclose(x, Tolerance::default())), (x.allclose(ids(), Tolerance::default())), (x.array_equiv(&ids())),
    (x.bitcast(U16)), (x.view(U32)), (x.one_hot(3, F32)), (x.full_like(1)), (linspace(x, 1, 3, x.dtype())), (meshgrid([x, x])),

    (x.sum(..)), (x.prod(0)), (x.max(-1)), (x.min(..)), (x.argmax(0)), (x.any(0)), (x.count_nonzero(..)),
    (x.mean(-1)), (x.var_ddof(1, 0)), (x.std(..)), (x.median(0)), (x.quantile(0.5, -1)), (x.nansum(0)),
    (x.nanmean(..)), (x.nanmax(0)), (x.cov()), (x.corrcoef()), (x.histogram(&arange(3, U8))), (x.logsumexp(0)),
    (x.softmax(-1)), (x.log_softmax(..)), (x.masked_softmax(&ids(), 0)), (x.cumsum(Exclusive(0))), (x.cumprod(-1)),
    (x.cummax(Exclusive(Reversed(0)))), (x.cumlogsumexp(-1)), (x.diff(2, 0)), (x.interp(x, x)), (polyval(x, x)),
    (x.trapezoid(1, -1)), (x.convolve(x, Overlap::Same)),

    (x.reshape([-1, 3])), (x.flatten(0, -1)), (x.unflatten([1, -1], 0)), (x.squeeze(..)), (x.mt()), (x.flip(..)),
    (x.tile([2, 0])), (x.repeat([1, 0, 2], -1)), (x.roll(2, 0)), (x.pad([(1, 2)], 1)), (x.triu(1)), (x.diag(-1)),
    (x.pad_with([(4, 1)], PadMode::Reflect)), (x.pad_interior([(-1, 0, 2)], 0)), (x.trace(1, 0, -1)), (x.unstack(0)),
    (x.split(3, -1)), (x.chunk(2, 0)), (x.sliding_window(2, 1, 2)), (x.as_strided([2, 2], [1, 0], 1)),
    (hstack([x, x])), (vstack([x, x])), (stack([x, x], -1)), (concatenate([x, x], 0)),

    (x.at(s![..;-2, ids()])), (x.at(s![x])), (x.at_or(s![ids()], 1)), (x.at_clipped(s![ids()])), (x.take(&ids(), -1)),
    (x.take_along_axis(x, 0)), (x.put_along_axis(&ids(), 1, 0)), (x.gather_nd(x, 0)), (x.scatter_nd(x, 1)),
    (x.update(s![ids()]).dropping().max(x)), (x.update(s![..., ids()]).multiply(x)), (x.update(s![..;2]).add(1)),
    (x.dynamic_slice_axis(array(1), 1, 0)), (x.dynamic_update_slice_axis(array(1), x, 0)), (x.nonzero(2, 0)),
    (x.segment_sum(&ids().abs(), 2)), (x.bincount(2)), (x.unravel_index([2, 2])),

    (x.sort(0)), (x.argsort_descending(-1)), (x.top_k(1, -1)), (x.partition(0, 0)), (x.searchsorted(x)), (x.isin(x)),
    (x.unique(2, 0)), (lexsort([x, x], 0)), (x.matmul(x)), (x.dot(x)), (x.vdot(x)), (x.outer(x)), (x.kron(x)),
    (x.cross(x, -1)), (x.addmm(x, x, 1, 1)), (einsum("...i,...i", [x, x])),

    (fft(x, -1)), (irfft(x, ..)), (rfft(x, 0)), (fftshift(x, ..)), (det(x)), (slogdet(x)), (inv(x)), (pinv(x)),
    (cholesky(x)), (lu(x)), (qr_full(x)), (eigh(x)), (svd_full(x)), (svdvals(x)), (solve(x, x)), (cho_solve(x, x)),
    (solve_triangular(x, x, Triangle::Upper)), (lstsq(x, x)), (expm(x)), (matrix_power(x, -2)), (norm(x, ..)),
    (vector_norm(x, 3.0, -1)), (matrix_norm(x, MatrixNorm::Spectral)), (hermitian(x, Triangle::Lower)),

    "categorical": (Key::new(0).categorical(x, -1)), "permutation": (Key::new(0).permutation(x, 0)),
    "bernoulli": (Key::new(0).bernoulli(3, x)), "randint": (Key::new(0).randint(3, 0, x, I16)),
    "gamma": (Key::new(0).gamma(3, x, F32)), "dropout": (Key::new(0).dropout(x, 0.5)),
};

fn is_refusal_by(call: &str, error: &Error) -> bool {
    let name = call.split('(').next().unwrap().rsplit('.').next().unwrap();
    // A sibling may answer in the name of its family, as `var_ddof` does in that of `var`.
    let is_named = |op: &str| op == name || name.strip_prefix(op).is_some_and(|rest| rest.starts_with('_'));
    matches!(error, Error::Misuse { op, location: Some(line), .. } if is_named(op) && line.file() == file!())
}

/// The gradient of the sum of the results' real parts.
fn slopes(op: fn(&Array) -> Vec<Array>, x: &Array) -> Array {
    grad(|x: &Array| op(x).iter().map(|y| y.real().astype(F64).sum(..)).sum::<Array>().astype(F64))(x)
}

#[test]
fn every_op_traces_or_is_refused_in_its_own_name() {
    let mut faults = Vec::new();
    for (turn, shape) in SHAPES.into_iter().enumerate() {
        for &dtype in DType::ALL {
            let (x, batch) = (zeros(shape, dtype), zeros([shape, &[2]].concat(), dtype));
            // Transforms see kinds of element, so each shape tries them with a few types.
            let is_transformed = [[F32, C128, I8], [BF16, C64, Bool]][turn % 2].contains(&dtype);
            for &(call, op) in OPS {
                let outcome = match catch(|| trace(op)(&x)) {
                    Err(error) if is_refusal_by(call, &error) => continue,
                    Ok(_) if is_transformed => catch(|| trace(vmap(|x: &Array| (op(x), slopes(op, x)), -1))(&batch)),
                    outcome => outcome,
                };
                faults.extend(outcome.err().map(|error| format!("{call} of {dtype}{shape:?}: {error}")));
            }
        }
    }
    faults.sort();
    faults.dedup_by_key(|fault| fault.split(" of ").next().map(str::to_owned));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_op_runs_on_empty_arrays_as_it_does_under_jit() {
    let contents = |results: Vec<Array>| -> Vec<String> { results.iter().map(|y| format!("{y:?}")).collect() };
    for shape in SHAPES.into_iter().filter(|shape| shape.contains(&0)) {
        let x = wave(shape);
        for &(call, op) in OPS {
            let both = |x: &Array| [op(x), vec![slopes(op, x)]].concat();
            match [catch(|| both(&x)), catch(|| jit(both)(&x))] {
                [Ok(eager), Ok(compiled)] => assert_eq!(contents(eager), contents(compiled), "{call} of {shape:?}"),
                [Err(Error::Misuse { .. } | Error::Check { .. }), Err(Error::Misuse { .. } | Error::Check { .. })] => {}
                other => panic!("{call} of {shape:?}: {other:?}"),
            }
        }
    }
}
