//! Looking at a program on its way to machine code.

use crate::ir::Program;
use crate::{Error, Options, Stage, compiler};

impl Stage {
    /// The text of `program` at this stage under the current [`Options`], as `TRACELIFT_DUMP` would print it.
    ///
    /// ```
    /// use tracelift::prelude::*;
    ///
    /// let program = trace(|x: &Array| x * x)(&zeros([3], F32));
    /// assert!(Stage::Assembly.show(&program)?.contains("mul"));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the program cannot be compiled.
    pub fn show(self, program: &Program) -> Result<String, Error> {
        compiler::show(program, &Options::current(), self)
    }
}
