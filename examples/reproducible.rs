//! # The same bits everywhere
//!
//! Train a network twice, on two machines, and you usually get two networks. Floating-point addition depends on its
//! order, and most libraries let the number of threads and the width of the vectors choose that order. In tracelift it
//! depends on the program alone. This page trains one network under each setting, and compares every bit.

pub mod notebook;

use notebook::{Plot, progress, read_csv, show};
use tracelift::prelude::*;

fn main() {
    let _page = notebook::open!();

    //: ## Why order matters
    //:
    //: Here is one list of numbers, summed in plain Rust the way that 1, 2, 3 and 7 threads might share it.
    let numbers = Key::new(0).normal([1 << 20], F32);
    for threads in [1, 2, 3, 7] {
        let shares = numbers.as_slice::<f32>().chunks(numbers.size().div_ceil(threads));
        show!("in {threads} shares: {}", shares.map(|share| share.iter().sum::<f32>()).sum::<f32>());
    }

    //: tracelift cuts a sum into blocks by its shape, and joins the blocks in a fixed tree. Threads only decide who
    //: computes a block. The tree also loses less than a running total does.
    for threads in [1, 2, 3, 7] {
        show!("on {threads} threads: {}", Options::current().with_threads(threads).scope(|| numbers.sum(..)));
    }
    show!("in f64:       {:.6}", numbers.astype(F64).sum(..));

    //: ## A network that amplifies any difference
    //:
    //: Batch normalisation sums down the batch, the products sum along rows, and their gradients sum the other way.
    //: Each step feeds the next, so one different last bit anywhere would spread to all the weights. The data are the
    //: handwritten digits of E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0).
    let table = read_csv(include_str!("data/digits.csv"));
    let (scans, labels) = (table.at(s![.., ..64]).astype(F32) / 16.0, table.at(s![.., 64]).astype(I32));

    #[derive(Tree)]
    struct Layer {
        w: Array,
        gain: Array,
        bias: Array,
    }
    fn normalised(layer: &Layer, x: &Array) -> Array {
        let x = x.matmul(&layer.w);
        (&x - x.mean(0)) * (x.var(0) + 1e-5).rsqrt() * &layer.gain + &layer.bias
    }
    fn loss([first, second, last]: &[Layer; 3], x: &Array, y: &Array) -> Array {
        let logits = normalised(last, &normalised(second, &normalised(first, x).tanh()).tanh());
        -logits.log_softmax(-1).take_along_axis(&y.expand_dims(1), 1).mean(..)
    }

    let descend = |layers: &mut [Layer; 3], key: &Key| {
        let rows = key.randint([500], 0, labels.size(), I32);
        let (value, gradient) = value_and_grad(loss)(layers, &scans.take(&rows, 0), &labels.take(&rows, 0));
        *layers = layers.zip_map(&gradient, |p, g| p - 0.5 * g);
        value
    };

    //: A run returns its losses, and a hash (FNV-1a) of the bits of all its weights.
    const STEPS: usize = 60;
    fn train(step: impl Fn(&mut [Layer; 3], &Key) -> Array) -> (Array, u64) {
        let [for_weights, for_batches] = Key::new(1).split();
        let mut layers = [[64, 250], [250, 100], [100, 10]].map(|[inputs, outputs]| Layer {
            w: 0.1 * for_weights.fold_in(inputs).normal([inputs, outputs], F32),
            gain: ones([outputs], F32),
            bias: zeros([outputs], F32),
        });
        let losses = stack((0..STEPS).map(|i| step(&mut layers, &for_batches.fold_in(i))), 0);
        let bytes = layers.ravel().to_vec::<f32>().into_iter().flat_map(f32::to_le_bytes);
        (losses, bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)))
    }
    let (losses, hash) = train(jit_mut(descend));
    Plot::new("Training loss", "step", "cross-entropy").log_y().line("loss", &arange(STEPS, I32), &losses).show();

    //: ## Every setting
    //:
    //: Now the same training at each vector width that this CPU has, on several numbers of threads, and once with no
    //: `jit` at all, so that nothing is fused.
    let mut runs = vec![("op by op".to_owned(), train(descend).1)];
    let settings = Options::simd_widths().iter().flat_map(|&bits| [1, 2, 3, 7].map(|threads| (bits, threads)));
    for (bits, threads) in progress("training", settings.collect::<Vec<_>>().into_iter()) {
        let options = Options::current().with_simd(bits).with_threads(threads);
        runs.push((format!("simd {bits}, threads {threads}"), options.scope(|| train(jit_mut(descend)).1)));
    }
    for (setting, found) in runs {
        show!("{setting:<20} {found:016x}");
        assert_eq!(found, hash);
    }

    //: Set `TRACELIFT_THREADS` or `TRACELIFT_SIMD` and run this page again: its last line will not change.
    show!("weights: {hash:016x}");
}
