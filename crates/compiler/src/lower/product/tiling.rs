//! The sizes of a product's tiles. Each element is made of the same chains whatever they are, so they affect only
//! speed.

use super::super::position::Spread;
use super::ahead::Ahead;
use super::left::Period;
use super::panels::{Needs, Packed};
use crate::fuse::{Formula, Place, Reach, Schedule};
use crate::graph::{Graph, Id};
use crate::index::{Expr, Indices, Read, Variable};
use crate::loop_ir::NARROW;
use crate::machine::{Architecture, Machine};
use crate::tuning::{
    FEWEST_JOB_ROWS, JOB_ROWS, L1_WAYS, MULTIPLY_ADD_CYCLES, OFFSET_TILE_ROWS, PACKED_DEPTH, PAGE, REGISTER_TILE_ROWS,
    STREAMED_DEPTH, STREAMED_SUM_BYTES, TASKS_PER_THREAD, UNALIGNED_TILES, UNPACKED_BYTES, UNROLLED_DEPTH,
    UNROLLED_PRODUCT, WRITTEN_TAPS,
};

/// How the right operand reaches the tiles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Packing {
    /// It is read, or computed, as it is needed.
    None,
    /// A panel is packed from vectors along its rows, with this many lanes.
    Rows(usize),
    /// A panel is packed from vectors along its columns, which are transposed.
    Columns(usize),
}

/// How the left operand reaches the tiles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Left {
    /// It is read where it lies.
    Plain,
    /// Likewise, but its terms are unevenly spaced, as in the windows of a convolution. The position of an element in
    /// `node` is the `start` of its row plus the `offset` of its term, and each stretch lists those offsets in a table.
    Listed { node: Id, start: Expr, offset: Expr, period: Option<Period> },
    /// Likewise, but each pass takes in all taps of a channel, so the `position` of each needs no table.
    Windows { node: Id, position: Expr },
    /// Its rows lie across its memory, and a few strips are copied at a time.
    Across,
    /// It is narrow, and each strip is copied with several terms to a lane.
    Grouped,
}

/// What decides a product's jobs.
#[derive(Clone, Copy)]
pub(crate) enum Split {
    /// They should divide evenly among so many threads. Their strips have no more rows than `tallest`.
    Among { threads: usize, tallest: Option<usize> },
    /// Each has this many rows, a power of two.
    Rows(usize),
}

impl Split {
    pub const ALONE: Split = Split::Among { threads: 1, tallest: None };
}

pub(crate) struct Tiling {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub lanes: usize,
    /// The rows and columns of the tile that is summed in registers.
    pub tile: [usize; 2],
    /// The rows and columns of one job.
    pub job_size: [usize; 2],
    /// The stretch of the contraction that is packed at a time.
    pub depth: usize,
    /// Whether each stretch is a chain of its own, rather than continuing that of the stretch before.
    pub restarts: bool,
    pub packing: Packing,
    /// The right operand, if it was packed while compiling.
    pub packed: Option<Packed>,
    pub left: Left,
    pub ahead: Option<Ahead>,
    /// The number of strips at the end that have one row less, so that none is left with too few to keep the CPU busy.
    pub short_strips: usize,
    /// The terms of the contraction that one lane holds: 1, or 2 or 4 narrow ones.
    pub group: usize,
    /// The terms in one pass of a tile's loop.
    pub step: usize,
    /// The jobs along each batch axis, along the rows, and along the columns.
    pub jobs: Vec<usize>,
}

