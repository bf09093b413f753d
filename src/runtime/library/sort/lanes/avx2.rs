//! 256-bit lanes.
//!
//! AVX2 has no compression, so a table of permutations parts a vector. It compares 64-bit words only as signed ones,
//! so in a vector those have their top bit flipped.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use bytemuck::{Pod, cast};

use super::Lanes;

/// 256-bit vectors of `W`.
#[derive(Clone, Copy)]
pub struct Avx2<W>(PhantomData<W>);

impl<W> Avx2<W> {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt")).then_some(Avx2(PhantomData))
    }
}

/// For each set of lanes, the permutation of 32-bit parts that moves them behind the others.
const fn partings<const SETS: usize>() -> [[u8; 8]; SETS] {
    let (mut table, lanes) = ([[0; 8]; SETS], SETS.ilog2() as usize);
    let mut set = 0;
    while set < SETS {
        let (mut part, mut next) = (0, [0, 8 - set.count_ones() as usize * 8 / lanes]);
        while part < 8 {
            let end = set >> (part * lanes / 8) & 1;
            table[set][next[end]] = part as u8;
            next[end] += 1;
            part += 1;
        }
        set += 1;
    }
    table
}

/// What differs between the two sizes of word. The methods need AVX2.
pub trait Width: Pod + Ord + Default {
    const PARTINGS: &[[u8; 8]];
    /// The bits in which a word in a vector differs from one in memory.
    const FLIPPED: u64;

    unsafe fn less(x: __m256i, y: __m256i) -> u32;
    unsafe fn order(x: __m256i, y: __m256i, reversed: __m256i) -> [__m256i; 2];
    /// A mask of the lanes in which `x` with the tag `i` goes after `y` with the tag `j`.
    unsafe fn goes_after(x: __m256i, y: __m256i, i: __m256i, j: __m256i) -> __m256i;
    /// The words of `x` and `y` in turn, within each 128-bit half.
    unsafe fn unpack(x: __m256i, y: __m256i) -> [__m256i; 2];
}

