//! Sorting networks for many short rows.
//!
//! A network makes the same exchanges whatever the keys are, so a vector of rows can follow it together. It is a list, made
//! for one length, and a selection leaves out the exchanges that cannot reach its ranks.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice};
use smallvec::{SmallVec, smallvec};

use super::CACHED;
use super::keys::{Bits, Keys, Order};
use super::words::Word;

/// Fewer rows would leave most lanes idle. A long network needs more, to repay making it.
const FEWEST_ROWS: usize = 8;
/// The rows of the widest vector.
const LANES: usize = 16;

/// What is wanted of each row, and where it goes.
pub(super) enum Found<'a, W> {
    /// Its keys in order.
    Keys(&'a mut [W]),
    /// The positions that a stable sort would put at some ranks.
    Positions { ranks: &'a [usize], positions: &'a mut [W] },
}

/// Pairs of places in a row, which are put in order one after another: the lesser key goes to the first.
pub(super) struct Network {
    pub length: usize,
    pub pairs: Vec<[u16; 2]>,
}

impl Network {
    /// Whether `count` rows are enough for a network, and no longer than `longest`.
    pub fn suits(count: usize, length: usize, longest: u16) -> bool {
        count >= FEWEST_ROWS.max(length / 4) && length <= longest.into()
    }

    /// A network that puts the right keys at some ranks: a merge sort, whose runs are cut off after the last of those.
    pub fn new(length: usize, ranks: &[usize]) -> Network {
        let reach = |rank: fn(usize, usize) -> usize| ranks.iter().map(|&own| rank(own, length) + 1).max().unwrap_or(0);
        let (from_start, from_end) = (reach(|rank, _| rank), reach(|rank, length| length - 1 - rank));
        let mut pairs = Vec::new();
        let sorted = merge_sort(0..length as u16, from_start.min(from_end), &mut pairs);

        // The order of the keys at the start is of no matter, so the places can be renamed to those of their ranks.
        let mut names = vec![None; length];
        sorted.iter().zip(0..).for_each(|(&place, rank)| names[usize::from(place)] = Some(rank));
        let mut others = sorted.len() as u16..;
        let names = Vec::from_iter(names.into_iter().filter_map(|name| name.or_else(|| others.next())));
        for pair in &mut pairs {
            let ([low, high], last) = (pair.map(|place| names[usize::from(place)]), length as u16 - 1);
            *pair = if from_start <= from_end { [low, high] } else { [last - high, last - low] };
        }

        // Going backwards, an exchange is needed if either of its places is.
        let mut is_needed = vec![false; length];
        ranks.iter().for_each(|&rank| is_needed[rank] = true);
        pairs.reverse();
        pairs.retain(|pair| {
            let [low, high] = pair.map(usize::from);
            let counts = is_needed[low] || is_needed[high];
            (is_needed[low], is_needed[high]) = (counts, counts);
            counts
        });

        // Each goes as early as it can, so that neighbours in the list seldom wait for each other.
        let mut depths = vec![0; length];
        let mut rounds = Vec::from_iter(pairs.into_iter().rev().map(|pair| {
            let [low, high] = pair.map(usize::from);
            let depth = u16::max(depths[low], depths[high]) + 1;
            (depths[low], depths[high]) = (depth, depth);
            (depth, pair)
        }));
        rounds.sort_by_key(|&(depth, _)| depth);
        Network { length, pairs: rounds.into_iter().map(|(_, pair)| pair).collect() }
    }

    /// The rough nanoseconds that finding positions takes for one row.
    pub fn work(&self) -> usize {
        self.length / 2 + self.pairs.len() / 3
    }

    /// The rows that are turned into keys together.
    pub fn cached_rows(&self) -> usize {
        CACHED.div_ceil(self.length).next_multiple_of(LANES)
    }

    /// For each row of `x`, writes the positions that a stable sort would put at `ranks`.
    pub fn argsort_at(&self, x: &[u8], order: Order, ranks: &[usize], found: &mut [i64]) {
        match order.dtype.size() {
            1 => self.find::<u8>(x, order.keys(), ranks, found),
            2 => self.find::<u16>(cast_slice(x), order.keys(), ranks, found),
            4 => self.find::<u32>(cast_slice(x), order.keys(), ranks, found),
            _ => self.find::<u64>(cast_slice(x), order.keys(), ranks, found),
        }
    }

    fn find<E: Bits>(&self, x: &[E], order: Keys<E::Word>, ranks: &[usize], found: &mut [i64]) {
        let (rows, none) = (self.cached_rows().min(x.len() / self.length), E::Word::zeroed());
        let (mut keys, mut positions) = (vec![none; rows * self.length], vec![none; rows * ranks.len()]);
        for (x, found) in x.chunks(keys.len()).zip(found.chunks_mut(positions.len())) {
            let (keys, positions) = (&mut keys[..x.len()], &mut positions[..found.len()]);
            E::Word::vectorised(|| keys.iter_mut().zip(x).for_each(|(key, bits)| *key = order.encode(bits.raised())));
            E::Word::follow(self, keys, Found::Positions { ranks, positions });
            E::Word::vectorised(|| found.iter_mut().zip(positions).for_each(|(to, from)| *to = (*from).into() as i64));
        }
    }

