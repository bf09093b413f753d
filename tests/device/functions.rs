//! `Device::jit`: values, copies, caches and transforms.

use tracelift::device::{self, Device, Precision};
use tracelift::prelude::*;

use crate::{assert_near, assert_same, counting, devices, message, traffic};

const TYPES: [DType; 15] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, C64, C128];

#[test]
fn every_type_and_shape_goes_there_and_back() {
    let Some(device) = devices(1) else { return };
    let shapes: [&[usize]; 5] = [&[], &[0], &[3, 0], &[5], &[2, 3, 4]];
    let mut all: Vec<Array> = TYPES.iter().flat_map(|&dtype| shapes.map(|shape| counting(shape, dtype))).collect();
    all.extend([
        array(0.1),
        array(3),
        array(u64::MAX),
        array([f64::NAN, -0.0, 5e-324]),
        array(Complex::new(1.0, -2.0)),
    ]);
    assert_same(&device.put(&all), &all);
    let f = |all: &Vec<Array>| (all.clone(), all.iter().map(Array::t).collect::<Vec<_>>());
    assert_same(&device.jit(f)(&all), &jit(f)(&all));
}

#[test]
fn outputs_may_be_inputs_constants_repeats_or_nothing() {
    let Some(device) = devices(1) else { return };
    let (table, x) = (counting(&[40], F32), array([1.0f32, 2.0]));
    let f = |x: &Array, y: &Array, _unused: &Array| {
        let sum = x + y;
        (x.clone(), table.clone(), array(2.5), sum.clone(), sum, Static("name"))
    };
    let there = device.put(&x);
    assert_same(&device.jit(f)(&there, &there, &there), &f(&x, &x, &x));
    assert_same(&device.jit(|| ones([2], I8))(), &ones([2], I8));
    device.jit(|_: &Array| ())(&x);
    device.jit(|| ())();
}

#[test]
fn results_stay_there_and_are_fetched_once() {
    let Some(device) = devices(1) else { return };
    let (double, mut y) = (device.jit(|x: &Array| x * 2), counting(&[100], F32));
    assert_eq!(traffic(&device, || (0..3).for_each(|_| y = double(&y))), (400, 0));
    assert!(device.holds(&y) && !Device::host().holds(&y) && !device.holds(&(&y + 1)));
    let read_again = || {
        assert_eq!((y.sum(..).item::<f32>(), y.as_slice::<f32>()[1]), (39600.0, 8.0));
        assert_eq!(jit(|y: &Array| y.max(..))(&y).item::<f32>(), 792.0);
        assert!(device.holds(&double(&y)) && device.holds(&device.put(&y)));
        assert!(Device::host().holds(&Device::host().put(&y)));
    };
    assert_eq!((device.usage().bytes_fetched, traffic(&device, read_again)), (400, (0, 0)));
}

#[test]
fn a_call_without_checks_returns_before_the_device_has_finished() {
    let Some(device) = devices(1) else { return };
    let slow = device.jit(|x: &Array| (0..8).fold(x.clone(), |y, _| y.matmul(x).sin()));
    let x = device.put(&ones([512, 512], F32));
    // One early return shows it, however this thread is scheduled.
    assert!((0..10).any(|_| !device::is_ready(&slow(&x))));
    let y = slow(&x);
    assert_eq!(traffic(&device, || device::wait(&y).unwrap()), (0, 0));
    assert!(device::is_ready(&y));
}

#[test]
fn a_captured_array_is_one_buffer_for_all_programs() {
    let Some(device) = devices(1) else { return };
    let weights = counting(&[1000], F32);
    let inner = jit(|x: &Array| (x * weights.sum(..)).sum(..));
    let f = |x: &Array| fori_loop(0, 2, |_, sum: &Array| sum + inner(x), &weights.max(..));
    let (there, short, long) = (device.jit(f), ones([1], F32), ones([2], F32));
    let calls = || [&short, &long, &short].into_iter().for_each(|x| assert_same(&there(x), &f(x)));
    assert_eq!(traffic(&device, calls), (4000 + 4 + 8 + 4, 12));

    let moved = device.put(&weights);
    assert_eq!(traffic(&device, || _ = device.jit(|| moved.sum(..))()), (0, 0));
}

