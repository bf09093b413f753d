//! Matrix products, convolutions and Fourier transforms.

use tracelift_ir::{Axes, Contraction, ConvAxis, DType, FftKind, Node, Primitive, Type, Value};

use super::Rule;
use crate::formulas::arrays::{by_parts, untranspose};
use crate::formulas::step::{Step, ensure};
use crate::ops::write_correlation;
use crate::stablehlo::syntax::Attribute;

impl<'a> Rule<'_, 'a> {
    fn product(
        &self,
        x: Value<'a>,
        y: Value<'a>,
        multiply: impl FnOnce(Value<'a>, Value<'a>) -> Value<'a>,
    ) -> Step<Value<'a>> {
        let result = self.result()?.dtype;
        let dtype = working_type([x.dtype(), y.dtype()], result);
        Ok(multiply(x.convert(dtype), y.convert(dtype)).convert(result))
    }

    pub(super) fn dot(&self, is_plain: bool) -> Step<Value<'a>> {
        let ([x, y], axes) = (self.exactly()?, |key| self.attributes.axes(key));
        let mut contraction = Contraction {
            contract: [axes("lhs_contracting_dimensions")?, axes("rhs_contracting_dimensions")?],
            batch: [axes("lhs_batching_dimensions")?, axes("rhs_batching_dimensions")?],
        };
        if is_plain {
            contraction.contract = [x.rank().saturating_sub(1), 0].map(|axis| Axes::from_elem(axis, 1));
        }
        self.product(x, y, |x, y| self.draft.apply(Primitive::Dot(Box::new(contraction)), &[x, y]))
    }

    pub(super) fn convolution(&self) -> Step<Value<'a>> {
        let ([x, kernel], attributes) = (self.exactly()?, self.attributes);
        let [input, weights, output] = [(0, ["b", "f"]), (1, ["o", "i"]), (2, ["b", "f"])]
            .map(|(part, labels)| self.layout(part, labels).ok_or("its dimension numbers are malformed"));
        let (x, kernel) = (x.transpose(&input?), kernel.transpose(&weights?).checked()?);
        let spatial = x.rank() - 2;

        let (by_feature, by_batch) =
            (attributes.integer_or("feature_group_count", 1)?, attributes.integer_or("batch_group_count", 1)?);
        ensure!(by_feature == 1 || by_batch == 1, "it cannot group both features and batches");
        let groups = by_feature * by_batch;
        let x = if by_batch == 1 { grouped(x, 1, groups)?.swap_axes(0, 1) } else { grouped(x, 0, groups)? };
        let reversals = attributes.each("window_reversal", spatial, 0_u8)?;
        let reversed = (0..spatial).filter(|&axis| reversals[axis] != 0).map(|axis| axis + 3).collect();
        let kernel = grouped(kernel, 0, groups)?.apply(Primitive::Flip(reversed));

        let (strides, dilations) =
            (attributes.each("window_strides", spatial, 1)?, attributes.each("rhs_dilation", spatial, 1)?);
        let paddings = self.paddings(spatial, "lhs_dilation")?;
        let axis = |i: usize| ConvAxis { padding: paddings[i], stride: strides[i], dilation: dilations[i] };
        let geometry: Vec<_> = (0..spatial).map(axis).collect();
        let y =
            self.product(x, kernel, |x, kernel| write_correlation(x, kernel, &geometry))?.swap_axes(0, 1).checked()?;
        let shape = y.shape();
        untranspose(y.reshape(&[&[shape[0], shape[1] * shape[2]], &shape[3..]].concat()), &output?)
    }

    /// In one part of `[b, 0, f]x[0, i, o]->[b, 0, f]`, the places of two labels and then of the spatial axes.
    fn layout(&self, part: usize, labels: [&str; 2]) -> Option<Vec<usize>> {
        let Attribute::List(parts) = self.attributes.get("dimension_numbers")? else { return None };
        let Attribute::List(axes) = parts.get(part)? else { return None };
        let place = |wanted: usize| {
            axes.iter().take(Type::MAX_RANK).position(|axis| match *axis {
                Attribute::Word(label) => labels.get(wanted) == Some(&label),
                Attribute::Integer(spatial) => wanted >= 2 && spatial == wanted as i64 - 2,
                _ => false,
            })
        };
        (0..axes.len().max(2)).map(place).collect()
    }

    pub(super) fn fft(&self) -> Step<Value<'a>> {
        let ([mut x], lengths) = (self.exactly()?, self.attributes.axes("fft_length")?);
        let (last, others) = match self.attributes.word("fft_type")? {
            "FFT" => (FftKind::Forward, FftKind::Forward),
            "IFFT" => (FftKind::Inverse, FftKind::Inverse),
            "RFFT" => (FftKind::RealForward, FftKind::Forward),
            "IRFFT" => (FftKind::RealInverse, FftKind::Inverse),
            other => return Err(format!("`{other}` is not a kind of transform")),
        };
        let rank = x.rank();
        ensure!(lengths.len() <= rank, "{} has too few axes for the lengths {lengths:?}", x.ty());
        // The real side of a transform is on the last axis, so that comes first going forwards and last going back.
        let mut axes: Vec<_> = (rank - lengths.len()..rank).zip(lengths.iter().copied()).collect();
        if others == FftKind::Forward {
            axes.reverse();
        }
        // JAX brings other axes to the end and back. Ours are transformed where they lie, and the two moves cancel.
        let mut order: Vec<usize> = (0..rank).collect();
        if let Some(Node { primitive: Primitive::Transpose(permutation), operands, .. }) = x.definition(|_| true) {
            (x, order) = (operands[0], permutation.to_vec());
        }
        for (axis, length) in axes {
            x = x.apply(Primitive::Fft {
                kind: if axis == rank - 1 { last } else { others },
                axis: order[axis],
                length,
            });
        }
        if others == FftKind::Inverse {
            let scale = lengths.iter().map(|&length| length as f64).product::<f64>().recip();
            x = by_parts(x, |part| part * scale);
        }
        Ok(x.transpose(&order))
    }
}

/// The type in which a product is computed, so that only its result is rounded. One of `bool`s is a count.
fn working_type(operands: [DType; 2], result: DType) -> DType {
    let all = [operands[0], operands[1], result];
    if operands == [result; 2] || !all.iter().any(|dtype| dtype.is_inexact()) {
        return if result == DType::Bool { DType::I64 } else { result };
    }
    let exceeds_single = |dtype: &DType| dtype.real().size() > if dtype.is_inexact() { 4 } else { 2 };
    match (all.iter().any(|dtype| dtype.is_complex()), all.iter().any(exceeds_single)) {
        (false, false) => DType::F32,
        (false, true) => DType::F64,
        (true, false) => DType::C64,
        (true, true) => DType::C128,
    }
}

/// Splits an axis into `groups` and what each has.
fn grouped(x: Value, axis: usize, groups: usize) -> Step<Value> {
    let mut shape = x.shape();
    ensure!(groups > 0 && shape[axis].is_multiple_of(groups), "a size of {} cannot make {groups} groups", shape[axis]);
    shape[axis] /= groups;
    shape.insert(axis, groups);
    Ok(x.reshape(&shape))
}
