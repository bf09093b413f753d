//! Programs that are mostly matrix products.

use tracelift::nn::{AttentionOptions, ConvOptions, cross_entropy};
use tracelift::prelude::*;

use super::inputs::{labels, noise, weights};
use super::layers::{Mlp, mlp, mlp_params};
use super::{Case, Sizes, case};

pub fn matmul(sizes: Sizes) -> Box<dyn Case> {
    let [m, n] = [sizes.data(1024), sizes.width(1024)];
    case(Array::matmul, (noise([m, n], 1, 1.0), noise([n, n], 2, 1.0)), m * n * n)
}

pub fn mlp_step(sizes: Sizes) -> Box<dyn Case> {
    fn step(params: &Mlp, x: &Array, y: &Array) -> (Array, Mlp) {
        let (loss, grads) = value_and_grad(|p: &Mlp| cross_entropy(&mlp(p, x, Array::relu), y).mean(..))(params);
        (loss, params.zip_map(&grads, |p, g| p - 0.1 * g))
    }
    let [batch, inputs, hidden] = [sizes.data(128), sizes.width(784), sizes.width(512)];
    let arguments = (mlp_params(&[inputs, hidden, hidden, 10]), noise([batch, inputs], 1, 1.0), labels(batch, 10));
    case(step, arguments, batch * hidden * (inputs + hidden))
}

pub fn clipped_example_grads(sizes: Sizes) -> Box<dyn Case> {
    fn clipped(params: &Mlp, x: &Array, y: &Array) -> Mlp {
        let g =
            grad(|p: &Mlp| cross_entropy(&mlp(p, &x.expand_dims(0), Array::tanh), &y.expand_dims(0)).mean(..))(params);
        nn::clip_by_norm(&g, 1.0)
    }
    fn f(params: &Mlp, xs: &Array, ys: &Array) -> Mlp {
        vmap(clipped, (None, 0, 0))(params, xs, ys).map_leaves(|g| g.mean(0))
    }
    let [batch, inputs, hidden] = [sizes.data(128), sizes.width(256), sizes.width(128)];
    let arguments = (mlp_params(&[inputs, hidden, 10]), noise([batch, inputs], 1, 1.0), labels(batch, 10));
    case(f, arguments, batch * inputs * hidden)
}

pub fn cnn_grad(sizes: Sizes) -> Box<dyn Case> {
    fn block(x: &Array, w: &Array) -> Array {
        nn::max_pool(&nn::conv_with(x, w, None, ConvOptions::default().same_padding()).relu(), 2)
    }
    fn loss([first, second, head]: &[Array; 3], x: &Array, y: &Array) -> Array {
        cross_entropy(&block(&block(x, first), second).reshape((x.shape()[0], -1)).matmul(head), y).mean(..)
    }
    let [batch, side, first, second] = [sizes.data(32), sizes.width(32), sizes.width(32), sizes.width(64)];
    let head = noise([second * (side / 4) * (side / 4), 10], 3, 0.02);
    let params = [noise([first, 3, 3, 3], 1, 0.2), noise([second, first, 3, 3], 2, 0.06), head];
    let work = batch * first * second * side * side;
    case(value_and_grad(loss), (params, noise([batch, 3, side, side], 4, 1.0), labels(batch, 10)), work)
}

pub fn transformer_grad(sizes: Sizes) -> Box<dyn Case> {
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
        let heads = norm(x)
            .matmul(&p.qkv)
            .reshape([x.shape()[0], x.shape()[1], 3, 4, x.shape()[2] / 4])
            .transpose([2, 0, 3, 1, 4]);
        let [q, k, v] = [0, 1, 2].map(|part| heads.at(s![part]));
        let mixed = nn::attention_with(&q, &k, &v, AttentionOptions::default().causal(true));
        let x = x + mixed.transpose([0, 2, 1, 3]).reshape(x.shape()).matmul(&p.out);
        let x = &x + norm(&x).matmul(&p.up).gelu_tanh().matmul(&p.down);
        x.square().mean(..)
    }
    let [batch, length, model] = [sizes.data(4), sizes.width(256), 4 * sizes.width(64)];
    let block = Block {
        qkv: weights(model, 3 * model, 10),
        out: weights(model, model, 11),
        up: weights(model, 4 * model, 12),
        down: weights(4 * model, model, 13),
        gain: 1 + noise([model], 2, 0.1),
        bias: noise([model], 3, 0.1),
    };
    case(value_and_grad(loss), (block, noise([batch, length, model], 1, 1.0)), batch * length * model * model)
}