impl Tiling {
    pub fn new(
        graph: &Graph,
        schedule: &Schedule,
        indices: &mut Indices,
        formula: &Formula,
        machine: &Machine,
        is_wide: bool,
        split: Split,
    ) -> Tiling {
        let (node, rank) = (&graph[formula.root], formula.extents.len() - 3);
        let [m, n, k] = [0, 1, 2].map(|axis| formula.extents[rank + axis]);
        let (size, width) = (node.dtype.size(), machine.vector_bits);
        // A partly filled vector of 256 bits is as quick as a full one of 128, and has masks and all the registers.
        let fewest_lanes = if n > 1 { 32 / size } else { 1 };
        let lanes = (width / 8 / size).min(n.next_power_of_two().max(fewest_lanes));

        let point = indices.axes(&formula.extents);
        let sources = formula.sources(graph, indices, &point).expect("a product has operands");
        let [source, right] =
            [0, 1].map(|side| plain_position(graph, schedule, indices, sources[side].node, &sources[side].index));
        let packed = Packed::find(graph, schedule, indices, &sources[1]);
        let left_bytes = source.map_or(usize::MAX, |(node, _)| graph[node].bytes()).min(m * k * size);
        let listed = source.and_then(|(node, position)| {
            let [row, step] = [rank, rank + 2].map(Variable::Axis);
            let (start, offset) = indices.split(position, step);
            let is_listed = indices.stride(offset, step).is_none() && !indices.uses(offset).has(row);
            is_listed.then(|| Left::Listed {
                node,
                start,
                offset,
                period: Period::of(indices, offset, &formula.extents),
            })
        });
        let [left, right] = [source, right].map(|plain| plain.map(|(_, position)| position));
        let stride = |position: Option<Expr>, axis: usize| indices.stride(position?, Variable::Axis(rank + axis));
        let is_narrow = graph.is_narrow(formula.root) && lanes > 1;
        let most_rows = match stride(left, 0) {
            _ if is_narrow => REGISTER_TILE_ROWS,
            _ if listed.is_some() => OFFSET_TILE_ROWS,
            Some(stride) if (stride.unsigned_abs() as usize * size).is_multiple_of(PAGE) => L1_WAYS,
            _ => REGISTER_TILE_ROWS,
        };
        // Integers need a register for the product that is about to be added.
        let registers = machine.registers - spare_registers(machine) - usize::from(node.dtype.is_integer());
        let tile = register_tile(m, n.div_ceil(lanes), most_rows, registers, split);
        let tile = [tile[0], tile[1] * lanes];
        let (pitch, row_tiles) = (stride(right, 2), m.div_ceil(tile[0]));
        let is_across = stride(left, 0) == Some(1) && stride(left, 2).is_some_and(|stride| stride.unsigned_abs() >= 64);
        // Rows that begin in the middle of a vector have loads that take two cache lines, which many tiles would repeat.
        let is_aligned = |pitch: usize| pitch.is_multiple_of(lanes) || row_tiles <= UNALIGNED_TILES;
        let is_near = pitch
            .map(|pitch| pitch.unsigned_abs() as usize)
            .is_some_and(|pitch| pitch * k * size <= UNPACKED_BYTES && is_aligned(pitch))
            || packed.is_some() && right.is_some();

        let lanes_along =
            |axis: usize| if is_wide || formula.wide.has(Variable::Axis(axis)) { lanes.min(width / 64) } else { lanes };
        let (by_row, by_column) = (lanes_along(rank + 1), lanes_along(rank + 2));
        let row_gathers = gathers(graph, indices, formula, rank + 1, by_row);
        let packing = if gathers(graph, indices, formula, rank + 2, by_column) < row_gathers && k >= by_column {
            Packing::Columns(by_column)
        } else if by_row == lanes
            && (row_tiles == 1
                || row_tiles == 2 && packed.is_some()
                || row_gathers == 0 && right.is_some() && !is_narrow && (is_near || row_tiles == 2))
        {
            Packing::None
        } else {
            Packing::Rows(by_row)
        };

        // Four terms to a lane may need a pass over the panel, as `narrow` tells.
        let has_bytes = node.operands.iter().all(|&operand| graph[operand].dtype.size() == 1);
        let has_quads = machine.features.has_vnni(lanes * size * 8) && lanes * size * 8 == width;
        let group = match is_narrow {
            true if has_bytes && has_quads && packing != Packing::None => 4,
            true => 2,
            false => 1,
        };

        let panel_bytes = machine.l2_bytes / 2;
        let chain = graph.chain_length(formula.root);
        let restarts = chain < k;
        let panel = |depth: usize| (depth, (panel_bytes / (depth.div_ceil(group) * size)).min(4096));
        // Cranelift would take too long over a loop with many terms in a pass.
        let may_unroll = width > NARROW && group == 1;
        let taps = match listed {
            Some(Left::Listed { period: Some(period), .. }) if may_unroll && packed.is_some() && !restarts => {
                Some(period.terms).filter(|&taps| taps <= WRITTEN_TAPS && k.is_multiple_of(taps))
            }
            _ => None,
        };
        let (depth, columns) = match packing {
            _ if packed.is_some() => {
                let is_left_near = left_bytes <= panel_bytes;
                let needs = Needs { k, chain, size, width: tile[1], taps, is_left_near, has_windows: listed.is_some() };
                needs.panel(machine)
            }
            _ if restarts => panel(chain),
            Packing::None if k * n * size > panel_bytes => (STREAMED_DEPTH.min(k), STREAMED_SUM_BYTES / (m * size)),
            _ => {
                let most = if is_across { PACKED_DEPTH / 2 } else { PACKED_DEPTH * group };
                panel(share(k, k.div_ceil(most), 16 * group).min(k))
            }
        };
        let waits = depth < k && schedule.reach(formula.root) == Reach::Registers;
        let is_shared = packed.is_some() && packing == Packing::None;
        let cuts = [if waits || is_shared { m.div_ceil(JOB_ROWS) } else { 1 }, n.div_ceil(columns.max(tile[1]))];
        let job_size = match split {
            Split::Rows(rows) => [rows, share(n, cuts[1], tile[1])],
            Split::Among { threads, .. } => {
                let cuts = cut_for(threads, cuts, &formula.extents, tile, packing, is_shared);
                [share(m, cuts[0], tile[0]), share(n, cuts[1], tile[1])]
            }
        };
        let jobs = [&formula.extents[..rank], &[m.div_ceil(job_size[0]), n.div_ceil(job_size[1])]].concat();
        let left = match listed {
            _ if is_narrow => Left::Grouped,
            _ if let Some((node, position)) = source.filter(|_| taps.is_some()) => Left::Windows { node, position },
            Some(listed) => listed,
            None if is_across && job_size[1] >= 3 * tile[1] && k >= 64 => Left::Across,
            None => Left::Plain,
        };
        let step = taps.unwrap_or(match k.is_multiple_of(2 * group) && depth.is_multiple_of(2 * group) {
            _ if may_unroll && depth >= UNROLLED_DEPTH && m * n * k >= UNROLLED_PRODUCT => 4,
            true => 2 * group,
            false => group,
        });
        let short_strips = if job_size[0] >= m && left != Left::Across { short_strips(m, tile[0]) } else { 0 };
        // Otherwise every row of tiles would ask for the same lines.
        let ahead = Ahead::of(graph, indices, formula, machine).filter(|_| packing != Packing::None || row_tiles == 1);
        Tiling {
            m,
            n,
            k,
            lanes,
            tile,
            job_size,
            depth,
            restarts,
            packing,
            packed,
            left,
            ahead,
            short_strips,
            group,
            step,
            jobs,
        }
    }

