//! Matrix products against the `gemm` crate, on as many threads as `TRACELIFT_THREADS` gives.

use std::hint::black_box;

use gemm::Parallelism;
use tracelift::prelude::*;

use crate::{noise, seconds};

/// The least speed that passes, as a fraction of that of `gemm`.
const LEAST_RATIO: f64 = 0.95;

/// A name, the sizes `m`, `k` and `n`, and whether each operand is stored transposed.
type Shape = (&'static str, [usize; 3], [bool; 2]);

const PLAIN: [bool; 2] = [false, false];
const SHAPES: [Shape; 14] = [
    ("tiny", [16, 16, 16], PLAIN),
    ("square", [64, 64, 64], PLAIN),
    ("square", [256, 256, 256], PLAIN),
    ("square", [1024, 1024, 1024], PLAIN),
    ("ragged", [333, 517, 251], PLAIN),
    ("tall", [4096, 256, 16], PLAIN),
    ("flat", [8, 768, 3072], PLAIN),
    ("shallow", [1024, 16, 1024], PLAIN),
    ("deep", [32, 8192, 32], PLAIN),
    ("matrix-vector", [1024, 1024, 1], PLAIN),
    ("vector-matrix", [1, 1024, 1024], PLAIN),
    ("left-transposed", [784, 128, 512], [true, false]),
    ("right-transposed", [128, 512, 784], [false, true]),
    ("both-transposed", [512, 512, 512], [true, true]),
];

/// Prints the rows whose labels contain all the words, and tells whether each is fast enough.
pub fn compare(words: &[String]) -> bool {
    let options = Options::current();
    println!("{} threads, {} bits", options.threads(), options.simd());
    println!("{:<36} {:>11} {:>9} {:>9} {:>6}", "m x k x n", "ours, µs", "GFLOP/s", "gemm", "ratio");
    let mut ratios = Vec::new();
    for (dtype, measure) in [(F32, measure::<f32> as fn(Shape) -> [f64; 2]), (F64, measure::<f64>)] {
        for shape @ (name, [m, k, n], _) in SHAPES {
            let label = format!("{dtype} {name} {m}x{k}x{n}");
            if words.iter().all(|word| label.contains(word)) {
                let times = measure(shape);
                let [ours, theirs] = times.map(|seconds| 2e-9 * (m * k * n) as f64 / seconds);
                println!("{label:<36} {:>11.2} {ours:>9.1} {theirs:>9.1} {:>6.2}", times[0] * 1e6, ours / theirs);
                ratios.push(ours / theirs);
            }
        }
    }
    !ratios.is_empty() && ratios.iter().all(|&ratio| ratio >= LEAST_RATIO)
}

/// The seconds that we and `gemm` take, after checking that the results are equal.
fn measure<T: Element + From<f32> + PartialEq>((name, [m, k, n], [left_turned, right_turned]): Shape) -> [f64; 2] {
    let operand = |rows, columns, is_turned, seed| {
        let elements = noise(rows * columns, seed).map(T::from).collect();
        Array::from_vec(elements, if is_turned { [columns, rows] } else { [rows, columns] })
    };
    let (left, right) = (operand(m, k, left_turned, 1), operand(k, n, right_turned, 2));
    let turn = |x: &Array, is_turned: bool| if is_turned { x.t() } else { x.clone() };
    let product = jit(|x: &Array, y: &Array| turn(x, left_turned).matmul(&turn(y, right_turned)));

    let parallelism = match Options::current().threads() {
        1 => Parallelism::None,
        threads => Parallelism::Rayon(threads),
    };
    let strides =
        |rows: usize, columns: usize, is_turned| if is_turned { (1, rows as isize) } else { (columns as isize, 1) };
    let ((left_row, left_column), (right_row, right_column)) =
        (strides(m, k, left_turned), strides(k, n, right_turned));
    let (x, y) = (left.as_slice::<T>().as_ptr(), right.as_slice::<T>().as_ptr());
    let (zero, one) = (T::from(0.0), T::from(1.0));
    let mut result = vec![zero; m * n];
    #[rustfmt::skip]
    // SAFETY: with these sizes and strides, each matrix covers exactly its own elements.
    let mut baseline = || unsafe {
        gemm::gemm(
            m, n, k,
            result.as_mut_ptr(), 1, n as isize, false,
            x, left_column, left_row,
            y, right_column, right_row,
            zero, one, false, false, false, parallelism,
        )
    };
    let times = seconds([&mut || drop(black_box(product(&left, &right))), &mut baseline]);
    assert!(product(&left, &right).as_slice::<T>() == result, "the results of `{name}` differ");
    times
}
