//! Chains of elementwise, reduce and movement ops.

use std::f64::consts::FRAC_1_SQRT_2;

use tracelift::prelude::*;

use super::inputs::noise;
use super::{Case, Sizes, case};

pub fn gelu(sizes: Sizes) -> Box<dyn Case> {
    let [m, n] = [sizes.data(1024), sizes.width(1024)];
    case(|x: &Array, b: &Array| (x + b).gelu_tanh(), (noise([m, n], 1, 3.0), noise([n], 2, 1.0)), m * n)
}

pub fn softmax(sizes: Sizes) -> Box<dyn Case> {
    let [m, n] = [sizes.data(2048), sizes.width(1024)];
    case(|x: &Array| x.softmax(-1), (noise([m, n], 1, 5.0),), m * n)
}

pub fn layer_norm_grad(sizes: Sizes) -> Box<dyn Case> {
    fn f(inputs: &[Array; 3], cotangent: &Array) -> (Array, [Array; 3]) {
        let (y, pull) = vjp(|[x, gain, bias]: &[Array; 3]| nn::layer_norm(x, -1, gain, bias, 1e-5), inputs);
        (y, pull(cotangent))
    }
    let [m, n] = [sizes.data(2048), sizes.width(768)];
    let inputs = [noise([m, n], 1, 1.0), noise([n], 2, 1.0), noise([n], 3, 1.0)];
    case(f, (inputs, noise([m, n], 4, 1.0)), m * n)
}

pub fn column_stats(sizes: Sizes) -> Box<dyn Case> {
    let [m, n] = [sizes.data(4096), sizes.width(512)];
    case(|x: &Array| (x.mean(0), x.var(0), x.max(0)), (noise([m, n], 1, 1.0),), m * n)
}

pub fn movement(sizes: Sizes) -> Box<dyn Case> {
    let [blocks, rows] = [sizes.side(16), sizes.width(64)];
    let n = blocks * rows;
    let f = move |x: &Array| {
        let x = x.reshape([n, n]);
        x.t().flip(0).at(s![.., 1..-1]).pad([(0, 0), (1, 1)], 0) * 2 + x
    };
    case(f, (noise([blocks, rows, n], 1, 1.0),), n * n)
}

pub fn nbody_forces(sizes: Sizes) -> Box<dyn Case> {
    fn potential(p: &Array) -> Array {
        let d = p.expand_dims(1) - p.expand_dims(0);
        -(d.square().sum(-1) + 0.01).rsqrt().sum(..)
    }
    let n = sizes.side(1024);
    case(grad(potential), (noise([n, 3], 1, 1.0),), n * n)
}

pub fn option_greeks(sizes: Sizes) -> Box<dyn Case> {
    fn cdf(z: &Array) -> Array {
        0.5 * (1 + (z * FRAC_1_SQRT_2).erf())
    }
    fn price([spot, vol, t]: &[Array; 3]) -> Array {
        let d1 = ((spot / 100).log() + (0.03 + 0.5 * vol * vol) * t) / (vol * t.sqrt());
        spot * cdf(&d1) - 100 * (-0.03 * t).exp() * cdf(&(&d1 - vol * t.sqrt()))
    }
    let n = [sizes.data(262_144)];
    let options = [100 + noise(n, 1, 30.0), 0.3 + noise(n, 2, 0.2), 1 + noise(n, 3, 0.9)];
    case(vmap(value_and_grad(price), 0), (options,), n[0])
}
