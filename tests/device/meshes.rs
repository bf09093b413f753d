//! Several devices.

use tracelift::device::{Device, Mesh, Split};
use tracelift::nn::{Apply, Layer, Linear, Optimizer, OptimizerState};
use tracelift::prelude::*;

use crate::{assert_near, assert_same, counting, devices, message, traffic};

type Model = (Linear, Apply, Linear);
type Run = (Model, OptimizerState);
type Step = FuncMut<'static, fn(Run, Array, Array) -> Array>;

const BATCH: usize = 64;

fn step((model, state): &mut Run, x: &Array, y: &Array) -> Array {
    let (loss, slope) = value_and_grad(|model: &Model| nn::cross_entropy(&model.forward(x), y).mean(..))(model);
    (*model, *state) = Optimizer::sgd(0.3).update(model, &slope, state);
    loss
}

/// The losses of a hundred steps on the digits.
fn losses(step: Step) -> Array {
    let fields = include_str!("../../examples/data/digits.csv").trim().split([',', '\n']);
    let table = array(fields.map(|field| field.trim().parse().unwrap()).collect::<Vec<i32>>()).reshape((-1, 65));
    let [first, second] = Key::new(0).split();
    let model = (Linear::new(&first, 64, 128), Apply(|x| x.tanh()), Linear::new(&second, 128, 10));
    let mut run = (model.clone(), Optimizer::sgd(0.3).init(&model));
    let loss = |number: usize| {
        let rows = table.take(&((arange(BATCH, I32) + number * BATCH) % table.shape()[0]), 0);
        step(&mut run, &(rows.at(s![.., ..64]).astype(F32) / 16.0), &rows.at(s![.., 64]))
    };
    stack((0..100).map(loss).collect::<Vec<_>>(), 0)
}

fn train_on(count: usize) {
    let Some(devices) = devices(count) else { return };
    let one = losses(devices.jit_mut(step));
    assert!(one.at(s![-10..]).mean(..).item::<f32>() < one.at(s![0]).item::<f32>() / 5.0, "the model learns");
    assert_near(&one, &losses(jit_mut(step)), 1e-4);

    let mesh = Mesh::new(&devices.all, &[("batch", count)]).unwrap();
    let by_batch = losses(mesh.jit_mut(step, (None, "batch", "batch")));
    assert_near(&by_batch, &one, 1e-4);

    let mesh = Mesh::new(&devices.all, &[("batch", count / 2), ("model", 2)]).unwrap();
    let features = Split::by_path(|path| match path {
        "0.0.kernel" | "0.0.bias" => Split::axis(-1, "model"),
        "0.2.kernel" => Split::axis(0, "model"),
        _ => Split::none(),
    });
    let by_both = losses(mesh.jit_mut(step, (features, "batch", "batch")));
    assert_near(&by_both, &one, 1e-4);
    let gaps = [by_batch, by_both].map(|losses| (losses - &one).abs().max(..).item::<f32>());
    println!("on {count} devices the losses differ from one device's by at most {gaps:?}");
}

#[test]
fn the_digits_train_on_two_devices_as_on_one() {
    train_on(2);
}

#[test]
fn the_digits_train_on_four_devices_as_on_one() {
    train_on(4);
}

#[test]
fn every_split_gives_the_whole_arrays_result() {
    let Some(devices) = devices(4) else { return };
    // The devices are not in the plugin's order.
    let shuffled = [2, 0, 3, 1].map(|at| devices.all[at].clone());
    let mesh = Mesh::new(&shuffled, &[("a", 2), ("one", 1), ("b", 2)]).unwrap();
    let line = Mesh::new(&shuffled, &[("all", 4)]).unwrap();
    let splits = [
        (Split::none(), 1),
        (Split::axis(0, "one"), 1),
        (Split::axis(0, "a"), 2),
        (Split::axis(1, "b"), 2),
        (Split::axis(-1, "a"), 2),
        (Split::axis(2, "a").and(0, "b"), 4),
        (Split::axis(1, "a").and(2, "b"), 4),
        (Split::axis(0, "b").and(0, "a"), 4),
    ];
    let xs = (counting(&[4, 6, 2], I16), counting(&[8, 2, 4], C128), counting(&[4, 0, 2], F32));
    let f = |(x, z, empty): &(Array, Array, Array)| (x.flip(0).cumsum(1), z * z.sum(..), empty.clone());
    for (at, (split, tiles)) in splits.iter().enumerate() {
        let before = devices.usage().bytes;
        let there = mesh.put(&xs, split);
        assert_eq!(devices.usage().bytes - before, (96 + 1024) * 4 / tiles, "{split:?}");
        let (output, mut results) = (&splits[(at + 3) % splits.len()].0, None);
        let function = mesh.with_output(output).jit(f, (split,));
        assert_eq!(traffic(&devices, || results = Some(function(&there))), (0, 0));
        let results = results.unwrap();
        assert_same(&results, &f(&xs));
        assert_same(&there, &xs);
        // What is split in another way is split anew, and what is captured stays as it is.
        assert_same(&function(&mesh.put(&xs, output)), &results);
        assert_eq!(traffic(&devices, || assert_same(&mesh.jit(|| there.0.max(..), ())(), &xs.0.max(..))), (0, 2));
        assert_same(&line.jit(|| there.0.flip(0), ())(), &xs.0.flip(0));
    }
}

