//! A [`Network`] on many rows at once, with one row in each lane of a vector.
//!
//! A *line* is the vector with one place of each row. Squares of words are transposed into lines, and back.

use super::lanes::Lanes;
use super::network::{Found, Network};
use super::words::Word;

/// The most lanes of any vector.
const MOST: usize = 16;

/// As [`Word::follow`].
pub(super) fn follow<L: Lanes<Word: Word>>(lanes: L, network: &Network, keys: &[L::Word], found: Found<L::Word>) {
    lanes.enable(
        #[inline(always)]
        || {
            let (length, blank) = (network.length, lanes.splat(L::Word::default()));
            let mut room = vec![blank; 2 * length.next_multiple_of(L::COUNT)];
            let (lines, positions) = room.split_at_mut(length.next_multiple_of(L::COUNT));
            let groups = (0..keys.len() / length).step_by(L::COUNT);
            match found {
                Found::Keys(sorted) => {
                    for row in groups {
                        load(lanes, &keys[row * length..], length, lines);
                        for &[low, high] in &network.pairs {
                            let (low, high) = (usize::from(low), usize::from(high));
                            [lines[low], lines[high]] = lanes.order(lines[low], lines[high], 0);
                        }
                        store(lanes, lines, length, &mut sorted[row * length..]);
                    }
                }
                Found::Positions { ranks, positions: found } => {
                    let (mut numbers, mut wanted) =
                        (vec![blank; length], vec![blank; ranks.len().next_multiple_of(L::COUNT)]);
                    for (position, number) in (0..).zip(&mut numbers) {
                        *number = lanes.splat(L::Word::truncate(position));
                    }
                    let positions = &mut positions[..lines.len()];
                    for row in groups {
                        load(lanes, &keys[row * length..], length, lines);
                        positions[..length].copy_from_slice(&numbers);
                        for &[low, high] in &network.pairs {
                            let (low, high) = (usize::from(low), usize::from(high));
                            [[lines[low], lines[high]], [positions[low], positions[high]]] =
                                lanes.order_tagged([lines[low], lines[high]], [positions[low], positions[high]]);
                        }
                        for (line, &rank) in wanted.iter_mut().zip(ranks) {
                            *line = positions[rank];
                        }
                        store(lanes, &wanted, ranks.len(), &mut found[row * ranks.len()..]);
                    }
                }
            }
        },
    )
}

/// Reads the first rows of `words`. The lines beyond their `length`, and the lanes beyond the last row, get any words.
#[inline(always)]
fn load<L: Lanes>(lanes: L, words: &[L::Word], length: usize, lines: &mut [L::Vector]) {
    let is_inside = words.len() >= (L::COUNT - 1) * length + lines.len();
    for (number, lines) in lines.chunks_exact_mut(L::COUNT).enumerate() {
        let mut square = [lines[0]; MOST];
        for (row, vector) in square[..L::COUNT].iter_mut().enumerate() {
            let start = row * length + number * L::COUNT;
            *vector = if is_inside {
                lanes.load(&words[start..])
            } else {
                lanes.load_padded(&words[start.min(words.len())..])
            };
        }
        lines.copy_from_slice(&transposed(lanes, square)[..L::COUNT]);
    }
}

/// Writes the first rows of `words`, and may spoil those after them.
///
/// The last vector of a row runs on into the next. So the squares go from the last to the first, which mends that.
#[inline(always)]
fn store<L: Lanes>(lanes: L, lines: &[L::Vector], length: usize, words: &mut [L::Word]) {
    for (number, lines) in lines.chunks_exact(L::COUNT).enumerate().rev() {
        let mut square = [lines[0]; MOST];
        square[..L::COUNT].copy_from_slice(lines);
        for (row, &vector) in transposed(lanes, square)[..L::COUNT].iter().enumerate() {
            let start = words.len().min(row * length + number * L::COUNT);
            lanes.store_some(vector, &mut words[start..]);
        }
    }
}

/// Each perfect shuffle rotates the bits of a word's position by one, until those of row and lane have changed places.
#[inline(always)]
fn transposed<L: Lanes>(lanes: L, mut square: [L::Vector; MOST]) -> [L::Vector; MOST] {
    for _ in 0..L::COUNT.ilog2() {
        let before = square;
        for i in 0..L::COUNT / 2 {
            [square[2 * i], square[2 * i + 1]] = lanes.interleave(before[i], before[i + L::COUNT / 2]);
        }
    }
    square
}
