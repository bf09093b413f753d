use tracelift::prelude::*;

use super::{compiled, normal};
use crate::support::assert_same;

const LENGTH: usize = 5000;
const BYTES: usize = 4 * LENGTH;

#[test]
fn a_carry_is_updated_in_the_output() {
    let fill = |x: &Array| fori_loop(0, 100, |i, x: &Array| x.update(s![i]).add(1.0), x);
    assert!(compiled(fill, normal(&[LENGTH])).scratch_bytes() < BYTES);
    let scale = |x: &Array| fori_loop(0, 17, |_, x: &Array| x.sin() + 1, x);
    assert!(compiled(scale, normal(&[LENGTH])).scratch_bytes() < BYTES);
}

#[cfg(feature = "fft")]
#[test]
fn the_columns_of_a_spectrum_are_transformed_in_place() {
    let spectrum = |x: &Array| fft::fft(&fft::rfft(x, -1), -2);
    let thrice = |z: &Array| fft::fft(&fft::ifft(&fft::fft(z, -2), -2), -2);
    for shape in [&[60, 50][..], &[127, 3], &[3, 254, 70], &[400, 300]] {
        let x = normal(shape);
        let (f, stats) = jit_with_stats(spectrum);
        assert_same(&f(&x), &spectrum(&x));
        assert!(stats.report().unwrap().scratch_bytes() < 2 * x.size(), "{shape:?}");

        let kept = |x: &Array| (spectrum(x), fft::rfft(x, -1) * 2);
        assert_same(&jit(kept)(&x).1, &kept(&x).1);

        // The check needs the new state, so it comes after the old one has been overwritten.
        let step = jit_mut(|z: &mut Array, at: &Array| {
            *z = thrice(z);
            z.at(s![&(at + z.real().sum(..).isnan())])
        });
        let mut z = x.astype(C64);
        assert!(catch(|| step(&mut z, &array(1000))).is_err());
        assert_same(&z, &x.astype(C64));
        step(&mut z, &array(0));
        assert_same(&z, &thrice(&x.astype(C64)));
    }
}

#[test]
fn a_branch_updates_in_place_too() {
    let step = |i: &Array, x: &Array| cond(&(i % 2).equal(0), || x.update(s![i]).set(0.0), || x.clone());
    assert!(compiled(|x| fori_loop(0, 100, step, x), normal(&[LENGTH])).scratch_bytes() < BYTES);
}

#[test]
fn a_stencil_alternates_between_two_buffers() {
    for steps in [1, 2, 5] {
        let report = compiled(|x| fori_loop(0, steps, |_, x: &Array| x + x.flip(0).sin(), x), normal(&[LENGTH]));
        assert!(report.scratch_bytes() < 2 * BYTES);
    }
}

#[test]
fn the_arena_is_reused_along_a_chain() {
    let chain = |x: &Array| (0..12).fold(x.clone(), |y, _| y.matmul(x).tanh());
    let report = Options::current().with_threads(1).scope(|| compiled(chain, normal(&[256, 256])));
    assert!(report.scratch_bytes() < 4 * 256 * 256 * 4);
}

#[test]
fn the_lanes_of_a_map_can_scatter_into_an_array_from_outside_it() {
    let f = |x: &Array| {
        let base = array([1.0, 2.0, 3.0]) * x.sum(..);
        map(|x: &Array| base.update(s![&x.greater(0).astype(I32).expand_dims(0)]).clipped().add(x), x)
    };
    let found = jit(f)(&array([-1.0, 2.0, -3.0, 4.0]));
    assert_eq!(found.to_vec::<f64>(), [1.0, 4.0, 6.0, 2.0, 6.0, 6.0, -1.0, 4.0, 6.0, 2.0, 8.0, 6.0]);
}

#[test]
fn a_small_result_of_a_body_survives_a_scatter_into_it() {
    let both = |x: &Array| {
        let sums = x.sum(1);
        (sums.update(s![&(arange(40, I32) * 5 % 8)]).clipped().add(1.0), sums)
    };
    compiled(|x: &Array| cond(&x.max(..).greater(0), || both(x), || both(&-x)), normal(&[8, 100]));
    let (x, start) = (normal(&[8, 100]), (zeros([8], F32), zeros([8], F32)));
    let (_, sums) = fori_loop(0, 3, |i, _| both(&(&x + i.astype(F32))), &start);
    assert_same(&sums, &(&x + 2).sum(1));
}

#[test]
fn a_small_view_of_a_carry_is_read_before_the_carry_changes() {
    let bytes = arange(64, U8).reshape([16, 4]);
    let (_, words) =
        fori_loop(0, 3, |_, (bytes, _)| (bytes + 1, bytes.bitcast(U32)), &(bytes.clone(), zeros([16], U32)));
    assert_same(&words, &(bytes + 2).bitcast(U32));
}

