//! Products of Householder reflections `1 - τ v vᴴ`, chosen as LAPACK chooses them, so that signs agree with its own.

use std::array::from_fn;
use std::mem;
use std::ops::Range;

use bytemuck::cast_slice;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, MatMut, MatRef, Par};

use super::element::{Element, largest_exponent, scale, times_two_to};
use super::sharing::{Alone, Threads, add_product, share, strip_width};
use super::vectors::{Columns, add_multiples, dot, dots, line, vectorised};

/// The most reflections that are applied together by matrix products.
pub const BLOCK: usize = 48;
/// The fewest columns for which that repays forming their triangle.
const MANY_COLUMNS: usize = 128;
/// The number that are otherwise applied together, in registers.
pub const PANEL: usize = 4;
/// A matrix product that sums over more rows than this is split in two.
const PAIRWISE_ROWS: usize = 256;
/// The most rows that one call of faer sums over, which it does in a single chain.
const CHAIN_ROWS: usize = 32;

/// The elements that the search for the last row of a column rules out at a time.
const SEARCHED: usize = 64;

/// The product `q` of some reflections, the first on the left.
pub struct Reflections<T> {
    /// Column `j` is the `v` of reflection `j`, and is zero above row `j`. It is all zero if nothing is reflected.
    pub vectors: Columns<T>,
    taus: Vec<T>,
    /// For each `v`, its product `vᴴ u` with each earlier `u` of its panel.
    couplings: Vec<[T; PANEL]>,
}

/// Whether to multiply by `q` or by `qᴴ`.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Plain,
    Adjoint,
}

impl<T: Element> Reflections<T> {
    /// No reflections yet. They will be made from these columns, in order.
    pub fn new(columns: Columns<T>) -> Reflections<T> {
        Reflections { vectors: columns, taus: Vec::new(), couplings: Vec::new() }
    }

    /// Turns the next column into the reflection that clears it below `row`. Returns its `τ`, and the real number that
    /// it leaves in that row. The elements must be at most about 1.
    pub fn push(&mut self, row: usize) -> (T, T) {
        let (j, height, top) = (self.taus.len(), self.vectors.height, row - row % line::<T>());
        let (earlier, rest) = self.vectors.split_at_mut(j * height);
        rest[..row].fill(T::zeroed());
        let v = &mut rest[top..height];
        let (tau, length) = make_reflection(v, row - top);
        let coupling = |k| match j - j % PANEL + k {
            other if other < j => dot(v, &earlier[other * height..][top..height]),
            _ => T::zeroed(),
        };
        self.couplings.push(from_fn(coupling));
        self.taus.push(tau);
        (tau, length)
    }

    /// Applies the adjoints of some reflections to a range of the columns that are yet to become reflections.
    pub fn reduce(&mut self, threads: &dyn Threads, reflections: Range<usize>, columns: Range<usize>) {
        let height = self.vectors.height;
        let (vectors, rest) = self.vectors.split_at_mut(columns.start * height);
        let run = Run { vectors, height, taus: &self.taus, couplings: &self.couplings, side: Side::Adjoint };
        run.apply(threads, reflections, &mut rest[..columns.len() * height]);
    }

    /// Replaces `x` by `q x`.
    pub fn multiply(&self, threads: &dyn Threads, x: &mut Columns<T>) {
        let (height, count) = (x.height, self.taus.len());
        let run =
            Run { vectors: &self.vectors, height, taus: &self.taus, couplings: &self.couplings, side: Side::Plain };
        // A reflection does nothing to a column that is zero from its row down, which halves the work on a triangle.
        let last_row = |column: &[T]| {
            // This takes -0 for something, which is harmless, and reads the bits in whole vectors.
            let is_used = |part: &[T]| cast_slice::<T, u32>(part).iter().fold(0, |any, bits| any | bits) != 0;
            let end = height - SEARCHED * column.rchunks(SEARCHED).position(is_used)?;
            column[..end].iter().rposition(|&x| x != T::zeroed())
        };
        let last_rows: Vec<Option<usize>> = x.chunks(height).map(last_row).collect();
        let step = if last_rows.len() >= MANY_COLUMNS { BLOCK } else { PANEL };
        for start in (0..count).step_by(step).rev() {
            let skipped = last_rows.iter().take_while(|&&last| last < Some(start)).count();
            run.apply(threads, start..count.min(start + step), &mut x[skipped * height..]);
        }
    }
}

