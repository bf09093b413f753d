//! The pieces that several workloads share.

use tracelift::prelude::*;

use super::inputs::{noise, weights};

/// The weights and biases of each layer.
pub type Mlp = Vec<(Array, Array)>;

pub fn mlp_params(sizes: &[usize]) -> Mlp {
    let layer = |(pair, i): (&[usize], u32)| (weights(pair[0], pair[1], 10 + i), noise([pair[1]], 20 + i, 0.1));
    sizes.windows(2).zip(0..).map(layer).collect()
}

pub fn mlp(params: &Mlp, x: &Array, activation: fn(&Array) -> Array) -> Array {
    let ((w, b), hidden) = params.split_last().expect("a network has a layer");
    hidden.iter().fold(x.clone(), |x, (w, b)| activation(&(x.matmul(w) + b))).matmul(w) + b
}
