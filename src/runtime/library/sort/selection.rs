//! The positions that a stable sort would put at some ranks, in linear time (after Floyd and Rivest, 1975).
//!
//! A sorted sample of a row gives two keys that very likely *bracket* some neighbouring ranks. One pass counts the
//! elements below the bracket and collects those inside, which are few, and only those are arranged. If the counts show
//! that the bracket has missed, the whole row is arranged instead. The answer is the same either way.

use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use tracelift_ir::Type;

use super::arrange::{Column, Wanted, arrange};
use super::keys::{Bits, Keys, Order};
use super::network::Network;
use super::words::{CHUNK, Word};
use crate::runtime::Routine;
use crate::runtime::library::sharing::{for_each, for_each_stretch, task_count};

/// The longest rows that are ranked side by side, if there are several.
const SIDE_BY_SIDE: u16 = 1024;
/// A shorter row is arranged whole.
const SAMPLED_FROM: usize = 128;
/// The standard deviations by which a bracket reaches past its ranks. It then misses about once in a few hundred rows.
const MARGIN: f64 = 2.7;
/// Ranks share a bracket unless they are over this fraction of the row apart, which bounds the number of passes.
const APART: usize = 8;

pub(in crate::runtime::library) fn routine(x: &Type, descending: bool, total: bool) -> Routine {
    let (dtype, length) = (x.dtype, x.shape[x.rank() - 1]);
    let count = x.size() / length;
    let order = Order { dtype, descending, total };
    let networks = Network::suits(count, length, SIDE_BY_SIDE).then(LatestNetwork::default);
    Arc::new(move |operands, results| {
        let ranks = cast_slice::<_, i64>(operands[1]).iter().map(|&rank| (rank.max(0) as usize).min(length - 1));
        let ranks = Vec::from_iter(ranks);
        let selection = Selection::new(order, length, ranks.clone());
        let network = networks.as_ref().map(|latest| latest.reaching(length, &ranks));
        if let Some(network) = network.filter(|network| network.work() < selection.work()) {
            for_each_stretch(&operands[..1], results, count, network.work(), |_, x, positions| {
                network.argsort_at(x[0], order, &ranks, cast_slice_mut(positions[0]));
            });
            return Ok(());
        }
        // Threads share the rows if there are enough, and otherwise the work of each.
        let work = selection.work();
        let tasks = if count >= task_count(work.saturating_mul(count)) { 1 } else { task_count(work) };
        let select = |_, operands: &[&[u8]], results: &mut [&mut [u8]]| {
            let (x, positions) = (operands[0], cast_slice_mut(results[0]));
            match dtype.size() {
                1 => selection.rows::<u8>(x, positions, tasks),
                2 => selection.rows::<u16>(x, positions, tasks),
                4 => selection.rows::<u32>(x, positions, tasks),
                _ => selection.rows::<u64>(x, positions, tasks),
            }
        };
        if tasks > 1 {
            select(count, operands, results);
        } else {
            for_each_stretch(&operands[..1], results, count, work, select);
        }
        Ok(())
    })
}

/// The network for the ranks of the last call, which seldom change.
#[derive(Default)]
struct LatestNetwork(Mutex<(Vec<usize>, Option<Arc<Network>>)>);

impl LatestNetwork {
    fn reaching(&self, length: usize, ranks: &[usize]) -> Arc<Network> {
        let (known, network) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known != ranks {
            (*known, *network) = (ranks.to_vec(), None);
        }
        network.get_or_insert_with(|| Arc::new(Network::new(length, ranks))).clone()
    }
}

/// What is asked of every row.
struct Selection {
    order: Order,
    length: usize,
    /// The distinct ranks, ascending, and which of them each place of the result holds.
    ranks: Vec<usize>,
    places: Vec<usize>,
    /// The positions that are sampled. There are none if the brackets would hold most of the row.
    sample: Vec<usize>,
    brackets: Vec<Bracket>,
}

struct Bracket {
    /// How many of the ranks it is for.
    ranks: usize,
    /// Its bounds, as places in the sorted sample. It is open on a side that would lie beyond.
    bounds: [Option<usize>; 2],
}

