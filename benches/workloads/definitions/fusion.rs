//! Chains of elementwise, reduce and movement ops.

use std::f64::consts::FRAC_1_SQRT_2;

use tracelift::prelude::*;

use super::inputs::noise;
use super::{Case, case};

pub fn gelu() -> Box<dyn Case> {
    case(|x: &Array, b: &Array| (x + b).gelu_tanh(), (noise([1024, 1024], 1, 3.0), noise([1024], 2, 1.0)))
}

pub fn softmax() -> Box<dyn Case> {
    case(|x: &Array| x.softmax(-1), (noise([2048, 1024], 1, 5.0),))
}

pub fn layer_norm_grad() -> Box<dyn Case> {
    fn f(inputs: &[Array; 3], cotangent: &Array) -> (Array, [Array; 3]) {
        let (y, pull) = vjp(|[x, gain, bias]: &[Array; 3]| nn::layer_norm(x, -1, gain, bias, 1e-5), inputs);
        (y, pull(cotangent))
    }
    let inputs = [noise([2048, 768], 1, 1.0), noise([768], 2, 1.0), noise([768], 3, 1.0)];
    case(f, (inputs, noise([2048, 768], 4, 1.0)))
}

pub fn column_stats() -> Box<dyn Case> {
    case(|x: &Array| (x.mean(0), x.var(0), x.max(0)), (noise([4096, 512], 1, 1.0),))
}

pub fn movement() -> Box<dyn Case> {
    fn f(x: &Array) -> Array {
        let x = x.reshape([1024, 1024]);
        x.t().flip(0).at(s![.., 1..-1]).pad([(0, 0), (1, 1)], 0) * 2 + x
    }
    case(f, (noise([16, 64, 1024], 1, 1.0),))
}

pub fn nbody_forces() -> Box<dyn Case> {
    fn potential(p: &Array) -> Array {
        let d = p.expand_dims(1) - p.expand_dims(0);
        -(d.square().sum(-1) + 0.01).rsqrt().sum(..)
    }
    case(grad(potential), (noise([1024, 3], 1, 1.0),))
}

pub fn option_greeks() -> Box<dyn Case> {
    fn cdf(z: &Array) -> Array {
        0.5 * (1 + (z * FRAC_1_SQRT_2).erf())
    }
    fn price([spot, vol, t]: &[Array; 3]) -> Array {
        let d1 = ((spot / 100).log() + (0.03 + 0.5 * vol * vol) * t) / (vol * t.sqrt());
        spot * cdf(&d1) - 100 * (-0.03 * t).exp() * cdf(&(&d1 - vol * t.sqrt()))
    }
    let n = [262_144];
    let options = [100 + noise(n, 1, 30.0), 0.3 + noise(n, 2, 0.2), 1 + noise(n, 3, 0.9)];
    case(vmap(value_and_grad(price), 0), (options,))
}
