//! StableHLO in and out: run JAX's programs from Rust, and ours on XLA.
//!
//! [`import`] reads what `jax.jit(f).lower(..).as_text()` prints, and [`export`] writes text that XLA compiles.
//! `docs/interop.md` lists what travels in each direction.

mod composite;
mod export;
mod import;
mod names;
mod shortcuts;
mod syntax;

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
/// XLA cannot stop a program, so checks are left out: a read at an index that is out of range is clamped, and a write
/// there is dropped. A function with a custom derivative becomes its body, which [`import`] refuses to differentiate, so
/// differentiate before exporting. `stop_gradient` is kept.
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
    export::export(program.ir())
}
