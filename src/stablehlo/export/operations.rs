//! The operation for each primitive that needs no expansion.

use tracelift_ir::{
    Axes, Binary, CallKind, Comparison, Contraction, ConvAxis, FftKind, Linalg, Literal, Monoid, Primitive, Program,
    Scalar, Shape, Type, Unary,
};

use super::expand::comparator;
use super::text::{Value, Writer, integers, list, padding};
use crate::formulas::factor::triangle;
use crate::formulas::step::Step;
use crate::stablehlo::names::{binary_name, unary_name};
use crate::stablehlo::shortcuts;

impl Writer {
    pub(super) fn operation(&mut self, primitive: &Primitive, xs: &[Value], results: &[Type]) -> Step<Vec<Value>> {
        use Primitive::*;
        let result = results[0].clone();
        let (name, attributes) = match primitive {
            Constant(literal) => return Ok(vec![self.constant(literal)]),
            Iota { .. } => ("iota", "iota_dimension = 0 : i64".into()),
            Unary(_) | Binary(_) | Compare(_) | Select | Convert { .. } => {
                return Ok(vec![self.elementwise(primitive, xs, result)?]);
            }
            Bitcast(_) => ("bitcast_convert", String::new()),

            Reshape(_) => ("reshape", String::new()),
            Transpose(permutation) => ("transpose", integers("permutation", permutation)),
            Broadcast { axes, .. } => ("broadcast_in_dim", integers("broadcast_dimensions", axes)),
            Slice(spans) => {
                let starts = integers("start_indices", spans.iter().map(|span| span.start));
                let limits = spans.iter().map(|span| span.start + (span.size - 1) * span.step + 1);
                let strides = integers("strides", spans.iter().map(|span| span.step));
                ("slice", list([starts, integers("limit_indices", limits), strides]))
            }
            Flip(axes) => ("reverse", integers("dimensions", axes)),
            Pad(paddings) => {
                let low = integers("edge_padding_low", paddings.iter().map(|padding| padding.low));
                let high = integers("edge_padding_high", paddings.iter().map(|padding| padding.high));
                (
                    "pad",
                    list([low, high, integers("interior_padding", paddings.iter().map(|padding| padding.interior))]),
                )
            }
            Concatenate { axis } => ("concatenate", format!("dimension = {axis} : i64")),

            DynamicSlice(sizes) => ("dynamic_slice", integers("slice_sizes", sizes)),
            DynamicUpdateSlice if self.has_mesh => {
                let operands = self.with_fitting_starts(xs)?;
                return Ok(vec![self.op("stablehlo.dynamic_update_slice", &operands, "", result)]);
            }
            DynamicUpdateSlice => ("dynamic_update_slice", String::new()),
            Gather { axes } => return Ok(vec![self.gather(axes, xs, result)?]),
            Scatter { axes, combine } => return self.scatter(axes, *combine, xs),

            Reduce { monoid, axes } => {
                return self.fold("reduce", *monoid, &xs[0], &integers("dimensions", axes), result);
            }
            Cumulative { monoid, axis, reverse } => {
                // Along an axis that is split, XLA would fold each window anew, in quadratic time.
                let x = self.whole_along(&xs[0], *axis);
                let y = self.fold("reduce_window", *monoid, &x, &running(&result, *axis, *reverse), result)?;
                return Ok(vec![self.whole_along(&y[0], *axis)]);
            }
            Dot(contraction) => ("dot_general", list([dot_dimensions(contraction), self.precision.attribute()])),
            Conv(geometry) => return Ok(vec![self.convolution(geometry, &xs[0], &xs[1], &result)?]),

            Sort { axis, keys, descending } => {
                let region = self.closed_region(&comparator(results, *keys, *descending)?)?;
                let attributes = format!("dimension = {axis} : i64, is_stable = true");
                return Ok(self.op_many("stablehlo.sort", xs, &attributes, &[region], results));
            }
            Fft { kind, length, .. } => return Ok(vec![self.fft(*kind, *length, xs, result)?]),
            Linalg(linalg) => return self.linalg(*linalg, xs, result),

            Call { body, kind: CallKind::Checkpoint } if !xs.is_empty() => {
                // XLA would otherwise share this with the first computation of the same values, and keep them all.
                let types: Vec<_> = xs.iter().map(|x| x.ty.clone()).collect();
                let hidden = self.op_many("stablehlo.optimization_barrier", xs, "", &[], &types);
                return self.inline(body, &hidden);
            }
            Call { body, .. } => return self.inline(body, xs),
            Cond(branches) => return self.branch(branches, &xs[0], &xs[1..], results),
            While { condition, body } => {
                let (constants, carry) = xs.split_at(xs.len() - results.len());
                let mut region =
                    |f| self.region(results, |writer, carry| writer.inline(f, &[constants, carry].concat()));
                let regions = [region(condition)?, region(body)?];
                return Ok(self.op_many("stablehlo.while", carry, "", &regions, results));
            }

            Threefry { .. } | StopGradient | Window { .. } | ArgsortAt { .. } | Scan { .. } => {
                unreachable!("it is always expanded")
            }
            Check(_) | Print(_) | Callback { .. } => unreachable!("effects are left out or refused"),
        };
        Ok(vec![self.op(&format!("stablehlo.{name}"), xs, &attributes, result)])
    }

