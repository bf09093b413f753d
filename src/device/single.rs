//! One device.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::function::Plan;
use super::layout::Grid;
use super::options::PluginOptions;
use super::pjrt::{Client, Plugin, Processor};
use super::place::Place;
use super::shards::Shards;
use super::split::Split;
use super::usage::Usage;
use crate::caller::source;
use crate::error::Error;
use crate::function::{Func, FuncMut, Function, FunctionMut, HasFirst, Signature, flat_fn, flat_fn_mut};
use crate::stablehlo::Precision;
use crate::tracing::Array;
use crate::transforms::{self, JitStats};
use crate::tree::Tree;

/// XLA starts threads for each device of the CPU, and ends the process if it cannot.
const MOST_CPU_DEVICES: usize = 256;
const CPU_DEVICE_COUNT: &str = "cpu_device_count";

/// A GPU or another device that a PJRT plugin drives, or else [the host](Device::host). It is cheap to clone.
///
/// The plugin lets go of its devices when the last `Device`, function and array of theirs has been dropped.
#[derive(Clone)]
pub struct Device {
    /// Absent for the host.
    place: Option<Arc<Place>>,
    precision: Precision,
}

impl Device {
    /// Loads a plugin, and gives its first device.
    ///
    /// A plugin is a shared library, whose code runs in this process. Load only one that you trust.
    ///
    /// # Errors
    /// [`Error::File`] if the file or a library that it needs is missing, or if it is no plugin of a version that we can
    /// use. [`Error::Device`] if it finds no device.
    pub fn load(plugin: impl AsRef<Path>) -> Result<Device, Error> {
        Ok(Device::list(plugin, &PluginOptions::default())?.remove(0))
    }

    /// Loads a plugin, and gives all its devices, of which there is at least one. Loading it again with equal options
    /// gives the same devices.
    ///
    /// # Errors
    /// As for [`load`](Device::load), and if the plugin refuses an option.
    #[track_caller]
    pub fn list(plugin: impl AsRef<Path>, options: &PluginOptions) -> Result<Vec<Device>, Error> {
        let path = plugin.as_ref();
        if let Some(count) = options.cpu_devices.filter(|count| !(1..=MOST_CPU_DEVICES).contains(count)) {
            let message = format!("cannot ask for {count} devices of the CPU. Ask for 1 to {MOST_CPU_DEVICES}");
            return Err(Error::misuse("Device::list", message, source()));
        }
        if options.settings.iter().any(|(name, _)| name == CPU_DEVICE_COUNT) {
            let message = format!("`{CPU_DEVICE_COUNT}` is not set by name. Use `PluginOptions::cpu_devices`");
            return Err(Error::misuse("Device::list", message, source()));
        }
        let (plugin, failed) = (Plugin::load(path)?, format!("{}: the plugin cannot open its devices", path.display()));
        let open = |options: &PluginOptions| {
            Client::shared(plugin, &options.settings).map_err(|failure| failure.explain(&failed))
        };
        // Only a client tells its platform, and other plugins refuse the CPU's option.
        let mut client = open(options)?;
        if let Some(count) = options.cpu_devices.filter(|_| client.platform == "cpu") {
            client = open(&options.clone().set(CPU_DEVICE_COUNT, count as i64))?;
        }
        let device = |processor| {
            let place = Place::new(Grid { processors: [processor].into(), axes: Vec::new() });
            Device { place: Some(place), ..Device::host() }
        };
        let devices: Vec<_> = client.processors().map(device).collect();
        if devices.is_empty() { Err(Error::Device { message: format!("{failed}: it has none") }) } else { Ok(devices) }
    }

    /// This computer's CPU under tracelift's own compiler, for a program that runs with or without a plugin. Its
    /// [`jit`](Device::jit) is the plain [`jit`](crate::jit).
    pub fn host() -> Device {
        Device { place: None, precision: Precision::default() }
    }

    /// The plugin's name for its platform, such as `cuda`, `rocm`, `tpu` or `cpu`, or else `host`.
    pub fn platform(&self) -> &str {
        self.processor().map_or("host", |processor| &processor.client.platform)
    }

    /// The maker's name for the model, such as `NVIDIA H100 80GB HBM3`.
    pub fn kind(&self) -> &str {
        self.processor().map_or("host", Processor::kind)
    }

    /// The same device, whose functions multiply with this precision. The default is [`Precision::Full`].
    #[must_use]
    pub fn with_precision(&self, precision: Precision) -> Device {
        Device { precision, ..self.clone() }
    }

