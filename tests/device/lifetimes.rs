//! What is freed, in which order and on which thread.

use std::any::Any;
use std::sync::Barrier;
use std::thread;

use tracelift::device::{Device, Mesh, PluginOptions};
use tracelift::prelude::*;

use crate::{Devices, assert_same, counting, devices, message, traffic};

#[test]
fn everything_is_freed_on_drop() {
    let Some(device) = devices(1) else { return };
    {
        let table = counting(&[100], F32);
        let step = device.jit_mut(|total: &mut Array, id: &Array| *total = &*total + table.at(s![id]));
        let mut total = zeros([10], F32);
        for id in 90..110 {
            assert_eq!(catch(|| step(&mut total, &array(id))).is_ok(), id < 100);
        }
        let usage = device.usage();
        assert_eq!((usage.buffers, usage.bytes, usage.executables), (2, 440, 1));
    }
    let usage = device.usage();
    assert_eq!((usage.buffers, usage.bytes, usage.executables), (0, 0, 0));
}

#[test]
fn a_stream_of_shapes_evicts_programs() {
    let Some(device) = devices(1) else { return };
    let copy = device.jit(Array::clone);
    (0..150).for_each(|size| assert_eq!(copy(&zeros([size], U8)).shape(), [size]));
    assert!((100..=128).contains(&device.usage().executables), "{:?}", device.usage());
}

#[test]
fn any_thread_drops_anything_in_any_order_while_the_device_works() {
    let Some(Devices { all, plugin, _turn }) = devices(1) else { return };
    drop(all);
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let device = Device::load(&plugin).unwrap();
        assert_eq!(device.usage().bytes_sent, 0, "the last client has gone");
        let f = device.jit(|x: &Array| (0..4).fold(x.clone(), |y, _| y.matmul(x).sin()));
        let y = f(&f(&ones([512, 512], F32)));
        let mut parts: [Option<Box<dyn Any + Send>>; 3] =
            [Some(Box::new(device)), Some(Box::new(f)), Some(Box::new(y))];
        for part in order.map(|at| parts[at].take()) {
            thread::spawn(|| drop(part)).join().unwrap();
        }
    }
    let orphan = Device::load(&plugin).unwrap().jit(|x: &Array| x + 1)(&array(1));
    assert_same(&orphan, &array(2));
}

#[test]
fn threads_share_functions_and_arrays() {
    const THREADS: i64 = 4;
    let Some(device) = devices(1) else { return };
    let step = device.jit_mut(|total: &mut Array, x: &Array, id: &Array| *total = &*total + x.at(s![id]));
    let (x, start) = (device.put(&counting(&[THREADS as usize], I64)), device.put(&zeros([500], I64)));
    let barrier = Barrier::new(THREADS as usize);
    let all = |work: &(dyn Fn(i64) + Sync)| {
        let barrier = &barrier;
        thread::scope(|scope| (0..THREADS).for_each(|id| _ = scope.spawn(move || (barrier.wait(), work(id)))));
    };
    all(&|id| {
        let mut total = start.clone();
        for _ in 0..100 {
            step(&mut total, &x, &array(id));
            assert!(message(|| step(&mut total, &x, &array(id + 50))).contains(&(id + 50).to_string()));
        }
        assert_same(&total, &full([500], 100 * id, I64));
    });
    assert_eq!(traffic(&device, || all(&|_| assert_eq!(start.to_vec::<i64>(), [0; 500]))), (0, 4000));
    assert_eq!(device.usage().buffers, 2);
}

#[test]
fn threads_share_a_mesh() {
    let Some(devices) = devices(2) else { return };
    let mesh = Mesh::new(&devices.all, &[("rows", 2)]).unwrap();
    let sum = mesh.jit(|x: &Array| x.sum(..), ("rows",));
    let work = |id: i64| (0..100).for_each(|n| assert_eq!(sum(&array([id, n])).item::<i64>(), id + n));
    thread::scope(|scope| (0..4).for_each(|id| _ = scope.spawn(move || work(id))));
}

#[test]
fn arrays_move_between_devices_and_clients() {
    let Some(devices) = devices(2) else { return };
    let (mut places, mut x) = (devices.all.clone(), counting(&[6], I32));
    if devices.platform() == "cpu" {
        places.extend(Device::list(&devices.plugin, &PluginOptions::default().cpu_devices(1)).unwrap());
        assert!(Mesh::new(&places[1..], &[("rows", 2)]).unwrap_err().to_string().contains("differ in their plugin"));
    }
    for place in &places {
        place.jit_mut(|x: &mut Array| *x = &*x + 1)(&mut x);
        assert_eq!(places.iter().filter(|other| other.holds(&x)).count(), 1);
        assert!(place.holds(&x));
    }
    assert_same(&x, &(counting(&[6], I32) + places.len()));
    assert!(
        Device::list(&devices.plugin, &PluginOptions::default().cpu_devices(2)).unwrap()[1].holds(&places[1].put(&x))
    );
}

/// Our own counts cannot see a handle that was never given back, but the process's memory can.
#[cfg(target_os = "linux")]
#[test]
fn memory_stays_flat() {
    let Some(device) = devices(1) else { return };
    let megabytes = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap().parse::<i64>().unwrap() / 1024
    };
    let (batch, mut state) = (ones([1 << 18], F32), zeros([1 << 18], F32));
    let mut round = || {
        let step = device.jit_mut(|state: &mut Array, x: &Array, id: &Array| {
            *state = &*state + x + &batch;
            x * x.at(s![id])
        });
        for id in 0..10 {
            assert_eq!(step(&mut state, &batch, &array(id)).as_slice::<f32>()[0], 1.0);
            assert!(catch(|| step(&mut state, &batch, &array(1 << 20))).is_err());
        }
        tracelift::device::wait(&state).unwrap();
    };
    (0..5).for_each(|_| round());
    let before = megabytes();
    // One buffer lost in each call would be 300 MB.
    (0..30).for_each(|_| round());
    assert!(megabytes() - before < 25, "{before} MB have become {}", megabytes());
}
