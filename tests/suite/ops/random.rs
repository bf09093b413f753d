//! Keys as Rust values, and the distributions that the reference cases lack. Expected draws are JAX's.

use tracelift::prelude::*;

use super::{assert_near, assert_same, floats, ints};

#[test]
fn rust_numbers_and_arrays_give_the_same_keys() {
    for seed in [0, 42, -1, i64::MAX] {
        assert_same(Key::new(seed).as_array(), Key::new(array(seed)).as_array());
        assert_same(Key::new(1).fold_in(seed).as_array(), Key::new(1).fold_in(array(seed)).as_array());
    }
    let [_, _, third] = Key::new(7).split();
    assert_same(third.as_array(), &Key::new(7).split_many(3).as_array().at(s![2]));
}

#[test]
fn a_batch_of_keys_draws_what_each_key_draws() {
    let draw = |key: &Key| key.normal(3, F32);
    let each = Key::new(3).split::<4>().each_ref().map(draw);
    assert_same(&vmap(draw, 0)(&Key::new(3).split_many(4)), &stack(each, 0));
}

#[test]
fn draws_are_those_of_jax() {
    let key = Key::new(5);
    let near = |got: Array, want: &[f64]| {
        assert!(got.allclose(array(want), Tolerance::default().rtol(1e-12)).item::<bool>(), "{:?}", floats(&got));
    };
    near(key.uniform(2, F64), &[0.634340617068121, 0.04716389088541528]);
    near(key.exponential(2, F64), &[1.0060530266293404, 0.04831236376391374]);
    near(key.gumbel(2, F64), &[0.7870860216630391, -1.1164936934226324]);
    near(key.truncated_normal(2, -1, 2, F64), &[0.46189883870825077, -0.8514368625979947]);
    near(key.normal(1, C128).view(F64), &[-0.2842015635522997, -0.6040240977220026]);
    assert_eq!(ints(&key.randint(3, 0, 256, U8)), [1, 64, 247]);
    assert_eq!(ints(&key.randint(2, 0, 1_i64 << 32, U32)), [359975681, 984463424]);
    assert_eq!(ints(&key.permutation(&arange(2000, I32), 0).at(s![..3])), [1745, 1879, 716]);
}

#[test]
fn bounds_of_integers_are_cut_to_the_type() {
    let key = Key::new(5);
    assert_same(&key.randint(64, -9, 999, U8), &key.randint(64, array(0), array(256), U8));
    assert_eq!(ints(&key.randint(2, array(4), array(-4), I8)), [4, 4]);
    assert_eq!(ints(&key.randint(2, 0, array(0u64), U64)), [0, 0]);
}

#[test]
fn long_runs_of_bits_uniforms_and_keys_are_those_of_jax() {
    let (key, count) = (Key::new(5), 10_007);
    let checksum = |words: Array| (words.ravel().astype(U64) * (arange(words.size(), U64) + 1)).sum(0).item::<u64>();
    let bits = [U8, U16, U32, U64].map(|dtype| checksum(key.bits(count, dtype)));
    assert_eq!(bits, [6279434197, 1655760428757, 108090552138407637, 1325322251514734623]);
    let types = [(F16, U16), (BF16, U16), (F32, U32), (F64, U64)];
    let uniforms = types.map(|(dtype, word)| checksum(key.uniform(count, dtype).bitcast(word)));
    assert_eq!(uniforms, [692773864052, 797431364026, 52725871621052560, 6543247886113528800]);
    assert_eq!(checksum(key.split_many(count).as_array().clone()), 433338842968141113);
}

#[test]
fn gamma_draws_and_their_slopes_are_those_of_jax() {
    let (draw, alpha) = (|alpha: &Array| Key::new(5).gamma(6, alpha, F64), array([0.1, 0.7, 1.0, 4.5, 300.0, 3e6]));
    let draws = [
        1.3110607645998982e-10,
        2.5120332934046092,
        0.6153298098182468,
        7.382407733141855,
        278.5209790815542,
        2999792.718910958,
    ];
    assert_near(&(draw(&alpha) / array(draws)), &ones(6, F64));
    let slopes = [
        2.927763807428909e-08,
        2.2216708106138254,
        0.9069181337494421,
        1.3155772992793326,
        0.9638505668369197,
        0.9999655079109059,
    ];
    let ratios = grad(|alpha: &Array| draw(alpha).sum(0))(&alpha) / array(slopes);
    assert!(ratios.allclose(1, Tolerance::default().rtol(1e-9)).item::<bool>(), "{ratios}");
    assert_near(&draw(&array([0.0, -1.0, f64::NAN]).tile(2)).at(s![..3]), &array([0.0, f64::NAN, f64::NAN]));
}
