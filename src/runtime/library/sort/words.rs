//! Sorting unsigned words, on one thread or on several.

use std::ops::{BitAnd, BitOr, BitXor, Not};
use std::sync::{Mutex, PoisonError};

use bytemuck::Pod;

use super::network::{Found, Network};
#[cfg(target_arch = "x86_64")]
use super::{filters, lanes::*, quicksort, side_by_side};
use crate::runtime::library::sharing::for_each;

/// The shortest slice that is split for two threads to sort.
const MIN_SPLIT: usize = 1 << 13;
/// The number of words whose median splits a slice between threads.
const SAMPLE: usize = 255;
/// The most keys that are filtered at a time.
pub(super) const CHUNK: usize = 1024;

/// An unsigned integer that can be sorted quickly.
pub(super) trait Word:
    Pod
    + Ord
    + Send
    + Sync
    + Into<u64>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
{
    /// The low bits of `value`.
    fn truncate(value: u64) -> Self;

    fn sort(words: &mut [Self]);

    /// Puts each row of `keys` through a network.
    fn follow(network: &Network, keys: &[Self], found: Found<Self>);

    /// Runs a loop over words, compiled for the sort's vectors.
    fn vectorised<R>(run: impl FnOnce() -> R) -> R;

    /// Moves the words that are below `pivot` to the front, and counts them. There must be 16 vectors of them or more.
    fn partition(words: &mut [Self], pivot: Self) -> usize;

    /// Of up to `CHUNK` keys, counts those below the first bound and those from there through the second, and writes
    /// the positions of the latter.
    fn between(keys: &[Self], bounds: [Self; 2], positions: &mut [Self; CHUNK]) -> [usize; 2];

    /// Copies the words whose class is the one `wanted` to the start of `kept`, and counts them. The rest of `kept` may
    /// be overwritten.
    fn keep(words: &[Self], classes: &[u8], wanted: u8, kept: &mut [Self]) -> usize;
}

/// Evaluates `$vector` with the widest lanes of `$word` that the CPU has, or else `$scalar`.
#[cfg(target_arch = "x86_64")]
macro_rules! widest {
    ($word:ty, |$lanes:ident| $vector:expr, $scalar:expr) => {
        if let Some($lanes) = Avx512::<$word>::detect() {
            $vector
        } else if let Some($lanes) = Avx2::<$word>::detect() {
            $vector
        } else {
            $scalar
        }
    };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! widest {
    ($word:ty, |$lanes:ident| $vector:expr, $scalar:expr) => {
        $scalar
    };
}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Word for $word {
            fn truncate(value: u64) -> Self {
                value as $word
            }

            fn sort(words: &mut [Self]) {
                widest!($word, |lanes| quicksort::sort(lanes, words), words.sort_unstable())
            }

            fn follow(network: &Network, keys: &[Self], found: Found<Self>) {
                widest!($word, |lanes| side_by_side::follow(lanes, network, keys, found), network.follow_row_by_row(keys, found))
            }

            fn vectorised<R>(run: impl FnOnce() -> R) -> R {
                widest!($word, |lanes| lanes.enable(run), run())
            }

            fn partition(words: &mut [Self], pivot: Self) -> usize {
                widest!($word, |lanes| quicksort::partition::<_, false>(lanes, words, pivot), partition(words, pivot))
            }

            fn between(keys: &[Self], bounds: [Self; 2], positions: &mut [Self; CHUNK]) -> [usize; 2] {
                static ALL: [$word; CHUNK] = {
                    let (mut all, mut i) = ([0; CHUNK], 0);
                    while i < CHUNK {
                        (all[i], i) = (i as $word, i + 1);
                    }
                    all
                };
                let [done, below, kept] = widest!($word, |lanes| filters::between(lanes, keys, bounds, &ALL, positions), [0; 3]);
                let rest = &keys[done..];
                let is_inside = rest.iter().map(|&key| bounds[0] <= key && key <= bounds[1]);
                let more = keep(&ALL[done..], is_inside, &mut positions[kept..]);
                [below + rest.iter().filter(|&&key| key < bounds[0]).count(), kept + more]
            }

            fn keep(words: &[Self], classes: &[u8], wanted: u8, kept: &mut [Self]) -> usize {
                let [done, count] = widest!($word, |lanes| filters::keep(lanes, words, classes, wanted, kept), [0; 2]);
                count + keep(&words[done..], classes[done..].iter().map(|&class| class == wanted), &mut kept[count..])
            }
        }
    )*};
}

words!(u32, u64);

/// Moves the words that are below `pivot` to the front, and counts them. No branch depends on a word.
fn partition<W: Word>(words: &mut [W], pivot: W) -> usize {
    (0..words.len()).fold(0, |below, i| {
        words.swap(below, i);
        below + usize::from(words[below] < pivot)
    })
}

