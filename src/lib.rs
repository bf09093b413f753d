//! JAX's transforms in plain Rust.
//!
//! Write a function of [`Array`]s, then differentiate it with [`grad`], map it over a batch with [`vmap`] and compile it
//! with [`jit`], in any order. Compiling takes milliseconds and needs no Python, C++ or LLVM. The result has the same
//! bits on any number of threads and any vector width.
//!
//! ```
//! use tracelift::prelude::*;
//!
//! #[derive(Tree)]
//! struct Line {
//!     slope: Array,
//!     offset: Array,
//! }
//!
//! fn loss(line: &Line, x: &Array, y: &Array) -> Array {
//!     (&line.slope * x + &line.offset - y).square().mean(..)
//! }
//!
//! let step = jit_mut(|line: &mut Line, x: &Array, y: &Array| {
//!     *line = line.zip_map(&grad(loss)(line, x, y), |p, g| p - 0.1 * g);
//! });
//!
//! let (x, y) = (array([0.0, 1.0, 2.0]), array([1.0, 3.0, 5.0]));
//! let mut line = Line { slope: array(0.0), offset: array(0.0) };
//! for _ in 0..300 {
//!     step(&mut line, &x, &y);
//! }
//! assert!((line.slope.item::<f64>() - 2.0).abs() < 1e-6);
//!
//! let per_example = jit(vmap(grad(loss), (None, 0, 0)));
//! assert_eq!(per_example(&line, &x, &y).slope.shape(), [3]);
//! ```
//!
//! # Where things are
//!
//! | for | see |
//! |---|---|
//! | arrays and their ops | [`Array`], [`array()`], [`zeros`], [`s!`], [`einsum`], [`linalg`], [`fft`] |
//! | random numbers | [`Key`] |
//! | special functions and probability | [`special`], [`distributions`] |
//! | parameters and other nested values | [`Tree`](trait@Tree), [`Static`], [`tree_math`] |
//! | derivatives | [`grad`], [`value_and_grad`], [`jvp`], [`vjp`], [`jacfwd`], [`jacrev`], [`hessian`] |
//! | batching | [`vmap`], [`axes`] |
//! | compiling | [`jit`], [`jit_mut`], [`CompiledFn`] |
//! | control flow | [`cond`], [`switch`], [`while_loop`], [`fori_loop`], [`scan`], [`map`] |
//! | rules of your own | [`custom_jvp`], [`custom_vjp`], [`custom_vmap`], [`checkpoint`], [`closure_convert`] |
//! | debugging | [`trace`], [`debug_print`], [`ensure`], [`check_grads`], [`jit_with_stats`], [`Options`] |
//! | linear systems, roots and minima | [`solve`] |
//! | differential equations | [`ode`] |
//! | layers and optimisers | [`nn`] |
//! | object files for C, and for Rust without a JIT | `aot` |
//! | GPUs and many devices | `device` |
//! | programs as data | [`Program`], [`stablehlo`] |
//!
//! Misuse of an op panics at your line, with the types and the way out. [`catch`] gives the same [`Error`] as an `Err`.
//!
//! # Features
//!
//! | feature | adds | default |
//! |---|---|---|
//! | `linalg` | large factorisations and solves, by `faer` | on |
//! | `fft` | Fourier transforms, by `rustfft` | on |
//! | `files` | the module `files`, for npy, npz and safetensors | on |
//! | `aot` | the module `aot`, which writes object files | on |
//! | `cross` | object files for the other architecture: Arm on x86-64, and x86-64 on Arm | off |
//! | `pjrt` | the module `device`, for GPUs and many devices | on |
//! | `cli` | the `tracelift` binary | on |
//! | `ndarray` | conversions from and to `ndarray` 0.17 | off |
//!
//! # Stability
//!
//! We make two promises:
//!
//! - A program that follows this reference and the manual keeps working, unless `CHANGELOG.md` gives a step to upgrade
//!   it. That happens only where users gain, as when a default gave wrong results.
//! - What a release has stored, a [`Program`] as text or a checkpoint, opens whole in every later one.
//!
//! Types and traits of `half` 2, `num-complex` 0.4, `bytemuck` 1 and `ndarray` 0.17 appear in the API. These may change
//! without notice:
//!
//! - Hidden items, and the crates that this one is made of, such as `tracelift-ir`. So implement [`Tree`](trait@Tree) only
//!   by deriving it, and implement no other trait but [`nn::Layer`].
//! - The text of messages, of `Debug`, of a [`Report`] and of the later [`Stage`]s, and the order of [`DType`]s.
//! - The equations that a function is traced to, and the last bits of results that round. Random bits change only to
//!   remove a bias or to follow a change of type.

