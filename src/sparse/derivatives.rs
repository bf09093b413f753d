//! Sparse derivatives: a pattern, a few directions, and the derivatives along those, which hold all its entries.

use tracelift_ir::DType::{F64, I32};
use tracelift_ir::Type;

use super::colouring::{Colouring, colour};
use super::flow::{Value, run};
use super::grid::Grid;
use super::layout::ByColour;
use super::matrix::Matrix;
use super::pattern::Pattern;
use super::sources::{MAX_ENTRIES, Sources, Unions, too_dense};
use crate::caller::{at, source};
use crate::function::{FlatFn, Func, Function, HasFirst, flat_fn};
use crate::host::{Element, array};
use crate::ops::{arange, concatenate, zeros};
use crate::tracing::{Array, stage, types_of};
use crate::transforms::{axes, grad, jit_flat, jvp, pruned, vjp, vmap, while_loop};
use crate::tree::{Flat, Structure, Tree, flatten};

/// The most elements that the derivatives along all directions may have together.
const MAX_DERIVATIVES: usize = i32::MAX as usize;

/// The most directions that are taken together, which bounds the memory of the function's intermediate values.
const BATCH: usize = 32;
/// Seeds of up to this many elements stay in the cache, and are quicker to load than to make by comparing colours.
const MAX_STORED_SEEDS: usize = 1 << 21;

/// The Jacobian of `f` in its first argument. Its rows and columns are the elements of the output and of that argument,
/// in the order of [`Tree::ravel`].
///
/// The result is jitted, so the pattern is found once for each shape. It holds for every input, on both sides of each
/// `select` and `cond`, so an entry may be 0. It follows the indices, masks and zeros of the data that `f` captures. Those
/// of an argument or a tracer could be anything.
///
/// ```
/// use tracelift::prelude::*;
/// use tracelift::sparse;
///
/// let neighbours = array([2, 0, 1]);
/// let jacobian = sparse::jacobian(|x: &Array| x * x.take(&neighbours, 0))(&array([1.0, 2.0, 3.0]));
/// assert_eq!(jacobian.values().size(), 6);
/// assert_eq!(jacobian.to_dense().to_vec::<f64>(), [3.0, 0.0, 1.0, 2.0, 1.0, 0.0, 0.0, 3.0, 2.0]);
/// ```
///
/// # Panics
/// The result panics if the pattern has over 2²⁸ entries.
#[track_caller]
pub fn jacobian<'a, S: HasFirst>(f: impl Function<S> + 'a) -> Func<'a, S::Returning<Matrix>> {
    compressed::<S>("sparse::jacobian", flat_fn(f), false)
}

/// The second derivatives of `f`, which returns one real number, in its first argument. It is the [`jacobian`] of the
/// gradient, and holds both triangles.
///
/// ```
/// use tracelift::prelude::*;
/// use tracelift::sparse;
///
/// let springs = |x: &Array| (x.at(s![1..]) - x.at(s![..-1])).square().sum(..);
/// let hessian = sparse::hessian(springs)(&zeros(4, F64));
/// assert_eq!(hessian.values().size(), 10);
/// assert_eq!(hessian.diagonal().to_vec::<f64>(), [2.0, 4.0, 4.0, 2.0]);
/// ```
#[track_caller]
pub fn hessian<'a, S: HasFirst<Output = Array>>(f: impl Function<S> + 'a) -> Func<'a, S::Returning<Matrix>> {
    compressed::<S>("sparse::hessian", flat_fn(f), true)
}

type Leaves<'a> = dyn Fn(&Vec<Array>) -> Vec<Array> + Send + Sync + 'a;

