//! The compiler's interface on top of the naive interpreter. Temporary: the real compiler replaces this file.

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use tracelift_ir::{Equation, Literal, Primitive, Program, Type, result_types};

use crate::runtime::{Buffer, Routine};
use crate::{Error, Options};

/// A program that is ready to run.
pub(crate) struct Executable {
    program: Program,
    donations: Vec<(usize, usize)>,
    report: Report,
}

/// The scratch memory of one run.
pub(crate) struct Workspace;

/// What a program was compiled to.
#[derive(Clone, Debug)]
pub struct Report(Program);

impl Report {
    /// The number of kernels.
    pub fn kernels(&self) -> usize {
        self.0.equations().len()
    }

    /// The bytes of scratch memory that a run needs.
    pub fn scratch_bytes(&self) -> usize {
        self.intermediates().sum()
    }

    /// The bytes of the largest array that is stored and is not an output.
    pub fn largest_intermediate(&self) -> usize {
        self.intermediates().max().unwrap_or(0)
    }

    fn intermediates(&self) -> impl Iterator<Item = usize> {
        let results = self.0.equations().iter().flat_map(|equation| &equation.results);
        results.filter(|var| !self.0.outputs().contains(var)).map(|&var| self.0[var].bytes())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.equations().iter().try_for_each(|equation| writeln!(f, "{}", equation.primitive.name()))
    }
}

/// Each donation is an input and the output that is written in its buffer.
pub(crate) fn compile(program: &Program, _: &Options, donations: &[(usize, usize)]) -> Result<Executable, Error> {
    Ok(Executable { program: program.clone(), donations: donations.to_vec(), report: Report(program.clone()) })
}

impl Executable {
    pub fn run(&self, inputs: &[&Buffer]) -> Result<SmallVec<[Buffer; 2]>, Error> {
        let outputs = self.evaluate(inputs.iter().map(|input| input.bytes()))?;
        outputs.iter().map(|output| Buffer::from_bytes(output.bytes())).collect()
    }

    pub fn run_donating(&self, inputs: Vec<Buffer>) -> Result<SmallVec<[Buffer; 2]>, Error> {
        let mut outputs = self.run(&inputs.iter().collect::<Vec<_>>())?;
        let mut inputs: Vec<_> = inputs.into_iter().map(Some).collect();
        for &(input, output) in &self.donations {
            let mut donated = inputs[input].take().expect("an input is donated once");
            if let Some(bytes) = donated.bytes_mut() {
                bytes.copy_from_slice(outputs[output].bytes());
                outputs[output] = donated;
            }
        }
        Ok(outputs)
    }

    pub fn workspace(&self) -> Result<Workspace, Error> {
        Ok(Workspace)
    }

    pub fn run_into(&self, _: &mut Workspace, inputs: &[&[u8]], outputs: &mut [&mut [u8]]) -> Result<(), Error> {
        let results = self.evaluate(inputs.iter().copied())?;
        outputs.iter_mut().zip(results).for_each(|(output, result)| output.copy_from_slice(result.bytes()));
        Ok(())
    }

    pub fn report(&self) -> &Report {
        &self.report
    }

    fn evaluate<'a>(&self, inputs: impl Iterator<Item = &'a [u8]>) -> Result<Vec<Literal>, Error> {
        let types = self.program.inputs().iter().map(|&var| self.program[var].clone());
        let inputs: Vec<_> = types.zip(inputs).map(|(ty, bytes)| Literal::from_bytes(ty, bytes)).collect();
        tracelift_oracle::evaluate_with(&self.program, &inputs, &mut host)
    }
}

fn host(equation: &Equation, operands: &[Literal]) -> Result<Vec<Literal>, Error> {
    let types: Vec<&Type> = operands.iter().map(Literal::ty).collect();
    let routine: Routine = match &equation.primitive {
        Primitive::Print(message) => {
            let shown = operands.iter().map(|x| format!("{:?}", x.elements().collect::<Vec<_>>()));
            println!("{}", shown.fold(message.to_string(), |line, x| line.replacen("{}", &x, 1)));
            return Ok(vec![]);
        }
        Primitive::Callback { function, .. } => {
            let routine = function.value.as_ref().and_then(|value| value.downcast_ref::<Routine>());
            routine.cloned().ok_or_else(|| Error::Compile(format!("the callback `{}` is absent", function.name)))?
        }
        primitive => crate::runtime::library::routine(primitive, &types)?,
    };
    let types = result_types(&equation.primitive, &types)?;
    let mut buffers = types.iter().map(|ty| Buffer::zeroed(ty.bytes())).collect::<Result<Vec<_>, _>>()?;
    let mut results: Vec<_> = buffers.iter_mut().filter_map(Buffer::bytes_mut).collect();
    routine(&operands.iter().map(Literal::bytes).collect::<Vec<_>>(), &mut results)?;
    Ok(types.into_iter().zip(buffers).map(|(ty, buffer)| Literal::shared(ty, Arc::new(buffer))).collect())
}

impl From<tracelift_oracle::Error> for Error {
    fn from(error: tracelift_oracle::Error) -> Error {
        match error {
            tracelift_oracle::Error::Check { message, source } => Error::Check { message, source },
            other => Error::Compile(other.to_string()),
        }
    }
}
