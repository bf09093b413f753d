//! General gathers and scatters. Each window's offsets are added to its start, which leaves one index for each axis.

use tracelift_ir::{Axes, Block, DType, Primitive, Scalar, Shape, Value, other_axes};

use super::Rule;
use super::regions::{lift, monoid_of};
use crate::formulas::arrays::{untranspose, wide_index};
use crate::formulas::step::{Step, ensure};

/// The names that the two operations have for the same lists of axes.
struct Keys {
    window: &'static str,
    dropped: &'static str,
    started: &'static str,
    batched: [&'static str; 2],
}

const GATHER: Keys = Keys {
    window: "offset_dims",
    dropped: "collapsed_slice_dims",
    started: "start_index_map",
    batched: ["operand_batching_dims", "start_indices_batching_dims"],
};

const SCATTER: Keys = Keys {
    window: "update_window_dims",
    dropped: "inserted_window_dims",
    started: "scatter_dims_to_operand_dims",
    batched: ["input_batching_dims", "scatter_indices_batching_dims"],
};

/// Where the windows lie in the operand.
struct Windows<'a> {
    /// The shape of the starts: there is a window for each of its elements.
    batch: Shape,
    /// For each axis of the operand: where the windows start, if not at 0.
    starts: Vec<Option<Value<'a>>>,
    /// The axes of the operand that the windows keep, and the place of each in the result or the updates.
    kept: Vec<usize>,
    places: Axes,
}

/// The operands of our own gather or scatter.
struct Selection<'a> {
    axes: Axes,
    indices: Vec<Value<'a>>,
    /// For each axis of what they select, its place in the result or the updates.
    places: Vec<usize>,
}

