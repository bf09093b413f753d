//! Factorisations on a thread that is ending.
//!
//! faer's products pack their operands in a thread-local buffer, and panic if that has been destroyed, as it may have
//! been when a user's own thread-local runs an op in its destructor. Nothing tells whether it has. But thread-locals
//! are destroyed in the reverse order of their making, so we make that buffer, and then at once a witness of our own.

use std::panic;
use std::sync::Arc;
use std::thread;

use tracelift_ir::{DType, Linalg, Primitive, Type};

use super::{Options, Routine, library};
use crate::error::Error;

/// Products of matrices that have at most this many elements are not packed.
const UNPACKED_ELEMENTS: usize = 64;
/// The order of a solve that is sure to pack.
const PACKED_ORDER: usize = 96;

struct Witness;

impl Drop for Witness {
    fn drop(&mut self) {}
}

thread_local! {
    static WITNESS: Witness = {
        make_buffer();
        Witness
    };
}

/// The same routine, which moves to a new thread if its own may have lost the buffer.
pub(super) fn outliving_thread(routine: Routine, operands: &[&Type]) -> Routine {
    if operands.iter().all(|operand| operand.size() <= UNPACKED_ELEMENTS) {
        return routine;
    }
    Arc::new(move |operands, results| {
        if WITNESS.try_with(|_| ()).is_ok() {
            return routine(operands, results);
        }
        let options = Options::current();
        let run = || options.scope(|| routine(operands, results));
        match thread::scope(|scope| thread::Builder::new().spawn_scoped(scope, run).map(|helper| helper.join())) {
            Ok(outcome) => outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)),
            Err(error) => Err(Error::Limit { message: format!("cannot start a thread for a factorisation: {error}") }),
        }
    })
}

/// Has faer multiply on this thread.
fn make_buffer() {
    let ty = Type::new(DType::F32, &[PACKED_ORDER; 2]);
    let solve = Linalg::TriangularSolve { lower: true, transpose: false, unit_diagonal: true };
    let (ones, mut solution) = (vec![1.0_f32; ty.size()], vec![0.0_f32; ty.size()]);
    let ones = bytemuck::cast_slice(&ones);
    library::unguarded(&Primitive::Linalg(solve), &[&ty, &ty], 1.0)
        .and_then(|solve| solve(&[ones, ones], &mut [bytemuck::cast_slice_mut(&mut solution)]))
        .expect("the solve is well typed");
}
