//! Convolutions, as products of a filter with strided views of the padded images.
//!
//! The windows can be either operand. As the right one, they are copied while it is packed, and the result has its
//! channels first. As the left one, they are read where they lie, and the result has its channels last. Each element is
//! the same sum in both forms, so the choice is free to follow the [layout](super::layout) of the images.

use std::cmp::Reverse;

use smallvec::smallvec;
use tracelift_ir::{Axes, ConvAxis, DType, Padding, Primitive, Shape};

use super::build::Builder;
use super::layout::{Turned, moved_last};
use super::products::Order;
use super::{Id, Node, Op, Stride};
use crate::tuning::{FEWEST_OUTPUTS, LAYOUT_DEPTH, MAX_INLINED_COPIES, TALL_IMAGE, WIDE_IMAGE, WIDEST_LANES};

/// The axes of the images. The spatial ones come last.
const GROUP: usize = 0;
const IMAGE: usize = 1;
const CHANNEL: usize = 2;
const SPATIAL: usize = 3;
/// The axis of the filter where the images have theirs.
const OUTPUT: usize = 1;

/// What is known of a convolution besides its images.
struct Convolution<'a> {
    /// `[group, output, channel, taps..]`.
    filter: Id,
    taps: Shape,
    geometry: &'a [ConvAxis],
    /// That of the result: `[group, image, output, places..]`.
    shape: &'a [usize],
    order: Order,
    sums: DType,
}

impl Builder {
    pub fn conv(&mut self, x: Id, filter: Id, geometry: &[ConvAxis], shape: &[usize]) -> Id {
        let dtype = self[x].dtype;
        if self[filter].size() == 0 {
            return self.zeros(dtype, shape);
        }
        let (depth, &[groups, images, outputs, ref places @ ..]) = (Shape::from(&self[filter].shape[CHANNEL..]), shape)
        else {
            unreachable!("a convolution has groups, images and outputs")
        };
        let (k, area) = (depth.iter().product(), places.iter().product::<usize>());
        let order = Order::of(groups, [outputs, images * area], &depth);
        let is_padded = geometry.iter().any(|axis| axis.padding != Padding::default());
        let stored = [self.as_stored(x, is_padded), self.as_stored(filter, false)];
        let (layout, is_turned, has_taps) = (self.layout(stored[0]), self.turned(x).is_some(), depth[0] < k);
        let innermost = layout[layout.len() - 1];
        // Images of one channel have no layout, but their filter tells what the program expects of the result.
        let is_channels_last = innermost < SPATIAL || self.layout(stored[1]).last() == Some(&OUTPUT);
        let ([pixels, weights], sums) = self.factors(stored, k);
        let convolution = Convolution { filter: weights, taps: depth[1..].into(), geometry, shape, order, sums };

        // Narrow terms must be neighbours in the left operand.
        let can_be_rows = outputs >= FEWEST_OUTPUTS && (sums.is_float() || !has_taps);
        let is_depthwise = outputs * depth[0] == 1 && groups >= FEWEST_OUTPUTS && k <= MAX_INLINED_COPIES;
        let result = match self.layouts.next_origin() {
            Some(origin) if is_depthwise && innermost == GROUP && sums.is_float() => {
                let result = self.by_pixels(&convolution, pixels);
                return self.first_turned(result, GROUP, dtype, origin);
            }
            Some(origin) if can_be_rows && (is_channels_last || sums.is_float()) => {
                let result = self.windows_by_filter(&convolution, pixels, &layout);
                return self.first_turned(result, CHANNEL, dtype, origin);
            }
            // A program that has its channels last will move them back itself.
            _ if can_be_rows && is_channels_last && !is_turned => self.windows_by_filter(&convolution, pixels, &layout),
            // Otherwise the form that copies less wins: the windows have `k` elements for each pixel, and a result that
            // must be transposed has `outputs`.
            _ if can_be_rows && has_taps && k >= outputs => {
                let result = self.windows_by_filter(&convolution, pixels, &layout);
                self.laid_out(result)
            }
            _ => {
                let ([x, filter], sums) = self.factors([if has_taps { x } else { stored[0] }, filter], k);
                // A depthwise convolution is computed wherever it is needed, with its groups across the lanes.
                let is_transposed = matches!(innermost, IMAGE | CHANNEL) && !is_turned;
                let x = if is_transposed && has_taps { self.laid_out(x) } else { x };
                self.filter_by_windows(&Convolution { filter, sums, ..convolution }, x)
            }
        };
        self.convert(result, dtype)
    }

