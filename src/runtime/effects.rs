//! The routines behind checks, prints and callbacks.

use std::io::{self, Write};
use std::sync::Arc;

use tracelift_ir::{Opaque, Source, Type};

use super::{Routine, render};
use crate::error::Error;

/// Fails at the first true element of the first operand, and shows the others' elements there.
pub(crate) fn check(message: &Arc<str>, operands: Vec<Type>, source: Source) -> Routine {
    let message = Arc::clone(message);
    Arc::new(move |bytes, _| {
        let Some(position) = bytes[0].iter().position(|&failed| failed != 0) else { return Ok(()) };
        let details = operands.iter().zip(bytes).skip(1).map(|(ty, bytes)| {
            let start = if ty.rank() == 0 { 0 } else { position * ty.dtype.size() };
            render(&ty.with_shape(&[]), &bytes[start..][..ty.dtype.size()], None)
        });
        Err(Error::check(fill(&message, details), source))
    })
}

pub(crate) fn print(message: &Arc<str>, operands: Vec<Type>) -> Routine {
    let message = Arc::clone(message);
    Arc::new(move |bytes, _| {
        let line = fill(&message, operands.iter().zip(bytes).map(|(ty, bytes)| render(ty, bytes, None)));
        // A closed pipe is no reason to stop a computation.
        let _ = writeln!(io::stdout(), "{line}");
        Ok(())
    })
}

pub(crate) fn callback(function: &Opaque, source: Source) -> Result<Routine, Error> {
    let routine = function.value.as_ref().and_then(|value| value.downcast_ref::<Routine>());
    routine.cloned().ok_or_else(|| {
        let message = format!("`{}` was a closure, which text cannot hold. Trace the function again", function.name);
        Error::misuse("callback", message, source)
    })
}

/// Puts each of `values` in the place of a `{}`.
pub(crate) fn fill(message: &str, mut values: impl Iterator<Item = String>) -> String {
    let mut pieces = message.split("{}");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + &values.next().unwrap_or_else(|| "{}".to_owned()) + piece)
}
