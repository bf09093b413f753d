//! A vectorised quicksort of unsigned words, which ends in bitonic networks.
//!
//! A partition and a network are each inlined whole into a function that enables the instructions, where their loops
//! unroll and their vectors stay in registers.

use super::lanes::Lanes;

/// The most vectors that one network sorts.
const NETWORK: usize = 16;
/// The vectors that a partition reads between two of its unpredictable branches.
const BLOCK: usize = 8;

/// Sorts `words`.
pub(super) fn sort<L: Lanes>(lanes: L, words: &mut [L::Word]) {
    sort_within(lanes, words, 2 * words.len().max(1).ilog2());
}

/// After `depth` levels the pivots are taken to be hostile, and the standard sort ends the work in `n log n` steps.
fn sort_within<L: Lanes>(lanes: L, mut words: &mut [L::Word], mut depth: u32) {
    while words.len() > NETWORK * L::COUNT {
        if depth == 0 {
            return words.sort_unstable();
        }
        depth -= 1;
        let pivot = sample_median(lanes, words);
        let below = partition::<L, false>(lanes, words, pivot);
        // If the pivot is the least word, its copies are in place once they are at the front.
        let done = if below == 0 { partition::<L, true>(lanes, words, pivot) } else { below };
        sort_within(lanes, &mut words[..below], depth);
        words = &mut words[done..];
    }
    sort_small(lanes, words);
}

#[inline]
fn sort_small<L: Lanes>(lanes: L, words: &mut [L::Word]) {
    match words.len().div_ceil(L::COUNT) {
        0 => {}
        1 => lanes.enable(
            #[inline(always)]
            || network::<L, 1>(lanes, words),
        ),
        2 => lanes.enable(
            #[inline(always)]
            || network::<L, 2>(lanes, words),
        ),
        3..=4 => lanes.enable(
            #[inline(always)]
            || network::<L, 4>(lanes, words),
        ),
        5..=8 => lanes.enable(
            #[inline(always)]
            || network::<L, 8>(lanes, words),
        ),
        _ => lanes.enable(
            #[inline(always)]
            || network::<L, NETWORK>(lanes, words),
        ),
    }
}

fn sample_median<L: Lanes>(lanes: L, words: &[L::Word]) -> L::Word {
    let stride = words.len() / 16;
    let mut sample: [_; 16] = std::array::from_fn(|i| words[i * stride + stride / 2]);
    sort_small(lanes, &mut sample);
    sample[8]
}

/// Moves the words that are below `pivot`, or also those equal to it, to the front, and counts them. There must
/// be two blocks or more.
pub(super) fn partition<L: Lanes, const EQUAL: bool>(lanes: L, words: &mut [L::Word], pivot: L::Word) -> usize {
    lanes.enable(
        #[inline(always)]
        || partition_blocks::<L, EQUAL>(lanes, words, pivot),
    )
}

/// A block from each end is set aside to make room. Each block is then read from the end with less room, so both ends
/// always have room for all of it.
#[inline(always)]
fn partition_blocks<L: Lanes, const EQUAL: bool>(lanes: L, words: &mut [L::Word], pivot: L::Word) -> usize {
    let block = BLOCK * L::COUNT;
    let (mut front, mut back) = (block, words.len() - block);
    let aside: [[_; BLOCK]; 2] = [load_all(lanes, words), load_all(lanes, &words[back..])];
    let mut ends = Ends::<L, EQUAL> { lanes, pivot: lanes.splat(pivot), low: 0, high: words.len() };
    let mut take = |ends: &Ends<L, EQUAL>, count: usize| {
        let from_front = front - ends.low <= ends.high - back;
        let start = if from_front { front } else { back - count };
        (front, back) = if from_front { (front + count, back) } else { (front, start) };
        start
    };

    let unread = words.len() - 2 * block;
    for _ in 0..unread / block {
        let vectors: [_; BLOCK] = load_all(lanes, &words[take(&ends, block)..][..block]);
        for vector in vectors {
            ends.place(words, vector, L::COUNT);
        }
    }
    for _ in 0..unread % block / L::COUNT {
        let vector = lanes.load(&words[take(&ends, L::COUNT)..]);
        ends.place(words, vector, L::COUNT);
    }
    let rest = unread % L::COUNT;
    let vector = lanes.load(&words[take(&ends, rest)..]);
    ends.place(words, vector, rest);
    for &vector in aside.as_flattened() {
        ends.place(words, vector, L::COUNT);
    }
    ends.low
}

