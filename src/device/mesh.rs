//! Several devices that run one program together.

use std::fmt;
use std::sync::Arc;

use super::function::Plan;
use super::layout::{self, Grid};
use super::pjrt::Processor;
use super::place::Place;
use super::single::Device;
use super::split::Split;
use crate::caller::source;
use crate::error::Error;
use crate::function::{Func, FuncMut, Function, FunctionMut, HasFirst, PerArgument, Signature, flat_fn, flat_fn_mut};
use crate::stablehlo::Precision;
use crate::tree::Tree;

/// Devices of one plugin, arranged along named axes. It is cheap to clone.
///
/// A function on a mesh is written for whole arrays, and gives what it would on one device. A [`Split`] for each argument
/// says how that is shared out, and XLA divides the work and inserts the communication.
///
/// ```no_run
/// use tracelift::device::{Device, Mesh, PluginOptions};
/// use tracelift::prelude::*;
///
/// let devices = Device::list("xla_cuda_plugin.so", &PluginOptions::default())?;
/// let mesh = Mesh::new(&devices, &[("batch", devices.len())])?;
/// let loss = |w: &Array, x: &Array| x.matmul(w).square().mean(..);
/// let slope = mesh.jit(grad(loss), (None, "batch"))(&ones([3], F32), &ones([64, 3], F32));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Mesh {
    place: Arc<Place>,
    precision: Precision,
    output: Split,
}

impl Mesh {
    /// Arranges devices in row-major order along axes of these names and sizes. It has the first device's precision.
    ///
    /// # Errors
    /// Unless the devices differ, come from one [list](Device::list), and are as many as the sizes' product.
    #[track_caller]
    pub fn new(devices: &[Device], axes: &[(&str, usize)]) -> Result<Mesh, Error> {
        let line = source();
        let refuse = |message: String| Err(Error::misuse("Mesh::new", message, line));
        let size = axes.iter().fold(1_usize, |product, (_, size)| product.saturating_mul(*size));
        if devices.is_empty() || size != devices.len() {
            let count = devices.len();
            return refuse(format!(
                "the axes {axes:?} have room for {size} devices, but there are {count}. A mesh needs one for each place, and at least one"
            ));
        }
        if let Some((name, _)) = repeated(axes, |a, b| a.0 == b.0) {
            return refuse(format!("two axes are named {name:?}. Give each its own name"));
        }
        let Some(processors) = devices.iter().map(|device| device.processor().cloned()).collect::<Option<Arc<[_]>>>()
        else {
            return refuse("the host cannot be part of a mesh. Take the devices from `Device::list`".into());
        };
        if !processors.iter().all(|processor| Arc::ptr_eq(&processor.client, &processors[0].client)) {
            return refuse(
                "the devices differ in their plugin or its options. Take them from one `Device::list`".into(),
            );
        }
        if let Some(processor) = repeated(&processors, Processor::eq) {
            return refuse(format!("{} is given twice. Give each device once", processor.name()));
        }
        let axes = axes.iter().map(|&(name, size)| (name.to_owned(), size)).collect();
        Ok(Mesh {
            place: Place::new(Grid { processors, axes }),
            precision: devices[0].precision(),
            output: Split::none(),
        })
    }

    /// The same mesh, whose functions multiply with this precision.
    #[must_use]
    pub fn with_precision(&self, precision: Precision) -> Mesh {
        Mesh { precision, ..self.clone() }
    }

    /// The same mesh, whose functions leave their outputs split like this. By default every device gets all of them.
    #[must_use]
    pub fn with_output(&self, split: impl Into<Split>) -> Mesh {
        Mesh { output: split.into(), ..self.clone() }
    }

    /// Like [`Device::jit`], on all these devices. `splits` is a tuple with a [`Split`] for each argument.
    ///
    /// # Panics
    /// A call also panics if a split names an axis that the mesh or an array lacks, or one that it does not divide.
    #[track_caller]
    pub fn jit<'a, S: Signature>(&self, f: impl Function<S> + 'a, splits: impl PerArgument<S, Split>) -> Func<'a, S> {
        self.plan(splits.per_argument()).jit::<S>(flat_fn(f), None)
    }

    /// Like [`Device::jit_mut`], on all these devices as for [`jit`](Mesh::jit). The state stays split as it is taken.
    #[track_caller]
    pub fn jit_mut<'a, S: HasFirst>(
        &self,
        f: impl FunctionMut<S> + 'a,
        splits: impl PerArgument<S, Split>,
    ) -> FuncMut<'a, S> {
        self.plan(splits.per_argument()).jit_mut::<S>(flat_fn_mut(f), None)
    }

    /// Like [`Device::put`]. A function that takes the result with the same split, or captures it, copies nothing.
    #[track_caller]
    pub fn put<T: Tree>(&self, tree: &T, split: impl Into<Split>) -> T {
        self.place.put(tree, &split.into())
    }

    fn plan(&self, arguments: Vec<Split>) -> Plan {
        Plan { place: self.place.clone(), precision: self.precision, arguments, output: self.output.clone() }
    }
}

/// The first item that is the same as an earlier one.
fn repeated<T>(items: &[T], is_same: impl Fn(&T, &T) -> bool) -> Option<&T> {
    items
        .iter()
        .enumerate()
        .find(|&(at, item)| items[..at].iter().any(|other| is_same(item, other)))
        .map(|(_, item)| item)
}

impl fmt::Debug for Mesh {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Grid { processors, axes } = &self.place.grid;
        write!(f, "Mesh({}, {axes:?})", layout::name(processors))
    }
}
