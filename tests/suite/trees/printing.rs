//! The expected texts are NumPy's, but for the spelling of truth values.

use tracelift::HostData;
use tracelift::prelude::*;

#[track_caller]
fn check(x: impl HostData, expected: &str) {
    assert_eq!(array(x).to_string(), expected);
}

#[test]
fn scalars_keep_their_shortest_digits() {
    check(1.0, "1.0");
    check(0.1f32, "0.1");
    check(0.1 + 0.2, "0.30000000000000004");
    check(-2.5e-7, "-2.5e-07");
    check(1e-7, "1e-07");
    check(-3, "-3");
    check(f64::NAN, "nan");
}

#[test]
fn columns_line_up() {
    check([[1, -20], [300, 4]], "[[  1 -20]\n [300   4]]");
    check([1.5, 2.25, -3.0], "[ 1.5   2.25 -3.  ]");
    check([1.0 / 3.0, 0.1 + 0.2], "[0.33333333 0.3       ]");
    check([1.0, f64::NAN, f64::NEG_INFINITY], "[  1.  nan -inf]");
    check([1e-5, 1.25], "[1.00e-05 1.25e+00]");
    check([f16::from_f32(0.1)], "[0.1]");
    check([Complex::new(1.0, -2.5), Complex::new(0.5, 1.0)], "[1. -2.5j 0.5+1.j ]");
    check([true, false], "[ true false]");
    check([[[1], [2]], [[3], [4]]], "[[[1]\n  [2]]\n\n [[3]\n  [4]]]");
    check([[0.0; 0]; 2], "[]");
}

#[test]
fn long_rows_wrap_and_large_arrays_are_abridged() {
    check(
        Vec::from_iter(0..30),
        "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25 26 27 28 29]",
    );
    check(Vec::from_iter(0..2000), "[   0    1    2 ... 1997 1998 1999]");
    let row = "[7 7 7 ... 7 7 7]";
    check([[7; 40]; 40], &format!("[{row}\n {row}\n {row}\n ...\n {row}\n {row}\n {row}]"));
}

#[test]
fn formats_take_a_precision_and_debug_shows_the_type() {
    assert_eq!(format!("{:.2}", array([1.0, 0.126])), "[1.00 0.13]");
    assert_eq!(format!("{:7.3}|", array(0.5)), "  0.500|");
    assert_eq!(format!("{:?}", array(2)), "~i64[] 2");
    assert_eq!(format!("{:?}", array([[1u8], [2]])), "u8[2,1] [[1]\n         [2]]");
}
