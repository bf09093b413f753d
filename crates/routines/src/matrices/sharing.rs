//! Cutting the work on one matrix into tasks.
//!
//! Every cut depends on shapes alone, and is made even if there is one thread. So threads decide only who runs a task,
//! and never how a result is rounded.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::element::Element;
pub(super) use crate::threads::{Alone, Threads, share};

/// The fewest multiply-adds of a task: some twenty microseconds, which repay moving its operands to another core.
const MIN_WORK: usize = 1 << 19;
/// Taking an element through memory costs about as much as this many multiply-adds.
pub const MOVE_WORK: usize = 16;
/// The shortest side that is halved. It doubles with the number of parts, since each packs its operands anew.
const MIN_SIDE: usize = 64;
/// From this length that packing no longer matters, so a side is halved however many parts there are.
const LONG_SIDE: usize = 512;

/// The size of the tiles of a result that takes `work` multiply-adds in all.
pub fn tile_size(mut size: [usize; 2], work: usize) -> [usize; 2] {
    let mut count = 1;
    loop {
        let axis = usize::from(size[1] > size[0]);
        let longer = &mut size[axis];
        if work / count < 2 * MIN_WORK || *longer < LONG_SIDE.min(MIN_SIDE * count) {
            return size;
        }
        (*longer, count) = (longer.div_ceil(2).next_multiple_of(8), 2 * count);
    }
}

/// The same for a result that is cut along one side only.
pub fn strip_width(length: usize, work: usize) -> usize {
    tile_size([length, 0], work)[0].max(1)
}

/// What is done with a tile, given the row and the column at which it starts.
type Visit<'a, T> = &'a (dyn Fn([usize; 2], MatMut<'_, T>) + Sync);

/// Visits each tile of a matrix.
pub fn for_each_tile<T: Element>(threads: &dyn Threads, a: MatMut<'_, T>, tile: [usize; 2], visit: Visit<'_, T>) {
    let (m, n) = a.shape();
    if m <= tile[0] && n <= tile[1] {
        return visit([0, 0], a);
    }
    let (mut tiles, mut below) = (Vec::new(), a);
    for i in (0..m).step_by(tile[0].max(1)) {
        let mut band;
        (band, below) = below.split_at_row_mut(tile[0].min(m - i));
        for j in (0..n).step_by(tile[1].max(1)) {
            let part;
            (part, band) = band.split_at_col_mut(tile[1].min(n - j));
            tiles.push(([i, j], part));
        }
    }
    share(threads, tiles, &|_, (start, part)| visit(start, part));
}

/// Visits each of some strips of whole columns, which take `work` multiply-adds in all.
pub fn for_each_strip<T: Element>(threads: &dyn Threads, a: MatMut<'_, T>, work: usize, visit: Visit<'_, T>) {
    let tile = [a.nrows(), strip_width(a.ncols(), work)];
    for_each_tile(threads, a, tile, visit);
}

/// Adds `factor x y` to `sum`.
pub fn add_product<T: Element>(threads: &dyn Threads, sum: MatMut<'_, T>, factor: f64, [x, y]: [MatRef<'_, T>; 2]) {
    let ((m, n), factor) = (sum.shape(), T::narrow(factor.into()));
    // A product with few columns costs as much as reading `x`.
    let tile = tile_size([m, n], (m * x.ncols()).saturating_mul(n.max(MOVE_WORK / 2)));
    for_each_tile(threads, sum, tile, &|[i, j], part| {
        let (x, y) = (x.subrows(i, part.nrows()), y.subcols(j, part.ncols()));
        matmul(part, Accum::Add, x, y, factor, Par::Seq);
    });
}
