//! Movement ops, with the trivial ones dropped.

use smallvec::{SmallVec, smallvec};
use tracelift_ir::{DType, Literal, Padding, Scalar, Shape, Span, Type};

use super::build::Builder;
use super::{Id, Node, Op, Stride};
use crate::tuning::{CHOSEN_PIECES, FEWEST_ROWS, MOST_LANES, UNROLLED_SIZE, WIDEST_ROW};

impl Stride {
    /// Follows an axis of the result.
    pub(super) fn along(axis: usize) -> Stride {
        Stride { start: 0, steps: smallvec![(axis, 1)] }
    }
}

impl Builder {
    pub fn reshape(&mut self, x: Id, shape: &[usize]) -> Id {
        match self[x].op {
            _ if *self[x].shape == *shape => x,
            Op::Reshape => self.reshape(self[x].operands[0], shape),
            _ => self.view(Op::Reshape, x, shape),
        }
    }

    /// Repeats an array that has one element, or the rank of `shape`.
    pub fn broadcast(&mut self, x: Id, shape: &[usize]) -> Id {
        if self[x].size() == shape.iter().product::<usize>() && self[x].size() > 0 {
            return self.reshape(x, shape);
        }
        let x = self.unbroadcast(x);
        self.add(Op::Broadcast, &[x], self[x].dtype, shape)
    }

    /// The smallest array that broadcasts to `x`.
    pub fn unbroadcast(&mut self, x: Id) -> Id {
        match self[x].op {
            Op::Broadcast => self[x].operands[0],
            _ if self[x].size() == 1 => self.reshape(x, &[]),
            _ => x,
        }
    }

    pub fn strided(&mut self, x: Id, strides: impl IntoIterator<Item = Stride>, shape: &[usize]) -> Id {
        let mut strides: Box<[Stride]> = strides.into_iter().collect();
        strides.iter_mut().for_each(|stride| stride.steps.retain(|(axis, _)| shape[*axis] > 1));
        let steps: SmallVec<[_; 8]> = strides.iter().flat_map(|stride| &stride.steps).collect();
        let whole = strides.iter().zip(&self[x].shape).all(|(stride, &size)| match stride.steps[..] {
            [] => size == 1,
            [(axis, 1)] => shape[axis] == size,
            _ => false,
        });
        if whole && steps.is_sorted() && self[x].size() == shape.iter().product::<usize>() {
            return self.reshape(x, shape);
        }
        drop(steps);
        if let (Op::Constant(literal), true) = (&self[x].op, shape.iter().all(|&size| size == 1)) {
            let (dtype, axes) = (self[x].dtype, strides.iter().zip(&self[x].shape));
            let position = axes.fold(0, |position, (stride, size)| position * size + stride.start);
            let bytes = &literal.bytes()[position * dtype.size()..][..dtype.size()];
            let element = self.constant(Literal::from_bytes(Type::new(dtype, &[]), bytes));
            return self.reshape(element, shape);
        }
        self.view(Op::Strided(strides), x, shape)
    }

    pub fn transpose(&mut self, x: Id, permutation: &[usize]) -> Id {
        let shape: Shape = permutation.iter().map(|&axis| self[x].shape[axis]).collect();
        let mut strides = vec![Stride::along(0); shape.len()];
        permutation.iter().enumerate().for_each(|(to, &from)| strides[from] = Stride::along(to));
        self.strided(x, strides, &shape)
    }

    pub fn slice(&mut self, x: Id, spans: &[Span]) -> Id {
        let stride = |(axis, span): (_, &Span)| Stride { start: span.start, steps: smallvec![(axis, span.step as _)] };
        self.strided(x, spans.iter().enumerate().map(stride), &spans.iter().map(|span| span.size).collect::<Shape>())
    }

    /// A range of one axis.
    pub fn narrow(&mut self, x: Id, axis: usize, start: usize, size: usize) -> Id {
        let mut spans: Vec<_> = self[x].shape.iter().map(|&size| Span::whole(size)).collect();
        spans[axis] = Span { start, size, step: 1 };
        self.slice(x, &spans)
    }

    pub fn pad(&mut self, x: Id, fill: Id, padding: &[Padding], shape: &[usize]) -> Id {
        if self[x].size() == 0 {
            self.broadcast(fill, shape)
        } else if padding.iter().all(|padding| *padding == Padding::default()) {
            x
        } else {
            self.add(Op::Pad(padding.into()), &[x, fill], self[x].dtype, shape)
        }
    }

    pub fn concatenate(&mut self, pieces: &[Id], axis: usize, shape: &[usize]) -> Id {
        let dtype = self[pieces[0]].dtype;
        let pieces: Vec<Id> = pieces.iter().copied().filter(|&piece| self[piece].size() > 0).collect();
        if let [piece] = pieces[..] {
            return piece;
        }
        if let Some(whole) =
            self.rejoined(&pieces, axis, shape).or_else(|| self.before_flattening(&pieces, axis, shape))
        {
            return whole;
        }
        let (size, rows) = (shape.iter().product::<usize>(), shape[..axis].iter().product::<usize>());
        let is_narrow = |piece: Id| rows >= FEWEST_ROWS && self[piece].size() / rows < MOST_LANES;
        let is_few = pieces.len() <= CHOSEN_PIECES && !self.are_flattened_unevenly(&pieces);
        if is_few || size <= UNROLLED_SIZE || size / rows <= WIDEST_ROW && pieces.iter().all(|&x| is_narrow(x)) {
            return self.add(Op::Concatenate(axis), &pieces, dtype, shape);
        }
        // Narrow pieces are computed side by side, as many as make a row of columns.
        let mut groups: Vec<(Vec<Id>, Shape)> = Vec::new();
        for &piece in &pieces {
            let fits = |shape: &Shape| shape.iter().product::<usize>() + self[piece].size() <= WIDEST_ROW * rows;
            match groups.last_mut() {
                Some((group, shape)) if is_narrow(group[0]) && is_narrow(piece) && fits(shape) => {
                    group.push(piece);
                    shape[axis] += self[piece].shape[axis];
                }
                _ => groups.push((vec![piece], self[piece].shape.clone())),
            }
        }
        let pieces: Vec<Id> = groups.iter().map(|(group, shape)| self.concatenate(group, axis, shape)).collect();
        let mut starts = vec![self.integer(DType::I64, 0); shape.len()];
        let (mut whole, mut filled) = (self.pin(Op::Undefined, &[], dtype, shape), 0);
        for piece in pieces {
            starts[axis] = self.integer(DType::I64, filled);
            filled += self[piece].shape[axis];
            whole = self.update(whole, piece, &starts);
        }
        whole
    }

