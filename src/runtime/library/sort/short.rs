//! Many short rows, sorted side by side with one row in each lane of a vector.
//!
//! A sorting network makes the same exchanges whatever the keys are, so all lanes follow it together. It is a list, made
//! for one length, and a selection leaves out the exchanges that cannot reach its ranks.

use bytemuck::{Zeroable, cast_slice};

use super::keys::{Bits, Keys, Order};
use super::words::Word;

/// The rows that are sorted together.
pub(super) const LANES: usize = 16;

/// One element of each of those rows.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line<W>([W; LANES]);

/// Pairs of places in a row, each of which is to be put in order in its turn.
pub(super) struct Network {
    length: usize,
    pairs: Vec<[u16; 2]>,
}

impl Network {
    /// Batcher's odd-even merge sort, for `count` rows. Gives `None` if they are too few to fill half the lanes, or are
    /// over `longest`.
    pub fn new(count: usize, length: usize, longest: u16) -> Option<Network> {
        if 2 * count < LANES || length > longest.into() {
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
        self.length + self.pairs.len() / 4
    }

    /// Sorts each row of `words`.
    pub fn sort<W: Word>(&self, words: &mut [W]) {
        let mut lines = vec![Line([W::zeroed(); LANES]); self.length];
        for rows in words.chunks_mut(LANES * self.length) {
            W::vectorised(
                #[inline(always)]
                || {
                    spread(rows, &mut lines, |word| word ^ W::SIGN);
                    for &pair in &self.pairs {
                        let [low, high] = two(&mut lines, pair);
                        exchange(low, high);
                    }
                    for (lane, row) in rows.chunks_mut(self.length).enumerate().take(LANES) {
                        row.iter_mut().zip(&lines).for_each(|(word, line)| *word = line.0[lane] ^ W::SIGN);
                    }
                },
            );
        }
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
        let [mut keys, mut positions] = [(); 2].map(|()| vec![Line([E::Word::zeroed(); LANES]); self.length]);
        for (rows, found) in x.chunks(LANES * self.length).zip(found.chunks_mut(LANES * ranks.len())) {
            E::Word::vectorised(
                #[inline(always)]
                || {
                    spread(rows, &mut keys, E::raised);
                    for ((keys, positions), position) in keys.iter_mut().zip(&mut positions).zip(0..) {
                        number(keys, positions, order, position);
                    }
                    for &pair in &self.pairs {
                        let ([low, high], [first, second]) = (two(&mut keys, pair), two(&mut positions, pair));
                        exchange_stably(low, high, first, second);
                    }
                    for (lane, found) in found.chunks_mut(ranks.len()).enumerate().take(LANES) {
                        for (found, &rank) in found.iter_mut().zip(ranks) {
                            *found = positions[rank].0[lane].into() as i64;
                        }
                    }
                },
            );
        }
    }
}

/// Puts each row in a lane. Lanes beyond the last row keep what they had.
#[inline(always)]
fn spread<E: Copy, W>(rows: &[E], lines: &mut [Line<W>], word: impl Fn(E) -> W) {
    for (lane, row) in rows.chunks(lines.len()).enumerate().take(LANES) {
        lines.iter_mut().zip(row).for_each(|(line, &element)| line.0[lane] = word(element));
    }
}

#[inline(always)]
fn two<W>(lines: &mut [Line<W>], [low, high]: [u16; 2]) -> [&mut Line<W>; 2] {
    let (before, rest) = lines.split_at_mut(high.into());
    [&mut before[usize::from(low)], &mut rest[0]]
}

/// Turns the elements at one position into keys that compare as signed numbers, which is all that AVX2 can do.
#[inline(always)]
fn number<W: Word>(keys: &mut Line<W>, positions: &mut Line<W>, order: Keys<W>, position: u64) {
    keys.0.iter_mut().for_each(|key| *key = order.encode(*key) ^ W::SIGN);
    positions.0 = [W::truncate(position); LANES];
}

#[inline(always)]
fn exchange<W: Word>(low: &mut Line<W>, high: &mut Line<W>) {
    for lane in 0..LANES {
        let (x, y) = (low.0[lane], high.0[lane]);
        (low.0[lane], high.0[lane]) = if x.exceeds_signed(y) { (y, x) } else { (x, y) };
    }
}

/// Orders keys, and equal ones by their positions, which move with them.
#[inline(always)]
fn exchange_stably<W: Word>(low: &mut Line<W>, high: &mut Line<W>, first: &mut Line<W>, second: &mut Line<W>) {
    for lane in 0..LANES {
        let (x, y, i, j) = (low.0[lane], high.0[lane], first.0[lane], second.0[lane]);
        let swaps = x.exceeds_signed(y) | ((x == y) & i.exceeds_signed(j));
        (low.0[lane], high.0[lane]) = if swaps { (y, x) } else { (x, y) };
        (first.0[lane], second.0[lane]) = if swaps { (j, i) } else { (i, j) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that sorts all rows of zeros and ones sorts any row.
    #[test]
    fn a_network_sorts_every_row_of_bits() {
        for length in 1..=13 {
            let rows = (0..1_u32 << length).flat_map(|row| (0..length).map(move |bit| row >> bit & 1));
            let mut words = Vec::from_iter(rows);
            Network::new(LANES, length, 13).unwrap().sort(&mut words);
            for (row, sorted) in (0_u32..).zip(words.chunks(length)) {
                assert!(sorted.is_sorted() && sorted.iter().sum::<u32>() == row.count_ones(), "{row:b}");
            }
        }
    }

    #[test]
    fn few_ranks_take_few_exchanges() {
        let network = Network::new(LANES, 64, 64).unwrap();
        assert_eq!([network.pairs.len(), network.reaching(&[0]).pairs.len()], [543, 63]);
        assert!(network.reaching(&[0, 1, 2]).pairs.len() < 3 * 64);
    }
}