#[track_caller]
fn compressed<'a, S: HasFirst>(
    name: &'static str,
    f: Box<FlatFn<'a>>,
    of_gradient: bool,
) -> Func<'a, S::Returning<Matrix>> {
    let line = source();
    let on_leaves = move |structure: &Structure, leaves: &[Array]| {
        let first: S::First = structure.rebuild(leaves.iter().cloned());
        let xs = Flat::of(&first).to_vec();
        let output = |xs: &Vec<Array>| f(structure, &[xs, &leaves[xs.len()..]].concat()).0;
        flatten(&at(line, || match of_gradient {
            true => evaluate(name, &|xs| grad(|xs: &Vec<Array>| output(xs).remove(0))(xs), &xs),
            false => evaluate(name, &output, &xs),
        }))
    };
    jit_flat::<S::Returning<Matrix>>(name, Box::new(on_leaves))
}

#[allow(clippy::ptr_arg, reason = "a slice is no tree")]
fn evaluate(name: &'static str, f: &Leaves, xs: &Vec<Array>) -> Matrix {
    let (pattern, output) = find_pattern(name, f, xs);
    // Reverse mode gives other numbers than forward mode for a complex function that is not holomorphic.
    let is_real = !output.dtype.is_complex() && xs.iter().all(|x| !x.dtype().is_complex());
    let [columns, rows] = colour(&pattern, is_real);
    let (height, width, directions) = (pattern.height(), pattern.width, columns.count + rows.count);
    if directions.saturating_mul(height.max(width)) > MAX_DERIVATIVES {
        too_dense(format_args!("it is {pattern:?}, and takes {directions} directions"));
    }

    if pattern.columns.is_empty() {
        return Matrix::of(pattern, zeros(0, output.dtype).cast(output.dtype, output.weak));
    }

    let pushed = along(&columns, xs, |dxs| jvp(f, xs, dxs).1);
    let heights = pushed.iter().map(|leaf| leaf.shape()[1..].iter().product()).collect();
    let mut parts: Vec<Array> = pushed.iter().map(|leaf| leaf.ravel().cast(output.dtype, output.weak)).collect();
    let by_colour = ByColour { columns, heights };
    if rows.count == 0 && !by_colour.is_wasteful(&pattern) {
        return Matrix::by_colour(pattern, by_colour, parts);
    }

    // The entries of the long rows follow those slots.
    let [short, long] = [false, true].map(|is_long| pattern.rows_where(|row| (rows.colours[row] >= 0) == is_long));
    if rows.count > 0 {
        parts.push(pulled(f, xs, &long, &rows).cast(output.dtype, output.weak));
    }
    let (mut of_short, mut of_long) = (by_colour.slots(&short), by_colour.columns.count * height..);
    let slot = |(row, _): (usize, usize)| if rows.colours[row] < 0 { of_short.next() } else { of_long.next() };
    let slots: Vec<i32> = pattern.entries().filter_map(slot).map(|slot| slot as i32).collect();
    Matrix::of(pattern, concatenate(parts, 0).gather(0, &array(slots)))
}

/// The `derivative` for each colour, on a new first axis. Its argument, the *seed*, is like `leaves`, with ones at the
/// elements of that colour.
fn along(
    colouring: &Colouring,
    leaves: &[Array],
    derivative: impl Fn(&Vec<Array>) -> Vec<Array> + Send + Sync,
) -> Vec<Array> {
    let (count, mut rest) = (colouring.count, &colouring.colours[..]);
    // Each leaf has its colours in its own shape, so that a stencil reads them as it reads the leaf.
    let each = leaves.iter().map(|leaf| (leaf, rest.split_off(..leaf.size()).expect("each element has a colour")));
    if count * colouring.colours.len() <= MAX_STORED_SEEDS {
        let seeds = each.map(|(leaf, colours)| seeds(leaf, colours, count)).collect();
        return vmap(derivative, axes(0).chunk(BATCH))(&seeds);
    }
    let each: Vec<_> = each.map(|(leaf, colours)| (leaf, array(colours.to_vec()).reshape(leaf.shape()))).collect();
    let of_colour = |colour: &Array| {
        derivative(&each.iter().map(|(leaf, colours)| colours.equal(colour).cast_like(leaf)).collect())
    };
    vmap(of_colour, axes(0).chunk(BATCH))(&arange(count, I32))
}

