//! GPUs and many devices, through PJRT: the C interface by which JAX drives XLA.
//!
//! [`Device::load`] loads a plugin while the program runs, and [`Device::jit`] takes the place of [`jit`](crate::jit). A
//! [`Mesh`] shares one program among several devices. `docs/devices.md` tells where to get a plugin.
//!
//! ```no_run
//! use tracelift::device::Device;
//! use tracelift::prelude::*;
//!
//! let gpu = Device::load("xla_cuda_plugin.so")?;
//! let step = gpu.jit_mut(|w: &mut Array, x: &Array| {
//!     let (loss, slope) = value_and_grad(|w: &Array| x.matmul(w).square().mean(..))(w);
//!     *w = &*w - 0.1 * slope;
//!     loss
//! });
//! let mut w = ones([3], F32);
//! println!("{}", step(&mut w, &ones([64, 3], F32)));
//! # Ok::<(), Error>(())
//! ```

mod code;
mod compile_options;
mod function;
mod layout;
mod mesh;
mod options;
#[allow(unsafe_code)]
mod pjrt;
mod place;
mod shards;
mod single;
mod split;
mod usage;

pub use mesh::Mesh;
pub use options::{OptionValue, PluginOptions};
pub use single::Device;
pub use split::Split;
pub use usage::Usage;

pub use crate::stablehlo::Precision;

use crate::error::Error;
use crate::tree::Tree;
use pjrt::DeviceBuffer;
use shards::Shards;

/// Waits until the devices have computed every leaf of a tree, and copies nothing. Use it to time a call.
///
/// # Errors
/// If a device failed while it computed one.
pub fn wait(tree: &impl Tree) -> Result<(), Error> {
    tree.leaves().into_iter().filter_map(|leaf| leaf.resident()).try_for_each(Shards::wait)
}

/// Whether [`wait`] would return at once.
pub fn is_ready(tree: &impl Tree) -> bool {
    let shards = tree.leaves().into_iter().filter_map(|leaf| leaf.resident::<Shards>());
    shards.flat_map(|shards| &shards.buffers).all(DeviceBuffer::is_ready)
}
