//! The family `random`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    let key = || Key::from_array(&c[0]);
    Some(vec![match c.op() {
        "random_key" => Key::new(&c[0]).as_array().clone(),
        "random_split" => key().split_many(c.size("num")).as_array().clone(),
        "random_fold_in" => key().fold_in(&c[1]).as_array().clone(),
        "random_bits" => key().bits(c.ints("shape"), c.dtype("dtype")),
        "random_uniform" => key().uniform_between(c.ints("shape"), &c[1], &c[2], c.dtype("dtype")),
        "random_normal" => key().normal(c.ints("shape"), c.dtype("dtype")),
        "random_bernoulli" => key().bernoulli(c.ints("shape"), &c[1]),
        "random_randint" => key().randint(c.ints("shape"), &c[1], &c[2], c.dtype("dtype")),
        "random_categorical" => match c.optional("shape", Call::ints) {
            Some(shape) => key().categorical_many(&shape[..shape.len() + 1 - c[1].ndim()], &c[1], c.int("axis")),
            None => key().categorical(&c[1], c.int("axis")),
        },
        "random_permutation" => key().permutation(&c[1], c.int("axis")),
        "dropout" => key().dropout(&c[1], c.float("rate")),
        _ => return None,
    }])
}
