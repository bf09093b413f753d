//! Each form that a scatter of many updates takes: its values, its tasks and its memory.

use tracelift::Stage;
use tracelift::prelude::*;

use crate::support::widths;

type Write = fn(Update, &Array) -> Array;
/// A way to write, and what it does to one element.
type Way = (Write, fn(f64, f64) -> f64);

const SET: Way = (|at, values| at.set(values), |_, new| new);
const ADD: Way = (|at, values| at.add(values), |old, new| old + new);
const MAX: Way = (|at, values| at.max(values), f64::max);

/// Whole numbers below a bound, whose sums are exact in any order.
fn whole(shape: impl Ints, bound: usize, seed: usize) -> Array {
    (Key::new(seed).bits(shape, U32) % bound).astype(I32)
}

fn elements(x: &Array) -> Vec<f64> {
    x.astype(F64).to_vec()
}

/// Compares a scatter of rows with a loop, on each width. Some positions are out of range.
#[track_caller]
fn check_rows([rows, width, count]: [usize; 3], dtype: DType, (write, join): Way) {
    let (x, ids) = (whole([rows, width], 9, 0).astype(dtype), whole(count, rows + 2, 1));
    let updates = whole([count, width], 7, 2).astype(dtype);
    let (mut expected, values) = (elements(&x), elements(&updates));
    for (&row, values) in ids.as_slice::<i32>().iter().zip(values.chunks(width)) {
        let Some(row) = expected.chunks_mut(width).nth(row as usize) else { continue };
        row.iter_mut().zip(values).for_each(|(old, &new)| *old = join(*old, new));
    }
    let f = jit(|x: &Array, ids: &Array, updates: &Array| write(x.update(s![ids]).dropping(), updates));
    for (&bits, threads) in widths().iter().zip([3, 1, 7]) {
        let found = Options::current().with_simd(bits).with_threads(threads).scope(|| f(&x, &ids, &updates));
        assert!(elements(&found) == expected, "{count} of {dtype}[{rows},{width}] at {bits} bits");
    }
}

/// The tasks of the last scatter of a function on four threads, and its scratch memory.
fn tasks_and_scratch(f: impl Fn(&Array, &Array) -> Array + Send + Sync, ids: Array, updates: Array) -> (usize, usize) {
    let (f, stats) = jit_with_stats(f);
    Options::current().with_threads(4).scope(|| f(&ids, &updates));
    let report = stats.report().unwrap();
    let text = report.to_string();
    let line = text.lines().rfind(|line| line.contains("scatter ")).unwrap();
    (line.split(' ').nth(2).unwrap().parse().unwrap(), report.scratch_bytes())
}

#[test]
fn single_elements_are_written_in_batches() {
    for count in [31, 32, 65, 129, 257, 1000] {
        check_rows([77, 1, count], F64, ADD);
        check_rows([77, 1, count], U8, SET);
    }
    check_rows([77, 1, 193], Bool, MAX);
    check_rows([77, 1, 193], BF16, SET);
}

#[test]
fn threads_share_a_large_array() {
    check_rows([200_003, 1, 150_001], F32, SET);
    check_rows([70_001, 1, 90_113], F64, ADD);
    check_rows([12_001, 3, 30_001], F64, ADD);
    check_rows([4100, 17, 5001], F32, ADD);
    check_rows([4100, 65, 2000], F32, SET);
    check_rows([4100, 257, 500], U8, MAX);
    check_rows([600, 257, 500], F32, SET);
}

#[test]
fn parts_count_each_update_once() {
    for shape in [[5, 1, 32_767], [5, 1, 32_769], [1, 1, 262_159], [8300, 1, 33_203], [41, 3, 22_001], [9, 70, 1003]] {
        check_rows(shape, F32, ADD);
        check_rows(shape, F64, ADD);
    }
    check_rows([500, 1, 70_003], I32, ADD);
    check_rows([20, 1, 70_003], F32, MAX);
}

#[test]
fn a_row_takes_in_its_whole_group() {
    for shape in [[1100, 31, 2001], [1100, 32, 2001], [1100, 33, 129], [1100, 33, 140], [150, 257, 301]] {
        check_rows(shape, F32, ADD);
    }
    check_rows([1001, 17, 3001], F64, ADD);
}

