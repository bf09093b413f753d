//! The family `linalg`.

use tracelift::linalg::*;
use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(match c.op() {
        "cholesky" if c.flag("upper") => vec![cholesky(&c[0]).mt().conj()],
        "cholesky" => vec![cholesky(&c[0])],
        "inv" => vec![inv(&c[0])],
        "det" => vec![det(&c[0])],
        "pinv" => vec![pinv(&c[0])],
        "slogdet" => <[Array; 2]>::from(slogdet(&c[0])).into(),
        "solve" => vec![solve(&c[0], &c[1])],
        "solve_triangular" => {
            let a = if c.flag("transpose") { c[0].mt() } else { c[0].clone() };
            let triangle = if c.flag("lower") == c.flag("transpose") { Triangle::Upper } else { Triangle::Lower };
            let solve = if c.flag("unit_diagonal") { solve_unit_triangular } else { solve_triangular };
            vec![solve(&a, &c[1], triangle)]
        }
        "qr" => {
            let (q, r) = if c.text("mode") == "complete" { qr_full(&c[0]) } else { qr(&c[0]) };
            vec![q.abs(), r.abs(), q.matmul(&r)]
        }
        "eigh" => {
            let (w, v) = eigh(&as_read(c));
            vec![w.clone(), v.abs(), (&v * w.expand_dims(-2)).matmul(&v.mt().conj())]
        }
        "eigvalsh" => vec![eigvalsh(&as_read(c))],
        "svd" => {
            let (u, s, vh) = if c.flag("full_matrices") { svd_full(&c[0]) } else { svd(&c[0]) };
            let k = s.shape()[s.ndim() - 1];
            vec![u.abs(), s, vh.abs(), u.slice_axis(0..k, -1).matmul(&vh.slice_axis(0..k, -2))]
        }
        "svdvals" => vec![svdvals(&c[0])],
        "norm" => vec![any_norm(c)],
        "matrix_power" => vec![matrix_power(&c[0], c.int("n"))],
        _ => return None,
    })
}

fn as_read(c: &Call) -> Array {
    match c.optional("uplo", Call::text) {
        None => c[0].clone(),
        Some("L") => hermitian(&c[0], Triangle::Lower),
        Some(_) => hermitian(&c[0], Triangle::Upper),
    }
}

/// NumPy's `norm`, which is three functions here.
fn any_norm(c: &Call) -> Array {
    let axes = c.optional("axis", Call::ints).unwrap_or_else(|| (0..c[0].ndim() as isize).collect());
    let norms = match c.json("ord") {
        order if order.is_null() => norm(&c[0], &axes),
        _ if axes.len() == 1 => vector_norm(&c[0], c.float("ord"), &axes),
        order => {
            let kind = match order.to_string().trim_matches('"') {
                "fro" => MatrixNorm::Frobenius,
                "nuc" => MatrixNorm::Nuclear,
                "2" => MatrixNorm::Spectral,
                "-2" => MatrixNorm::MinSingularValue,
                "1" => MatrixNorm::MaxColumnSum,
                "-1" => MatrixNorm::MinColumnSum,
                "inf" => MatrixNorm::MaxRowSum,
                "-inf" => MatrixNorm::MinRowSum,
                other => panic!("{other} is no norm of matrices"),
            };
            matrix_norm(&c[0].moveaxis(&axes, [-2, -1]), kind)
        }
    };
    if c.flag("keepdims") { norms.expand_dims(axes) } else { norms }
}
