//! Short rows, whose elements a formula computes one by one.
//!
//! A softmax over `[n, 3]` is best seen as `n` points with three *columns* each. Every column gets code of its own, with
//! the lanes running down the rows. Its position in the row is then a constant, so a fold, a slice or a concatenation along
//! the row is just a choice among registers, and nothing is computed twice.
//!
//! That pays only if something mixes the columns. A pass from the inputs forwards finds the nodes where it does.

use smallvec::SmallVec;
use tracelift_ir::Shape;

use super::cost::{Costs, can_inline};
use crate::graph::{Graph, Id, Op};
use crate::tuning::{CHEAP, CHOSEN_PIECES, FEWEST_ROWS, MAX_ROW_COST, MOST_LANES, TINY, UNROLLED, WIDEST_ROW};

/// What a formula computes at each point. It sees its array in the shape `[pieces, extents.., width]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Columns {
    pub pieces: usize,
    pub width: usize,
}

/// How a node's elements are best walked, supposing that all is inlined that can be.
#[derive(Clone, Default)]
struct Grain {
    /// Whether it reads something other than the elements at its own position.
    is_uneven: bool,
    /// The shape that it had before it was flattened, in which its reads need no division.
    unflattened: Option<Box<Shape>>,
    /// The number of its rows, if it is to be computed by columns.
    rows: Option<usize>,
}

pub(super) struct Grains<'a> {
    graph: &'a Graph,
    grains: Vec<Grain>,
}

