//! Arrays with many short rows: their values, and that their code neither gathers nor repeats itself.

use tracelift::Stage;
use tracelift::prelude::*;
use tracelift_compiler::{Machine, show};

use super::{compiled, normal};
use crate::support::{assert_same, widths};

pub(super) const ROWS: usize = 203;

/// The text of a function of one `f32` array, for a machine with 16 lanes.
pub(super) fn text<Y: Tree>(f: impl Fn(&Array) -> Y + Send + Sync, shape: &[usize], stage: Stage) -> String {
    show(trace(f)(&zeros(shape, F32)).ir(), &Machine::AVX512, stage).unwrap()
}

/// Asserts that the code has vectors, and takes no lanes from scattered addresses or to them.
#[track_caller]
pub(super) fn assert_in_vectors<Y: Tree>(f: impl Fn(&Array) -> Y + Send + Sync, shape: &[usize]) {
    let loops = text(f, shape, Stage::Loops);
    assert!(loops.contains("f32x") && !loops.contains("] at "), "{shape:?}\n{loops}");
}

/// Whole numbers, whose sums are exact in any order.
pub(super) fn whole_numbers(rows: usize, length: usize) -> (Vec<f32>, Array) {
    let elements: Vec<f32> = (0..rows * length).map(|n| (n * n % 23) as f32 - 9.0).collect();
    let x = Array::from_slice(&elements, [rows, length]);
    (elements, x)
}

#[track_caller]
pub(super) fn assert_at_every_width(f: impl Fn(&Array) -> Array + Send + Sync, x: &Array, expected: &[f32]) {
    for &bits in widths() {
        let found = Options::current().with_simd(bits).scope(|| jit(&f)(x));
        assert!(found.as_slice::<f32>() == expected, "{:?} at {bits} bits", x.shape());
    }
}

#[test]
fn sums_along_rows_gather_at_no_length() {
    let f = |x: &Array| x.square().sum(-1);
    for length in (2..=17).chain([33, 256, 257]) {
        let (elements, x) = whole_numbers(ROWS, length);
        let sums: Vec<f32> = elements.chunks(length).map(|row| row.iter().map(|x| x * x).sum()).collect();
        assert_at_every_width(f, &x, &sums);
        assert_in_vectors(f, &[ROWS, length]);
    }
}

#[test]
fn the_strands_of_neighbouring_rows_are_stored_as_one_vector() {
    let has_scalars = |length: usize| text(|x: &Array| x.sum(-1), &[208, length], Stage::Loops).contains("[0]");
    assert_eq!([16, 256, 257].map(has_scalars), [false, false, true]);
}

#[test]
fn a_total_gathers_nothing_that_is_broadcast() {
    let f = |x: &Array| (x * x.at(s![0])).sum(..);
    for [rows, length] in [[ROWS, 3], [ROWS, 17], [1365, 3], [1366, 3], [ROWS, 63]] {
        let (elements, x) = whole_numbers(rows, length);
        assert_at_every_width(f, &x, &[elements.iter().enumerate().map(|(n, x)| x * elements[n % length]).sum()]);
        assert_in_vectors(f, &[rows, length]);
    }
}

#[test]
fn a_softmax_computes_each_exp_once_and_in_one_loop() {
    let f = |x: &Array| x.softmax(-1);
    for length in [2, 3, 4, 7, 9, 15] {
        assert_eq!(compiled(f, normal(&[ROWS, length])).scratch_bytes(), 0);
        assert_in_vectors(f, &[ROWS, length]);
        // An exponential shifts its power of two into place once.
        assert_eq!(text(f, &[32, length], Stage::Loops).matches("i32x16 = shl").count(), length);
    }
}

#[test]
fn vectors_run_on_from_one_row_into_the_next() {
    let f = |x: &Array| (x - x.at(s![0])) * (x.at(s![.., ..1]) + 1);
    for length in [3, 5, 6, 17] {
        let (elements, x) = whole_numbers(ROWS, length);
        let expected = |(n, x): (usize, &f32)| (x - elements[n % length]) * (elements[n / length * length] + 1.0);
        assert_at_every_width(f, &x, &elements.iter().enumerate().map(expected).collect::<Vec<_>>());
        let loops = text(|x| (x - x.at(s![0])).tanh(), &[208, length], Stage::Loops);
        assert!(loops.lines().all(|line| !(line.contains("store") && line.contains("where"))), "{loops}");
    }
}