/// The small array is widened whole. The terms round, and are costly enough to be computed in full vectors.
#[test]
fn groups_have_the_bits_of_a_plain_scatter() {
    let (first, second) = (whole([50, 7], 4, 0), whole([50, 7], 3, 1));
    for (dtype, &bits) in [F32, F64].into_iter().flat_map(|dtype| widths().iter().map(move |bits| (dtype, bits))) {
        let into = |rows: usize| {
            let add =
                |x: &Array| full([rows, 2, 3, 27], 0.3, dtype).update(s![&first, &second]).dropping().add(x.tanh());
            Options::current().with_simd(bits).scope(|| jit(add)(&Key::new(0).normal([50, 7, 3, 27], dtype)))
        };
        assert!(elements(&into(4)) == elements(&into(300).at(s![..4])), "{dtype} at {bits} bits");
    }
}

#[test]
fn rows_of_every_remainder_are_written_in_pieces() {
    for width in [2, 3, 7, 13, 15, 31, 70] {
        check_rows([50, width, 300], F32, SET);
    }
    check_rows([50, 7, 300], F64, ADD);
    check_rows([50, 11, 300], Bool, MAX);
    check_rows([50, 11, 300], F16, SET);
}

/// The terms round, and the small array is widened whole. Zeros and small numbers look like the numbers of entries.
#[test]
fn listed_rows_have_the_bits_of_a_plain_scatter() {
    for (dtype, width, rows) in
        [(F32, 1, 6001), (F64, 1, 150_001), (F32, 3, 150_001), (F64, 7, 3001), (F32, 300, 12_001)]
    {
        let count = if width > 100 { 130 } else { 900 };
        let (ids, updates) = (whole(count, 41, 0) - 1, Key::new(0).normal([count, width], dtype));
        let start = whole([40, width], 50, 1).astype(if dtype == F32 { I32 } else { I64 }).bitcast(dtype);
        let add = |x: &Array, ids: &Array| x.update(s![ids]).dropping().add(&updates);
        let (ids, step) = (ids.less(0).select(rows, &ids), rows / 40);
        let (places, spread) = (arange(40, I32) * step, ids.less(40).select(&ids * step, rows));
        let large = zeros([rows, width], dtype).update(s![&places]).set(&start);
        let right = add(&start, &ids);
        assert!(trace(add)(&large, &spread).show(Stage::Kernels).unwrap().matches("scatter").count() == 1);
        for (&bits, threads) in widths().iter().zip([3, 1, 7]) {
            let found = Options::current().with_simd(bits).with_threads(threads).scope(|| jit(add)(&large, &spread));
            assert!(elements(&found.take(&places, 0)) == elements(&right), "{dtype}[{rows},{width}] at {bits} bits");
        }
    }
}

#[test]
fn few_updates_widen_only_what_they_touch() {
    for (size, is_widened) in [(6000, true), (6001, false)] {
        let f = |x: &Array, ids: &Array| x.update(s![ids]).dropping().add(ids.astype(F32));
        let text = trace(f)(&ones([size], F32), &zeros([1000], I32)).show(Stage::Simplified).unwrap();
        assert_eq!(text.contains("f64"), is_widened, "{text}");
        check_rows([size, 1, 1000], F32, ADD);
    }
    check_rows([400_001, 1, 60_001], F32, ADD);
    check_rows([200_001, 3, 30_001], F64, ADD);
}

/// Sorted positions make runs, scattered ones share vectors, and these have stretches of both. A column beside the
/// terms makes rows of them, which are applied in neither way.
#[test]
fn runs_and_vectors_keep_the_order_of_the_updates() {
    for (dtype, size, count) in [(F64, 63, 4096), (F64, 64, 4095), (F64, 64, 4096), (F64, 301, 9001), (F32, 301, 9001)]
    {
        let ids = whole(count, size + 2, 0);
        let ids = (arange(count, I32) % 2000).less(1000).select(ids.sort(0), &ids);
        let updates = Key::new(0).normal([count, 1], dtype).exp().pow(9);
        for write in [ADD.0, MAX.0] {
            let f = jit(|x: &Array, ids: &Array, updates: &Array| write(x.update(s![ids]).dropping(), updates));
            let right = f(&ones([size, 2], dtype), &ids, &updates).at(s![.., 0]);
            for &bits in widths() {
                let found = Options::current().with_simd(bits).scope(|| f(&ones([size, 1], dtype), &ids, &updates));
                assert!(elements(&found) == elements(&right), "{count} of {dtype}[{size}] at {bits} bits");
            }
        }
    }
}