    pub fn job_count(&self) -> usize {
        self.jobs.iter().product()
    }
}

/// More cuts of the rows and the columns than the caches need, so that every thread has its share of jobs. If the right
/// operand `is_shared` by all jobs, and none packs it, more of them cost little.
fn cut_for(
    threads: usize,
    mut cuts: [usize; 2],
    extents: &[usize],
    tile: [usize; 2],
    packing: Packing,
    is_shared: bool,
) -> [usize; 2] {
    let &[ref batch @ .., m, n, _] = extents else { unreachable!("a product has three axes") };
    let jobs = |cuts: [usize; 2]| batch.iter().product::<usize>() * cuts[0] * cuts[1];
    // Jobs that are still tall are cut again, so that a thread that is held up delays the others less.
    let (enough, fewest_rows) = if is_shared { (TASKS_PER_THREAD, FEWEST_JOB_ROWS) } else { (4, JOB_ROWS) };
    while threads > 1 && jobs(cuts) < enough * threads && m >= 2 * fewest_rows * cuts[0] {
        cuts[0] *= 2;
    }
    while jobs(cuts) < 8 * threads && !jobs(cuts).is_multiple_of(threads) {
        // Each job of rows packs the right operand again, but keeps its results on the core that wants them next.
        let fewest_rows = if packing == Packing::None { tile[0] } else { JOB_ROWS / 2 };
        let has_room = [m >= fewest_rows * (cuts[0] + 1), n > tile[1] * cuts[1], m > tile[0] * cuts[0]];
        let Some(choice) = has_room.iter().position(|&has_room| has_room) else { break };
        cuts[choice % 2] += 1;
    }
    cuts
}

