//! Failures that do not yet know where in the text they are.

/// What a step gives, or why it cannot be taken.
pub(crate) type Step<T> = Result<T, String>;

/// Leaves a step with a message unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}
pub(crate) use ensure;
