//! Initialisers, layers and chains of them. Reference values are JAX's and PyTorch's.

use tracelift::nn::*;
use tracelift::prelude::*;

use super::{assert_close, noise};

#[test]
fn initialisers_draw_what_jax_draws() {
    let first_row = |init: fn(&Key, [usize; 2], DType) -> Array| init(&Key::new(0), [2, 3], F32).at(s![0]);
    assert_close(&first_row(init::he_normal), &array([1.655203, 1.9494076, -0.46914878]), 1e-5);
    assert_close(&first_row(init::lecun_normal), &array([1.1704051, 1.3784392, -0.33173826]), 1e-5);
    assert_close(&first_row(init::glorot_uniform), &array([0.9807893, 1.048516, -0.36743096]), 1e-5);
}

#[test]
fn the_fans_of_a_convolution_count_its_taps() {
    let (key, shape) = (Key::new(1), [40, 10, 3, 3]);
    assert_close(&(init::he_uniform(&key, shape, F32).var(..) * 90), &array(2.0), 0.03);
    assert_close(&(init::glorot_normal(&key, shape, F32).var(..) * 450), &array(2.0), 0.03);
    let layer = ConvTranspose::new(&key, 20, 40, [3, 3], ConvOptions::default().groups(2));
    assert_eq!(layer.weight.shape(), [20, 20, 3, 3]);
    assert_close(&(layer.weight.var(..) * 90), &array(1.0), 0.03);
}

#[test]
#[cfg(feature = "linalg")]
fn orthogonal_weights_are_orthonormal() {
    let tall = init::orthogonal(&Key::new(0), [5, 3], F64);
    assert_close(&tall.t().matmul(&tall), &eye(3, F64), 1e-12);
    let wide = init::orthogonal(&Key::new(0), [3, 2, 2], F64).flatten(1, 2);
    assert_close(&wide.matmul(&wide.t()), &eye(3, F64), 1e-12);
}

#[test]
fn a_chain_applies_its_layers_in_order() {
    let [a, b, c, d] = Key::new(0).split();
    let model = (
        Embedding::new(&a, 7, 6),
        LayerNorm::new(6),
        Conv::new(&b, 3, 4, [3], ConvOptions::default().padding(1)),
        GroupNorm::new(2, 4),
        vec![(Linear::new(&c, 6, 6), Apply(Array::tanh)), (Linear::new(&d, 6, 2), Apply(|x| x * 2))],
        [RmsNorm::new(2)],
    );
    let ids = array([[0, 6, 2]]);
    let x = layer_norm(&model.0.weight.take(&ids, 0), -1, None, None, 1e-5);
    let x = group_norm(&conv(&x.pad([(0, 0), (0, 0), (1, 1)], 0), &model.2.weight, None), 2, None, None, 1e-5);
    let x = x.matmul(&model.4[0].0.kernel).tanh().matmul(&model.4[1].0.kernel) * 2;
    let want = rms_norm(&x, -1, None, 1e-5);
    assert_close(&jit(Layer::forward)(&model, &ids), &want, 1e-6);
    assert_close(&model.clone().train(&ids, &a), &want, 1e-6);
}

#[test]
fn batch_norm_keeps_running_statistics() {
    let (mut layer, x) = (BatchNorm::new(2), array([[1_f32, 2.], [3., 6.], [8., 1.]]));
    assert_close(&layer.train(&x, &Key::new(0)).var(0), &ones(2, F32), 1e-5);
    assert_close(&layer.running_mean, &array([0.4, 0.3]), 1e-6);
    assert_close(&layer.running_var, &array([2.2, 1.6]), 1e-6);
    assert_close(&layer.forward(&x).at(s![0]), &array([0.404519, 1.343964]), 1e-6);
    let gradient = grad(|layer: &BatchNorm| layer.forward(&x).square().sum(..))(&layer);
    assert_eq!((gradient.running_mean, gradient.running_var).ravel().to_vec::<f32>(), [0.0; 4]);
}

#[test]
fn each_dropout_of_a_chain_draws_its_own_mask() {
    let (mut chain, x) = ([Dropout(0.5); 2], noise(&[4000]));
    assert_close(&chain.forward(&x), &x, 0.0);
    assert_close(&chain.train(&x, &Key::new(0)).not_equal(0).mean(..), &array(0.25), 0.02);
}

#[test]
fn a_function_or_a_setting_is_part_of_the_cache_key() {
    let (forward, stats) = jit_with_stats(<(Apply, RmsNorm)>::forward);
    let run = |f, eps| forward(&(Apply(f), RmsNorm { eps, ..RmsNorm::new(1) }), &array([-3_f32])).to_vec::<f32>()[0];
    let [abs, relu]: [fn(&Array) -> Array; 2] = [Array::abs, Array::relu];
    assert_eq!([run(abs, 7.0), run(relu, 7.0), run(abs, 55.0), run(abs, 7.0)], [0.75, 0.0, 0.375, 0.75]);
    assert_eq!(stats.compilations(), 3);
}
