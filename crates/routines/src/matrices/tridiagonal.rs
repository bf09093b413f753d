//! The reduction of a Hermitian matrix to a real tridiagonal one, `a = q t qᴴ`.
//!
//! Each step reflects both sides of what is left. That needs the matrix times the reflection's `v`, and then subtracts
//! `v wᴴ + w vᴴ`. The subtraction waits for the next step's product, so that a step passes over the triangle once.

use std::mem;
use std::ops::Range;

use faer::MatRef;
use faer::diag::Diag;

use super::element::Element;
use super::reflections::Reflections;
use super::sharing::{Threads, share};
use super::vectors::{Columns, HermitianPass, add_multiples, dot, line};

/// The fewest elements of the triangle that are a task: some five microseconds.
const TASK_ELEMENTS: usize = 1 << 14;
/// The most tasks of a step. Each has a partial product, and one thread adds those up.
const MOST_TASKS: usize = 8;

pub struct Tridiagonal<T: Element> {
    pub diagonal: Diag<T::Part>,
    /// The elements beside the diagonal, and then a zero.
    pub beside: Diag<T::Part>,
    pub basis: Reflections<T>,
}

/// Reduces the matrix with the lower triangle of `lower`, whose elements must be at most about 1.
pub fn reduce<T: Element>(threads: &dyn Threads, lower: MatRef<'_, T>) -> Tridiagonal<T> {
    let n = lower.nrows();
    let mut a = triangle(lower);
    let (height, real) = (a.height, |x: T| T::Part::narrow(x.widen().re.into()));
    let (mut diagonal, mut beside) = (Diag::zeros(n), Diag::zeros(n));
    let mut basis = Reflections::new(Columns::zeros(n, n));
    let (mut pending, mut partials) = (Columns::zeros(n, 2), Columns::zeros(n, task_count(n)));
    for j in 0..n {
        let (v, w) = (pending.column(0), pending.column(1));
        let column = &mut basis.vectors[j * height..][..height];
        column.copy_from_slice(a.column(j));
        add_multiples([column], [[-T::conj_impl(&w[j])]], [v]);
        add_multiples([column], [[-T::conj_impl(&v[j])]], [w]);
        diagonal[j] = real(column[j]);
        if j + 1 == n {
            break;
        }
        let (tau, length) = basis.push(j + 1);
        beside[j] = real(length);

        let u = basis.vectors.column(j);
        let product = update_and_multiply(threads, &mut a, j + 1..n, [v, w, u], &mut partials);
        let (v, w) = pending.split_at_mut(height);
        v.copy_from_slice(u);
        w.iter_mut().zip(product).for_each(|(w, &y)| *w = tau * y);
        w[..=j].fill(T::zeroed());
        let amount = T::narrow(-0.5 * tau.widen() * dot(w, u).widen());
        add_multiples([w], [[amount]], [u]);
    }
    Tridiagonal { diagonal, beside, basis }
}

/// The lower triangle in an even number of columns, each from the start of the cache line with its diagonal element.
fn triangle<T: Element>(lower: MatRef<'_, T>) -> Columns<T> {
    let n = lower.nrows();
    let mut a = Columns::zeros(n, n.next_multiple_of(2));
    let height = a.height;
    for (j, column) in a.chunks_mut(height).take(n).enumerate() {
        (j - j % line::<T>()..j).for_each(|i| column[i] = T::conj_impl(&lower[(j, i)]));
        column[j] = T::narrow(lower[(j, j)].widen().re.into());
        (j + 1..n).for_each(|i| column[i] = lower[(i, j)]);
    }
    a
}

/// The number of tasks for a triangle of this order. As a power of two it divides evenly among most counts of threads.
fn task_count(order: usize) -> usize {
    1 << (order * order / 2 / TASK_ELEMENTS).clamp(1, MOST_TASKS).ilog2()
}

/// Subtracts `v wᴴ + w vᴴ` from the part of `a` with these columns, and returns the product of the result with `u`.
fn update_and_multiply<'a, T: Element>(
    threads: &dyn Threads,
    a: &mut Columns<T>,
    columns: Range<usize>,
    [v, w, u]: [&[T]; 3],
    partials: &'a mut [T],
) -> &'a [T] {
    // Columns go in pairs. One that is already done may come along, since `u` is zero there.
    let (height, first, pairs) = (a.height, columns.start / 2, columns.end.div_ceil(2) - columns.start / 2);
    let pass = |first: usize, strip: &mut [T], product: &mut [T]| {
        product.fill(T::zeroed());
        for (pair, j) in strip.chunks_mut(2 * height).zip((2 * first..).step_by(2)) {
            let (top, (left, right)) = (j - j % line::<T>(), pair.split_at_mut(height));
            let sums = HermitianPass {
                columns: [&mut left[top..], &mut right[top..]],
                updates: [&v[top..], &w[top..]],
                factors: [j, j + 1].map(|j| [-T::conj_impl(&w[j]), -T::conj_impl(&v[j])]),
                u: &u[top..],
                own: [u[j], u[j + 1]],
                product: &mut product[top..],
            }
            .run();
            product[j..].iter_mut().zip(sums).for_each(|(y, sum)| *y += sum);
        }
    };
    let (count, mut rest) = (task_count(columns.len()), &mut a[2 * first * height..]);
    if count == 1 {
        pass(first, rest, &mut partials[..height]);
        return &partials[..height];
    }
    // Strips of equal area.
    let start = |task: usize| pairs - (pairs * pairs * (count - task) / count).isqrt();
    let mut tasks = Vec::new();
    for (task, product) in partials.chunks_mut(height).take(count).enumerate() {
        let strip;
        (strip, rest) = mem::take(&mut rest).split_at_mut(2 * (start(task + 1) - start(task)) * height);
        tasks.push((strip, product));
    }
    share(threads, tasks, &|task, (strip, product)| pass(first + start(task), strip, product));
    let (product, others) = partials[..count * height].split_at_mut(height);
    for (task, other) in (1..).zip(others.chunks(height)) {
        let top = 2 * (first + start(task));
        product[top..].iter_mut().zip(&other[top..]).for_each(|(y, &more)| *y += more);
    }
    product
}
