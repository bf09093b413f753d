//! 512-bit lanes.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use super::Lanes;

/// 512-bit vectors of `W`.
#[derive(Clone, Copy)]
pub struct Avx512<W>(PhantomData<W>);

impl<W> Avx512<W> {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("popcnt")).then_some(Avx512(PhantomData))
    }
}

macro_rules! avx512 {
    ($word:ty, $count:literal, $splat:ident, $load:ident, $store:ident, $less:ident, $compress:ident, $min:ident,
     $max:ident, $masked_min:ident, $masked_max:ident, $permute:ident, $permute_two:ident, $blend:ident) => {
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
            fn enable<R>(self, run: impl FnOnce() -> R) -> R {
                #[target_feature(enable = "avx512f,popcnt")]
                fn enabled<R>(run: impl FnOnce() -> R) -> R {
                    run()
                }
                // SAFETY: `self` proves that the CPU has the features.
                unsafe { enabled(run) }
            }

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
            fn store_parted(self, vector: __m512i, is_high: u32, room: &mut [$word]) {
                let highs = room.len() - is_high.count_ones() as usize;
                // SAFETY: the CPU has AVX-512, and the slice is one vector long.
                let high = unsafe {
                    _mm512_storeu_si512(room[..$count].as_mut_ptr().cast(), $compress(vector, !is_high as _, vector));
                    $compress(vector, is_high as _, vector)
                };
                self.store_some(high, &mut room[highs..]);
            }

            #[inline(always)]
            fn compress(self, vector: __m512i, is_kept: u32) -> __m512i {
                // SAFETY: the CPU has AVX-512.
                unsafe { $compress(vector, is_kept as _, vector) }
            }

            #[inline(always)]
            fn order(self, x: __m512i, y: __m512i, reversed: u32) -> [__m512i; 2] {
                // SAFETY: the CPU has AVX-512.
                unsafe { [$masked_max($min(x, y), reversed as _, x, y), $masked_min($max(x, y), reversed as _, x, y)] }
            }

            #[inline(always)]
            fn order_tagged(self, [x, y]: [__m512i; 2], [i, j]: [__m512i; 2]) -> [[__m512i; 2]; 2] {
                // SAFETY: the CPU has AVX-512.
                unsafe {
                    let swaps = $less(y, x) | (!$less(x, y) & $less(j, i));
                    [[$min(x, y), $max(x, y)], [$blend(swaps, i, j), $blend(swaps, j, i)]]
                }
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
    _mm512_permutexvar_epi32, _mm512_permutex2var_epi32, _mm512_mask_blend_epi32
}

avx512! {
    u64, 8, _mm512_set1_epi64, _mm512_mask_loadu_epi64, _mm512_mask_storeu_epi64, _mm512_cmplt_epu64_mask,
    _mm512_mask_compress_epi64, _mm512_min_epu64, _mm512_max_epu64, _mm512_mask_min_epu64, _mm512_mask_max_epu64,
    _mm512_permutexvar_epi64, _mm512_permutex2var_epi64, _mm512_mask_blend_epi64
}
