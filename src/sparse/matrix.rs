//! A sparse matrix, whose values are an array and whose pattern is static.

use std::sync::Arc;

use super::layout::{ByColour, Layout};
use super::pattern::Pattern;
use crate::caller::at_caller;
use crate::error::fail;
use crate::host::{Element, array};
use crate::ops::{concatenate, zeros};
use crate::tracing::Array;
use crate::tree::Tree;

/// A matrix with the entries of a pattern, which it lists row by row and with ascending columns.
///
/// It is a tree, so it passes through `jit`, `vmap` and derivatives. The pattern is static. The leaves hold the entries in
/// an order of their own, with up to twice as many zeros between them, so read them with [`values`](Matrix::values).
///
/// ```
/// use tracelift::prelude::*;
/// use tracelift::sparse::Matrix;
///
/// let a = Matrix::new([2, 3], &[(1, 2), (0, 0), (1, 2)], &array([4.0, 1.0, 0.5]));
/// assert_eq!(a.triplets::<f64>(), [(0, 0, 1.0), (1, 2, 4.5)]);
/// assert_eq!(a.matmul(&array([1.0, 1.0, 2.0])).to_vec::<f64>(), [1.0, 9.0]);
/// assert_eq!(a.t().shape(), [3, 2]);
/// ```
#[derive(Clone, Debug, Tree)]
pub struct Matrix {
    parts: Vec<Array>,
    #[tree(static)]
    layout: Layout,
}

impl Matrix {
    /// The matrix with `values` at `places`, which are rows and columns in any order. Values at one place add up.
    ///
    /// # Panics
    /// If a place is outside `shape`, or `values` is not a vector with an element for each.
    #[track_caller]
    pub fn new(shape: [usize; 2], places: &[(usize, usize)], values: &Array) -> Matrix {
        let (op, [height, width]) = ("sparse::Matrix::new", shape);
        if height.max(width).max(places.len()) > i32::MAX as usize {
            fail(op, format_args!("rows, columns and entries must each be under 2³¹, but the shape is {shape:?}"));
        } else if values.shape() != [places.len()] {
            fail(op, format_args!("{} places need a vector of that length, but got {}", places.len(), values.ty()));
        } else if let Some(place) = places.iter().find(|&&(row, column)| row >= height || column >= width) {
            fail(op, format_args!("the place {place:?} is outside a matrix of {height} by {width}"));
        }
        let mut distinct = places.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let entries: Vec<i32> = places.iter().map(|place| distinct.partition_point(|x| x < place) as i32).collect();
        let values = at_caller(|| values.segment_sum(&array(entries), distinct.len()));
        let start = |row: usize| distinct.partition_point(|&(other, _)| other < row);
        let row = |row: usize| distinct[start(row)..start(row + 1)].iter().map(|&(_, column)| column as u32);
        Matrix::of(Pattern::new(width, (0..height).map(row)), values)
    }

    pub(super) fn of(pattern: Pattern, values: Array) -> Matrix {
        Matrix { parts: vec![values], layout: Layout { pattern, by_colour: None } }
    }

