//! StableHLO in and out: run JAX's programs from Rust, and ours on XLA.
//!
//! [`import`] reads what `jax.jit(f).lower(..).as_text()` prints, and [`export`] writes text that XLA compiles.
//! `docs/interop.md` lists what travels in each direction.

mod composite;
mod export;
mod import;
mod names;
mod shortcuts;
mod status;
mod syntax;

pub use export::{ExportOptions, Precision};
#[cfg(feature = "pjrt")]
pub(crate) use {
    export::{Notes, lower, without_effects},
    status::Check,
};

use crate::error::Error;
use crate::program::Program;

/// Reads the function `@main` of a StableHLO module, in the pretty or the generic syntax.
///
/// The program is called with [`Program::call`], under any transform.
///
/// ```
/// use tracelift::prelude::*;
///
/// let program = stablehlo::import(
///     "func.func @main(%x: tensor<f64>) -> tensor<f64> {
///        %0 = stablehlo.multiply %x, %x : tensor<f64>
///        return %0 : tensor<f64>
///      }",
/// )?;
/// let square = |x: &Array| program.call(&[x]).remove(0);
/// assert_eq!(grad(square)(&array(3.0)).item::<f64>(), 6.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Parse`], with the line and the column, if the text is malformed or has an operation that is not supported.
pub fn import(text: &str) -> Result<Program, Error> {
    let _mode = crate::runtime::StandardMode::enter();
    Ok(import::import(text)?.into())
}

/// Writes a program, such as one from [`trace`](crate::trace), as a StableHLO module whose public function is `@main`.
///
/// XLA cannot stop a program. So if this one has checks, such as that an index is in range, `@main` gives one result
/// more, its *status*: a vector of `ui64` whose first element is 0 unless a check has failed. [`import`] and
/// `scripts/xla/bridge.py` take that result away again and raise the error. `docs/interop.md` tells how to read it.
///
/// A function with a custom derivative becomes its body, which [`import`] refuses to differentiate, so differentiate
/// before exporting. `stop_gradient` is kept.
///
/// ```
/// use tracelift::prelude::*;
///
/// let slope = grad(|x: &Array| x.sin().sum(..));
/// let text = stablehlo::export(&trace(slope)(&zeros([3], F32)))?;
/// assert!(text.contains("stablehlo.cosine"));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// If the program prints or calls back into Rust.
pub fn export(program: &Program) -> Result<String, Error> {
    export_with(program, &ExportOptions::default())
}

/// [`export`] with options.
///
/// ```
/// use tracelift::prelude::*;
/// use tracelift::stablehlo::ExportOptions;
///
/// let program = trace(|x: &Array, id: &Array| x.at(s![id]))(&zeros([3], F32), &array(0));
/// assert!(stablehlo::export(&program)?.contains("-> (tensor<f32>, tensor<2xui64>)"));
/// let unchecked = stablehlo::export_with(&program, &ExportOptions::default().skip_checks(true))?;
/// assert!(unchecked.contains("-> (tensor<f32>) {"));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// If the program prints or calls back into Rust.
pub fn export_with(program: &Program, options: &ExportOptions) -> Result<String, Error> {
    export::export(program.ir(), options)
}