    fn elementwise(&mut self, primitive: &Primitive, xs: &[Value], result: Type) -> Step<Value> {
        let (mut xs, mut attributes) = (xs.to_vec(), String::new());
        let name = match *primitive {
            Primitive::Unary(Unary::Polygamma(order @ 1..)) => {
                xs.insert(0, self.constant(&Literal::scalar(result.dtype, Scalar::Int(order.into()))));
                "chlo.polygamma"
            }
            Primitive::Unary(function) => unary_name(function).expect("the others are expanded"),
            Primitive::Binary(Binary::Shr) if result.dtype.is_signed() => "stablehlo.shift_right_arithmetic",
            Primitive::Binary(Binary::Shr) => "stablehlo.shift_right_logical",
            Primitive::Binary(function) => binary_name(function).expect("the others are expanded"),
            Primitive::Compare(comparison) => {
                let direction = comparison.name().to_uppercase();
                attributes = format!("comparison_direction = #stablehlo<comparison_direction {direction}>");
                "stablehlo.compare"
            }
            Primitive::Select => "stablehlo.select",
            _ if xs[0].ty.dtype == result.dtype => return Ok(xs.remove(0)),
            _ => "stablehlo.convert",
        };
        for x in xs.iter_mut().filter(|x| x.ty.shape != result.shape) {
            let broadcast = Primitive::Broadcast { shape: result.shape.clone(), axes: (0..x.ty.rank()).collect() };
            *x = self.apply(broadcast, std::slice::from_ref(x))?;
        }
        let y = self.op(name, &xs, &attributes, result.clone());
        if *primitive != Primitive::Binary(Binary::Div) || !result.dtype.is_integer() {
            return Ok(y);
        }
        // StableHLO leaves a division by zero open, and XLA takes any `x / x` for 1.
        let [zero, ones] = [0, -1].map(|n| self.constant(&Literal::scalar(result.dtype, Scalar::Int(n))));
        let by_zero = self.apply(Primitive::Compare(Comparison::Eq), &[xs[1].clone(), zero])?;
        self.apply(Primitive::Select, &[by_zero, ones, y])
    }

    /// A region that reads nothing from outside.
    fn closed_region(&mut self, program: &Program) -> Step<String> {
        let types: Vec<_> = program.inputs().iter().map(|&input| program[input].clone()).collect();
        self.region(&types, |writer, parameters| writer.inline(program, parameters))
    }

    /// A region that joins two elements like those of `x`, or takes the second.
    fn combiner(&mut self, monoid: Option<Monoid>, x: &Value) -> Step<String> {
        self.region(&[x.ty.with_shape(&[]), x.ty.with_shape(&[])], |writer, pair| match monoid {
            Some(monoid) => writer.apply_many(&Primitive::Binary(monoid.binary()), pair),
            None => Ok(pair[1..].to_vec()),
        })
    }

