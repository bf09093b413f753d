//! Times the heavy ops of the array library, and prints a JSON line for each. `compare.py` sets NumPy and JAX beside it.
//!
//! Run it with `cargo bench --bench library -- [NAME]...`.

#[path = "../support/rows.rs"]
mod rows;

use std::process::ExitCode;

use tracelift::prelude::*;

const MILLION: usize = 1_000_000;

const BENCHMARKS: &[rows::Row<Vec<Array>>] = &[
    ("sort", || vec![noise(MILLION, F32)], |x| vec![x[0].sort(0)]),
    ("sort_rows", || vec![noise([1000, 1000], F64)], |x| vec![x[0].sort(1)]),
    ("argsort", || vec![noise(MILLION, F32)], |x| vec![x[0].argsort(0)]),
    ("top_k", || vec![noise([20, 50_000], F32)], |x| vec![x[0].top_k(40, -1).0]),
    ("cumsum", || vec![noise(MILLION, F32)], |x| vec![x[0].cumsum(0)]),
    ("cumsum_rows", || vec![noise([1000, 1000], F32)], |x| vec![x[0].cumsum(1)]),
    ("cumsum_columns", || vec![noise([1000, 1000], F32)], |x| vec![x[0].cumsum(0)]),
    ("gather", || vec![noise(MILLION, F32), ids(MILLION, MILLION)], |x| vec![x[0].take(&x[1], 0)]),
    ("gather_rows", || vec![noise([50_000, 64], F32), ids(20_000, 50_000)], |x| vec![x[0].take(&x[1], 0)]),
    ("scatter_add", || vec![noise(100_000, F32), ids(MILLION, 100_000), noise(MILLION, F32)], scatter_add),
    ("scatter_add_rows", || vec![noise([5000, 64], F32), ids(20_000, 5000), noise([20_000, 64], F32)], scatter_add),
    ("fft2", || vec![noise([512, 1024], F32).view(C64)], |x| vec![fft::fft(&x[0], ..)]),
    ("rfft2", || vec![noise([1000, 1000], F64)], |x| vec![fft::rfft(&x[0], ..)]),
    ("cholesky", || vec![dominant([512, 512], F64)], |x| vec![linalg::cholesky(&x[0])]),
    ("svd", || vec![noise([512, 512], F64)], svd),
    ("solve_3x3", || vec![dominant([100_000, 3, 3], F32), noise([100_000, 3, 1], F32)], solve),
];

fn noise(shape: impl Ints, dtype: DType) -> Array {
    Key::new(0).uniform(shape, dtype) - 0.5
}

fn ids(count: usize, size: usize) -> Array {
    // Over a wide range, `randint` does not draw what JAX's does.
    (Key::new(1).bits(count, U32) % size).astype(I32)
}

/// Symmetric matrices whose diagonal outweighs the rest.
fn dominant(shape: impl Ints, dtype: DType) -> Array {
    let a = noise(shape, dtype);
    let n = a.shape()[1];
    &a + a.mt() + eye(n, dtype) * (n + 1)
}

fn scatter_add(x: &[Array]) -> Vec<Array> {
    vec![x[0].update(s![&x[1]]).add(&x[2])]
}

fn svd(x: &[Array]) -> Vec<Array> {
    let (u, s, vh) = linalg::svd(&x[0]);
    vec![s, u, vh]
}

fn solve(x: &[Array]) -> Vec<Array> {
    vec![linalg::solve(&x[0], &x[1])]
}

fn main() -> ExitCode {
    rows::run(BENCHMARKS, "checksum", |outputs| checksum(&outputs[0]).into())
}

/// A sum of the magnitudes with weights that tell a misplaced element.
fn checksum(x: &Array) -> f64 {
    (x.ravel().abs().astype(F64) * Key::new(2).uniform(x.size(), F64)).sum(0).item()
}
