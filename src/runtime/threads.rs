//! Sharing tasks between the calling thread and a pool of our own.
//!
//! The caller never waits inside rayon: were it a worker of the user's pool, it would run their other tasks in the
//! middle of our trace. It posts a job to its [`Team`], does as much of it as it can, and waits only for helpers that
//! are in the middle of a task. Helpers linger after a job, so a program with many kernels, or a tight loop of calls,
//! wakes them once. Between calls they wait no longer than the calls have lasted.
//!
//! A cache line can take a quarter of a microsecond to pass between two cores, and a brief kernel only a few. So all that a
//! helper needs to hear of a job, and to say of it, is in the one line of its [`Seat`].

use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::mem;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::StandardMode;

/// How long an idle helper waits for the next job: a few times what it costs to wake one.
const LINGER: Duration = Duration::from_micros(300);
/// How long it waits for the next call after the briefest: about what the caller does between two of a loop.
const GRACE: Duration = Duration::from_micros(10);
/// How many times a waiting thread looks before it offers its core to others.
const SPINS: usize = 200;

thread_local! {
    static TEAM: Cell<Option<Arc<Team>>> = const { Cell::new(None) };
    static LAST_ORDER: Cell<Order> = const { Cell::new(Order::Ascending) };
}

/// The order in which the tasks of one thread's share are begun.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    Ascending,
    Descending,
}

impl Order {
    /// The opposite of what this gave the thread last time, if some share has several tasks.
    ///
    /// A kernel mostly reads the rows that the one before it read or wrote. If they outgrow a cache, it holds only the last of
    /// them, and going through them in the same order would evict each just before it is needed.
    pub fn alternating(tasks: usize, threads: usize) -> Order {
        if tasks <= threads {
            return Order::Ascending;
        }
        LAST_ORDER.set(if LAST_ORDER.get() == Order::Ascending { Order::Descending } else { Order::Ascending });
        LAST_ORDER.get()
    }

    /// The last of some tasks.
    fn last(self, tasks: Range<usize>) -> usize {
        if self == Order::Ascending { tasks.end - 1 } else { tasks.start }
    }

    /// The task that comes so many places before `last`.
    fn before(self, last: usize, places: usize) -> usize {
        if self == Order::Ascending { last - places } else { last + places }
    }
}

/// What a job's tasks are given by value, which spares a helper fetching it from the caller's stack.
pub(crate) type Words = [usize; 4];

/// Does one task, from a seat, the task's number and the job's words.
pub(crate) type Task<'a> = dyn Fn(usize, usize, Words) + Sync + 'a;

/// Runs `f(task)` for every task below `tasks`, on up to `threads` threads.
pub(crate) fn for_each(tasks: usize, threads: usize, f: &(dyn Fn(usize) + Sync)) {
    for_each_seated(tasks, threads, Order::Ascending, [0; 4], &|_, task, _| f(task));
}

/// Runs `f(seat, task, words)` for every task. Calls that overlap in time have different seats, all below `threads`.
pub(crate) fn for_each_seated(tasks: usize, threads: usize, order: Order, words: Words, f: &Task) {
    if threads <= 1 || !(2..=i32::MAX as usize).contains(&tasks) {
        return (0..tasks).rev().for_each(|places| f(0, order.before(order.last(0..tasks), places), words));
    }
    let kept = TEAM.try_with(Cell::take).ok().flatten().filter(|team| team.seats.len() == threads);
    let team = kept.unwrap_or_else(|| Arc::new(Team::new(threads)));
    team.run(tasks, order, words, f);
    let panic = team.panic.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    // This fails only while the thread is ending, when there is no use in keeping the team.
    let _ = TEAM.try_with(|slot| slot.set(Some(team)));
    if let Some(payload) = panic {
        panic::resume_unwind(payload);
    }
}

/// Tells this thread's helpers that its call has ended, so that no job may come for long.
pub(crate) fn end_call() {
    let _ = TEAM.try_with(|slot| slot.set(slot.take().inspect(|team| team.is_in_call.0.store(false, Relaxed))));
}

/// How long a helper may yet wait between calls. It earns that time during calls.
struct Patience(Duration);

impl Patience {
    /// Notes that some time has passed, and says whether to wait on.
    fn lasts(&mut self, time: Duration, is_in_call: bool) -> bool {
        self.0 = if is_in_call { (self.0 + time).min(LINGER) } else { self.0.saturating_sub(time) };
        !self.0.is_zero()
    }
}

/// A value that shares its cache line, and the one that is fetched with it, with no other.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

