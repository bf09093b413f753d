//! Formulas: one stored node, with all that is inlined into it.

use smallvec::{SmallVec, smallvec};
use tracelift_ir::Shape;

use super::Columns;
use crate::graph::{Combine, Fold, Graph, Id, Op};
use crate::index::{Expr, Guard, Index, Indices, Read, Uses, Variable};
use crate::tuning::{FOLDED_DEPTH, PRODUCT_ROWS, TRAFFIC};

/// A node to compute, seen as a loop over a space of points. Its expressions are in the axes of that space.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Formula {
    pub root: Id,
    pub extents: Shape,
    /// What a point stands for, unless that is the one element with the point's own index.
    pub columns: Option<Columns>,
    /// The axis whose points must run in order, as they add to one result.
    pub along: Option<usize>,
    /// For a fold, the array from which its terms are made by constants alone. Folds of one array over one space, such
    /// as a sum and a sum of squares, are *twins*. Neither needs the other, so they share loops and compute it once.
    pub folded: Option<Id>,
    /// The elements that a point reads from nodes that are not inlined.
    pub reads: Vec<Read>,
    pub guards: Vec<Guard>,
    /// The nodes that are computed inside it, views aside.
    pub inlined: SmallVec<[Id; 4]>,
    /// The positions that are themselves used as numbers.
    pub counts: Vec<Expr>,
    /// About the number of instructions at each point.
    pub cost: usize,
    /// The axes that some 64-bit value varies along. A vector along one of them has half the lanes.
    pub wide: Uses,
}

/// A way to see a formula's leading axes as rows that can be computed a few at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rows {
    pub count: usize,
    /// The number of leading axes.
    pub axes: usize,
    /// The rows that one position on those axes takes in: 1, or the block of a fold over the rows.
    pub block: usize,
}

impl Formula {
    pub fn new(graph: &Graph, root: Id, in_registers: bool, layout: Option<(Shape, Columns)>) -> Formula {
        let node = &graph[root];
        let then = |extent: usize| (node.shape.iter().copied().chain([extent]).collect(), Some(node.shape.len()));
        let (extents, columns) = layout.unzip();
        let (extents, along) = match node.op {
            _ if let Some(extents) = extents => (extents, None),
            Op::Fold(fold) if node.shape[fold.axis] > 1 => then(fold.block),
            Op::Fold(fold) => (graph.operand(root, 0).shape.clone(), Some(fold.axis)),
            Op::Cumulative { axis, .. } => (node.shape.clone(), Some(axis)),
            Op::Dot | Op::StrandedDot => then(graph.operand(root, 1).shape[node.shape.len() - 2]),
            Op::Update if in_registers => (node.shape.clone(), None),
            Op::Update | Op::Scatter(..) => (graph.operand(root, 1).shape.clone(), None),
            _ => (node.shape.clone(), None),
        };
        Formula {
            root,
            extents,
            columns,
            along,
            folded: (along.is_some() && matches!(node.op, Op::Fold(_))).then(|| origin(graph, node.operands[0])),
            reads: Vec::new(),
            guards: Vec::new(),
            inlined: SmallVec::new(),
            counts: Vec::new(),
            cost: 1,
            wide: Uses::default(),
        }
    }

    pub fn points(&self) -> usize {
        self.extents.iter().fold(1, |points: usize, &extent| points.saturating_mul(extent))
    }

    /// The number of elements that each point computes.
    pub fn width(&self) -> usize {
        self.columns.map_or(1, |columns| columns.pieces * columns.width)
    }

