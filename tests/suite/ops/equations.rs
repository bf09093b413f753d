//! Users read the IR, so ops emit few and plain equations, each with the user's line.

use tracelift::prelude::*;

#[track_caller]
fn assert_emits(f: impl Fn(&Array, &Array) -> Array + Send + Sync, expected: &str) {
    let program = trace(f)(&ones([4, 3], F32), &zeros([4], I32));
    let names: Vec<_> = program.ir().equations().iter().map(|equation| equation.primitive.name()).collect();
    assert_eq!(names.into_iter().filter(|&name| name != "constant").collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn scalars_need_no_conversion_or_broadcast() {
    assert_emits(|x, _| 2 * x + 0.5, "mul add");
    assert_emits(|x, _| x.greater(0).select(x, 0), "gt select");
}

#[test]
fn ops_that_change_nothing_emit_nothing() {
    assert_emits(|x, _| x.reshape((4, -1)).transpose([0, 1]).astype(F32).at(s![.., 0..9]).sum([]).pow(1), "");
}

#[test]
fn powers_are_chains_of_products() {
    assert_emits(|x, _| x.pow(5), "mul mul mul");
}

#[test]
fn fixed_indices_need_no_check() {
    assert_emits(|x, _| x.at(s![-1, 1..]), "slice reshape");
    assert_emits(|x, _| x.at(s![array([2, 0])]), "gather");
    assert_emits(|x, ids| x.at(s![ids]), "ge lt or check lt add select gather");
    assert_emits(|x, ids| x.at_clipped(s![ids.bitcast(U32)]), "bitcast gather");
}

#[test]
fn a_shared_operand_of_matmul_is_not_copied() {
    assert_emits(|x, _| x.reshape([2, 2, 3]).matmul(&x.t()), "reshape transpose dot");
}

#[test]
fn every_equation_carries_the_users_line() {
    let f = |x: &Array, ids: &Array| {
        let [first, second] = Key::new(ids.at(s![0])).fold_in(1).split();
        let noise = first.normal(x.shape(), F32) + second.randint(3, 0, ids.max(0), I8);
        let mut y = einsum("ij,kj,kl->il", [x, &noise, x]).pad_with([(5, 1)], PadMode::Reflect).triu(1);
        y += y.update(s![ids, ..;2]).max(y.median(..)).cumlogsumexp(0).roll(1, 1).logsumexp(Keep(0));
        let counts = ids.bincount(3).repeat([1, 0, 2], 0).pow(ids.argmax(0)).nonzero(2, 0);
        (
            first.permutation(&y, 0).var(0).round_to(2),
            counts,
            x.take_along_axis(&ids.expand_dims(1), 1).interp(ids, ids),
        )
    };
    let program = trace(f)(&ones([4, 3], F32), &zeros([4], I32));
    for equation in program.ir().equations().iter().filter(|equation| equation.primitive.name() != "constant") {
        assert_eq!(equation.source.map(|source| source.file()), Some(file!()), "{equation:?}");
    }
}
