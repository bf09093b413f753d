//! Factorisations of small real matrices, several at a time, one in each lane of the vectors.
//!
//! Alone, such a matrix has short columns, and waits for one square root after another. A matrix that has no company
//! takes the same steps, with vectors down its columns. Its size chooses this method, not its batch, so it has the same
//! factors in any. One that is not finite, or whose iteration stalls, is left to the general routine.

mod iteration;
mod numbers;
mod reductions;
mod work;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use numbers::{Float, Lanes, Number, One};
use work::Work;

use super::{Kind, matrix, qr, spectral};
use crate::Alone;
use crate::slots::Unit;

/// The most elements of a matrix. Up to here, one alone takes no longer than in the general routine.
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

/// Factorises each of some consecutive matrices, unless they are not small and real. Says whether it did.
#[inline(never)]
pub fn factorise_small(
    kind: Kind,
    what: Factorisation,
    [m, n]: [usize; 2],
    a: &[u8],
    results: &mut [&mut [u8]],
) -> bool {
    match kind {
        _ if a.is_empty() || m * n > MOST_ELEMENTS || m.max(n) > LONGEST_SIDE => false,
        Kind::F32 => Unit::<f32>::new().map(|unit| factorise(unit, what, [m, n], cast_slice(a), results)).is_some(),
        Kind::F64 => Unit::<f64>::new().map(|unit| factorise(unit, what, [m, n], cast_slice(a), results)).is_some(),
        Kind::C64 | Kind::C128 => false,
    }
}

/// The results for one matrix. Those that are not wanted are empty.
type Results<'a, T> = [&'a mut [T]; 3];

fn factorise<T: Float>(
    unit: Unit<T>,
    what: Factorisation,
    size @ [m, n]: [usize; 2],
    a: &[T],
    results: &mut [&mut [u8]],
) where
    One<T>: Number<Float = T>,
{
    let (count, mut results) = (a.len() / (m * n), results.iter_mut());
    let mut results: Results<'_, T> = [(); 3].map(|()| match results.next() {
        Some(bytes) if !bytes.is_empty() => cast_slice_mut(bytes),
        _ => &mut [],
    });
    let (sizes, left) = (results.each_ref().map(|result| result.len() / count), count % T::LANES);
    let alone = if left == 1 || (left == 2 && m * n > TWO_ALONE && sizes[1] > 0) { left } else { 0 };
    let (together, alone) = a.split_at((count - alone) * m * n);
    in_groups::<Lanes<T>>(unit, what, size, together, sizes, &mut results);
    in_groups::<One<T>>(unit, what, size, alone, sizes, &mut results);
}

/// Factorises some matrices, and takes their results, of these `sizes`, from the start of the `rest`.
fn in_groups<N: Number>(
    unit: Unit<N::Float>,
    what: Factorisation,
    size @ [m, n]: [usize; 2],
    a: &[N::Float],
    sizes: [usize; 3],
    rest: &mut Results<'_, N::Float>,
) {
    if a.is_empty() {
        return;
    }
    let mut work: Work<N> = match what {
        Factorisation::Qr => Work::new(unit, size, [sizes[0] / m, 0]),
        Factorisation::Eigh => Work::new(unit, size, [sizes[1] / m, 0]),
        Factorisation::Svd if m < n => Work::new(unit, [n, m], [sizes[2] / n, sizes[1] / m]),
        Factorisation::Svd => Work::new(unit, size, [sizes[1] / m, sizes[2] / n]),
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
            match what {
                _ if !are_finite[lane] || failed.get(lane) != Zeroable::zeroed() => in_general(what, a, size, results),
                Factorisation::Qr => work.write_qr(lane, results),
                Factorisation::Eigh => work.write_eigh(lane, results),
                Factorisation::Svd => work.write_svd(lane, m < n, results),
            }
        }
    }
}

fn in_general<T: Float>(what: Factorisation, a: &[T], size: [usize; 2], [first, second, third]: Results<'_, T>) {
    let has_vectors = !second.is_empty();
    match what {
        Factorisation::Qr => qr::qr(&Alone, a, size, first, second),
        Factorisation::Eigh => spectral::eigh(&Alone, matrix(a, size), first, has_vectors.then_some(second)),
        Factorisation::Svd => spectral::svd(&Alone, matrix(a, size), first, has_vectors.then_some([second, third])),
    }
}
