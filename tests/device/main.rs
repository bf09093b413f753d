//! Devices, on the plugin that `TRACELIFT_PLUGIN` names. Without one, only the tests of loading run. `.ci/pjrt` installs a
//! plugin for the CPU and runs them all.

mod checks;
#[cfg(feature = "cli")]
mod command;
#[path = "../suite/stablehlo/failing.rs"]
mod failing;
mod functions;
mod lifetimes;
#[cfg(target_os = "linux")]
mod loading;
mod meshes;
mod state;

use std::env;
use std::io::{Write, stderr};
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use tracelift::device::{Device, PluginOptions};
use tracelift::prelude::*;

/// The devices of the plugin. Tests take turns with them, so that each can count buffers and copies.
struct Devices {
    all: Vec<Device>,
    plugin: PathBuf,
    _turn: MutexGuard<'static, ()>,
}

impl Deref for Devices {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.all[0]
    }
}

/// So many devices, unless there is no plugin or it has fewer.
fn devices(count: usize) -> Option<Devices> {
    static TURN: Mutex<()> = Mutex::new(());
    static NOTICE: Once = Once::new();
    let Some(plugin) = env::var_os("TRACELIFT_PLUGIN").map(PathBuf::from) else {
        NOTICE.call_once(|| not_run("the tests on devices, since TRACELIFT_PLUGIN names no plugin"));
        return None;
    };
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let all = Device::list(&plugin, &PluginOptions::default().cpu_devices(count)).unwrap();
    if all.len() < count {
        assert_ne!(all[0].platform(), "cpu", "a plugin for the CPU has as many devices as it is asked for");
        not_run(&format!("a test on {count} devices, since there are {}", all.len()));
        return None;
    }
    Some(Devices { all: all[..count].to_vec(), plugin, _turn })
}

/// Written past the harness, which would hide it.
fn not_run(what: &str) {
    _ = writeln!(stderr(), "NOT RUN: {what}");
}

/// Asserts equal types, weakness included, and equal elements.
#[track_caller]
fn assert_same<T: Tree>(found: &T, expected: &T) {
    let elements = |x: &Array| if x.dtype() == Bool { x.astype(U8) } else { x.ravel().view(U8) }.to_vec::<u8>();
    assert_eq!(found.paths(), expected.paths());
    for (x, y) in found.leaves().into_iter().zip(expected.leaves()) {
        let is_same =
            (x.dtype(), x.shape(), x.is_weak(), elements(x)) == (y.dtype(), y.shape(), y.is_weak(), elements(y));
        assert!(is_same, "found {x:?}, expected {y:?}");
    }
}

#[track_caller]
fn assert_near<T: Tree>(found: &T, expected: &T, tolerance: f64) {
    for (x, y) in found.leaves().into_iter().zip(expected.leaves()) {
        assert_eq!((x.dtype(), x.shape()), (y.dtype(), y.shape()));
        assert!((x - y).abs().less_equal(tolerance).all(..).item::<bool>(), "found {x:?}, expected {y:?}");
    }
}

#[track_caller]
fn message<T>(f: impl FnOnce() -> T) -> String {
    catch(f).err().expect("an error").to_string()
}

/// The bytes that `f` has sent and fetched.
fn traffic(device: &Device, f: impl FnOnce()) -> (u64, u64) {
    let before = device.usage();
    f();
    let after = device.usage();
    (after.bytes_sent - before.bytes_sent, after.bytes_fetched - before.bytes_fetched)
}

/// `0, 1, 2, ...` in some shape.
fn counting(shape: &[usize], dtype: DType) -> Array {
    arange(shape.iter().product::<usize>(), I32).reshape(shape).astype(dtype)
}
