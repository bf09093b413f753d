//! Sharing transforms among threads. Each sequence is rounded alike wherever the cuts fall.

use std::mem;
use std::sync::{Mutex, PoisonError};

use crate::threads::{Alone, Threads, share};

/// The columns of a band whose rows take only a few cache lines.
const NARROW_BAND: usize = 24;

/// Some threads, and the number of tasks that is worth making for them.
#[derive(Clone, Copy)]
pub struct Crew<'a> {
    /// They run the tasks.
    pub threads: &'a dyn Threads,
    /// How many they are.
    pub members: usize,
    /// At least 1.
    pub tasks: usize,
}

impl Crew<'_> {
    pub(super) const ALONE: Crew<'static> = Crew { threads: &Alone, members: 1, tasks: 1 };

    /// How many of `count` things a task takes, as a multiple of `unit`.
    pub(super) fn share_of(self, count: usize, unit: usize) -> usize {
        count.div_ceil(self.tasks).next_multiple_of(unit)
    }

    /// How many of `width` columns a task takes, as a multiple of `lanes`. Neighbouring bands share cache lines, so
    /// a narrow matrix is cut no more often than there are threads.
    pub(super) fn band(self, width: usize, lanes: usize) -> usize {
        Crew { tasks: self.tasks.min(self.members.max(width / NARROW_BAND)), ..self }.share_of(width, lanes)
    }

    /// Hands each of `tasks` to `run`, with its number.
    pub(super) fn share<T: Send>(self, tasks: Vec<T>, run: &(dyn Fn(usize, T) + Sync)) {
        share(self.threads, tasks, run);
    }

    /// Cuts the rows of a matrix, of `width` numbers, into bands of `band`. Hands `run` the start of each, and its rows.
    ///
    /// Listing the rows of all bands would keep the other threads waiting. So the matrix is only cut into a wide band for
    /// each thread here, and a task takes its own from the left of one.
    pub(super) fn bands<T: Send>(self, matrix: &mut [T], width: usize, band: usize, run: Band<'_, T>) {
        let tasks = width.div_ceil(band);
        let together = tasks.div_ceil(self.members);
        let mut rest = Vec::from_iter(matrix.chunks_exact_mut(width));
        let starts = (0..width).step_by(together * band);
        let wide = Vec::from_iter(starts.map(|start| Mutex::new((start, take_left(&mut rest, together * band)))));
        self.threads.for_each(tasks, &|task| {
            let (start, mut rows) = {
                let (start, rest) = &mut *wide[task / together].lock().unwrap_or_else(PoisonError::into_inner);
                (mem::replace(start, *start + band), take_left(rest, band))
            };
            run(start, &mut rows);
        });
    }

    /// Shares out some items that take `sizes` of the input and of the output. The input may be empty.
    pub(super) fn stretches<T: Send + Sync>(
        self,
        input: &[T],
        output: &mut [T],
        sizes: [usize; 2],
        run: Stretch<'_, T>,
    ) {
        if self.tasks == 1 {
            return run(input, output);
        }
        let count = self.share_of(output.len().div_ceil(sizes[1]), 1);
        self.share(output.chunks_mut(count * sizes[1]).collect(), &|task, output| {
            run(input.chunks(count * sizes[0]).nth(task).unwrap_or_default(), output);
        });
    }
}

/// Takes up to `count` numbers from the start of each of some equal rows.
fn take_left<'a, T>(rows: &mut Vec<&'a mut [T]>, count: usize) -> Vec<&'a mut [T]> {
    if rows[0].len() <= count {
        return mem::take(rows);
    }
    rows.iter_mut().map(|row| row.split_off_mut(..count).expect("the rows are equal")).collect()
}

type Band<'a, T> = &'a (dyn Fn(usize, &mut [&mut [T]]) + Sync);
type Stretch<'a, T> = &'a (dyn Fn(&[T], &mut [T]) + Sync);