#[test]
fn a_batch_of_scatters_is_each_of_them() {
    let (ids, updates) = (whole([5, 20_011], 300, 0), Key::new(0).normal([5, 20_011], F32));
    let most = |ids: &Array, updates: &Array| zeros([300], F32).update(s![ids]).max(updates);
    let each = |ids: &dyn Fn(usize) -> Array| stack((0..5).map(|i| most(&ids(i), &updates.at(s![i]))), 0);
    Options::current().with_threads(3).scope(|| {
        assert!(elements(&jit(vmap(most, (0, 0)))(&ids, &updates)) == elements(&each(&|i| ids.at(s![i]))));
        let shared = ids.at(s![0]);
        assert!(elements(&jit(vmap(most, (None, 0)))(&shared, &updates)) == elements(&each(&|_| shared.clone())));
    });
}

#[test]
fn large_scatters_are_shared() {
    let ways = [
        (ADD, [100, 1, 300_000]),
        (SET, [300_000, 1, 300_000]),
        (ADD, [2000, 64, 5000]),
        (ADD, [9, 1024, 300]),
        (ADD, [50_000, 3, 100_000]),
    ];
    for ((write, _), [rows, width, count]) in ways {
        let f = |ids: &Array, updates: &Array| write(zeros([rows, width], F32).update(s![ids]), updates);
        let (tasks, _) = tasks_and_scratch(f, whole(count, rows, 0), ones([count, width], F32));
        assert!(tasks >= 4, "{count} of [{rows},{width}] are {tasks} tasks");
    }
}

#[test]
fn the_gradient_of_an_embedding_makes_no_wide_copy() {
    let slope = |ids: &Array, w: &Array| grad(|x: &Array| (x.take(ids, 0) * w).sum(..))(&zeros([3000, 256], F32));
    let (_, scratch) = tasks_and_scratch(slope, whole(1000, 3000, 0), ones([1000, 256], F32));
    assert!(scratch < 3000 * 256 / 4, "{scratch} bytes");
}

#[test]
fn positions_that_cannot_meet_need_no_wide_sums() {
    let slope = |x: &Array, ids: &Array| grad(|x: &Array| x.take_along_axis(ids, 1).square().sum(..))(x);
    let program = trace(slope)(&ones([1000, 5], F32), &zeros([1000, 1], I32));
    assert!(!program.show(Stage::Simplified).unwrap().contains("f64"));
}

#[test]
fn the_updates_of_single_elements_are_computed_in_vectors() {
    let f = |x: &Array, ids: &Array| x.update(s![ids]).dropping().max(ids.astype(F32).sqrt());
    let loops = trace(f)(&ones([99], F32), &zeros([1024], I32)).show(Stage::Loops).unwrap();
    let roots: Vec<&str> = loops.lines().filter(|line| line.contains("sqrt")).collect();
    assert!(!roots.is_empty() && roots.iter().all(|line| line.contains("f32x")), "{loops}");
}

#[test]
fn a_costly_function_of_repeated_rows_is_applied_to_their_table() {
    let f = |(table, ids): &(Array, Array)| table.take(ids, 0).tanh();
    for (count, shape) in [(199, "f32[199,5] = tanh"), (200, "f32[100,5] = tanh")] {
        let arguments = (super::normal(&[100, 5]), whole(count, 100, 0));
        assert!(trace(f)(&arguments).show(Stage::Simplified).unwrap().contains(shape));
        super::compiled(f, arguments);
    }
}

#[test]
fn complex_numbers_and_small_batches_are_scattered_as_rows() {
    let add = |x: &Array, ids: &Array, updates: &Array| x.update(s![ids]).dropping().add(updates);
    let ids = whole(900, 102, 0);
    for batch in [2, 3, 32, 33] {
        let (x, updates) = (whole([batch, 100], 9, 1).astype(F64), whole([batch, 900], 7, 2).astype(F64));
        let batched = vmap(add, (0, None, 0));
        let each = stack((0..batch).map(|at| add(&x.at(s![at]), &ids, &updates.at(s![at]))), 0);
        assert!(elements(&jit(&batched)(&x, &ids, &updates)) == elements(&each));
        let text = trace(&batched)(&x, &ids, &updates).show(Stage::Kernels).unwrap();
        assert_eq!(text.contains(&format!("f64[100,2,{batch}] = scatter")), (3..=32).contains(&batch), "{text}");
    }
    for count in [99, 100, 900] {
        let [x, updates] = [100, count].map(|size| whole([size, 2], 9, size).astype(F64));
        let ([z, terms], ids) = ([&x, &updates].map(|pairs| pairs.bitcast(C128)), ids.at(s![..count]));
        assert!(elements(&jit(add)(&z, &ids, &terms).bitcast(F64)) == elements(&add(&x, &ids, &updates)));
        let text = trace(add)(&z, &ids, &terms).show(Stage::Kernels).unwrap();
        assert_eq!(text.matches("scatter").count(), if count < 100 { 2 } else { 1 }, "{text}");
    }
}
