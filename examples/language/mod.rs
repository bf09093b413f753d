//! What the `gpt2` notebook needs besides its model: the command line, the tokeniser and the model's settings.

mod tokenizer;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use serde_json::Value;
use tokenizer::Tokenizer;
use tracelift::files::Archive;

const USAGE: &str = "\
Usage: cargo run --release --example gpt2 -- --model DIR [--prompt TEXT] [--tokens N]

DIR holds config.json, tokenizer.json and model.safetensors of distilbert/distilgpt2 (350 MB) or
openai-community/gpt2 (550 MB). To download the first from huggingface.co:

    curl --fail --location --create-dirs --output 'distilgpt2/#1' \\
        'https://huggingface.co/distilbert/distilgpt2/resolve/main/{config.json,tokenizer.json,model.safetensors}'
    cargo run --release --example gpt2 -- --model distilgpt2";

/// What the command line asks for, and the contents of the model's folder.
pub struct Request {
    pub weights: Archive,
    pub config: Config,
    pub tokenizer: Tokenizer,
    /// The prompt's token ids, of which there is at least one.
    pub prompt: Vec<i32>,
    /// The number of tokens to generate, which fit the model's context after the prompt.
    pub count: usize,
}

/// What the weights' shapes leave open.
pub struct Config {
    pub layers: usize,
    pub heads: usize,
    pub eps: f64,
}

impl Request {
    /// Ends the process if no model is named, or with a message if something is wrong.
    pub fn from_command_line() -> Request {
        let (mut folder, mut text, mut count) = (None, reference()["prompt"].as_str().unwrap_or("").to_owned(), 24);
        let mut words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        while let Some(word) = words.next() {
            let (flag, attached) = word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || {
                attached
                    .map(str::to_owned)
                    .or_else(|| words.next())
                    .unwrap_or_else(|| quit(format!("{flag} needs a value")))
            };
            match flag {
                "--model" => folder = Some(PathBuf::from(value())),
                "--prompt" => text = value(),
                "--tokens" => count = value().parse().unwrap_or_else(|_| quit("--tokens takes a whole number")),
                "--help" | "-h" => explain(),
                _ => quit(format!("unknown argument `{word}`\n\n{USAGE}")),
            }
        }
        Request::open(&folder.unwrap_or_else(|| explain()), &text, count)
    }

    fn open(folder: &Path, text: &str, count: usize) -> Request {
        let (config, context) = read_json(&folder.join("config.json"), |json| {
            let size = |key: &str| Some(json[key].as_u64().filter(|&size| size > 0)? as usize);
            let config =
                Config { layers: size("n_layer")?, heads: size("n_head")?, eps: json["layer_norm_epsilon"].as_f64()? };
            let is_ours = json["model_type"] == "gpt2" && json["activation_function"] == "gelu_new";
            is_ours.then_some((config, size("n_positions")?))
        });
        let tokenizer = read_json(&folder.join("tokenizer.json"), Tokenizer::from_json);
        let weights = Archive::open(folder.join("model.safetensors")).unwrap_or_else(|error| quit(error));

        let prompt = tokenizer.encode(text);
        if prompt.is_empty() || count == 0 {
            quit("--prompt must not be empty, and --tokens must be at least 1");
        }
        if prompt.len().saturating_add(count) > context {
            quit(format!("the prompt's {} tokens and {count} more pass the model's limit of {context}", prompt.len()));
        }
        Request { weights, config, tokenizer, prompt, count }
    }
}

fn read_json<T>(path: &Path, interpret: impl FnOnce(&Value) -> Option<T>) -> T {
    let refuse = |why: &dyn Display| -> ! { quit(format!("{}: {why}", path.display())) };
    let text = fs::read_to_string(path).unwrap_or_else(|error| refuse(&format!("{error}\n\n{USAGE}")));
    let json = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_else(|error| refuse(&error));
    interpret(&json).unwrap_or_else(|| refuse(&"this does not describe a GPT-2"))
}

fn explain() -> ! {
    println!("{USAGE}");
    process::exit(0)
}

/// Ends the process with a message.
pub fn quit(message: impl Display) -> ! {
    eprintln!("error: {message}");
    process::exit(2)
}

/// What Transformers computes with `distilbert/distilgpt2` for the default prompt.
pub fn reference() -> Value {
    serde_json::from_str(include_str!("../data/distilgpt2.json")).expect("the reference is JSON")
}

/// The most memory that the process has had so far, in bytes, on systems that tell.
pub fn peak_memory() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(1024.0 * kilobytes.parse::<f64>().ok()?)
}
