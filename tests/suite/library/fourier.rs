use std::f64::consts::TAU;

use tracelift::fft::{FftOptions, Norm};
use tracelift::prelude::*;

use super::{assert_close, assert_refused, assert_same_on_any_threads, random};
use crate::support::assert_same;

/// The matrix of the forward transform.
fn dft(length: usize) -> Array {
    let root = |i: usize| Complex::cis(-TAU * (i / length * (i % length) % length) as f64 / length as f64);
    Array::from_slice(&(0..length * length).map(root).collect::<Vec<_>>(), [length, length])
}

#[test]
fn every_length_matches_the_definition_on_rows_and_columns() {
    for length in (1..=10).chain([31, 48, 77, 143, 226, 127, 167, 289, 420]) {
        for (real, complex, tolerance) in [(F64, C128, 1e-13), (F32, C64, 1e-5)] {
            let (x, z) = (random(&[length, 19], real, 1), random(&[length, 19], complex, 2));
            let (spectrum, bins) = (dft(length).matmul(&z), dft(length).matmul(&x).slice_axis(0..length / 2 + 1, 0));
            assert_close(&fft::fft(&z, 0), &spectrum, tolerance);
            assert_close(&fft::ifft(&spectrum.astype(complex).t(), 1), &z.t(), tolerance);
            assert_close(&fft::rfft(&x, 0), &bins, tolerance);
            assert_close(&fft::rfft(&x.t(), 1), &bins.t(), tolerance);
            let options = FftOptions::default().lengths(length);
            assert_close(&fft::irfft_with(&bins.astype(complex), 0, options), &x, tolerance);
        }
    }
}

#[test]
fn many_sequences_agree_with_one_at_a_time() {
    for (length, count) in [(35, 3), (35, 4), (35, 7), (35, 8), (70, 75), (1215, 9), (8192, 5), (8250, 5)] {
        let (x, options) = (random(&[length, count], F32, 0), FftOptions::default().lengths(length));
        let bins = stack((0..count).map(|j| fft::rfft(&x.at(s![.., j]), 0)), 1);
        assert_close(&fft::rfft(&x, 0), &bins, 1e-5);
        assert_close(&fft::rfft(&x.t(), 1), &bins.t(), 1e-5);
        // The first bin has no imaginary part, so whatever stands there is ignored.
        let bins = bins.update(s![0]).add(complex(0.0, 5.0));
        assert_close(&fft::irfft_with(&bins, 0, options.clone()), &x, 1e-5);
        assert_close(&fft::irfft_with(&bins.t(), 1, options), &x.t(), 1e-5);
    }
}

/// The first and the last pass move the columns, unless there is only one pass or a large prime. The lengths have each
/// radix in those places, and the widths end a group in each way.
#[test]
fn a_complex_column_has_the_same_bits_among_any_others() {
    for length in [6, 7, 12, 25, 32, 49, 68, 121, 169, 512, 1000, 1215] {
        for (dtype, tolerance) in [(C128, 1e-13), (C64, 1e-5)] {
            let z = random(&[length, 37], dtype, 0);
            let all = [fft::fft(&z, 0), fft::ifft(&z, 0)];
            assert_close(&all[0].at(s![.., 36]), &fft::fft(&z.at(s![.., 36]), 0), tolerance);
            assert_close(&fft::ifft(&all[0], 0), &z, tolerance);
            for width in [4, 5, 7, 9, 12, 19] {
                let last = |z: &Array| z.slice_axis(37 - width..37, 1);
                assert_same(&fft::fft(&last(&z), 0), &last(&all[0]));
                assert_same(&fft::ifft(&last(&z), 0), &last(&all[1]));
            }
        }
    }
}

/// Rows of 4 KB are moved apart from the passes.
#[test]
fn the_width_of_a_matrix_changes_no_bit_of_a_column() {
    let (z, first) = (random(&[60, 513], C64, 0), |z: &Array| z.slice_axis(0..512, 1));
    assert_same(&fft::fft(&first(&z), 0), &first(&fft::fft(&z, 0)));
}

/// A few columns become rows, a block of matrices at a time. The counts make one block, and several with a short last one.
#[test]
fn narrow_matrices_agree_with_their_transposes() {
    for [count, length, width] in [[5, 45, 3], [301, 45, 3], [203, 64, 2], [35, 641, 3]] {
        for (real, tolerance) in [(F32, 1e-5), (F64, 1e-13)] {
            let (x, options) = (random(&[count, length, width], real, 0), FftOptions::default().lengths(length));
            let bins = fft::rfft(&x, 1);
            assert_close(&bins, &fft::rfft(&x.mt(), 2).mt(), tolerance);
            assert_close(&fft::irfft_with(&bins, 1, options), &x, tolerance);
            // The second transform of these works in place.
            let both = jit(|z: &Array| fft::fft(&fft::fft(z, 0), 1));
            assert_close(&both(&bins), &fft::fft(&fft::fft(&bins, 0).mt(), 2).mt(), tolerance);
            assert_same_on_any_threads(|| fft::rfft(&x, 1).imag());
        }
    }
}