/// The size of one of `parts` even parts, in whole units.
fn share(total: usize, parts: usize, unit: usize) -> usize {
    total.div_ceil(parts).next_multiple_of(unit)
}

/// How many strips of `rows` must give up one row to cover just `m`, or 0 if the last alone is to be short.
fn short_strips(m: usize, rows: usize) -> usize {
    Some(m.next_multiple_of(rows) - m).filter(|&short| 1 < short && short < m.div_ceil(rows)).unwrap_or(0)
}

/// The registers that Cranelift's allocator needs to spare, or it spills inside the loop. On x86 its multiply-add
/// overwrites a factor rather than the sum, so the sums wander.
fn spare_registers(machine: &Machine) -> usize {
    match (machine.vector_bits, machine.architecture) {
        (128, Architecture::X86) => 4,
        (128, Architecture::Arm) => 2,
        _ => 0,
    }
}

/// The rows and vectors of the tile that fits in registers and covers the result in the fewest cycles.
fn register_tile(m: usize, vectors: usize, most_rows: usize, registers: usize, split: Split) -> [usize; 2] {
    let (m, most_rows) = match split {
        Split::Rows(rows) => (rows, most_rows),
        Split::Among { tallest, .. } => (m, most_rows.min(tallest.unwrap_or(m))),
    };
    // Two multiply-adds and two loads start in each cycle. The loads also count a little for what they evict.
    let cycles = |rows: usize, vectors: usize| match rows * vectors {
        0 => 0.0,
        sums => {
            sums.max(rows + vectors).max(2 * MULTIPLY_ADD_CYCLES) as f64 + (0.1 * rows as f64 + 0.25 * vectors as f64)
        }
    };
    let total = |&[rows, across]: &[usize; 2]| {
        let row = |rows: usize| (vectors / across) as f64 * cycles(rows, across) + cycles(rows, vectors % across);
        let short = short_strips(m, rows);
        let rest = m - short * (rows - 1);
        (rest / rows) as f64 * row(rows) + row(rest % rows) + short as f64 * row(rows - 1)
    };
    let tiles = (1..=m.min(most_rows)).flat_map(|rows| (1..=vectors.min(8)).map(move |across| [rows, across]));
    let fits = |&[rows, across]: &[usize; 2]| rows * across + if rows == 1 { 2 } else { across + 1 } <= registers;
    let divides = |&[rows, _]: &[usize; 2]| matches!(split, Split::Among { .. }) || m.is_multiple_of(rows);
    tiles.filter(fits).filter(divides).min_by(|a, b| total(a).total_cmp(&total(b))).expect("one vector fits")
}

/// The stored node that holds an element and its position there, if only views lie between.
fn plain_position(
    graph: &Graph,
    schedule: &Schedule,
    indices: &mut Indices,
    id: Id,
    index: &[Expr],
) -> Option<(Id, Expr)> {
    if schedule.place(id) != Place::Inline {
        return Some((id, indices.flatten(index, &graph[id].shape)));
    }
    let read = graph[id].op.is_view().then(|| indices.reads(graph, id, index).remove(0))?;
    plain_position(graph, schedule, indices, read.node, &read.index)
}

/// The number of loads of the right operand that would not be contiguous with vectors along an axis.
fn gathers(graph: &Graph, indices: &mut Indices, formula: &Formula, axis: usize, lanes: usize) -> usize {
    let mut point = indices.axes(&formula.extents);
    let (extent, columns) = (formula.extents[axis], Variable::Axis(point.len() - 2));
    let (vector, lane) =
        (indices.counter(0, extent.max(lanes) / lanes - 1), indices.variable(Variable::Lane, lanes.min(extent)));
    point[axis] = indices.sum([(vector, lanes as i64), (lane, 1)], 0);
    let is_gather = |read: &&Read| {
        let position = indices.flatten(&read.index, &graph[read.node].shape);
        let at = indices.at(position, &point);
        indices.uses(position).has(columns)
            && match indices.spread(at, lanes).1 {
                Spread::Uniform => false,
                Spread::Fixed(offsets) => offsets[0].abs_diff(offsets[lanes - 1]) as usize >= 2 * lanes,
                Spread::Varying(_) => true,
            }
    };
    formula.reads.iter().filter(is_gather).count()
}