#[test]
fn a_check_can_show_a_complex_number() {
    let text = r#"tracelift 1
        fn main(z: c64[2]) {
          w: c64[2] = neg z
          b: bool[2] = ne z, w
          check[message="got {}"] b, w
          return
        }"#;
    let z = array([Complex::new(0.0_f32, 0.0), Complex::new(3.0, 4.0)]);
    let error = catch(|| text.parse::<Program>().unwrap().call(&[&z])).unwrap_err().to_string();
    assert!(error.contains("got -3") && error.contains("-4"), "{error}");
}

#[test]
fn a_branch_takes_over_no_block_from_an_array_in_registers() {
    let f = jit(|x: &Array, choice: &Array| {
        let sums = x.cumsum(0);
        let (few, sorted) = (-sums.at(s![8..12]), sums.sort(0));
        (sorted, cond(choice, || few.update(s![0]).set(1.0).bitcast(U8), || zeros([4, 8], U8)).astype(I32))
    });
    let (sorted, bytes) = f(&arange(20, F64), &ones([], Bool));
    assert_eq!(sorted.to_vec::<f64>(), arange(20, F64).cumsum(0).to_vec::<f64>());
    assert_eq!(bytes.astype(U8).bitcast(F64).to_vec::<f64>(), [1.0, -45.0, -55.0, -66.0]);
}

#[test]
fn a_branch_does_not_put_a_map_in_the_block_of_its_row() {
    let f = jit(|x: &Array, choice: &Array| {
        let row = x.cumsum(0);
        let repeated = |row: &Array| map(|_: &Array| row.clone(), &arange(5, I32));
        cond(choice, || repeated(&row), || repeated(&row.update(s![0]).set(7.0)))
    });
    for (choice, first) in [(true, 1), (false, 7)] {
        let row: Vec<i32> = [first].into_iter().chain(2..=40).collect();
        assert_eq!(f(&ones([40], F32), &array(choice)).astype(I32).to_vec::<i32>(), row.repeat(5));
    }
}

#[test]
fn a_scan_updates_a_stack_of_caches_in_place() {
    type Caches = (Array, Array);
    let write = jit(|cache: &Array, at: &Array, x: &Array| cache.dynamic_update_slice_axis(at, &x.expand_dims(0), 0));
    let layer = |at: &Array, x: &Array, (keys, values): &Caches| {
        let (keys, values) = (write(keys, at, x), write(&write(values, at, &x.sin()), &(at + 1), &x.cos()));
        ((&keys * &values).sum(0).tanh(), (keys, values))
    };
    let (step, stats) = jit_mut_with_stats(|caches: &mut Caches, at: &Array, x: &Array| {
        let y;
        (y, *caches) = scan(|x, caches| layer(at, x, caches), x, caches);
        y
    });
    let (before, x) = ((normal(&[5, 200, 24]), normal(&[5, 200, 24]).cos()), normal(&[24]));
    let mut caches = before.map_leaves(|leaf| leaf + 0);
    assert!(catch(|| step(&mut caches, &array(199), &x)).is_err());
    let (y, mut expected) = (step(&mut caches, &array(7), &x), x);
    for number in 0..5 {
        let rows;
        (expected, rows) = layer(&array(7), &expected, &before.map_leaves(|leaf| leaf.at(s![number])));
        assert_same(&caches.0.at(s![number]), &rows.0);
        assert_same(&caches.1.at(s![number]), &rows.1);
    }
    assert_same(&y, &expected);
    assert!(stats.report().unwrap().scratch_bytes() < 4 * 200 * 24, "as much as one layer's keys");
}

#[test]
fn a_step_may_keep_several_versions_of_its_row() {
    let step = |i: &Array, (row, same): &(Array, Array)| {
        let (first, second) = (row.update(s![i]).set(1.0), same.update(s![&(i + 1)]).set(2.0));
        let third = cond(&i.equal(1), || first.update(s![0]).set(3.0), || first.clone());
        let total = (row * &first - &second * third).sum(..);
        (i + 1, (second.clone(), first, second, total))
    };
    let x = normal(&[4, LENGTH]);
    let all = jit(|x: &Array| scan(step, &array(0), &(x.clone(), x.clone())).1)(&x);
    for i in 0..4 {
        let row = x.at(s![i]);
        let expected = step(&array(i), &(row.clone(), row)).1;
        all.leaves().into_iter().zip(expected.leaves()).for_each(|(all, row)| assert_same(&all.at(s![i]), row));
    }
}