#[test]
fn ops_that_need_a_whole_axis_get_it() {
    let Some(devices) = devices(2) else { return };
    let mesh = Mesh::new(&devices.all, &[("parts", 2)]).unwrap();
    let f = |z: &Array| vec![fft::fft(z, -1), fft::rfft(&z.real(), 0), z.max(..), z.min(1), z.sort(1), linalg::inv(z)];
    let z = complex(Key::new(0).normal([4, 4], F64), Key::new(1).normal([4, 4], F64));
    for axis in [0, 1] {
        assert_near(&mesh.jit(f, (Split::axis(axis, "parts"),))(&z), &f(&z), 1e-10);
    }
}

#[test]
fn extremes_across_devices_pass_nan_on() {
    let Some(devices) = devices(2) else { return };
    let mesh = Mesh::new(&devices.all, &[("rows", 2)]).unwrap();
    let (nan, inf) = (f64::NAN, f64::INFINITY);
    let x = array([[nan, 1.0, -inf, -2.0, inf], [3.0, -nan, -inf, -0.5, 0.25]]);
    let f = |x: &Array| {
        let extremes = [F16, BF16, F32, F64].map(|dtype| {
            let (x, columns) = (x.astype(dtype), arange(5, I32).broadcast_to([2, 5]));
            let start = full([6], -1, dtype);
            let all = [x.max(0), x.min(0), start.update(s![&columns]).max(&x), start.update(s![&columns]).min(&x)];
            all.map(|y| y.isnan().select(99, &y))
        });
        (extremes, x.argmax(0), x.argmin(0))
    };
    assert_same(&mesh.jit(f, ("rows",))(&x), &f(&x));
}

#[test]
fn a_clipped_write_to_a_split_axis_lands_at_its_end() {
    let Some(devices) = devices(2) else { return };
    let mesh = Mesh::new(&devices.all, &[("rows", 2)]).unwrap();
    let f = |x: &Array, start: &Array| x.dynamic_update_slice_axis_clipped(start, &full([1, 2], -1, F32), 0);
    let (there, x) = (mesh.with_output("rows").jit(f, ("rows", None)), counting(&[8, 2], F32));
    for start in [-100, 0, 5, 8, i64::MAX].map(array) {
        assert_same(&there(&x, &start), &f(&x, &start));
    }
}

#[test]
fn narrow_folds_along_a_split_axis_are_kept_in_f32() {
    let Some(devices) = devices(2) else { return };
    let mesh = Mesh::new(&devices.all, &[("rows", 2)]).unwrap();
    let (f, x) = (|x: &Array| (x.sum(0), x.cumsum(0), x.cumsum(1)), ones([1200, 2], BF16));
    assert_same(&mesh.jit(f, ("rows",))(&x), &f(&x));
    // Rounded at each step, this would end at 1.
    let (f, x) =
        (|x: &Array| x.cumprod(0).at(s![-1]), array([1.0 + 1.0 / 128.0, 1.0 - 1.0 / 128.0].repeat(300)).astype(BF16));
    assert_near(&mesh.jit(f, ("rows",))(&x), &f(&x), 0.005);
}

#[test]
fn a_split_state_stays_in_place_and_survives_a_failure() {
    let Some(devices) = devices(2) else { return };
    let mesh = Mesh::new(&devices.all, &[("rows", 2)]).unwrap();
    let mark = mesh.jit_mut(|seen: &mut Array, ids: &Array| *seen = seen.update(s![ids]).add(1), ("rows", "rows"));
    let mut seen = zeros([6], I32);
    mark(&mut seen, &array([0, 5]));
    assert_eq!(traffic(&devices, || mark(&mut seen, &array([5, 1]))), (8, 16));
    assert!(message(|| mark(&mut seen, &array([2, 6]))).contains("index 6"));
    assert_same(&seen, &array([1, 1, 0, 0, 0, 2]));
}

#[test]
fn a_split_that_does_not_fit_names_its_leaf() {
    let Some(devices) = devices(2) else { return };
    let mesh = Mesh::new(&devices.all, &[("rows", 2)]).unwrap();
    let refusal = |split: Split| {
        let refusal =
            message(|| mesh.jit(|(x, _): &(Array, Array)| x.sum(..), (split,))(&(ones([2], F32), ones([3], F32))));
        assert!(refusal.contains(file!()), "{refusal}");
        refusal
    };
    assert!(
        refusal("rows".into())
            .starts_with("jit: leaf `1` of argument 0 is f32[3], whose axis 0 cannot be split evenly")
    );
    assert!(refusal("batch".into()).contains(r#"is split over "batch", but the axes of the mesh are ["rows"]"#));
    assert!(refusal(Split::axis(-2, "rows")).contains("is f32[2], which has no axis -2"));
    assert!(refusal(Split::axis(0, "rows").and(0, "rows")).contains("twice"));
    let scalar = message(|| mesh.with_output("rows").jit(|| array(1.0), ())());
    assert!(scalar.starts_with("jit: the output is f64[], which has no axis 0"), "{scalar}");
    assert!(message(|| mesh.put(&ones([5], U8), "rows")).starts_with("put: the tree is u8[5]"));
}

#[test]
fn a_mesh_needs_one_device_for_each_place() {
    let Some(devices) = devices(2) else { return };
    let refusal = |devices: &[Device], axes: &[(&str, usize)]| Mesh::new(devices, axes).unwrap_err().to_string();
    assert!(refusal(&devices.all, &[("a", 3)]).contains("room for 3 devices, but there are 2"));
    assert!(refusal(&[], &[("a", 0)]).contains("at least one"));
    assert!(refusal(&devices.all, &[("a", 2), ("a", 1)]).contains("two axes are named"));
    assert!(refusal(&[devices.all[0].clone(), devices.all[0].clone()], &[("a", 2)]).contains("given twice"));
    assert!(refusal(&[Device::host()], &[("a", 1)]).contains("the host"));
}