    /// Joins a batch of flattened pieces in the shape that they were computed in, if that is the same for all. Their
    /// elements are then found without dividing.
    fn before_flattening(&mut self, pieces: &[Id], axis: usize, shape: &[usize]) -> Option<Id> {
        let sources: Vec<Id> = pieces.iter().map(|&piece| self.graph.owner(piece)).collect();
        let (first, mut joined) = (&self[*sources.first()?], self[sources[0]].shape.clone());
        let is_alike = |&source: &Id| (&self[source].shape, self[source].dtype) == (&joined, self[pieces[0]].dtype);
        let rows: usize = shape[..axis].iter().product();
        let is_flattened = joined.len() > shape.len() && joined[..axis] == shape[..axis] && !first.operands.is_empty();
        (is_flattened && rows > 1 && first.size() / rows > WIDEST_ROW && sources.iter().all(is_alike)).then_some(())?;
        joined[axis] *= pieces.len();
        let whole = self.concatenate(&sources, axis, &joined);
        Some(self.reshape(whole, shape))
    }

    /// Whether some pieces were computed in different shapes and then flattened, so that no one loop suits them all.
    fn are_flattened_unevenly(&self, pieces: &[Id]) -> bool {
        let row = |id: Id| self[id].shape.iter().copied().rfind(|&size| size > 1);
        let source = |id: Id| self.graph.owner(id);
        let is_flattened = |&id: &Id| row(id) != row(source(id)) && !self[source(id)].operands.is_empty();
        let is_like_first =
            |&id: &Id| (row(source(id)), self[id].size()) == (row(source(pieces[0])), self[pieces[0]].size());
        pieces.iter().any(is_flattened) && !pieces.iter().all(is_like_first)
    }

    /// The array that the pieces are the consecutive slices of, as the parts of a complex number often are.
    fn rejoined(&self, pieces: &[Id], axis: usize, shape: &[usize]) -> Option<Id> {
        let (whole, mut end) = (*self[*pieces.first()?].operands.first()?, 0);
        let follows = |&piece: &Id| {
            let (Node { op, operands, shape: own, .. }, start) = (&self[piece], end);
            end += own[axis];
            let is_plain = |(other, stride): (usize, &Stride)| {
                stride.start == if other == axis { start } else { 0 }
                    && (own[other] == 1 || stride.steps[..] == [(other, 1)])
            };
            matches!(op, Op::Strided(strides) if operands[0] == whole && strides.iter().enumerate().all(is_plain))
        };
        (*self[whole].shape == *shape && pieces.iter().all(follows)).then_some(whole)
    }

    pub fn dynamic_slice(&mut self, x: Id, starts: &[Id], shape: &[usize]) -> Id {
        if *self[x].shape == *shape {
            return x;
        }
        self.add(Op::DynamicSlice, &[&[x], starts].concat(), self[x].dtype, shape)
    }

    pub fn update(&mut self, x: Id, update: Id, starts: &[Id]) -> Id {
        let shape = self[x].shape.clone();
        match self[update].size() {
            0 => x,
            size if size == self[x].size() => update,
            _ => self
                .update_in_stack(x, update, starts)
                .or_else(|| self.overlay(x, update, starts))
                .unwrap_or_else(|| self.add(Op::Update, &[&[x, update], starts].concat(), self[x].dtype, &shape)),
        }
    }

    /// An update of most of an array, at a known place, as a choice for each element. That fuses like any other,
    /// whereas an update in place must first store all that it reads of the old array.
    fn overlay(&mut self, x: Id, update: Id, starts: &[Id]) -> Option<Id> {
        let (dtype, shape) = (self[x].dtype, self[x].shape.clone());
        if self[update].size() < self[x].size() - self[x].size() / 4 || self[x].op == Op::Undefined {
            return None;
        }
        let margins = |axis: usize| {
            let Scalar::Int(start) = self.as_scalar(starts[axis])? else { return None };
            let slack = (shape[axis] - self[update].shape[axis]) as isize;
            let low = start.clamp(0, slack as i128) as isize;
            Some(Padding { low, high: slack - low, interior: 0 })
        };
        let padding: Vec<Padding> = (0..shape.len()).map(margins).collect::<Option<_>>()?;
        Some(self.add(Op::Pad(padding.into()), &[update, x], dtype, &shape))
    }

    /// Any view of a repeated scalar is a repeated scalar.
    fn view(&mut self, op: Op, x: Id, shape: &[usize]) -> Id {
        match self[x].op {
            Op::Broadcast if self.graph.operand(x, 0).shape.is_empty() => self.broadcast(self[x].operands[0], shape),
            _ => self.add(op, &[x], self[x].dtype, shape),
        }
    }
}
