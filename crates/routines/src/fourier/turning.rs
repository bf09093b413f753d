//! Transforms of columns by way of rows, for columns that are too few or too long for the lanes.

use std::array::from_fn;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::joins::spectra;
use super::shuffles::MOST_LANES;
use super::{Crew, Plan, Transform};

/// The most columns that are copied together: enough to use whole cache lines.
const TOGETHER: usize = 16;
/// Small matrices are turned together until they take this much, which stays in the cache until it is turned back.
const BLOCK_BYTES: usize = 32 << 10;

/// Does [`Plan::columns`] with [`Plan::rows`].
pub fn columns(
    plan: &dyn Plan,
    transform: Transform,
    crew: Crew<'_>,
    scale: f64,
    width: usize,
    input: &[u8],
    output: &mut [u8],
) {
    let (heights, elements) = (transform.heights(), transform.element_bytes());
    let matrices = [0, 1].map(|side| heights[side] * width * elements[side]);
    let in_blocks = |crew: Crew<'_>, sizes: [usize; 2], input: &[u8], output: &mut [u8]| {
        let mut rooms = sizes.map(|bytes| vec![0_u64; bytes.div_ceil(8)]);
        let mut inputs = input.chunks(sizes[0]);
        for output in output.chunks_mut(sizes[1]) {
            let ([before, after], input) = (&mut rooms, inputs.next().unwrap_or(output));
            let before = &mut cast_slice_mut(before)[..input.len()];
            let after = &mut cast_slice_mut(after)[..output.len()];
            transpose(crew, elements[0], [heights[0], width], input, before);
            plan.rows(crew, scale, before, after);
            transpose(crew, elements[1], [width, heights[1]], after, output);
        }
    };
    // The rows of a block fill the lanes. Threads share the blocks if there are enough, and otherwise each step.
    let filling = MOST_LANES >> width.trailing_zeros().min(MOST_LANES.ilog2());
    let (count, block) = (output.len() / matrices[1], BLOCK_BYTES.div_ceil(matrices[1]).next_multiple_of(filling));
    if count <= block * crew.members {
        return in_blocks(crew, matrices.map(|bytes| count * bytes), input, output);
    }
    let sizes = matrices.map(|bytes| block * bytes);
    crew.stretches(input, output, sizes, &|input, output| in_blocks(Crew::ALONE, sizes, input, output));
}

/// Transposes each of some matrices, whose elements have so many `bytes`.
fn transpose(crew: Crew<'_>, bytes: usize, size: [usize; 2], from: &[u8], to: &mut [u8]) {
    match bytes {
        4 => transpose_as::<[u32; 1]>(crew, size, cast_slice(from), cast_slice_mut(to)),
        8 => transpose_as::<[u32; 2]>(crew, size, cast_slice(from), cast_slice_mut(to)),
        _ => transpose_as::<[u32; 4]>(crew, size, cast_slice(from), cast_slice_mut(to)),
    }
}

fn transpose_as<E: Pod + Send + Sync>(crew: Crew<'_>, [m, n]: [usize; 2], from: &[E], to: &mut [E]) {
    match [m, n] {
        _ if crew.tasks > 1 => {}
        [_, 2] => return split::<E, 2>(m, from, to),
        [_, 3] => return split::<E, 3>(m, from, to),
        [2, _] => return join::<E, 2>(n, from, to),
        [3, _] => return join::<E, 3>(n, from, to),
        _ => {}
    }
    let share = crew.share_of(to.len() / m, 1);
    crew.share(to.chunks_mut(share * m).collect(), &|task, mut rest: &mut [E]| {
        let (mut matrix, mut j) = (task * share / n, task * share % n);
        while !rest.is_empty() {
            let count = TOGETHER.min(n - j).min(rest.len() / m);
            let rows;
            (rows, rest) = rest.split_at_mut(count * m);
            for (i, from) in from[matrix * m * n..][..m * n].chunks_exact(n).enumerate() {
                from[j..][..count].iter().enumerate().for_each(|(k, &x)| rows[k * m + i] = x);
            }
            (matrix, j) = if j + count == n { (matrix + 1, 0) } else { (matrix, j + count) };
        }
    });
}

/// Transposes matrices of `N` columns, which have this `length`. A constant count lets the compiler move whole vectors.
fn split<E: Pod, const N: usize>(length: usize, from: &[E], to: &mut [E]) {
    for (from, to) in from.as_chunks::<N>().0.chunks_exact(length).zip(to.chunks_exact_mut(N * length)) {
        let mut rows = spectra::<E, N>(to, length);
        for (i, &elements) in (0..length).zip(from) {
            rows.iter_mut().zip(elements).for_each(|(row, x)| row[i] = x);
        }
    }
}

/// The same for matrices of `N` rows.
fn join<E: Pod, const N: usize>(length: usize, from: &[E], to: &mut [E]) {
    for (from, to) in from.chunks_exact(N * length).zip(to.as_chunks_mut::<N>().0.chunks_exact_mut(length)) {
        let rows: [&[E]; N] = from_fn(|k| &from[k * length..][..length]);
        for (i, elements) in (0..length).zip(to) {
            *elements = from_fn(|k| rows[k][i]);
        }
    }
}
