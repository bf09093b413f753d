//! The forms of shapes and axes, and movement at its edges.

use tracelift::prelude::*;

use super::{assert_same, counting, floats, ints};

#[test]
fn shapes_and_axes_come_in_many_forms() {
    let (x, n) = (counting(&[2, 3, 4]), 4usize);
    assert_eq!(x.reshape((n, -1)).shape(), [4, 6]);
    assert_eq!(x.reshape(-1).shape(), [24]);
    assert_eq!(x.reshape(vec![n, 6]).shape(), [4, 6]);
    assert_eq!(zeros(x.shape(), F32).sum(1..x.ndim()).shape(), [2]);
    assert_eq!(x.max(Keep([0, -1])).shape(), [1, 3, 1]);
    assert_eq!(x.min(Keep(..)).shape(), [1, 1, 1]);
    assert_eq!((zeros([], F32).ndim(), ones((), F32).ndim()), (0, 0));
    assert_eq!((x.t().shape(), x.mt().shape()), (&[4, 3, 2][..], &[2, 4, 3][..]));
}

#[test]
fn padding_extends_by_any_width() {
    for size in 1..5i64 {
        let x = counting(&[size as usize]);
        for (low, high) in [(0, 1), (2, 0), (size - 1, size), (size, size + 1), (11, 14)] {
            let mirrored = |i: i64, period: i64, back: i64| i.rem_euclid(period).min(back - i.rem_euclid(period));
            let sources: [(PadMode, &dyn Fn(i64) -> i64); 4] = [
                (PadMode::Edge, &|i| i.clamp(0, size - 1)),
                (PadMode::Wrap, &|i| i.rem_euclid(size)),
                (PadMode::Reflect, &|i| mirrored(i, (2 * size - 2).max(1), 2 * size - 2)),
                (PadMode::Symmetric, &|i| mirrored(i, 2 * size, 2 * size - 1)),
            ];
            for (mode, source) in sources {
                let expected: Vec<_> = (-low..size + high).map(source).collect();
                assert_eq!(ints(&x.pad_with([(low, high)], mode)), expected, "{mode:?} {size} {low} {high}");
            }
        }
    }
}

#[test]
fn diagonals_at_any_offset() {
    let x = counting(&[3, 4]);
    for k in [isize::MIN, -3, -2, 0, 1, 3, 4, isize::MAX] {
        let on_it = |i: &i64| i % 4 - i / 4 == k as i64;
        assert_eq!(ints(&x.diag(k)), (0..12).filter(on_it).collect::<Vec<_>>());
        assert_same(&(x.tril(k) + x.triu(k) - &x), &(&x * eye_offset(3, 4, k, I32)));
    }
    assert_eq!(ints(&array([1, 2]).diag(-1)), [0, 0, 0, 1, 0, 0, 0, 2, 0]);
}

#[test]
fn pieces_and_copies() {
    let x = counting(&[5]);
    assert_eq!(x.split_at([-4, 9], 0).iter().map(Array::size).collect::<Vec<_>>(), [1, 4, 0]);
    assert_eq!(ints(&x.repeat([0, 2, 0, 1, 0], 0)), [1, 1, 3]);
    assert_eq!(ints(&x.roll(-6, 0)), [1, 2, 3, 4, 0]);
    assert_eq!(floats(&stack([1.5, 2.0], 0)), [1.5, 2.0]);
    assert_eq!(floats(&linspace(0.1, 0.7, 3, F64)).last(), Some(&0.7));
}
