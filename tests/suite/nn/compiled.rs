//! What the ops store when they are compiled.

use tracelift::nn::{AttentionOptions, BlockMasks, ConvOptions, PoolOptions};
use tracelift::prelude::*;

/// Compiles and runs `f` on one thread, for `f32` ones of the given shapes.
fn report<const N: usize, Y: Tree>(shapes: [&[usize]; N], f: impl Fn(&[Array; N]) -> Y + Send + Sync) -> Report {
    report_on(&shapes.map(|shape| ones(shape, F32)), f)
}

fn report_on<X: Tree, Y: Tree>(x: &X, f: impl Fn(&X) -> Y + Send + Sync) -> Report {
    let (f, stats) = jit_with_stats(f);
    Options::current().with_threads(1).scope(|| f(x));
    stats.report().unwrap()
}

#[track_caller]
fn assert_scratch_below(report: &Report, floats: usize) {
    assert!(report.scratch_bytes() < 4 * floats, "more than {floats} floats:\n{report}");
}

#[test]
fn convolution_and_its_gradients_store_no_patches() {
    let (image, weight) = ([8, 16, 32, 32], [16, 16, 3, 3]);
    let conv = |x: &Array, w: &Array| nn::conv_with(x, w, None, ConvOptions::default().padding(1));
    // The patches would take nine times the input.
    let limit = 2 * image.iter().product::<usize>();
    assert_scratch_below(&report([&image, &weight], |[x, w]| conv(x, w)), limit);
    assert_scratch_below(&report([&image, &weight, &image], |[x, w, ct]| vjp(|x: &Array| conv(x, w), x).1(ct)), limit);
    assert_scratch_below(&report([&image, &weight, &image], |[x, w, ct]| vjp(|w: &Array| conv(x, w), w).1(ct)), limit);
}

#[test]
fn the_gradient_of_a_strided_convolution_stores_no_patches() {
    let (image, options) = ([32, 16, 32, 32], ConvOptions::default().padding(1).stride(2));
    let pull = |[x, w, ct]: &[Array; 3]| vjp(|x: &Array| nn::conv_with(x, w, None, options.clone()), x).1(ct);
    // The patches would take 9/4 of the input.
    let limit = 2 * image.iter().product::<usize>();
    assert_scratch_below(&report([&image, &[16, 16, 3, 3], &[32, 16, 16, 16]], pull), limit);
}

#[test]
fn pools_store_no_windows() {
    let (image, size) = ([8, 16, 32, 32], 8 * 16 * 32 * 32);
    let overlapping = || PoolOptions::default().stride(1).padding(1);
    assert_scratch_below(&report([&image], |[x]| nn::max_pool(x, 2)), size / 8);
    assert_scratch_below(&report([&image], |[x]| nn::max_pool_with(x, 3, overlapping())), 2 * size);
    assert_scratch_below(&report([&image], |[x]| nn::avg_pool_with(x, 3, overlapping())), 2 * size);
    assert_scratch_below(
        &report([&image], |[x]| vjp(|x: &Array| nn::max_pool_with(x, 3, overlapping()), x).1(x)),
        3 * size,
    );
    let pull = |[x, ct]: &[Array; 2]| vjp(|x: &Array| nn::max_pool(x, 2), x).1(ct);
    assert_scratch_below(&report([&image, &[8, 16, 16, 16]], pull), size / 2);
    assert!(!trace(pull)(&[ones(image, F32), ones([8, 16, 16, 16], F32)]).to_string().contains("scatter"));
}

#[test]
fn quantised_weights_are_never_unpacked_whole() {
    let size = 1024;
    for (bits, rows, transposed) in [(4, 1, true), (4, 32, true), (3, 1, false), (8, 32, false)] {
        let groups = ones([size, size / 64], F32);
        let weight = nn::Quantized::new(&zeros([size, size * bits / 32], U32), &groups, &groups, 64, bits);
        let operands = (ones([rows, size], F32), if transposed { weight.mt() } else { weight });
        assert_scratch_below(&report_on(&operands, |(x, w)| nn::quantized_matmul(x, w)), size * size / 4);
        let both = |(x, w): &(Array, nn::Quantized)| grad(|x: &Array| nn::quantized_matmul(x, w).square().sum(..))(x);
        assert_scratch_below(&report_on(&operands, both), size * size / 4);
    }
}

#[test]
fn gathered_matrices_are_read_where_they_lie() {
    let (experts, picks) = (ones([4, 128, 128], F32), arange(64, I32) % 4);
    for rows in [1, 8] {
        let operands = (ones([64, rows, 128], F32), experts.clone(), picks.clone());
        assert_scratch_below(
            &report_on(&operands, |(x, w, picks)| nn::gather_matmul(x, w, None, picks)),
            experts.size(),
        );
        let operands = (operands.0, nn::quantize(&experts, 32, 4).mt(), operands.2);
        let product = report_on(&operands, |(x, w, picks)| nn::gather_quantized_matmul(x, w, None, picks));
        // The picked scales and biases are stored, and take a sixteenth of what the picked matrices would.
        assert_scratch_below(&product, 64 * 128 * 128 / 8);
    }
}

#[test]
fn a_block_masked_product_stores_nothing_for_each_pair_of_blocks() {
    let (size, mask) = (256, eye(16, Bool));
    let product = |[a, b]: &[Array; 2]| nn::block_masked_matmul(a, b, BlockMasks::new(16).left(&mask));
    // That would take sixteen times a matrix.
    assert_scratch_below(&report([&[size, size]; 2], product), 4 * size * size);
    assert_scratch_below(&report([&[size, size]; 2], |ab| vjp(product, ab).1(&ab[0])), 8 * size * size);
}

#[test]
fn a_hadamard_transform_takes_a_pass_for_each_factor() {
    let length = 1 << 16;
    let report = report([&[length]], |[x]| nn::hadamard_transform(x, None));
    assert_scratch_below(&report, 4 * length);
    assert!(report.kernels() <= 5, "{report}");
}

#[test]
fn attention_stores_no_scores_for_the_whole_batch() {
    let heads = [4, 4, 256, 32];
    let causal = |[q, k, v]: &[Array; 3]| nn::attention_with(q, k, v, AttentionOptions::default().causal(true));
    assert_scratch_below(&report([&heads; 3], causal), 4 * 256 * 256);
}

#[test]
fn norms_and_losses_run_a_row_at_a_time() {
    let rows = [512, 512];
    let labels = zeros(512, I32);
    assert_scratch_below(
        &report([&rows, &[512]], |[x, gain]| nn::layer_norm(x, -1, gain, gain, 1e-5).gelu()),
        64 * 512,
    );
    assert_scratch_below(
        &report([&rows], value_and_grad(|[x]: &[Array; 1]| nn::cross_entropy(x, &labels).mean(..))),
        64 * 512,
    );
}
