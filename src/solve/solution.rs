//! How a solver ended, and what becomes of a failure.

use tracelift_ir::DType::I32;

use crate::error::fail;
use crate::ops::full;
use crate::tracing::Array;
use crate::transforms::{ensure, spoiled_unless};
use crate::tree::Tree;

/// What the `try_` form of a solver gives. It is a tree, so under `vmap` each field has a row for each lane.
///
/// ```
/// use tracelift::prelude::*;
/// use tracelift::solve::{NonlinearOptions, Status, try_bracketed_root};
///
/// let root = |a: &Array| try_bracketed_root(|x| x * x - a, 0.0, 10.0, NonlinearOptions::default());
/// let roots = vmap(root, 0)(&array([4.0, -1.0]));
/// assert_eq!(roots.statuses(), [Status::Converged, Status::NoSignChange]);
/// assert_eq!(roots.converged().select(&roots.value, -1.0).to_vec::<f64>(), [2.0, -1.0]);
/// ```
#[derive(Clone, Debug, Tree)]
#[non_exhaustive]
pub struct Solution<X> {
    /// The solution, or the point that a solver that failed had reached. A differential equation has NaN for the
    /// times that it did not reach.
    ///
    /// Its derivatives are NaN if the solver failed, or if the linear solve for them does. A cotangent of zero still gives
    /// zero, so a loss that leaves out the failed lanes with `select` has a sound gradient.
    pub value: X,
    /// The [`code`](Status::code) of a [`Status`], as an `i32`.
    pub status: Array,
    /// The number of steps taken, as an `i32`.
    pub steps: Array,
    /// The Euclidean norm at `value` of `b - matvec(x)`, of `f(x)`, of `g(x) - x`, of the residuals of a fit, or of the
    /// gradient of a minimised function. For a differential equation, how much time was left to cover.
    pub residual: Array,
}

/// Why a solver stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It found the solution.
    Converged,
    /// It took the most steps that were allowed.
    MaxSteps,
    /// It could make no more progress, and is not at a solution.
    Stalled,
    /// It met NaN or an infinity that it could not step back from.
    NotFinite,
    /// The matrix or the preconditioner of conjugate gradients is not positive definite.
    Indefinite,
    /// A Jacobian is singular.
    Singular,
    /// The function has the same sign at both ends of the bracket.
    NoSignChange,
    /// The function changes sign at a pole or a jump, not at a root.
    Discontinuous,
}

/// The code of a solver that has not stopped.
const RUNNING: i32 = -1;

impl Status {
    const ALL: [Status; 8] = {
        use Status::*;
        [Converged, MaxSteps, Stalled, NotFinite, Indefinite, Singular, NoSignChange, Discontinuous]
    };

    /// The number that stands for it in [`Solution::status`]. That of `Converged` is 0.
    pub fn code(self) -> i32 {
        self as i32
    }

    /// The code of the first case that holds. If none does, the solver is still running.
    pub(crate) fn first<const N: usize>(cases: [(&Array, Status); N]) -> Array {
        cases.into_iter().rfold(full([], RUNNING, I32), |others, (holds, status)| holds.select(status.code(), others))
    }

    pub(super) fn is_running(code: &Array) -> Array {
        code.equal(RUNNING)
    }
}

/// A way in which a solver fails: the status, what happened, and the way out.
pub(super) type Failure = (Status, &'static str, &'static str);

impl<X> Solution<X> {
    /// Whether the status is [`Status::Converged`], as a `bool` array. This works on tracers too.
    #[track_caller]
    pub fn converged(&self) -> Array {
        self.status.equal(Status::Converged.code())
    }

    /// The status of each lane, or the only one. It reads values, as `to_vec` does.
    #[track_caller]
    pub fn statuses(&self) -> Vec<Status> {
        let mut statuses = Vec::new();
        for code in self.status.to_vec::<i32>() {
            let Some(status) = Status::ALL.into_iter().find(|status| status.code() == code) else {
                fail("statuses", format_args!("{code} is the code of no status. Leave `status` as the solver gave it"))
            };
            statuses.push(status);
        }
        statuses
    }

    pub(super) fn map<Y>(self, f: impl FnOnce(X) -> Y) -> Solution<Y> {
        Solution { value: f(self.value), status: self.status, steps: self.steps, residual: self.residual }
    }
}

/// The function that the user called.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub name: &'static str,
    /// Whether a failure is an error, as it is in all but the `try_` forms.
    pub is_strict: bool,
}

impl Call {
    pub fn strict(name: &'static str) -> Call {
        Call { name, is_strict: true }
    }

    pub fn trying(name: &'static str) -> Call {
        Call { name, is_strict: false }
    }

    /// In a strict call, raises the error of a solver that failed.
    pub fn check(self, found: &Solution<Array>, failures: &[Failure]) {
        self.report("", found, failures, &format!("For a status instead, use `try_{}`", self.name));
    }

    /// The solution of a linear solve for a derivative. A failure is an error, or else NaN.
    pub fn derivative(self, found: Solution<Array>, failures: &[Failure]) -> Array {
        let last = "If the derivative is not needed, use `stop_gradient`";
        self.report("the linear solve for a derivative ", &found, failures, last);
        if self.is_strict { found.value } else { found.converged().select(&found.value, f64::NAN) }
    }

    fn report(self, subject: &str, found: &Solution<Array>, failures: &[Failure], last: &str) {
        for (status, event, remedy) in failures.iter().filter(|_| self.is_strict) {
            let name = self.name;
            let message = format!("{name}: {subject}{event}. The residual is {{}} at step {{}}. {remedy}. {last}");
            ensure(&found.status.not_equal(status.code()), &message, &[&found.residual, &found.steps]);
        }
    }

    /// The same solution. If it is none, and that was no error, its derivatives are NaN wherever they are not zero.
    pub fn guard(self, found: Solution<Array>) -> Solution<Array> {
        if self.is_strict {
            return found;
        }
        let converged = found.converged();
        found.map(|x| spoiled_unless(self.name, &converged, &x))
    }
}
