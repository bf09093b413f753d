//! Products at the sizes where tiles, panels, stretches and packing change.

use tracelift::prelude::*;

use super::{compiled, normal};

/// Each element as the one chain of fused multiply-adds that it is defined to be.
fn chains(x: &Array, y: &Array) -> Vec<f32> {
    let (k, n, x, y) = (y.shape()[0], y.shape()[1], x.to_vec::<f32>(), y.to_vec::<f32>());
    let element = |row: &[f32], column: usize| (0..k).fold(0.0, |sum, i| row[i].mul_add(y[i * n + column], sum));
    x.chunks(k).flat_map(|row| (0..n).map(move |column| element(row, column))).collect()
}

#[test]
fn every_tiling_gives_the_same_chains() {
    let shapes = [
        [2, 1100, 150],
        [13, 531, 283],
        [275, 530, 19],
        [101, 300, 200],
        [7, 70, 1030],
        [65, 97, 67],
        [3, 300, 5],
        [40, 5, 33],
    ];
    for [m, k, n] in shapes {
        let (x, y) = (normal(&[m, k]), normal(&[k, n]));
        let (expected, xt, yt) = (chains(&x, &y), x.t(), y.t());
        for (&simd, threads) in Options::simd_widths().iter().flat_map(|simd| [(simd, 1), (simd, 3)]) {
            let found = Options::current().with_simd(simd).with_threads(threads).scope(|| {
                [
                    jit(|x: &Array, y: &Array| x.matmul(y))(&x, &y),
                    jit(|xt: &Array, y: &Array| -xt.t().matmul(&-y))(&xt, &y),
                    jit(|x: &Array, yt: &Array| x.matmul(&yt.t()).astype(F64))(&x, &yt).astype(F32),
                    jit(|xt: &Array, yt: &Array| xt.t().matmul(&yt.t().astype(F32)))(&xt, &yt.astype(F64)),
                ]
            });
            for (form, found) in found.iter().enumerate() {
                assert!(
                    found.to_vec::<f32>() == expected,
                    "form {form} of {m}x{k}x{n} at {simd} bits, {threads} threads"
                );
            }
        }
    }
}

#[test]
fn a_convolution_has_the_same_chains_whatever_its_width() {
    for [height, width] in [[9, 14], [6, 32], [20, 21], [3, 5]] {
        let (x, kernel) = (normal(&[2, 3, height, width]), normal(&[5, 3, 3, 2]));
        let options = nn::ConvOptions::default().padding(1).dilation([1, 2]);
        let found = nn::conv_with(&x, &kernel, None, options.clone());
        let windows = nn::unfold(&x, [3, 2], options);
        for image in 0..2 {
            let expected = chains(&kernel.reshape([5, 18]), &windows.at(s![image]));
            assert!(found.at(s![image]).to_vec::<f32>() == expected, "{height}x{width}");
        }
    }
}

#[test]
fn a_batch_of_tall_products_can_feed_one_long_sum() {
    for (batch, rows) in [(4, 4160), (32, 576), (4, 4096), (1, 20_000)] {
        let operands = (normal(&[batch, rows, 8]), normal(&[batch, 8, if rows < 1000 { 512 } else { 64 }]));
        compiled(|(x, w): &(Array, Array)| x.matmul(w).max(-1).ravel().sum(..), operands);
    }
}
