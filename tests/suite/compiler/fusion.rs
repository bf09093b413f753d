use tracelift::prelude::*;
use tracelift::{Stage, nn};

use super::{compiled, normal};
use crate::support::{assert_same, widths};

#[test]
fn unused_and_repeated_work_is_dropped() {
    let f = |x: &Array| {
        let _ = x.matmul(x);
        x.sum(0) + x.sum(0)
    };
    let [twice, once] = [compiled(f, normal(&[400, 400])), compiled(|x| 2 * x.sum(0), normal(&[400, 400]))];
    assert_eq!((twice.kernels(), twice.scratch_bytes()), (once.kernels(), once.scratch_bytes()));
}

#[test]
fn attention_stores_no_scores_for_a_whole_batch() {
    let report = compiled(|x: &Array| nn::attention(x, x, x), normal(&[4, 4, 200, 24]));
    assert_eq!(report.kernels(), 1);
    assert!(report.largest_intermediate() <= 200 * 200 * 4);
}

#[test]
fn a_stencil_stores_no_fluxes() {
    let divergence = |(down, across, u): &(Array, Array, Array)| {
        let vertical = down * u.pad([(1, 1), (0, 0)], 0.0).diff(1, 0);
        vertical.diff(1, 0) + (across * u.pad([(0, 0), (1, 1)], 0.0).diff(1, 1)).diff(1, 1)
    };
    let report = compiled(divergence, (normal(&[301, 300]), normal(&[300, 301]), normal(&[300, 300])));
    assert_eq!((report.kernels(), report.largest_intermediate()), (1, 0));
}

#[test]
fn kernels_are_timed_only_on_request() {
    let f = |x: &Array| x.matmul(x).sum(0);
    assert_eq!(compiled(f, normal(&[300, 300])).kernel_times(), []);
    let timed = Options::current().with_kernel_times(true).scope(|| compiled(f, normal(&[300, 300])));
    assert_eq!(timed.kernel_times().len(), timed.kernels());
    assert_eq!(timed.peak_bytes() - timed.scratch_bytes(), 4 * (300 * 300 + 300));
}

#[test]
fn the_readme_shows_what_its_example_prints() {
    let program = trace(grad(|x: &Array| x.tanh().sum(..)))(&zeros([1000], F32));
    let printed = format!("{program}\n{}", program.show(Stage::Kernels).unwrap());
    assert!(include_str!("../../../README.md").replace('\r', "").contains(&printed), "{printed}");
}

#[test]
fn sums_over_rows_can_share_tiles_with_sums_along_them() {
    for shape in [[300, 2000], [131, 4099], [1024, 513]] {
        let f = |x: &Array| {
            let centred = x - x.mean(Keep(-1));
            (centred.square().sum(0), centred.greater(2.0).any(0))
        };
        assert!(compiled(f, normal(&shape)).largest_intermediate() < shape[0] * shape[1]);
    }
}

#[test]
fn the_formula_of_long_attention_runs_a_block_of_rows_at_a_time() {
    for shape in [[1, 1001, 24], [3, 704, 40]] {
        let report = compiled(|x: &Array| x.matmul(&x.mt()).softmax(-1).matmul(x), normal(&shape));
        assert_eq!(report.kernels(), 1);
        assert!(report.largest_intermediate() <= 64 * shape[1] * 4);
    }
}

#[test]
fn an_update_of_the_interior_is_one_pass() {
    let relax = |u: &Array| u.update(s![1..-1, 1..-1]).set(u.at(s![2.., 1..-1]) + u.at(s![1..-1, ..-2]));
    let report = compiled(relax, normal(&[100, 130]));
    assert_eq!((report.kernels(), report.scratch_bytes()), (1, 0));
}

#[test]
fn a_large_fold_across_rows_keeps_its_order() {
    fn sum(column: &[f32]) -> f32 {
        let blocks: Vec<f32> =
            column.chunks(if column.len() < 4096 { 32 } else { 64 }).map(|block| block.iter().sum()).collect();
        if let [total] = blocks[..] { total } else { sum(&blocks) }
    }
    for [batch, rows, columns] in [[1, 20, 7001], [1, 1027, 131], [3, 75, 600], [1, 33, 4100], [1, 65_601, 129]] {
        let x = normal(&[batch, rows, columns]);
        let by_column = x.swapaxes(1, 2);
        let sums: Vec<f32> = by_column.as_slice::<f32>().chunks(rows).map(sum).collect();
        for &bits in widths() {
            let f = jit(|x: &Array| (x.sum(1), x.max(1), x * 2));
            let (total, peak, double) = Options::current().with_simd(bits).with_threads(3).scope(|| f(&x));
            assert!(total.as_slice::<f32>() == sums, "{rows} by {columns}");
            assert!((peak.array_equal(&by_column.max(2)) & double.array_equal(&(&x + &x))).item::<bool>());
        }
    }
}