/// Copies the elements that are kept to the start of `kept`, and counts them. The rest of `kept` may be overwritten, so
/// that no branch depends on an element.
pub(super) fn keep<T: Copy>(elements: &[T], is_kept: impl Iterator<Item = bool>, kept: &mut [T]) -> usize {
    elements.iter().zip(is_kept).fold(0, |count, (&element, is_kept)| {
        if let Some(slot) = kept.get_mut(count) {
            *slot = element;
        }
        count + usize::from(is_kept)
    })
}

/// Reorders at least `MIN_SPLIT` words so that none in the first part that it returns is above any in the second.
fn split<W: Word>(words: &mut [W]) -> [&mut [W]; 2] {
    let mut sample: [_; SAMPLE] = std::array::from_fn(|i| words[i * (words.len() / SAMPLE)]);
    W::sort(&mut sample);
    let below = W::partition(words, sample[SAMPLE / 2]);
    words.split_at_mut(below).into()
}

/// Calls `visit` with the start and the words of each of `tasks` parts, on any thread.
pub(super) fn in_parts<W: Word>(words: &mut [W], tasks: usize, visit: impl Fn(usize, &mut [W]) + Sync) {
    if tasks == 1 {
        return visit(0, words);
    }
    let length = words.len().div_ceil(tasks);
    for_each(words.chunks_mut(length).enumerate(), |(index, part)| visit(index * length, part));
}

/// Sorts `words` as about `tasks` tasks, and lets `finish` change each part while it is still in the cache.
pub(super) fn sort<W: Word>(words: &mut [W], tasks: usize, finish: impl Fn(&mut [W]) + Sync) {
    let sort_part = |part: &mut [W]| {
        W::sort(part);
        finish(part);
    };
    if tasks == 1 || words.len() < MIN_SPLIT {
        return sort_part(words);
    }
    let mut parts = vec![words];
    for _ in 0..tasks.ilog2() {
        let halves = Mutex::new(Vec::new());
        for_each(parts, |part| {
            if part.len() < MIN_SPLIT {
                return sort_part(part);
            }
            let split = split(part);
            halves.lock().unwrap_or_else(PoisonError::into_inner).extend(split);
        });
        parts = halves.into_inner().unwrap_or_else(PoisonError::into_inner);
    }
    for_each(parts, sort_part);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrambled<W: Word>(length: usize, mask: u64) -> Vec<W> {
        let hash = |i: u64| (i.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (0..length as u64).map(|i| W::truncate(hash(i).rotate_left(17) | !mask)).collect()
    }

    fn check<W: Word + std::fmt::Debug>(length: usize, mask: u64, tasks: usize) {
        let mut words = scrambled::<W>(length, mask);
        let mut expected = words.clone();
        expected.sort_unstable();
        sort(&mut words, tasks, |_| {});
        assert_eq!(words, expected, "{length} words with the mask {mask:x}");
    }

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn every_network_and_every_remainder_of_a_partition_sorts() {
        fn check_lanes<L: Lanes<Word: Word>>(lanes: Option<L>) {
            use std::io::{Write, stderr};
            let Some(lanes) = lanes else {
                // Written past the harness, which would hide it.
                return writeln!(stderr(), "NOT RUN: this CPU cannot sort with {}", std::any::type_name::<L>())
                    .unwrap();
            };
            for (length, mask) in (0..400).flat_map(|length| [(length, u64::MAX), (length, 1 << 63 | 1 << 31 | 1)]) {
                let mut words = scrambled::<L::Word>(length, mask);
                let mut expected = words.clone();
                expected.sort_unstable();
                quicksort::sort(lanes, &mut words);
                assert!(words == expected, "{length} words in {} lanes with the mask {mask:x}", L::COUNT);
            }
        }
        check_lanes(Avx2::<u32>::detect());
        check_lanes(Avx2::<u64>::detect());
        check_lanes(Avx512::<u32>::detect());
        check_lanes(Avx512::<u64>::detect());
    }

    #[test]
    fn repeated_words_sort_on_any_number_of_threads() {
        for (mask, tasks) in [(0, 4), (1, 1), (7, 8), (u64::MAX, 3)] {
            check::<u32>(20_001, mask, tasks);
            check::<u64>(20_001, mask, tasks);
        }
    }

    #[test]
    fn the_portable_partition_parts_the_words_at_the_pivot() {
        let mut words = [5u32, 1, 7, 3, 3, 0, 9];
        assert_eq!(partition(&mut words, 5), 4);
        assert!(words[..4].iter().all(|&word| word < 5) && words[4..].iter().all(|&word| word >= 5));
    }
}
