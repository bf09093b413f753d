//! The pieces that several workloads share.

use std::f64::consts::FRAC_2_PI;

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

pub fn layer_norm(x: &Array, gain: &Array, bias: &Array) -> Array {
    let centred = x - x.mean(Keep(-1));
    &centred * (centred.square().mean(Keep(-1)) + 1e-5).rsqrt() * gain + bias
}

pub fn cross_entropy(logits: &Array, labels: &Array) -> Array {
    -logits.log_softmax(-1).take_along_axis(&labels.expand_dims(1), 1).mean(..)
}

pub fn relu(x: &Array) -> Array {
    x.greater(0).select(x, 0.0)
}

pub fn gelu_tanh(x: &Array) -> Array {
    x * (0.5 * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.pow(3))).tanh()))
}
