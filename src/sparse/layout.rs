//! Where a sparse matrix keeps its entries.
//!
//! A Jacobian comes as a derivative of each output along each colour. To put those in the order of the rows would take
//! longer than to compute them, so they stay as they are, unless few of them are entries.

use std::fmt;
use std::sync::Arc;

use super::colouring::Colouring;
use super::pattern::Pattern;

/// The derivatives stay as they are if there are at most this many for each entry.
const MOST_SLOTS: usize = 3;

/// The *parts* of a matrix are vectors, whose elements are its *slots*.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Layout {
    pub pattern: Pattern,
    /// Without this there is one part, which holds the entries in order.
    pub by_colour: Option<Arc<ByColour>>,
}

/// Each part is for some consecutive rows, and has a slot for each of them in one colour, then in the next, and so on.
#[derive(PartialEq, Eq)]
pub(super) struct ByColour {
    pub columns: Colouring,
    /// The number of rows of each part.
    pub heights: Vec<usize>,
}

impl ByColour {
    /// The slot of each entry, counted through all parts.
    pub fn slots<'a>(&'a self, pattern: &'a Pattern) -> impl Iterator<Item = usize> + 'a {
        let (Colouring { colours, count }, mut end) = (&self.columns, 0);
        self.heights.iter().flat_map(move |&height| {
            let start = end;
            end += height;
            (start..end).flat_map(move |row| {
                let slot =
                    move |&column: &u32| start * count + colours[column as usize] as usize * height + row - start;
                pattern.row(row).iter().map(slot)
            })
        })
    }

    pub fn is_wasteful(&self, pattern: &Pattern) -> bool {
        self.columns.count * pattern.height() > MOST_SLOTS * pattern.columns.len()
    }
}

impl Layout {
    /// The number of slots of each part.
    pub fn sizes(&self) -> Vec<usize> {
        match &self.by_colour {
            Some(parts) => parts.heights.iter().map(|height| height * parts.columns.count).collect(),
            None => vec![self.pattern.columns.len()],
        }
    }

    /// The slot of each entry, counted through all parts.
    pub fn slots(&self) -> Vec<i32> {
        match &self.by_colour {
            Some(parts) => parts.slots(&self.pattern).map(|slot| slot as i32).collect(),
            None => (0..self.pattern.columns.len() as i32).collect(),
        }
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pattern.fmt(f)?;
        self.by_colour.iter().try_for_each(|parts| write!(f, " in {} colours", parts.columns.count))
    }
}