impl Selection {
    fn new(order: Order, length: usize, mut places: Vec<usize>) -> Selection {
        let mut ranks = places.clone();
        if ranks.is_sorted_by(|x, y| x < y) {
            places.iter_mut().enumerate().for_each(|(at, place)| *place = at);
        } else {
            ranks.sort();
            ranks.dedup();
            places.iter_mut().for_each(|place| *place = ranks.partition_point(|rank| rank < place));
        }

        // This size balances sorting the sample against arranging what a bracket holds.
        let size = ((length as f64).powf(2.0 / 3.0) / 2.0).max(32.0) as usize;
        let bound = |rank: usize, side: f64| {
            let share = (rank as f64 + 0.5) / length as f64;
            let deviation = (size as f64 * share * (1.0 - share)).sqrt();
            let place = (size as f64 * share + side * (MARGIN * deviation + 1.0)).floor();
            (0.0..size as f64).contains(&place).then_some(place as usize)
        };
        let bracket = |ranks: &[usize]| Bracket {
            ranks: ranks.len(),
            bounds: [bound(ranks[0], -1.0), bound(ranks[ranks.len() - 1], 1.0)],
        };
        let mut brackets: Vec<Bracket> = ranks.chunk_by(|x, y| y - x <= length / APART).map(bracket).collect();
        let held: usize =
            brackets.iter().map(|Bracket { bounds, .. }| bounds[1].unwrap_or(size) - bounds[0].unwrap_or(0)).sum();
        if length < SAMPLED_FROM || 2 * held > size {
            brackets.clear();
        }
        // One position from each stretch, at an offset that no period in the data is likely to share.
        let position = |i: usize| {
            let offset = (i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
            (((i as u128) << 32 | u128::from(offset)) * length as u128 / ((size as u128) << 32)) as usize
        };
        let sample = (0..if brackets.is_empty() { 0 } else { size }).map(position).collect();
        Selection { order, length, ranks, places, sample, brackets }
    }

    /// The rough nanoseconds for one row.
    fn work(&self) -> usize {
        let passes = if self.brackets.is_empty() { 4 * self.length } else { self.brackets.len() * self.length / 3 };
        50 + passes + 8 * (self.sample.len() + self.ranks.len())
    }

    fn rows<E: Bits>(&self, x: &[u8], positions: &mut [i64], tasks: usize) {
        let (keys, wide_keys) = (self.order.keys::<E::Word>(), self.order.keys());
        let (mut sample, mut order, mut found) = (Vec::new(), Vec::new(), Vec::new());
        let mut room = Room::new();
        for (row, positions) in cast_slice::<_, E>(x).chunks(self.length).zip(positions.chunks_mut(self.places.len())) {
            let column =
                Column::parts(self.order.dtype, wide_keys, cast_slice(row)).next().expect("a real number is a key");
            let find = |order: &mut [u64], wanted: Wanted, tasks: usize, found: &mut Vec<u64>| {
                arrange(order, std::slice::from_ref(&column), self.length, Some(wanted), tasks);
                found.extend(wanted.ranks.iter().map(|rank| order[rank - wanted.start]));
            };
            found.clear();
            sample.clear();
            sample.extend(self.sample.iter().map(|&position| keys.encode(row[position].raised())));
            E::Word::sort(&mut sample);
            for &Bracket { ranks, bounds: [low, high] } in &self.brackets {
                let (ranks, none) = (&self.ranks[found.len()..][..ranks], E::Word::zeroed());
                let bounds = [low.map_or(none, |place| sample[place]), high.map_or(!none, |place| sample[place])];
                let filter = Filter { keys, bounds, enough: ranks[ranks.len() - 1] + 1 };
                let start = filter.collect(row, tasks, &mut room, &mut order);
                if start > ranks[0] || start + order.len() < filter.enough {
                    break;
                }
                let tasks = tasks.min(task_count(super::WORK * order.len()));
                find(&mut order, Wanted { ranks, start }, tasks, &mut found);
            }
            if found.len() < self.ranks.len() {
                order.clear();
                order.extend(0..self.length as u64);
                find(&mut order, Wanted { ranks: &self.ranks[found.len()..], start: 0 }, tasks, &mut found);
            }
            positions.iter_mut().zip(&self.places).for_each(|(position, &place)| *position = found[place] as i64);
        }
    }
}

/// Room for a chunk of keys, and for the positions of those that pass.
#[repr(align(64))]
struct Room<W>([[W; CHUNK]; 2]);

impl<W: Word> Room<W> {
    fn new() -> Room<W> {
        Room([[W::zeroed(); CHUNK]; 2])
    }
}

/// The pass over a row.
struct Filter<W> {
    keys: Keys<W>,
    bounds: [W; 2],
    /// No rank from this one on is wanted.
    enough: usize,
}

impl<W: Word> Filter<W> {
    /// Fills `inside` with the positions of the elements within the bounds, and counts those below.
    fn collect<E: Bits<Word = W>>(&self, row: &[E], tasks: usize, room: &mut Room<W>, inside: &mut Vec<u64>) -> usize {
        inside.clear();
        if tasks == 1 {
            return self.collect_part(row, 0, room, inside);
        }
        let length = row.len().div_ceil(tasks).next_multiple_of(CHUNK);
        let mut parts = vec![(0, Vec::new()); tasks];
        for_each(row.chunks(length).enumerate().zip(&mut parts), |((number, part), (below, inside))| {
            *below = self.collect_part(part, number * length, &mut Room::new(), inside);
        });
        parts.iter().for_each(|part| inside.extend(&part.1));
        parts.iter().map(|part| part.0).sum()
    }

