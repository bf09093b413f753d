//! # A convolutional network that resumes exactly
//!
//! We train a small convolutional network on handwritten digits with the layers and optimisers of `nn`. Half way
//! through an epoch we save a checkpoint. A second run starts from that file alone, and ends on the very same bits.
//!
//! With `--plugin PATH` it trains on the device of a PJRT plugin, such as a GPU.

pub mod notebook;

use std::{env, fs, process};

use notebook::{Plot, progress, read_csv, show, show_images};
use tracelift::device::Device;
use tracelift::nn::{Apply, BatchNorm, Batches, Conv, ConvOptions, Dropout, Layer, Linear, Optimizer, Schedule};
use tracelift::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<String> = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let device = match &words[..] {
        [] => Ok(Device::host()),
        [flag, path] if flag == "--plugin" => Device::load(path),
        [word] if let Some(path) = word.strip_prefix("--plugin=") => Device::load(path),
        _ => return Err("Usage: cargo run --release --example cnn -- [--plugin PATH]".into()),
    };
    let device = device.map_err(|error| error.to_string())?;
    let _page = notebook::open!();

    //: ## The data
    //:
    //: There are 1,797 scans of 8 x 8 pixels, collected by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository,
    //: CC BY 4.0). Images are `[batch, channels, height, width]`. We hold out every fifth one for the final test.
    let table = read_csv(include_str!("data/digits.csv"));
    let examples = |rows: Vec<usize>| {
        let rows = table.take(&array(rows), 0);
        (rows.at(s![.., ..64]).reshape([-1, 1, 8, 8]).astype(F32) / 16.0, rows.at(s![.., 64]).astype(I32))
    };
    let (held_out, kept) = (0..table.shape()[0]).partition(|row| row % 5 == 0);
    let (training_set, (test_x, test_y)) = (examples(kept), examples(held_out));
    show!("images to train on: {:?}, to test on: {:?}", training_set.0.shape(), test_x.shape());

    //: ## The model
    //:
    //: A tuple of layers is a layer that applies them in order, and `Apply` makes a layer of any function. Each block
    //: here halves the image's sides.
    type Block = (Conv, BatchNorm, Apply);
    type Model = ([Block; 2], Apply, Dropout, Linear);
    fn new_model(key: &Key) -> Model {
        let block = |key, inputs, outputs| {
            // The normalisation has a shift of its own, so a bias before it would do nothing.
            let conv = Conv::new(key, inputs, outputs, [3, 3], ConvOptions::default().same_padding());
            (Conv { bias: None, ..conv }, BatchNorm::new(outputs), Apply(|x| nn::max_pool(&x.relu(), 2)))
        };
        let [first, second, head] = key.split();
        let blocks = [block(&first, 1, 16), block(&second, 16, 32)];
        (blocks, Apply(|x| x.flatten(1, -1)), Dropout(0.1), Linear::new(&head, 32 * 2 * 2, 10))
    }

    //: ## All that a run must remember
    //:
    //: That is the model, the optimiser's state and a key. The state counts the steps, and from the key and that count
    //: follow the order of the examples, the dropout masks and the learning rate. The optimiser itself holds only
    //: settings. It leaves the running statistics of the batch norms alone.
    #[derive(Tree)]
    struct Run {
        model: Model,
        state: nn::OptimizerState,
        key: Key,
    }
    const EPOCHS: usize = 12;
    const BATCH: usize = 32;
    let per_epoch = training_set.1.size() / BATCH;
    let steps = EPOCHS * per_epoch;
    let rate = Schedule::cosine(0.01, 0.0, steps - per_epoch).warmup(per_epoch);
    let optimizer = Optimizer::adamw(rate).clip_norm(1.0);
    let new_run = |seed: u64| {
        let [for_model, key] = Key::new(seed).split();
        let model = new_model(&for_model);
        Run { state: optimizer.init(&model), model, key }
    };
    let mut run = new_run(0);
    for (path, leaf) in run.model.paths().iter().zip(run.model.leaves()) {
        show!("{path}: {:?}", leaf.shape());
    }

    //: ## One step
    //:
    //: `train` is the forward pass with dropout on, and it updates the running statistics of the model that it is
    //: called on. So the loss returns that model as an extra, and the optimiser goes on from there. The run moves to the
    //: device with the first step, and stays there.
    show!("training on {device}");
    fn loss(model: &Model, (x, y): &(Array, Array), key: &Key) -> (Array, Model) {
        let mut model = model.clone();
        (nn::cross_entropy(&model.train(x, key), y).mean(..), model)
    }
    let (step, stats) = device.jit_mut_with_stats(|run: &mut Run, batch: &(Array, Array)| {
        let [_, for_dropout] = run.key.split();
        let ((value, model), gradient) =
            value_and_grad(loss)(&run.model, batch, &for_dropout.fold_in(run.state.step()));
        (run.model, run.state) = optimizer.update(&model, &gradient, &run.state);
        value
    });

    //: The loop asks the run where it stands, and skips the batches of that epoch that are already done.
    let train_until = |run: &mut Run, end: usize| {
        let ([for_order, _], start) = (run.key.split(), run.state.step().item::<u64>() as usize);
        let epoch = |number: usize| Batches::new(&training_set, BATCH).shuffled(&for_order.fold_in(number)).drop_last();
        let batches = (start / per_epoch..).flat_map(epoch).skip(start % per_epoch);
        progress("training", start..end).zip(batches).map(|(_, batch)| step(run, &batch).item()).collect::<Vec<f32>>()
    };

    //: ## Training, with a checkpoint
    //:
    //: Any tree can be saved as safetensors, with its leaves' paths as the tensors' names.
    let checkpoint = env::temp_dir().join(format!("tracelift-cnn-{}.safetensors", process::id()));
    let pause = steps / 2 + per_epoch / 2;
    let mut losses = train_until(&mut run, pause);
    files::save_safetensors(&checkpoint, &run)?;
    show!("saved {} bytes after step {pause}", fs::metadata(&checkpoint)?.len());
    losses.extend(train_until(&mut run, steps));
    let by_epoch = array(&losses).reshape([EPOCHS, per_epoch]).mean(1);
    Plot::new("Training loss", "epoch", "cross-entropy").log_y().line("loss", &arange(EPOCHS, I32), &by_epoch).show();

    //: ## Resuming
    //:
    //: Loading needs a tree of the right form, whose own values do not matter. The resumed run is given a single thread,
    //: as if it had moved to a smaller machine, which changes no bit either. A plugin makes no such promise: a GPU may add
    //: in another order each time.
    let mut resumed = files::load_safetensors(&checkpoint, &new_run(1))?;
    fs::remove_file(&checkpoint)?;
    let resumed_losses = Options::current().with_threads(1).scope(|| train_until(&mut resumed, steps));
    let bytes =
        |run: &Run| -> Vec<u8> { run.leaves().iter().flat_map(|leaf| leaf.ravel().view(U8).to_vec()).collect() };
    let is_same = bytes(&resumed) == bytes(&run) && resumed_losses == losses[pause..];
    show!("the same bits as the unbroken run: {is_same}; compilations of the step: {}", stats.compilations());
    assert!(is_same || device.platform() != "host");

    //: ## The test
    //:
    //: `forward` is the model at inference: no dropout, and the running statistics in place of the batch's. The first
    //: convolution's channels show what it has learnt to look for in one scan.
    let features = resumed.model.0[0].0.forward(&test_x.at(s![..1])).at(s![0, ..8]).relu();
    show_images("Eight channels for one scan", &(&features / features.max(..)).unstack(0), |i| format!("channel {i}"));
    let accuracy = device.jit(Model::forward)(&resumed.model, &test_x).argmax(-1).equal(&test_y).mean(..).item::<f64>();
    show!("test accuracy: {accuracy:.4}");
    assert!(accuracy >= 0.98);
    Ok(())
}
