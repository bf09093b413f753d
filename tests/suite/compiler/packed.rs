//! Narrow integers and truth values that stay side by side in their vectors, and pixels that are moved as bytes.

use tracelift::prelude::*;
use tracelift_compiler::{Machine, show};

use super::integers;
use crate::support::widths;

type Pair = fn(&Array, &Array) -> Array;

fn numbers(x: &Array) -> Vec<i64> {
    x.astype(I64).to_vec()
}

fn loops(f: impl Fn(&Array) -> Array + Send + Sync, shape: &[usize], dtype: DType, machine: Machine) -> String {
    show(trace(f)(&zeros(shape, dtype)).ir(), &machine, Stage::Loops).unwrap()
}

/// Asserts that a function of narrow integers gives, at every width, the low bits of what it gives for `i32`.
#[track_caller]
fn check(number: usize, f: Pair, x: &Array, y: &Array) {
    let wide = f(&x.astype(I32), &y.astype(I32));
    for &bits in widths() {
        let found = Options::current().with_simd(bits).scope(|| jit(f)(x, y));
        let is_right = numbers(&found) == numbers(&wide.astype(found.dtype()));
        assert!(is_right, "function {number} of {:?} in {} at {bits} bits", x.shape(), x.dtype());
    }
}

#[test]
fn packed_arithmetic_wraps_as_wide_arithmetic_does() {
    let functions: [Pair; 10] = [
        |x, y| x * y - x + y,
        |x, y| (-x ^ !y) | (x & y),
        |x, y| x.maximum(y) - 3 * x.minimum(y),
        |x, y| x.abs() + (y << 3) + (x >> 1) - (y >> 7) + (x >> 9) + (y << 8),
        |x, y| x.less(y).select(x, 7) + x.greater_equal(100).select(y, x),
        |x, y| x.less_equal(y) ^ !x.greater(1) & (x & 3).equal(y & 3),
        |x, y| x.not_equal(y).astype(x.dtype()) + x.astype(Bool).astype(y.dtype()),
        |x, y| ((x.astype(I8).astype(I16) * y.astype(U8).astype(I16)) >> 3).astype(I8),
        |x, y| x.astype(I8).abs().maximum(y.astype(I8) >> 2).astype(U16) - x.astype(U16),
        |x, y| x * y.at(s![.., ..1]) + y.at(s![0, 5]),
    ];
    for dtype in [U8, I8, U16, I16] {
        let x = integers([3, 157], dtype);
        let y = x.flip(1).roll(1, 0).maximum(x.at(s![0]));
        functions.iter().enumerate().for_each(|(number, &f)| check(number, f, &x, &y));
    }
}

#[test]
fn packed_elements_are_moved_and_joined() {
    let functions: [Pair; 5] = [
        |x, y| x.roll(1, 1) + y.roll(-3, 1) + x.roll(1, 0),
        |x, y| x.flip(1) - y.pad([(1, 0), (2, 0)], 9).at(s![..-1, ..-2]),
        |x, y| concatenate([x + 1, y.at(s![.., 1..])], 1),
        |x, y| x.at(s![.., ..;3]) + y.at(s![.., ..;3]).flip(0),
        |x, y| x.repeat(2, 1) ^ y.tile([1, 2]),
    ];
    for (length, dtype) in [(15, U8), (16, I8), (17, U8), (33, I16), (64, U8), (65, I8), (131, U16), (400, U8)] {
        let x = integers([3, length], dtype);
        functions.iter().enumerate().for_each(|(number, &f)| check(number, f, &x, &x.flip(0)));
    }
}

#[test]
fn pixels_are_taken_apart_and_put_together() {
    let functions: [Pair; 5] = [
        |x, y| x.flip(1) - y,
        |x, y| x * y.at(s![.., -1..]),
        |x, y| (x.astype(I32) * arange(x.shape()[1], I32)).sum(1) + y.at(s![.., 1]).astype(I32),
        |x, y| {
            stack((0..x.shape()[1]).map(|c| (x.at(s![.., 0]).astype(F32) * 0.5).astype(x.dtype()) + y.at(s![.., c])), 1)
        },
        |x, y| x.t().astype(I32) + y.at(s![.., 0]).astype(I32),
    ];
    for (rows, channels, dtype) in
        [(203, 2, U8), (203, 3, U8), (64, 3, I8), (5, 3, U8), (131, 4, I8), (70, 5, U8), (203, 2, I16), (67, 3, U16)]
    {
        let x = integers([rows, channels], dtype);
        functions.iter().enumerate().for_each(|(number, &f)| check(number, f, &x, &x.roll(1, 0)));
    }
}

#[test]
fn a_table_of_narrow_elements_is_looked_up() {
    let places: Vec<i32> = (0..77).map(|n| n * 37 % 101).collect();
    for dtype in [U8, I8, I16, U16, F16, BF16] {
        let table = integers([1, 101], I8).ravel().astype(dtype);
        let entries = numbers(&table);
        let expected: Vec<i64> = places.iter().map(|&place| entries[place as usize]).collect();
        for &bits in widths() {
            let look_up = jit(|table: &Array, places: &Array| table.at_clipped(s![places]));
            let found = Options::current().with_simd(bits).scope(|| look_up(&table, &array(places.clone())));
            assert_eq!(numbers(&found), expected, "{dtype} at {bits} bits");
        }
    }
}

#[test]
fn narrow_arithmetic_fills_whole_vectors_on_every_machine() {
    for machine in [Machine::AVX512, Machine::AVX2, Machine::NEON] {
        let distance = loops(|x| x.greater(9).select(x - 9, 9 - x), &[256], U8, machine);
        assert!(distance.contains("sub_bytes") && !distance.contains(" u8["), "{distance}");
        let scaled = loops(|x| ((x.astype(U16) * 77) >> 8).astype(U8), &[256], U8, machine);
        assert!(scaled.contains("mul_shorts") && !scaled.contains(" u8["), "{scaled}");
        assert!(!loops(|x| x / 3, &[256], U8, machine).contains("_bytes"));
    }
}

#[test]
fn the_channels_of_pixels_share_their_loads() {
    let text = loops(|x| x.astype(F32).sum(1), &[32, 3], U8, Machine::AVX2);
    let [loads, shuffles] = ["i32x4 = load", "= bytes"].map(|name| text.matches(name).count());
    assert!(loads > 0 && 3 * loads == 2 * shuffles && !text.contains(" u8["), "{text}");
}

#[test]
fn a_short_row_ends_in_a_packed_vector_that_may_replace_its_operand() {
    let text = loops(|x| x + x.at(s![0]), &[100, 39], U8, Machine::AVX2);
    assert!(text.contains("add_bytes") && !text.contains(" u8["), "{text}");
    let steps: Pair = |x, y| fori_loop(0, 9, |_, x: &Array| x * 3 + y.at(s![0]), x);
    for (length, dtype) in [(9, I16), (23, U8), (39, I8), (70, U16), (255, U8)] {
        let x = integers([7, length], dtype);
        check(0, steps, &x, &x.flip(0));
    }
}
