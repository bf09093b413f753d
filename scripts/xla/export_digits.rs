//! Fills a folder for `train.py` with the training step of a digits classifier, and prints the losses of our own run.
//!
//! Run it with `cargo run --example export_digits -- FOLDER`.

use std::fs;
use std::path::{Path, PathBuf};

use tracelift::prelude::*;

const STEPS: usize = 100;
const BATCH: usize = 64;

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[derive(Tree)]
struct Dense {
    w: Array,
    b: Array,
}

type Model = [Dense; 2];

fn loss([hidden, output]: &Model, x: &Array, y: &Array) -> Array {
    let logits = (x.matmul(&hidden.w) + &hidden.b).tanh().matmul(&output.w) + &output.b;
    -logits.log_softmax(-1).take_along_axis(&y.expand_dims(1), 1).mean(..)
}

fn step(model: &Model, x: &Array, y: &Array) -> (Model, Array) {
    let (value, gradient) = value_and_grad(loss)(model, x, y);
    (model.zip_map(&gradient, |p, g| p - 0.3 * g), value)
}

fn save(folder: &Path, tree: &impl Tree) -> Outcome {
    fs::create_dir_all(folder)?;
    for (n, leaf) in tree.leaves().into_iter().enumerate() {
        files::save_npy(folder.join(format!("{n}.npy")), leaf)?;
    }
    Ok(())
}

fn main() -> Outcome {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name a folder to fill")?);
    let fields = include_str!("../../examples/data/digits.csv").trim().split([',', '\n']);
    let table = array(fields.map(|field| field.trim().parse()).collect::<Result<Vec<i32>, _>>()?).reshape((-1, 65));
    let rows = table.take(&(arange(STEPS * BATCH, I32) % table.shape()[0]), 0).reshape([STEPS, BATCH, 65]);
    let batches = (rows.at(s![.., .., ..64]).astype(F32) / 16.0, rows.at(s![.., .., 64]));

    let dense = |key: &Key, m, n| Dense { w: key.normal([m, n], F32) / (m as f64).sqrt(), b: zeros([n], F32) };
    let [for_hidden, for_output] = Key::new(0).split();
    let mut model = [dense(&for_hidden, 64, 128), dense(&for_output, 128, 10)];

    save(&folder.join("state"), &model)?;
    save(&folder.join("batches"), &batches)?;
    let program = trace(step)(&model, &batches.0.at(s![0]), &batches.1.at(s![0]));
    fs::write(folder.join("step.mlir"), stablehlo::export(&program)?)?;

    let step = jit(step);
    for (x, y) in batches.0.unstack(0).iter().zip(&batches.1.unstack(0)) {
        let loss;
        (model, loss) = step(&model, x, y);
        println!("{}", loss.item::<f64>());
    }
    Ok(())
}