#[test]
fn lanes_of_64_bits_that_no_stage_foresees() {
    let halves = || (arange(70_000, F64) * 0.5).astype(F32);
    let x = arange(400_000, F32).reshape([4, 100_000]);
    let far = |x: &Array| x.at(s![.., ..3]).pad([(0, 29_996), (0, 0)], 0).reshape([90_000]);
    for &bits in widths() {
        Options::current().with_simd(bits).scope(|| {
            assert_same(&jit(|one: &Array| map(|x: &Array| x + one, &halves()))(&ones([], F32)), &(halves() + 1));
            compiled(|x: &Array| far(x).sqrt(), x.clone());
            compiled(|x: &Array| far(x).sum(0), x.clone());
            compiled(
                |x: &Array| x.at(s![.., ..30]).matmul(&far(x).reshape([30, 3000])) + far(x).at(s![..3000]),
                x.clone(),
            );
        });
    }
}

#[test]
fn a_fold_that_is_cut_away_is_not_computed() {
    let f = |x: &Array| concatenate([x.cumsum(1).sum(0), x.max(0), -x.at(s![0])], 0).at(s![2 * x.shape()[1]..]);
    for shape in [[20, 7001], [256, 400]] {
        assert_eq!(compiled(f, normal(&shape)).kernels(), 1);
    }
}

#[test]
fn a_sine_can_leave_several_loops_with_its_table() {
    // Only the last pass before machine code sees that the angle never changes.
    let step = |x: &Array, sum: &Array| {
        let (angle, sum) = fori_loop(0, 2, |_, (x, sum)| (x.clone(), sum + x / x), &(x.clone(), sum.clone()));
        sum + angle.sin()
    };
    let f = |x: &Array| {
        let x = x * 2;
        fori_loop(0, 2, |_, sum| fori_loop(0, 2, |_, sum| step(&x, sum), sum), &zeros([], F64))
    };
    for x in [0.5_f64, 1e22] {
        assert!((jit(f)(&array(x)).item::<f64>() - 4.0 * (2.0 + (2.0 * x).sin())).abs() < 1e-14);
    }
}

#[test]
fn the_report_names_the_lines_of_each_kernel() {
    let first = line!() + 2;
    let f = |x: &Array| {
        let y = x.exp();
        y + 1
    };
    let report = compiled(f, normal(&[1000])).to_string();
    assert!(report.contains(&format!("from {}:{first}, {}\n", file!(), first + 1)), "{report}");
}

#[test]
fn each_number_of_threads_gets_code_of_its_own() {
    let (f, stats) = jit_with_stats(|x: &Array| x.exp());
    for threads in [1, 7] {
        Options::current().with_threads(threads).scope(|| f(&ones([1 << 20], F32)));
        assert!(stats.report().unwrap().to_string().contains(&format!(" {} tasks", 8 * threads)));
    }
    assert_eq!(stats.last_miss().unwrap(), "the number of threads is 7, and was 1");
}

#[test]
fn folds_of_one_array_compute_it_once() {
    let pairs = |x: &Array| (x.expand_dims(1) - x).square().tanh();
    let once = compiled(|x| pairs(x).sum(0), normal(&[600]));
    let twice = compiled(|x| pairs(x).sum(0) + (0.3 * pairs(x)).sum(0), normal(&[600]));
    assert_eq!((twice.kernels(), twice.largest_intermediate()), (once.kernels(), once.largest_intermediate()));
}

#[test]
fn costly_pairs_that_several_folds_need_pass_through_a_tile() {
    let cost = |centres: &Array, points: &Array| (points.expand_dims(1) - centres).square().sum(-1).min(1).sum(..);
    let slope = |(centres, points): &(Array, Array)| grad(cost)(centres, points);
    let arguments = (normal(&[101, 7]), normal(&[1003, 7]));
    let kernels = trace(slope)(&arguments).show(Stage::Kernels).unwrap();
    assert_eq!(kernels.matches("fold_add over k0 < 7").count(), 1, "{kernels}");
    assert!(compiled(slope, arguments).largest_intermediate() < 101 * 1003);
}

