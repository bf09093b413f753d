//! Programs that are mostly matrix products.

use tracelift::nn::{AttentionOptions, ConvOptions, cross_entropy};
use tracelift::prelude::*;

use super::inputs::{labels, noise, weights};
use super::layers::{Mlp, mlp, mlp_params};
use super::{Case, case};

pub fn matmul() -> Box<dyn Case> {
    case(Array::matmul, (noise([1024, 1024], 1, 1.0), noise([1024, 1024], 2, 1.0)))
}

pub fn mlp_step() -> Box<dyn Case> {
    fn step(params: &Mlp, x: &Array, y: &Array) -> (Array, Mlp) {
        let (loss, grads) = value_and_grad(|p: &Mlp| cross_entropy(&mlp(p, x, Array::relu), y).mean(..))(params);
        (loss, params.zip_map(&grads, |p, g| p - 0.1 * g))
    }
    case(step, (mlp_params(&[784, 512, 512, 10]), noise([128, 784], 1, 1.0), labels(128, 10)))
}

pub fn clipped_example_grads() -> Box<dyn Case> {
    fn clipped(params: &Mlp, x: &Array, y: &Array) -> Mlp {
        let g =
            grad(|p: &Mlp| cross_entropy(&mlp(p, &x.expand_dims(0), Array::tanh), &y.expand_dims(0)).mean(..))(params);
        nn::clip_by_norm(&g, 1.0)
    }
    fn f(params: &Mlp, xs: &Array, ys: &Array) -> Mlp {
        vmap(clipped, (None, 0, 0))(params, xs, ys).map_leaves(|g| g.mean(0))
    }
    case(f, (mlp_params(&[256, 128, 10]), noise([128, 256], 1, 1.0), labels(128, 10)))
}

pub fn cnn_grad() -> Box<dyn Case> {
    fn block(x: &Array, w: &Array) -> Array {
        nn::max_pool(&nn::conv_with(x, w, None, ConvOptions::default().same_padding()).relu(), 2)
    }
    fn loss([first, second, head]: &[Array; 3], x: &Array, y: &Array) -> Array {
        cross_entropy(&block(&block(x, first), second).reshape([32, -1]).matmul(head), y).mean(..)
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
        let norm = |x: &Array| nn::layer_norm(x, -1, &p.gain, &p.bias, 1e-5);
        let heads = norm(x).matmul(&p.qkv).reshape([4, 256, 3, 4, 64]).transpose([2, 0, 3, 1, 4]);
        let [q, k, v] = [0, 1, 2].map(|part| heads.at(s![part]));
        let mixed = nn::attention_with(&q, &k, &v, AttentionOptions::default().causal(true));
        let x = x + mixed.transpose([0, 2, 1, 3]).reshape([4, 256, 256]).matmul(&p.out);
        let x = &x + norm(&x).matmul(&p.up).gelu_tanh().matmul(&p.down);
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
