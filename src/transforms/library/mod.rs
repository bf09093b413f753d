//! The derivative and batching rules of sorts, Fourier transforms, factorisations and solves.
//!
//! The rules are written with these same primitives, so they can be transformed again to any order.

mod determinant;
mod eigenpairs;
mod factors;
mod fourier;
mod general;
mod solves;
mod sort;

use tracelift_ir::{Linalg, Primitive};

use crate::ops::linalg::with_leading_as_columns;
use crate::tracing::{Array, bind, bind_many};

/// The results of a primitive and their tangents, where `None` is zero.
type Duals = (Vec<Array>, Vec<Option<Array>>);

/// Applies a primitive to primals and tangents. At least one tangent is not zero.
pub(crate) fn jvp(primitive: &Primitive, primals: &[&Array], tangents: &[Option<Array>]) -> Duals {
    let (a, da) = (primals[0], || tangents[0].as_ref().expect("the only operand has a tangent"));
    match *primitive {
        Primitive::Sort { axis, .. } => sort::jvp(primitive, axis, primals, tangents),
        Primitive::Fft { .. } => (vec![bind(primitive.clone(), &[a])], vec![Some(bind(primitive.clone(), &[da()]))]),
        Primitive::Linalg(linalg) => match linalg {
            Linalg::Cholesky => factors::cholesky(a, da()),
            Linalg::Lu => factors::lu(a, da()),
            Linalg::CompletePivots => (bind_many(primitive.clone(), primals), vec![None; 3]),
            Linalg::Det => determinant::det(a, da()),
            Linalg::LogDet => determinant::log_det(a, da()),
            Linalg::Solve | Linalg::LuSolve { .. } | Linalg::TriangularSolve { .. } => {
                solves::jvp(linalg, primals, tangents)
            }
            Linalg::Qr { full } => factors::qr(a, da(), full),
            Linalg::Eigh { vectors } => factors::eigh(a, da(), vectors),
            Linalg::Svd { vectors: false, .. } => factors::singular_values(a, da()),
            Linalg::Svd { vectors: true, full } => factors::svd(a, da(), full),
            Linalg::Schur => general::schur(a, da()),
            Linalg::Eig { vectors } => eigenpairs::eig(a, da(), vectors),
            Linalg::Sylvester { discrete } => solves::sylvester(discrete, primals, tangents),
        },
        _ => unreachable!("{} is not a library primitive", primitive.name()),
    }
}

/// The operands' cotangents, unless the primitive is not linear in those operands that are `None`.
pub(crate) fn transpose(
    primitive: &Primitive,
    operands: &[Option<&Array>],
    cotangents: &[Option<Array>],
) -> Option<Vec<Option<Array>>> {
    // What is linear here is so in its last operand, and has one result.
    let (None, known) = operands.split_last()? else { return None };
    let known: Vec<&Array> = known.iter().copied().collect::<Option<_>>()?;
    let cotangent = cotangents[0].as_ref()?;
    let last = match *primitive {
        Primitive::Fft { kind, axis, length } => fourier::transpose(kind, axis, length, cotangent),
        Primitive::Linalg(linalg) => solves::transpose(linalg, &known, cotangent)?,
        _ => return None,
    };
    Some(known.iter().map(|_| None).chain([Some(last)]).collect())
}

/// Applies a primitive along axis 0 of the operands that are `mapped`, of which there is at least one.
pub(crate) fn batch(primitive: &Primitive, operands: &[&Array], mapped: &[bool]) -> Vec<Array> {
    let mut primitive = primitive.clone();
    let first = mapped.iter().position(|&is_mapped| is_mapped).expect("an operand is mapped");
    match &mut primitive {
        Primitive::Sort { axis, .. } | Primitive::Fft { axis, .. } => *axis += 1,
        Primitive::ArgsortAt { .. } => return vec![sort::batch_argsort_at(primitive, operands, mapped)],
        Primitive::Linalg(Linalg::Sylvester { .. }) => {}
        // The lanes share the matrix of a solve, so they are so many more right-hand sides.
        _ if first > 0 && first + 1 == operands.len() => {
            let solve = |b: &Array| bind(primitive, &[&operands[..first], &[b]].concat());
            return vec![with_leading_as_columns(operands[first], 1, solve)];
        }
        _ => {}
    }
    let size = operands[first].shape()[0];
    let lanes = |(x, &is_mapped): (&&Array, &bool)| match is_mapped {
        true => (*x).clone(),
        false => x.broadcast_to([&[size], x.shape()].concat()),
    };
    let operands: Vec<Array> = operands.iter().zip(mapped).map(lanes).collect();
    bind_many(primitive, &operands.iter().collect::<Vec<_>>())
}
