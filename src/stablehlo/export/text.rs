//! Writing MLIR's generic syntax, which changes less between versions than the pretty one.

use std::fmt::{self, Display, Write};
use std::mem;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tracelift_ir::{DType, Literal, Primitive, Scalar, Type};

use super::Precision;
use crate::formulas::step::Step;
use crate::stablehlo::syntax::element_name;

/// A constant with more elements is written as hexadecimal data.
const LONGEST_LIST: usize = 16;

#[derive(Clone)]
pub(super) struct Value {
    name: Rc<str>,
    pub ty: Type,
}

/// Attributes of a module, of its function, and of that function's leading inputs and outputs. Any may be empty.
#[derive(Default)]
pub(crate) struct Notes {
    pub module: String,
    /// The line that declares the module's mesh, if its arrays are split over one.
    pub mesh: String,
    pub function: String,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

#[derive(Default)]
pub(super) struct Writer {
    pub precision: Precision,
    /// Whether [composites](crate::stablehlo::composite) are written.
    pub keeps_derivatives: bool,
    /// Whether the module declares a mesh, which must be named `@mesh`.
    pub has_mesh: bool,
    /// The innermost region so far.
    text: String,
    depth: usize,
    names: usize,
    /// The text of the functions that are finished.
    functions: String,
    /// The function that computes each primitive for each list of operand types.
    callees: FxHashMap<(Primitive, Vec<Type>), String>,
}

impl Writer {
    pub fn new(precision: Precision, keeps_derivatives: bool) -> Writer {
        Writer { precision, keeps_derivatives, ..Writer::default() }
    }

    /// A module whose `@main` is what `body` writes.
    pub fn module(
        mut self,
        types: &[Type],
        notes: &Notes,
        body: impl FnOnce(&mut Writer, &[Value]) -> Step<Vec<Value>>,
    ) -> Step<String> {
        self.has_mesh = !notes.mesh.is_empty();
        let main = self.function("public @main", types, notes, body)?;
        let attributes = noted(" attributes", &notes.module);
        Ok(format!("module @tracelift{attributes} {{\n{}{main}{}}}\n", notes.mesh, self.functions))
    }

    /// The name of a function that computes a primitive. `body` writes it, the first time.
    pub fn private_function(
        &mut self,
        primitive: &Primitive,
        operands: &[Value],
        body: impl FnOnce(&mut Writer, &[Value]) -> Step<Vec<Value>>,
    ) -> Step<String> {
        let key = (primitive.clone(), operands.iter().map(|x| x.ty.clone()).collect::<Vec<_>>());
        if let Some(name) = self.callees.get(&key) {
            return Ok(name.clone());
        }
        let name = format!("{}_{}", primitive.name(), self.callees.len());
        self.callees.insert(key.clone(), name.clone());
        let text = self.function(&format!("private @{name}"), &key.1, &Notes::default(), body)?;
        self.functions.push_str(&text);
        Ok(name)
    }

    fn function(
        &mut self,
        title: &str,
        types: &[Type],
        notes: &Notes,
        body: impl FnOnce(&mut Writer, &[Value]) -> Step<Vec<Value>>,
    ) -> Step<String> {
        let (outer, depth) = (mem::take(&mut self.text), mem::replace(&mut self.depth, 2));
        let parameters = self.parameters(types);
        let results = body(self, &parameters)?;
        self.op_many("func.return", &results, "", &[], &[]);
        self.depth = depth;
        let inputs = each_noted(parameters.iter().map(declaration), &notes.inputs);
        let outputs = each_noted(results.iter().map(|result| tensor(&result.ty)), &notes.outputs);
        let signature = format!("({inputs}) -> ({outputs}){}", noted(" attributes", &notes.function));
        Ok(format!("  func.func {title}{signature} {{\n{}  }}\n", mem::replace(&mut self.text, outer)))
    }

    /// The text of a region, in which the values of enclosing regions can be used.
    pub fn region(
        &mut self,
        types: &[Type],
        body: impl FnOnce(&mut Writer, &[Value]) -> Step<Vec<Value>>,
    ) -> Step<String> {
        let (parameters, indent) = (self.parameters(types), "  ".repeat(self.depth));
        let label =
            if types.is_empty() { String::new() } else { format!("{indent}^bb0({}):\n", declarations(&parameters)) };
        let outer = mem::replace(&mut self.text, label);
        self.depth += 1;
        let results = body(self, &parameters)?;
        self.op_many("stablehlo.return", &results, "", &[], &[]);
        self.depth -= 1;
        Ok(format!("{{\n{}{indent}}}", mem::replace(&mut self.text, outer)))
    }

    /// An operation with no regions and one result.
    pub fn op(&mut self, name: &str, operands: &[Value], attributes: &str, result: Type) -> Value {
        self.op_many(name, operands, attributes, &[], &[result]).remove(0)
    }

