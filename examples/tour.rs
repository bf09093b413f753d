//! # A tour of tracelift
//!
//! You write a function over arrays in plain Rust. A *transform* takes that function and returns another: its
//! derivative, a version that works on a whole batch, or a compiled version. The result is an ordinary function again,
//! so transforms stack in any order. This page meets each of them, and looks at the program that it makes.

pub mod notebook;

use notebook::{Plot, show};
use tracelift::prelude::*;

fn main() {
    let _page = notebook::open!();

    //: ## Arrays
    //:
    //: There is one value type, `Array`. It is immutable and cheap to clone, and its ops have NumPy's names and
    //: NumPy's broadcasting. Outside a transform, each op runs at once.
    let table = array([[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    show!("{:?}", (&table - table.mean(0)) * 2.0);
    show!("{:?}", table.at(s![.., 1..]).matmul(&table));

    //: ## Tracing
    //:
    //: A transform learns what a function does by calling it on *tracers*: arrays that have a type but no values, and
    //: that record each op. `trace` shows the record, a small typed program. Rust's own variables, loops and helper
    //: functions leave no mark on it.
    fn wave(x: &Array) -> Array {
        x.sin() * x
    }
    let x = array(1.5);
    show!("{}", trace(wave)(&x));

    //: ## Derivatives
    //:
    //: `grad` turns a function with a scalar output into its gradient. Nothing is approximated: the new program applies
    //: the chain rule to the old one. Here it computes `x cos x + sin x`.
    show!("wave'(1.5) = {}", grad(wave)(&x));
    show!("\n{}", trace(grad(wave))(&x));
    assert!((grad(wave)(&x).item::<f64>() - (1.5 * 1.5f64.cos() + 1.5f64.sin())).abs() < 1e-14);

    //: ## Batches
    //:
    //: `wave`'s gradient takes one number. `vmap` makes it take a whole axis of them, not by looping but by giving each
    //: op a batch axis: this is the program above, with wider types.
    let xs = linspace(-8.0, 8.0, 400, F64);
    show!("{}", trace(vmap(grad(wave), 0))(&xs));

    //: A gradient is a function like any other, so it has a gradient too.
    Plot::new("x sin x and its derivatives", "x", "y")
        .line("wave", &xs, &wave(&xs))
        .line("grad(wave)", &xs, &vmap(grad(wave), 0)(&xs))
        .line("grad(grad(wave))", &xs, &vmap(grad(grad(wave)), 0)(&xs))
        .show();

    //: ## Forward and reverse mode
    //:
    //: `grad` stands on two smaller transforms. `jvp` pushes a direction forward through a function, which gives a
    //: column of its Jacobian. `vjp` pulls a direction back, which gives a row. Map either over a basis and you have
    //: `jacfwd` or `jacrev`; apply one to the other and you have `hessian`.
    fn polar(v: &Array) -> Array {
        let (radius, angle) = (v.at(s![0]), v.at(s![1]));
        stack([&radius * angle.cos(), &radius * angle.sin()], 0)
    }
    let (point, first) = (array([2.0, 0.5]), array([1.0, 0.0]));
    show!("Jacobian\n{:.4}", jacfwd(polar)(&point));
    show!("first column {:.4}", jvp(polar, &point, &first).1);
    show!("first row    {:.4}", vjp(polar, &point).1(&first));
    show!("Hessian of x y\n{:.4}", hessian(|v: &Array| polar(v).prod(..))(&point));

    //: Forward mode carries a tangent beside each value. This is `wave` again, with the direction as a second input.
    show!("{}", trace(|x: &Array, dx: &Array| jvp(wave, x, dx))(&x, &array(1.0)));

    //: ## Your own derivatives
    //:
    //: Sometimes the chain rule is right on paper and wrong in floating point: here it divides infinity by infinity.
    //: `custom_jvp` replaces it with your own rule, which then serves every transform.
    fn softplus(x: &Array) -> Array {
        custom_jvp(|x| x.exp().log1p(), |x, dx| (softplus(x), dx * x.sigmoid()), x)
    }
    let far = array([0.0, 1000.0]);
    show!("chain rule {}", vmap(grad(|x: &Array| x.exp().log1p()), 0)(&far));
    show!("own rule   {}", vmap(grad(softplus), 0)(&far));

    //: ## Your own types
    //:
    //: Derive `Tree` for a struct of arrays, and transforms take it as they take an array. `grad` differentiates the
    //: first argument, and the gradient has that argument's type.
    #[derive(Debug, Tree)]
    struct Line {
        slope: Array,
        offset: Array,
    }
    fn loss(line: &Line, x: &Array, y: &Array) -> Array {
        (&line.slope * x + &line.offset - y).square().mean(..)
    }
    let [for_x, for_noise] = Key::new(0).split();
    let x = for_x.normal([100], F64);
    let y = 3.0 * &x - 1.0 + 0.1 * for_noise.normal([100], F64);
    let mut line = Line { slope: zeros([], F64), offset: zeros([], F64) };
    show!("{:.3?}", grad(loss)(&line, &x, &y));

    //: `vmap` takes an axis for each argument, and `None` shares one between all lanes. So a gradient for each example
    //: is one line.
    show!("{:.3}", vmap(grad(loss), (None, 0, 0))(&line, &x, &y).slope.at(s![..5]));

    //: ## Compiling
    //:
    //: `jit` traces a function once for each set of argument types, fuses its ops into a few loops, and compiles those
    //: to vector code. It changes the speed, and not one bit of the result. The 400 second derivatives above become:
    let curvature = vmap(grad(grad(wave)), 0);
    let (compiled, stats) = jit_with_stats(&curvature);
    assert_eq!(compiled(&xs).as_slice::<f64>(), curvature(&xs).as_slice::<f64>());
    show!("{} equations", trace(&curvature)(&xs).equation_count());
    show!("{}", stats.report().expect("it has run"));

    //: Each stage of the compiler can be shown. This is the loop that `2 x + 1` becomes.
    show!("{}", trace(|x: &Array| 2.0 * x + 1.0)(&xs).show(Stage::Loops).expect("it compiles"));

    //: `jit_mut` is for a step that updates state, whose buffers it reuses.
    let step = jit_mut(|line: &mut Line, x: &Array, y: &Array| {
        let slopes = grad(loss)(line, x, y);
        *line = line.zip_map(&slopes, |value, slope| value - 0.1 * slope);
    });
    for _ in 0..100 {
        step(&mut line, &x, &y);
    }
    show!("{line:.3?}");
    assert!((line.slope.item::<f64>() - 3.0).abs() < 0.05);

    //: ## Loops and branches
    //:
    //: A Rust loop is unrolled by tracing, and a Rust `if` cannot read a tracer. `scan`, `while_loop` and `cond` put the
    //: loop or the branch *in* the program, where it compiles to a native one. Transforms see through them: this is
    //: reverse mode through a loop whose length depends on its input.
    fn square_root(a: &Array) -> Array {
        while_loop(|x| (x * x - a).abs().greater(1e-12), |x| 0.5 * (x + a / x), a)
    }
    show!("{}", trace(square_root)(&array(2.0)));
    let (roots, slopes) = jit(vmap(value_and_grad(square_root), 0))(&array([4.0, 25.0, 100.0]));
    show!("\nroots {roots}, slopes {slopes}");
    assert!((2.0 * roots * slopes - 1.0).abs().max(..).item::<f64>() < 1e-9);

    //: `scan` runs once for each row of an array. It carries a state, and stacks an output: here, a moving average.
    fn smooth(readings: &Array) -> Array {
        scan(|mean, reading| (0.5 * (mean + reading), mean.clone()), &array(0.0), readings).1
    }
    let readings = array([4.0, 4.0, 4.0, 0.0]);
    show!("{}", trace(smooth)(&readings));
    show!("\n{}", smooth(&readings));

    //: ## When it goes wrong
    //:
    //: A misused op panics at your line, and says how to mend it. `catch` turns that panic into a `Result`.
    show!("{}", catch(|| table.matmul(&table)).unwrap_err());
}