    pub(super) fn by_colour(pattern: Pattern, by_colour: ByColour, parts: Vec<Array>) -> Matrix {
        Matrix { parts, layout: Layout { pattern, by_colour: Some(Arc::new(by_colour)) } }
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.layout.pattern.height(), self.layout.pattern.width]
    }

    /// The entries, on the last axis. Any others are those that `vmap` added.
    ///
    /// For a Jacobian this gathers them, which may take longer than computing them did.
    #[track_caller]
    pub fn values(&self) -> Array {
        at_caller(|| match self.layout.by_colour {
            Some(_) => self.in_slots(self.layout.slots()),
            None => self.parts[0].clone(),
        })
    }

    /// The row and the column of each entry.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        self.layout.pattern.entries()
    }

    /// The row, the column and the value of each entry, from which other crates build their sparse matrices.
    ///
    /// # Panics
    /// As [`Array::to_vec`] does, or if this is a batch of matrices.
    #[track_caller]
    pub fn triplets<T: Element>(&self) -> Vec<(usize, usize, T)> {
        let mut slots: Vec<T> = Vec::new();
        for part in self.single("triplets") {
            slots.extend(part.to_vec::<T>());
        }
        self.places()
            .zip(self.layout.slots())
            .map(|((row, column), slot)| (row, column, slots[slot as usize]))
            .collect()
    }

    /// The product with a vector, or with a dense matrix.
    #[track_caller]
    pub fn matmul(&self, x: &Array) -> Array {
        let (parts, [height, width]) = (self.single("matmul"), self.shape());
        if x.ndim() > 2 || x.shape().first() != Some(&width) {
            let (ty, why) = (x.ty(), format!("It must be [{width}] or [{width}, columns]"));
            fail("matmul", format_args!("cannot multiply a sparse matrix of {height} by {width} with {ty}. {why}"));
        }
        let spread = |values: &Array| if x.ndim() == 2 { values.expand_dims(-1) } else { values.clone() };
        at_caller(|| {
            let Some(by_colour) = &self.layout.by_colour else {
                let terms = spread(&parts[0]) * x.gather(0, &self.indices(|_, column| column));
                return terms.segment_sum(&self.indices(|row, _| row), height);
            };
            // The colours of a row are summed. A slot that is no entry has the column -1.
            let mut columns = vec![-1; by_colour.columns.count * height];
            let entries = by_colour.slots(&self.layout.pattern).zip(self.layout.pattern.columns.iter());
            entries.for_each(|(slot, &column)| columns[slot] = column as i32);
            let mut rest = &columns[..];
            let product = |(part, &height): (&Array, &usize)| {
                let (shape, own) = ([by_colour.columns.count, height], rest.split_off(..part.size()));
                let columns = array(own.expect("each slot has a column").to_vec()).reshape(shape);
                let entries_of = |x: Array| spread(&columns.greater_equal(0)).select(x, 0);
                (entries_of(spread(&part.reshape(shape))) * entries_of(x.gather(0, &columns.maximum(0)))).sum(0)
            };
            concatenate(parts.iter().zip(&by_colour.heights).map(product), 0)
        })
    }

    /// The transpose.
    #[must_use]
    #[track_caller]
    pub fn t(&self) -> Matrix {
        self.single("t");
        let ((pattern, origins), slots) = (self.layout.pattern.transposed(), self.layout.slots());
        Matrix::of(pattern, at_caller(|| self.in_slots(origins.iter().map(|&entry| slots[entry as usize]).collect())))
    }

    /// The main diagonal, with zeros where the pattern has no entry.
    #[track_caller]
    pub fn diagonal(&self) -> Array {
        let (parts, [height, width]) = (self.single("diagonal"), self.shape());
        let (pattern, slots) = (&self.layout.pattern, self.layout.slots());
        let find = |row: usize| Some(slots[pattern.starts[row] + pattern.row(row).binary_search(&(row as u32)).ok()?]);
        let found: Vec<Option<i32>> = (0..height.min(width)).map(find).collect();
        at_caller(|| {
            if slots.is_empty() {
                return zeros(found.len(), parts[0].dtype()).cast_like(&parts[0]);
            }
            let is_entry = array(found.iter().map(Option::is_some).collect::<Vec<_>>());
            is_entry.select(self.in_slots(found.iter().map(|slot| slot.unwrap_or(0)).collect()), 0).cast_like(&parts[0])
        })
    }

    /// The same matrix as an array.
    #[track_caller]
    pub fn to_dense(&self) -> Array {
        self.single("to_dense");
        let (values, indices) = (&self.values(), [self.indices(|row, _| row), self.indices(|_, column| column)]);
        at_caller(|| {
            zeros(self.shape(), values.dtype()).cast_like(values).scatter(
                [0, 1].into_iter().collect(),
                &indices,
                values,
                None,
            )
        })
    }

    fn indices(&self, pick: fn(usize, usize) -> usize) -> Array {
        array(self.places().map(|(row, column)| pick(row, column) as i32).collect::<Vec<_>>())
    }

    fn in_slots(&self, slots: Vec<i32>) -> Array {
        concatenate(&self.parts, -1).take(&array(slots), -1)
    }

    /// The parts, after checking that they are those of one matrix.
    #[track_caller]
    fn single(&self, op: &str) -> &[Array] {
        if let Some((part, _)) = self.parts.iter().zip(self.layout.sizes()).find(|(part, size)| part.shape() != [*size])
        {
            let (ty, pattern) = (part.ty(), &self.layout.pattern);
            fail(op, format_args!("the sparse matrix is {pattern:?}, but it holds {ty}. For a batch, use `vmap`"));
        }
        &self.parts
    }
}
