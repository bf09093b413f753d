//! What imported programs compute, and the forms that they take.

use tracelift::prelude::*;

use super::{assert_near, floats, import, recorded, recorded_names};

#[test]
fn programs_of_jax_give_its_values() {
    let names = recorded_names();
    assert!(names.len() > 10);
    for name in names {
        let program = import(&recorded(&name));
        assert!(program.ir().has_effects(), "{name} checks nothing");
        catch(|| program.call(&[])).unwrap_or_else(|error| panic!("{name}: {error}"));
    }
}

#[test]
fn the_forms_that_compile_well_are_recovered() {
    for (name, present, absent) in [
        ("scan_gradient", &["carries=2, reverse]"][..], &["while", "dynamic_"][..]),
        ("while_loops", &["carries=0]"], &["reduce[or"]),
        ("cumulative", &["cumulative[add", "cumulative[mul", "cumulative[max, axis=0, reverse"], &["window"]),
        ("odd_sorts", &["sort[axis=0, keys=1]", "sort[axis=0, keys=2]", "reduce[max"], &["scan"]),
        ("tiled_pooling_gradient", &["window"], &["scatter"]),
        ("short_sorts", &["select"], &["sort"]),
        ("scatters", &["scatter[add"], &["scan"]),
    ] {
        let text = import(&recorded(name)).to_string();
        present.iter().for_each(|form| assert!(text.contains(form), "{name} lacks `{form}`:\n{text}"));
        absent.iter().for_each(|form| assert!(!text.contains(form), "{name} has `{form}`:\n{text}"));
    }
}

/// The text of a function of `%x` and `%y`, which both have the type of its one result, `%0`.
fn binary(ty: &str, body: &str) -> String {
    format!("func.func @main(%x: T, %y: T) -> T {{\n{body}\nreturn %0 : T\n}}").replace(" T", &format!(" tensor<{ty}>"))
}

fn apply(ty: &str, body: &str, x: Array, y: Array) -> Array {
    import(&binary(ty, body)).call(&[&x, &y]).remove(0)
}

#[test]
fn a_counted_loop_runs_under_every_transform() {
    let program = import(&binary(
        "f64",
        "%two = stablehlo.constant dense<2> : tensor<i32>
         %i, %0 = stablehlo.while(%n = %two, %product = %y) : tensor<i32>, T
         cond {
           %five = stablehlo.constant dense<5> : tensor<i32>
           %more = stablehlo.compare LT, %n, %five : (tensor<i32>, tensor<i32>) -> tensor<i1>
           stablehlo.return %more : tensor<i1>
         } do {
           %one = stablehlo.constant dense<1> : tensor<i32>
           %m = stablehlo.add %n, %one : tensor<i32>
           %next = stablehlo.multiply %product, %x : T
           stablehlo.return %m, %next : tensor<i32>, T
         }",
    ));
    let cubic = |x: &Array, y: &Array| program.call(&[x, y]).remove(0);
    let (xs, y) = (array([1.0, 2.0]), array(5.0));
    assert_eq!(floats(&jit(vmap(cubic, (0, None)))(&xs, &y)), [5.0, 40.0]);
    assert_eq!(floats(&jit(vmap(grad(cubic), (0, None)))(&xs, &y)), [15.0, 60.0]);
    assert_eq!(floats(&grad(grad(cubic))(&array(2.0), &y)), [60.0]);
}

#[test]
fn a_case_out_of_range_takes_the_last_branch() {
    let body = r#"%0 = "stablehlo.case"(%x) ({ stablehlo.return %y : T }, { stablehlo.return %x : T }) : ( T) -> T"#;
    let chosen =
        [-1, 0, 1, 7].map(|x: i32| apply("i32", body, array(x).astype(I32), array(9).astype(I32)).item::<i32>());
    assert_eq!(chosen, [-1, 9, 1, 7]);
}

#[test]
fn series_have_their_known_values() {
    // From mpmath.
    let x = array([0.0, -0.5, 19.5, 20.5, 1e4]);
    let bessel = apply("5xf64", "%0 = chlo.bessel_i1e %x : T -> T", x.clone(), x);
    assert_near(
        &bessel,
        &array([0.0, -0.1564208031848717, 0.08857608609431485, 0.08647411349408725, 0.003989273195983662]),
        1e-15,
    );
    let zeta = apply("3xf64", "%0 = chlo.zeta %x, %y : T, T -> T", array([2.0, 3.5, 1.0]), array([1.0, 0.25, 2.0]));
    assert_near(&zeta, &array([std::f64::consts::PI.powi(2) / 6.0, 128.54695896428436, f64::INFINITY]), 1e-15);
}

#[test]
fn a_fused_multiply_add_keeps_the_whole_product() {
    let (body, tiny) = ("%0 = stablehlo.fma %x, %x, %y : T", 0.5f64.powi(30));
    assert_eq!(floats(&apply("f64", body, array(1.0 + tiny), array(-1.0 - 2.0 * tiny))), [tiny * tiny]);
}

#[test]
fn checks_have_their_tolerances() {
    let passes = |check: &str, x: f32, y: f32| {
        let body = format!("stablehlo.custom_call @check.{check}(%x, %y) : ( T, T) -> ()\n%0 = stablehlo.abs %x : T");
        catch(|| apply("1xf32", &body, array([x]), array([y]))).is_ok()
    };
    let above = |units| f32::from_bits(1f32.to_bits() + units);
    assert!(passes("expect_eq", f32::NAN, f32::NAN) && !passes("expect_eq", above(1), 1.0));
    assert!(passes("expect_close", above(3), 1.0) && !passes("expect_close", 1.0, above(4)));
    assert!(!passes("expect_close", f32::MAX, f32::INFINITY) && !passes("expect_close", -2.0, 2.0));
    assert!(passes("expect_almost_eq", 1.0009, 1.0) && !passes("expect_almost_eq", 1.0011, 1.0));
    assert!(!passes("expect_almost_eq", f32::NAN, 1.0));
}
