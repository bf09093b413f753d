//! Sharing independent work among threads.

use std::sync::{Mutex, PoisonError};

use crate::runtime::{Options, threads};

/// The least work, in rough nanoseconds, that repays handing it to another thread.
const MIN_WORK: usize = 40_000;
/// Having more tasks than threads evens out their loads.
const TASKS_PER_THREAD: usize = 4;

/// So many of our threads, as a routine is lent them.
#[cfg(any(feature = "fft", feature = "linalg"))]
pub(super) struct Team(pub usize);

#[cfg(any(feature = "fft", feature = "linalg"))]
impl Team {
    pub fn current() -> Team {
        Team(Options::current().threads())
    }
}

#[cfg(any(feature = "fft", feature = "linalg"))]
impl tracelift_routines::Threads for Team {
    fn for_each(&self, tasks: usize, run: &(dyn Fn(usize) + Sync)) {
        threads::for_each(tasks, self.0, run);
    }
}

/// The number of tasks into which to cut some rough nanoseconds of work.
pub(super) fn task_count(work: usize) -> usize {
    if work < 2 * MIN_WORK {
        return 1;
    }
    match Options::current().threads() {
        1 => 1,
        threads => (work / MIN_WORK).min(threads * TASKS_PER_THREAD),
    }
}

/// Hands each of `tasks` to `run`, on any thread.
pub(super) fn for_each<T: Send>(tasks: impl IntoIterator<Item = T>, run: impl Fn(T) + Sync) {
    let slots: Vec<_> = tasks.into_iter().map(|task| Mutex::new(Some(task))).collect();
    threads::for_each(slots.len(), Options::current().threads(), &|index| {
        let task = slots[index].lock().unwrap_or_else(PoisonError::into_inner).take();
        run(task.expect("each task runs once"));
    });
}

/// Runs a batch of `count` items, at least 1, that lie one after another in each operand and result. `run` is given
/// the number of items in a stretch of the batch, and their bytes. `work` is the rough nanoseconds for one item.
pub(super) fn for_each_stretch(
    operands: &[&[u8]],
    results: &mut [&mut [u8]],
    count: usize,
    work: usize,
    run: impl Fn(usize, &[&[u8]], &mut [&mut [u8]]) + Sync,
) {
    for_each_stretch_of(count.div_ceil(task_count(count.saturating_mul(work))), operands, results, count, run);
}

/// The same for stretches of a given `length`.
pub(super) fn for_each_stretch_of(
    length: usize,
    operands: &[&[u8]],
    results: &mut [&mut [u8]],
    count: usize,
    run: impl Fn(usize, &[&[u8]], &mut [&mut [u8]]) + Sync,
) {
    if length >= count {
        return run(count, operands, results);
    }
    let stretches = stretches(operands, results, count, length);
    for_each(stretches, |(items, operands, mut results)| run(items, &operands, &mut results));
}

/// Cuts a batch of `count` items into stretches of `length`, or fewer at the end: their sizes, operands and results.
pub(super) fn stretches<'a>(
    operands: &[&'a [u8]],
    results: &'a mut [&mut [u8]],
    count: usize,
    length: usize,
) -> impl Iterator<Item = (usize, Vec<&'a [u8]>, Vec<&'a mut [u8]>)> {
    let mut operands = operands.to_vec();
    let mut results: Vec<&mut [u8]> = results.iter_mut().map(|bytes| &mut **bytes).collect();
    (0..count).step_by(length).map(move |start| {
        let items = length.min(count - start);
        let front = |bytes: usize| ..bytes / (count - start) * items;
        (
            items,
            operands.iter_mut().filter_map(|bytes| bytes.split_off(front(bytes.len()))).collect(),
            results.iter_mut().filter_map(|bytes| bytes.split_off_mut(front(bytes.len()))).collect(),
        )
    })
}