/// Where a partition writes next at each end.
struct Ends<L: Lanes, const EQUAL: bool> {
    lanes: L,
    pivot: L::Vector,
    low: usize,
    high: usize,
}

impl<L: Lanes, const EQUAL: bool> Ends<L, EQUAL> {
    /// Sends each of the first `count` lanes to its end. Both ends must have room for a whole vector.
    #[inline(always)]
    fn place(&mut self, words: &mut [L::Word], vector: L::Vector, count: usize) {
        let (lanes, present) = (self.lanes, (1 << count) - 1);
        let is_high = present & if EQUAL { lanes.less(self.pivot, vector) } else { !lanes.less(vector, self.pivot) };
        lanes.store_parted(vector, is_high, &mut words[self.low..self.high]);
        let highs = is_high.count_ones() as usize;
        self.low += count - highs;
        self.high -= highs;
    }
}

#[inline(always)]
fn load_all<L: Lanes, const N: usize>(lanes: L, words: &[L::Word]) -> [L::Vector; N] {
    let mut vectors = [lanes.splat(L::Word::default()); N];
    for (i, vector) in vectors.iter_mut().enumerate() {
        *vector = lanes.load(&words[i * L::COUNT..]);
    }
    vectors
}

/// Sorts up to `N` vectors of words.
///
/// The network numbers the words down the lanes: word `i` is in lane `i / N` of vector `i % N`. So the most frequent
/// exchanges, those of near neighbours, are between whole vectors and need no shuffle.
#[inline(always)]
fn network<L: Lanes, const N: usize>(lanes: L, words: &mut [L::Word]) {
    let length = words.len();
    let mut vectors = [lanes.splat(L::Word::default()); N];
    for (i, vector) in vectors.iter_mut().enumerate() {
        *vector = lanes.load_padded(&words[length.min(i * L::COUNT)..]);
    }

    // Merging runs into those of a size compares each word with its mirror image, then at ever shorter distances.
    macro_rules! merge {
        ($($size:literal: $($distance:literal)*;)*) => {$(
            if const { $size <= N * L::COUNT } {
                exchange::<L, N, { $size - 1 }>(lanes, &mut vectors);
                $(exchange::<L, N, $distance>(lanes, &mut vectors);)*
            }
        )*};
    }
    merge! {
        2: ; 4: 1; 8: 2 1; 16: 4 2 1; 32: 8 4 2 1; 64: 16 8 4 2 1; 128: 32 16 8 4 2 1; 256: 64 32 16 8 4 2 1;
    }

    // Each perfect shuffle rotates the bits of a word's position by one, which brings the lanes' bits to the top.
    for _ in 0..N.ilog2() {
        let before = vectors;
        for i in 0..N / 2 {
            [vectors[2 * i], vectors[2 * i + 1]] = lanes.interleave(before[i], before[i + N / 2]);
        }
    }
    for (i, &vector) in vectors.iter().enumerate() {
        lanes.store_some(vector, &mut words[length.min(i * L::COUNT)..]);
    }
}

/// Puts each word `i` in order with word `i ^ BITS`.
#[inline(always)]
fn exchange<L: Lanes, const N: usize, const BITS: usize>(lanes: L, vectors: &mut [L::Vector; N]) {
    let (vector_bits, lane_bits) = (BITS % N, BITS / N);
    // The lanes that hold the later word of their pair.
    let later =
        const { [0, 0xaaaa, 0xcccc, 0xf0f0, 0xff00, 0, 0, 0, 0][(usize::BITS - (BITS / N).leading_zeros()) as usize] };
    for i in 0..N {
        let partner = i ^ vector_bits;
        if i <= partner {
            let [first, second] = lanes.order(vectors[i], lanes.shuffle(vectors[partner], lane_bits), later);
            vectors[partner] = lanes.shuffle(second, lane_bits);
            vectors[i] = first;
        }
    }
}
