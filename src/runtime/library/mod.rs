//! The routines that compiled programs call for sorts, Fourier transforms and factorisations.
//!
//! Threads share out whole rows or matrices, parts of a sort, whose result is unique, or parts of a factorisation that
//! its shape has fixed. So no result depends on how many there are.

#[cfg(feature = "fft")]
mod fourier;
#[cfg(feature = "linalg")]
mod matrices;
#[cfg(feature = "fft")]
mod plans;
mod sharing;
mod sort;
#[cfg(all(test, feature = "linalg"))]
mod unrolled_tests;

use std::sync::Arc;

use tracelift_ir::{Primitive, Type, result_types};

use super::Routine;
use crate::error::Error;

/// The routine for a sort, a transform or a factorisation. Its operands and results must be aligned for their types.
/// The result of a transform is multiplied by `scale`.
pub(crate) fn routine(primitive: &Primitive, operands: &[&Type], scale: f64) -> Result<Routine, Error> {
    let routine = unguarded(primitive, operands, scale)?;
    #[cfg(feature = "linalg")]
    if let Primitive::Linalg(_) = primitive {
        return Ok(super::thread_end::outliving_thread(routine, operands));
    }
    Ok(routine)
}

/// Like [`routine`], but not to be called while its thread ends.
#[cfg_attr(not(feature = "fft"), expect(unused_variables, reason = "only transforms have a scale"))]
pub(super) fn unguarded(primitive: &Primitive, operands: &[&Type], scale: f64) -> Result<Routine, Error> {
    let results = result_types(primitive, operands)?;
    if results.iter().all(|ty| ty.size() == 0) {
        return Ok(Arc::new(|_, _| Ok(())));
    }
    match *primitive {
        Primitive::Sort { axis, keys, descending } => Ok(sort::routine(operands, axis, keys, descending)),
        Primitive::ArgsortAt { descending, total } => Ok(sort::selection::routine(operands[0], descending, total)),
        #[cfg(feature = "fft")]
        Primitive::Fft { kind, axis, length } => Ok(fourier::routine(operands[0], kind, axis, length, scale)),
        #[cfg(feature = "linalg")]
        Primitive::Linalg(linalg) => matrices::routine(linalg, operands),
        _ => {
            let feature = if matches!(primitive, Primitive::Fft { .. }) { "fft" } else { "linalg" };
            let message = format!("for {} it needs tracelift's feature `{feature}`. Turn that on", operands[0]);
            Err(Error::misuse(primitive.name(), message, None))
        }
    }
}
