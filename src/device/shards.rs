//! An array on devices, and its ways there and back.

use std::sync::{Arc, OnceLock};

use tracelift_ir::{Source, Type};

use super::layout::{self, Layout};
use super::pjrt::{DeviceBuffer, Failure};
use crate::caller::source;
use crate::error::{Error, OrRaise};
use crate::runtime::Buffer;
use crate::tracing::{Array, Resident};

/// The elements of one array. No other array shares them, so they may be donated once it has no clones.
pub(super) struct Shards {
    pub layout: Arc<Layout>,
    /// One for each device of the layout.
    pub buffers: Vec<DeviceBuffer>,
    /// The line that built the function which computes them. Its errors may come long after its call.
    source: Source,
    /// The error of a call that was to use them up. The plugin may have done so even though it failed.
    failed_call: OnceLock<Box<Error>>,
}

impl Shards {
    pub fn new(layout: &Arc<Layout>, buffers: Vec<DeviceBuffer>, source: Source) -> Shards {
        Shards { layout: layout.clone(), buffers, source, failed_call: OnceLock::new() }
    }

    /// Those of an array, if it is on devices in this very layout.
    pub fn of<'a>(array: &'a Array, layout: &Arc<Layout>) -> Option<&'a Shards> {
        array.resident::<Shards>().filter(|shards| Arc::ptr_eq(&shards.layout, layout) || shards.layout == *layout)
    }

    /// Copies an array to devices. One that is on others, or is split in another way, goes through the host.
    #[track_caller]
    pub fn send(op: &str, array: &Array, layout: &Arc<Layout>) -> Shards {
        let bytes = array.data(op).bytes();
        let send = |(processor, &tile)| {
            let (mut ranges, mut gathered) = (layout.ranges(tile), None);
            let part = match ranges.len() {
                1 => &bytes[ranges.next().expect("there is one")],
                _ => {
                    let part = gathered.insert(Buffer::uninit(layout.tile.bytes())?);
                    let part = part.bytes_mut().expect("a new buffer is not shared");
                    let rows = part.chunks_exact_mut(layout.tile.bytes() / ranges.len());
                    rows.zip(ranges).for_each(|(row, range)| row.copy_from_slice(&bytes[range]));
                    part
                }
            };
            DeviceBuffer::send(processor, &layout.tile, part)
                .map_err(|failure| failure.explain(format!("cannot copy {} to {}", array.ty(), processor.name())))
        };
        let buffers = layout.processors.iter().zip(&layout.tiles).map(send).collect::<Result<_, _>>();
        Shards::new(layout, buffers.or_raise(), source())
    }

    pub fn into_array(self, ty: &Type) -> Array {
        Array::from_resident(ty.clone(), self)
    }

    /// Waits until every device has computed its part.
    pub fn wait(&self) -> Result<(), Error> {
        self.buffers.iter().try_for_each(DeviceBuffer::wait).map_err(|failure| self.explain(failure))
    }

    /// Notes that a call to which they were donated has failed. If they are gone, reading them gives its error.
    pub fn note_stake(&self, error: &Error) {
        self.failed_call.get_or_init(|| Box::new(error.clone()));
    }

    pub fn was_at_stake(&self) -> bool {
        self.failed_call.get().is_some()
    }

    fn explain(&self, failure: Failure) -> Error {
        if let Some(error) = self.failed_call.get() {
            return Error::clone(error);
        }
        let line = self.source.map_or_else(String::new, |line| format!(" at {line}"));
        failure.explain(format!("the work given to {}{line} has failed", layout::name(&self.layout.processors)))
    }
}

impl Resident for Shards {
    fn fetch(&self) -> Result<Buffer, Error> {
        let (layout, size) = (&self.layout, self.layout.tile.bytes());
        // First, so that an array too large for the device is not blamed on the host.
        self.wait()?;
        let mut whole = Buffer::uninit(size * layout.tile_count())?;
        let bytes = whole.bytes_mut().expect("a new buffer is not shared");
        for tile in 0..layout.tile_count() {
            let device = layout.tiles.iter().position(|&own| own == tile).expect("every tile is on a device");
            let fetch = |bytes: &mut [u8]| self.buffers[device].fetch(bytes).map_err(|failure| self.explain(failure));
            let mut ranges = layout.ranges(tile);
            if ranges.len() == 1 {
                fetch(&mut bytes[ranges.next().expect("there is one")])?;
                continue;
            }
            let mut part = Buffer::uninit(size)?;
            fetch(part.bytes_mut().expect("a new buffer is not shared"))?;
            let rows = part.bytes().chunks_exact(size / ranges.len());
            rows.zip(ranges).for_each(|(row, range)| bytes[range].copy_from_slice(row));
        }
        Ok(whole)
    }
}
