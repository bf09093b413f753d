//! Matrix factorisations and solves: their names, text and type rule.

use smallvec::smallvec;

use crate::rules::{Rule, ensure, exactly};
use crate::{Type, Types};

/// A matrix factorisation or solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Linalg {
    /// `(a)`: the lower Cholesky factor, from the lower triangle of `a`.
    Cholesky,
}

impl Linalg {
    /// The name in the text form and in messages.
    pub fn name(self) -> &'static str {
        match self {
            Linalg::Cholesky => "cholesky",
        }
    }

    /// The options that are on, which the text form writes as in `name[first, second]`.
    pub(crate) fn flags(self) -> Vec<&'static str> {
        match self {
            Linalg::Cholesky => vec![],
        }
    }

    /// The inverse of `name` and `flags`, given a test of whether an option is on.
    pub(crate) fn from_text(name: &str, _flag: &mut dyn FnMut(&str) -> bool) -> Option<Linalg> {
        match name {
            "cholesky" => Some(Linalg::Cholesky),
            _ => None,
        }
    }

    pub(crate) fn result_types(self, operands: &[&Type]) -> Rule<Types> {
        match self {
            Linalg::Cholesky => {
                let [a] = exactly(operands)?;
                ensure!(a.dtype.is_inexact(), "{a} is not a float or complex array. Cast it with `astype`");
                ensure!(matches!(a.shape[..], [.., m, n] if m == n), "the last two axes of {a} are not a square");
                Ok(smallvec![a.clone()])
            }
        }
    }
}