/// One seat's share of a job.
#[derive(Clone, Copy)]
struct Share {
    f: *const Task<'static>,
    words: Words,
    order: Order,
    /// The task that is begun last.
    last: u32,
}

/// Where a thread finds its tasks. A seat gets the same share of each job, so that its data stays in that core's cache.
struct Seat {
    share: UnsafeCell<Share>,
    /// The tasks that no thread has claimed. A claim that finds none takes it below 0.
    unclaimed: AtomicI32,
    /// The tasks that have not been reported done.
    unfinished: AtomicI32,
}

const _: () = assert!(size_of::<Seat>() <= 64, "a seat is one cache line");

// SAFETY: the share is written only while no task is unfinished, and read only by a thread that has claimed one and not yet
// reported it. Its function is `Sync`.
unsafe impl Sync for Seat {}
// SAFETY: likewise.
unsafe impl Send for Seat {}

/// A calling thread, in seat 0, and its helpers.
struct Team {
    seats: Box<[Apart<Seat>]>,
    /// Whether each seat has a helper.
    occupied: Box<[AtomicBool]>,
    /// Whether the call that posted the last job is still running.
    is_in_call: Apart<AtomicBool>,
    /// Whether some seat has several tasks of the last job, so that a helper who is done may find more.
    is_long: Apart<AtomicBool>,
    panic: Apart<Mutex<Option<Box<dyn Any + Send>>>>,
}

impl Team {
    fn new(threads: usize) -> Team {
        let seat = |_| {
            let share = UnsafeCell::new(Share { f: &|_, _, _| (), words: [0; 4], order: Order::Ascending, last: 0 });
            Apart(Seat { share, unclaimed: 0.into(), unfinished: 0.into() })
        };
        let (seats, occupied) = ((0..threads).map(seat).collect(), (0..threads).map(|_| false.into()).collect());
        let (is_in_call, is_long, panic) = Default::default();
        Team { seats, occupied, is_in_call, is_long, panic }
    }

    fn run(self: &Arc<Team>, tasks: usize, order: Order, words: Words, f: &Task) {
        let seats = &self.seats[..tasks.min(self.seats.len())];
        // A line that is only read stays in every cache.
        for (Apart(flag), value) in [(&self.is_in_call, true), (&self.is_long, tasks > seats.len())] {
            if flag.load(Relaxed) != value {
                flag.store(value, Relaxed);
            }
        }
        // SAFETY: this changes only the lifetime, and no task is begun once this function has seen them all finished.
        let f = unsafe { mem::transmute::<*const Task, *const Task<'static>>(f) };
        let boundary = |seat: usize| (seat * tasks).div_ceil(seats.len());
        for (number, Apart(seat)) in seats.iter().enumerate().rev() {
            let share = boundary(number)..boundary(number + 1);
            let (count, last) = (share.len() as i32, order.last(share) as u32);
            // SAFETY: the last job left no task unfinished, and only this thread posts jobs.
            unsafe { *seat.share.get() = Share { f, words, order, last } };
            seat.unfinished.store(count, Relaxed);
            seat.unclaimed.store(count, Release);
        }
        // The helpers hold `f` now, so this must not unwind before they are done.
        self.guard(|| (1..seats.len()).for_each(|number| self.fill(number)));
        seats.iter().for_each(|Apart(seat)| self.work(seat, 0));
        for Apart(seat) in seats {
            while !spin_until(|| seat.unfinished.load(Acquire) == 0) {}
        }
    }

    /// Calls a helper to a seat that has none.
    fn fill(self: &Arc<Team>, seat: usize) {
        if !self.occupied[seat].load(Acquire)
            && let Some(pool) = pool(self.seats.len() - 1)
        {
            self.occupied[seat].store(true, Relaxed);
            let team = Arc::clone(self);
            pool.spawn(move || team.help(seat));
        }
    }

    fn help(&self, number: usize) {
        // A thread starts in the mode of the one that started it.
        StandardMode::adopt();
        let (mut patience, mut noted) = (Patience(GRACE), Instant::now());
        let (before, after) = self.seats.split_at(number);
        let Apart(own) = &after[0];
        loop {
            self.work(own, number);
            if self.is_long.0.load(Relaxed) {
                after[1..].iter().chain(before).for_each(|Apart(other)| self.work(other, number));
            }
            let idle = Instant::now();
            patience.lasts(idle - mem::replace(&mut noted, idle), true);
            while !spin_until(|| own.unclaimed.load(Relaxed) > 0) {
                let now = Instant::now();
                let time = now - mem::replace(&mut noted, now);
                if !patience.lasts(time, self.is_in_call.0.load(Relaxed)) || now - idle > LINGER {
                    return self.occupied[number].store(false, Release);
                }
            }
        }
    }

    /// Does those tasks of a seat that no other thread has begun, as the thread of the seat `number`.
    fn work(&self, seat: &Seat, number: usize) {
        let mut done = 0;
        while seat.unclaimed.load(Relaxed) > 0
            && let left @ 1.. = seat.unclaimed.fetch_sub(1, Acquire)
        {
            // SAFETY: a task is claimed and not reported, so the job is still open, and its share stays as it was posted.
            let Share { f, words, order, last } = unsafe { *seat.share.get() };
            // SAFETY: likewise, `run` has not returned, so its function is alive.
            self.guard(|| unsafe { (*f)(number, order.before(last as usize, left as usize - 1), words) });
            done += 1;
        }
        if done > 0 {
            seat.unfinished.fetch_sub(done, Release);
        }
    }

    /// Keeps a panic for the caller.
    fn guard(&self, work: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
            *self.panic.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(payload);
        }
    }
}