    fn fold(&mut self, name: &str, monoid: Monoid, x: &Value, attributes: &str, result: Type) -> Step<Vec<Value>> {
        // XLA's collectives cannot order complex numbers.
        let is_ordered = x.ty.dtype.is_complex() && matches!(monoid, Monoid::Max | Monoid::Min);
        let operands =
            [if is_ordered { self.gathered(x)? } else { x.clone() }, self.constant(&monoid.identity(x.ty.dtype))];
        let region = self.combiner(Some(monoid), x)?;
        Ok(self.op_many(&format!("stablehlo.{name}"), &operands, attributes, &[region], &[result]))
    }

    /// The parts of each index along a new last axis.
    fn index_vectors(&mut self, indices: &[Value]) -> Step<Value> {
        let types = indices.iter().map(|index| index.ty.clone()).collect();
        Ok(self
            .inline(&shortcuts::draft().program(types, |draft, parts| Ok(vec![draft.stack_last(parts)]))?, indices)?
            .remove(0))
    }

    fn gather(&mut self, axes: &Axes, xs: &[Value], result: Type) -> Step<Value> {
        let (x, leading) = (&xs[0], xs[1].ty.rank());
        let sizes = x.ty.shape.iter().enumerate().map(|(axis, &size)| if axes.contains(&axis) { 1 } else { size });
        let numbers = index_numbers(["offset_dims", "collapsed_slice_dims", "start_index_map"], axes, leading, &result);
        let attributes =
            format!("dimension_numbers = #stablehlo.gather<{numbers}>, {}", integers("slice_sizes", sizes));
        let operands = [x.clone(), self.index_vectors(&xs[1..])?];
        Ok(self.op("stablehlo.gather", &operands, &attributes, result))
    }

    fn scatter(&mut self, axes: &Axes, combine: Option<Monoid>, xs: &[Value]) -> Step<Vec<Value>> {
        let (x, updates, indices) = (&xs[0], &xs[1], &xs[2..]);
        let keys = ["update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims"];
        let numbers = index_numbers(keys, axes, indices[0].ty.rank(), &updates.ty);
        let attributes = format!("scatter_dimension_numbers = #stablehlo.scatter<{numbers}>");
        let (operands, region) =
            ([x.clone(), self.index_vectors(indices)?, updates.clone()], self.combiner(combine, x)?);
        Ok(self.op_many("stablehlo.scatter", &operands, &attributes, &[region], std::slice::from_ref(&x.ty)))
    }

    /// StableHLO has the groups side by side on the axes of features.
    fn convolution(&mut self, geometry: &[ConvAxis], x: &Value, kernel: &Value, result: &Type) -> Step<Value> {
        let swap = Primitive::Transpose([1, 0].into_iter().chain(2..result.rank()).collect());
        let merged = |shape: &[usize], axis: usize| -> Shape {
            [&shape[..axis], &[shape[axis] * shape[axis + 1]], &shape[axis + 2..]].concat().into()
        };
        let x = self.apply(swap.clone(), std::slice::from_ref(x))?;
        let x = self.apply(Primitive::Reshape(merged(&x.ty.shape, 1)), &[x])?;
        let kernel = self.apply(Primitive::Reshape(merged(&kernel.ty.shape, 0)), std::slice::from_ref(kernel))?;

        let layout = |labels: [&str; 2]| {
            list(labels.map(String::from).into_iter().chain((0..geometry.len()).map(|i| i.to_string())))
        };
        let attributes = list([
            format!("dimension_numbers = #stablehlo.conv<[{0}]x[{1}]->[{0}]>", layout(["b", "f"]), layout(["o", "i"])),
            integers("window_strides", geometry.iter().map(|axis| axis.stride)),
            padding(geometry.iter().map(|axis| (axis.padding.low, axis.padding.high))),
            integers("lhs_dilation", geometry.iter().map(|axis| axis.padding.interior + 1)),
            integers("rhs_dilation", geometry.iter().map(|axis| axis.dilation)),
            format!("feature_group_count = {} : i64, batch_group_count = 1 : i64", result.shape[0]),
            self.precision.attribute(),
        ]);
        let mut shape = result.shape.clone();
        shape.swap(0, 1);
        let y = self.op("stablehlo.convolution", &[x, kernel], &attributes, result.with_shape(&merged(&shape, 1)));
        let y = self.apply(Primitive::Reshape(shape), &[y])?;
        self.apply(swap, &[y])
    }