    /// An operand as a view of what is stored. One that `is_padded` may get a frame of its own.
    fn as_stored(&mut self, x: Id, is_padded: bool) -> Id {
        let Some(turned) = self.turned(x) else { return x };
        let stored = if is_padded { turned.stored } else { self.unframed(turned.stored) };
        self.unturned(Turned { stored, ..turned })
    }

    /// The padded images, with their axes in the order of a `layout`.
    fn padded_as(&mut self, convolution: &Convolution, x: Id, layout: &[usize]) -> Id {
        let x = self.permuted(x, layout);
        let x = if convolution.sums.is_float() { self.convert(x, convolution.sums) } else { x };
        let padding = padding(convolution.geometry);
        let padded = self.padded(x, &layout.iter().map(|&axis| padding[axis]).collect::<Vec<_>>());
        if padded == x { x } else { self.framed(padded) }
    }

    /// The form of a depthwise convolution whose groups are last: a product of two short vectors for each element.
    fn by_pixels(&mut self, convolution: &Convolution, x: Id) -> Id {
        let Convolution { filter, ref taps, geometry, shape, order, sums } = *convolution;
        let (rank, k) = (shape.len(), taps.iter().product());
        let layout = moved_last(GROUP, rank);
        let x = self.padded_as(convolution, x, &layout);
        let sizes: Shape = layout.iter().map(|&axis| shape[axis]).collect();
        let stride = |(place, &axis): (usize, &usize)| match axis.checked_sub(SPATIAL) {
            Some(spatial) => window(&geometry[spatial], place, rank + spatial),
            None => Stride::along(place),
        };
        let windows = self.strided(x, layout.iter().enumerate().map(stride), &[&sizes[..], taps].concat());
        let windows = self.reshape(windows, &[&sizes[..], &[1, k]].concat());

        let filter = self.reshape(filter, &[shape[GROUP], k]);
        let filter = self.transpose(filter, &[1, 0]);
        let filter = self.convert(filter, sums);
        let filter = self.laid_out(filter);
        let filter = self.transpose(filter, &[1, 0]);
        let filter = self.reshape(filter, &[&vec![1; rank - 1][..], &[shape[GROUP], k, 1]].concat());
        let filter = self.broadcast(filter, &[&sizes[..], &[k, 1]].concat());
        let product = self.matrix_product(windows, filter, order, sums);
        let product = self.reshape(product, &sizes);
        self.transpose(product, &[rank - 1].into_iter().chain(0..rank - 1).collect::<Axes>())
    }

    /// The form whose rows are the windows.
    fn windows_by_filter(&mut self, convolution: &Convolution, x: Id, layout: &[usize]) -> Id {
        let Convolution { filter, ref taps, geometry, shape, order, sums } = *convolution;
        let (rank, channels) = (shape.len(), self[filter].shape[CHANNEL]);
        let k = channels * taps.iter().product::<usize>();
        let x = self.padded_as(convolution, x, layout);

        // Rows that are neighbours in the product are neighbours in memory.
        let rows: Axes = layout.iter().copied().filter(|&axis| axis == IMAGE || axis >= SPATIAL).collect();
        let outer: Axes = [GROUP].into_iter().chain(rows.iter().copied()).collect();
        let place = |axis: usize| outer.iter().position(|&other| other == axis).unwrap_or(rank - 1);
        let stride = |&axis: &usize| match axis.checked_sub(SPATIAL) {
            Some(spatial) => window(&geometry[spatial], place(axis), rank + spatial),
            None => Stride::along(place(axis)),
        };
        let sizes: Shape = outer.iter().map(|&axis| shape[axis]).collect();
        let windows = self.strided(x, layout.iter().map(stride), &[&sizes[..], &[channels], taps].concat());

        let count: usize = sizes[1..].iter().product();
        let images = if rows[0] == IMAGE && count / shape[IMAGE] >= TALL_IMAGE { shape[IMAGE] } else { 1 };
        let windows = self.reshape(windows, &[shape[GROUP], images, count / images, k]);
        let matrices = self.filter_matrices(filter);
        let filter = self.packed(matrices, count / images).unwrap_or_else(|| {
            let filter = if self.has_broken_rows(filter) { self.laid_out(filter) } else { filter };
            let matrices = self.filter_matrices(filter);
            if images > 1 { self.laid_out(matrices) } else { matrices }
        });
        let filter = self.for_each_image(filter, images);
        let product = self.matrix_product(windows, filter, order, sums);
        let product = self.reshape(product, &[&sizes[..], &[shape[CHANNEL]]].concat());
        self.transpose(product, &(0..rank).map(place).collect::<Axes>())
    }