    /// The operation whose terms run along the ordered axis, or that writes in place.
    pub fn kind<'a>(&self, graph: &'a Graph) -> Option<&'a Op> {
        Some(&graph[self.root].op).filter(|op| self.along.is_some() || op.is_in_place())
    }

    pub fn is_product(&self, graph: &Graph) -> bool {
        self.kind(graph) == Some(&Op::Dot)
    }

    /// The shape of the array that is computed: the root, or the new elements of an update.
    pub fn shape<'a>(&self, graph: &'a Graph) -> &'a Shape {
        if graph[self.root].op.is_in_place() { &graph.operand(self.root, 1).shape } else { &graph[self.root].shape }
    }

    /// The indices that a point stands for, which are what [`Formula::target`] and [`Formula::sources`] take.
    pub fn elements(&self, graph: &Graph, indices: &mut Indices, point: &[Expr]) -> SmallVec<[Index; 1]> {
        let Some(Columns { width, .. }) = self.columns else { return smallvec![point.into()] };
        let element = |number: usize| {
            let place = [number / width, number % width].map(|place| indices.constant(place as i64));
            self.element(graph, indices, point, place)
        };
        (0..self.width()).map(element).collect()
    }

    /// The index of a point in some piece and column.
    pub fn element(&self, graph: &Graph, indices: &mut Indices, point: &[Expr], [piece, column]: [Expr; 2]) -> Index {
        let Some(Columns { width, .. }) = self.columns else { return point.into() };
        let row = indices.flatten(point, &self.extents);
        let position = indices.sum([(piece, (self.points() * width) as i64), (row, width as i64), (column, 1)], 0);
        indices.unflatten(position, self.shape(graph))
    }

    /// Whether both formulas are folds over the same space.
    pub fn folds_like(&self, other: &Formula) -> bool {
        self.folded.and(other.folded).is_some() && (&self.extents, self.along) == (&other.extents, other.along)
    }

    pub fn is_twin_of(&self, other: &Formula) -> bool {
        self.folded == other.folded && self.folds_like(other)
    }

    /// Whether vectors along its rows have half the lanes, for the sake of some 64-bit value.
    pub fn is_wide(&self) -> bool {
        self.extents.iter().rposition(|&extent| extent > 1).is_some_and(|last| self.wide.has(Variable::Axis(last)))
    }

    /// About the number of instructions that the formula takes with vectors of 256 bits.
    pub fn work(&self, graph: &Graph) -> usize {
        let lanes = if self.wide == Uses::default() { 8 } else { 4 };
        match self.kind(graph) {
            Some(Op::Dot) => {
                (self.points() / lanes).saturating_add(graph.operand(self.root, 1).size() * self.cost / lanes)
            }
            Some(Op::StrandedDot) => {
                let right = graph.operand(self.root, 1).size().saturating_mul(self.cost + TRAFFIC);
                right.saturating_add(self.points()) / lanes
            }
            Some(Op::Scatter(..)) => self.points().saturating_mul(self.cost),
            // The last block may be short of its points.
            Some(Op::Fold(_)) => graph.operand(self.root, 0).size().saturating_mul(self.cost + TRAFFIC) / lanes,
            _ => self.points().saturating_mul(self.cost + TRAFFIC * self.width()) / lanes,
        }
    }

    /// The fold, if the formula is one of several blocks. Its space then has the axes of the result and one more.
    pub fn blocks(&self, graph: &Graph) -> Option<Fold> {
        match graph[self.root].op {
            Op::Fold(fold) if graph[self.root].shape[fold.axis] > 1 => Some(fold),
            _ => None,
        }
    }

    /// The element of the root that a point writes or adds to, if any.
    pub fn target(&self, graph: &Graph, indices: &mut Indices, point: &[Expr]) -> Option<Read> {
        let node = &graph[self.root];
        if node.op.is_in_place() {
            return indices.target(graph, self.root, point);
        }
        let mut index = Index::from(&point[..node.shape.len()]);
        match node.op {
            Op::Fold(fold) if node.shape[fold.axis] == 1 => index[fold.axis] = indices.constant(0),
            Op::Cumulative { axis, reverse: true, .. } => {
                index[axis] = indices.sum([(index[axis], -1)], node.shape[axis] as i64 - 1);
            }
            _ => {}
        }
        Some(Read::new(self.root, index))
    }

    /// The operands' elements that a point takes in, unless the root is simply evaluated there.
    pub fn sources(&self, graph: &Graph, indices: &mut Indices, point: &[Expr]) -> Option<Vec<Read>> {
        let node = &graph[self.root];
        if node.op.is_in_place() {
            let mut sources = vec![Read::new(node.operands[1], point.into())];
            if let Op::Scatter(_, Combine::AddGroups) = node.op {
                sources.push(Read::new(node.operands[3], point[..1].into()));
            }
            return Some(sources);
        }
        let step = point[self.along?];
        let index = self.target(graph, indices, point)?.index;
        Some(match node.op {
            Op::Cumulative { .. } => vec![Read::new(node.operands[0], index)],
            _ => indices.step_reads(graph, self.root, &index, step).into_vec(),
        })
    }

    /// Every way to cut the formula into rows. One row is always among them.
    pub fn rows(&self, graph: &Graph, indices: &mut Indices) -> Vec<Rows> {
        let (node, blocks) = (&graph[self.root], self.blocks(graph));
        let most = match (&node.op, blocks) {
            (Op::Scatter(..), _) => 0,
            (Op::Dot, _) if self.is_product(graph) => node.shape.len() - 2 + usize::from(self.is_tall_product(graph)),
            (Op::StrandedDot, _) => {
                let streaming = self.streaming(graph, indices);
                let is_vector = streaming.is_along_terms && node.size() == node.shape[node.shape.len() - 1];
                if is_vector { node.shape.len() } else { streaming.matrix_axes }
            }
            (_, Some(fold)) => fold.axis,
            _ => self.along.unwrap_or_else(|| self.flat_axes(graph, indices)),
        };
        let count = |axes: usize| self.extents[..axes].iter().product::<usize>();
        let mut rows: Vec<Rows> = (0..=most).map(|axes| Rows { count: count(axes), axes, block: 1 }).collect();
        if let Some(Fold { axis, block, .. }) = blocks {
            let length = graph.operand(self.root, 0).shape[axis];
            let even = count(axis) == 1 || length.is_multiple_of(block);
            rows.extend(even.then(|| Rows { count: count(axis) * length, axes: axis + 1, block }));
        }
        rows.dedup_by_key(|rows| rows.count);
        rows
    }

    /// Whether a read stays in the row of the point that makes it.
    pub fn stays_in_row(&self, graph: &Graph, indices: &mut Indices, read: &Read, rows: Rows) -> bool {
        let shape = &graph[read.node].shape;
        let Some(axes) = (0..=shape.len()).find(|&axes| shape[..axes].iter().product::<usize>() == rows.count) else {
            return false;
        };
        let point = indices.axes(&self.extents);
        let position = indices.flatten(&point[..rows.axes], &self.extents[..rows.axes]);
        let within = point.last().filter(|_| rows.block > 1).map(|&step| (step, 1));
        indices.sum([(position, rows.block as i64)].into_iter().chain(within), 0)
            == indices.flatten(&read.index[..axes], &shape[..axes])
    }

    /// Whether a read is of an element at a position, in row-major order, that `writer` computes at the same point.
    pub fn reads_in_step_with(&self, writer: &Formula, graph: &Graph, indices: &mut Indices, read: &Read) -> bool {
        let Columns { pieces, width } = writer.columns.unwrap_or(Columns { pieces: 1, width: 1 });
        let is_own = |offset: usize| offset % (self.points() * width) < width;
        graph[read.node].size() == self.points() * pieces * width
            && self.offset_in_row(graph, indices, read, width).is_some_and(is_own)
    }

    /// How far a read lies beyond the start of the point's own row of `width` elements, if that is a constant.
    pub fn offset_in_row(&self, graph: &Graph, indices: &mut Indices, read: &Read, width: usize) -> Option<usize> {
        let point = indices.axes(&self.extents);
        let row = indices.flatten(&point, &self.extents);
        let position = indices.flatten(&read.index, &graph[read.node].shape);
        let offset = indices.sum([(position, 1), (row, -(width as i64))], 0);
        usize::try_from(indices.as_constant(offset)?).ok()
    }

    /// Whether a product is better cut by rows, at the cost of packing its right operand for each tile: when a
    /// matrix is too large for the cache, and the product does little with each of its elements.
    fn is_tall_product(&self, graph: &Graph) -> bool {
        let [ref batch @ .., m, n, k] = self.extents[..] else { return false };
        let is_even = m.is_multiple_of(PRODUCT_ROWS) || batch.iter().all(|&size| size == 1);
        // Long windows overlap, so their product does much with each element of the images.
        let is_windowed =
            || self.reads.iter().all(|read| graph[read.node].size() < graph.operand(self.root, 0).size() / 2);
        !(k > 128 && is_windowed())
            && is_even
            && m >= 8 * PRODUCT_ROWS
            && k.min(n) <= 128
            && m.saturating_mul(k.max(n)) >= 1 << 18
    }

    /// The number of leading axes that can be run as one loop without breaking up vectors along the last.
    fn flat_axes(&self, graph: &Graph, indices: &mut Indices) -> usize {
        let Some(last) = self.extents.iter().rposition(|&extent| extent > 1) else { return 0 };
        let varies = |indices: &Indices, read: &Read| {
            (0..=last).any(|axis| indices.all_uses(&read.index).has(Variable::Axis(axis)))
        };
        let uses_index = !self.guards.is_empty() || !self.counts.is_empty() || graph[self.root].op.is_in_place();
        let plain = |read: &Read| {
            let row = graph[read.node].size() / self.points();
            let width = if self.columns.is_some() { row } else { 1 };
            // The statistics of rows keep an axis of one element, and may read one element of each row.
            let mut widths = std::iter::once(width).chain((last + 1 < self.extents.len()).then_some(row));
            !varies(indices, read) || widths.any(|width| self.offset_in_row(graph, indices, read, width).is_some())
        };
        let flat = self.points() == self.extents[last] || !uses_index && self.reads.iter().all(plain);
        last + usize::from(flat)
    }
}

/// The array from which a node is made by reshaping, by short folds, and by elementwise ops with scalar constants.
fn origin(graph: &Graph, id: Id) -> Id {
    let source = |&id: &Id| {
        let is_variable =
            |operand: &&Id| graph[**operand].size() > 1 || !matches!(graph[**operand].op, Op::Constant(_));
        let mut variables = graph[id].operands.iter().filter(is_variable);
        let first = *variables.next()?;
        let is_plain = match graph[id].op {
            Op::Fold(fold) => fold.is_short(),
            ref op => matches!(op, Op::Reshape | Op::Elementwise(_)),
        };
        (is_plain && variables.all(|&other| other == first)).then_some(first)
    };
    std::iter::successors(Some(id), source).take(FOLDED_DEPTH).last().unwrap_or(id)
}
