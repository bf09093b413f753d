//! `Device::jit_mut`: donation, and the state after a failure.

use tracelift::prelude::*;

use crate::{assert_same, counting, devices, message, traffic};

#[test]
fn a_step_copies_nothing_but_its_batch() {
    let Some(device) = devices(1) else { return };
    let step = device.jit_mut(|(w, steps): &mut (Array, Array), x: &Array| {
        (*w, *steps) = (&*w + x.sum(..), &*steps + 1);
    });
    let (mut state, batch) = ((zeros([1000], F32), array(0)), ones([4], F32));
    assert_eq!(traffic(&device, || step(&mut state, &batch)), (4000 + 8 + 16, 0));
    assert_eq!(traffic(&device, || (0..10).for_each(|_| step(&mut state, &batch))), (160, 0));
    assert_eq!(device.usage().buffers, 2);
    assert_same(&state, &(full([1000], 44.0, F32), array(11)));
}

#[test]
fn clones_of_the_state_never_change() {
    let Some(device) = devices(1) else { return };
    let add = device.jit_mut(|[a, b]: &mut [Array; 2], x: &Array| (*a, *b) = (&*a + x, &*b * 2 + x));
    let one = ones([64], F32);
    let there = device.put(&one);
    // Both leaves and the argument are one array.
    let mut state = [there.clone(), there.clone()];
    add(&mut state, &there);
    let mut history = Vec::new();
    for _ in 0..3 {
        history.push(state.clone());
        add(&mut state, &history[0][0]);
    }
    let captured = state[0].clone();
    let read = device.jit(move || &captured + 0);
    read();
    add(&mut state, &one);

    assert_same(&there, &one);
    assert_same(&history, &[[2, 3], [4, 8], [6, 18]].map(|pair| pair.map(|n| &one * n)).to_vec());
    assert_same(&(read(), state), &(&one * 8, [&one * 9, &one * 77]));
}

#[test]
fn leaves_may_stay_swap_repeat_or_change_their_type() {
    let Some(device) = devices(1) else { return };
    let f = |state: &mut Vec<Array>| {
        state.swap(0, 1);
        state[3] = state[2].clone();
        state[4] = state[4].astype(F32).expand_dims(0);
        state.push(zeros([0], U8));
        state[0].clone()
    };
    let mut here = vec![array([1, 2]), array([3, 4]), array([true]), array([false]), array(0.5)];
    let (mut there, step) = (here.clone(), device.jit_mut(f));
    for _ in 0..3 {
        let output = step(&mut there);
        assert_same(&output, &f(&mut here));
    }
    assert_same(&there, &here);
}

#[test]
fn after_a_failed_check_the_state_is_as_before() {
    let Some(device) = devices(1) else { return };
    let f = |(table, weak, grown): &mut (Array, Array, Array), ids: &Array| {
        (*weak, *grown) = (weak.astype(F64) + 1, concatenate([&*grown, &*grown], 0));
        *table = fori_loop(0, 2, |i, table: &Array| table.update(s![&ids.at(s![i])]).add(1), &*table);
    };
    let start = (counting(&[4], F32), array(0.5), array([7u8]));
    let (step, good, bad) = (device.jit_mut(f), array([0, 1]), array([2, 4]));
    let (mut expected, error) = (start.clone(), message(|| jit_mut(f)(&mut start.clone(), &bad)));
    f(&mut expected, &good);

    // The state starts on the host, there alone, and there with a clone.
    let shared = device.put(&start);
    for mut state in [start.clone(), device.put(&start), shared.clone()] {
        for _ in 0..2 {
            assert_eq!(message(|| step(&mut state, &bad)), error);
        }
        assert_same(&state, &start);
        step(&mut state, &good);
        assert_same(&state, &expected);
    }
    assert_same(&shared, &start);
}

#[test]
fn writes_before_a_failed_check_leave_no_trace() {
    let Some(device) = devices(1) else { return };
    fn lookup(ids: &Array) -> Array {
        array([0, 1, 2]).at(s![ids])
    }
    // Each writes in range, and only then meets the check that fails.
    let steps: [fn(&mut [Array; 2], &Array) -> Array; 4] = [
        |[a, b], ids| {
            *a = a.update(s![&ids.astype(U8)]).add(1).update(s![&ids.at(s![0])]).set(-1);
            *b = b.dynamic_update_slice_axis(ids.at(s![1]), &a.at(s![..2]), 0);
            lookup(ids) + b.sum(..)
        },
        // The check needs the write.
        |[a, _], ids| {
            *a = a.update(s![&array([0, 1])]).set(ids);
            lookup(&a.at(s![..2]))
        },
        // A leaf is made from the other.
        |[a, b], ids| {
            (*a, *b) = (b.update(s![ids]).set(7), a.update(s![ids]).set(8));
            lookup(ids)
        },
        // The loop would not end without the write.
        |[a, _], ids| {
            *a = a.dynamic_update_slice_axis_clipped(ids.at(s![0]).clip(0, 0), &ones([1], I64), 0);
            let steps = while_loop(|x: &Array| x.less(9), |x: &Array| x + a.at(s![0]), &zeros([], I64));
            lookup(ids) + steps
        },
    ];
    let (start, good, bad) = ([counting(&[8], I64), ones([8], I64)], array([2i64, 1]), array([2i64, 5]));
    for f in steps {
        let (step, mut there, mut here) = (device.jit_mut(f), device.put(&start), start.clone());
        assert_eq!(message(|| step(&mut there, &bad)), message(|| jit_mut(f)(&mut here, &bad)));
        assert_same(&there, &start);
        assert_same(&step(&mut there, &good), &f(&mut here, &good));
        assert_same(&there, &here);
    }
}

#[test]
fn a_state_moves_between_the_host_and_a_device() {
    let Some(device) = devices(1) else { return };
    let add = |total: &mut Array| *total = &*total + 1;
    let (there, here, mut total) = (device.jit_mut(add), jit_mut(add), zeros([200], I32));
    for step in [&there, &here, &there, &there, &here] {
        step(&mut total);
    }
    assert_same(&total, &full([200], 5, I32));
    let twice = device.jit(|x: &Array| {
        let mut x = x.clone();
        (0..2).for_each(|_| there(&mut x));
        x
    });
    assert_same(&twice(&total), &full([200], 7, I32));
}