    /// A filter as `[group, k, output]`.
    fn filter_matrices(&mut self, filter: Id) -> Id {
        let shape = &self[filter].shape;
        let rows = self.reshape(filter, &[shape[GROUP], shape[OUTPUT], shape[CHANNEL..].iter().product()]);
        self.transpose(rows, &[0, 2, 1])
    }

    /// Whether vectors of a filter's terms would straddle pieces that lie apart, as the images of a cotangent do.
    fn has_broken_rows(&self, filter: Id) -> bool {
        let (shape, mut layout) = (&self[filter].shape, self.layout(filter));
        layout.retain(|axis| shape[*axis] > 1);
        let is_ragged = |&axis: &usize| axis >= SPATIAL && !shape[axis].is_multiple_of(WIDEST_LANES);
        !layout.is_sorted() && layout.last().is_some_and(is_ragged)
    }

    /// The form whose columns are the windows.
    fn filter_by_windows(&mut self, convolution: &Convolution, x: Id) -> Id {
        let Convolution { ref taps, geometry, shape, .. } = *convolution;
        let x = self.padded(x, &padding(geometry));
        let (padded, places) = (self[x].shape.clone(), &shape[SPATIAL..]);
        let (outer, first_place) = ([&padded[..SPATIAL], taps].concat(), SPATIAL + taps.len());

        let Some(pitches) = flat_pitches(geometry, &padded[SPATIAL..], places) else {
            // The windows have the axes [group, image, channel, taps.., places..].
            let spatial = geometry.iter().enumerate().map(|(i, axis)| window(axis, first_place + i, SPATIAL + i));
            let windows = self.strided(x, (0..SPATIAL).map(Stride::along).chain(spatial), &[&outer, places].concat());
            let product = self.window_product(convolution, windows, places.iter().product());
            return self.reshape(product, shape);
        };
        // Each image is one long row, and the windows that straddle its true rows are computed and dropped.
        let length = 1 + places.iter().zip(&pitches).map(|(size, pitch)| (size - 1) * pitch).sum::<usize>();
        // Each read of a pad that was inlined into that row would have to divide its position.
        let x = if matches!(self[x].op, Op::Pad(_)) { self.laid_out(x) } else { x };
        let x = self.reshape(x, &[&padded[..SPATIAL], &[padded[SPATIAL..].iter().product()]].concat());
        let flat = |steps| (0..SPATIAL).map(Stride::along).chain([Stride { start: 0, steps }]);
        let reach = geometry.iter().zip(&pitches).map(|(axis, pitch)| (axis.dilation * pitch) as isize);
        let windows =
            self.strided(x, flat((SPATIAL..).zip(reach.chain([1])).collect()), &[&outer[..], &[length]].concat());
        let product = self.window_product(convolution, windows, length);
        let product = self.reshape(product, &[&shape[..SPATIAL], &[length]].concat());
        self.strided(product, flat((SPATIAL..).zip(pitches.iter().map(|&pitch| pitch as isize)).collect()), shape)
    }

