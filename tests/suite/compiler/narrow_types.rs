//! Half floats and products of integers: their values on every machine, and the instructions that make them quick.

use tracelift::prelude::*;
use tracelift_compiler::{Features, Machine, show};

use super::{compiled, integers, normal};
use crate::support::widths;

fn wrapping_product(x: &Array, y: &Array, dtype: DType) -> Vec<i64> {
    let (k, n, [x, y]) = (y.shape()[0], y.shape()[1], [x, y].map(|x| x.astype(I64).to_vec::<i64>()));
    let element = |row: &[i64], column: usize| {
        row.iter().zip(y[column..].iter().step_by(n)).fold(0_i64, |sum, (x, y)| sum.wrapping_add(x.wrapping_mul(*y)))
    };
    let sums: Vec<i64> = x.chunks(k).flat_map(|row| (0..n).map(move |column| element(row, column))).collect();
    array(sums).astype(dtype).astype(I64).to_vec()
}

#[track_caller]
fn check_product([m, k, n]: [usize; 3], [left, right, dtype]: [DType; 3]) {
    let (x, y) = (integers([m, k], left), integers([k, n], right));
    let (expected, xt, yt) = (wrapping_product(&x, &y, dtype), x.t(), y.t());
    for (&simd, threads) in widths().iter().rev().zip([3, 1, 2]) {
        let found = Options::current().with_simd(simd).with_threads(threads).scope(|| {
            [
                jit(|x: &Array, y: &Array| x.astype(dtype).matmul(&y.astype(dtype)))(&x, &y),
                jit(|xt: &Array, yt: &Array| xt.astype(dtype).t().matmul(&yt.astype(dtype).t()))(&xt, &yt),
            ]
        });
        for (form, found) in found.iter().enumerate() {
            let is_right = found.astype(I64).to_vec::<i64>() == expected;
            assert!(is_right, "form {form} of {m}x{k}x{n}, {left} by {right} in {dtype}, at {simd} bits");
        }
    }
}

#[test]
fn integers_of_every_type_multiply_exactly_or_wrap() {
    let narrow = [[I8, I8], [U8, U8], [U8, I8], [I8, U8], [I16, I16], [U8, I16], [I16, I8], [U16, I8], [Bool, Bool]];
    narrow.into_iter().for_each(|[left, right]| check_product([29, 71, 37], [left, right, I32]));
    for dtype in [I8, U8, I16, U16, I32, U32, I64, U64] {
        check_product([29, 71, 37], [dtype; 3]);
    }
    // The sums of the first fit in 32 bits, and those of the second do not.
    check_product([29, 71, 37], [I8, U8, I64]);
    check_product([29, 71, 37], [I16, I16, I64]);
}

#[test]
fn every_tiling_of_bytes_gives_the_same_sums() {
    let shapes = [
        [1, 301, 530],
        [3, 66, 19],
        [27, 2101, 33],
        [15, 4099, 17],
        [140, 17, 3],
        [70, 5, 131],
        [40, 19, 1],
        [2, 3, 9],
    ];
    for shape in shapes {
        check_product(shape, [I8, I8, I32]);
    }
}

#[test]
fn a_product_of_truth_values_tells_whether_any_term_holds() {
    let (x, y) = (normal(&[21, 300]).greater(1.5), normal(&[300, 35]).greater(1.5));
    let expected = (x.expand_dims(2) & &y).any(1);
    assert_eq!(x.matmul(&y).to_vec::<bool>(), expected.to_vec::<bool>());
}

fn loops(f: fn(&Array) -> Array, dtype: DType, machine: Machine) -> String {
    show(trace(f)(&zeros([64, 64], dtype)).ir(), &machine, Stage::Loops).unwrap()
}

#[test]
fn small_integers_are_multiplied_several_to_a_lane() {
    let vnni = Machine { features: Machine::AVX512.features | Features::AVX512_VNNI, ..Machine::AVX512 };
    let square: fn(&Array) -> Array = |x| x.astype(I32).matmul(&x.astype(I32).t());
    assert!(loops(square, I8, vnni).contains("dot_quads"));
    assert!(loops(|x| (x & 15).matmul(&(x & 127)), I64, vnni).contains("dot_quads"));
    assert!(loops(|x| (x.astype(I32) - 3).matmul(&x.astype(I32)), I8, vnni).contains("dot_pairs"));
    for machine in [Machine::AVX512, Machine::AVX2, Machine::NEON] {
        assert!(loops(square, U8, machine).contains("dot_pairs"));
    }
    assert!(!loops(square, U16, vnni).contains("dot_"));
}

#[test]
fn bytes_are_never_stored_wide() {
    let operands = (integers([8, 1000], I8), integers([600, 1000], I8));
    let product = |(x, w): &(Array, Array)| x.astype(I32).matmul(&w.astype(I32).t());
    let report = compiled(product, operands);
    assert!(report.kernels() == 1 && report.largest_intermediate() < 8000, "{report}");
}