    fn collect_part<E: Bits<Word = W>>(
        &self,
        part: &[E],
        first: usize,
        room: &mut Room<W>,
        inside: &mut Vec<u64>,
    ) -> usize {
        let (Room([keys, positions]), mut bounds, mut below) = (room, self.bounds, 0);
        for (chunk, start) in part.chunks(CHUNK).zip((first as u64..).step_by(CHUNK)) {
            // Once enough elements are ahead of it, one more on the upper bound cannot be wanted. So a row that is
            // mostly one value, as a masked one is, does not pass whole.
            if below + inside.len() >= self.enough {
                let Some(lower) = self.bounds[1].into().checked_sub(1) else { break };
                bounds[1] = W::truncate(lower);
            }
            let (order, keys) = (self.keys, &mut keys[..chunk.len()]);
            W::vectorised(|| keys.iter_mut().zip(chunk).for_each(|(key, bits)| *key = order.encode(bits.raised())));
            let [under, kept] = W::between(keys, bounds, positions);
            below += under;
            inside.extend(positions[..kept].iter().map(|&position| start + position.into()));
        }
        below
    }
}

#[cfg(test)]
mod tests {
    use tracelift_ir::DType;

    use super::*;

    const ORDER: Order = Order { dtype: DType::U32, descending: false, total: false };

    fn scrambled(length: usize) -> Vec<u32> {
        (0..length as u32)
            .map(|i| (i.wrapping_mul(0x9e37_79b9) ^ i >> 3).wrapping_mul(0x85eb_ca6b).rotate_left(13))
            .collect()
    }

    /// How many elements each bracket lets through.
    fn passing(row: &[u32], ranks: &[usize]) -> Vec<usize> {
        let selection = Selection::new(ORDER, row.len(), ranks.to_vec());
        let mut sample: Vec<u32> = selection.sample.iter().map(|&position| row[position]).collect();
        sample.sort_unstable();
        let count = |Bracket { bounds: [low, high], .. }: &Bracket| {
            let bounds = [low.map_or(0, |place| sample[place]), high.map_or(u32::MAX, |place| sample[place])];
            let (enough, mut inside) = (ranks[ranks.len() - 1] + 1, Vec::new());
            Filter { keys: ORDER.keys(), bounds, enough }.collect(row, 1, &mut Room::new(), &mut inside);
            inside.len()
        };
        selection.brackets.iter().map(count).collect()
    }

    #[test]
    fn little_of_a_long_row_is_arranged() {
        let (length, top) = (100_003, Vec::from_iter(0..40));
        let ascending = Vec::from_iter(0..length as u32);
        for row in [scrambled(length), ascending.iter().rev().copied().collect(), ascending, vec![7; length]] {
            assert!(matches!(passing(&row, &top)[..], [count] if (40..2000).contains(&count)));
        }
        let quartiles = passing(&scrambled(length), &[25_000, 50_001, 75_002]);
        assert!(quartiles.len() == 3 && quartiles.iter().all(|&count| count < length / 9), "{quartiles:?}");
    }

    #[test]
    fn a_bracket_that_misses_changes_nothing() {
        let selection = Selection::new(ORDER, 5001, vec![2500, 3, 4999]);
        assert_eq!(selection.brackets.len(), 3);
        for misleading in [0, u32::MAX] {
            let mut row = scrambled(5001);
            selection.sample.iter().for_each(|&position| row[position] = misleading);
            let (mut order, mut found) = (Vec::from_iter(0..5001), [0; 3]);
            order.sort_by_key(|&position| row[position as usize]);
            selection.rows::<u32>(cast_slice(&row), &mut found, 1);
            assert_eq!(found, [order[2500], order[3], order[4999]]);
        }
    }
}
