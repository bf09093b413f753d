//! The safe Rust functions around an object file. They need only `core`.

use tracelift_ir::DType;

use super::interface::{Argument, Interface};

/// The most bytes of outputs and workspace that the form which returns its outputs may put on the stack.
const MOST_ON_STACK: usize = 128 << 10;

/// What a user's own lints may say of a signature that the program dictates.
const ALLOWED: &str =
    "#[allow(dead_code, non_snake_case, unsafe_code, clippy::too_many_arguments, clippy::type_complexity)]";

/// `symbol` names the function in the object file, and the library that holds it.
pub(super) fn write(interface: &Interface, symbol: &str) -> String {
    let Interface { name, workspace_bytes, .. } = interface;
    let bytes = |output: &Argument| output.length() * output.ty.dtype().size();
    let fits = interface.outputs.iter().map(bytes).sum::<usize>() + workspace_bytes <= MOST_ON_STACK;
    format!(
        "// Written by tracelift.

/// The bytes of the workspace that [`{name}_into`] needs.
#[allow(dead_code)]
pub const {}_WORKSPACE_BYTES: usize = {workspace_bytes};
{}{}{}",
        name.to_ascii_uppercase(),
        if fits { returning(interface) } else { String::new() },
        writing(interface),
        raw(interface, symbol),
    )
}

fn returning(interface: &Interface) -> String {
    let Interface { name, inputs, outputs, workspace_bytes, .. } = interface;
    let tuple = |items: String| if outputs.len() == 1 { items } else { format!("({items})") };
    let declare =
        |x: &Argument| format!("    let mut {} = ::core::mem::MaybeUninit::<{}>::uninit();\n", x.name, rust_type(x));
    let pointers =
        inputs.iter().map(input_pointer).chain(outputs.iter().map(|x| format!("{}.as_mut_ptr().cast()", x.name)));
    format!(
        "
/// Computes `{name}`, with its workspace on the stack.
{docs}{ALLOWED}
#[inline]
pub fn {name}({parameters}) -> ::core::result::Result<{results}, &'static str> {{
{declarations}    let mut workspace = ::core::mem::MaybeUninit::<[u8; {workspace_bytes}]>::uninit();
    // SAFETY: the types are those that the code was compiled for. If it succeeds, it has written all of each output.
    unsafe {{
        _{name}_raw([{pointers}])?;
        ::core::result::Result::Ok({values})
    }}
}}
",
        docs = docs(interface),
        parameters = list(inputs.iter().map(input_parameter)),
        results = tuple(list(outputs.iter().map(rust_type))),
        declarations = outputs.iter().map(declare).collect::<String>(),
        pointers = list(pointers.chain(["workspace.as_mut_ptr().cast()".to_owned()])),
        values = tuple(list(outputs.iter().map(|x| format!("{}.assume_init()", x.name)))),
    )
}

fn writing(interface: &Interface) -> String {
    let Interface { name, inputs, outputs, .. } = interface;
    let capitals = name.to_ascii_uppercase();
    let parameters =
        inputs.iter().map(input_parameter).chain(outputs.iter().map(|x| format!("{}: &mut {}", x.name, rust_type(x))));
    let output_pointer = |x: &Argument| format!("::core::ptr::from_mut({}).cast()", x.name);
    let pointers = inputs.iter().map(input_pointer).chain(outputs.iter().map(output_pointer));
    // A call that fails may leave anything in an output, and only two bytes are bools.
    let clear = |x: &Argument| format!(".inspect_err(|_| ::core::ptr::write_bytes({}, 0, 1))", x.name);
    format!(
        "
/// Computes `{name}` into the caller's arrays, with a workspace of at least [`{capitals}_WORKSPACE_BYTES`].
{docs}{ALLOWED}
#[inline]
pub fn {name}_into({parameters}) -> ::core::result::Result<(), &'static str> {{
    if workspace.len() < {capitals}_WORKSPACE_BYTES {{
        return ::core::result::Result::Err(\"the workspace is shorter than {capitals}_WORKSPACE_BYTES\");
    }}
    // SAFETY: the types are those that the code was compiled for, and the workspace is long enough.
    unsafe {{ _{name}_raw([{pointers}]){clearing} }}
}}
",
        docs = docs(interface),
        parameters = list(parameters.chain(["workspace: &mut [u8]".to_owned()])),
        pointers = list(pointers.chain(["workspace.as_mut_ptr()".to_owned()])),
        clearing = outputs.iter().filter(|x| x.stored() == DType::Bool).map(clear).collect::<String>(),
    )
}

/// No definition's name starts with `_`, so none clashes with this function's.
fn raw(interface: &Interface, symbol: &str) -> String {
    let (name, count) = (&interface.name, interface.arguments().count() + 1);
    format!(
        "
/// Calls the code with the addresses of the inputs, the outputs and the workspace.
{ALLOWED}
#[inline]
unsafe fn _{name}_raw(addresses: [*mut u8; {count}]) -> ::core::result::Result<(), &'static str> {{
    #[link(name = \"{symbol}\", kind = \"static\")]
    unsafe extern \"C\" {{
        fn {symbol}({parameters}) -> ::core::ffi::c_int;
        fn {symbol}_error(status: ::core::ffi::c_int) -> *const u8;
    }}
    // SAFETY: the caller vouches for the addresses. A message is constant UTF-8, and ends at its first zero.
    unsafe {{
        let status = {symbol}({arguments});
        if status == 0 {{
            return ::core::result::Result::Ok(());
        }}
        // The reads are volatile so that they do not become a call of C's `strlen`.
        let (message, mut length) = ({symbol}_error(status), 0);
        while message.add(length).read_volatile() != 0 {{
            length += 1;
        }}
        ::core::result::Result::Err(::core::str::from_utf8_unchecked(::core::slice::from_raw_parts(message, length)))
    }}
}}
",
        parameters = list((0..count).map(|_| "_: *mut u8".to_owned())),
        arguments = list((0..count).map(|n| format!("addresses[{n}]"))),
    )
}

fn docs(interface: &Interface) -> String {
    let row = |x: &Argument| format!("/// {}: {}, at the path {:?}\n", x.name, x.description(), x.path);
    format!(
        "///
/// ```text
{}/// ```
///
/// The code takes up to {} bytes of stack.
///
/// # Errors
/// The message and the line of a check that failed, or what the CPU lacks.
",
        interface.arguments().map(row).collect::<String>(),
        interface.stack_bytes,
    )
}

/// A scalar is taken by value.
fn input_parameter(input: &Argument) -> String {
    format!("{}: {}{}", input.name, if input.ty.shape().is_empty() { "" } else { "&" }, rust_type(input))
}

fn input_pointer(input: &Argument) -> String {
    let borrow = if input.ty.shape().is_empty() { "&" } else { "" };
    format!("::core::ptr::from_ref({borrow}{}).cast_mut().cast()", input.name)
}

fn rust_type(argument: &Argument) -> String {
    let parts = argument.ty.dtype().is_complex().then_some(&2);
    let sizes = argument.ty.shape().iter().chain(parts);
    sizes.rev().fold(argument.stored().name().to_owned(), |inner, size| format!("[{inner}; {size}]"))
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
