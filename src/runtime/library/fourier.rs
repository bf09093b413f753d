//! Fourier transforms along any axis.

use std::sync::Arc;

use tracelift_ir::{DType, FftKind, Type};
use tracelift_routines::fourier::{Batch, Crew, Transform};

use super::plans;
use super::sharing::{Team, task_count};
use crate::runtime::Routine;

pub(super) fn routine(x: &Type, kind: FftKind, axis: usize, length: usize, scale: f64) -> Routine {
    let (count, width) = (x.shape[..axis].iter().product(), x.shape[axis + 1..].iter().product::<usize>());
    let wanted = Transform {
        length,
        inverse: matches!(kind, FftKind::Inverse | FftKind::RealInverse),
        real: matches!(kind, FftKind::RealForward | FftKind::RealInverse),
        double: x.dtype.real() == DType::F64,
        batch: Batch::of(count, width),
    };
    let work = (count * length * width).saturating_mul(1 + length.ilog2() as usize / 4);
    Arc::new(move |operands, results| {
        let (plan, team) = (plans::get(wanted), Team::current());
        let crew = Crew { threads: &team, members: team.0, tasks: task_count(work) };
        match width {
            1 => plan.rows(crew, scale, operands[0], results[0]),
            _ => plan.columns(crew, scale, width, operands[0], results[0]),
        }
        Ok(())
    })
}