/// Waits a microsecond or so for `done`, and then yields if that was in vain.
fn spin_until(done: impl Fn() -> bool) -> bool {
    for _ in 0..SPINS {
        if done() {
            return true;
        }
        std::hint::spin_loop();
    }
    std::thread::yield_now();
    false
}

/// The pool, with at least `helpers` threads. If the system gives none, callers do all the work themselves.
fn pool(helpers: usize) -> Option<Arc<ThreadPool>> {
    static POOL: Mutex<Option<Arc<ThreadPool>>> = Mutex::new(None);
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if pool.as_ref().is_none_or(|pool| pool.current_num_threads() < helpers) {
        let builder = ThreadPoolBuilder::new().num_threads(helpers).thread_name(|number| format!("tracelift-{number}"));
        *pool = builder.build().ok().map(Arc::new).or(pool.take());
    }
    pool.clone()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    #[test]
    fn every_task_runs_once_and_no_seat_is_shared() {
        for (tasks, threads) in [(0, 2), (1, 3), (2, 2), (5, 7), (1000, 2), (1000, 3), (64, 7)] {
            let runs: Vec<_> = (0..tasks).map(|_| AtomicUsize::new(0)).collect();
            let seats: Vec<_> = (0..threads).map(|_| AtomicBool::new(false)).collect();
            for _ in 0..20 {
                for_each_seated(
                    tasks,
                    threads,
                    Order::alternating(tasks, threads),
                    [tasks, 1, 2, 3],
                    &|seat, task, words| {
                        assert_eq!(words, [tasks, 1, 2, 3]);
                        assert!(!seats[seat].swap(true, SeqCst));
                        runs[task].fetch_add(1, SeqCst);
                        seats[seat].store(false, SeqCst);
                    },
                );
            }
            assert!(runs.iter().all(|count| count.load(SeqCst) == 20));
        }
    }

    #[test]
    fn a_job_begins_where_the_last_one_ended() {
        let begun = Mutex::new(Vec::new());
        for tasks in [3, 1, 3, 2] {
            for_each_seated(tasks, 1, Order::alternating(tasks, 1), [0; 4], &|_, task, _| {
                begun.lock().unwrap().push(task)
            });
        }
        assert_eq!(begun.into_inner().unwrap(), [2, 1, 0, 0, 0, 1, 2, 1, 0]);
    }

    #[test]
    fn a_helper_waits_between_calls_for_as_long_as_they_last() {
        let [call, tick] = [50, 5].map(Duration::from_micros);
        let wait_after = |calls: u32| {
            let mut patience = Patience(GRACE);
            patience.lasts(calls * call, true);
            (1_u32..).find(|_| !patience.lasts(tick, false)).unwrap() * tick
        };
        assert_eq!([0, 1, 1000].map(wait_after), [GRACE, GRACE + call, LINGER]);
    }

    #[test]
    fn helpers_learn_when_a_call_ends() {
        for_each(2, 2, &|_| ());
        let team = TEAM.take().unwrap();
        TEAM.set(Some(team.clone()));
        assert!(team.is_in_call.0.load(Relaxed));
        end_call();
        assert!(!team.is_in_call.0.load(Relaxed));
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_team_survives() {
        assert!(panic::catch_unwind(|| for_each(8, 2, &|task| assert_ne!(task, 7))).is_err());
        let total = AtomicUsize::new(0);
        for_each(8, 2, &|task| _ = total.fetch_add(task, SeqCst));
        assert_eq!(total.into_inner(), 28);
    }
}
