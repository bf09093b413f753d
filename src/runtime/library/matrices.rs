//! Factorisations and solves of a batch of matrices.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use tracelift_ir::{DType, Linalg, Type};
use tracelift_routines::matrices::{
    Factorisation, Kind, Matrices, Triangle, factorise_small, small_together, with_routines,
};
use tracelift_routines::{Alone, Threads};

use super::sharing::{Team, for_each_stretch_of, stretches, task_count};
use crate::error::Error;
use crate::runtime::Routine;

/// The rough nanoseconds from which a second thread nearly halves the work on one matrix.
const SHARED_WORK: usize = 10_000_000;

pub(super) fn routine(linalg: Linalg, operands: &[&Type]) -> Result<Routine, Error> {
    let (a, last) = (operands[0], operands[operands.len() - 1]);
    let kind = match a.dtype {
        DType::F32 => Kind::F32,
        DType::F64 => Kind::F64,
        DType::C64 => Kind::C64,
        _ => Kind::C128,
    };
    let (batch, [m, n]) = a.shape.split_last_chunk().map(|(batch, size)| (batch, *size)).expect("it is a matrix");
    if linalg == Linalg::Lu && i32::try_from(m).is_err() {
        return Err(Error::Limit { message: format!("lu: {a} has more rows than an i32 can number") });
    }
    let count: usize = batch.iter().product();
    let width = last.shape[last.rank() - 1];
    let work = match linalg {
        Linalg::Schur | Linalg::Eig { .. } => 500 + (n * n).saturating_mul(100 + 2 * n),
        Linalg::Eigh { .. } | Linalg::Svd { .. } => 200 + (m * n).saturating_mul(100 + m.min(n) + width) / 8,
        _ => 200 + (m * n).saturating_mul(m.min(n) + width) / 8,
    };
    // Much of these runs on one thread.
    let is_spectral = matches!(linalg, Linalg::Eigh { .. } | Linalg::Svd { .. } | Linalg::Schur | Linalg::Eig { .. });
    let shares_well = work >= SHARED_WORK && !is_spectral;
    let size = if matches!(linalg, Linalg::Sylvester { .. }) { [m, width] } else { [m, n] };
    let small = match linalg {
        Linalg::Qr { .. } => Some(Factorisation::Qr),
        Linalg::Eigh { .. } => Some(Factorisation::Eigh),
        Linalg::Svd { .. } => Some(Factorisation::Svd),
        _ => None,
    };
    let together = small.map_or(1, |_| small_together(kind, size));
    Ok(Arc::new(move |operands, results| {
        let run = |threads: &dyn Threads, count: usize, operands: &[&[u8]], results: &mut [&mut [u8]]| {
            if small.is_some_and(|what| factorise_small(kind, what, size, operands[0], results)) {
                return;
            }
            with_routines(kind, threads, &mut |routines| {
                for (_, operands, mut results) in stretches(operands, results, count, 1) {
                    apply(routines, linalg, size, &operands, &mut results);
                }
            });
        };
        // Threads share the matrices of a batch if there are enough, and otherwise the work on each.
        let team = Team::current();
        if count == 1 || (shares_well && 2 * count <= team.0) {
            run(&team, count, operands, results);
        } else {
            let length = stretch_length(count, work, together, team.0);
            for_each_stretch_of(length, operands, results, count, |count, operands, results| {
                run(&Alone, count, operands, results)
            });
        }
        Ok(())
    }))
}

/// The matrices of a task: whole groups of those that run `together`, unless each of the `threads` has only one or two.
fn stretch_length(count: usize, work: usize, together: usize, threads: usize) -> usize {
    let length = count.div_ceil(task_count(count.saturating_mul(work)));
    if count > 2 * threads { length.next_multiple_of(together) } else { length }
}