/// The seeds of a leaf for all colours, as data.
fn seeds(leaf: &Array, colours: &[i32], count: usize) -> Array {
    fn of_type<T: Element + From<bool>>(colours: &[i32], count: usize) -> Array {
        let mut seeds = vec![T::from(false); count * colours.len()];
        for (element, &colour) in colours.iter().enumerate().filter(|&(_, &colour)| colour >= 0) {
            seeds[colour as usize * colours.len() + element] = T::from(true);
        }
        array(seeds)
    }
    let seeds = if leaf.dtype() == F64 { of_type::<f64>(colours, count) } else { of_type::<f32>(colours, count) };
    seeds.reshape([&[count], leaf.shape()].concat()).cast_like(leaf)
}

/// The entries of the `long` rows, by reverse mode.
///
/// That multiplies every slope by a cotangent, even one that does not reach the row, such as that of the other side of
/// a `select`. So an entry may be NaN where forward mode is sound. Each column with such an entry is then done forwards.
#[allow(clippy::ptr_arg, reason = "a slice is no tree")]
fn pulled(f: &Leaves, xs: &Vec<Array>, long: &Pattern, colouring: &Colouring) -> Array {
    let (ys, pull) = vjp(f, xs);
    let indices = |pick: &dyn Fn(usize, usize) -> usize| {
        array(long.entries().map(|(row, column)| pick(row, column) as i32).collect::<Vec<_>>())
    };
    let slots = indices(&|row, column| colouring.colours[row] as usize * long.width + column);
    let entries = along(colouring, &ys, |cotangents| vec![pull(cotangents).ravel()])[0].ravel().gather(0, &slots);

    let (rows, columns) = (indices(&|row, _| row), indices(&|_, column| column));
    let redo = |(entries, is_lost): &(Array, Array)| {
        let column = is_lost.select(&columns, -1).max(0);
        let forwards = jvp(f, xs, &xs.unravel(&arange(long.width, I32).equal(&column))).1.ravel().gather(0, &rows);
        let is_redone = is_lost & columns.equal(column);
        // A slope of NaN that does reach a row spoils it in every column.
        (is_redone.select(forwards.cast_like(entries), entries), is_lost & !is_redone & !forwards.isnan())
    };
    while_loop(|(_, is_lost)| is_lost.any(0), redo, &(entries.clone(), entries.isnan())).0
}

/// Follows the tangents through the program of `jvp`, so that custom rules and `stop_gradient` count as they do there.
/// Also gives the type of the output, as one vector.
#[allow(clippy::ptr_arg, reason = "a slice is no tree")]
fn find_pattern(name: &'static str, f: &Leaves, xs: &Vec<Array>) -> (Pattern, Type) {
    let (program, _) = stage(name, &types_of(xs), |tangents| vec![jvp(f, xs, &tangents.to_vec()).1.ravel()]);
    let (program, width) = (pruned(&program), xs.iter().map(Array::size).sum());
    let output = &program[program.outputs()[0]];
    if output.size().max(width) > MAX_ENTRIES {
        too_dense(format_args!("it has over {MAX_ENTRIES} rows or columns"));
    }
    let mut columns = (0..).map(Sources::only);
    let tangents = xs.iter().map(|x| Grid::new(x.shape(), columns.by_ref().take(x.size())));
    let others = program.inputs()[xs.len()..].iter().map(|&var| Grid::filled(&program[var].shape, Sources::None));
    let rows = run(&program, tangents.chain(others).map(Value::Unknown).collect(), &mut Unions::default())[0].grid();
    let entries: usize = rows.iter().map(Sources::count).sum();
    if entries > MAX_ENTRIES {
        too_dense(format_args!("its pattern has {entries} entries"));
    }
    (Pattern::new(width, rows.iter().map(Sources::inputs)), output.clone())
}
