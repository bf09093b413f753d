//! # Llama, from its published weights
//!
//! We load a model of Llama's family, let it continue a prompt, measure how well it predicts a story, and then teach it
//! the start of that story by training a small adapter. The model is plain traced code, in `examples/llama/mod.rs`.

pub mod language;
#[path = "llama/mod.rs"]
pub mod model;
pub mod notebook;

use std::time::Instant;

use language::{Request, peak_memory, quit};
use model::{Adapter, Cache, Config, Llama, WeightType};
use notebook::{Plot, progress, show, stream};
use serde_json::Value;
use tracelift::device::Device;
use tracelift::nn::{Optimizer, OptimizerState};
use tracelift::prelude::*;

const USAGE: &str = "\
Usage: cargo run --release --example llama -- --model DIR [--prompt TEXT] [--tokens N] [--weights f32|bf16|8bit|4bit]
                                              [--plugin PATH]

DIR holds config.json, tokenizer.json and the safetensors files of a Llama, a Mistral or a Qwen2. The weights are held as
they are published, unless --weights names a type. --plugin names a PJRT plugin, such as a GPU's, to run on.
To download a small model (270 MB) from huggingface.co:

    curl --fail --location --create-dirs --output 'smollm2/#1' \\
        'https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main/{config.json,tokenizer.json,model.safetensors}'
    cargo run --release --example llama -- --model smollm2";

