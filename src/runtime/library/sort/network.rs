//! Sorting networks for many short rows.
//!
//! A network makes the same exchanges whatever the keys are, so a vector of rows can follow it together. It is a list, made
//! for one length, and a selection leaves out the exchanges that cannot reach its ranks.

use bytemuck::{Zeroable, cast_slice};

use super::CACHED;
use super::keys::{Bits, Keys, Order};
use super::words::Word;

/// Fewer rows would leave most lanes idle. A long network needs more, to repay looking through it for a selection.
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

/// Pairs of places in a row, each of which is to be put in order in its turn.
pub(super) struct Network {
    pub length: usize,
    pub pairs: Vec<[u16; 2]>,
}

impl Network {
    /// Batcher's odd-even merge sort, for `count` rows. Gives `None` if they are too few, or longer than `longest`.
    pub fn new(count: usize, length: usize, longest: u16) -> Option<Network> {
        if count < FEWEST_ROWS.max(length / 4) || length > longest.into() {
            return None;
        }
        let mut pairs = Vec::new();
        for level in 0..length.next_power_of_two().ilog2() {
            let run = 1 << level;
            for distance in (0..=level).rev().map(|power| 1 << power) {
                // Two runs are first compared place by place. Then each odd stretch meets the even one after it.
                let leads = |&low: &usize| (low & distance == 0) == (distance == run);
                let lows = (0..length - distance).filter(leads).filter(|low| low ^ (low + distance) < 2 * run);
                pairs.extend(lows.map(|low| [low as u16, (low + distance) as u16]));
            }
        }
        Some(Network { length, pairs })
    }

    /// The exchanges on which some ranks depend.
    pub fn reaching(&self, ranks: &[usize]) -> Network {
        let mut is_needed = vec![false; self.length];
        ranks.iter().for_each(|&rank| is_needed[rank] = true);
        let mut pairs = Vec::new();
        for &pair in self.pairs.iter().rev() {
            let [low, high] = pair.map(usize::from);
            if is_needed[low] || is_needed[high] {
                (is_needed[low], is_needed[high]) = (true, true);
                pairs.push(pair);
            }
        }
        pairs.reverse();
        Network { length: self.length, pairs }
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
            u32::follow(&Network::new(LANES, length, 13).unwrap(), &rows, Found::Keys(&mut words));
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
                let (keys, network) =
                    (Vec::from_iter((0..19 * length as u64).map(key)), Network::new(length + 8, length, 256).unwrap());
                let ranks = Vec::from_iter((0..length).rev().step_by(3).chain([0]));
                let (mut sorted, mut positions) = (keys.clone(), vec![W::zeroed(); 19 * ranks.len()]);
                follow(&network, &keys, Found::Keys(&mut sorted));
                follow(&network.reaching(&ranks), &keys, Found::Positions { ranks: &ranks, positions: &mut positions });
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
        let network = Network::new(64, 64, 64).unwrap();
        assert_eq!([network.pairs.len(), network.reaching(&[0]).pairs.len()], [543, 63]);
        assert!(network.reaching(&[0, 1, 2]).pairs.len() < 3 * 64);
    }
}
