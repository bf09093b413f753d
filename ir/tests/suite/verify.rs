use std::sync::Arc;

use tracelift_ir::{Builder, CallKind, DType, Literal, Primitive, Program, Type};

fn applying(primitive: Primitive) -> Program {
    let mut builder = Builder::new();
    let results = builder.push(primitive, &[], None).unwrap();
    builder.finish(&results)
}

#[track_caller]
fn refused(program: Program, message: &str) {
    let error = program.verify().unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_variable_of_another_program_is_refused() {
    let foreign = Builder::new().input(Type::new(DType::F32, &[]));
    refused(Builder::new().finish(&[foreign]), "variable 0 is not defined");
}

#[test]
fn an_oversized_input_is_refused() {
    let mut builder = Builder::new();
    builder.input(Type::new(DType::F32, &[usize::MAX, 2]));
    refused(builder.finish(&[]), "too large");
}

#[test]
fn a_malformed_constant_is_refused_at_any_depth() {
    let constant =
        |dtype, bytes| applying(Primitive::Constant(Literal::shared(Type::new(dtype, &[2]), Arc::new(bytes))));
    refused(constant(DType::Bool, vec![0, 2]), "neither 0 nor 1");
    let body = constant(DType::U8, vec![0]);
    refused(
        applying(Primitive::Call { body, kind: CallKind::Jit }),
        "equation 0, constant: u8[2] takes 2 bytes, not 1",
    );
}