#[test]
fn complex_rows_agree_with_columns_in_any_number() {
    for (length, count) in [(96, 9), (96, 16), (100, 9), (2500, 8), (2520, 9), (2500, 17)] {
        let z = random(&[count, length], C64, 0);
        assert_close(&fft::fft(&z, 1), &fft::fft(&z.t(), 0).t(), 1e-5);
    }
}

/// One long sequence is cut into columns, unless it is a prime. Four side by side are not.
#[test]
fn a_long_sequence_agrees_with_many() {
    for length in [8192, 8193, 8200, 9009, 10_007, 16 * 1031, 37 * 37 * 15] {
        let (x, options) = (random(&[length, 4], F64, 0), FftOptions::default().lengths(length));
        let (z, first) = (complex(&x, x.flip(0)), |x: &Array| x.at(s![.., 0]));
        let (bins, spectrum) = (fft::rfft(&x, 0), fft::fft(&z, 0));
        assert_close(&fft::rfft(&first(&x), 0), &first(&bins), 1e-14);
        assert_close(&fft::fft(&z.at(s![.., ..2]), 0), &spectrum.at(s![.., ..2]), 1e-14);
        assert_close(&fft::ifft(&first(&spectrum).astype(C64), 0), &first(&z), 1e-5);
        let bins = bins.update(s![0]).add(complex(0.0, 5.0));
        assert_close(&fft::irfft_with(&first(&bins), 0, options), &first(&x), 1e-13);
    }
}

#[test]
fn a_nan_stays_in_its_sequence() {
    for length in [45, 60, 127] {
        let x = random(&[9, length], F32, 0);
        let (clean, spoilt) = (fft::rfft(&x, 1), fft::rfft(&x.update(s![8, 3]).set(f64::NAN), 1));
        assert_close(&spoilt.at(s![..8]), &clean.at(s![..8]), 0.0);
        assert!(spoilt.at(s![8]).isnan().all(..).item::<bool>());
    }
}

#[test]
fn a_transform_scales_its_own_result_unless_another_reads_it() {
    let check = |f: fn(&Array) -> Vec<Array>, shape: &[usize], is_fused: bool| {
        let z = random(shape, C64, 0);
        let text = trace(f)(&z).show(Stage::Kernels).unwrap();
        assert_eq!(!text.contains("kernel"), is_fused, "{text}");
        jit(f)(&z).iter().zip(f(&z)).for_each(|(fused, plain)| assert_same(fused, &plain));
    };
    for shape in [&[50][..], &[9, 12], &[13, 70], &[30, 3], &[9000]] {
        check(|z| vec![fft::ifft(z, ..)], shape, true);
        check(|z| vec![fft::irfft(z, ..)], shape, true);
        check(|z| vec![fft::fft_with(z, 0, FftOptions::default().norm(Norm::Ortho))], shape, true);
    }
    fn unscaled(z: &Array) -> Array {
        fft::irfft_with(z, 0, FftOptions::default().norm(Norm::Forward))
    }
    check(|z| [unscaled(z)].iter().flat_map(|x| [x * 0.3, x.clone()]).collect(), &[9, 12], false);
    check(|z| vec![unscaled(z) * -0.3], &[9, 12], false);
    check(|z| [fft::fft(z, 0)].map(|z| complex(z.real() * 0.3, z.imag() * 0.5)).into(), &[9, 12], false);
    check(|z| [fft::fft(z, 0)].map(|z| complex(z.imag() * 0.3, z.real() * 0.3)).into(), &[9, 12], false);
    check(|z| [fft::fft(z, 0).flip(0)].map(|z| complex(z.real() * 0.3, z.imag() * 0.3)).into(), &[9, 12], false);
}

#[test]
fn a_spectrum_leaves_a_call_without_a_copy() {
    let inner = jit(|x: &Array| fft::rfft(x, ..));
    let text = trace(|x: &Array| inner(x))(&ones([30, 30], F32)).show(Stage::Kernels).unwrap();
    assert!(!text.contains("kernel"), "{text}");
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    for shape in [&[2, 128, 150][..], &[201, 211], &[45_000], &[20, 3, 701]] {
        let x = random(shape, F32, 0);
        assert_same_on_any_threads(|| fft::irfft(&fft::rfft(&x, ..), ..));
    }
}

#[test]
fn an_orthonormal_transform_keeps_the_length() {
    let z = random(&[6, 5], C128, 0);
    let spectrum = fft::fft_with(&z, .., FftOptions::default().norm(Norm::Ortho));
    assert_close(&linalg::norm(&spectrum, ..), &linalg::norm(&z, ..), 1e-14);
}

#[test]
fn other_types_are_promoted_and_empty_batches_pass() {
    assert_eq!([I32, I64, F16].map(|dtype| fft::fft(&ones(4, dtype), 0).dtype()), [C128, C128, C64]);
    assert_eq!(fft::rfft(&ones([0, 4], F32), 1).shape(), [0, 3]);
}

#[test]
fn misuse_names_its_cause() {
    assert_refused(|| fft::rfft(&ones(4, C64), 0), "needs real numbers");
    assert_refused(|| fft::irfft(&ones(1, C64), 0), "lengths of 1 or more");
    assert_refused(|| fft::fft_with(&ones([2, 2], C64), .., FftOptions::default().lengths(4)), "one length each");
}