/// Replaces `x`, which is zero above `row`, by a `v` with 1 in that row. See [`Reflections::push`].
fn make_reflection<T: Element>(x: &mut [T], row: usize) -> (T, T) {
    let original = mem::replace(&mut x[row], T::zeroed());
    let (mut head, mut squares, mut exponent) = (original.widen(), sum_of_squares(x), 0);
    if squares == 0.0 && head.im == 0.0 && x.iter().all(|&x| x == T::zeroed()) {
        return (T::one_impl(), original);
    }
    // What is left of a dependent column can be so small that its squares lose digits.
    if squares + head.norm_sqr() < times_two_to(-T::MAX_EXPONENT / 2)(1.0) {
        exponent = largest_exponent(x.iter().chain([&original])).unwrap_or(0);
        scale(x, -exponent);
        (head, squares) = (times_two_to(-exponent)(head), sum_of_squares(x));
    }
    let norm = (squares + head.norm_sqr()).sqrt();
    let length = if head.re < 0.0 { norm } else { -norm };
    let factor = T::one_impl().over(T::narrow(head - length));
    vectorised(
        #[inline(always)]
        || x.iter_mut().for_each(|x| *x *= factor),
    );
    x[row] = T::one_impl();
    (T::narrow((length - head) / length), T::narrow(times_two_to(exponent)(length.into())))
}

fn sum_of_squares<T: Element>(x: &[T]) -> f64 {
    let parts = cast_slice::<T, T::Part>(x);
    dot(parts, parts).widen().re
}

/// Reflections, ready to be applied to columns of their own height.
#[derive(Clone, Copy)]
struct Run<'a, T> {
    vectors: &'a [T],
    height: usize,
    taus: &'a [T],
    couplings: &'a [[T; PANEL]],
    side: Side,
}