impl Width for u32 {
    const PARTINGS: &[[u8; 8]] = &partings::<256>();
    const FLIPPED: u64 = 0;

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn less(x: __m256i, y: __m256i) -> u32 {
        _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(_mm256_max_epu32(x, y), x))) as u32 ^ 0xff
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn order(x: __m256i, y: __m256i, reversed: __m256i) -> [__m256i; 2] {
        let (least, most) = (_mm256_min_epu32(x, y), _mm256_max_epu32(x, y));
        [_mm256_blendv_epi8(least, most, reversed), _mm256_blendv_epi8(most, least, reversed)]
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn goes_after(x: __m256i, y: __m256i, i: __m256i, j: __m256i) -> __m256i {
        let stays_tied = _mm256_and_si256(_mm256_cmpeq_epi32(x, y), _mm256_cmpgt_epi32(j, i));
        _mm256_andnot_si256(stays_tied, _mm256_cmpeq_epi32(_mm256_max_epu32(x, y), x))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn unpack(x: __m256i, y: __m256i) -> [__m256i; 2] {
        [_mm256_unpacklo_epi32(x, y), _mm256_unpackhi_epi32(x, y)]
    }
}

impl Width for u64 {
    const PARTINGS: &[[u8; 8]] = &partings::<16>();
    const FLIPPED: u64 = 1 << 63;

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn less(x: __m256i, y: __m256i) -> u32 {
        _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(y, x))) as u32
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn order(x: __m256i, y: __m256i, reversed: __m256i) -> [__m256i; 2] {
        let swap = _mm256_xor_si256(_mm256_cmpgt_epi64(x, y), reversed);
        [_mm256_blendv_epi8(x, y, swap), _mm256_blendv_epi8(y, x, swap)]
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn goes_after(x: __m256i, y: __m256i, i: __m256i, j: __m256i) -> __m256i {
        let breaks_tie = _mm256_and_si256(_mm256_cmpeq_epi64(x, y), _mm256_cmpgt_epi64(i, j));
        _mm256_or_si256(breaks_tie, _mm256_cmpgt_epi64(x, y))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn unpack(x: __m256i, y: __m256i) -> [__m256i; 2] {
        [_mm256_unpacklo_epi64(x, y), _mm256_unpackhi_epi64(x, y)]
    }
}

impl<W: Width> Avx2<W> {
    /// The number of 32-bit parts in a word.
    const PARTS: usize = size_of::<W>() / 4;

    /// Turns words as they are in memory into words as they are in a vector, or back.
    #[inline(always)]
    fn flip(self, vector: __m256i) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe { _mm256_xor_si256(vector, cast([W::FLIPPED; 4])) }
    }

    /// All ones in the first `count` lanes.
    #[inline(always)]
    fn first(self, count: usize) -> __m256i {
        let parts = (count.min(Self::COUNT) * Self::PARTS) as i32;
        // SAFETY: the CPU has AVX2.
        unsafe { _mm256_cmpgt_epi32(_mm256_set1_epi32(parts), cast([0, 1, 2, 3, 4, 5, 6, 7])) }
    }

    #[inline(always)]
    fn store(self, vector: __m256i, words: &mut [W]) {
        // SAFETY: the CPU has AVX2, and the slice is one vector long.
        unsafe { _mm256_storeu_si256(words[..Self::COUNT].as_mut_ptr().cast(), self.flip(vector)) }
    }
}

impl<W: Width> Lanes for Avx2<W> {
    type Word = W;
    type Vector = __m256i;
    const COUNT: usize = 32 / size_of::<W>();

    #[inline(always)]
    fn enable<R>(self, run: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,popcnt")]
        fn enabled<R>(run: impl FnOnce() -> R) -> R {
            run()
        }
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { enabled(run) }
    }

    #[inline(always)]
    fn splat(self, word: W) -> __m256i {
        self.load(&[word; 8])
    }

    #[inline(always)]
    fn load(self, words: &[W]) -> __m256i {
        // SAFETY: the CPU has AVX2, and the slice is one vector long.
        self.flip(unsafe { _mm256_loadu_si256(words[..Self::COUNT].as_ptr().cast()) })
    }

    #[inline(always)]
    fn load_padded(self, words: &[W]) -> __m256i {
        let present = self.first(words.len());
        // SAFETY: the CPU has AVX2, and the mask keeps the load inside the slice.
        self.flip(unsafe {
            let absent = _mm256_xor_si256(present, _mm256_set1_epi32(-1));
            _mm256_or_si256(_mm256_maskload_epi32(words.as_ptr().cast(), present), absent)
        })
    }

    #[inline(always)]
    fn store_some(self, vector: __m256i, words: &mut [W]) {
        // A masked store is slow on AMD's cores.
        if words.len() >= Self::COUNT {
            self.store(vector, words);
        } else if !words.is_empty() {
            // SAFETY: the CPU has AVX2, and the mask keeps the store inside the slice.
            unsafe { _mm256_maskstore_epi32(words.as_mut_ptr().cast(), self.first(words.len()), self.flip(vector)) }
        }
    }

    #[inline(always)]
    fn store_parted(self, vector: __m256i, is_high: u32, room: &mut [W]) {
        let (parted, last) = (self.compress(vector, !is_high), room.len() - Self::COUNT);
        self.store(parted, room);
        self.store(parted, &mut room[last..]);
    }

    /// The other lanes follow, in order too.
    #[inline(always)]
    fn compress(self, vector: __m256i, is_kept: u32) -> __m256i {
        let parting = cast(W::PARTINGS[!is_kept as usize % W::PARTINGS.len()]);
        // SAFETY: the CPU has AVX2.
        unsafe { _mm256_permutevar8x32_epi32(vector, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(parting))) }
    }

    #[inline(always)]
    fn less(self, x: __m256i, y: __m256i) -> u32 {
        // SAFETY: the CPU has AVX2.
        unsafe { W::less(x, y) }
    }

    #[inline(always)]
    fn order(self, x: __m256i, y: __m256i, reversed: u32) -> [__m256i; 2] {
        let mask: [i32; 8] = std::array::from_fn(|part| -((reversed >> (part / Self::PARTS) & 1) as i32));
        // SAFETY: the CPU has AVX2.
        unsafe { W::order(x, y, cast(mask)) }
    }

    #[inline(always)]
    fn order_tagged(self, [x, y]: [__m256i; 2], [i, j]: [__m256i; 2]) -> [[__m256i; 2]; 2] {
        // SAFETY: the CPU has AVX2.
        unsafe {
            let swaps = W::goes_after(x, y, i, j);
            [W::order(x, y, _mm256_setzero_si256()), [_mm256_blendv_epi8(i, j, swaps), _mm256_blendv_epi8(j, i, swaps)]]
        }
    }

    #[inline(always)]
    fn shuffle(self, vector: __m256i, bits: usize) -> __m256i {
        let sources: [u32; 8] = std::array::from_fn(|part| (part ^ (bits * Self::PARTS)) as u32);
        // SAFETY: the CPU has AVX2.
        unsafe { _mm256_permutevar8x32_epi32(vector, cast(sources)) }
    }

    #[inline(always)]
    fn interleave(self, x: __m256i, y: __m256i) -> [__m256i; 2] {
        // SAFETY: the CPU has AVX2.
        unsafe {
            let [low, high] = W::unpack(x, y);
            [_mm256_permute2x128_si256::<0x20>(low, high), _mm256_permute2x128_si256::<0x31>(low, high)]
        }
    }
}
