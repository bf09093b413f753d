//! Data that lies on a device, and programs that are to run there.

use std::any::Any;
use std::sync::{Mutex, OnceLock, PoisonError};

use tracelift_ir::{CallKind, Primitive, Program};

use super::detach::{Detached, rewrite};
use super::execute::count_compilation;
use super::nan_checks::with_nan_checks;
use super::{Array, evaluate, input_types, stage_closed};
use crate::error::{Error, OrRaise};
use crate::runtime::{Buffer, Options};

/// The elements of an array, outside the host's memory.
pub(crate) trait Resident: Any + Send + Sync {
    /// Waits until they have been computed, and copies them to the host.
    fn fetch(&self) -> Result<Buffer, Error>;
}

/// A [`Resident`], with the host's copy once there is one.
pub(super) struct Remote<T: ?Sized> {
    fetched: OnceLock<Buffer>,
    /// Held while fetching, so that threads which read at once make one copy.
    turn: Mutex<()>,
    pub resident: T,
}

impl<T> Remote<T> {
    pub fn new(resident: T) -> Remote<T> {
        Remote { fetched: OnceLock::new(), turn: Mutex::new(()), resident }
    }
}

impl Remote<dyn Resident> {
    /// The host's copy. It is cold so that it stays out of the code that reads the host's own arrays.
    #[cold]
    #[track_caller]
    pub fn buffer(&self) -> &Buffer {
        let fetch = || {
            let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
            match self.fetched.get() {
                Some(buffer) => Ok(buffer),
                None => self.resident.fetch().map(|buffer| self.fetched.get_or_init(|| buffer)),
            }
        };
        self.fetched.get().map_or_else(fetch, Ok).or_raise()
    }
}

/// A program as a device's compiler is to get it, and the arrays that it takes after its own inputs. Those were its
/// constants of more than one element, at any depth. This counts as a [compilation](super::compilations).
pub(crate) fn for_device(program: &Program) -> (Program, Vec<Array>) {
    count_compilation();
    let body = if Options::current().nan_checks() { with_nan_checks(program) } else { program.clone() };
    match rewrite(&Primitive::Call { body: body.clone(), kind: CallKind::Jit }) {
        Some(Detached { primitive, constants }) => {
            let types = input_types(program).into_iter().chain(constants.iter().map(|literal| literal.ty().clone()));
            let program = stage_closed("jit", &types.collect::<Vec<_>>(), |inputs| {
                let (own, constants) = inputs.split_at(program.inputs().len());
                evaluate(primitive.programs()[0], &[constants, own].concat())
            });
            (program, constants.iter().map(Array::from_literal).collect())
        }
        None => (body, Vec::new()),
    }
}
