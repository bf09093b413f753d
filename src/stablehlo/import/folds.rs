//! Reductions. A region that is a monoid or an argmax becomes our own reductions, and any other becomes a scan.

use tracelift_ir::{Block, Comparison, DType, Monoid, Value, other_axes};

use super::Rule;
use super::regions::{lift, monoid_of};
use crate::formulas::arrays::{first, is_extreme};
use crate::formulas::step::{Step, ensure};

impl<'a> Rule<'_, 'a> {
    pub(super) fn fold(&self) -> Step<Vec<Value<'a>>> {
        let ((xs, inits), mut axes) = (self.arrays_and_inits()?, self.attributes.axes("dimensions")?);
        axes.sort_unstable();
        self.fold_axes(xs, inits, &axes)
    }

    pub(super) fn arrays_and_inits(&self) -> Step<(&[Value<'a>], &[Value<'a>])> {
        let (xs, inits) = self.operands.split_at(self.operands.len() / 2);
        ensure!(!xs.is_empty() && xs.len() == inits.len(), "it needs arrays, and an initial value for each");
        ensure!(xs.iter().all(|&x| x.shape() == xs[0].shape()), "its arrays must have one shape");
        Ok((xs, inits))
    }

    pub(super) fn fold_axes(&self, xs: &[Value<'a>], inits: &[Value<'a>], axes: &[usize]) -> Step<Vec<Value<'a>>> {
        let [region] = self.regions()?;
        if let Some(monoids) = (0..xs.len()).map(|at| monoid_of(region, at)).collect::<Option<Vec<_>>>() {
            let fold = |at: usize| with_init(monoids[at], inits[at], xs[at].reduce(monoids[at], axes));
            return Ok((0..xs.len()).map(fold).collect());
        }
        if let (&[x, positions], Some(monoid)) = (xs, arg_extreme(region)) {
            let position = first(is_extreme(monoid, x, axes), narrowed(positions, axes), axes);
            let found = [x.reduce(monoid, axes), position.convert(positions.dtype())];
            return lift(region, &[inits, &found].concat(), &found[0].shape());
        }
        let order = [axes, &other_axes(xs[0].rank(), axes)].concat();
        let lined_up = |&x: &Value<'a>| {
            let x = x.transpose(&order).checked()?;
            let shape = x.shape();
            Ok(x.reshape(&[&[shape[..axes.len()].iter().product()], &shape[axes.len()..]].concat()))
        };
        self.fold_in_turn(&xs.iter().map(lined_up).collect::<Step<Vec<_>>>()?, inits, None)
    }

    /// Folds along the leading axis. Given whether to start from the end, it returns every partial result instead.
    pub(super) fn fold_in_turn(
        &self,
        xs: &[Value<'a>],
        inits: &[Value<'a>],
        running: Option<bool>,
    ) -> Step<Vec<Value<'a>>> {
        let ([region], shape) =
            (self.regions()?, xs[0].shape().split_first().map(|(_, row)| row.to_vec()).unwrap_or_default());
        let carry = inits.iter().map(|&init| init.expand(&shape)).collect::<Vec<_>>();
        let mut results = self.draft.scan(running == Some(true), &carry, xs, |carry, rows| {
            Ok(lift(region, &[carry, rows].concat(), &shape)?.repeat(1 + usize::from(running.is_some())))
        })?;
        Ok(if running.is_some() { results.split_off(carry.len()) } else { results })
    }
}

pub(super) fn with_init<'a>(monoid: Monoid, init: Value<'a>, folded: Value<'a>) -> Value<'a> {
    let is_identity = init.uniform_value() == Some(monoid.identity(init.dtype()).get(0));
    if is_identity { folded } else { init.binary(monoid.binary(), folded) }
}

/// Positions that count along an axis as `i32`, of which a vector holds twice as many as of JAX's `i64`.
fn narrowed<'a>(positions: Value<'a>, axes: &[usize]) -> Value<'a> {
    let (draft, shape) = (positions.draft(), positions.shape());
    match *axes {
        [axis]
            if shape.get(axis).is_some_and(|length| (1..=i32::MAX as usize).contains(length))
                && positions == draft.iota(DType::I64, &shape, axis) =>
        {
            draft.iota(DType::I32, &shape, axis)
        }
        _ => positions,
    }
}

/// `Max` or `Min`, if the region is the one that JAX writes for `argmax` or `argmin`.
fn arg_extreme<'a>(region: &Block<'a>) -> Option<Monoid> {
    let [x, i, y, j] = region.parameters[..] else { return None };
    let pattern = |comparison| {
        let keeps_value = x.compare(comparison, y) | x.is_nan();
        let keeps_index = keeps_value | (x.eq(y) & i.lt(j));
        Ok(vec![keeps_value.select(x, y), keeps_index.select(i, j)])
    };
    let kinds = [(Comparison::Gt, Monoid::Max), (Comparison::Lt, Monoid::Min)];
    kinds
        .into_iter()
        .find(|&(comparison, _)| region.draft.attempt(|| pattern(comparison)).as_ref() == Ok(&region.results))
        .map(|kind| kind.1)
}
