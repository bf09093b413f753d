//! Chooses the few directions whose derivatives give every entry of a pattern.
//!
//! Columns that share no row can be perturbed together, so they get one *colour*, and each colour costs one `jvp`. A
//! long row, such as that of a sum, would give each of its columns a colour of its own. Such rows are coloured instead,
//! and each of their colours costs one `vjp`.

use std::cmp::Reverse;
use std::collections::VecDeque;

use smallvec::SmallVec;

use super::pattern::Pattern;

/// What a `vjp` costs, counted in `jvp`s: once, and for each colour.
const REVERSE_COST: (usize, usize) = (4, 2);
/// A better order is sought only if columns meet in rows at most this often, which takes about a tenth of a second.
const MAX_MEETINGS: usize = 1 << 24;
const RECOLOURINGS: usize = 2;

/// A colour for each column or for each row. One that needs none has -1.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Colouring {
    pub colours: Vec<i32>,
    pub count: usize,
}

/// The colourings of the columns and of the long rows.
pub(super) fn colour(pattern: &Pattern, allows_reverse: bool) -> [Colouring; 2] {
    let is_long = if allows_reverse { long_rows(pattern) } else { vec![false; pattern.height()] };
    let [short, long] = [false, true].map(|long| pattern.rows_where(|row| is_long[row] == long));
    [colour_columns(&short), first_fit(&long, 0..long.height())]
}

/// The best of a few orders. On a grid, the plain one takes up to twice as many colours as a row has entries.
fn colour_columns(pattern: &Pattern) -> Colouring {
    let by_column = pattern.transposed().0;
    let plain = first_fit(&by_column, 0..pattern.width);
    let lengths = || (0..pattern.height()).map(|row| pattern.row(row).len());
    let meetings: usize = lengths().map(|length| length * length).sum();
    if lengths().max() == Some(plain.count) || plain.count >= u64::BITS as usize || meetings > MAX_MEETINGS {
        return plain;
    }
    let mut best = first_fit(&by_column, by_saturation(pattern, &by_column));
    // Taking the columns a colour at a time never adds a colour, and from the last one it often saves some.
    for _ in 0..RECOLOURINGS {
        let mut order: Vec<usize> = (0..pattern.width).collect();
        order.sort_by_key(|&column| Reverse(best.colours[column]));
        best = first_fit(&by_column, order);
    }
    if best.count < plain.count { best } else { plain }
}

/// Brélaz's order, in which the next column is the one that has met the most colours, and so has the least choice.
fn by_saturation(pattern: &Pattern, by_column: &Pattern) -> Vec<usize> {
    // For each column, a bit for each colour that it has met, or all bits once it has its own.
    let (mut met, mut order) = (vec![0_u64; pattern.width], Vec::new());
    // The columns that have met each number of colours, oldest first.
    let mut waiting = vec![VecDeque::new(); u64::BITS as usize];
    waiting[0].extend(0..pattern.width);
    let mut most = 0;
    loop {
        let Some(column) = waiting[most].pop_front() else {
            let Some(fewer) = most.checked_sub(1) else { return order };
            most = fewer;
            continue;
        };
        if met[column] == !0 {
            continue;
        }
        // The last bit is never given out, so that no column that waits has all.
        let bit = (1 << met[column].trailing_ones()) & (u64::MAX >> 1);
        met[column] = !0;
        order.push(column);
        for &row in by_column.row(column) {
            for &other in pattern.row(row as usize) {
                let seen = &mut met[other as usize];
                if !*seen & bit != 0 {
                    *seen |= bit;
                    let count = seen.count_ones() as usize;
                    waiting[count].push_back(other as usize);
                    most = most.max(count);
                }
            }
        }
    }
}

/// The rows to leave to reverse mode. The columns need at least as many colours as the longest other row has entries,
/// and those rows as many as meet in one column.
fn long_rows(pattern: &Pattern) -> Vec<bool> {
    let mut rows: Vec<usize> = (0..pattern.height()).collect();
    rows.sort_by_key(|&row| Reverse(pattern.row(row).len()));
    let longest_after = |taken: usize| rows.get(taken).map_or(0, |&row| pattern.row(row).len());
    let (mut meeting, mut most, mut best) = (vec![0; pattern.width], 0, (longest_after(0), 0));
    for (&row, taken) in rows.iter().zip(1..) {
        for &column in pattern.row(row) {
            meeting[column as usize] += 1;
            most = most.max(meeting[column as usize]);
        }
        best = best.min((longest_after(taken) + REVERSE_COST.0 + REVERSE_COST.1 * most, taken));
    }
    let mut is_long = vec![false; rows.len()];
    rows[..best.1].iter().for_each(|&row| is_long[row] = true);
    is_long
}

/// Gives each row in this `order` the first colour that no row has in any of its columns.
fn first_fit(pattern: &Pattern, order: impl IntoIterator<Item = usize>) -> Colouring {
    // For each column, a bit for each colour that it has met.
    let mut met: Vec<SmallVec<[u64; 1]>> = vec![SmallVec::new(); pattern.width];
    let (mut colours, mut count) = (vec![-1; pattern.height()], 0);
    for row in order.into_iter().filter(|&row| !pattern.row(row).is_empty()) {
        let columns = || pattern.row(row).iter().map(|&column| column as usize);
        let taken = |word: usize| columns().fold(0, |taken, column| taken | met[column].get(word).unwrap_or(&0));
        let (word, taken) = (0..).map(|word| (word, taken(word))).find(|&(_, taken)| taken != !0).expect("one is free");
        let bit = taken.trailing_ones() as usize;
        for column in columns() {
            let words = &mut met[column];
            words.resize(words.len().max(word + 1), 0);
            words[word] |= 1 << bit;
        }
        colours[row] = (64 * word + bit) as i32;
        count = count.max(64 * word + bit + 1);
    }
    Colouring { colours, count }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(size: usize, row: impl Fn(u32) -> Vec<u32>) -> [usize; 2] {
        colour(&Pattern::new(size, (0..size as u32).map(row)), true).map(|colouring| colouring.count)
    }

    #[test]
    fn a_band_takes_its_width() {
        assert_eq!(counts(300, |row| (row.saturating_sub(2)..(row + 3).min(300)).collect()), [5, 0]);
    }

    #[test]
    fn a_grid_takes_few_more_than_its_stencil() {
        let star = |cell: u32| {
            let near = |other: &u32| (other / 20).abs_diff(cell / 20) + (other % 20).abs_diff(cell % 20) <= 1;
            (0..400).filter(near).collect()
        };
        assert!(counts(400, star)[0] <= 6);
    }

    #[test]
    fn a_full_row_takes_one_reverse_pass() {
        assert_eq!(counts(300, |row| if row == 0 { (0..300).collect() } else { vec![0, row] }), [2, 1]);
    }

    #[test]
    fn a_dense_matrix_takes_a_colour_for_each_column() {
        assert_eq!(counts(130, |_| (0..130).collect()), [130, 0]);
    }
}
