//! `tracelift run`.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use tracelift::device::{self, Device, Mesh, PluginOptions, Split};
use tracelift::files::{load_npy, save_npy};
use tracelift::{Array, ArrayType, Error, Func, Program, array, grad, jit, vmap};
use tracelift_ir::Type;

use crate::{Outcome, Source};

const BATCHES: usize = 11;
const BATCH_SECONDS: f64 = 0.05;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file of StableHLO or of tracelift's IR, or `-` for standard input.
    program: PathBuf,
    /// A .npy file for each input, in order.
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Writes the outputs to DIR/0.npy, DIR/1.npy, ... instead of printing them.
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Gives the gradient of the one scalar output for each float input.
    #[arg(long)]
    grad: bool,
    /// Maps over the leading axis of every input, outside --grad.
    #[arg(long)]
    vmap: bool,
    /// Prints one JSON line with first_call_ms and median_us instead of the outputs.
    #[arg(long)]
    time: bool,
    /// Runs on the first device of this PJRT plugin, such as a GPU's.
    #[arg(long, value_name = "PATH")]
    plugin: Option<PathBuf>,
    /// Splits the leading axis of every input over N devices. A plugin for the CPU is asked for that many.
    #[arg(long, value_name = "N", requires = "plugin", value_parser = clap::value_parser!(u16).range(1..=256))]
    devices: Option<u16>,
}

type Function<'a> = Func<'a, fn(Vec<Array>) -> Vec<Array>>;

/// Where the program runs.
enum Target {
    One(Device),
    Many(Mesh, Split),
}

impl Target {
    fn open(arguments: &Arguments, inputs: &[Array]) -> Outcome<Target> {
        let (path, count) = match (&arguments.plugin, arguments.devices) {
            (None, _) => return Ok(Target::One(Device::host())),
            (Some(path), None) => return Ok(Target::One(Device::load(path)?)),
            (Some(path), Some(count)) => (path, usize::from(count)),
        };
        for (input, path) in inputs.iter().zip(&arguments.inputs) {
            if input.shape().first().is_some_and(|size| !size.is_multiple_of(count)) {
                let (path, found) = (path.display(), Type::new(input.dtype(), input.shape()));
                return Err(
                    format!("{path} holds {found}, whose leading axis --devices {count} cannot split evenly").into()
                );
            }
        }
        let all = Device::list(path, &PluginOptions::default().cpu_devices(count))?;
        let devices =
            all.get(..count).ok_or_else(|| format!("--devices asks for {count}, but the plugin has {all:?}"))?;
        // Every device gets a copy of a scalar, which has no axis.
        let has_axes: Vec<bool> = inputs.iter().map(|input| input.ndim() > 0).collect();
        let split =
            Split::by_path(move |path| path.parse().is_ok_and(|number: usize| has_axes[number]).then_some("rows"));
        Ok(Target::Many(Mesh::new(devices, &[("rows", count)])?, split))
    }

    /// The function compiled for here, and the inputs moved here.
    fn prepare<'a>(
        &self,
        f: impl Fn(&Vec<Array>) -> Vec<Array> + Send + Sync + 'a,
        inputs: &Vec<Array>,
    ) -> (Function<'a>, Vec<Array>) {
        match self {
            Target::One(device) => (device.jit(f), device.put(inputs)),
            Target::Many(mesh, split) => (mesh.jit(f, (split,)), mesh.put(inputs, split)),
        }
    }
}