    /// [`Word::follow`] for a CPU without vectors for it.
    pub fn follow_row_by_row<W: Word>(&self, keys: &[W], mut found: Found<W>) {
        let mut tagged = Vec::new();
        for (number, row) in keys.chunks(self.length).enumerate() {
            tagged.clear();
            tagged.extend(row.iter().zip(0..).map(|(&key, position)| u128::from(key.into()) << 64 | position));
            for [low, high] in self.pairs.iter().map(|pair| pair.map(usize::from)) {
                (tagged[low], tagged[high]) = (tagged[low].min(tagged[high]), tagged[low].max(tagged[high]));
            }
            match &mut found {
                Found::Keys(sorted) => {
                    let sorted = sorted[number * self.length..].iter_mut().zip(&tagged);
                    sorted.for_each(|(key, tagged)| *key = W::truncate((tagged >> 64) as u64));
                }
                Found::Positions { ranks, positions } => {
                    let positions = positions[number * ranks.len()..].iter_mut().zip(*ranks);
                    positions.for_each(|(position, &rank)| *position = W::truncate(tagged[rank] as u64));
                }
            }
        }
    }
}

/// Some places, in the order of the keys that they hold.
type Run = SmallVec<[u16; 8]>;

/// Adds the exchanges that find the least `kept` keys of some places.
fn merge_sort(Range { start, end }: Range<u16>, kept: usize, pairs: &mut Vec<[u16; 2]>) -> Run {
    if end - start == 1 {
        return smallvec![start];
    }
    let middle = start.midpoint(end);
    let [first, second] = [start..middle, middle..end].map(|half| merge_sort(half, kept, pairs));
    let mut merged = merge(&first, &second, pairs);
    merged.truncate(kept);
    merged
}

/// Batcher's merge. Once the even elements of both runs are merged, and the odd ones, only neighbours are out of order.
fn merge(first: &[u16], second: &[u16], pairs: &mut Vec<[u16; 2]>) -> Run {
    match (first, second) {
        ([], run) | (run, []) => return run.into(),
        (&[low], &[high]) => {
            pairs.push([low, high]);
            return smallvec![low, high];
        }
        _ => {}
    }
    let [even, odd] = [0, 1].map(|skipped| {
        let [first, second] = [first, second].map(|run| Run::from_iter(run.iter().copied().skip(skipped).step_by(2)));
        merge(&first, &second, pairs)
    });
    let mut merged: Run = smallvec![even[0]];
    for (&low, &high) in odd.iter().zip(&even[1..]) {
        pairs.push([low, high]);
        merged.extend([low, high]);
    }
    let paired = merged.len() / 2;
    merged.extend(odd[paired..].iter().chain(&even[paired + 1..]).copied());
    merged
}

#[cfg(test)]
mod tests {
    #[cfg(target_arch = "x86_64")]
    use super::super::{lanes::Avx2, side_by_side};
    use super::*;

    /// A network that sorts all rows of zeros and ones sorts any row.
    #[test]
    fn a_network_sorts_every_row_of_bits() {
        for length in 1..=13 {
            let rows = (0..1_u32 << length).flat_map(|row| (0..length).map(move |bit| row >> bit & 1));
            let (rows, mut words) = (Vec::from_iter(rows), vec![0; length << length]);
            u32::follow(&Network::new(length, &Vec::from_iter(0..length)), &rows, Found::Keys(&mut words));
            for (row, sorted) in (0_u32..).zip(words.chunks(length)) {
                assert!(sorted.is_sorted() && sorted.iter().sum::<u32>() == row.count_ones(), "{row:b}");
            }
        }
    }

    /// Nineteen rows with many ties, in each way to follow a network that this CPU has.
    #[test]
    fn every_length_is_sorted_stably_in_any_lanes() {
        fn check<W: Word + std::fmt::Debug>(follow: impl Fn(&Network, &[W], Found<W>)) {
            for length in (1..=70).chain([127, 129, 256]) {
                let key = |i: u64| W::truncate((i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59).wrapping_mul(!0 / 31 - 9));
                let (keys, network) = (
                    Vec::from_iter((0..19 * length as u64).map(key)),
                    Network::new(length, &Vec::from_iter(0..length)),
                );
                let ranks = match length % 3 {
                    0 => Vec::from_iter((0..length).rev().step_by(3).chain([0])),
                    1 => Vec::from_iter(0..length.div_ceil(7)),
                    _ => vec![length - 1, length - 1 - length / 5],
                };
                let (mut sorted, mut positions) = (keys.clone(), vec![W::zeroed(); 19 * ranks.len()]);
                follow(&network, &keys, Found::Keys(&mut sorted));
                follow(
                    &Network::new(length, &ranks),
                    &keys,
                    Found::Positions { ranks: &ranks, positions: &mut positions },
                );
                for ((row, sorted), positions) in
                    keys.chunks(length).zip(sorted.chunks(length)).zip(positions.chunks(ranks.len()))
                {
                    let mut order = Vec::from_iter(0..length);
                    order.sort_by_key(|&position| row[position]);
                    assert_eq!(sorted, Vec::from_iter(order.iter().map(|&position| row[position])));
                    assert_eq!(positions, Vec::from_iter(ranks.iter().map(|&rank| W::truncate(order[rank] as u64))));
                }
            }
        }
        check::<u32>(u32::follow);
        check::<u64>(u64::follow);
        check::<u32>(Network::follow_row_by_row);
        check::<u64>(Network::follow_row_by_row);
        #[cfg(target_arch = "x86_64")]
        if let Some((narrow, wide)) = Avx2::<u32>::detect().zip(Avx2::<u64>::detect()) {
            check(|network, keys, found| side_by_side::follow(narrow, network, keys, found));
            check(|network, keys, found| side_by_side::follow(wide, network, keys, found));
        }
    }

    #[test]
    fn few_ranks_take_few_exchanges() {
        let exchanges = |ranks: Range<usize>| Network::new(64, &Vec::from_iter(ranks)).pairs.len();
        assert_eq!([0..64, 0..1, 63..64, 0..0].map(exchanges), [543, 63, 63, 0]);
        assert!([0..3, 61..64].map(exchanges).iter().all(|&count| count < 3 * 64));
    }
}
