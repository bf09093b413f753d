//! Which part of an array each device holds.

use std::ops::Range;
use std::sync::Arc;

use tracelift_ir::{Shape, Type};

use super::pjrt::Processor;

/// Devices in row-major order, along named axes. One device alone has no axes.
pub(super) struct Grid {
    pub processors: Arc<[Processor]>,
    pub axes: Vec<(String, usize)>,
}

/// An array cut into equal tiles, of which each device holds one. Several devices may hold the same.
pub(super) struct Layout {
    pub processors: Arc<[Processor]>,
    /// The strong type of a tile.
    pub tile: Type,
    /// The number of tiles along each axis.
    counts: Shape,
    /// For each device, the number of its tile in row-major order.
    pub tiles: Vec<usize>,
    /// Pairs of an axis of the array and the axis of the grid that cuts it, coarsest first.
    cuts: Vec<(usize, usize)>,
}

impl Grid {
    /// The layout in which every device has all of an array.
    pub fn whole(&self, ty: &Type) -> Layout {
        let (tile, tiles) = (Type::new(ty.dtype, &ty.shape), vec![0; self.processors.len()]);
        Layout {
            processors: self.processors.clone(),
            tile,
            counts: Shape::from_elem(1, ty.rank()),
            tiles,
            cuts: Vec::new(),
        }
    }

    /// The layout that some [cuts](super::Split) give an array, or the end of a sentence on why they cannot.
    pub fn layout(&self, ty: &Type, cuts: &[(isize, String)]) -> Result<Layout, String> {
        // Pairs of an axis of the array and one of the grid.
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        for (axis, name) in cuts {
            let Some(over) = self.axes.iter().position(|(own, _)| own == name) else {
                let names: Vec<_> = self.axes.iter().map(|(name, _)| name).collect();
                return Err(format!("is split over {name:?}, but the axes of the mesh are {names:?}"));
            };
            let wrapped = if *axis < 0 { ty.rank().checked_add_signed(*axis) } else { Some(axis.unsigned_abs()) };
            let Some(axis) = wrapped.filter(|&axis| axis < ty.rank()) else {
                return Err(format!(
                    "is {ty}, which has no axis {axis} to split. Pass `None` to give every device all of it"
                ));
            };
            if pairs.iter().any(|&(_, taken)| taken == over) {
                return Err(format!("is split over {name:?} twice. Give each cut its own axis of the mesh"));
            }
            pairs.push((axis, over));
        }
        pairs.sort_by_key(|&(axis, _)| axis);

        self.cut(ty, pairs)
    }

    fn cut(&self, ty: &Type, cuts: Vec<(usize, usize)>) -> Result<Layout, String> {
        let mut layout = self.whole(ty);
        for &(axis, over) in &cuts {
            let (name, parts) = &self.axes[over];
            if !layout.tile.shape[axis].is_multiple_of(*parts) {
                return Err(format!(
                    "is {ty}, whose axis {axis} cannot be split evenly over the {parts} devices of {name:?}. Pad it to \
                     a multiple of {}",
                    layout.counts[axis] * parts
                ));
            }
            layout.tile.shape[axis] /= parts;
            layout.counts[axis] *= parts;
            let stride: usize = self.axes[over + 1..].iter().map(|(_, size)| size).product();
            for (device, tile) in layout.tiles.iter_mut().enumerate() {
                *tile = *tile * parts + device / stride % parts;
            }
        }
        // There is nothing to share out of an empty array.
        Ok(if ty.size() == 0 { self.whole(ty) } else { Layout { cuts, ..layout } })
    }

    /// Whether this grid could have made an array's layout.
    pub fn has(&self, ty: &Type, layout: &Layout) -> bool {
        layout.cuts.iter().all(|&(_, over)| over < self.axes.len())
            && self.cut(ty, layout.cuts.clone()).is_ok_and(|own| own == *layout)
    }

    /// Its declaration for Shardy, XLA's partitioner. The axes go by their numbers.
    pub fn declaration(&self) -> String {
        let axes: Vec<_> = self.axes.iter().enumerate().map(|(over, (_, size))| format!("\"{over}\"={size}")).collect();
        format!("sdy.mesh @mesh = <[{}]>", axes.join(", "))
    }
}

impl Layout {
    /// Its attribute for Shardy: for each axis of the array, the axes of the grid that cut it.
    pub fn attribute(&self) -> String {
        let cuts = |axis: usize| {
            let own = self.cuts.iter().filter(|cut| cut.0 == axis).map(|(_, over)| format!("\"{over}\""));
            format!("{{{}}}", own.collect::<Vec<_>>().join(", "))
        };
        let axes: Vec<_> = (0..self.tile.rank()).map(cuts).collect();
        format!("sdy.sharding = #sdy.sharding<@mesh, [{}]>", axes.join(", "))
    }

    pub fn tile_count(&self) -> usize {
        self.counts.iter().product()
    }

    /// Where the bytes of a tile lie among those of the whole array, as ranges in the tile's own order.
    pub fn ranges(&self, tile: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
        let shape = &self.tile.shape;
        // From the last axis that is cut, a tile's elements are neighbours in the whole array too.
        let last = self.counts.iter().rposition(|&count| count > 1).unwrap_or(0);
        let length = shape[last..].iter().product::<usize>() * self.tile.dtype.size();
        (0..shape[..last].iter().product()).map(move |mut row: usize| {
            let (mut tile, mut start, mut stride) = (tile, 0, self.tile.dtype.size());
            for (axis, (&size, &count)) in shape.iter().zip(&self.counts).enumerate().rev() {
                start += tile % count * size * stride;
                if axis < last {
                    start += row % size * stride;
                    row /= size;
                }
                (tile, stride) = (tile / count, stride * size * count);
            }
            start..start + length
        })
    }
}

/// Two layouts are equal if each device holds the same elements, whatever their grids.
impl PartialEq for Layout {
    fn eq(&self, other: &Layout) -> bool {
        (&self.tile, &self.counts, &self.tiles) == (&other.tile, &other.counts, &other.tiles)
            && self.processors == other.processors
    }
}

/// What messages call some devices: `cuda:0`, or `cuda:0 and 3 more devices`.
pub(super) fn name(processors: &[Processor]) -> String {
    match processors.len() - 1 {
        0 => processors[0].name(),
        1 => format!("{} and {}", processors[0].name(), processors[1].name()),
        more => format!("{} and {more} more devices", processors[0].name()),
    }
}
