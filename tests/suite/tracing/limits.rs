//! Past a limit comes an error, and up to it all fits a small stack.

use std::thread;

use tracelift::prelude::*;

type Curve = Func<'static, fn(Array) -> Array>;

fn on_a_small_stack<T: Send + 'static>(f: impl FnOnce() -> T + Send + 'static) -> T {
    thread::Builder::new().stack_size(2 << 20).spawn(f).unwrap().join().unwrap()
}

#[track_caller]
fn assert_refused<T>(f: impl FnOnce() -> T, words: &str) {
    let error = catch(f).err().expect("an error").to_string();
    assert!(error.contains(words), "{error}");
    assert_eq!((array(1) + 1).item::<i64>(), 2);
}

#[test]
fn rank() {
    let most = ones(vec![1; 64], F32);
    assert_eq!(grad(|x: &Array| x.t().sin().sum(..))(&most).shape(), most.shape());
    assert_refused(|| most.expand_dims(0), "limit of 64");
    assert_refused(|| jit(|x: &Array| stack([x, x], 0))(&most), "limit of 64");
    assert_refused(|| vmap(|x: &Array| x + &most, 0)(&ones([2], F32)), "limit of 64");
    assert_refused(|| map(|_| most.clone(), &ones([2], F32)), "limit of 64");
    assert_refused(|| jacrev(Array::sin)(&most), "limit of 64");
}

#[test]
fn sizes_that_overflow() {
    let (huge, x) = (1_usize << 40, ones([2], F32));
    assert_refused(|| zeros([huge, huge], F32), "too large");
    assert_refused(|| zeros([0, huge, huge], F32), "too large");
    assert_refused(|| x.tile([usize::MAX]), "too large");
    assert_refused(|| Array::from_slice(&[1.0], [usize::MAX, 2]), "too large");
    assert_refused(|| scan_steps(|x| (x.clone(), x.clone()), &x, usize::MAX), "too large");
    assert_refused(|| trace(|| vmap(|x: &Array| x * ones([huge], F32), 0)(&ones([huge], F32)))(), "too large");
    assert_refused(|| trace(|| hessian(|x: &Array| x.sum(0))(&ones([huge], F32)))(), "too large");
}

#[test]
fn arrays_inside_an_op_that_overflow() {
    let (x, far) = (ones([1, 1, 2, 2], F32), 1 << 30);
    let options = nn::ConvOptions::default().padding(far - 1).stride(far);
    assert_refused(|| fori_loop(0, 2, |_, y| nn::conv_with(y, &x, None, options.clone()), &x), "too large");
    let square = |x: &Array| x.broadcast_to([1 << 24, 1 << 24]);
    assert_refused(|| jit(|x: &Array| square(x).matmul(&square(x)).sum(..))(&array(1_u8)), "too large");
}

#[test]
fn memory_that_no_machine_has() {
    let huge = 1_usize << 50;
    assert_refused(|| zeros([huge], F32), "out of memory");
    assert_refused(|| jit(|x: &Array| x.broadcast_to([huge]).sort(0).at(s![0]))(&array(1.0)), "out of memory");
    assert_refused(|| jit(grad(|x: &Array| fori_loop(0, huge, |_, x| x.sin(), x)))(&array(1.0)), "out of memory");
}

#[test]
fn endless_recursion() {
    fn by_cond(x: &Array) -> Array {
        cond(&x.greater(0), || jit(by_cond)(&(x - 1)), || x.clone())
    }
    fn by_grad(x: &Array) -> Array {
        grad(by_grad)(x)
    }
    fn by_scan(x: &Array) -> Array {
        vmap(|x: &Array| map(by_scan, x), 0)(&x.reshape([1, 1]))
    }
    fn by_rule(x: &Array) -> Array {
        custom_jvp(Array::clone, |x, dx| jvp(by_rule, x, dx), x)
    }
    for f in [by_cond, by_grad, by_scan, |x: &Array| grad(by_rule)(x)] {
        on_a_small_stack(move || assert_refused(|| f(&array(3.0)), "nest more than"));
    }
}

#[test]
fn nesting_that_builds_up_call_by_call() {
    let deepen = |f: Curve, _| {
        let f = jit(f);
        f(&array(1.0));
        f
    };
    let first: Curve = Box::new(Array::sin);
    on_a_small_stack(move || assert_refused(|| (0..1000).fold(first, deepen), "nest deeper than the limit of 64"));
}

#[test]
fn a_program_that_doubles_with_each_call() {
    let first: Curve = Box::new(Array::sin);
    let doubled = (0..40).fold(first, |f, _| jit(move |x: &Array| f(&f(x))));
    assert_refused(|| grad(doubled)(&array(1.0)), "over 4194304 equations");
}

#[test]
#[ignore = "it takes a gigabyte"]
fn an_endless_rust_loop_under_jit() {
    assert_refused(|| jit(|x: &Array| (0..u64::MAX).fold(x.clone(), |x, _| -x))(&array(1.0)), "over 4194304 equations");
}

/// Each depth either works or is refused, and the first few dozen work.
#[test]
fn deep_nests_fit_a_small_stack() {
    fn nest(depth: usize, x: &Array) -> Array {
        let inner = |x: &Array| nest(depth - 1, x);
        match depth % 3 {
            _ if depth == 0 => 2.0 * x,
            0 => fori_loop(0, 1, |_, x| inner(x), x),
            1 => cond(&array(true), || inner(x), || x.clone()),
            _ => jit(inner)(x),
        }
    }
    for depth in [24, 45, 60, 64, 70] {
        let f = move |x: &Array| nest(depth, x);
        for (f, expected) in [(jit(f), 6.0), (jit(grad(f)), 2.0)] {
            let found = on_a_small_stack(move || catch(|| vmap(f, 0)(&array([3.0])).item::<f64>()));
            match found {
                Ok(found) => assert_eq!(found, expected),
                Err(error) => assert!(depth > 24 && error.to_string().contains("nest"), "{depth}: {error}"),
            }
        }
    }
}

#[test]
fn deeply_nested_maps_fit_a_small_stack() {
    let attempt = || (0..63).fold(jit(|x: &Array| x + 1), |f, _| vmap(f, 0))(&ones(vec![1; 63], F64)).item::<f64>();
    assert_eq!(on_a_small_stack(attempt), 2.0);
}
