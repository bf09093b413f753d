//! The header of an object file, for C99 and C++.

use tracelift_compiler::standalone::{MOST_COMPARED, OVERLAP, UNSUPPORTED_CPU};
use tracelift_ir::DType;

use super::interface::{Argument, Interface};
use super::target::Target;

pub(super) fn write(interface: &Interface, target: &Target) -> String {
    let Interface { name, inputs, outputs, workspace_bytes, stack_bytes } = interface;
    let (capitals, triple) = (name.to_ascii_uppercase(), &target.triple);
    let macros: String = interface.arguments().map(|argument| macros(&capitals, argument)).collect();
    let pointer =
        |qualifier: &str, argument: &Argument| format!("{qualifier}{} *{}, ", c_type(argument), argument.name);
    let parameters: String =
        inputs.iter().map(|x| pointer("const ", x)).chain(outputs.iter().map(|x| pointer("", x))).collect();
    let overlaps = match inputs.len() + outputs.len() {
        ..=MOST_COMPARED => format!("The call fails with {capitals}_OVERLAP if they do."),
        _ => format!("With over {MOST_COMPARED} arrays that is not checked."),
    };
    format!(
        r#"/* {name}, compiled by tracelift for {triple}. */

#ifndef TRACELIFT_{capitals}_H
#define TRACELIFT_{capitals}_H

#include <stdbool.h>
#include <stdint.h>

/* The memory that a call works in. It needs no alignment, and keeps nothing between calls. */
#define {capitals}_WORKSPACE_BYTES {workspace_bytes}
/* The most stack that a call takes. */
#define {capitals}_STACK_BYTES {stack_bytes}

/* The statuses besides 0, which is success, and the positive ones, each of which is a check that failed. */
#define {capitals}_UNSUPPORTED_CPU ({UNSUPPORTED_CPU})
#define {capitals}_OVERLAP ({OVERLAP})
{macros}
#ifdef __cplusplus
extern "C" {{
#endif

/* Computes the outputs on this thread, and gives a status. Unless that is 0, the outputs mean nothing.
 *
 * Arrays are row-major, and a scalar is an array of one element. Any number of threads may call at once, with a
 * workspace each. The outputs and the workspace must not overlap any other argument.
 * {overlaps} */
int {name}({parameters}void *workspace);

/* What a status means, as a constant string. For a check it ends with the line that asked for it. */
const char *{name}_error(int status);

#ifdef __cplusplus
}}
#endif

#endif
"#
    )
}

/// C has no empty initialiser, so the shape of a scalar is `{1}`.
fn macros(capitals: &str, argument: &Argument) -> String {
    let (prefix, shape) = (format!("{capitals}_{}", argument.name.to_ascii_uppercase()), argument.ty.shape());
    let sizes: Vec<String> = if shape.is_empty() { &[1] } else { shape }.iter().map(usize::to_string).collect();
    format!(
        "\n/* {}: {} */\n#define {prefix}_PATH \"{}\"\n#define {prefix}_RANK {}\n#define {prefix}_SHAPE {{{}}}\n#define {prefix}_LENGTH {}\n",
        argument.name,
        argument.description(),
        escaped(&argument.path),
        shape.len(),
        sizes.join(", "),
        argument.length(),
    )
}

/// The inside of a string literal. A question mark could begin a trigraph.
fn escaped(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.bytes().map(escape).collect()
}

fn c_type(argument: &Argument) -> String {
    match argument.stored() {
        DType::Bool => "bool".to_owned(),
        DType::F32 => "float".to_owned(),
        DType::F64 => "double".to_owned(),
        integer => format!("{}int{}_t", if integer.is_signed() { "" } else { "u" }, 8 * integer.size()),
    }
}
