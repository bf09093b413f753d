//! `jit` and its kin: functions that are traced once for each kind of argument, and then run as machine code.

mod handle;
mod jitted;
mod loan;
mod stats;
mod trace;

pub use handle::{CompiledFn, InputSlice, OutputSlice};
pub use stats::JitStats;
pub use trace::trace;
#[cfg(feature = "aot")]
pub(crate) use trace::trace_flat;

pub(crate) use jitted::Jitted;
#[cfg(feature = "pjrt")]
pub(crate) use jitted::Version;

use crate::function::{FlatFn, Func, FuncMut, Function, FunctionMut, HasFirst, Signature, flat_fn, flat_fn_mut};

/// Compiles `f` to fused machine code.
///
/// The first call traces `f` and compiles it. Later calls with the same tree structure, types and static values only
/// run that code, so whatever else `f` does in Rust happens only once. The returned function owns the code. All
/// jitted functions share 128 MB for that, past which the programs that are longest unused are dropped, to be traced
/// again if they are needed.
///
/// ```
/// use tracelift::prelude::*;
///
/// let norm = jit(|x: &Array| (x * x).sum(..).sqrt());
/// assert_eq!(norm(&array([3.0, 4.0])).item::<f64>(), 5.0);
/// ```
#[track_caller]
pub fn jit<'a, S: Signature>(f: impl Function<S> + 'a) -> Func<'a, S> {
    jit_flat::<S>("jit", flat_fn(f))
}

/// [`jit`] of a function of leaves, under the name of another transform.
#[track_caller]
pub(crate) fn jit_flat<'a, S: Signature>(name: &'static str, f: Box<FlatFn<'a>>) -> Func<'a, S> {
    function::<S>(Jitted::new(name, f, None))
}

/// Like [`jit`], and also returns a handle that tells what was compiled and why.
///
/// ```
/// use tracelift::prelude::*;
///
/// let (double, stats) = jit_with_stats(|x: &Array| x + x);
/// double(&array([1.0]));
/// double(&array([1.0, 2.0]));
/// assert_eq!(stats.compilations(), 2);
/// assert_eq!(stats.last_miss().unwrap(), "argument 0 is f64[2], and was f64[1]");
/// ```
#[track_caller]
pub fn jit_with_stats<'a, S: Signature>(f: impl Function<S> + 'a) -> (Func<'a, S>, JitStats) {
    let stats = JitStats::new();
    (function::<S>(Jitted::new("jit", flat_fn(f), Some(stats.clone()))), stats)
}

/// Like [`jit`], for a function that changes its first argument. That state is updated in place.
///
/// A leaf whose data is shared with another array is copied first, so other arrays never change. After a call that
/// fails, for whatever reason, the state is as it was before.
///
/// ```
/// use tracelift::prelude::*;
///
/// let add = jit_mut(|total: &mut Array, x: &Array| *total = &*total + x);
/// let mut total = zeros([2], F64);
/// add(&mut total, &array([1.0, 2.0]));
/// add(&mut total, &array([1.0, 2.0]));
/// assert_eq!(total.to_vec::<f64>(), [2.0, 4.0]);
/// ```
#[track_caller]
pub fn jit_mut<'a, S: HasFirst>(f: impl FunctionMut<S> + 'a) -> FuncMut<'a, S> {
    function_mut::<S>(Jitted::new("jit_mut", flat_fn_mut(f), None))
}

/// Like [`jit_mut`], with the handle of [`jit_with_stats`].
#[track_caller]
pub fn jit_mut_with_stats<'a, S: HasFirst>(f: impl FunctionMut<S> + 'a) -> (FuncMut<'a, S>, JitStats) {
    let stats = JitStats::new();
    (function_mut::<S>(Jitted::new("jit_mut", flat_fn_mut(f), Some(stats.clone()))), stats)
}

fn function<'a, S: Signature>(jitted: Jitted<'a>) -> Func<'a, S> {
    S::func(move |arguments| {
        let version = jitted.version(arguments, 0);
        version.output.rebuild(jitted.call(&version, &arguments.leaves))
    })
}

fn function_mut<'a, S: HasFirst>(jitted: Jitted<'a>) -> FuncMut<'a, S> {
    S::func_mut(move |state, rest| {
        let (version, results) = jitted.call_mut(state, rest);
        let output;
        (*state, output) = version.output.rebuild(results);
        output
    })
}