    /// Like [`jit`](crate::jit), but the plugin compiles `f`, and it runs on this device.
    ///
    /// Arguments that are not here are copied for each call, and the arrays that `f` captures only once. The results stay
    /// here until they are read. A call waits for the device only if `f` has checks, such as that an index is in range.
    ///
    /// Put this transform outermost: `device.jit(grad(f))`. Under another, the function is just its equations, which run
    /// where the outermost `jit` does, or on the host if there is none.
    ///
    /// # Panics
    /// A call panics as one of `jit` does, and also if `f` prints or calls back into Rust, if the plugin cannot compile
    /// it, or if the device fails. [`catch`](crate::catch) gives the [`Error`].
    #[track_caller]
    pub fn jit<'a, S: Signature>(&self, f: impl Function<S> + 'a) -> Func<'a, S> {
        match self.plan(S::ARITY) {
            Some(plan) => plan.jit::<S>(flat_fn(f), None),
            None => transforms::jit(f),
        }
    }

    /// Like [`jit_mut`](crate::jit_mut), on this device as for [`jit`](Device::jit).
    ///
    /// The first call moves the state here, and later ones write over it. A leaf that has a clone is not overwritten.
    /// After a failed check the state is as it was. If the device itself fails, reading the state gives that error.
    #[track_caller]
    pub fn jit_mut<'a, S: HasFirst>(&self, f: impl FunctionMut<S> + 'a) -> FuncMut<'a, S> {
        match self.plan(S::ARITY) {
            Some(plan) => plan.jit_mut::<S>(flat_fn_mut(f), None),
            None => transforms::jit_mut(f),
        }
    }

    /// Like [`jit`](Device::jit), with the handle of [`jit_with_stats`](crate::jit_with_stats).
    #[track_caller]
    pub fn jit_with_stats<'a, S: Signature>(&self, f: impl Function<S> + 'a) -> (Func<'a, S>, JitStats) {
        let Some(plan) = self.plan(S::ARITY) else { return transforms::jit_with_stats(f) };
        let stats = JitStats::new();
        (plan.jit::<S>(flat_fn(f), Some(stats.clone())), stats)
    }

    /// Like [`jit_mut`](Device::jit_mut), with the handle of [`jit_with_stats`](crate::jit_with_stats).
    #[track_caller]
    pub fn jit_mut_with_stats<'a, S: HasFirst>(&self, f: impl FunctionMut<S> + 'a) -> (FuncMut<'a, S>, JitStats) {
        let Some(plan) = self.plan(S::ARITY) else { return transforms::jit_mut_with_stats(f) };
        let stats = JitStats::new();
        (plan.jit_mut::<S>(flat_fn_mut(f), Some(stats.clone())), stats)
    }

    /// A tree with the same values, on this device. Use it for what many calls take, such as a model's weights. Leaves
    /// that are here already are not copied, and tracers stay as they are.
    #[track_caller]
    pub fn put<T: Tree>(&self, tree: &T) -> T {
        match &self.place {
            Some(place) => place.put(tree, &Split::none()),
            None => tree.map_leaves(|leaf| match leaf.resident::<Shards>() {
                Some(_) => Array::from_buffer(leaf.ty().clone(), leaf.data("put").clone()),
                None => leaf.clone(),
            }),
        }
    }

    /// Whether this device has an array's elements, or its share of them.
    pub fn holds(&self, array: &Array) -> bool {
        match (self.processor(), array.resident::<Shards>()) {
            (Some(processor), Some(shards)) => shards.layout.processors.contains(processor),
            (None, None) => !array.is_tracer(),
            _ => false,
        }
    }

    /// What all the devices of this one's plugin hold, and what has been copied to and from them. The host counts nothing.
    pub fn usage(&self) -> Usage {
        self.processor().map_or_else(Usage::default, |processor| *processor.client.usage())
    }

    pub(super) fn processor(&self) -> Option<&Processor> {
        self.place.as_ref().map(|place| &place.grid.processors[0])
    }

    pub(super) fn precision(&self) -> Precision {
        self.precision
    }

    fn plan(&self, arity: usize) -> Option<Plan> {
        let (place, arguments) = (self.place.clone()?, vec![Split::none(); arity]);
        Some(Plan { place, precision: self.precision, arguments, output: Split::none() })
    }
}

/// Prints the platform and the device's number, such as `cuda:0`, or `host`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.processor().map_or_else(|| "host".into(), Processor::name))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self}, {})", self.kind())
    }
}
