//! The text of each status.

use indexmap::IndexMap;
use tracelift_ir::Primitive;

use super::linker::Linker;
use super::{Contents, OVERLAP, UNSUPPORTED_CPU};
use crate::artifact::{Routine, Symbol};
use crate::backend::Backend;
use crate::error::Error;
use crate::machine::{Features, Machine};

/// Adds the function that explains a status. `least` is the machine with the fewest features that has a version.
pub(super) fn add(linker: &mut Linker, backend: &Backend, checks: &[Routine], least: &Machine) -> Result<usize, Error> {
    const { assert!(OVERLAP == -2 && UNSUPPORTED_CPU == -1) };
    let mut messages = vec![
        "an output or the workspace overlaps another argument. Give each of them memory of its own".to_owned(),
        format!("this CPU or its system lacks {}, which the code needs", needs(least.features)),
        "no error".to_owned(),
    ];
    messages.extend(checks.iter().map(message));
    let count = messages.len();
    messages.push("this is no status of the function".to_owned());

    // The checks of a loop that was written out are alike, and share their text.
    let (mut offsets, mut strings) = (IndexMap::<&str, usize>::new(), Vec::new());
    let mut table = Vec::new();
    for message in &messages {
        let offset = *offsets.entry(message).or_insert_with(|| {
            let start = 4 * messages.len() + strings.len();
            strings.extend(message.replace('\0', "\\0").bytes().chain([0]));
            start
        });
        table.extend((offset as u32).to_le_bytes());
    }
    let part = linker.add_data("messages", Contents::Constant([table, strings].concat()));
    Ok(linker.add("explanation", backend.cranelift.string_table(Symbol::Function(part), OVERLAP, count)?))
}

/// A status cannot tell the values that the message would show, so each becomes a question mark.
fn message(Routine { primitive, source, .. }: &Routine) -> String {
    let Primitive::Check(message) = primitive else { unreachable!("other routines are refused") };
    message.replace("{}", "?") + &source.map_or_else(String::new, |origin| format!("\n  at {origin}"))
}

fn needs(features: Features) -> &'static str {
    if features.has(Features::AVX512) {
        "AVX-512 F, DQ, VL or BW"
    } else if features.has(Features::AVX2) {
        "AVX2, FMA, F16C, BMI1 or BMI2"
    } else {
        "SSE4.2"
    }
}
