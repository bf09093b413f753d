//! The family `attention`.

use tracelift::nn::AttentionOptions;
use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    (c.op() == "attention").then(|| vec![nn::attention_with(&c[0], &c[1], &c[2], options(c))])
}

fn options(c: &Call) -> AttentionOptions {
    let mut options = AttentionOptions::default().causal(c.flag("is_causal"));
    options = c.optional("scale", Call::float).into_iter().fold(options, AttentionOptions::scale);
    options = c.optional("softcap", Call::float).into_iter().fold(options, AttentionOptions::softcap);
    options = c.get(3).into_iter().fold(options, AttentionOptions::mask);
    options = c.get(4).into_iter().fold(options, AttentionOptions::bias);
    match c.get(5) {
        Some(key) => options.dropout(&Key::from_array(key), c.float("dropout_rate")),
        None => options,
    }
}
