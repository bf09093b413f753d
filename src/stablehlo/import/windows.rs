//! Operations on sliding windows: pooling, its gradient, and the cumulative folds that JAX writes as windows.

use tracelift_ir::{Comparison, DType, Monoid, Padding, Primitive, Value};

use super::Rule;
use super::folds::with_init;
use super::regions::monoid_of;
use crate::formulas::arrays::{first, is_extreme};
use crate::formulas::step::{Step, ensure};

/// One axis of a sliding window.
#[derive(Clone, Copy, PartialEq)]
struct Slide {
    size: usize,
    stride: usize,
    dilation: usize,
    padding: Padding,
}

impl Slide {
    const NONE: Slide = Slide { size: 1, stride: 1, dilation: 1, padding: Padding { low: 0, high: 0, interior: 0 } };
}

impl<'a> Rule<'_, 'a> {
    pub(super) fn fold_windows(&self) -> Step<Vec<Value<'a>>> {
        let ([region], (xs, inits)) = (self.regions()?, self.arrays_and_inits()?);
        let (shape, slides) = (xs[0].shape(), self.slides(xs[0])?);
        if let Some((axis, reverse)) = running_axis(&shape, &slides) {
            if let (&[x], Some(monoid)) = (xs, monoid_of(region, 0)) {
                let running = x.apply(Primitive::Cumulative { monoid, axis, reverse });
                return Ok(vec![with_init(monoid, inits[0], running)]);
            }
            let swapped = |xs: &[Value<'a>]| xs.iter().map(|&x| x.swap_axes(0, axis)).collect::<Vec<_>>();
            return Ok(swapped(&self.fold_in_turn(&swapped(xs), inits, Some(reverse))?));
        }
        let windows = xs.iter().zip(inits).map(|(&x, &init)| slide(x, init, &slides)).collect::<Vec<_>>();
        self.fold_axes(&windows, inits, &(shape.len()..windows[0].rank()).collect::<Vec<_>>())
    }

    fn slides(&self, x: Value<'a>) -> Step<Vec<Slide>> {
        let rank = x.rank();
        let each = |key| self.attributes.each::<usize>(key, rank, 1);
        let (sizes, strides, dilations) =
            (each("window_dimensions")?, each("window_strides")?, each("window_dilations")?);
        let paddings = self.paddings(rank, "base_dilations")?;
        Ok((0..rank)
            .map(|i| Slide { size: sizes[i], stride: strides[i], dilation: dilations[i], padding: paddings[i] })
            .collect())
    }

    /// The `padding` of windows or a convolution, with the dilation of this name between the elements.
    pub(super) fn paddings(&self, rank: usize, dilation: &str) -> Step<Vec<Padding>> {
        let (ends, dilations) =
            (self.attributes.each("padding", 2 * rank, 0)?, self.attributes.each(dilation, rank, 1_usize)?);
        ensure!(!dilations.contains(&0), "`{dilation}` must be at least 1");
        Ok((0..rank).map(|i| Padding { low: ends[2 * i], high: ends[2 * i + 1], interior: dilations[i] - 1 }).collect())
    }

    /// The gradient of pooling: each of `source` goes to the first extreme of its window.
    pub(super) fn select_and_scatter(&self) -> Step<Value<'a>> {
        let ([x, source, init], [select, scatter]) = (self.exactly()?, self.regions()?);
        let chooser =
            select.results.first().and_then(|&result| result.definition(|equation| equation.operands.len() == 2));
        let extreme = match chooser.filter(|node| node.operands == select.parameters).map(|node| node.primitive) {
            Some(Primitive::Compare(Comparison::Ge)) => Monoid::Max,
            Some(Primitive::Compare(Comparison::Le)) => Monoid::Min,
            _ => return Err("only selection by `GE` or `LE` is supported".into()),
        };
        let monoid = monoid_of(scatter, 0).ok_or("only scattering by a plain sum, product or extreme is supported")?;

        let (ty, slides) = (x.ty(), self.slides(x)?);
        let windows = slide(x, self.draft.apply(Primitive::Constant(extreme.identity(ty.dtype)), &[]), &slides);
        let is_real =
            slide(self.draft.integer(DType::Bool, 1).expand(&ty.shape), self.draft.integer(DType::Bool, 0), &slides);
        let shape = windows.checked()?.shape();
        let (outer, inner) = shape.split_at(ty.rank());
        let (axes, count): (Vec<_>, usize) = ((ty.rank()..shape.len()).collect(), inner.iter().product());
        let dtype = if ty.size().max(windows.ty().size()) < 1 << 30 { DType::I32 } else { DType::I64 };
        let positions = self.draft.iota(dtype, &[count], 0).reshape(inner).broadcast(&shape, &axes);
        let mut found = is_extreme(extreme, windows, &axes);
        if slides.iter().any(|slide| slide.padding != Padding::default()) {
            found = found & is_real;
        }
        let winners = first(found, positions, &axes);
        ensure!(source.shape()[..] == *outer, "its source must have an element for each window, {outer:?}");

        if slides.iter().all(|slide| (slide.stride, slide.dilation, slide.padding.interior) == (slide.size, 1, 0)) {
            let neutral = self.draft.apply(Primitive::Constant(monoid.identity(ty.dtype)), &[]);
            let wins = winners.expand(&shape).eq(positions);
            let tiles = wins.select(source.expand(&shape), neutral).checked()?;
            return Ok(with_init(monoid, init, lay_tiles(tiles, neutral, &slides, &ty.shape)));
        }
        // A window that is all padding finds nothing, and its last position is then dropped as out of range.
        let mut position = winners.min(count as i64 - 1);
        let mut indices = vec![x; ty.rank()];
        for (axis, slide) in slides.iter().enumerate().rev() {
            indices[axis] = self.draft.iota(dtype, outer, axis);
            if *slide != Slide::NONE {
                let start = indices[axis] * slide.stride as i64 - slide.padding.low as i64;
                indices[axis] = start + position % slide.size as i64;
                position = position / slide.size as i64;
            }
        }
        let operands = [&[init.expand(&ty.shape), source], &indices[..]].concat();
        Ok(self.draft.apply(Primitive::Scatter { axes: (0..ty.rank()).collect(), combine: Some(monoid) }, &operands))
    }
}