fn main() {
    let known: Vec<Value> = serde_json::from_str(include_str!("data/smollm2.json")).expect("the reference is JSON");
    let request =
        Request::from_command_line(USAGE, known[0]["prompt"].as_str().expect("a prompt"), &["--weights", "--plugin"]);
    let weights = request.flags.get("--weights").map_or(Ok(WeightType::Published), |name| name.parse());
    let weights = weights.unwrap_or_else(|error| quit(error));
    let device = request.flags.get("--plugin").map_or(Ok(Device::host()), Device::load);
    let device = device.unwrap_or_else(|error| quit(error));
    let config = request.config(Config::from_json);
    request.expect_room(config.context);
    let Request { folder, tokenizer, text, prompt, count, .. } = request;
    let story = tokenizer.encode(include_str!("data/alice.txt")).unwrap_or_else(|error| quit(error));
    if let Some(id) = prompt.iter().chain(&story).find(|&&id| id as usize >= config.vocabulary) {
        quit(format!("tokenizer.json has the id {id}, but config.json only {} tokens", config.vocabulary));
    }

    let model = Llama::load(&folder, &config, weights).unwrap_or_else(|error| quit(error));
    let model = catch(|| device.put(&{ model })).unwrap_or_else(|error| quit(error));
    let _page = notebook::open!();

    //: ## The weights
    //:
    //: `load_state_dict` has filled the model's struct by PyTorch's names. Whatever type the weights are held in, the
    //: model computes in `f32`: a product widens its weights in registers, as it reads them.
    let megabytes = 1e-6 * model.leaves().iter().map(|leaf| leaf.size() * leaf.dtype().size()).sum::<usize>() as f64;
    show!("{} blocks of {} features, {megabytes:.0} MB of weights on {device}", config.layers, config.features);

    //: ## The next token
    //:
    //: A cache holds the keys and values of the tokens so far. It is the state of a `jit_mut`, so each call writes its
    //: new ones in place, and attention reads only the part that is filled. The first call takes the whole prompt.
    let advance = device.jit_mut(|cache: &mut Cache, model: &Llama, ids: &Array| model.advance(ids, cache));
    let cache = catch(|| model.empty_cache(prompt.len() + count, F32));
    let mut cache = cache.unwrap_or_else(|error| quit(format!("no room for a cache of {count} more tokens: {error}")));
    let clock = Instant::now();
    let first_logits = advance(&mut cache, &model, &array(&prompt));
    show!("ids: {prompt:?}\nread in {:.2} s, with compiling", clock.elapsed().as_secs_f64());
    if !first_logits.isfinite().all(..).item::<bool>() {
        quit("the model's scores are not all finite. Are its weights damaged?");
    }

    let (top_logits, top_ids) = first_logits.top_k(config.vocabulary.min(5), -1);
    let chances = first_logits.softmax(-1).take(&top_ids, 0);
    for (id, chance) in top_ids.to_vec().into_iter().zip(chances.to_vec::<f32>()) {
        show!("{:>5.1}%  {:?}", 100.0 * chance, tokenizer.spell(id));
    }

    //: ## Decoding
    //:
    //: Greedy decoding takes the likeliest token and feeds it back, until one ends the text. Each step reads every
    //: weight once, so its speed is that of memory, and fewer bits are faster.
    let (mut generated, mut times) = (Vec::new(), Vec::new());
    let continuation = (0..count).map_while(|_| {
        let clock = Instant::now();
        let logits = match generated.last() {
            None => first_logits.clone(),
            Some(id) if config.last_tokens.contains(id) => return None,
            Some(&id) => advance(&mut cache, &model, &array([id])),
        };
        let id = logits.argmax(-1).item::<i32>();
        times.extend(generated.last().map(|_| clock.elapsed()));
        generated.push(id);
        Some(tokenizer.bytes(id))
    });
    stream([text.as_bytes()].into_iter().chain(continuation));

    show!("generated: {generated:?}");
    times.sort();
    if let Some(median) = times.get(times.len().saturating_sub(1) / 2) {
        show!("{:.1} tokens a second", 1.0 / median.as_secs_f64());
    }
    if let Some(peak) = peak_memory() {
        show!("peak memory: {:.0} MB", 1e-6 * peak);
    }

    //: ## A check
    //:
    //: For SmolLM2-135M-Instruct and two prompts we know what Transformers computes. Unless the weights were rounded,
    //: the tokens must be the same, and the logits within 0.01.
    let ids = |case: &Value, key: &str| serde_json::from_value::<Vec<i32>>(case[key].clone()).expect("a list of ids");
    let is_smollm2 = model.norm.weight.to_vec::<f32>().starts_with(&[
        1.757_812_5,
        1.820_312_5,
        1.78125,
        1.601_562_5,
        1.742_187_5,
        1.71875,
    ]);
    let is_known = is_smollm2 && !matches!(weights, WeightType::Codes(_));
    match known.iter().find(|case| is_known && ids(case, "token_ids") == prompt) {
        Some(case) => {
            assert_eq!(top_ids.to_vec::<i32>(), ids(case, "last_top5_ids"));
            assert!(generated.iter().zip(ids(case, "greedy_ids")).all(|(&ours, theirs)| ours == theirs));
            let theirs: Vec<f64> = serde_json::from_value(case["last_top5_logits"].clone()).expect("a list of logits");
            let gap = (top_logits - array(theirs)).abs().max(..).item::<f64>();
            assert!(gap < 0.01, "the logits are off by {gap}");
            show!("matches Transformers: logits within {gap:.5}");
        }
        None => show!("not checked: this is another model or prompt, or the weights were rounded"),
    }

    //: ## Perplexity
    //:
    //: The perplexity of a text is the exponential of the model's mean surprise at its tokens. It tells what rounding
    //: the weights has cost. The text is the first chapter of *Alice's Adventures in Wonderland*, in passages that the
    //: model reads one at a time.
    let length = story.len().min(config.context).min(512);
    let surprise = device.jit(|model: &Llama, ids: &Array| model.surprise(ids, None));
    let surprises = progress("reading", story.chunks_exact(length)).map(|passage| surprise(&model, &array(passage)));
    let surprises = concatenate(surprises.collect::<Vec<_>>(), 0);
    show!("perplexity: {:.4} over {} tokens", surprises.mean(..).exp(), surprises.size());

    //: ## A low-rank adapter
    //:
    //: We add to each block's queries and values a product of two thin matrices, and train only those. `grad` is taken
    //: in its first argument, the adapter. It passes through the frozen weights in whatever type they are held.
    let opening = array(&story[..length.min(64)]);
    let optimizer = Optimizer::adam(2e-3);
    let train = device.jit_mut(|(adapter, state): &mut (Adapter, OptimizerState), model: &Llama| {
        let (loss, gradient) =
            value_and_grad(|adapter: &Adapter| model.surprise(&opening, Some(adapter)).mean(..))(adapter);
        (*adapter, *state) = optimizer.update(adapter, &gradient, state);
        loss
    });
    let adapter = Adapter::new(&Key::new(0), &config, 8);
    let trained: usize = adapter.leaves().iter().map(|leaf| leaf.size()).sum();
    let mut training = (adapter.clone(), optimizer.init(&adapter));
    let losses: Vec<f32> = progress("training", 0..12).map(|_| train(&mut training, &model).item()).collect();
    show!("{trained} trained weights\nlosses: {losses:.3?}");
    Plot::new("The loss on the story's opening", "step", "mean surprise")
        .line("loss", &arange(losses.len(), I32), &array(&losses))
        .show();
    assert!(losses[losses.len() - 1] < losses[0]);
}
