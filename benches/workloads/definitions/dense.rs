//! Programs that are mostly matrix products.

use tracelift::prelude::*;

use super::inputs::{labels, noise, weights};
use super::layers::{Mlp, cross_entropy, gelu_tanh, layer_norm, mlp, mlp_params, relu};
use super::{Case, case};

pub fn matmul() -> Box<dyn Case> {
    case(Array::matmul, (noise([1024, 1024], 1, 1.0), noise([1024, 1024], 2, 1.0)))
}

pub fn mlp_step() -> Box<dyn Case> {
    fn step(params: &Mlp, x: &Array, y: &Array) -> (Array, Mlp) {
        let (loss, grads) = value_and_grad(|p: &Mlp| cross_entropy(&mlp(p, x, relu), y))(params);
        (loss, params.zip_map(&grads, |p, g| p - 0.1 * g))
    }
    case(step, (mlp_params(&[784, 512, 512, 10]), noise([128, 784], 1, 1.0), labels(128, 10)))
}

pub fn clipped_example_grads() -> Box<dyn Case> {
    fn clipped(params: &Mlp, x: &Array, y: &Array) -> Mlp {
        let g = grad(|p: &Mlp| cross_entropy(&mlp(p, &x.expand_dims(0), Array::tanh), &y.expand_dims(0)))(params);
        let norm = g.leaves().iter().map(|leaf| leaf.square().sum(..)).sum::<Array>().sqrt();
        g.map_leaves(|leaf| leaf / norm.maximum(1))
    }
    fn f(params: &Mlp, xs: &Array, ys: &Array) -> Mlp {
        vmap(clipped, (None, 0, 0))(params, xs, ys).map_leaves(|g| g.mean(0))
    }
    case(f, (mlp_params(&[256, 128, 10]), noise([128, 256], 1, 1.0), labels(128, 10)))
}

pub fn cnn_grad() -> Box<dyn Case> {
    fn block(x: &Array, w: &Array) -> Array {
        let patches = x.pad([(0, 0), (0, 0), (1, 1), (1, 1)], 0).sliding_window([3, 3], [1, 1], [1, 1]);
        let x = relu(&patches.tensordot(w, [1, 4, 5], [1, 2, 3]).moveaxis(-1, 1));
        x.sliding_window([2, 2], [2, 2], [1, 1]).max([-2, -1])
    }
    fn loss([first, second, head]: &[Array; 3], x: &Array, y: &Array) -> Array {
        cross_entropy(&block(&block(x, first), second).reshape([32, -1]).matmul(head), y)
    }
    let params = [noise([32, 3, 3, 3], 1, 0.2), noise([64, 32, 3, 3], 2, 0.06), noise([4096, 10], 3, 0.02)];
    case(value_and_grad(loss), (params, noise([32, 3, 32, 32], 4, 1.0), labels(32, 10)))
}

pub fn transformer_grad() -> Box<dyn Case> {
    #[derive(Tree)]
    struct Block {
        qkv: Array,
        out: Array,
        up: Array,
        down: Array,
        gain: Array,
        bias: Array,
    }
    fn loss(p: &Block, x: &Array) -> Array {
        let heads = layer_norm(x, &p.gain, &p.bias).matmul(&p.qkv).reshape([4, 256, 3, 4, 64]);
        let [q, k, v] = [0, 1, 2].map(|part| heads.transpose([2, 0, 3, 1, 4]).at(s![part]));
        let scores = tri(256, 256, 0, Bool).select(q.matmul(&k.mt()) / 8, f64::NEG_INFINITY);
        let x = x + scores.softmax(-1).matmul(&v).transpose([0, 2, 1, 3]).reshape([4, 256, 256]).matmul(&p.out);
        let x = &x + gelu_tanh(&layer_norm(&x, &p.gain, &p.bias).matmul(&p.up)).matmul(&p.down);
        x.square().mean(..)
    }
    let block = Block {
        qkv: weights(256, 768, 10),
        out: weights(256, 256, 11),
        up: weights(256, 1024, 12),
        down: weights(1024, 256, 13),
        gain: 1 + noise([256], 2, 0.1),
        bias: noise([256], 3, 0.1),
    };
    case(value_and_grad(loss), (block, noise([4, 256, 256], 1, 1.0)))
}