    /// A transform of the last axis. StableHLO's inverses divide by the length, and ours do not.
    fn fft(&mut self, kind: FftKind, length: usize, xs: &[Value], result: Type) -> Step<Value> {
        let name = kind.name().to_uppercase();
        let attributes = format!("fft_type = #stablehlo<fft_type {name}>, {}", integers("fft_length", [length]));
        // XLA would gather it anyway, but into an order of axes that its own transform on the CPU then refuses.
        let x = self.gathered(&xs[0])?;
        let y = self.op("stablehlo.fft", &[x], &attributes, result);
        if matches!(kind, FftKind::Forward | FftKind::RealForward) {
            return Ok(y);
        }
        let length = self.constant(&Literal::scalar(y.ty.dtype, Scalar::Int(length as i128)));
        self.apply(Primitive::Binary(Binary::Mul), &[y, length])
    }

    fn linalg(&mut self, linalg: Linalg, xs: &[Value], result: Type) -> Step<Vec<Value>> {
        let Linalg::TriangularSolve { lower, transpose, unit_diagonal } = linalg else {
            // What lies above the diagonal of a Cholesky factor is not defined.
            let factor = self.op("stablehlo.cholesky", xs, "lower = true", result.clone());
            return self
                .inline(&shortcuts::draft().program(vec![result], |_, a| Ok(vec![triangle(a[0], true)?]))?, &[factor]);
        };
        let mode = if transpose { "TRANSPOSE" } else { "NO_TRANSPOSE" };
        let flags = format!("left_side = true, lower = {lower}, unit_diagonal = {unit_diagonal}");
        let attributes = format!("{flags}, transpose_a = #stablehlo<transpose {mode}>");
        Ok(vec![self.op("stablehlo.triangular_solve", xs, &attributes, result)])
    }

    fn branch(&mut self, branches: &[Program], index: &Value, xs: &[Value], results: &[Type]) -> Step<Vec<Value>> {
        // A negative index chooses the first branch in the IR, and the last in StableHLO.
        let zero = self.constant(&Literal::scalar(index.ty.dtype, Scalar::Int(0)));
        let index = self.apply(Primitive::Binary(Binary::Max), &[index.clone(), zero])?;
        let regions = branches.iter().map(|branch| self.region(&[], |writer, _| writer.inline(branch, xs)));
        let regions = regions.collect::<Step<Vec<_>>>()?;
        Ok(self.op_many("stablehlo.case", &[index], "", &regions, results))
    }
}

/// The dimension numbers with which indices of rank `leading` select `selected` from some `axes`.
fn index_numbers([window, dropped, started]: [&str; 3], axes: &Axes, leading: usize, selected: &Type) -> String {
    let mut sorted = axes.clone();
    sorted.sort_unstable();
    let (kept, sorted, axes) = (list(leading..selected.rank()), list(sorted), list(axes));
    format!("{window} = [{kept}], {dropped} = [{sorted}], {started} = [{axes}], index_vector_dim = {leading}")
}

/// Windows that reach to one end of an axis. XLA knows them for a cumulative fold.
fn running(ty: &Type, axis: usize, reverse: bool) -> String {
    let sizes = (0..ty.rank()).map(|at| if at == axis { ty.shape[axis] } else { 1 });
    let ends = sizes.clone().map(|size| if reverse { (0, size as isize - 1) } else { (size as isize - 1, 0) });
    list([integers("window_dimensions", sizes), padding(ends)])
}

fn dot_dimensions(Contraction { contract, batch }: &Contraction) -> String {
    let pair = |role, [left, right]: &[Axes; 2]| {
        format!("lhs_{role}_dimensions = [{}], rhs_{role}_dimensions = [{}]", list(left), list(right))
    };
    format!("dot_dimension_numbers = #stablehlo.dot<{}, {}>", pair("batching", batch), pair("contracting", contract))
}