    pub fn op_many(
        &mut self,
        name: &str,
        operands: &[Value],
        attributes: &str,
        regions: &[String],
        types: &[Type],
    ) -> Vec<Value> {
        let results: Vec<_> = types.iter().map(|ty| self.value("", ty)).collect();
        let line = fmt::from_fn(|f| {
            if !results.is_empty() {
                write!(f, "{} = ", names_of(&results))?;
            }
            write!(f, "\"{name}\"({})", names_of(operands))?;
            if !regions.is_empty() {
                write!(f, " ({})", list(regions))?;
            }
            if !attributes.is_empty() {
                write!(f, " {{{attributes}}}")?;
            }
            write!(f, " : ({}) -> ({})", types_of(operands), types_of(&results))
        });
        writeln!(self.text, "{}{line}", "  ".repeat(self.depth)).expect("a string takes any text");
        results
    }

    pub fn constant(&mut self, literal: &Literal) -> Value {
        let value = format!("value = dense<{}> : {}", elements(literal), tensor(literal.ty()));
        self.op("stablehlo.constant", &[], &value, literal.ty().clone())
    }

    fn parameters(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|ty| self.value("arg", ty)).collect()
    }

    fn value(&mut self, prefix: &str, ty: &Type) -> Value {
        self.names += 1;
        Value { name: format!("%{prefix}{}", self.names - 1).into(), ty: Type::new(ty.dtype, &ty.shape) }
    }
}

/// Items between commas.
pub(super) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// An attribute that is a list of integers.
pub(super) fn integers<T: Display>(key: &str, items: impl IntoIterator<Item = T>) -> String {
    let items = list(items);
    format!("{key} = array<i64{}{items}>", if items.is_empty() { "" } else { ": " })
}

/// The attribute that gives each axis its low and high padding.
pub(super) fn padding(ends: impl ExactSizeIterator<Item = (isize, isize)>) -> String {
    let rank = ends.len();
    let rows = list(ends.map(|(low, high)| format!("[{low}, {high}]")));
    format!("padding = dense<{}> : tensor<{rank}x2xi64>", if rank == 0 { rows } else { format!("[{rows}]") })
}

fn names_of(values: &[Value]) -> String {
    list(values.iter().map(|value| &value.name))
}

fn types_of(values: &[Value]) -> String {
    list(values.iter().map(|value| tensor(&value.ty)))
}

fn declarations(values: &[Value]) -> String {
    list(values.iter().map(declaration))
}

fn declaration(value: &Value) -> String {
    format!("{}: {}", value.name, tensor(&value.ty))
}

/// Some attributes after their keyword, or nothing if there are none.
fn noted(keyword: &str, attributes: &str) -> String {
    if attributes.is_empty() { String::new() } else { format!("{keyword} {{{attributes}}}") }
}

fn each_noted(items: impl Iterator<Item = String>, notes: &[String]) -> String {
    list(items.enumerate().map(|(at, item)| item + &noted("", notes.get(at).map_or("", String::as_str))))
}

fn tensor(ty: &Type) -> String {
    format!("tensor<{}{}>", ty.shape.iter().map(|size| format!("{size}x")).collect::<String>(), element_name(ty.dtype))
}

fn elements(literal: &Literal) -> String {
    let (Type { dtype, shape, .. }, bytes) = (literal.ty(), literal.bytes());
    let Some(first) = bytes.get(..dtype.size()) else { return String::new() };
    if bytes.chunks(dtype.size()).all(|other| other == first) {
        return element(*dtype, first);
    }
    // Versions of MLIR disagree on the hexadecimal form of `bool`s.
    if literal.ty().size() <= LONGEST_LIST || *dtype == DType::Bool {
        return rows(*dtype, shape, bytes);
    }
    let mut text = String::from("\"0x");
    for part in bytes.chunks(dtype.real().size()) {
        let little_endian =
            (0..part.len()).map(|at| if cfg!(target_endian = "big") { part.len() - 1 - at } else { at });
        text.extend(little_endian.flat_map(|at| hexadecimal(part[at])));
    }
    text + "\""
}

fn hexadecimal(byte: u8) -> [char; 2] {
    [byte >> 4, byte & 15].map(|digit| char::from(b"0123456789ABCDEF"[usize::from(digit)]))
}

fn rows(dtype: DType, shape: &[usize], bytes: &[u8]) -> String {
    let Some((size, inner)) = shape.split_first() else { return element(dtype, bytes) };
    format!("[{}]", list(bytes.chunks(bytes.len() / size).map(|row| rows(dtype, inner, row))))
}

fn element(dtype: DType, bytes: &[u8]) -> String {
    match Scalar::read(dtype, bytes) {
        Scalar::Complex(..) => format!("({})", list(bytes.chunks(bytes.len() / 2).map(|x| element(dtype.real(), x)))),
        Scalar::Float(x) if !x.is_finite() => {
            let unsigned = DType::ALL.iter().find(|bits| bits.is_unsigned() && bits.size() == dtype.size());
            let Some(Scalar::Int(bits)) = unsigned.map(|&bits| Scalar::read(bits, bytes)) else {
                unreachable!("every float has an integer of its width")
            };
            format!("{bits:#X}")
        }
        value @ Scalar::Float(x) => {
            // MLIR rounds to an `f64` first, which can turn the shortest digits into a neighbour, and wants a point.
            let short = value.display(dtype).to_string();
            let survives = short.parse().is_ok_and(|read| Scalar::Float(read).cast(dtype) == value);
            let digits = if survives { short } else { format!("{x:?}") };
            if digits.contains('.') { digits } else { digits.replace('e', ".0e") }
        }
        value => value.display(dtype).to_string(),
    }
}
