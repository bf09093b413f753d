//! Functions whose checks fail in every kind of control flow. The tests of devices include this module too.

use tracelift::ensure;
use tracelift::prelude::*;

/// A name, a function, an argument that it takes, and one on which a check fails.
pub type Failing = (&'static str, fn(&Array) -> Array, Array, Array);

fn lookup(id: &Array) -> Array {
    array([10, 20, 30]).at(s![id])
}

/// It would never end for a start of 0 or less.
fn doubled(start: &Array) -> Array {
    while_loop(|x: &Array| x.less(100), |x: &Array| (x * 2).maximum(-1), start)
}

fn expect_positive(x: &Array) {
    ensure(&x.greater(0), "{} is not positive", &[x]);
}

pub fn programs() -> Vec<Failing> {
    let on_ids = |name, f| (name, f, array([0, 1, 2, 1]), array([1, 9, -7, 5]));
    let on_start = |name, f| (name, f, array(1), array(0));
    let mut all: Vec<Failing> = Vec::new();
    all.extend([
        on_ids("the first element", lookup as fn(&Array) -> Array),
        on_ids("the first check", |ids| {
            let late = lookup(&ids.at(s![3]));
            late + lookup(ids)
        }),
        on_ids("a result that is not used", |ids| {
            let _ = lookup(ids);
            ids.clone()
        }),
        on_ids("a scan", |ids| scan(|sum, id| (sum + lookup(id), sum.clone()), &array(0), ids).1),
        on_ids("a scan from the end", |ids| scan_reverse(|sum, id| (sum + lookup(id), ()), &array(0), ids).0),
        on_ids("a map", |ids| map(lookup, ids)),
        on_ids("a branch under vmap", |ids| vmap(|id: &Array| cond(&id.less(6), || lookup(id), || id.clone()), 0)(ids)),
        on_ids("a branch", |ids| {
            let first = ids.at(s![0]);
            cond(&first.equal(0), || ids + 1, || lookup(ids))
        }),
        on_ids("calls", |ids| checkpoint(jit(lookup))(ids)),
        on_ids("a gradient", |ids| grad(|x: &Array| x.at(s![ids]).square().sum(..))(&array([1.0, 2.0, 3.0]))),
        on_ids("a custom rule", |ids| {
            let pick = |x: &Array| x * 10 + lookup(&x.astype(I32));
            custom_jvp(pick, move |x: &Array, dx: &Array| (pick(x), dx * 10), &ids.astype(F64))
        }),
        on_ids("a loop's condition", |ids| {
            while_loop(|i: &Array| lookup(&ids.at(s![i])).less(30), |i: &Array| i + 1, &array(0))
        }),
    ]);
    all.extend([
        on_start(
            "an endless loop that fails",
            (|start| {
                let step = |x: &Array| {
                    expect_positive(x);
                    x * 2
                };
                while_loop(|x: &Array| x.less(100), step, start)
            }) as fn(&Array) -> Array,
        ),
        on_start("an endless loop after a failure", |start| {
            expect_positive(start);
            doubled(start)
        }),
        on_start("an endless loop inside others", |start| {
            expect_positive(start);
            let inner = |_: &Array, x: &Array| cond(&x.less(100), || jit(doubled)(x), || x.clone());
            fori_loop(0, 3, inner, start)
        }),
        on_start("an endless loop in a later step", |start| {
            let step = |x: &Array, _: &Array| {
                let next = doubled(x).minimum(0).maximum(0) + start;
                expect_positive(&next);
                (next, ())
            };
            scan(step, &array(1), &zeros([3], I32)).0
        }),
        on_start("values of every type", |start| {
            let (z, wide) = (array(Complex::new(0.1, -2.5)) + start, array(u64::MAX) - start.astype(U64));
            let small = [I8, U16, F16, BF16, F32, Bool].map(|dtype| (start - 3).astype(dtype));
            let values: Vec<&Array> = small.iter().chain([&z, &wide]).collect();
            ensure(&start.greater(0), "\"é\\\": {} {} {} {} {} {} {} {}", &values);
            ensure(&zeros([0], Bool), "there is no element to fail", &[]);
            start.clone()
        }),
    ]);
    all
}
