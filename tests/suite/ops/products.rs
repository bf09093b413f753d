//! Broadcasting in `matmul`, and the order of `einsum`.

use tracelift::prelude::*;

use super::{assert_same, counting};

#[test]
fn matmul_broadcasts_every_batch_axis() {
    let batches: [&[usize]; 7] = [&[], &[1], &[3], &[2, 1], &[1, 3], &[2, 3], &[0, 1, 1]];
    for left in batches {
        for right in batches {
            let (a, b) = (counting(&[left, &[2, 4]].concat()), counting(&[right, &[4, 5]].concat()));
            let by_hand = (a.expand_dims(-1) * b.expand_dims(-3)).sum(-2).astype(I32);
            assert_same(&a.matmul(&b), &by_hand);
            assert_same(&einsum("...ik, ...kj", [&a, &b]), &by_hand);
        }
    }
}

#[test]
fn products_of_bools_are_logical() {
    let edges = array([[false, true], [true, true]]);
    assert_same(&edges.matmul(&edges), &ones([2, 2], Bool));
    assert_same(&einsum("ii->", [&edges]), &array(true));
}

#[test]
fn einsum_takes_diagonals_and_stretches_unit_axes() {
    let x = counting(&[2, 3, 2, 2]);
    assert_same(&einsum("ijii->ji", [&x]), &x.diagonal(0, 2, 3).diagonal(0, 0, 2));
    assert_same(&einsum("ij,j->i", [array([[2], [3]]), array([1, 2, 3])]), &array([12, 18]));
}

#[test]
fn einsum_makes_nothing_larger_than_it_must() {
    let largest = |spec: &str, shapes: &[&[usize]]| {
        let operands: Vec<_> = shapes.iter().map(|shape| zeros(shape, F32)).collect();
        let program = trace(|operands: &Vec<Array>| einsum(spec, operands))(&operands);
        let results = program.ir().equations().iter().flat_map(|equation| &equation.results);
        results.map(|&var| program.ir()[var].size()).max().unwrap()
    };
    assert_eq!(largest("ij,jk,kl,l->i", &[&[50, 50], &[50, 50], &[50, 50], &[50]]), 50);
    assert_eq!(largest("i,j,ij->", &[&[50], &[50], &[50, 50]]), 50);
    assert_eq!(largest("ir,rj,jk->ik", &[&[50, 2], &[2, 50], &[50, 3]]), 150);
}
