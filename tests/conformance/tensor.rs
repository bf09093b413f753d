//! Arrays on the host, which the harness makes and compares without the ops that it tests.

use serde_json::Value;
use tracelift::prelude::*;
use tracelift_ir::Scalar;

/// An array whose elements are widened without loss.
#[derive(Clone, Debug)]
pub struct Tensor {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub data: Vec<Scalar>,
}

/// Evaluates `$body` with `$element` as the Rust type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $element:ident => $body:expr) => {
        with_element!($dtype, $element => $body; Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32,
            U64 u64, F16 f16, BF16 bf16, F32 f32, F64 f64, C64 Complex<f32>, C128 Complex<f64>)
    };
    ($dtype:expr, $element:ident => $body:expr; $($variant:ident $rust:ty),*) => {
        match $dtype {
            $($variant => {
                type $element = $rust;
                $body
            })*
            other => unreachable!("{other} has no Rust type here"),
        }
    };
}

pub fn parse_dtype(name: &str) -> DType {
    *DType::ALL.iter().find(|dtype| dtype.name() == name).unwrap_or_else(|| panic!("{name} is no dtype"))
}

/// Reads an element, or a bare scalar.
pub fn parse_scalar(json: &Value) -> Scalar {
    match json {
        Value::Bool(truth) => Scalar::Bool(*truth),
        Value::Number(number) if !number.is_f64() => Scalar::Int(number.as_i128().unwrap()),
        Value::Array(parts) => Scalar::Complex(parse_float(&parts[0]), parse_float(&parts[1])),
        other => Scalar::Float(parse_float(other)),
    }
}

/// Reads a number, `"nan"`, `"inf"` or `"-inf"`.
pub fn parse_float(json: &Value) -> f64 {
    json.as_f64().or_else(|| json.as_str()?.parse().ok()).unwrap_or_else(|| panic!("{json} is no float"))
}

impl Tensor {
    /// Rounds the elements to `dtype`.
    pub fn new(dtype: DType, shape: &[usize], data: impl IntoIterator<Item = Scalar>) -> Tensor {
        Tensor { dtype, shape: shape.to_vec(), data: data.into_iter().map(|element| element.cast(dtype)).collect() }
    }

    pub fn parse(json: &Value) -> Tensor {
        let shape: Vec<usize> = serde_json::from_value(json["shape"].clone()).unwrap();
        let data = json["data"].as_array().unwrap().iter().map(parse_scalar);
        Tensor::new(parse_dtype(json["dtype"].as_str().unwrap()), &shape, data)
    }

    pub fn of(array: &Array) -> Tensor {
        let dtype = array.dtype();
        let bytes: &[u8] = with_element!(dtype, T => bytemuck::cast_slice(array.as_slice::<T>()));
        let data = bytes.chunks_exact(dtype.size()).map(|element| Scalar::read(dtype, element)).collect();
        Tensor { dtype, shape: array.shape().to_vec(), data }
    }

    pub fn to_array(&self) -> Array {
        with_element!(self.dtype, T => {
            let rounded = |element: &Scalar| {
                let mut bytes = [0; size_of::<T>()];
                element.write(self.dtype, &mut bytes);
                bytemuck::checked::pod_read_unaligned::<T>(&bytes)
            };
            Array::from_vec(self.data.iter().map(rounded).collect(), &self.shape)
        })
    }

    /// Joins tensors of one type along a new axis.
    pub fn stack(lanes: &[&Tensor], axis: usize) -> Tensor {
        let Tensor { dtype, shape, .. } = lanes[0];
        let (outer, inner): (usize, usize) = (shape[..axis].iter().product(), shape[axis..].iter().product());
        let rows = (0..outer).flat_map(|row| lanes.iter().flat_map(move |lane| &lane.data[row * inner..][..inner]));
        Tensor::new(*dtype, &[&shape[..axis], &[lanes.len()], &shape[axis..]].concat(), rows.copied())
    }
}