pub fn run(arguments: &Arguments) -> Outcome<String> {
    let source = Source::read(&arguments.program)?;
    let inputs = arguments.inputs.iter().map(load_npy).collect::<Result<Vec<_>, _>>()?;
    let target = Target::open(arguments, &inputs)?;
    if arguments.time {
        // As in the benchmark, starting the runtime is not counted.
        jit(|x: &Array| x - 1)(&array(0.0));
    }

    let start = Instant::now();
    let program = source.parse()?;
    check_inputs(&program, &inputs, arguments)?;
    if arguments.grad {
        check_objective(&program)?;
    }
    let single = |xs: &Vec<Array>| if arguments.grad { gradient(&program, xs) } else { call(&program, xs) };
    let (function, inputs) =
        if arguments.vmap { target.prepare(vmap(single, 0), &inputs) } else { target.prepare(single, &inputs) };
    let outputs = function(&inputs);
    device::wait(&outputs)?;
    let first_call_ms = start.elapsed().as_secs_f64() * 1e3;

    if let Some(folder) = &arguments.out {
        save(folder, &outputs)?;
    }
    Ok(if arguments.time {
        let median_us = median_seconds(|| device::wait(&function(&inputs)))? * 1e6;
        format!(r#"{{"first_call_ms": {first_call_ms:.3}, "median_us": {median_us:.3}}}"#)
    } else if arguments.out.is_none() {
        outputs.iter().map(|output| format!("{output:?}\n")).collect()
    } else {
        String::new()
    })
}

pub fn call(program: &Program, inputs: &[Array]) -> Vec<Array> {
    program.call(&inputs.iter().collect::<Vec<_>>())
}

pub fn gradient(program: &Program, inputs: &Vec<Array>) -> Vec<Array> {
    let mut slopes = grad(|inputs: &Vec<Array>| call(program, inputs).remove(0))(inputs);
    slopes.retain(|slope| slope.dtype().is_inexact());
    slopes
}

fn check_inputs(program: &Program, inputs: &[Array], arguments: &Arguments) -> Result<(), String> {
    let types = program.inputs();
    if inputs.len() != types.len() {
        let (wanted, count) = (list(&types), inputs.len());
        return Err(format!("the program takes {wanted}, but got {count}. Give a .npy file for each input"));
    }
    if arguments.vmap && inputs.is_empty() {
        return Err("--vmap needs an input to map over, but the program has none".into());
    }
    let mapped = usize::from(arguments.vmap);
    for (number, (input, path)) in inputs.iter().zip(&arguments.inputs).enumerate() {
        let (found, wanted) = (Type::new(input.dtype(), input.shape()), &types[number]);
        let holds = format!("{} holds {found}", path.display());
        if found.dtype != wanted.dtype() || found.shape.get(mapped..) != Some(wanted.shape()) {
            let note = if arguments.vmap { ", before which --vmap needs one more axis" } else { "" };
            return Err(format!("{holds}, but input {number} of the program is {wanted}{note}"));
        }
        if let ([size], [first]) = (&found.shape[..mapped], &inputs[0].shape()[..mapped])
            && size != first
        {
            return Err(format!("{holds}, but --vmap needs the leading size {first} of the first input"));
        }
    }
    Ok(())
}

pub fn check_objective(program: &Program) -> Result<(), String> {
    let (inputs, outputs) = (program.inputs(), program.outputs());
    if !matches!(&outputs[..], [output] if output.shape().is_empty() && output.dtype().is_float()) {
        return Err(format!("--grad needs one output, a real scalar, but the program gives {}", list(&outputs)));
    }
    if !inputs.iter().any(|input| input.dtype().is_inexact()) {
        return Err(format!("--grad needs a float input, but the program takes {}", list(&inputs)));
    }
    Ok(())
}

fn list(types: &[ArrayType]) -> String {
    format!("({})", types.iter().map(ArrayType::to_string).collect::<Vec<_>>().join(", "))
}

fn save(folder: &Path, outputs: &[Array]) -> Outcome<()> {
    fs::create_dir_all(folder).map_err(|error| format!("cannot make the folder {}: {error}", folder.display()))?;
    Ok(outputs.iter().enumerate().try_for_each(|(n, output)| save_npy(folder.join(format!("{n}.npy")), output))?)
}

/// The time of one call, by the method of `benches/workloads`.
fn median_seconds(call: impl Fn() -> Result<(), Error>) -> Result<f64, Error> {
    let seconds = |repeats: usize| {
        let start = Instant::now();
        (0..repeats).try_for_each(|_| call()).map(|()| start.elapsed().as_secs_f64() / repeats as f64)
    };
    let repeats = ((BATCH_SECONDS / seconds(3)?.max(1e-6)) as usize).max(1);
    seconds(2 * repeats)?;
    let mut batches = [repeats; BATCHES].into_iter().map(seconds).collect::<Result<Vec<_>, _>>()?;
    batches.sort_by(f64::total_cmp);
    Ok(batches[BATCHES / 2])
}
