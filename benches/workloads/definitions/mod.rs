//! The workloads of `benches/peers/on_jax.py`, written with the public API. Tests include this module too.

mod dense;
mod fusion;
mod inputs;
mod layers;
mod loops;
mod small;

use std::hint::black_box;

pub use inputs::fingerprint;
use tracelift::prelude::*;
use tracelift::{Function, Signature};

/// A workload's name, and the function that makes its inputs and jits it.
pub type Workload = (&'static str, fn(Sizes) -> Box<dyn Case>);

macro_rules! groups {
    ($($group:ident: $($name:ident),*;)*) => {
        &[$((stringify!($group), &[$((stringify!($name), $group::$name)),*])),*]
    };
}

/// The workloads of each group.
pub const GROUPS: &[(&str, &[Workload])] = groups! {
    fusion: gelu, softmax, layer_norm_grad, column_stats, movement, nbody_forces, option_greeks;
    loops: heat_stencil, ode_grad, leapfrog, kalman_grad, mandelbrot, gru_grad;
    small: tiny_call, rosenbrock_hessian, pinn_grad;
    dense: matmul, mlp_step, clipped_example_grads, cnn_grad, transformer_grad;
};

/// The sizes to make a workload at.
#[derive(Clone, Copy, PartialEq)]
pub enum Sizes {
    /// Those of the peers.
    Usual,
    /// Ten times the data.
    Large,
    /// No multiples of 16.
    Odd,
}

impl Sizes {
    /// The length of the data: a batch, or a number of steps.
    fn data(self, usual: usize) -> usize {
        if self == Sizes::Large { 10 * usual } else { self.width(usual) }
    }

    /// The side of square data.
    fn side(self, usual: usize) -> usize {
        if self == Sizes::Large { usual * 13 / 4 } else { self.width(usual) }
    }

    /// A size that more data would not change.
    fn width(self, usual: usize) -> usize {
        if self == Sizes::Odd { (usual + 2) | 1 } else { usual }
    }
}

/// A jitted function with its arguments.
pub trait Case {
    /// Calls the function a number of times, and drops its output each time.
    fn run(&self, times: usize);

    /// Calls the function, and returns the leaves of its output.
    fn outputs(&self) -> Vec<Array>;

    /// The function as a program, and the leaves of its arguments.
    fn program(&self) -> (Program, Vec<Array>);

    /// What the compiler made of the function, once it has been called.
    fn report(&self) -> Report;

    /// A number that grows with the sizes as the arithmetic does.
    fn work(&self) -> usize;
}

struct Jitted<S: Signature> {
    function: Func<'static, S>,
    stats: JitStats,
    arguments: S::Arguments,
    work: usize,
}

fn case<S: Signature>(function: impl Function<S> + 'static, arguments: S::Arguments, work: usize) -> Box<dyn Case>
where
    Func<'static, S>: Function<S>,
{
    let (function, stats) = jit_with_stats(function);
    Box::new(Jitted::<S> { function, stats, arguments, work })
}

impl<S: Signature> Case for Jitted<S>
where
    Func<'static, S>: Function<S>,
{
    fn run(&self, times: usize) {
        for _ in 0..times {
            black_box(self.function.apply(black_box(&self.arguments)));
        }
    }

    fn outputs(&self) -> Vec<Array> {
        self.function.apply(&self.arguments).leaves().into_iter().cloned().collect()
    }

    fn program(&self) -> (Program, Vec<Array>) {
        let function = &self.function;
        let program = trace(|arguments: &S::Arguments| function.apply(arguments))(&self.arguments);
        (program, self.arguments.leaves().into_iter().cloned().collect())
    }

    fn report(&self) -> Report {
        self.stats.report().expect("the function has been called")
    }

    fn work(&self) -> usize {
        self.work
    }
}