#[test]
fn pairs_that_no_tile_can_pass_on_are_computed_again() {
    let f = |x: &Array| {
        let pairs = (x.expand_dims(1) - x).square().sum(-1).sqrt();
        (&pairs / pairs.max(..)).sum(1)
    };
    assert!(compiled(f, normal(&[601, 3])).largest_intermediate() < 601 * 601);
}

#[test]
fn the_gradient_of_a_cross_entropy_is_one_pass_over_the_logits() {
    let (rows, classes) = (131, 4099);
    let labels = arange(rows, I32) * 31;
    let along: fn(&Array, &Array) -> Array = |x, labels| x.take_along_axis(&labels.expand_dims(1), 1);
    for pick in [along, |x, labels| x.at(s![&arange(labels.size(), I32), labels])] {
        let slope = |(x, labels): &(Array, Array)| grad(|x: &Array| pick(&x.log_softmax(-1), labels).mean(..))(x);
        assert!(compiled(slope, (normal(&[rows, classes]), labels.clone())).scratch_bytes() < rows * classes);
    }
}

#[test]
fn a_kernel_of_large_arrays_fetches_its_next_tile() {
    let loops = |rows: usize| trace(|x: &Array| x.softmax(-1))(&zeros([rows, 1000], F32)).show(Stage::Loops).unwrap();
    assert!(loops(525).contains("prefetch") && !loops(524).contains("prefetch"));
    compiled(|x: &Array| x.softmax(-1), normal(&[525, 1000]));
}

#[test]
fn a_formula_is_stored_if_gathering_its_operands_would_cost_more() {
    let stencil = |u: &Array| u.roll(1, 0) + u.roll(-1, 0) + u.roll(1, 1) + u.roll(-1, 1) - 4 * u;
    let u = normal(&[64, 96]);
    let is_stored = |f: &(dyn Fn(&Array) -> Array + Send + Sync), count: usize| {
        let ids = arange(count, I32) * 7919 % f(&u).shape()[0];
        let take = |(u, ids): &(Array, Array)| f(u).at_clipped(s![ids]);
        compiled(take, (u.clone(), ids)).largest_intermediate() >= 4 * u.size()
    };
    assert!(is_stored(&|u| stencil(u).ravel(), 3000));
    // A few elements, one load for each, or whole rows are better computed where they are wanted.
    assert!(!is_stored(&|u| stencil(u).ravel(), 30));
    assert!(!is_stored(&|u| (u * u + u).ravel(), 3000));
    assert!(!is_stored(&|u| u * u.flip(1) + u.flip(0), 40));
}

#[test]
fn the_gradient_of_a_minimum_is_one_pass_that_stores_no_cotangent() {
    let distances = |a: &Array, b: &Array| (a.expand_dims(1) - b).square().sum(-1).sqrt();
    let slopes = |points: &(Array, Array)| grad(|(a, b): &(Array, Array)| distances(a, b).min(1).sum(..))(points);
    let points = (normal(&[1003, 3]), normal(&[301, 3]));
    let kernels = trace(slopes)(&points).show(Stage::Kernels).unwrap();
    let passes = kernels.split("kernel\n").filter(|kernel| kernel.contains("for [1003, 301"));
    assert_eq!((passes.count(), kernels.matches("= sqrt ").count()), (1, 1), "{kernels}");
    assert!(compiled(slopes, points).largest_intermediate() < 1003 * 301);
}

#[test]
fn a_brief_kernel_stays_on_the_thread_that_made_its_operand() {
    let rosenbrock = |x: &Array| {
        let (head, tail) = (x.at(s![..-1]), x.at(s![1..]));
        (100 * (tail - head.square()).square() + (1 - head).square()).sum(..)
    };
    let is_shared = |length: usize| {
        let report =
            Options::current().with_threads(2).scope(|| compiled(hessian(rosenbrock), normal(&[length]).astype(F64)));
        report.to_string().contains(" tasks")
    };
    assert_eq!([100, 300].map(is_shared), [false, true]);
}