impl<T: Element> Run<'_, T> {
    /// Applies a range that starts a panel to each column of `x`.
    fn apply(self, threads: &dyn Threads, reflections: Range<usize>, x: &mut [T]) {
        let width = x.len() / self.height;
        let strip = strip_width(width, 2 * (self.height - reflections.start) * reflections.len() * width);
        if width >= MANY_COLUMNS && reflections.len() >= BLOCK / 2 {
            self.by_products(threads, reflections, x, strip);
        } else if strip < width {
            let strips = x.chunks_mut(strip * self.height).collect();
            share(threads, strips, &|_, x| self.by_panels(reflections.clone(), x));
        } else {
            self.by_panels(reflections, x);
        }
    }

    /// The position of step `step` among `count`, in the order in which they act.
    fn turn(self, step: usize, count: usize) -> usize {
        if self.side == Side::Adjoint { step } else { count - 1 - step }
    }

    fn tau(self, j: usize) -> T {
        if self.side == Side::Adjoint { T::conj_impl(&self.taus[j]) } else { self.taus[j] }
    }

    /// A few columns stay in the cache while all the panels pass over them.
    fn by_panels(self, reflections: Range<usize>, x: &mut [T]) {
        let (height, panels) = (self.height, reflections.len().div_ceil(PANEL));
        for columns in x.chunks_mut(PANEL * height) {
            for start in (0..panels).map(|step| reflections.start + PANEL * self.turn(step, panels)) {
                match reflections.end - start {
                    1 => self.panel::<1>(start, columns),
                    2 => self.panel::<2>(start, columns),
                    3 => self.panel::<3>(start, columns),
                    _ => self.panel::<PANEL>(start, columns),
                }
            }
        }
    }

    /// Applies the first `K` reflections of a panel to some columns.
    fn panel<const K: usize>(self, start: usize, columns: &mut [T]) {
        let (height, top) = (self.height, start - start % line::<T>());
        let order: [usize; K] = from_fn(|step| start + self.turn(step, K));
        let coupling = |j: usize, other: usize| match other < j {
            true => self.couplings[j][other - start],
            false => T::conj_impl(&self.couplings[other][j - start]),
        };
        let panel = Panel {
            vs: order.map(|j| &self.vectors[j * height..][top..height]),
            taus: order.map(|j| self.tau(j)),
            couplings: order.map(|j| order.map(|other| coupling(j, other))),
        };
        let mut columns = columns.chunks_mut(height).map(|column| &mut column[top..]);
        while let Some(first) = columns.next() {
            match if K == PANEL { columns.next() } else { None } {
                Some(second) => panel.apply([first, second]),
                None => panel.apply([first]),
            }
        }
    }

    /// Together the reflections are `1 - v t⁻¹ vᴴ`, where `t` is a triangle of `vᴴ v` with each `1 / τ` on its diagonal.
    fn by_products(self, threads: &dyn Threads, reflections: Range<usize>, x: &mut [T], strip: usize) {
        let (height, top) = (self.height, reflections.start - reflections.start % line::<T>());
        let vectors = &self.vectors[reflections.start * height..reflections.end * height];
        let vectors = MatRef::from_column_major_slice(vectors, height, reflections.len()).get(top.., ..);
        // Products are fastest when the left operand's columns are contiguous.
        let adjoint = vectors.adjoint().to_owned();
        let mut t = pairwise_product(adjoint.as_ref(), vectors);
        reflections.enumerate().for_each(|(k, j)| t[(k, k)] = T::one_impl().over(self.tau(j)));
        share(threads, x.chunks_mut(strip * height).collect(), &|_, x| {
            let width = x.len() / height;
            let x = MatMut::from_column_major_slice_mut(x, height, width).get_mut(top.., ..);
            let mut amounts = pairwise_product(adjoint.as_ref(), x.as_ref());
            match self.side {
                Side::Adjoint => solve_lower_triangular_in_place(t.as_ref(), amounts.as_mut(), Par::Seq),
                Side::Plain => solve_upper_triangular_in_place(t.as_ref(), amounts.as_mut(), Par::Seq),
            }
            add_product(&Alone, x, -1.0, [vectors, amounts.as_ref()]);
        });
    }
}

/// A few reflections, in the order in which they act.
struct Panel<'a, T, const K: usize> {
    vs: [&'a [T]; K],
    taus: [T; K],
    /// For each `v`, its product `vᴴ u` with each other one.
    couplings: [[T; K]; K],
}

impl<T: Element, const K: usize> Panel<'_, T, K> {
    /// Applies them all in two passes over some columns.
    fn apply<const C: usize>(&self, columns: [&mut [T]; C]) {
        let mut factors = dots::<T, K, C>(self.vs, from_fn(|c| &*columns[c]));
        for factors in &mut factors {
            for k in 0..K {
                // Each reflection meets the column as those before it have left it.
                for earlier in 0..k {
                    factors[k] += factors[earlier] * self.couplings[k][earlier];
                }
                factors[k] = -(self.taus[k] * factors[k]);
            }
        }
        add_multiples(columns, factors, self.vs);
    }
}

fn pairwise_product<T: Element>(x: MatRef<'_, T>, y: MatRef<'_, T>) -> Mat<T> {
    let part = |rows: Range<usize>| [x.get(.., rows.clone()), y.get(rows, ..)];
    let depth = y.nrows();
    if depth > PAIRWISE_ROWS {
        let middle = (depth / 2).next_multiple_of(PAIRWISE_ROWS);
        let [mut sum, rest] = [part(0..middle), part(middle..depth)].map(|[x, y]| pairwise_product(x, y));
        for j in 0..sum.ncols() {
            sum.col_as_slice_mut(j).iter_mut().zip(rest.col_as_slice(j)).for_each(|(x, &y)| *x += y);
        }
        return sum;
    }
    let mut sum = Mat::zeros(x.nrows(), y.ncols());
    for start in (0..depth).step_by(CHAIN_ROWS) {
        add_product(&Alone, sum.as_mut(), 1.0, part(start..depth.min(start + CHAIN_ROWS)));
    }
    sum
}
