//! Steps from `nn`. Each is many equations, in the patterns that the compiler fuses most deeply.

use tracelift::nn::{AttentionOptions, ConvOptions, Interpolation, PoolOptions};
use tracelift::prelude::*;

use super::super::scope::Scope;

/// `x` as floats of this rank, with no empty axis.
fn floats(scope: &Scope, x: &Array, rank: usize) -> Array {
    let mut shape: Vec<usize> = x.shape().iter().map(|&size| size.max(1)).collect();
    while shape.len() > rank {
        let first = shape.remove(0);
        shape[0] *= first;
    }
    while shape.len() < rank {
        let longest = (0..shape.len()).max_by_key(|&axis| shape[axis]);
        let part = longest.map_or(1, |axis| scope.dice.between(1, 2 * shape[axis].isqrt()).min(shape[axis]));
        longest.inspect(|&axis| shape[axis] /= part);
        shape.insert(scope.dice.below(shape.len() + 1), part);
    }
    scope.fit(&scope.to_float(x), &shape)
}

/// `x` as a batch of channels on one or two spatial axes, of which the last are the longest.
fn images(scope: &Scope, x: &Array) -> Array {
    let x = floats(scope, x, scope.dice.between(3, 4));
    let mut shape = x.shape().to_vec();
    shape.sort();
    if shape[1] < 64 && scope.dice.one_in(2) {
        shape.swap(0, 1);
    }
    x.reshape(shape)
}

pub fn attend(scope: &Scope, x: &Array) -> Vec<Array> {
    let (dice, q) = (&scope.dice, floats(scope, x, 3));
    let (&[heads, queries, features], dtype) = (q.shape().try_into().unwrap(), q.dtype());
    let shared = if heads.is_multiple_of(2) && dice.one_in(2) { heads / 2 } else { heads };
    let keys = dice.between(1, (4 * scope.limit / (heads * queries.max(features))).clamp(1, 70));
    let k = scope.like(&[shared, keys, features], dtype);
    let v = scope.like(&[shared, keys, dice.choose(&[features, 1, 5, 16])], dtype);
    let options = AttentionOptions::default().causal(dice.one_in(3));
    let options = match dice.below(6) {
        0 => options.mask(&scope.mask(&[queries, keys])),
        1 => options.bias(&scope.like(&[heads, 1, keys], dtype)),
        2 => options.softcap(3.0),
        3 => options.dropout(&Key::new(dice.below(100)), 0.25),
        _ => options,
    };
    vec![nn::attention_with(&q, &k, &v, options)]
}

pub fn convolution(scope: &Scope, x: &Array) -> Vec<Array> {
    let (dice, x) = (&scope.dice, images(scope, x));
    let (channels, spatial) = (x.shape()[1], &x.shape()[2..]);
    let groups = dice.choose(&[1, 1, channels, 2 - channels % 2]);
    let each = dice.between(1, (2 * scope.limit * channels / x.size() / groups).clamp(1, 19));
    let window: Vec<usize> = spatial.iter().map(|&size| dice.between(1, size.min(3))).collect();
    let bias = dice.one_in(2).then(|| scope.like(&[groups * each], x.dtype()));
    let options = ConvOptions::default().groups(groups).stride(dice.choose(&[1, 1, 2]));
    let weight = |leading: [usize; 2]| scope.like(&[&leading, &window[..]].concat(), x.dtype());
    vec![match dice.below(4) {
        0 => nn::conv_transpose_with(&x, &weight([channels, each]), &bias, options),
        1 => nn::conv_with(&x, &weight([groups * each, channels / groups]), &bias, options.dilation(2).padding(2)),
        _ => nn::conv_with(&x, &weight([groups * each, channels / groups]), &bias, options.padding(dice.below(2))),
    }]
}

/// Pools or resamples.
pub fn rescale(scope: &Scope, x: &Array) -> Vec<Array> {
    let (dice, x) = (&scope.dice, images(scope, x));
    let sizes = |most: fn(usize) -> usize| x.shape()[2..].iter().map(|&n| dice.between(1, most(n))).collect::<Vec<_>>();
    let window = sizes(|size| size.min(3));
    let padding: Vec<usize> = window.iter().map(|size| dice.below(size / 2 + 1)).collect();
    let options = PoolOptions::default().padding(padding).ceil_mode(dice.one_in(3));
    let options = if dice.one_in(2) { options.stride(dice.between(1, 3)) } else { options };
    let mode = dice.choose(&[Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic]);
    vec![match dice.below(7) {
        0..3 => nn::max_pool_with(&x, window, options),
        3 | 4 => nn::avg_pool_with(&x, window, options),
        5 => nn::adaptive_avg_pool(&x, sizes(|size| size.min(9))),
        _ => nn::interpolate(&x, sizes(|size| (2 * size).min(40)), mode),
    }]
}

pub fn normalise(scope: &Scope, x: &Array) -> Vec<Array> {
    let (dice, x) = (&scope.dice, floats(scope, x, 3));
    let [per_channel, per_feature] = [1, 2].map(|axis| scope.like(&[x.shape()[axis]], x.dtype()));
    vec![match dice.below(5) {
        0 => nn::layer_norm(&x, -1, &per_feature, &per_feature, 1e-2),
        1 => nn::rms_norm(&x, -1, &per_feature, 1e-2),
        2 => nn::group_norm(&x, 2 - x.shape()[1] % 2, &per_channel, None, 1e-2),
        3 if x.size() > x.shape()[1] => {
            return <[Array; 3]>::from(nn::batch_norm_train(&x, &per_channel, None, 1e-2)).into();
        }
        _ => nn::cross_entropy(&x, &scope.indices(&x.shape()[..2], x.shape()[2], false)),
    }]
}
