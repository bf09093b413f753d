//! What a caller must know of a compiled function, in whichever language.

use tracelift_compiler::standalone::Image;
use tracelift_ir::DType;

use crate::program::{ArrayType, Program};

#[derive(Clone, Debug)]
pub(super) struct Interface {
    pub name: String,
    pub inputs: Vec<Argument>,
    pub outputs: Vec<Argument>,
    pub workspace_bytes: usize,
    pub stack_bytes: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Argument {
    /// Such as `in0` or `out2`.
    pub name: String,
    pub path: String,
    pub ty: ArrayType,
}

impl Interface {
    pub fn new(name: &str, program: &Program, paths: &[Vec<String>; 2], image: &Image) -> Interface {
        let arguments = |prefix: &str, types: Vec<ArrayType>, paths: &[String]| {
            let argument =
                |(n, (ty, path)): (_, (_, &String))| Argument { name: format!("{prefix}{n}"), path: path.clone(), ty };
            types.into_iter().zip(paths).enumerate().map(argument).collect()
        };
        Interface {
            name: name.to_owned(),
            inputs: arguments("in", program.inputs(), &paths[0]),
            outputs: arguments("out", program.outputs(), &paths[1]),
            workspace_bytes: image.workspace_bytes,
            stack_bytes: image.stack_bytes,
        }
    }

    pub fn arguments(&self) -> impl Iterator<Item = &Argument> {
        self.inputs.iter().chain(&self.outputs)
    }
}

impl Argument {
    /// The type that stands for its elements, or for their parts, in both languages.
    pub fn stored(&self) -> DType {
        match self.ty.dtype().real() {
            DType::F16 | DType::BF16 => DType::U16,
            real => real,
        }
    }

    /// The number of its elements.
    pub fn length(&self) -> usize {
        self.ty.shape().iter().product()
    }

    /// Its type, and how that is stored if the language has no such type.
    pub fn description(&self) -> String {
        let note = match self.ty.dtype() {
            dtype if dtype.is_complex() => ", each element as its real and then its imaginary part",
            dtype if dtype != self.stored() => ", each element as its bits",
            _ => "",
        };
        format!("{}{note}", self.ty)
    }
}
