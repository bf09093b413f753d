//! Stands in for the compiler until it exists.
use crate::{
    Error,
    ir::Program,
    runtime::{Buffer, Options},
};
pub(crate) struct Executable;
impl Executable {
    pub(crate) fn run(&self, _: &[&Buffer]) -> Result<Vec<Buffer>, Error> {
        unreachable!()
    }
}
pub(crate) fn compile(_: &Program, _: &Options, _: &[(usize, usize)]) -> Result<Executable, Error> {
    Err(Error::Compile("there is no compiler yet".into()))
}