#[test]
fn the_cache_has_the_keys_of_jit() {
    let Some(device) = devices(1) else { return };
    let (scale, stats) = device.jit_with_stats(|x: &Array, Static(by): &Static<f64>| x * *by);
    assert_same(&scale(&array(1.0), &Static(2.0)), &array(2.0));
    assert_same(&scale(&array(1.0), &Static(3.0)), &array(3.0));
    assert_same(&scale(&array([1.0f32]), &Static(3.0)), &array([3.0f32]));
    assert_eq!(stats.last_miss().unwrap(), "argument 0 is f32[1], and was ~f64[]");
    let (there, before) = (device.put(&array(5.0)), compilations());
    assert_eq!(scale(&there, &Static(2.0)).item::<f64>(), 10.0);
    assert_eq!((stats.compilations(), device.usage().executables, compilations()), (3, 3, before));
}

#[test]
fn transforms_compose_inside_and_outside() {
    let Some(device) = devices(1) else { return };
    let (w, xs) = (array([0.3, -0.2]), counting(&[4, 2], F64));
    let loss = |w: &Array, x: &Array| scan(|h, x| ((h * w + x).tanh(), ()), w, x).0.square().sum(..);
    let want = vmap(grad(loss), (None, 0))(&w, &xs);
    let inside = device.jit(vmap(grad(loss), (None, 0)))(&w, &xs);
    assert!(device.holds(&inside));
    assert_near(&inside, &want, 1e-12);

    // Under another transform, a function is its equations: the outermost `jit` says where they run.
    let (there, w) = (device.jit(loss), device.put(&w));
    let outside = vmap(grad(&there), (None, 0));
    assert_same(&jit(&outside)(&w, &xs), &jit(vmap(grad(jit(loss)), (None, 0)))(&w, &xs));
    assert_near(&outside(&w, &xs), &want, 1e-12);
    assert_eq!(device.usage().executables, 0);
    assert_near(&device.jit(&outside)(&w, &xs), &want, 1e-12);
    let capturing = |w: &Array| device.jit(|x: &Array| loss(w, x))(&xs.at(s![1]));
    assert_near(&grad(capturing)(&w), &want.at(s![1]), 1e-12);
}

#[test]
fn xla_takes_no_liberties_with_casts_nans_or_division_by_zero() {
    let Some(device) = devices(1) else { return };
    let f = |x: &Array| {
        let is_nan = [x.maximum(0), x.minimum(0), x.max(..), x.relu()].map(|y| y.isnan());
        ([BF16, F16].map(|narrow| x.at(s![..2]).astype(narrow).astype(F32)), is_nan)
    };
    let x = array([1.000_123f32, -3.333_333, f32::NAN, 2.0]);
    assert_same(&device.jit(f)(&x), &f(&x));
    let (length, sides) = (|x: &Array| x.hypot(x.flip(0)), array([f32::NAN, f32::NEG_INFINITY]));
    assert_same(&device.jit(length)(&sides), &full([2], f32::INFINITY, F32));
    let divided = |n: &Array| [n.clone(), n.astype(U8)].map(|n| (n.divmod(&n), n.floor_divide(0)));
    let n = array([0, 3, i32::MIN]);
    assert_same(&device.jit(divided)(&n), &divided(&n));
}

#[test]
fn products_keep_the_precision_of_f32_unless_told_otherwise() {
    let Some(device) = devices(1) else { return };
    let a = Key::new(0).normal([256, 256], F32);
    let (square, exact) = (|a: &Array| a.matmul(a).astype(F64), a.astype(F64).matmul(&a.astype(F64)));
    // TensorFloat-32 would be off by 1e-2.
    assert_near(&device.jit(square)(&a), &exact, 2e-4);
    assert_near(&device.with_precision(Precision::Fastest).jit(square)(&a), &exact, 0.5);
}

#[test]
fn prints_and_callbacks_are_refused_with_their_line() {
    let Some(device) = devices(1) else { return };
    let (printing, line) = (|_: &Array, x: &Array| (debug_print("{}", &[x]), x.clone()).1, line!());
    let refusal = message(|| device.jit(|x: &Array| fori_loop(0, 2, printing, x))(&array(1.0)));
    assert!(refusal.starts_with("jit: a `print` runs in this process"), "{refusal}");
    assert!(refusal.contains(&format!("{}:{line}:", file!())), "{refusal}");
    assert!(message(|| device.jit(|x: &Array| callback(Array::clone, x, x))(&array(1.0))).contains("`callback`"));
}

#[test]
fn the_host_is_a_device_too() {
    let (host, mut total) = (Device::host(), array(1.0));
    host.jit_mut(|total: &mut Array, x: &Array| *total = &*total + x)(&mut total, &host.put(&array(2.0)));
    assert_same(&host.jit(|x: &Array| x * x)(&total), &array(9.0));
    assert!(host.holds(&total) && device::is_ready(&total) && host.to_string() == "host");
}
