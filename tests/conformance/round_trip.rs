//! Each case, and its derivatives, exported to StableHLO and imported again.
//!
//! If `TRACELIFT_EXPORTS` names a folder, the texts are left there for `tests/xla/cases.py` to run on XLA.

use std::path::PathBuf;
use std::{env, fs};

use tracelift::prelude::*;

use crate::case::{Call, Case};
use crate::compare::compare;
use crate::modes::{Subject, arrays, derivatives, run, within};
use crate::tensor::Tensor;
use crate::{FAMILIES, folder, tables};

#[test]
fn every_case_survives_export_and_import() {
    let (filter, mut failures) = (env::var("TRACELIFT_CASE").unwrap_or_default(), Vec::new());
    for family in FAMILIES {
        let text = fs::read_to_string(folder().join(format!("{family}.jsonl"))).unwrap();
        let cases = text.lines().filter(|line| !line.trim().is_empty()).map(Case::parse);
        for case in cases.filter(|case| case.id.contains(&filter)) {
            failures.extend(check(&case).err().map(|why| format!("{}: {why}", case.id)));
        }
    }
    assert!(failures.is_empty(), "{} cases fail:\n{}", failures.len(), failures.join("\n"));
}

fn check(case: &Case) -> Result<(), String> {
    let op = |arrays: &[Array]| tables::call(&Call::new(case, arrays)).expect("a table knows the op");
    let Some(want) = &case.out else {
        return round_trip(case, "values", &op).map_or(Ok(()), |_| Err("the call is not refused".into()));
    };
    within("values", || compare(&round_trip(case, "values", &op)?, want, case.tolerance))?;
    let Some(want) = &case.derivatives else { return Ok(()) };
    let derivatives = |arrays: &[Array]| derivatives(case, &op, arrays);
    within("jvp and vjp", || compare(&round_trip(case, "derivatives", &derivatives)?, want, case.tolerance))
}

fn round_trip(case: &Case, part: &str, f: Subject) -> Result<Vec<Tensor>, String> {
    let inputs: Vec<Tensor> = case.arrays().map(|(_, tensor)| tensor.clone()).collect();
    let exported =
        catch(|| trace(|arrays: &Vec<Array>| f(arrays))(&arrays(&inputs))).and_then(|f| stablehlo::export(&f));
    let text = exported.map_err(|error| error.to_string())?;
    if let Some(folder) = env::var_os("TRACELIFT_EXPORTS") {
        fs::write(PathBuf::from(folder).join(format!("{}.{part}.mlir", case.id.replace('/', "."))), &text).unwrap();
    }
    // Under another name our composites are read as XLA reads them, by their bodies.
    let program = stablehlo::import(&text.replace("\"tracelift.", "\"foreign."))
        .map_err(|error| format!("importing: {error}"))?;
    run(|arrays| program.call(&arrays.iter().collect::<Vec<_>>()), &inputs)
}
