//! Keys as Rust values, and the distributions that the reference cases lack. Expected draws are JAX's.

use tracelift::prelude::*;

use super::{assert_same, floats, ints};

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
