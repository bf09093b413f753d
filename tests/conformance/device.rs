//! A sample of each family on the first device of the plugin that `TRACELIFT_PLUGIN` names.
//!
//! `TRACELIFT_PER_FAMILY` is the number of cases, evenly spaced, or 0 for all. `TRACELIFT_CASE` chooses as elsewhere.

use std::io::{Write, stderr};
use std::{env, fs};

use tracelift::device::Device;
use tracelift::prelude::*;

use crate::case::{Call, Case};
use crate::compare::compare;
use crate::modes::{Subject, derivatives, run, within};
use crate::tensor::Tensor;
use crate::{FAMILIES, folder, tables};

const PER_FAMILY: usize = 5;

#[test]
fn a_sample_of_every_family_runs_on_a_device() {
    let Some(plugin) = env::var_os("TRACELIFT_PLUGIN") else {
        _ = writeln!(stderr(), "NOT RUN: the cases on a device, since TRACELIFT_PLUGIN names no plugin");
        return;
    };
    let (device, filter) = (Device::load(plugin).unwrap(), env::var("TRACELIFT_CASE").unwrap_or_default());
    let wanted = env::var("TRACELIFT_PER_FAMILY").map_or(PER_FAMILY, |count| count.parse().unwrap());
    let (mut failures, mut total) = (Vec::new(), 0);
    for family in FAMILIES {
        let text = fs::read_to_string(folder().join(format!("{family}.jsonl"))).unwrap();
        let cases = text.lines().filter(|line| !line.trim().is_empty()).map(Case::parse);
        let cases: Vec<_> = cases.filter(|case| case.id.contains(&filter) && is_promised(case)).collect();
        let count = if wanted == 0 { cases.len() } else { wanted.min(cases.len()) };
        for case in (0..count).map(|n| &cases[n * cases.len() / count]) {
            failures.extend(check(&device, case).err().map(|why| format!("{}: {why}", case.id)));
        }
        total += count;
    }
    assert!(failures.is_empty(), "{} of {total} cases fail:\n{}", failures.len(), failures.join("\n"));
    println!("{total} cases agree on {device:?}");
}

/// XLA flushes subnormals, and regroups quotients that only just stay in range. The manual says so.
fn is_promised(case: &Case) -> bool {
    let is_regrouped = ["divide", "arctan2"].contains(&&*case.op) && case.id.ends_with("-range");
    !case.id.ends_with("-subnormal") && !is_regrouped
}

/// A case's own tolerance is for our arithmetic, so XLA is held to the default for each type.
fn check(device: &Device, case: &Case) -> Result<(), String> {
    let inputs: Vec<Tensor> = case.arrays().map(|(_, tensor)| tensor.clone()).collect();
    let op = |arrays: &[Array]| tables::call(&Call::new(case, arrays)).expect("a table knows the op");
    let on = |device: &Device, f: Subject| run(device.jit(|arrays: &Vec<Array>| f(arrays)), &inputs);
    let Some(want) = &case.out else {
        // The lines may differ, since each function is built anew.
        let refusal = |device| on(device, &op).err().and_then(|error| Some(error.lines().next()?.to_owned()));
        let (got, want) = (refusal(device), refusal(&Device::host()));
        return if got == want { Ok(()) } else { Err(format!("the refusal is {got:?}, want {want:?}")) };
    };
    within("values", || compare(&on(device, &op)?, want, None))?;
    let Some(want) = &case.derivatives else { return Ok(()) };
    within("jvp and vjp", || compare(&on(device, &|arrays| derivatives(case, &op, arrays))?, want, None))
}