    /// The elements of `[group, image, output, area]`, from windows with the elements of `[group, image, k, area]`.
    fn window_product(&mut self, convolution: &Convolution, windows: Id, area: usize) -> Id {
        let Convolution { filter, shape, order, sums, .. } = *convolution;
        let (groups, images, k) = (shape[GROUP], shape[IMAGE], self[filter].shape[CHANNEL..].iter().product());
        let filter = self.reshape(filter, &[groups, shape[CHANNEL], k]);
        let windows = self.reshape(windows, &[groups, images, k, area]);
        if area >= WIDE_IMAGE {
            let filter = self.for_each_image(filter, images);
            return self.matrix_product(filter, windows, order, sums);
        }
        let windows = self.transpose(windows, &[0, 2, 1, 3]);
        let windows = self.reshape(windows, &[groups, k, images * area]);
        let product = self.matrix_product(filter, windows, order, sums);
        let product = self.reshape(product, &[groups, shape[CHANNEL], images, area]);
        self.transpose(product, &[0, 2, 1, 3])
    }

    /// Repeats the matrix of each group.
    fn for_each_image(&mut self, matrices: Id, images: usize) -> Id {
        let &[groups, rows, columns] = &self[matrices].shape[..] else { unreachable!("each group has a matrix") };
        let matrices = self.reshape(matrices, &[groups, 1, rows, columns]);
        self.broadcast(matrices, &[groups, images, rows, columns])
    }

    fn padded(&mut self, x: Id, padding: &[Padding]) -> Id {
        let size = |(&size, padding): (&usize, &Padding)| {
            (size + size.saturating_sub(1) * padding.interior).saturating_add_signed(padding.low + padding.high)
        };
        let shape: Shape = self[x].shape.iter().zip(padding).map(size).collect();
        let zero = self.integer(self[x].dtype, 0);
        self.pad(x, zero, padding, &shape)
    }

    /// The axes of `x`, from that whose neighbours lie furthest apart in the array that it is a view of. Axes of one
    /// element come first.
    pub(super) fn layout(&self, x: Id) -> Axes {
        let shape = &self[x].shape;
        let distance = |&axis: &usize| match shape[axis] {
            2.. if self[x].size() > 0 => self.origin(x, shape[axis + 1..].iter().product()).abs_diff(self.origin(x, 0)),
            _ => usize::MAX,
        };
        let mut axes: Axes = (0..shape.len()).collect();
        axes.sort_by_key(|axis| Reverse(distance(axis)));
        axes
    }

    /// Where the element at a row-major position of `x` lies in the array beneath its views and casts.
    fn origin(&self, mut x: Id, mut position: usize) -> usize {
        for _ in 0..LAYOUT_DEPTH {
            let Node { op, operands, shape, .. } = &self[x];
            match op {
                Op::Reshape | Op::Elementwise(Primitive::Convert { .. }) => {}
                Op::Strided(strides) => {
                    let index = |axis: usize| position / shape[axis + 1..].iter().product::<usize>() % shape[axis];
                    position = strides.iter().zip(&self[operands[0]].shape).fold(0, |outer, (stride, size)| {
                        let moved = stride.steps.iter().map(|&(axis, step)| index(axis) as isize * step).sum();
                        outer * size + stride.start.wrapping_add_signed(moved)
                    });
                }
                _ => break,
            }
            x = operands[0];
        }
        position
    }
}

/// How to reach a spatial axis of the padded images from the axes of a window's place and of its taps.
fn window(geometry: &ConvAxis, place: usize, tap: usize) -> Stride {
    Stride { start: 0, steps: smallvec![(tap, geometry.dilation as isize), (place, geometry.stride as isize)] }
}

/// That of each axis of the images.
fn padding(geometry: &[ConvAxis]) -> Vec<Padding> {
    [Padding::default(); SPATIAL].into_iter().chain(geometry.iter().map(|axis| axis.padding)).collect()
}

/// The distances along each axis of a padded image, if its windows are better taken as though it were one long row:
/// when rows are no whole number of vectors, and few windows would be wasted.
fn flat_pitches(geometry: &[ConvAxis], padded: &[usize], places: &[usize]) -> Option<Shape> {
    let (&width, area) = (places.last()?, places.iter().product::<usize>());
    let pitches: Shape = (1..=padded.len()).map(|next| padded[next..].iter().product()).collect();
    let is_ragged = !width.is_multiple_of(WIDEST_LANES) && area > width && area >= WIDE_IMAGE;
    let is_dense = geometry.iter().all(|axis| axis.stride == 1) && places[0] * pitches[0] <= area + area / 3;
    (is_ragged && is_dense).then_some(pitches)
}
