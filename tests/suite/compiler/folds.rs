//! Folds and running sums in each layout: their order, and that their code does not gather.

use tracelift::prelude::*;
use tracelift_compiler::{Machine, show};

use super::short_axes::{ROWS, assert_at_every_width, assert_in_vectors, text, whole_numbers};
use super::{compiled, normal};
use crate::support::widths;

#[test]
fn sums_down_thin_columns_have_strands() {
    let in_strands = |column: &[f32]| {
        let mut strands: Vec<f32> = (0..32).map(|strand| column.iter().skip(strand).step_by(32).sum()).collect();
        while strands.len() > 1 {
            let upper = strands.split_off(strands.len() / 2);
            strands.iter_mut().zip(upper).for_each(|(low, high)| *low += high);
        }
        strands[0]
    };
    let in_blocks = |column: &[f32]| column.chunks(32).map(|block| block.iter().sum::<f32>()).sum::<f32>();
    for [rows, length] in [[63, 3], [64, 3], [ROWS, 2], [ROWS, 5], [4099, 8], [ROWS, 9]] {
        let x = normal(&[rows, length]);
        let sum = |column: &[f32]| match rows >= 64 && length <= 8 {
            true => column.chunks(4096).map(in_strands).sum(),
            false => in_blocks(column),
        };
        assert_at_every_width(|x| x.sum(0), &x, &x.t().as_slice::<f32>().chunks(rows).map(sum).collect::<Vec<_>>());
        assert!(!text(|x| x.sum(0), &[rows, length], Stage::Loops).contains("] at "));
    }
}

#[test]
fn blocks_that_lie_pages_apart_are_summed_one_at_a_time() {
    let loops = show(trace(|x: &Array| x.sum(0))(&zeros([128, 2048], F32)).ir(), &Machine::AVX2, Stage::Loops).unwrap();
    assert!(loops.contains(" + 96]") && !loops.contains(&format!(" + {}]", 32 * 2048 * 4)), "{loops}");
}

#[test]
fn thin_rows_are_summed_as_they_lie() {
    let shuffles = |rows: usize| {
        let program = trace(|x: &Array| x.square().sum(0))(&zeros([rows, 7], F32));
        let loops = show(program.ir(), &Machine::AVX2, Stage::Loops).unwrap();
        loops.lines().filter(|line| line.starts_with("    ") && line.contains("shuffle")).count()
    };
    assert_eq!(shuffles(2048), 0, "the loop over the rows has none");
    for (rows, length) in [(64, 2), (65, 3), (ROWS, 7), (4097, 4)] {
        let (elements, x) = whole_numbers(rows, length);
        let column = |column: usize| {
            let first = elements[column];
            elements[column..].iter().step_by(length).map(move |x| x * first)
        };
        let sums: Vec<f32> = (0..length).map(|c| column(c).sum::<f32>() + column(c).fold(f32::MIN, f32::max)).collect();
        let f = |x: &Array| (x * x.at(s![0])).sum(0) + (x * x.at(s![0])).max(0);
        assert_at_every_width(f, &x, &sums);
    }
}

#[test]
fn the_first_extreme_of_a_row_is_found_on_both_sides_of_sixteen() {
    for length in [1, 2, 3, 7, 15, 16, 17] {
        let (mut elements, _) = whole_numbers(ROWS, length);
        elements.iter_mut().step_by(29).for_each(|x| *x = f32::NAN);
        elements.iter_mut().step_by(11).for_each(|x| *x *= -0.0);
        let x = Array::from_slice(&elements, [ROWS, length]);
        let first = |sign: f32| {
            let best = |row: &[f32]| row.iter().map(|x| sign * x).fold(f32::MIN, f32::max);
            let place = |row: &[f32]| {
                row.iter().position(|x| x.is_nan()).or(row.iter().position(|x| sign * x == best(row))).unwrap() as f32
            };
            elements.chunks(length).map(place).collect::<Vec<_>>()
        };
        assert_at_every_width(|x| x.argmax(1).astype(F32), &x, &first(1.0));
        assert_at_every_width(|x| x.t().argmin(Keep(0)).astype(F32), &x, &first(-1.0));
    }
}

#[test]
fn a_long_running_sum_keeps_zeros_infinities_and_small_terms() {
    for dtype in [F32, F64] {
        let row = |terms: &[(usize, f64)], rest: f64| {
            let mut row = vec![rest; 131];
            terms.iter().for_each(|&(place, term)| row[place] = term);
            row
        };
        let big = if dtype == F32 { 2.0_f64.powi(30) } else { 2.0_f64.powi(60) };
        let rows = [row(&[], -0.0), row(&[(66, f64::INFINITY)], 1.0), row(&[(0, big), (130, -big)], 1.0)];
        let x = array([&rows[..]; 3].concat().concat()).reshape([9, 131]).astype(dtype);
        for &bits in widths() {
            let sums = Options::current().with_simd(bits).scope(|| jit(|x: &Array| x.cumsum(1))(&x));
            let found = [(6, 130), (7, 65), (7, 66), (7, 130), (8, 130)]
                .map(|(i, j)| sums.at(s![i, j]).astype(F64).item::<f64>());
            assert_eq!(found.map(f64::to_bits), [-0.0, 66.0, f64::INFINITY, f64::INFINITY, 129.0].map(f64::to_bits));
        }
    }
}

#[test]
fn the_rows_of_a_transposed_matrix_are_folded_side_by_side() {
    let f = |x: &Array| (x.t().square().sum(1), x.t().argmax(1), x.t().greater(2).any(1));
    for (length, rows, dtype) in
        [(16, 37, F32), (19, ROWS, F32), (33, 64, F64), (131, 67, F32), (300, 21, F16), (4099, 17, F32)]
    {
        // Eager ops transpose first, and then have the strands in the lanes.
        compiled(f, normal(&[length, rows]).astype(dtype));
    }
    for length in [19, 500] {
        assert_in_vectors(|x| x.t().square().sum(1), &[length, 208]);
    }
}