#[test]
fn running_sums_and_transposes_go_by_tiles() {
    for length in [2, 3, 5, 9, 16, 19, 67, 131] {
        let (elements, x) = whole_numbers(ROWS, length);
        let running = |row: &[f32]| (1..=length).map(|end| row[..end].iter().sum()).collect::<Vec<f32>>();
        assert_at_every_width(|x| x.cumsum(-1), &x, &elements.chunks(length).flat_map(running).collect::<Vec<_>>());
        let columns: Vec<f32> = (0..ROWS * length).map(|n| elements[n % ROWS * length + n / ROWS]).collect();
        assert_at_every_width(Array::t, &x, &columns);
        assert_at_every_width(Array::t, &Array::from_slice(&columns, [length, ROWS]), &elements);
        assert!(!text(|x| x.cumsum(-1), &[ROWS, length], Stage::Loops).contains("] at "), "{length}");
        assert_in_vectors(Array::t, &[ROWS, length]);
        assert_in_vectors(Array::t, &[length, ROWS]);
    }
}

#[test]
fn stacked_columns_take_one_pass() {
    for (parts, rows) in [(2, 1001), (3, 37), (5, 15), (5, 16), (13, ROWS), (64, 37), (67, 37)] {
        let f = |x: &Array| stack((0..parts).map(|part| (x + part).tanh()), -1);
        let (x, stacked) = (normal(&[rows]), jit(f)(&normal(&[rows])));
        assert_same(&stacked, &(x.expand_dims(1) + arange(parts, F32)).tanh());
        if rows >= 16 {
            assert_eq!(text(f, &[rows], Stage::Kernels).matches("for [").count(), parts.div_ceil(64));
            assert_in_vectors(f, &[rows]);
        }
    }
}

#[test]
fn flattened_results_are_made_where_they_are_joined() {
    let scaled = |x: &Array, width: usize| (x.at(s![.., ..width]) * x.at(s![.., width - 1..width])).ravel();
    for (widths, passes) in [([3, 3], 1), ([19, 19], 1), ([3, 2], 2)] {
        let f = |x: &Array| concatenate([scaled(x, widths[0]), scaled(&-x, widths[1])], 0);
        let report = compiled(f, normal(&[1003, widths[0]]));
        assert_eq!((report.kernels(), report.scratch_bytes()), (passes, 0));
        assert_in_vectors(f, &[1003, widths[0]]);
    }
}

#[test]
fn the_directions_of_a_jacobian_share_their_primal() {
    let f = |x: &Array| vmap(jacfwd(|x: &Array| x * x.square().sum(..).sqrt().exp()), 0)(x);
    let loops = text(f, &[32, 7], Stage::Loops);
    assert_eq!((loops.matches("= sqrt").count(), loops.matches("i32x16 = shl").count()), (1, 1));
    let report = compiled(f, normal(&[ROWS, 7]));
    assert_eq!((report.kernels(), report.scratch_bytes()), (1, 0));
}

#[test]
fn a_tile_of_one_odd_row_is_worked_on_in_vectors() {
    let f = |x: &Array| {
        let y = x.exp();
        &y / y.sum(Keep(-1))
    };
    // Only the last element of a row is left to scalar code.
    assert!(text(f, &[63, 4097], Stage::Loops).contains("i32x16 = shl"));
    let loops = text(|x| x.cumsum(-1) + 1, &[64, 4112], Stage::Loops);
    assert!(!loops.lines().any(|line| line.contains(": f32 = ") || line.contains(": f64 = ")), "{loops}");
    compiled(f, normal(&[63, 4097]));
}

#[test]
fn short_rows_are_whole_vectors_that_overlap() {
    let join = |x: &Array| concatenate([x + 1, x * 2], -1);
    for (length, dtype) in [(9, F16), (15, F16), (17, BF16), (31, F32), (13, F64)] {
        let x = normal(&[ROWS, length]).astype(dtype);
        let loops = show(trace(join)(&x).ir(), &Machine::AVX2, Stage::Loops).unwrap();
        assert!(!loops.contains(" where ") && !loops.contains("shuffle"), "{loops}");
        let rows = x.unstack(0).iter().map(|row| [(row + 1).astype(F64), (row * 2).astype(F64)]).collect::<Vec<_>>();
        let expected: Vec<f64> = rows.iter().flatten().flat_map(Array::to_vec::<f64>).collect();
        for &bits in widths() {
            assert_eq!(
                Options::current().with_simd(bits).scope(|| jit(join)(&x)).astype(F64).to_vec::<f64>(),
                expected
            );
        }
    }
}