/// The axis and direction of a cumulative fold, which is written as windows that reach to one end of that axis.
fn running_axis(shape: &[usize], slides: &[Slide]) -> Option<(usize, bool)> {
    let mut sliding = slides.iter().enumerate().filter(|(_, slide)| **slide != Slide::NONE);
    let (Some((axis, slide)), None) = (sliding.next(), sliding.next()) else { return None };
    let reach = shape[axis] as isize - 1;
    let running = |low, high| Slide { size: shape[axis], padding: Padding { low, high, interior: 0 }, ..Slide::NONE };
    [running(reach, 0), running(0, reach)].iter().position(|running| running == slide).map(|end| (axis, end == 1))
}

/// The windows of `x`, with a new last axis for each axis on which they slide.
fn slide<'a>(x: Value<'a>, fill: Value<'a>, slides: &[Slide]) -> Value<'a> {
    let padded = x.draft().apply(Primitive::Pad(slides.iter().map(|slide| slide.padding).collect()), &[x, fill]);
    let sliding = slides.iter().enumerate().filter(|(_, slide)| **slide != Slide::NONE);
    sliding.fold(padded, |x, (axis, &Slide { size, stride, dilation, .. })| {
        x.apply(Primitive::Window { axis, size, stride, dilation })
    })
}

/// The inverse of `slide` for windows that touch and do not overlap. Unlike a scatter, it fuses.
fn lay_tiles<'a>(tiles: Value<'a>, fill: Value<'a>, slides: &[Slide], shape: &[usize]) -> Value<'a> {
    let (counts, mut order, mut within) = (tiles.shape(), Vec::new(), shape.len()..);
    let (mut covered, mut paddings) = (Vec::new(), Vec::new());
    for (axis, slide) in slides.iter().enumerate() {
        order.push(axis);
        order.extend((*slide != Slide::NONE).then(|| within.next()).flatten());
        covered.push(counts[axis] * slide.size);
        let high = shape[axis] as isize + slide.padding.low - covered[axis] as isize;
        paddings.push(Padding { low: -slide.padding.low, high, interior: 0 });
    }
    fill.draft().apply(Primitive::Pad(paddings.into()), &[tiles.transpose(&order).reshape(&covered), fill])
}
