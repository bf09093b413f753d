//! A case, and the view of it that a table gets.

use serde_json::Value;
use tracelift::prelude::*;
use tracelift_ir::Scalar;

use crate::tensor::{Tensor, parse_dtype, parse_float, parse_scalar};

/// One line of a file of cases.
pub struct Case {
    pub id: String,
    pub op: String,
    pub args: Vec<Arg>,
    keywords: Value,
    /// The outputs, or `None` if the call must be refused.
    pub out: Option<Vec<Tensor>>,
    /// The expected tangents of the inexact outputs, then the cotangents of the inexact arguments.
    pub derivatives: Option<Vec<Tensor>>,
    pub tolerance: Option<f64>,
}

#[derive(Clone)]
pub enum Arg {
    Absent,
    Number(Scalar),
    Array(Tensor),
}

impl Case {
    pub fn parse(line: &str) -> Case {
        let json: Value = serde_json::from_str(line).unwrap();
        let tensors = |key: &str| -> Option<Vec<Tensor>> {
            Some(json[key].as_array()?.iter().filter(|entry| !entry.is_null()).map(Tensor::parse).collect())
        };
        let arg = |json: &Value| match json {
            Value::Null => Arg::Absent,
            Value::Object(_) => Arg::Array(Tensor::parse(json)),
            number => Arg::Number(parse_scalar(number)),
        };
        assert_eq!(json["out"].is_null(), json["error"] == true, "a case has outputs or an error: {line}");
        Case {
            id: json["id"].as_str().unwrap().into(),
            op: json["op"].as_str().unwrap().into(),
            args: json["args"].as_array().unwrap().iter().map(arg).collect(),
            keywords: json["kw"].clone(),
            out: tensors("out"),
            derivatives: tensors("jvp").zip(tensors("vjp")).map(|(jvp, vjp)| [jvp, vjp].concat()),
            tolerance: json["tol"].as_f64(),
        }
    }

    /// The arguments that are arrays, each with its position among all.
    pub fn arrays(&self) -> impl Iterator<Item = (usize, &Tensor)> {
        self.args.iter().enumerate().filter_map(|(position, arg)| match arg {
            Arg::Array(tensor) => Some((position, tensor)),
            _ => None,
        })
    }
}

/// A case's op and keywords, with arguments that may be tracers. `call[i]` is argument `i`; a bare scalar is a weak array.
pub struct Call<'a> {
    case: &'a Case,
    args: Vec<Option<Array>>,
}

impl std::ops::Index<usize> for Call<'_> {
    type Output = Array;

    fn index(&self, position: usize) -> &Array {
        self.get(position).expect("the argument is present")
    }
}

impl<'a> Call<'a> {
    /// The call of `case` with `arrays` in place of its own.
    pub fn new(case: &'a Case, arrays: &[Array]) -> Call<'a> {
        let mut arrays = arrays.iter().cloned();
        let arg = |arg: &Arg| match *arg {
            Arg::Absent => None,
            Arg::Array(_) => arrays.next(),
            Arg::Number(Scalar::Bool(truth)) => Some(array(truth)),
            Arg::Number(Scalar::Int(n)) => Some(array(i64::try_from(n).unwrap())),
            Arg::Number(Scalar::Float(x)) => Some(array(x)),
            Arg::Number(Scalar::Complex(re, im)) => Some(array(Complex::new(re, im))),
        };
        Call { case, args: case.args.iter().map(arg).collect() }
    }

    pub fn op(&self) -> &'a str {
        &self.case.op
    }

    /// An argument that may be absent.
    pub fn get(&self, position: usize) -> Option<&Array> {
        self.args[position].as_ref()
    }

    /// The arguments from `start` on.
    pub fn rest(&self, start: usize) -> Vec<&Array> {
        (start..self.args.len()).map(|position| &self[position]).collect()
    }

    /// An argument's value, if it is a bare scalar.
    pub fn number(&self, position: usize) -> Option<Scalar> {
        match self.case.args[position] {
            Arg::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn json(&self, key: &str) -> &'a Value {
        self.case.keywords.get(key).unwrap_or_else(|| panic!("the case has no keyword `{key}`"))
    }

    /// A keyword that may be null, read by one of the methods below: `call.optional("axis", Call::int)`.
    pub fn optional<T>(&self, key: &str, read: impl Fn(&Self, &str) -> T) -> Option<T> {
        (!self.json(key).is_null()).then(|| read(self, key))
    }

    pub fn flag(&self, key: &str) -> bool {
        self.json(key).as_bool().unwrap()
    }

    pub fn int(&self, key: &str) -> isize {
        serde_json::from_value(self.json(key).clone()).unwrap()
    }

    pub fn size(&self, key: &str) -> usize {
        self.int(key).try_into().unwrap()
    }

    pub fn float(&self, key: &str) -> f64 {
        parse_float(self.json(key))
    }

    pub fn text(&self, key: &str) -> &'a str {
        self.json(key).as_str().unwrap()
    }

    pub fn dtype(&self, key: &str) -> DType {
        parse_dtype(self.text(key))
    }

    pub fn ints(&self, key: &str) -> Vec<isize> {
        serde_json::from_value(self.json(key).clone()).unwrap()
    }

    pub fn sizes(&self, key: &str) -> Vec<usize> {
        serde_json::from_value(self.json(key).clone()).unwrap()
    }

    /// A list of lists of integers.
    pub fn rows(&self, key: &str) -> Vec<Vec<isize>> {
        serde_json::from_value(self.json(key).clone()).unwrap()
    }
}
