//! The intermediate representation of [tracelift](https://docs.rs/tracelift).
//!
//! A [`Program`] is a typed list of [`Equation`]s, each of which applies one [`Primitive`]. Programs are made with a
//! [`Builder`], which checks every equation, and never change afterwards. They print as text that parses back.
//! A [`Draft`] drives a builder with formulas such as `(x * y).sqrt()`. This crate runs nothing.
//!
//! It is a part of `tracelift`, which pins its version, and its Rust API changes with any release. What stays is the
//! text form, and [`DType`], which `tracelift` exports.

#![forbid(unsafe_code)]

mod builder;
mod draft;
mod dtype;
mod linalg;
mod literal;
mod names;
mod primitive;
mod program;
mod rules;
mod scalar;
pub mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use draft::{Block, Draft, Node, Operand, Reach, Results, Shortcut, Value};
pub use dtype::DType;
pub use linalg::Linalg;
pub use literal::Literal;
pub use primitive::{
    Binary, CallKind, Comparison, Contraction, ConvAxis, FftKind, Monoid, Opaque, Padding, Primitive, Span, Unary,
};
pub use program::{Equation, Origin, Program, Source, Var};
pub use rules::{TypeError, Types, result_types};
pub use scalar::Scalar;
pub use text::ParseError;
pub use types::{Axes, Shape, Type, extent, other_axes};
pub use verify::VerifyError;