#![deny(unsafe_code)]

// The derive macro names this crate, and is used inside it too.
extern crate self as tracelift;

#[cfg(feature = "aot")]
pub mod aot;
mod arguments;
mod caller;
#[cfg(feature = "pjrt")]
pub mod device;
pub mod distributions;
mod error;
#[cfg(feature = "files")]
pub mod files;
mod formulas;
mod function;
mod host;
pub mod linalg;
pub mod nn;
pub mod ode;
mod ops;
pub mod prelude;
mod program;
mod random;
#[allow(unsafe_code)]
mod runtime;
pub mod solve;
pub mod sparse;
pub mod special;
pub mod stablehlo;
mod tracing;
mod transforms;
mod tree;
pub mod tree_math;

pub use arguments::{AxisSet, Int, Ints, Keep, ReduceAxes};
pub use error::{Error, catch};
pub use function::{Func, FuncMut, Function, FunctionMut, HasFirst, PerArgument, Signature};
pub use half::{bf16, f16};
pub use host::{Element, HostData, Nested, array};
pub use num_complex::Complex;
pub use ops::{
    Exclusive, NewAxis, Operand, Overlap, PadMode, Reversed, RunningAxis, Subscript, Tolerance, Update, arange,
    arange_step, broadcast_arrays, complex, concatenate, einsum, eye, eye_offset, fft, full, hstack, lexsort, linspace,
    linspace_open, meshgrid, ones, polyval, result_type, stack, tri, vstack, zeros,
};
pub use program::{ArrayType, Program};
pub use random::Key;
pub use runtime::{Options, Report};
pub use tracelift_compiler::Stage;
pub use tracelift_ir::DType;
pub use tracing::{Array, compilations};
pub use transforms::{
    CompiledFn, InputSlice, IntoMapping, Jacobian, JitStats, LoopBound, MapAxis, Mapping, Objective, OutputSlice,
    associative_scan, axes, by_path, callback, check_grads, checkpoint, closure_convert, cond, custom_jvp, custom_vjp,
    custom_vmap, debug_print, ensure, fori_loop, grad, hessian, jacfwd, jacrev, jit, jit_mut, jit_mut_with_stats,
    jit_with_stats, jvp, linear_transpose, linearize, map, scan, scan_reverse, scan_steps, stop_gradient, switch,
    trace, value_and_grad, value_and_jacfwd, value_and_jacrev, vjp, vmap, while_loop,
};
#[doc(hidden)]
pub use tree::__derive;
pub use tree::{PerLeaf, Static, Tree};

/// The manual's code runs as doctests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[cfg(feature = "aot")]
    #[doc = include_str!("../docs/aot.md")]
    struct Aot;
    #[doc = include_str!("../docs/architecture.md")]
    struct Architecture;
    #[cfg(feature = "pjrt")]
    #[doc = include_str!("../docs/devices.md")]
    struct Devices;
    #[cfg(feature = "linalg")]
    #[doc = include_str!("../docs/from-jax.md")]
    struct FromJax;
    #[doc = include_str!("../docs/guide.md")]
    struct Guide;
    #[cfg(feature = "files")]
    #[doc = include_str!("../docs/interop.md")]
    struct Interop;
    #[doc = include_str!("../docs/ir.md")]
    struct Ir;
    #[doc = include_str!("../docs/nn.md")]
    struct Nn;
    #[doc = include_str!("../docs/numerics.md")]
    struct Numerics;
    #[doc = include_str!("../docs/ode.md")]
    struct Ode;
    #[doc = include_str!("../docs/performance.md")]
    struct Performance;
    #[doc = include_str!("../docs/solvers.md")]
    struct Solvers;
    #[doc = include_str!("../docs/statistics.md")]
    struct Statistics;
    #[doc = include_str!("../docs/testing.md")]
    struct Testing;
    #[doc = include_str!("../docs/transforms.md")]
    struct Transforms;
}
