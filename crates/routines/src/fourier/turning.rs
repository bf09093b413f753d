//! Transforms of columns by way of rows, for columns that are too few or too long for the lanes.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{Crew, Plan, Transform};

/// The most columns that are copied together: enough to use whole cache lines.
const TOGETHER: usize = 16;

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
    let (heights, sizes) = (transform.heights(), transform.element_bytes());
    let input = if input.is_empty() { &*output } else { input };
    let lengths = [input.len(), output.len()];
    let [mut before, mut after] = lengths.map(|bytes| vec![0_u64; bytes.div_ceil(8)]);
    let (before, after) =
        (&mut cast_slice_mut(&mut before)[..lengths[0]], &mut cast_slice_mut(&mut after)[..lengths[1]]);
    transpose(crew, sizes[0], [heights[0], width], input, before);
    plan.rows(crew, scale, before, after);
    transpose(crew, sizes[1], [width, heights[1]], after, output);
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
