//! The places of a sparse matrix's entries.

use std::fmt;
use std::sync::Arc;

/// Compressed rows. Clones share their contents.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Pattern {
    pub width: usize,
    /// Where each row starts among `columns`, and then where the last one ends.
    pub starts: Arc<Vec<usize>>,
    /// They ascend within a row.
    pub columns: Arc<Vec<u32>>,
}

impl Pattern {
    /// Each row gives its columns once each, in any order.
    pub(super) fn new(width: usize, rows: impl IntoIterator<Item = impl IntoIterator<Item = u32>>) -> Pattern {
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for row in rows {
            let start = columns.len();
            columns.extend(row);
            columns[start..].sort_unstable();
            starts.push(columns.len());
        }
        Pattern { width, starts: starts.into(), columns: columns.into() }
    }

    pub(super) fn height(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn row(&self, row: usize) -> &[u32] {
        &self.columns[self.starts[row]..self.starts[row + 1]]
    }

    /// The row and the column of each entry.
    pub(super) fn entries(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.height()).flat_map(move |row| self.row(row).iter().map(move |&column| (row, column as usize)))
    }

    /// The same pattern with only the entries of some rows.
    pub(super) fn rows_where(&self, is_kept: impl Fn(usize) -> bool) -> Pattern {
        let row = |row: usize| if is_kept(row) { self.row(row) } else { &[] };
        Pattern::new(self.width, (0..self.height()).map(|at| row(at).iter().copied()))
    }

    /// The transpose, and for each of its entries the position of that entry here.
    pub(super) fn transposed(&self) -> (Pattern, Vec<i32>) {
        let mut starts = vec![0; self.width + 1];
        self.columns.iter().for_each(|&column| starts[column as usize + 1] += 1);
        (0..self.width).for_each(|column| starts[column + 1] += starts[column]);
        let (mut ends, mut rows, mut origins) =
            (starts.clone(), vec![0; self.columns.len()], vec![0; self.columns.len()]);
        for ((row, column), origin) in self.entries().zip(0..) {
            (rows[ends[column]], origins[ends[column]]) = (row as u32, origin);
            ends[column] += 1;
        }
        (Pattern { width: self.height(), starts: starts.into(), columns: rows.into() }, origins)
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} by {} with {} entries", self.height(), self.width, self.columns.len())
    }
}