fn apply(routines: &dyn Matrices, linalg: Linalg, size: [usize; 2], operands: &[&[u8]], results: &mut [&mut [u8]]) {
    let n = size[1];
    match (linalg, operands, results) {
        (Linalg::Cholesky, [a], [factor]) => routines.cholesky(n, a, factor),
        (Linalg::Lu, [a], [lu, pivots, rows]) => routines.lu(size, a, lu, cast_slice_mut(pivots), cast_slice_mut(rows)),
        (Linalg::CompletePivots, [a], [rows, columns, sign]) => {
            routines.complete_pivots(n, a, cast_slice_mut(rows), cast_slice_mut(columns), sign);
        }
        (Linalg::Det, [a], [det]) => routines.det(n, a, det),
        (Linalg::LogDet, [a], [sign, log]) => routines.log_det(n, a, sign, log),
        (Linalg::Solve, [a, b], [x]) => routines.solve(n, a, b, x),
        (Linalg::LuSolve { transpose }, [_, lu, rows, b], [x]) => {
            routines.lu_solve(lu, cast_slice(rows), transpose, b, x);
        }
        (Linalg::TriangularSolve { lower, transpose, unit_diagonal }, [a, b], [x]) => {
            routines.triangular_solve(n, Triangle { lower, transpose, unit_diagonal }, a, b, x);
        }
        (Linalg::Qr { .. }, [a], [q, r]) => routines.qr(size, a, q, r),
        (Linalg::Eigh { .. }, [a], [values]) => routines.eigh(n, a, values, None),
        (Linalg::Eigh { .. }, [a], [values, vectors]) => routines.eigh(n, a, values, Some(vectors)),
        (Linalg::Svd { .. }, [a], [values]) => routines.svd(size, a, values, None),
        (Linalg::Svd { .. }, [a], [values, u, vh]) => routines.svd(size, a, values, Some([u, vh])),
        (Linalg::Schur, [a], [t, z]) => routines.schur(n, a, t, z),
        (Linalg::Eig { .. }, [a], [values]) => routines.eig(a, values, None),
        (Linalg::Eig { .. }, [a], [values, vectors]) => routines.eig(a, values, Some(vectors)),
        (Linalg::Sylvester { discrete }, [a, b, c], [x]) => routines.sylvester(size, discrete, [a, b, c], x),
        _ => unreachable!("the type rule has counted the operands and results"),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use tracelift_ir::{Primitive, result_types};

    use super::*;

    /// Counts the tasks that another thread could have taken, and runs the last first.
    struct Backwards(AtomicUsize);

    impl Threads for Backwards {
        fn for_each(&self, tasks: usize, run: &(dyn Fn(usize) + Sync)) {
            self.0.fetch_add(tasks.saturating_sub(1), Ordering::Relaxed);
            (0..tasks).rev().for_each(run);
        }
    }

    #[test]
    fn a_task_fills_the_lanes_with_small_matrices_of_any_type() {
        let length = |kind, size, count| {
            let cut = || stretch_length(count, 1_000_000, small_together(kind, size), 2);
            crate::runtime::Options::current().with_threads(2).scope(cut)
        };
        assert_eq!([Kind::F32, Kind::F64, Kind::C64, Kind::C128].map(|kind| length(kind, [32, 32], 17)), [8, 4, 8, 4]);
        assert_eq!([length(Kind::C64, [32, 32], 4), length(Kind::C64, [41, 41], 17)], [1, 3]);
    }

    #[test]
    fn a_large_matrix_is_cut_into_tasks_that_may_run_in_any_order() {
        let solve = Linalg::TriangularSolve { lower: true, transpose: false, unit_diagonal: false };
        let square = [Linalg::Cholesky, Linalg::Lu, solve, Linalg::Qr { full: false }, Linalg::Eigh { vectors: false }];
        let square = square.into_iter().chain([Linalg::Svd { vectors: false, full: false }]);
        let tall = [Linalg::Qr { full: false }, Linalg::Svd { vectors: true, full: false }];
        let cases = square.map(|linalg| (linalg, [400, 400])).chain(tall.map(|linalg| (linalg, [5000, 9])));
        for (linalg, size @ [m, n]) in cases {
            let element = |i: usize| (i as f64).sqrt().sin() + if i / n == i % n { 500.0 } else { 0.0 };
            let (a, ty) = (Vec::from_iter((0..m * n).map(element)), Type::new(DType::F64, &size));
            let count = 1 + usize::from(linalg == solve);
            let types = result_types(&Primitive::Linalg(linalg), &vec![&ty; count]).unwrap();
            let run = |threads: &dyn Threads| {
                let mut words: Vec<Vec<u64>> = types.iter().map(|ty| vec![0; ty.bytes() / 8]).collect();
                let mut results: Vec<&mut [u8]> = words.iter_mut().map(|words| cast_slice_mut(words)).collect();
                with_routines(Kind::F64, threads, &mut |routines| {
                    apply(routines, linalg, size, &vec![cast_slice(&a); count], &mut results);
                });
                words
            };
            let backwards = Backwards(AtomicUsize::new(0));
            assert!(run(&backwards) == run(&Alone), "{linalg:?}");
            assert!(backwards.0.into_inner() >= 3, "{linalg:?}");
        }
    }
}
