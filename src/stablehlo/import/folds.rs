//! Reductions over axes and over windows. A region that is a monoid or an argmax becomes our own reductions, and any
//! other becomes a scan.

use super::{Rule, other_axes};
use crate::ir::{Comparison, DType, Monoid, Padding, Primitive, Var};
use crate::stablehlo::draft::{Block, Draft, Step, ensure};

/// The monoid with which a region joins the two values of one operand, if that is all it does with them.
pub(super) fn monoid_of(draft: &Draft, region: &Block, operand: usize) -> Option<Monoid> {
    let (left, right) = region.parameters.split_at(region.parameters.len() / 2);
    let (pair, node) = ([*left.get(operand)?, right[operand]], draft.definition(*region.results.get(operand)?)?);
    let joins_them = node.operands == pair || node.operands == [pair[1], pair[0]];
    Monoid::ALL.iter().copied().find(|monoid| joins_them && node.primitive == Primitive::Binary(monoid.binary()))
}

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

impl Rule<'_> {
    pub(super) fn fold(&self) -> Step<Vec<Var>> {
        let ((xs, inits), mut axes) = (self.arrays_and_inits()?, self.attributes.axes("dimensions")?);
        axes.sort_unstable();
        self.fold_axes(xs, inits, &axes)
    }

    fn arrays_and_inits(&self) -> Step<(&[Var], &[Var])> {
        let (xs, inits) = self.operands.split_at(self.operands.len() / 2);
        ensure!(!xs.is_empty() && xs.len() == inits.len(), "it needs arrays, and an initial value for each");
        ensure!(xs.iter().all(|&x| self.shape(x) == self.shape(xs[0])), "its arrays must have one shape");
        Ok((xs, inits))
    }

    fn fold_axes(&self, xs: &[Var], inits: &[Var], axes: &[usize]) -> Step<Vec<Var>> {
        let [region] = self.regions()?;
        if let Some(monoids) = (0..xs.len()).map(|at| monoid_of(self, region, at)).collect::<Option<Vec<_>>>() {
            let fold = |at: usize| self.with_init(monoids[at], inits[at], self.reduce(monoids[at], xs[at], axes)?);
            return (0..xs.len()).map(fold).collect();
        }
        if let (&[x, positions], Some(monoid)) = (xs, self.arg_extreme(region)) {
            let found =
                [self.reduce(monoid, x, axes)?, self.first(self.is_extreme(monoid, x, axes)?, positions, axes)?];
            return self.lift(region, &[inits, &found].concat(), &self.shape(found[0]));
        }
        let order = [axes, &other_axes(self.ty(xs[0]).rank(), axes)].concat();
        let lined_up = |&x: &Var| {
            let x = self.transpose(x, &order)?;
            let shape = self.shape(x);
            self.reshape(x, &[&[shape[..axes.len()].iter().product()], &shape[axes.len()..]].concat())
        };
        self.fold_in_turn(&xs.iter().map(lined_up).collect::<Step<Vec<_>>>()?, inits, None)
    }

    /// Folds along the leading axis. Given whether to start from the end, it returns every partial result instead.
    fn fold_in_turn(&self, xs: &[Var], inits: &[Var], running: Option<bool>) -> Step<Vec<Var>> {
        let ([region], shape) =
            (self.regions()?, self.shape(xs[0]).split_first().map(|(_, row)| row.to_vec()).unwrap_or_default());
        let carry = inits.iter().map(|&init| self.expand(init, &shape)).collect::<Step<Vec<_>>>()?;
        let mut results = self.scan(running == Some(true), &carry, xs, |carry, rows| {
            Ok(self.lift(region, &[carry, rows].concat(), &shape)?.repeat(1 + usize::from(running.is_some())))
        })?;
        Ok(if running.is_some() { results.split_off(carry.len()) } else { results })
    }

    fn with_init(&self, monoid: Monoid, init: Var, folded: Var) -> Step {
        let is_identity = self.uniform_value(init) == Some(monoid.identity(self.dtype(init)).get(0));
        if is_identity { Ok(folded) } else { self.apply(Primitive::Binary(monoid.binary()), &[init, folded]) }
    }

    /// `Max` or `Min`, if the region is the one that JAX writes for `argmax` or `argmin`.
    fn arg_extreme(&self, region: &Block) -> Option<Monoid> {
        let [x, i, y, j] = region.parameters[..] else { return None };
        let pattern = |comparison| -> Step<_> {
            let keeps_value = self.or(self.apply(Primitive::Compare(comparison), &[x, y])?, self.ne(x, x)?)?;
            let keeps_index = self.or(keeps_value, self.and(self.eq(x, y)?, self.lt(i, j)?)?)?;
            Ok(vec![self.select(keeps_value, x, y)?, self.select(keeps_index, i, j)?])
        };
        let kinds = [(Comparison::Gt, Monoid::Max), (Comparison::Lt, Monoid::Min)];
        kinds
            .into_iter()
            .find(|&(comparison, _)| pattern(comparison).as_ref() == Ok(&region.results))
            .map(|kind| kind.1)
    }

    pub(super) fn fold_windows(&self) -> Step<Vec<Var>> {
        let ([region], (xs, inits)) = (self.regions()?, self.arrays_and_inits()?);
        let (shape, slides) = (self.shape(xs[0]), self.slides(xs[0])?);
        if let Some((axis, reverse)) = running_axis(&shape, &slides) {
            if let (&[x], Some(monoid)) = (xs, monoid_of(self, region, 0)) {
                let running = self.apply(Primitive::Cumulative { monoid, axis, reverse }, &[x])?;
                return Ok(vec![self.with_init(monoid, inits[0], running)?]);
            }
            let swapped = |xs: &[Var]| xs.iter().map(|&x| self.swap_axes(x, 0, axis)).collect::<Step<Vec<_>>>();
            return swapped(&self.fold_in_turn(&swapped(xs)?, inits, Some(reverse))?);
        }
        let windows = xs.iter().zip(inits).map(|(&x, &init)| self.slide(x, init, &slides)).collect::<Step<Vec<_>>>()?;
        self.fold_axes(&windows, inits, &(shape.len()..self.ty(windows[0]).rank()).collect::<Vec<_>>())
    }

    fn slides(&self, x: Var) -> Step<Vec<Slide>> {
        let rank = self.ty(x).rank();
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

    /// The windows of `x`, with a new last axis for each axis on which they slide.
    fn slide(&self, x: Var, fill: Var, slides: &[Slide]) -> Step {
        let padded = self.apply(Primitive::Pad(slides.iter().map(|slide| slide.padding).collect()), &[x, fill])?;
        let mut sliding = slides.iter().enumerate().filter(|(_, slide)| **slide != Slide::NONE);
        sliding.try_fold(padded, |x, (axis, &Slide { size, stride, dilation, .. })| {
            self.apply(Primitive::Window { axis, size, stride, dilation }, &[x])
        })
    }

    /// The gradient of pooling: each of `source` goes to the first extreme of its window.
    pub(super) fn select_and_scatter(&self) -> Step {
        let ([x, source, init], [select, scatter]) = (self.exactly()?, self.regions()?);
        let chooser = select.results.first().and_then(|&result| self.definition(result));
        let extreme = match chooser.filter(|node| node.operands == select.parameters).map(|node| node.primitive.clone())
        {
            Some(Primitive::Compare(Comparison::Ge)) => Monoid::Max,
            Some(Primitive::Compare(Comparison::Le)) => Monoid::Min,
            _ => return Err("only selection by `GE` or `LE` is supported".into()),
        };
        let combine =
            Some(monoid_of(self, scatter, 0).ok_or("only scattering by a plain sum, product or extreme is supported")?);

        let (ty, slides) = (self.ty(x), self.slides(x)?);
        let windows = self.slide(x, self.apply(Primitive::Constant(extreme.identity(ty.dtype)), &[])?, &slides)?;
        let is_real =
            self.slide(self.expand(self.integer(DType::Bool, 1)?, &ty.shape)?, self.integer(DType::Bool, 0)?, &slides)?;
        let shape = self.shape(windows);
        let (outer, inner) = shape.split_at(ty.rank());
        let (axes, count): (Vec<_>, usize) = ((ty.rank()..shape.len()).collect(), inner.iter().product());
        let dtype = if ty.size().max(self.ty(windows).size()) < 1 << 30 { DType::I32 } else { DType::I64 };
        let positions = self.broadcast(self.reshape(self.iota(dtype, &[count], 0)?, inner)?, &shape, &axes)?;
        let mut found = self.is_extreme(extreme, windows, &axes)?;
        if slides.iter().any(|slide| slide.padding != Padding::default()) {
            found = self.and(found, is_real)?;
        }
        // A window that is all padding finds nothing, and its last position is then dropped as out of range.
        let mut position = self.min(self.first(found, positions, &axes)?, count as i64 - 1)?;

        let mut indices = vec![x; ty.rank()];
        for (axis, slide) in slides.iter().enumerate().rev() {
            indices[axis] = self.iota(dtype, outer, axis)?;
            if *slide != Slide::NONE {
                let start = self.sub(self.mul(indices[axis], slide.stride as i64)?, slide.padding.low as i64)?;
                indices[axis] = self.add(start, self.rem(position, slide.size as i64)?)?;
                position = self.div(position, slide.size as i64)?;
            }
        }
        let operands = [&[self.expand(init, &ty.shape)?, source], &indices[..]].concat();
        self.apply(Primitive::Scatter { axes: (0..ty.rank()).collect(), combine }, &operands)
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
