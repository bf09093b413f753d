//! Factorisations of small matrices, several at a time, one in each lane of the vectors.
//!
//! Alone, such a matrix has short columns, and waits for one square root after another. A matrix that has no company
//! takes the same steps, with vectors down its columns. Its size chooses this method, not its batch, so it has the same
//! factors in any. One that is not finite, or whose iteration stalls, is left to the general routine.

mod entries;
mod iteration;
mod numbers;
mod reductions;
mod work;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use numbers::{Float, Lanes, Number, One};
use work::Work;

use super::element::Element;
use super::{Kind, matrix, qr, spectral};
use crate::Alone;
use crate::slots::{Real, Unit};

/// The most elements of a matrix. Up to here, one alone takes about as long as in the general routine, or less.
const MOST_ELEMENTS: usize = 1600;
/// The most rows or columns, which keeps the chain of a sum short.
const LONGEST_SIDE: usize = 128;
/// Above so many elements, the bases of two matrices are found sooner one after the other than with the other lanes idle.
const TWO_ALONE: usize = 1024;

/// The factorisations that [`factorise_small`] has. Their results are those of [`Matrices`](super::Matrices).
#[derive(Clone, Copy, Debug)]
pub enum Factorisation {
    /// `q`, which may be empty, and `r`.
    Qr,
    /// The values, and perhaps the vectors.
    Eigh,
    /// The values, and perhaps `u` and `vᴴ`.
    Svd,
}

/// How many matrices of a size [`factorise_small`] takes at a time. That is 1 unless they are small.
pub fn small_together(kind: Kind, [m, n]: [usize; 2]) -> usize {
    match kind {
        _ if m.max(n) > LONGEST_SIDE || m * n > MOST_ELEMENTS => 1,
        Kind::F32 | Kind::C64 => f32::LANES,
        Kind::F64 | Kind::C128 => f64::LANES,
    }
}

/// Factorises each of some consecutive matrices, unless they are not small. Says whether it did.
#[inline(never)]
pub fn factorise_small(
    kind: Kind,
    what: Factorisation,
    [m, n]: [usize; 2],
    a: &[u8],
    results: &mut [&mut [u8]],
) -> bool {
    match kind {
        _ if a.is_empty() || small_together(kind, [m, n]) == 1 => false,
        Kind::F32 => factorise::<f32, 1>(what, [m, n], cast_slice(a), results),
        Kind::F64 => factorise::<f64, 1>(what, [m, n], cast_slice(a), results),
        Kind::C64 => factorise::<f32, 2>(what, [m, n], cast_slice(a), results),
        Kind::C128 => factorise::<f64, 2>(what, [m, n], cast_slice(a), results),
    }
}

/// The parts of the results for one matrix. Those that are not wanted are empty.
type Results<'a, T> = [&'a mut [T]; 3];

/// Does [`factorise_small`] for entries of `P` parts, unless the CPU lacks the vectors.
fn factorise<T: Float, const P: usize>(
    what: Factorisation,
    size @ [m, n]: [usize; 2],
    a: &[T],
    results: &mut [&mut [u8]],
) -> bool
where
    One<T>: Number<Float = T>,
{
    let Some(unit) = Unit::new() else { return false };
    let (a, _) = a.as_chunks::<P>();
    let (count, mut results) = (a.len() / (m * n), results.iter_mut());
    let mut results: Results<'_, T> = [(); 3].map(|()| match results.next() {
        Some(bytes) if !bytes.is_empty() => cast_slice_mut(bytes),
        _ => &mut [],
    });
    let (sizes, left) = (results.each_ref().map(|result| result.len() / count), count % T::LANES);
    let alone = if left == 1 || (left == 2 && m * n > TWO_ALONE && sizes[1] > 0) { left } else { 0 };
    let (together, alone) = a.split_at((count - alone) * m * n);
    in_groups::<Lanes<T>, P>(unit, what, size, together, sizes, &mut results);
    in_groups::<One<T>, P>(unit, what, size, alone, sizes, &mut results);
    true
}

/// Factorises some matrices, and takes their results, of these `sizes`, from the start of the `rest`.
fn in_groups<N: Number, const P: usize>(
    unit: Unit<N::Float>,
    what: Factorisation,
    size @ [m, n]: [usize; 2],
    a: &[[N::Float; P]],
    sizes: [usize; 3],
    rest: &mut Results<'_, N::Float>,
) {
    if a.is_empty() {
        return;
    }
    let [first, second, third] = sizes.map(|parts| parts / P);
    let mut work: Work<N, P> = match what {
        Factorisation::Qr => Work::new(unit, size, [first / m, 0]),
        Factorisation::Eigh => Work::new(unit, size, [second / m, 0]),
        Factorisation::Svd if m < n => Work::new(unit, [n, m], [third / n, second / m]),
        Factorisation::Svd => Work::new(unit, size, [second / m, third / n]),
    };
    for group in a.chunks(N::LANES * m * n) {
        work.clear();
        let mut are_finite = [false; 8];
        for (lane, a) in group.chunks(m * n).enumerate() {
            are_finite[lane] = work.load(what, lane, a, size).is_some();
        }
        let failed = work.run(what);
        for (lane, a) in group.chunks(m * n).enumerate() {
            let results = [0, 1, 2].map(|i| rest[i].split_off_mut(..sizes[i]).expect("each matrix has its share"));
            let is_left = !are_finite[lane] || failed.get(lane) != Zeroable::zeroed();
            match what {
                _ if is_left && P == 1 => in_general::<_, N::Float>(what, a.as_flattened(), size, results),
                _ if is_left => in_general::<_, <N::Float as Element>::Complex>(what, a.as_flattened(), size, results),
                Factorisation::Qr => work.write_qr(lane, results),
                Factorisation::Eigh => work.write_eigh(lane, results),
                Factorisation::Svd => work.write_svd(lane, m < n, results),
            }
        }
    }
}

/// Hands the parts of a matrix of `E`s to the general routine.
fn in_general<T: Float, E: Element>(what: Factorisation, a: &[T], size: [usize; 2], results: Results<'_, T>) {
    let ([first, second, third], a) = (results, cast_slice::<T, E>(a));
    let [second, third] = [second, third].map(cast_slice_mut);
    let (matrix, has_vectors) = (matrix(a, size), !second.is_empty());
    match what {
        Factorisation::Qr => qr::qr(&Alone, a, size, cast_slice_mut(first), second),
        Factorisation::Eigh => spectral::eigh(&Alone, matrix, cast_slice_mut(first), has_vectors.then_some(second)),
        Factorisation::Svd => {
            spectral::svd(&Alone, matrix, cast_slice_mut(first), has_vectors.then_some([second, third]));
        }
    }
}
