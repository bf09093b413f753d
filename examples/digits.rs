//! # Reading handwritten digits
//!
//! We train a small neural network to tell which digit an 8 x 8 scan shows. The model, its loss and its optimiser are
//! all on this page: `grad` supplies the backward pass, and `jit_mut` compiles the whole training step.

pub mod notebook;

use notebook::{Plot, progress, read_csv, show, show_images};
use tracelift::prelude::*;

fn main() {
    let _page = notebook::open!();

    //: ## The data
    //:
    //: There are 1,797 scans, collected by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0). Each
    //: row has 64 pixels from 0 to 16, and then the label. We hold out every fifth row for the final test.
    let table = read_csv(include_str!("data/digits.csv"));
    let examples = |rows: Vec<usize>| {
        let rows = table.take(&array(rows), 0);
        (rows.at(s![.., ..64]).astype(F32) / 16.0, rows.at(s![.., 64]).astype(I32))
    };
    let (held_out, kept) = (0..table.shape()[0]).partition(|row| row % 5 == 0);
    let ((train_x, train_y), (test_x, test_y)) = (examples(kept), examples(held_out));

    show!("{} scans to train on, {} to test on", train_y.size(), test_y.size());
    let labels = train_y.to_vec::<i32>();
    show_images("Some training examples", &train_x.at(s![..8]).reshape([8, 8, 8]).unstack(0), |i| {
        labels[i].to_string()
    });

    //: ## The model
    //:
    //: A model is a plain struct. Deriving `Tree` lets transforms find the arrays inside it. Random numbers come from
    //: explicit keys, so this page gives the same result on every run.
    #[derive(Tree)]
    struct Dense {
        w: Array,
        b: Array,
    }
    impl Dense {
        fn new(key: &Key, inputs: usize, outputs: usize) -> Dense {
            Dense { w: key.normal([inputs, outputs], F32) * (2.0 / inputs as f64).sqrt(), b: zeros([outputs], F32) }
        }
    }

    type Model = [Dense; 2];
    fn logits([hidden, output]: &Model, x: &Array) -> Array {
        (x.matmul(&hidden.w) + &hidden.b).relu().matmul(&output.w) + &output.b
    }

    let [for_hidden, for_output, for_steps] = Key::new(0).split();
    let model = [Dense::new(&for_hidden, 64, 128), Dense::new(&for_output, 128, 10)];
    for (path, leaf) in model.paths().iter().zip(model.leaves()) {
        show!("{path}: {:?}", leaf.shape());
    }

    //: The loss is the cross-entropy: minus the log of the probability that the model gives to the right label.
    fn loss(model: &Model, x: &Array, y: &Array) -> Array {
        -logits(model, x).log_softmax(-1).take_along_axis(&y.expand_dims(1), 1).mean(..)
    }
    show!("loss before training: {:.3}", loss(&model, &train_x, &train_y));

    //: ## One step
    //:
    //: We use gradient descent with momentum. The gradient has the model's own type, and so does the velocity, so
    //: `zip_map` writes the update once for all the leaves. The step picks its own rows from the data, and adds noise to
    //: their pixels, so that the model cannot learn them by heart. The rate is an argument: as an array it can change
    //: from call to call with no new compilation.
    const BATCH: usize = 32;
    let (step, stats) = jit_mut_with_stats(|(model, velocity): &mut (Model, Model), key: &Key, rate: &Array| {
        let [for_rows, for_noise] = key.split();
        let rows = for_rows.randint([BATCH], 0, train_y.size(), I32);
        let scans = train_x.take(&rows, 0) + 0.2 * for_noise.normal([BATCH, 64], F32);
        let (value, gradient) = value_and_grad(loss)(model, &scans, &train_y.take(&rows, 0));
        *velocity = velocity.zip_map(&gradient, |v, g| 0.9 * v + g);
        *model = model.zip_map(velocity, |p, v| p - rate * v);
        value
    });

    //: ## Training
    //:
    //: The loop around the step is ordinary Rust. Each step gets a key of its own, and the rate falls in a straight line.
    const STEPS: usize = 6000;
    let velocity = model.map_leaves(Array::zeros_like);
    let (mut state, mut losses) = ((model, velocity), Vec::new());
    for i in progress("training", 0..STEPS) {
        let rate = array(0.1 * (1.0 - i as f64 / STEPS as f64));
        losses.push(step(&mut state, &for_steps.fold_in(i), &rate).item::<f32>());
    }
    show!("steps: {STEPS}, compilations: {}", stats.compilations());

    let smoothed = array(losses).reshape((-1, 50)).mean(1);
    Plot::new("Training loss, over each 50 steps", "step", "cross-entropy")
        .log_y()
        .line("loss", &(50 * arange(smoothed.size(), I32)), &smoothed)
        .show();

    //: ## The test
    //:
    //: Now the scans that the model has never seen. These are the ones that it gets wrong.
    let guesses = logits(&state.0, &test_x).argmax(-1);
    let (guessed, truth) = (guesses.to_vec::<i32>(), test_y.to_vec::<i32>());
    let wrong: Vec<usize> = (0..truth.len()).filter(|&row| guessed[row] != truth[row]).collect();
    let scans = test_x.take(&array(&wrong), 0).reshape([wrong.len(), 8, 8]).unstack(0);
    show_images("Mistakes", &scans, |i| format!("{} read as {}", truth[wrong[i]], guessed[wrong[i]]));

    let accuracy = guesses.equal(&test_y).mean(..).item::<f64>();
    show!("test accuracy: {accuracy:.4}");
    assert!(accuracy >= 0.97);
}