#[test]
fn wide_vectors_convert_f16_once_for_each_load_and_rounding() {
    let conversions = |f, machine| ["from_half", "to_half"].map(|name| loops(f, F16, machine).matches(name).count());
    let [chain, copy]: [fn(&Array) -> Array; 2] = [|x| x * x + x, |x| x.at(s![1..])];
    let [widened, rounded] = conversions(chain, Machine::AVX2);
    assert!(rounded > 0 && widened == rounded, "the last result is not widened, and is stored as it was rounded");
    assert_eq!(conversions(copy, Machine::AVX2), [0, 0]);
    assert_eq!(conversions(chain, Machine::NEON), [0, 0]);
}

#[test]
fn a_nan_with_any_payload_stays_one_through_bf16_arithmetic() {
    for nans in [full([37], -1, I64).bitcast(F64), full([37], i32::MAX, I32).bitcast(F32)] {
        let sums = jit(|x: &Array| (x.astype(BF16) + 1) * 3)(&nans);
        assert!(sums.astype(F32).to_vec::<f32>().iter().all(|sum| sum.is_nan()));
    }
}

#[test]
fn a_kernel_of_scalars_converts_f16_in_hardware_too() {
    let x = (arange(1001, I32) % 3).astype(F16);
    let f = |x: &Array| x.cumsum(0);
    assert!(show(trace(f)(&x).ir(), &Machine::AVX2, Stage::Loops).unwrap().contains(": i32 = from_half"));
    let expected: Vec<i32> = (0..1001).map(|last| (0..=last).map(|n| n % 3).sum()).collect();
    for &bits in widths() {
        let sums = Options::current().with_simd(bits).scope(|| jit(f)(&x));
        assert_eq!(sums.astype(I32).to_vec::<i32>(), expected);
    }
}

/// Asserts that the remainder, which is made from the quotient, is Rust's at every width. A single `y` is a constant of the program.
#[track_caller]
fn check_remainders(x: &Array, y: &Array) {
    let (dividends, divisors) = (x.astype(I64).to_vec::<i64>(), y.astype(I64).to_vec::<i64>());
    let remainder = |(&x, &y): (&i64, &i64)| x.checked_rem(y).unwrap_or(x);
    let expected: Vec<i64> = dividends.iter().zip(divisors.iter().cycle()).map(remainder).collect();
    for &bits in widths() {
        let found = Options::current().with_simd(bits).scope(|| jit(|x: &Array| x.fmod(y))(x));
        assert!(found.astype(I64).to_vec::<i64>() == expected, "{} by {:?} at {bits} bits", x.dtype(), &divisors[..1]);
    }
}

#[test]
fn integers_are_divided_exactly_in_vectors() {
    for dtype in [U8, I8, U16, I16, U32, I32] {
        let (most, edges) = (1_i64 << (8 * dtype.size()), arange(300, I64) - 150);
        let spread = integers([1, 2000], dtype).ravel().astype(I64);
        for divisor in [0, 1, -1, 3, 7, 10, 127, 128, 255, 641, most / 2 - 1, most / 2, most / 2 + 1] {
            // The quotient changes at each multiple, and the largest is the hardest.
            let near = [0, most / 2, most].map(|end| end / divisor.max(1) * divisor + &edges);
            let x = concatenate([&near[0], &near[1], &near[2], &spread], 0).astype(dtype);
            check_remainders(&x, &array(divisor).astype(I64).astype(dtype));
        }
        let y = spread.roll(1, 0) >> (arange(2000, I64) % (8 * dtype.size()));
        check_remainders(&spread.astype(dtype), &y.astype(dtype));
    }
    let has_scalars = |f: fn(&Array) -> Array, dtype| {
        show(trace(f)(&zeros([64], dtype)).ir(), &Machine::AVX2, Stage::Assembly).unwrap().contains("div r")
    };
    assert!([U8, I16, U32, I32].iter().all(|&dtype| !has_scalars(|x| x % 10, dtype)));
    assert!(
        [U8, I16, I32].iter().all(|&dtype| !has_scalars(|x| x % x.flip(0), dtype))
            && has_scalars(|x| x % x.flip(0), U64)
    );
}

#[test]
fn narrow_tables_are_read_by_narrow_indices_on_both_sides_of_their_range() {
    for (index, rows) in [(U8, 255), (U8, 256), (U8, 257), (I8, 256), (U16, 65_535), (U16, 65_536)] {
        for dtype in [U8, I8, I16] {
            let (table, ids) = (integers([1, rows], dtype).ravel(), integers([3, 67], index));
            let entries = table.astype(I64).to_vec::<i64>();
            let entry = |id: i64| entries[(if id < 0 { id + rows as i64 } else { id }).min(rows as i64 - 1) as usize];
            let expected: Vec<i64> = ids.astype(I64).to_vec().into_iter().map(entry).collect();
            for &bits in widths() {
                let read = jit(|table: &Array, ids: &Array| table.at_clipped(s![ids]));
                let found = Options::current().with_simd(bits).scope(|| read(&table, &ids));
                assert_eq!(found.astype(I64).to_vec::<i64>(), expected, "{dtype}[{rows}] by {index} at {bits} bits");
            }
        }
    }
}

#[test]
fn bytes_that_index_a_table_never_pass_through_a_vector() {
    let program = trace(|table: &Array, ids: &Array| table.at_clipped(s![ids]))(&zeros([256], U8), &zeros([4096], U8));
    assert!(!show(program.ir(), &Machine::AVX2, Stage::Assembly).unwrap().contains("vpmovzx"));
}
