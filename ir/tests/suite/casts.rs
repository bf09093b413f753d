use tracelift_ir::DType::{self, *};
use tracelift_ir::Monoid;
use tracelift_ir::Scalar::{self, Complex, Float, Int};

#[test]
fn casts_saturate_wrap_and_drop_imaginary_parts() {
    for (from, dtype, to) in [
        (Float(-1.9), I8, Int(-1)),
        (Float(-1.9), U8, Int(0)),
        (Float(1e30), U64, Int(u64::MAX.into())),
        (Float(f64::NAN), I32, Int(0)),
        (Float(f64::NAN), Bool, Scalar::Bool(true)),
        (Int(200), I8, Int(-56)),
        (Int(256), Bool, Scalar::Bool(true)),
        (Complex(2.5, 1.0), I16, Int(2)),
        (Complex(0.0, 1.0), Bool, Scalar::Bool(true)),
        (Scalar::Bool(true), C64, Complex(1.0, 0.0)),
        (Float(1e300), BF16, Float(f64::INFINITY)),
        (Float(65519.9999999), F16, Float(65504.0)),
    ] {
        assert_eq!(from.cast(dtype), to, "{from:?} as {dtype}");
    }
}

#[test]
fn a_value_just_past_a_tie_rounds_once() {
    let two = |power| 2f64.powi(power);
    for (from, dtype, to) in [
        (Float(1.0 + two(-11) + two(-50)), F16, 1.0 + two(-10)),
        (Float(1.0 + 3.0 * two(-11) - two(-50)), F16, 1.0 + two(-10)),
        (Float(1.0 + two(-11)), F16, 1.0),
        (Float(two(-25) + two(-70)), F16, two(-24)),
        (Float(-1.0 - two(-8) - two(-50)), BF16, -1.0 - two(-7)),
        (Int((1 << 62) + (1 << 54) + 1), BF16, two(62) + two(55)),
        (Int((1 << 62) + (1 << 38) + 1), F32, two(62) + two(39)),
    ] {
        assert_eq!(from.cast(dtype), Float(to), "{from:?} as {dtype}");
    }
}

#[test]
fn identities_are_the_extreme_values() {
    let identity = |monoid: Monoid, dtype: DType| monoid.identity(dtype).get(0);
    assert_eq!(identity(Monoid::Max, I8), Int(-128));
    assert_eq!(identity(Monoid::Max, Bool), Scalar::Bool(false));
    assert_eq!(identity(Monoid::Min, U64), Int(u64::MAX.into()));
    assert_eq!(identity(Monoid::Min, F16), Float(f64::INFINITY));
    assert_eq!(identity(Monoid::And, U16), Int(0xffff));
    assert_eq!(Monoid::Add.identity(F32).bytes(), [0; 4]);
}
