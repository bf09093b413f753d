//! # Moving data without moving it
//!
//! A reshape, a transpose, a flip, a slice or a pad computes nothing: it only says *where* each element comes from.
//! NumPy can express some of these as strides, and copies when it cannot. The compiler here treats each as a map from
//! output index to input index, and composes the maps. A chain of any length is then one read, at one computed address.

pub mod notebook;

use notebook::{read_csv, show, show_images};
use tracelift::prelude::*;

fn main() {
    let _page = notebook::open!();

    //: ## A chain of movements
    //:
    //: We start from a flat row of 64 pixels, one of the handwritten digits of E. Alpaydin and C. Kaynak (UCI Machine
    //: Learning Repository, CC BY 4.0), and rearrange it five times.
    let pixels = read_csv(include_str!("data/digits.csv")).at(s![3, ..64]).astype(F32) / 16.0;

    type Movement = fn(&Array) -> Array;
    const CHAIN: [(&str, Movement); 5] = [
        ("reshape", |x| x.reshape([8, 8])),
        ("transpose", |x| x.t()),
        ("flip", |x| x.flip(0)),
        ("slice", |x| x.at(s![1..-1, ..])),
        ("pad", |x| x.pad([(0, 2), (0, 0)], 0.15)),
    ];
    let mut images = vec![pixels.clone()];
    for (step, (_, movement)) in CHAIN.iter().enumerate() {
        images.push(movement(&images[step]));
    }
    show_images("After each movement", &images[1..], |step| CHAIN[step].0.into());

    //: Run one at a time, as just now, each movement gives an array of its own. Traced, they are five equations.
    fn rearrange(x: &Array) -> Array {
        CHAIN.iter().fold(x.clone(), |x, (_, movement)| movement(&x))
    }
    show!("{}", trace(rearrange)(&pixels));

    //: ## One index expression
    //:
    //: Follow the output's element `[i, j]` backwards. The pad gives its fill unless `i < 6`. The slice reads row
    //: `i + 1`, the flip makes that `6 - i`, the transpose swaps it with `j`, and the reshape flattens the pair:
    //:
    //:     out[i, j] = if i < 6 { pixels[8 j + 6 - i] } else { 0.15 }
    //:
    //: The compiler does the same sum, and calls the counters `i0` and `i1`. It makes one kernel, which stores nothing
    //: but the output.
    fn compile(f: Movement, x: &Array) -> (Array, Report, String) {
        let kernels = trace(f)(x).show(Stage::Kernels).expect("it compiles");
        let (compiled, stats) = jit_with_stats(f);
        (compiled(x), stats.report().expect("it has run"), kernels)
    }
    let (fused, report, kernels) = compile(rearrange, &pixels);
    show!("{kernels}\n{report}");
    assert_eq!((report.kernels(), report.largest_intermediate()), (1, 0));

    let by_hand = |i: usize, j: usize| if i < 6 { pixels.as_slice::<f32>()[8 * j + 6 - i] } else { 0.15 };
    assert_eq!(fused.to_vec::<f32>(), (0..64).map(|at| by_hand(at / 8, at % 8)).collect::<Vec<_>>());

    //: ## Movements that cancel
    //:
    //: Reshapes bring divisions and remainders into an index. The simplifier knows the range of every loop counter, so
    //: it can take them out again. This round trip is left as a plain walk along the row.
    fn round_trip(x: &Array) -> Array {
        let away = x.reshape([4, 2, 8]).transpose([2, 0, 1]).flip(0).reshape([8, 8]);
        2.0 * away.flip(0).t().ravel()
    }
    let (doubled, report, kernels) = compile(round_trip, &pixels);
    show!("{kernels}");
    assert_eq!((report.kernels(), doubled.to_vec::<f32>()), (1, (2.0 * &pixels).to_vec()));

    //: ## Windows are views too
    //:
    //: Sliding windows make an array nine times as large, in which each pixel appears nine times. Under `jit` that array
    //: never exists: the windows are an index map, and the mean that follows reads through it.
    fn blur(x: &Array) -> Array {
        x.reshape([8, 8]).pad([(1, 1), (1, 1)], 0.0).sliding_window([3, 3], [1, 1], [1, 1]).mean([-2, -1])
    }
    let (blurred, report, kernels) = compile(blur, &pixels);
    show_images("A box blur", &[pixels.reshape([8, 8]), blurred], |i| ["before", "after"][i].into());
    show!("{kernels}");
    assert!(report.largest_intermediate() < 9 * 64 * size_of::<f32>());

    //: ## And backwards
    //:
    //: The derivative of a movement is the opposite movement: a slice becomes a pad, and a pad a slice. So pulling the
    //: image back through the chain stands it upright again, less the columns that were cut, and is one kernel too.
    let (restored, report, kernels) = compile(|image| vjp(rearrange, &zeros([64], F32)).1(image), &fused);
    show_images("Pulled back", &[fused, restored.reshape([8, 8])], |i| ["before", "after"][i].into());
    show!("{kernels}");
    assert_eq!(report.kernels(), 1);
}
