//! Products at the sizes where tiles, panels, stretches and packing change.

use tracelift::prelude::*;
use tracelift_compiler::{Machine, show};

use super::{compiled, normal, shown};
use crate::support::{assert_same, widths};

/// Each element as the chains of fused multiply-adds that it is defined to be, in a product that is not cut into chunks.
fn chains(x: &Array, y: &Array) -> Vec<f32> {
    let (k, n, x, y) = (y.shape()[0], y.shape()[1], x.to_vec::<f32>(), y.to_vec::<f32>());
    let length = if k < 4096 { k } else { 256 };
    let element = |row: &[f32], column: usize| {
        let chain =
            |first| (first..k.min(first + length)).fold(0.0, |sum, i| libm::fmaf(row[i], y[i * n + column], sum));
        (0..k).step_by(length).map(chain).sum::<f32>()
    };
    x.chunks(k).flat_map(|row| (0..n).map(move |column| element(row, column))).collect()
}

#[test]
fn every_tiling_gives_the_same_chains() {
    let shapes = [
        [2, 1100, 50],
        [9, 1100, 150],
        [13, 531, 283],
        [275, 530, 19],
        [101, 300, 200],
        [7, 70, 1030],
        [65, 97, 67],
        [3, 300, 5],
        [40, 5, 33],
        [35, 4099, 941],
    ];
    for [m, k, n] in shapes {
        let (x, y) = (normal(&[m, k]), normal(&[k, n]));
        let (expected, xt, yt) = (chains(&x, &y), x.t(), y.t());
        for (&simd, threads) in widths().iter().flat_map(|simd| [(simd, 1), (simd, 3)]) {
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
    let sizes = [[9, 14], [6, 32], [20, 21], [3, 5]];
    for ([height, width], outputs) in sizes.into_iter().flat_map(|size| [(size, 5), (size, 17)]) {
        let (x, kernel) = (normal(&[2, 3, height, width]), normal(&[outputs, 3, 3, 2]));
        let options = nn::ConvOptions::default().padding(1).dilation([1, 2]);
        let found = nn::conv_with(&x, &kernel, None, options.clone());
        let windows = nn::unfold(&x, [3, 2], options);
        for image in 0..2 {
            let expected = chains(&kernel.reshape([outputs, 18]), &windows.at(s![image]));
            assert!(found.at(s![image]).to_vec::<f32>() == expected, "{outputs} of {height}x{width}");
        }
    }
}

#[test]
fn short_and_long_epilogues_see_the_same_sums_whether_or_not_those_are_kept() {
    let epilogues: [fn(&Array, &Array) -> Array; 2] = [|sums, y| y - 0.5 * sums, |sums, y| (sums + y).tanh()];
    for (epilogue, k) in epilogues.into_iter().flat_map(|epilogue| [(epilogue, 19), (epilogue, 531)]) {
        let operands = [normal(&[31, k]), normal(&[k, 77]), normal(&[31, 77])];
        let both = |[x, w, y]: &[Array; 3]| (epilogue(&x.matmul(w), y), x.matmul(w));
        assert_eq!(compiled(both, operands.clone()).kernels(), 1);
        assert_eq!(compiled(|operands: &[Array; 3]| both(operands).0, operands).kernels(), 1);
    }
}

#[test]
fn a_complex_product_with_enough_columns_is_one_real_product() {
    let complex = |shape: [usize; 2]| normal(&[shape[0], shape[1], 2]).bitcast(C64);
    for ([m, k, n], products) in [([5, 33, 8], 1), ([1, 33, 19], 1), ([21, 33, 7], 4), ([3, 5, 40], 1), ([3, 4, 40], 4)]
    {
        let (x, y) = (complex([m, k]), complex([k, n]));
        let schedule = trace(|x: &Array, y: &Array| x.matmul(y))(&x, &y).show(Stage::Kernels).unwrap();
        assert_eq!(schedule.matches("= dot").count(), products, "{schedule}");
        let times = |x: Array, y: Array| array(chains(&x, &y)).reshape([m, n]);
        let found = x.matmul(&y);
        assert_same(&found.real(), &(times(x.real(), y.real()) - times(x.imag(), y.imag())));
        assert_same(&found.imag(), &(times(x.real(), y.imag()) + times(x.imag(), y.real())));
    }
}

#[test]
fn the_gradient_of_attention_holds_its_five_matrices_of_scores_in_the_room_of_three() {
    let loss = |[q, k, v]: &[Array; 3]| q.matmul(&k.mt()).softmax(-1).matmul(v).square().sum(..);
    let operands = [1, 2, 3].map(|seed| Key::new(seed).normal([8, 201, 9], F32));
    let report = Options::current().with_threads(1).scope(|| compiled(grad(loss), operands));
    assert!(report.scratch_bytes() < 4 * 4 * 201 * 201, "{report}");
}

#[test]
fn a_batch_of_tall_products_can_feed_one_long_sum() {
    for (batch, rows) in [(4, 4160), (32, 576), (4, 4096), (1, 20_000)] {
        let operands = (normal(&[batch, rows, 8]), normal(&[batch, 8, if rows < 1000 { 512 } else { 64 }]));
        compiled(|(x, w): &(Array, Array)| x.matmul(w).max(-1).ravel().sum(..), operands);
    }
}

#[test]
fn a_long_loop_reads_a_ragged_matrix_from_one_aligned_copy() {
    let step = |a: &Array, v: &Array| a.matmul(v).sin().matmul(a).cos();
    let scratch = |shape: [usize; 2], passes: usize| {
        let (a, v) = (normal(&shape), normal(&shape[1..]));
        let (f, stats) = jit_with_stats(|a: &Array, v: &Array| fori_loop(0, passes, |_, v| step(a, v), v));
        let expected = (0..passes).fold(v.clone(), |v, _| step(&a, &v));
        assert_same(&Options::current().with_threads(2).scope(|| f(&a, &v)), &expected);
        stats.report().unwrap().scratch_bytes()
    };
    for (rows, columns, pitch) in [(1000, 25, 32), (150, 131, 144), (900, 43, 48)] {
        let copy = 4 * rows * pitch;
        assert!((copy..2 * copy).contains(&scratch([rows, columns], 20)));
        assert!(scratch([rows, columns], 3) < copy / 2, "a short loop would not repay the copy");
    }
    assert!(scratch([1000, 80], 20) < 50_000, "the rows are aligned already");
    assert!(scratch([700, 701], 20) < 500_000, "the copy would not stay in the cache");
}

#[test]
fn aligned_copies_change_no_bit_of_batches_and_gradients() {
    for dtype in [F32, F64, F16, I32] {
        let (a, v) = ((normal(&[2, 107, 107]) * 3).astype(dtype), normal(&[2, 3, 107]).astype(dtype));
        let step = |a: &Array, v: &Array| v.matmul(&a.mt()).astype(F32).sin().astype(dtype) + v;
        let looped = jit(|a: &Array, v: &Array| fori_loop(0, 17, |_, v| step(a, v), v));
        assert_same(&looped(&a, &v), &(0..17).fold(v.clone(), |v, _| step(&a, &v)));
    }
    let run = |v: &Array, a: &Array| fori_loop(0, 16, |_, v: &Array| a.matmul(v).tanh(), v).sum(..);
    let unrolled = |v: &Array, a: &Array| (0..16).fold(v.clone(), |v, _| a.matmul(&v).tanh()).sum(..);
    let (v, a) = (normal(&[107]), 0.1 * normal(&[107, 107]));
    assert_same(&jit(grad(run))(&v, &a), &grad(unrolled)(&v, &a));
}

#[test]
fn aligned_copies_keep_to_their_limit_although_checkpoints_share_none() {
    let layer = checkpoint(|a: &Array, v: &Array| a.matmul(v).sin());
    let f = |(a, v): &(Array, Array)| fori_loop(0, 16, |_, v: &Array| (0..12).fold(v.clone(), |v, _| layer(a, &v)), v);
    let report = Options::current().with_threads(2).scope(|| compiled(f, (normal(&[250, 250]), normal(&[250]))));
    assert!(report.scratch_bytes() < 1_100_000, "{report}");
}

#[test]
fn captured_weights_are_packed_once_and_give_the_same_chains() {
    let shapes = [[13, 531, 83], [49, 67, 12], [300, 1100, 45], [35, 4099, 941], [7, 4608, 40], [512, 40, 528]];
    for (number, [m, k, n]) in shapes.into_iter().enumerate() {
        let (x, weights) = (normal(&[m, k]), normal(&[n, k]));
        let (kernel, narrow) = (weights.t(), weights.astype(BF16));
        let f = |x: &Array| [x.matmul(&kernel), x.matmul(&weights.t()).relu(), x.matmul(&narrow.t().astype(F32))];
        let graph = trace(f)(&x).show(Stage::Simplified).unwrap();
        assert!(graph.contains(&format!("bf16[1,{},{k},16] = constant", n.div_ceil(16))), "{graph}");
        let options = Options::current().with_simd(widths()[number % widths().len()]).with_threads(1 + number % 3);
        options.scope(|| compiled(f, x));
    }
}

#[test]
fn any_view_of_captured_weights_can_be_packed() {
    let views: [fn(&Array) -> Array; 6] = [
        |w| w.mt(),
        |w| w.flip([0, 1, 2]).at(s![1.., ..;2, 3..]).mt(),
        |w| w.transpose([2, 0, 1]).reshape([60, 3 * 70]).t(),
        |w| w.transpose([1, 0, 2]).reshape([100, 126]),
        |w| w.at(s![2]).t().broadcast_to([4, 60, 70]),
        |w| w.astype(BF16).astype(F64).swapaxes(0, 1).reshape([70, 180]),
    ];
    let weights = normal(&[3, 70, 60]);
    for view in views {
        let mut shape = view(&weights).shape().to_vec();
        shape.pop();
        shape.insert(shape.len() - 1, 9);
        compiled(|x: &Array| x.matmul(&view(&weights)), normal(&shape));
    }
}

#[test]
fn a_loop_over_slices_of_a_large_array_fetches_the_next() {
    let fetches = |slices: usize| {
        let run = |(x, w): &(Array, Array)| scan(|x, w| (x.matmul(&w.t()).tanh(), ()), x, w).0;
        let (x, w) = (normal(&[3, 48]), normal(&[slices, 48, 48]));
        let expected = (0..slices).fold(x.clone(), |x, i| x.matmul(&w.at(s![i]).t()).tanh());
        assert_same(&jit(run)(&(x.clone(), w.clone())), &expected);
        shown(run, &(x, w), Stage::Loops).contains("prefetch")
    };
    assert_eq!([4, 32].map(fetches), [false, true]);
}

#[test]
fn the_last_columns_of_a_tall_product_are_read_without_a_mask() {
    let program = trace(Array::matmul)(&zeros([1000, 100], F32), &zeros([100, 19], F32));
    let loops = show(program.ir(), &Machine::AVX2, Stage::Loops).unwrap();
    let is_masked = |line: &&str| line.contains("load") && line.contains(" where ");
    assert_eq!(loops.lines().filter(is_masked).count(), 1, "only packing has one:\n{loops}");
}

#[test]
fn joined_columns_are_not_packed_under_masks() {
    let f = |[x, a, b]: &[Array; 3]| x.matmul(&concatenate([a, b], 1));
    let operands = [normal(&[32, 16]), normal(&[16, 64]), normal(&[16, 128])];
    assert!(!show(trace(f)(&operands).ir(), &Machine::AVX2, Stage::Assembly).unwrap().contains("vmaskmov"));
    compiled(f, operands);
}
