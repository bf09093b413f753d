//! Runs the reference cases, whose format `cases/README.md` gives, with a test for each family.
//!
//! `tables` maps each op's name to a call of the public API, and `modes` checks a case under every transform.
//! `TRACELIFT_CASES` names another folder of cases. `TRACELIFT_CASE` keeps only those whose id contains its value:
//!
//! ```text
//! TRACELIFT_CASE=reduce/max/ cargo test --test conformance reduce
//! ```

mod case;
mod compare;
#[cfg(feature = "pjrt")]
mod device;
mod modes;
mod round_trip;
mod tables;
mod tensor;

use std::path::PathBuf;
use std::{env, fs};

use case::Case;
use modes::Failure;

macro_rules! families {
    ($($family:ident)*) => {
        const FAMILIES: &[&str] = &[$(stringify!($family)),*];
        $(
            #[test]
            fn $family() {
                check_family(stringify!($family));
            }
        )*
    };
}

families! {
    activations attention binary complex conv creation cumulative dtypes fft indexing linalg losses movement norms pool
    products random reduce resize sort structured unary
    special distributions matrices
}

#[test]
fn every_file_of_cases_has_a_test() {
    for entry in fs::read_dir(folder()).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(name.strip_suffix(".jsonl").is_none_or(|family| FAMILIES.contains(&family)), "no test reads {name}");
    }
}

fn folder() -> PathBuf {
    let own = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/cases");
    env::var_os("TRACELIFT_CASES").map_or_else(own, PathBuf::from)
}

fn check_family(family: &str) {
    let path = folder().join(format!("{family}.jsonl"));
    let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    let mut cases: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).map(Case::parse).enumerate().collect();
    assert!(!cases.is_empty(), "{} holds no cases", path.display());
    if let Ok(filter) = env::var("TRACELIFT_CASE") {
        cases.retain(|(_, case)| case.id.contains(&filter));
    }
    let mut failures = Vec::new();
    for (number, case) in &cases {
        match modes::check(case, *number) {
            Ok(()) => {}
            Err(Failure::UnknownOp) => failures.push(format!("{}: no table knows the op `{}`", case.id, case.op)),
            Err(Failure::Wrong(why)) => failures.push(format!("{}: {why}", case.id)),
        }
    }
    assert!(failures.is_empty(), "{} of {} cases fail:\n{}", failures.len(), cases.len(), failures.join("\n"));
}