#[test]
fn vectors_that_overlap_may_replace_their_operand() {
    let step = jit_mut(|x: &mut Array, row: &Array| *x = &*x * 2 + row);
    for (rows, length) in [(1, 19), (1, 37), (3, 21), (ROWS, 67)] {
        let (x, row) = (normal(&[rows, length]), normal(&[length]));
        let terms = x.as_slice::<f32>().iter().zip(row.as_slice::<f32>().iter().cycle());
        let expected: Vec<f32> = terms.map(|(x, term)| x * 2.0 + term).collect();
        for &bits in widths() {
            let mut state = &x + 0;
            Options::current().with_simd(bits).scope(|| step(&mut state, &row));
            assert_eq!(state.as_slice::<f32>(), expected);
        }
    }
}

#[test]
fn the_tail_of_a_narrow_row_is_loaded_as_a_whole_vector() {
    let (sums, x) = (|x: &Array| x.sum(-1), normal(&[ROWS, 45]).astype(F16));
    let loops = show(trace(sums)(&x).ir(), &Machine::AVX2, Stage::Loops).unwrap();
    assert!(!loops.lines().any(|line| line.contains("load u16") && line.contains(" where ")), "{loops}");
    assert_same(&jit(sums)(&x), &x.astype(F32).sum(-1).astype(F16));

    let take = |x: &Array| x.at_clipped(s![&(arange(ROWS, I32) * 7 % ROWS)]) + x;
    for (length, dtype) in [(5, F16), (6, BF16), (7, F16), (7, I8), (6, U16)] {
        let x = (normal(&[ROWS, length]) * 50).astype(dtype);
        let loops = show(trace(take)(&x).ir(), &Machine::AVX2, Stage::Loops).unwrap();
        assert!(!loops.contains(" where "), "{loops}");
        assert_same(&jit(take)(&x), &Options::current().with_simd(128).scope(|| jit(take)(&x)));
    }
}

#[test]
fn a_batch_of_flattened_results_is_joined_without_dividing() {
    let flat = vmap(|u: &Array| (u.roll(1, 0) + u.roll(1, 1), u - u.flip(1)).ravel(), 0);
    let kernels = text(&flat, &[5, 21, 37], Stage::Kernels);
    assert!(!kernels.contains(" / "), "{kernels}");
    assert_eq!(compiled(&flat, normal(&[5, 21, 37])).kernels(), 1);
}

#[test]
fn a_few_lanes_are_stored_without_a_mask() {
    let kinds: [fn(&Array) -> Array; 3] =
        [|x| (x - x.at(s![.., ..1])) * x.at(s![0]), |x| x.cumsum(1), |x| x.reshape((-1, ROWS)).t() + 1];
    for (length, dtype) in [(2, F32), (2, F64), (3, F64), (5, F32), (6, F16), (7, F32), (7, BF16), (10, F32)] {
        let x = normal(&[ROWS, length]).astype(dtype);
        for kind in kinds {
            let loops = show(trace(kind)(&x).ir(), &Machine::AVX2, Stage::Loops).unwrap();
            assert!(!loops.lines().any(|line| line.contains("store") && line.contains(" where ")), "{loops}");
            assert_same(&jit(kind)(&x), &Options::current().with_simd(128).scope(|| jit(kind)(&x)));
        }
    }
}

#[test]
fn transposed_halves_are_rounded_once() {
    let (turn, x) = (|x: &Array| x.t() + 1, normal(&[2, 64]).astype(F16));
    let loops = show(trace(turn)(&x).ir(), &Machine::AVX2, Stage::Loops).unwrap();
    assert_eq!(loops.matches("to_half").count(), loops.matches("store u16").count(), "{loops}");
    assert_same(&jit(turn)(&x), &Options::current().with_simd(128).scope(|| jit(turn)(&x)));
}

#[test]
fn a_long_function_of_32_bits_keeps_its_lanes_beside_64() {
    let masked = |x: &Array| arange(512, I64).less(x.at(s![.., ..1]).astype(I64) << 33).select(x.tanh(), 0);
    let kinds: [fn(&Array) -> Array; 2] = [masked, |x| x.tanh().astype(F64).sum(..)];
    for kind in kinds {
        let loops = text(kind, &[64, 512], Stage::Loops);
        assert!(loops.contains("f32x16 = div") && !loops.contains("f32x8 = div"), "{loops}");
        compiled(kind, normal(&[64, 512]));
    }
}