impl Grains<'_> {
    pub fn new<'a>(graph: &'a Graph, costs: &Costs) -> Grains<'a> {
        let mut grains = Grains { graph, grains: vec![Grain::default(); graph.node_count()] };
        for id in graph.ids().filter(|&id| can_inline(graph, id) && graph[id].size() > TINY) {
            grains.grains[id.index()] = grains.inherited(id);
            let fits = |&rows: &usize| grains.extents(id, rows).is_some() && grains.is_affordable(id, rows, costs);
            grains.grains[id.index()].rows = grains.candidates(id, costs).into_iter().filter(fits).min();
        }
        grains
    }

    /// The space and the columns of the formula for an array, unless it is walked in its own shape. A consumer may
    /// want it in so many rows.
    pub fn layout(&self, id: Id, wanted: Option<usize>) -> Option<(Shape, Columns)> {
        let node = &self.graph[id];
        if let Some(piece) = self.stacked_piece(id) {
            let size = self.graph[piece].size();
            let rows = node.operands.iter().filter_map(|piece| self.grains[piece.index()].rows).min();
            let extents = rows.and_then(|rows| self.extents(piece, rows)).unwrap_or_else(|| long(self.shape(piece)));
            let width = size / extents.iter().product::<usize>();
            return Some((extents, Columns { pieces: node.operands.len(), width }));
        }
        let Grain { rows, unflattened, .. } = &self.grains[id.index()];
        let wanted = wanted.filter(|&rows| self.extents(id, rows).is_some_and(|extents| extents != node.shape));
        match rows.iter().copied().chain(wanted).min() {
            Some(rows) => Some((self.extents(id, rows)?, Columns { pieces: 1, width: node.size() / rows })),
            None => Some((unflattened.as_deref()?.clone(), Columns { pieces: 1, width: 1 })),
        }
    }

    pub fn has_columns(&self, id: Id) -> bool {
        self.grains[id.index()].rows.is_some()
    }

    /// Whether a node joins flattened pieces, whose shapes are lost to a consumer that inlines it.
    pub fn joins_flattened(&self, id: Id) -> bool {
        let is_flattened = |piece: &Id| self.grains[piece.index()].unflattened.is_some();
        self.stacked_piece(id).is_some() && self.graph[id].operands.iter().any(is_flattened)
    }

    /// The piece with the finest shape, if a node lays a few large ones of one size end to end.
    fn stacked_piece(&self, id: Id) -> Option<Id> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let Op::Concatenate(axis) = node.op else { return None };
        let size = node.size() / node.operands.len();
        let is_even = node.operands.iter().all(|&piece| graph[piece].size() == size);
        let is_stack = is_even && size > WIDEST_ROW && node.shape[..axis].iter().all(|&size| size == 1);
        node.operands.iter().copied().filter(|_| is_stack).max_by_key(|&piece| long(self.shape(piece)).len())
    }

    fn shape(&self, id: Id) -> &Shape {
        self.grains[id.index()].unflattened.as_deref().unwrap_or(&self.graph[id].shape)
    }

    /// The axes that make so many rows of a node, if there are such and the rows are many and short.
    fn extents(&self, id: Id, rows: usize) -> Option<Shape> {
        let mut extents = long(self.shape(id));
        let axes = (1..=extents.len()).find(|&axes| extents[..axes].iter().product::<usize>() == rows)?;
        extents.truncate(axes);
        (rows >= FEWEST_ROWS && self.graph[id].size() / rows <= WIDEST_ROW).then_some(extents)
    }

    /// Whether the code for a row stays small, or is no longer than that of the operands, which have their columns already.
    fn is_affordable(&self, id: Id, rows: usize, costs: &Costs) -> bool {
        let node = &self.graph[id];
        let has_columns = |&x: &Id| self.grains[x.index()].rows == Some(rows) && self.graph[x].size() >= node.size();
        matches!(node.op, Op::Concatenate(_))
            || node.operands.iter().any(has_columns)
            || node.size() / rows * costs.of(id) <= MAX_ROW_COST
    }

    /// A node's grain, its rows aside.
    fn inherited(&self, id: Id) -> Grain {
        let (graph, node) = (self.graph, &self.graph[id]);
        let arrays = || node.operands.iter().copied().filter(|&x| graph[x].size() > 1);
        let is_uneven = match node.op {
            Op::Reshape | Op::Elementwise(_) | Op::Broadcast => {
                arrays().any(|x| graph[x].size() < node.size() || self.grains[x.index()].is_uneven)
            }
            _ => true,
        };
        let unflattened = match node.op {
            Op::Reshape if is_uneven => Some(self.shape(node.operands[0])).filter(|old| flattens(old, &node.shape)),
            Op::Elementwise(_) => {
                let mut whole = arrays().filter(|&x| graph[x].size() == node.size());
                whole.find_map(|x| self.grains[x.index()].unflattened.as_deref())
            }
            _ => None,
        };
        Grain { is_uneven, unflattened: unflattened.cloned().map(Box::new), rows: None }
    }

    /// The numbers of rows that a node's operands, or what it does with them, speak for.
    fn candidates(&self, id: Id, costs: &Costs) -> SmallVec<[usize; 8]> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let (size, x) = (node.size(), node.operands.first().map_or(node, |&x| &graph[x]));
        let before = |axis: usize| node.shape[..axis].iter().product::<usize>();
        // The rows that are left once some short axes at the end are taken for columns.
        let short = node.shape.iter().rev().take_while(|&&size| size < MOST_LANES).count();
        let by_short_axes = || (node.shape.len() - short..node.shape.len()).map(before);

        let mut rows = SmallVec::new();
        for &operand in &node.operands {
            if let Some(own) = self.grains[operand.index()].rows {
                let width = graph[operand].size() / own;
                rows.extend(size.is_multiple_of(width).then_some(size / width));
                rows.extend((size / own <= width || by_short_axes().any(|rows| rows == own)).then_some(own));
            }
            // Each column has a part of its own in a costly operand, or all share one.
            let is_moved = matches!(node.op, Op::Pad(_) | Op::Strided(_));
            if costs.of(operand) > CHEAP && !matches!(node.op, Op::Gather(_)) && graph[operand].size() >= FEWEST_ROWS {
                let is_spread = |rows: &usize| graph[operand].size() < size && graph[operand].size() % rows == 0;
                let shares_rows = graph[operand].shape.first() == node.shape.first();
                rows.extend(
                    by_short_axes().filter(|rows| *rows < size && (is_moved || shares_rows && is_spread(rows))),
                );
            }
        }
        match node.op {
            Op::Fold(fold) if size / before(fold.axis) <= UNROLLED => rows.push(before(fold.axis)),
            // A few pieces that each fill most of a vector are quicker without transposing.
            Op::Concatenate(axis) => {
                let pieces = node.operands.len();
                rows.extend(
                    (pieces > CHOSEN_PIECES || size / before(axis) <= pieces * MOST_LANES / 2).then(|| before(axis)),
                );
            }
            Op::Dot => {
                rows.extend(by_short_axes());
                rows.extend((node.shape[node.shape.len() - 2] == 1).then_some(size));
            }
            _ => {}
        }
        // The rows that a fold or a product takes in must be short too.
        rows.retain(|rows| !matches!(node.op, Op::Fold(_) | Op::Dot) || x.size() / *rows <= WIDEST_ROW);
        rows
    }
}

/// The axes of a shape that have more than one element.
fn long(shape: &[usize]) -> Shape {
    shape.iter().copied().filter(|&size| size > 1).collect()
}

/// Whether a new shape only joins axes of an old one, among them a last axis that is no whole number of vectors.
fn flattens(old: &[usize], new: &[usize]) -> bool {
    let starts = |shape: &[usize]| (0..shape.len()).map(|axis| shape[..axis].iter().product()).collect::<Shape>();
    let (old, new) = (long(old), long(new));
    let is_ragged = old.last().is_some_and(|&last| Some(&last) != new.last() && !last.is_multiple_of(MOST_LANES));
    is_ragged && starts(&new).iter().all(|start| starts(&old).contains(start))
}
