//! Transforms of many sequences, a [`Group`] at a time. The columns of a matrix already lie that way, and rows are turned.

use bytemuck::cast_slice_mut;

use super::group::Group;
use super::moves::{Rows, Run, read_rows, write_rows};
use super::points::{Float, Point, with_points};
use super::{Crew, LEAST_COLUMNS, PLAN_OVERHEAD, Plan, Transform, number, numbers_of, turning};
use crate::slots::Unit;

/// The bytes that are read from one row of a matrix before the next.
const RUN_BYTES: usize = 256;
/// But the groups of a run take no more than this, about a quarter of a core's own cache, which they share with the run's
/// columns. At half of it they are pushed out, and a transform can take half as long again.
const RUN_WORKSPACE: usize = 136 << 10;
/// Two groups may take this much, since the rows of one alone end in the middle of cache lines.
const PAIR_WORKSPACE: usize = 2 << 20;
/// Rows that are a multiple of this far apart compete for a few places in each cache. They are quicker moved in order, one
/// at a time, than several at a time by a pass.
const CROWDED_STEP: usize = 4096;
/// Small matrices share a workspace until they have this many rows.
const LISTED_ROWS: usize = 2048;

pub struct InLanes<T> {
    pub transform: Transform,
    pub group: Group<T>,
}

impl<T: Float> InLanes<T> {
    pub fn new(unit: Unit<T>, transform: Transform) -> Self {
        InLanes { transform, group: Group::new(unit, transform.length, transform.inverse, transform.real) }
    }

    /// Calls `visit` for each run of `width` columns, with how it is read and written, its groups and the spare points.
    pub fn for_each_run(&self, width: usize, repeats: usize, visit: &mut Visit<'_>) {
        let (group, parts, points) = (&self.group, self.transform.parts(), self.group.points());
        let bytes = points * size_of::<Point>();
        let most = (RUN_BYTES / (parts[0].min(parts[1]) * size_of::<T>() * T::LANES))
            .min(RUN_WORKSPACE / bytes)
            .max(if 2 * bytes <= PAIR_WORKSPACE { 2 } else { 1 });
        // Runs of one size leave no narrow one at the end.
        let count = width.div_ceil(T::LANES).div_ceil(width.div_ceil(most * T::LANES));
        with_points(count * points, group.spare_points(), &mut |groups, spare| {
            for repeat in 0..repeats {
                for start in (0..width).step_by(count * T::LANES) {
                    let width = (width - start).min(count * T::LANES);
                    let run = Run { start, width, parts, slots: 2 * points };
                    visit(repeat, run, &mut groups[..width.div_ceil(T::LANES) * points], spare);
                }
            }
        });
    }

    /// Transforms the columns of some matrices, whose rows are listed in `output`. They start at the column `first`
    /// of `input`, which is `stride` wide, unless that is empty.
    fn band(&self, input: &[T], stride: usize, first: usize, output: &mut [&mut [T]], scale: T) {
        let (group, parts, heights) = (&self.group, self.transform.parts(), self.transform.heights());
        let (width, count) = (output[0].len() / parts[1], output.len() / heights[1]);
        let ends = group.ends().filter(|_| !(stride * size_of::<[T; 2]>()).is_multiple_of(CROWDED_STEP));
        self.for_each_run(width, count, &mut |matrix, run, groups, spare| {
            let output = &mut output[matrix * heights[1]..][..heights[1]];
            let rows = match input {
                [] => Rows::Listed(output),
                _ => Rows::Strided(&input[(matrix * heights[0] * stride + first) * parts[0]..], stride * parts[0]),
            };
            if let Some([first, last]) = ends.filter(|_| run.fills_a_slot::<T>()) {
                group.join_all_but_last(groups, spare, &|part, groups, _| {
                    run.read_and_join(group.unit, first, rows, &group.sources, part, groups);
                });
                run.join_and_write(group.unit, last, output, groups, scale);
            } else {
                run.read(group.unit, rows, &group.before, groups);
                groups.chunks_mut(group.points()).for_each(|points| group.transform(points, spare));
                run.write(group.unit, output, group.after.start, groups, scale);
            }
        });
    }
}

type Visit<'a> = dyn FnMut(usize, Run, &mut [Point], &mut [Point]) + 'a;

impl<T: Float> Plan for InLanes<T> {
    fn rows(&self, crew: Crew<'_>, scale: f64, input: &[u8], output: &mut [u8]) {
        let group @ Group { unit, before, after, .. } = &self.group;
        let sizes = [before.len(), after.len()].map(|numbers| numbers * T::LANES);
        crew.stretches::<T>(numbers_of(input), cast_slice_mut(output), sizes, &|input, output| {
            with_points(group.points(), group.spare_points(), &mut |points, spare| {
                unit.run(
                    #[inline(always)]
                    || {
                        let (mut inputs, scale) = (input.chunks(sizes[0]), number(scale));
                        for to in output.chunks_mut(sizes[1]) {
                            read_rows(*unit, inputs.next().unwrap_or(to), before, points);
                            group.transform(points, spare);
                            write_rows(*unit, to, &points.as_flattened()[after.clone()], scale);
                        }
                    },
                );
            });
        });
    }

    fn columns(&self, crew: Crew<'_>, scale: f64, width: usize, input: &[u8], output: &mut [u8]) {
        if width < LEAST_COLUMNS {
            return turning::columns(self, self.transform, crew, scale, width, input, output);
        }
        let (input, output): (&[T], &mut [T]) = (numbers_of(input), cast_slice_mut(output));
        let (sizes, parts) = (self.transform.numbers().map(|numbers| numbers * width), self.transform.parts());
        // Threads share the matrices of a batch if there are enough, and otherwise the columns of all.
        if output.len() / sizes[1] >= crew.tasks {
            return crew.stretches(input, output, sizes, &|input, output| {
                let together = LISTED_ROWS.div_ceil(self.transform.length);
                for (i, output) in output.chunks_mut(together * sizes[1]).enumerate() {
                    let input = input.get(i * together * sizes[0]..).unwrap_or_default();
                    self.band(input, width, 0, &mut Vec::from_iter(output.chunks_mut(width * parts[1])), number(scale));
                }
            });
        }
        crew.bands(output, width * parts[1], crew.band(width, T::LANES) * parts[1], &|start, rows| {
            self.band(input, width, start / parts[1], rows, number(scale));
        });
    }

    fn bytes(&self) -> usize {
        self.group.bytes() + PLAN_OVERHEAD
    }
}
