//! What StableHLO cannot say about derivatives travels as a `stablehlo.composite`: a call with a name and attributes.
//! XLA inlines the callee, which gives the value. Our importer reads the name, and so differentiates rightly or refuses.

use tracelift_ir::{Binary, Builder, CallKind, Linalg, Opaque, Primitive, Program, Type};

use crate::formulas::step::{Step, ensure};

/// One primitive, which the attribute `program` holds in our text form.
pub(super) const PRIMITIVE: &str = "tracelift.primitive";

/// A function with a rule of its own, which the attribute `rule` names. The rule itself cannot travel.
pub(super) const CUSTOM: &str = "tracelift.custom";

/// The name and the attributes of the composite that a primitive needs, if it needs one.
pub(super) fn describe(primitive: &Primitive, operands: &[&Type]) -> Step<Option<(&'static str, String)>> {
    Ok(match primitive {
        // A batching rule leaves the derivative to the body.
        Primitive::Call { kind: CallKind::Custom(Opaque { name, .. }), .. } if &**name != "custom_vmap" => {
            let name: String = name.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').collect();
            Some((CUSTOM, format!("rule = \"{name}\"")))
        }
        _ if differentiates_unlike_its_expansion(primitive, operands) => {
            let mut builder = Builder::new();
            let inputs: Vec<_> = operands.iter().map(|&ty| builder.input(ty.clone())).collect();
            let outputs = builder.push(primitive.clone(), &inputs, None).map_err(|error| error.message)?;
            let text = builder.finish(&outputs).to_string();
            Some((PRIMITIVE, format!("program = \"{}\"", text.replace('\n', NEW_LINE))))
        }
        _ => None,
    })
}

/// How MLIR writes a line break in a string.
const NEW_LINE: &str = "\\0A";

/// The primitive in the attribute `program`.
pub(super) fn primitive(text: &str, operands: &[&Type]) -> Step<Primitive> {
    let program: Program =
        text.replace(NEW_LINE, "\n").parse().map_err(|error| format!("its program is malformed: {error}"))?;
    let [equation] = program.equations() else { return Err("its program must have one equation".into()) };
    let primitive = equation.primitive.clone();
    ensure!(differentiates_unlike_its_expansion(&primitive, operands), "`{}` is no composite", primitive.name());
    Ok(primitive)
}

/// The loops of a factorisation have the derivative of their iterations and not of their result, and the `select` that
/// orders complex numbers does not share a tie.
fn differentiates_unlike_its_expansion(primitive: &Primitive, operands: &[&Type]) -> bool {
    match primitive {
        Primitive::StopGradient => true,
        Primitive::Linalg(function) => !matches!(function, Linalg::Cholesky | Linalg::TriangularSolve { .. }),
        Primitive::Binary(Binary::Max | Binary::Min) => operands.iter().any(|ty| ty.dtype.is_complex()),
        _ => false,
    }
}
