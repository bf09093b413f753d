//! Unsigned words that are ordered as the elements are.

use bytemuck::Pod;
use tracelift_ir::DType;

use super::words::Word;

/// The bits of an element.
pub(super) trait Bits: Pod + Sync {
    type Word: Word;

    /// The same bits at the top of a word.
    fn raised(self) -> Self::Word;
}

macro_rules! bits {
    ($($bits:ty: $word:ty),*) => {$(
        impl Bits for $bits {
            type Word = $word;

            #[inline(always)]
            fn raised(self) -> $word {
                <$word>::from(self) << (<$word>::BITS - <$bits>::BITS)
            }
        }
    )*};
}

bits!(u8: u32, u16: u32, u32: u32, u64: u64);

/// How the elements of a real type are to be ordered.
#[derive(Clone, Copy)]
pub(super) struct Order {
    pub dtype: DType,
    pub descending: bool,
    /// As for [`Keys::total`].
    pub total: bool,
}

impl Order {
    pub fn keys<W: Word>(self) -> Keys<W> {
        let keys = Keys::new(self.dtype, self.descending);
        if self.total { keys.total() } else { keys }
    }
}

/// Maps real elements to keys and back, without branches. An element is given as its bits, at the top of a word.
#[derive(Clone, Copy)]
pub(super) struct Keys<W> {
    /// The top bit.
    sign: W,
    /// The bits that are flipped in every element.
    flipped: W,
    /// The bits that are also flipped in a negative one. A float's magnitude grows as it falls.
    flipped_if_negative: W,
    /// The magnitude above which an element is NaN. No integer's is.
    infinity: W,
    /// The bits of -0, which for an integer are those of 0.
    negative_zero: W,
}

impl<W: Word> Keys<W> {
    /// The keys for `dtype`, or for each part of it if it is complex.
    pub fn new(dtype: DType, descending: bool) -> Self {
        let top = |bits: u64| W::truncate(bits >> (64 - 8 * size_of::<W>()));
        let infinity = match dtype.real() {
            DType::F16 => Some(top(0x7c << 56)),
            DType::BF16 | DType::F32 => Some(top(0x7f8 << 52)),
            DType::F64 => Some(top(0x7ff << 52)),
            _ => None,
        };
        let (none, sign) = (W::zeroed(), top(1 << 63));
        let flipped = if dtype.is_signed() || dtype.is_inexact() { sign } else { none };
        let flipped = if descending { !flipped } else { flipped };
        match infinity {
            Some(infinity) => Keys { sign, flipped, flipped_if_negative: !sign, infinity, negative_zero: sign },
            None => Keys { sign, flipped, flipped_if_negative: none, infinity: !none, negative_zero: none },
        }
    }

    /// The same order, but with each zero and each NaN apart, on the side of its sign.
    pub fn total(self) -> Self {
        Keys { infinity: !W::zeroed(), negative_zero: W::zeroed(), ..self }
    }

    /// The key of an element. The two zeros share a key, and so do all NaNs.
    #[inline]
    pub fn encode(self, bits: W) -> W {
        self.flip_negative(self.canonical(bits)) ^ self.flipped
    }

    /// Fills `keys` from `elements`, and says whether a zero's sign or a NaN's bits were lost.
    #[inline(always)]
    pub fn encode_all(self, elements: &[W], keys: &mut [W]) -> bool {
        let mut lost = W::zeroed();
        for (key, &bits) in keys.iter_mut().zip(elements) {
            *key = self.encode(bits);
            lost = lost | (bits ^ self.canonical(bits));
        }
        lost != W::zeroed()
    }

    /// Replaces keys by their canonical elements.
    #[inline(always)]
    pub fn decode_all(self, keys: &mut [W]) {
        for key in keys {
            *key = self.flip_negative(*key ^ self.flipped);
        }
    }

    /// Gives the zeros and the NaNs among sorted floats their own bits back, in the order that `elements` had them.
    pub fn restore(self, elements: &[W], sorted: &mut [W]) {
        for canonical in [W::zeroed(), !self.sign] {
            let start = sorted.partition_point(|&bits| self.encode(bits) < self.encode(canonical));
            let originals = elements.iter().filter(|&&bits| self.canonical(bits) == canonical);
            sorted[start..].iter_mut().zip(originals).for_each(|(slot, &bits)| *slot = bits);
        }
    }

    /// The element that stands for all that are equal to this one in a sort.
    #[inline]
    fn canonical(self, bits: W) -> W {
        let number = if bits == self.negative_zero { W::zeroed() } else { bits };
        if bits & !self.sign > self.infinity { !self.sign } else { number }
    }

    #[inline]
    fn flip_negative(self, bits: W) -> W {
        bits ^ if bits >= self.sign { self.flipped_if_negative } else { W::zeroed() }
    }
}
