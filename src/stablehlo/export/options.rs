//! What an exported program may give up.

/// How exactly a GPU or a TPU multiplies the `f32` elements of products and convolutions. CPUs ignore it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// In `f32`. This is XLA's `HIGHEST`.
    #[default]
    Full,
    /// XLA's `HIGH`: TensorFloat-32 on NVIDIA's GPUs, and three passes of `bf16` on TPUs.
    Reduced,
    /// XLA's `DEFAULT`, which is also JAX's: TensorFloat-32 on NVIDIA's GPUs, and one pass of `bf16` on TPUs.
    Fastest,
}

impl Precision {
    /// The attribute of a product or a convolution.
    pub(super) fn attribute(self) -> String {
        let name = match self {
            Precision::Full => "HIGHEST",
            Precision::Reduced => "HIGH",
            Precision::Fastest => "DEFAULT",
        };
        format!("precision_config = [#stablehlo<precision {name}>, #stablehlo<precision {name}>]")
    }
}

/// The options of [`export_with`](crate::stablehlo::export_with).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ExportOptions {
    pub(super) skip_checks: bool,
    pub(super) precision: Precision,
}

impl ExportOptions {
    /// Leaves the checks out, and so the status. A read at an index that is out of range is then clamped, a write there
    /// is dropped, and a solver that fails gives its last guess.
    pub fn skip_checks(self, skip_checks: bool) -> ExportOptions {
        ExportOptions { skip_checks, ..self }
    }

    /// The precision of products and convolutions. The default is [`Precision::Full`].
    pub fn precision(self, precision: Precision) -> ExportOptions {
        ExportOptions { precision, ..self }
    }
}