impl<'a> Rule<'_, 'a> {
    pub(super) fn gather(&self) -> Step<Value<'a>> {
        let ([x, starts], result) = (self.exactly()?, self.result()?);
        let (windows, sizes) = (self.windows(&GATHER, x, starts)?, self.attributes.each("slice_sizes", x.rank(), 0)?);
        if result.size() == 0 {
            return Ok(self.draft.zeros(x.dtype(), &result.shape));
        }
        if windows.batch.is_empty() || sizes.is_empty() {
            let starts = windows.starts.iter().map(|start| start.unwrap_or_else(|| self.draft.integer(DType::I32, 0)));
            let operands: Vec<_> = [x].into_iter().chain(starts).collect();
            let kept: Vec<_> = windows.kept.iter().map(|&axis| sizes[axis]).collect();
            let block = self.draft.apply(Primitive::DynamicSlice(sizes.into()), &operands).reshape(&kept);
            return Ok(block.expand(&result.shape));
        }
        // A whole axis can start nowhere but at 0.
        let mut windows = windows;
        windows
            .kept
            .iter()
            .filter(|&&axis| sizes[axis] == x.shape()[axis])
            .for_each(|&axis| windows.starts[axis] = None);
        let clamped = |start: Value<'a>, last: i64| start.max(0).min(last);
        let Selection { axes, indices, places } = self.selection(x, &windows, &sizes, clamped)?;
        untranspose(self.draft.apply(Primitive::Gather { axes }, &[&[x], &indices[..]].concat()), &places)
    }

    pub(super) fn scatter(&self) -> Step<Vec<Value<'a>>> {
        let ([region], count) = (self.regions()?, self.operands.len() / 2);
        ensure!(count >= 1 && self.operands.len() % 2 == 1, "it needs arrays, indices, and updates for each array");
        let (xs, starts, updates) = (&self.operands[..count], self.operands[count], &self.operands[count + 1..]);
        let (windows, updated) = (self.windows(&SCATTER, xs[0], starts)?, updates[0].ty());
        if updated.size() == 0 || xs[0].ty().size() == 0 {
            return Ok(xs.to_vec());
        }
        ensure!(!windows.starts.is_empty(), "its arrays must have at least one axis");
        let mut sizes = vec![1; windows.starts.len()];
        for (&axis, &place) in windows.kept.iter().zip(&windows.places) {
            sizes[axis] =
                *updated.shape.get(place).ok_or_else(|| format!("the updates {updated} have no axis {place}"))?;
        }
        if windows.batch.iter().all(|&size| size == 1) && updated.size() > 1 {
            return self.update_block(region, xs, updates, &windows, &sizes);
        }
        // XLA drops the whole of a window that sticks out.
        let dropped = |start: Value<'a>, last: i64| (start.ge(0) & start.le(last)).select(start, i64::MIN);
        let Selection { axes, indices, places } = self.selection(xs[0], &windows, &sizes, dropped)?;
        let updates = updates.iter().map(|&update| update.transpose(&places)).collect::<Vec<_>>();

        let write = |x, update, indices: &[Value<'a>], combine| {
            self.draft.apply(Primitive::Scatter { axes: axes.clone(), combine }, &[&[x, update], indices].concat())
        };
        let plain = (0..count).map(|at| match region.parameters.get(count + at) {
            Some(new) if region.results.get(at) == Some(new) => Some(None),
            _ => monoid_of(region, at).map(Some),
        });
        if let Some(combines) = plain.collect::<Option<Vec<_>>>() {
            return Ok((0..count).map(|at| write(xs[at], updates[at], &indices, combines[at])).collect());
        }

        let read_modify_write = |xs: &[Value<'a>], rest: &[Value<'a>]| {
            let (updates, indices) = rest.split_at(count);
            let read =
                |&x: &Value<'a>| self.draft.apply(Primitive::Gather { axes: axes.clone() }, &[&[x], indices].concat());
            let old = xs.iter().map(read).collect::<Vec<_>>();
            let new = lift(region, &[&old, updates].concat(), &old[0].shape())?;
            Ok(xs.iter().zip(new).map(|(&x, new)| write(x, new, indices, None)).collect())
        };
        let (rest, leading) = ([&updates[..], &indices].concat(), indices[0].ty());
        if self.attributes.flag("unique_indices") {
            return read_modify_write(xs, &rest);
        }
        let flat =
            |&x: &Value<'a>| x.reshape(&[&[leading.size()], x.shape().get(leading.rank()..).unwrap_or(&[])].concat());
        self.draft.scan(false, xs, &rest.iter().map(flat).collect::<Vec<_>>(), read_modify_write)
    }

    /// A scatter of one window, which is how JAX writes `x.at[1:-1].add(y)`. As an update of a slice it fuses, and threads
    /// share it.
    fn update_block(
        &self,
        region: &Block<'a>,
        xs: &[Value<'a>],
        updates: &[Value<'a>],
        windows: &Windows<'a>,
        sizes: &[usize],
    ) -> Step<Vec<Value<'a>>> {
        let (mut starts, mut fits) = (Vec::new(), self.draft.constant(DType::Bool, Scalar::Bool(true)));
        for ((start, &size), length) in windows.starts.iter().zip(sizes).zip(xs[0].shape()) {
            ensure!(size <= length, "a window of {sizes:?} does not fit");
            let start = start.map_or(Ok(self.draft.integer(DType::I64, 0)), |start| wide_index(start.reshape(&[])))?;
            fits = fits & start.ge(0) & start.le((length - size) as i64);
            starts.push(start);
        }
        let read =
            |&x: &Value<'a>| self.draft.apply(Primitive::DynamicSlice(sizes.into()), &[&[x], &starts[..]].concat());
        let arguments: Vec<_> = xs.iter().map(read).chain(updates.iter().map(|update| update.reshape(sizes))).collect();
        let write = |((&x, &old), new): ((&Value<'a>, &Value<'a>), Value<'a>)| {
            self.draft.apply(Primitive::DynamicUpdateSlice, &[&[x, fits.select(new, old)], &starts[..]].concat())
        };
        Ok(xs.iter().zip(&arguments).zip(lift(region, &arguments, sizes)?).map(write).collect())
    }

    fn windows(&self, keys: &Keys, x: Value<'a>, indices: Value<'a>) -> Step<Windows<'a>> {
        let (rank, mut batch) = (x.rank(), indices.shape());
        let (started, vector_axis) =
            (self.attributes.axes(keys.started)?, self.attributes.integer_or("index_vector_dim", 0)?);
        ensure!(vector_axis <= batch.len(), "{} has no axis {vector_axis} for the parts of an index", indices.ty());
        let has_vectors = vector_axis < batch.len();
        let parts = if has_vectors { batch.remove(vector_axis) } else { 1 };
        ensure!(parts == started.len(), "an index has {parts} parts, but `{}` has {}", keys.started, started.len());

        let mut starts = vec![None; rank];
        let mut set = |axis: usize, start| {
            ensure!(starts.get(axis) == Some(&None), "axis {axis} is out of range for {}, or indexed twice", x.ty());
            starts[axis] = Some(start);
            Ok(())
        };
        for (part, &axis) in started.iter().enumerate() {
            set(axis, if has_vectors { indices.take(vector_axis, part) } else { indices })?;
        }
        let (batched, paired) = (self.attributes.axes(keys.batched[0])?, self.attributes.axes(keys.batched[1])?);
        ensure!(batched.len() == paired.len(), "the batching axes {batched:?} and {paired:?} do not pair");
        for (&axis, &place) in batched.iter().zip(&paired) {
            let dtype = if indices.ty().size() <= i32::MAX as usize { DType::I32 } else { DType::I64 };
            set(axis, self.draft.iota(dtype, &batch, place - usize::from(place > vector_axis)))?;
        }
        let kept = other_axes(rank, &[self.attributes.axes(keys.dropped)?, batched].concat()).into_vec();
        let places = self.attributes.axes(keys.window)?;
        ensure!(places.len() == kept.len(), "`{}` must have {} entries", keys.window, kept.len());
        Ok(Windows { batch, starts, kept, places })
    }

    /// `confine` is given the start of a window that is longer than 1, and the last start at which it fits.
    fn selection(
        &self,
        x: Value<'a>,
        windows: &Windows<'a>,
        sizes: &[usize],
        confine: impl Fn(Value<'a>, i64) -> Value<'a>,
    ) -> Step<Selection<'a>> {
        let (Windows { batch, starts, kept, places }, lengths) = (windows, x.shape());
        ensure!(sizes.iter().zip(&lengths).all(|(size, length)| size <= length), "a window of {sizes:?} does not fit");
        let is_whole = |axis: &usize| starts[*axis].is_none() && kept.contains(axis) && sizes[*axis] == lengths[*axis];
        let mut axes: Axes = (0..lengths.len()).filter(|axis| !is_whole(axis)).collect();
        if axes.is_empty() {
            axes.extend((0..lengths.len()).next());
        }
        let (stepped, whole): (Vec<_>, Vec<_>) = (0..kept.len()).partition(|&at| axes.contains(&kept[at]));
        let shape: Shape = batch.iter().copied().chain(stepped.iter().map(|&at| sizes[kept[at]])).collect();

        let index = |&axis: &usize| {
            let start = starts[axis].unwrap_or_else(|| self.draft.integer(DType::I32, 0));
            let Some(place) = stepped.iter().position(|&at| kept[at] == axis).filter(|_| sizes[axis] > 1) else {
                return Ok(start.expand(&shape));
            };
            let start = confine(wide_index(start)?, (lengths[axis] - sizes[axis]) as i64).expand(&shape);
            Ok(start + self.draft.iota(DType::I64, &shape, batch.len() + place))
        };
        let indices = axes.iter().map(index).collect::<Step<_>>()?;
        let batch_places = other_axes(batch.len() + kept.len(), places);
        let places = batch_places.into_iter().chain(stepped.iter().chain(&whole).map(|&at| places[at])).collect();
        Ok(Selection { axes, indices, places })
    }
}
