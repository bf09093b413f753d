//! The one error type, and how ops that return plain arrays report it.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe, Location};
use std::path::PathBuf;

use tracelift_ir::{Origin, ParseError, Source, TypeError};

use crate::caller::source_in_rust;

/// Everything that can go wrong.
///
/// Reading files and parsing return it. Ops return plain arrays, so they panic with its message, unless they run inside
/// [`catch`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An op or a transform was given what it cannot take.
    #[error("{op}: {message}{}", at(location))]
    #[non_exhaustive]
    Misuse {
        /// The name of the op or transform.
        op: String,
        /// The offending values and the way out.
        message: String,
        /// The line that called it.
        location: Option<&'static Location<'static>>,
    },
    /// A check on values failed while a program ran, such as that an index is in range.
    #[error("{message}{}", at(location))]
    #[non_exhaustive]
    Check {
        /// What did not hold.
        message: String,
        /// The line that asked for the check.
        location: Option<&'static Location<'static>>,
    },
    /// Something is too large: memory ran out, or a stated limit was passed.
    #[error("{message}")]
    #[non_exhaustive]
    Limit {
        /// What was asked for, and what is allowed.
        message: String,
    },
    /// A program could not be turned into machine code.
    #[error("cannot compile: {message}")]
    #[non_exhaustive]
    Compile {
        /// What stood in the way.
        message: String,
    },
    /// A device, or the plugin that drives it, has failed.
    #[error("{message}")]
    #[non_exhaustive]
    Device {
        /// What was being done, and the plugin's own words.
        message: String,
    },
    /// A program's text is malformed.
    #[error("line {line}, column {column}: {message}")]
    #[non_exhaustive]
    Parse {
        /// What was found, and what was expected.
        message: String,
        /// The line, counted from 1.
        line: usize,
        /// The column, counted from 1.
        column: usize,
    },
    /// A file could not be read or written, or does not hold what it should.
    #[error("{}: {message}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        message: String,
    },
}

/// The line of a message that names a place, if there is one.
pub(crate) fn at(place: &Option<impl Display>) -> String {
    place.as_ref().map_or_else(String::new, |place| format!("\n  at {place}"))
}

/// An error's `location` is in Rust, so a line of parsed text becomes part of its message.
fn placed(message: String, source: Source) -> (String, Option<&'static Location<'static>>) {
    match source.and_then(Origin::location) {
        None => (message + &at(&source), None),
        location => (message, location),
    }
}

impl Error {
    pub(crate) fn misuse(op: &str, message: impl Into<String>, source: Source) -> Error {
        let (message, location) = placed(message.into(), source);
        Error::Misuse { op: op.to_owned(), message, location }
    }

    pub(crate) fn check(message: String, source: Source) -> Error {
        let (message, location) = placed(message, source);
        Error::Check { message, location }
    }
}

#[doc(hidden)]
impl From<TypeError> for Error {
    fn from(error: TypeError) -> Error {
        Error::misuse(error.primitive, error.message, None)
    }
}

#[doc(hidden)]
impl From<tracelift_compiler::Error> for Error {
    fn from(error: tracelift_compiler::Error) -> Error {
        match error {
            tracelift_compiler::Error::Limit(message) => Error::Limit { message },
            tracelift_compiler::Error::Failure(message) => Error::Compile { message },
            tracelift_compiler::Error::NeedsHost(op, source) => {
                let way_out = match op {
                    "print" | "callback" => "Return its values instead",
                    _ => "Leave it to the caller, or multiply by the transform's matrix",
                };
                Error::misuse(op, format!("an object file cannot hold this, since it needs a host. {way_out}"), source)
            }
        }
    }
}

#[doc(hidden)]
impl From<ParseError> for Error {
    fn from(ParseError { message, line, column, .. }: ParseError) -> Error {
        Error::Parse { message, line, column }
    }
}

thread_local! {
    /// Whether a [`catch`] is running on this thread.
    static CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Runs `f`, and returns as an `Err` the error with which an op inside it would have panicked.
///
/// Nothing is printed, and the library stays usable. Other panics pass through. It sees only the current thread, and
/// it needs unwinding: under `panic = "abort"` an error still ends the process.
///
/// ```
/// use tracelift::prelude::*;
///
/// let error = catch(|| array([1.0, 2.0]).item::<f64>()).unwrap_err();
/// assert!(error.to_string().contains("f64[2]"));
/// ```
pub fn catch<T>(f: impl FnOnce() -> T) -> Result<T, Error> {
    let outer = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(f));
    CATCHING.set(outer);
    result.map_err(|payload| match payload.downcast::<Error>() {
        Ok(error) => *error,
        Err(other) => panic::resume_unwind(other),
    })
}

/// Hands `error` to the innermost [`catch`], or else panics with its message at the caller's line.
#[cold]
#[track_caller]
pub(crate) fn raise(error: Error) -> ! {
    if cfg!(panic = "unwind") && CATCHING.get() {
        // Unlike `panic!`, this skips the hook that prints.
        panic::resume_unwind(Box::new(error));
    }
    panic!("{error}")
}

/// Raises a misuse of `op` at the caller's line.
#[cold]
#[track_caller]
pub(crate) fn fail(op: &str, message: impl Display) -> ! {
    raise(Error::misuse(op, message.to_string(), source_in_rust()))
}

/// `unwrap` for results whose error is the user's to see.
pub(crate) trait OrRaise<T> {
    /// The value, or else [`raise`]s the error.
    #[track_caller]
    fn or_raise(self) -> T;
}

impl<T> OrRaise<T> for Result<T, Error> {
    #[inline]
    fn or_raise(self) -> T {
        match self {
            Ok(value) => value,
            Err(error) => raise(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caught_error_names_the_op_and_the_line() {
        let (error, line) = (catch(|| fail("sum", "no such axis")).unwrap_err(), line!());
        assert!(error.to_string().starts_with(&format!("sum: no such axis\n  at src/error.rs:{line}:")), "{error}");
    }

    #[test]
    fn the_innermost_catch_takes_the_error() {
        let outer = catch(|| {
            assert!(catch(|| fail("inner", "")).is_err());
            fail("outer", "")
        });
        assert!(outer.unwrap_err().to_string().starts_with("outer"));
        assert!(!CATCHING.get());
    }

    #[test]
    #[should_panic(expected = "not ours")]
    fn other_panics_pass_through() {
        let _ = catch(|| panic!("not ours"));
    }

    #[test]
    #[should_panic(expected = "sum: no such axis")]
    fn an_uncaught_error_panics_with_its_message() {
        fail("sum", "no such axis");
    }
}
