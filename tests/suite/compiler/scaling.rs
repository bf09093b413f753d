//! Long programs compile to code in proportion. `tests/memory/scaling.rs` counts the work of getting there.

use tracelift::Stage;
use tracelift::prelude::*;

use super::{compiled, normal};

/// Each link names the position that it is given twice, in a quotient and in a remainder.
fn shuffle(x: &Array, links: usize) -> Array {
    (0..links).fold(x.clone(), |x, link| x.reshape(([6, 35, 10, 21][link % 4], -1)).t())
}

#[test]
fn the_indices_of_a_chain_of_reshapes_stay_short() {
    let text = |links: usize| trace(|x: &Array| shuffle(x, links))(&ones([2310], F32)).show(Stage::Kernels).unwrap();
    assert!(text(80).len() <= 15 * text(8).len());
}

#[test]
fn a_chain_of_reshapes_is_cut_only_where_it_is_intricate() {
    let kernels = [3, 4, 5, 6, 7, 41].map(|links| compiled(|x| shuffle(x, links).sin(), normal(&[2310])).kernels());
    assert!(kernels[0] == 1 && kernels[5] <= 12, "{kernels:?}");
    let cancels = |x: &Array| (0..12).fold(x.clone(), |x, _| x.reshape([6, -1]).t().t().reshape([35, -1]).sin());
    assert_eq!(compiled(cancels, normal(&[2310])).scratch_bytes(), 0);
}

#[test]
fn a_chain_of_reshapes_can_end_in_anything() {
    for links in [4, 5, 6, 13] {
        compiled(
            |x| shuffle(x, links).reshape([33, 70]).matmul(&shuffle(x, links + 1).reshape([70, 33])),
            normal(&[2310]),
        );
        compiled(|x| shuffle(x, links).sum(0), normal(&[2310]));
    }
    let small = |x: &Array| (0..40).fold(x.clone(), |x, link| x.reshape((2 + link % 2, -1)).t());
    compiled(small, normal(&[12]));
    compiled(|x| map(small, x), normal(&[50, 12]));
}

#[test]
fn two_hundred_shapes_stay_compiled() {
    let (f, stats) = jit_with_stats(|x: &Array| -x);
    (1..=200).chain(1..=200).for_each(|size| _ = f(&Array::from_vec(vec![1.0; size], [size])));
    assert_eq!(stats.compilations(), 200);
}

#[test]
fn an_einsum_of_many_operands_is_their_product() {
    let letter = |link: u32| char::from_u32(0x4e00 + link).unwrap();
    let spec: Vec<String> = (0..300).map(|link| format!("b{}{}", letter(link), letter(link + 1))).collect();
    let shears = vec![array([[[1, 1], [0, 1]], [[1, 0], [2, 1]]]); 300];
    let product = einsum(&format!("{}->b{}{}", spec.join(","), letter(0), letter(300)), &shears);
    assert_eq!(product.to_vec::<i32>(), [1, 300, 0, 1, 1, 0, 600, 1]);
}

#[test]
fn equal_numbers_are_one_constant() {
    let equations =
        |steps| trace(|x: &Array| (0..steps).fold(x.clone(), |x, _| x * 0.5 + 2))(&ones([4], F32)).equation_count();
    assert_eq!(equations(100) - equations(1), 2 * 99);
    let zeros = jit(|x: &Array| [x * 0.0, x * -0.0])(&array(1.0));
    assert_eq!(zeros.map(|zero| zero.item::<f64>().is_sign_negative()), [false, true]);
}

/// The longer program has enough pieces to be translated as it is lowered.
#[test]
fn the_pieces_of_a_long_program_run_in_order() {
    for (steps, threads) in [(1000, 3), (14_000, 1), (14_000, 3)] {
        let step = |x: Array, i: i32| (&x ^ (&x >> 3)) * 5 + i;
        let right = (0..steps).fold(1_i32, |x, i| (x ^ (x >> 3)).wrapping_mul(5).wrapping_add(i));
        let f = jit(|x: &Array| (0..steps).fold(x.clone(), step));
        let found = Options::current().with_threads(threads).scope(|| f(&ones([2], I32)));
        assert_eq!(found.to_vec::<i32>(), [right; 2]);
    }
}
