//! The vector instructions of the quicksort, for 32-bit and 64-bit words.

use std::arch::x86_64::*;
use std::marker::PhantomData;

/// Operations on vectors of unsigned words. A value of this type proves that the CPU has them.
pub(super) trait Lanes: Copy {
    type Word: Copy + Ord + Default;
    type Vector: Copy;
    /// The number of words in a vector.
    const COUNT: usize;

    fn splat(self, word: Self::Word) -> Self::Vector;
    /// The first vector of `words`, which must fill it.
    fn load(self, words: &[Self::Word]) -> Self::Vector;
    /// The first vector of `words`, padded with the largest word.
    fn load_padded(self, words: &[Self::Word]) -> Self::Vector;
    /// Writes a whole vector, which must fit.
    fn store(self, vector: Self::Vector, words: &mut [Self::Word]);
    /// Writes as many lanes as fit.
    fn store_some(self, vector: Self::Vector, words: &mut [Self::Word]);
    /// A bit for each lane in which `x < y`.
    fn less(self, x: Self::Vector, y: Self::Vector) -> u32;
    /// The chosen lanes, moved to the front.
    fn compress(self, chosen: u32, vector: Self::Vector) -> Self::Vector;
    /// The lanewise minimum and maximum, changing places in the `reversed` lanes.
    fn order(self, x: Self::Vector, y: Self::Vector, reversed: u32) -> [Self::Vector; 2];
    /// Moves each lane `i` to `i ^ bits`.
    fn shuffle(self, vector: Self::Vector, bits: usize) -> Self::Vector;
    /// The lanes of `x` and `y` in turn.
    fn interleave(self, x: Self::Vector, y: Self::Vector) -> [Self::Vector; 2];
}

/// 512-bit vectors of `W`.
#[derive(Clone, Copy)]
pub(super) struct Avx512<W>(PhantomData<W>);

impl<W> Avx512<W> {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("popcnt")).then_some(Avx512(PhantomData))
    }

    /// Calls `run` from a function that may use AVX-512, so that what is inlined there does.
    pub fn enable<R>(self, run: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f")]
        fn enabled<R>(run: impl FnOnce() -> R) -> R {
            run()
        }
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe { enabled(run) }
    }
}

macro_rules! avx512 {
    ($word:ty, $count:literal, $splat:ident, $load:ident, $store:ident, $less:ident, $compress:ident, $min:ident,
     $max:ident, $masked_min:ident, $masked_max:ident, $permute:ident, $permute_two:ident) => {
        impl Avx512<$word> {
            #[inline(always)]
            fn indices(self, index: impl Fn(usize) -> usize) -> __m512i {
                self.load(&std::array::from_fn::<$word, $count, _>(|lane| index(lane) as $word))
            }
        }

        impl Lanes for Avx512<$word> {
            type Word = $word;
            type Vector = __m512i;
            const COUNT: usize = $count;

            #[inline(always)]
            fn splat(self, word: $word) -> __m512i {
                // SAFETY: `self` proves that the CPU has AVX-512.
                unsafe { $splat(word as _) }
            }

            #[inline(always)]
            fn load(self, words: &[$word]) -> __m512i {
                // SAFETY: the CPU has AVX-512, and the slice is one vector long.
                unsafe { _mm512_loadu_si512(words[..$count].as_ptr().cast()) }
            }

            #[inline(always)]
            fn load_padded(self, words: &[$word]) -> __m512i {
                let present = (1u32 << words.len().min($count)) - 1;
                // SAFETY: the CPU has AVX-512, and the mask keeps the load inside the slice.
                unsafe { $load(self.splat(<$word>::MAX), present as _, words.as_ptr().cast()) }
            }

            #[inline(always)]
            fn store(self, vector: __m512i, words: &mut [$word]) {
                // SAFETY: the CPU has AVX-512, and the slice is one vector long.
                unsafe { _mm512_storeu_si512(words[..$count].as_mut_ptr().cast(), vector) }
            }

            #[inline(always)]
            fn store_some(self, vector: __m512i, words: &mut [$word]) {
                let present = (1u32 << words.len().min($count)) - 1;
                // SAFETY: the CPU has AVX-512, and the mask keeps the store inside the slice.
                unsafe { $store(words.as_mut_ptr().cast(), present as _, vector) }
            }

            #[inline(always)]
            fn less(self, x: __m512i, y: __m512i) -> u32 {
                // SAFETY: the CPU has AVX-512.
                unsafe { $less(x, y).into() }
            }

            #[inline(always)]
            fn compress(self, chosen: u32, vector: __m512i) -> __m512i {
                // SAFETY: the CPU has AVX-512.
                unsafe { $compress(vector, chosen as _, vector) }
            }

            #[inline(always)]
            fn order(self, x: __m512i, y: __m512i, reversed: u32) -> [__m512i; 2] {
                // SAFETY: the CPU has AVX-512.
                unsafe { [$masked_max($min(x, y), reversed as _, x, y), $masked_min($max(x, y), reversed as _, x, y)] }
            }

            #[inline(always)]
            fn shuffle(self, vector: __m512i, bits: usize) -> __m512i {
                // SAFETY: the CPU has AVX-512.
                unsafe { $permute(self.indices(|lane| lane ^ bits), vector) }
            }

            #[inline(always)]
            fn interleave(self, x: __m512i, y: __m512i) -> [__m512i; 2] {
                let low = self.indices(|lane| lane / 2 + lane % 2 * $count);
                let high = self.indices(|lane| (lane + $count) / 2 + lane % 2 * $count);
                // SAFETY: the CPU has AVX-512.
                unsafe { [$permute_two(x, low, y), $permute_two(x, high, y)] }
            }
        }
    };
}

avx512! {
    u32, 16, _mm512_set1_epi32, _mm512_mask_loadu_epi32, _mm512_mask_storeu_epi32, _mm512_cmplt_epu32_mask,
    _mm512_mask_compress_epi32, _mm512_min_epu32, _mm512_max_epu32, _mm512_mask_min_epu32, _mm512_mask_max_epu32,
    _mm512_permutexvar_epi32, _mm512_permutex2var_epi32
}

avx512! {
    u64, 8, _mm512_set1_epi64, _mm512_mask_loadu_epi64, _mm512_mask_storeu_epi64, _mm512_cmplt_epu64_mask,
    _mm512_mask_compress_epi64, _mm512_min_epu64, _mm512_max_epu64, _mm512_mask_min_epu64, _mm512_mask_max_epu64,
    _mm512_permutexvar_epi64, _mm512_permutex2var_epi64
}
