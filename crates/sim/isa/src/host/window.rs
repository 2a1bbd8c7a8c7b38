//! Moving data between registers and memory by permuting whole vectors, where the host has AVX-512.

use std::arch::x86_64::*;
use std::array::from_fn;

use super::Simd;
use super::simd::blend;
use crate::lanes::{LANES, Lanes};

/// The lanes in one of the host's widest vectors.
pub(crate) const GROUP: usize = 16;
const VECTOR_BYTES: u32 = 64;

impl Simd {
    /// Loads `SIZE` bytes for each of `lanes` in one group, if they lie between those of the first and
    /// the last, within four vectors. Returns whether they do. `lanes` is not empty.
    ///
    /// # Safety
    /// The bytes at each of those lanes' offsets from `start` are valid for reading. Those between them
    /// are then in the same pages.
    #[inline(always)]
    pub unsafe fn load_window<const SIZE: usize>(
        self,
        start: *const u8,
        offsets: &Lanes,
        (group, lanes): (usize, u16),
        data: &mut [Lanes],
    ) -> bool {
        let offsets = &offsets.as_chunks::<GROUP>().0[group % 4];
        let [first, last] = [lanes.trailing_zeros(), 15 - lanes.leading_zeros()];
        let (first, last) = (offsets[first as usize % GROUP], offsets[last as usize % GROUP]);
        let reach = last.wrapping_sub(first);
        if !self.avx512 || reach > 4 * VECTOR_BYTES - SIZE as u32 {
            return false;
        }
        // SAFETY: `detect` found AVX-512, and the loads are masked to the bytes from first to last.
        unsafe {
            let places =
                _mm512_sub_epi32(bytemuck::cast(*offsets), _mm512_set1_epi32(first as i32));
            let beyond = _mm512_cmpgt_epu32_mask(places, _mm512_set1_epi32(reach as i32));
            let straddling =
                _mm512_test_epi32_mask(places, _mm512_set1_epi32(SIZE.min(4) as i32 - 1));
            if (beyond | straddling) & lanes != 0 {
                return false;
            }
            let (window, bytes) = (start.add(first as usize), reach + SIZE as u32);
            let (start, is_short) = (vector(window, bytes, 0), bytes <= 2 * VECTOR_BYTES);
            let near =
                [start, if bytes <= VECTOR_BYTES { start } else { vector(window, bytes, 1) }];
            let far =
                if is_short { near } else { [vector(window, bytes, 2), vector(window, bytes, 3)] };
            for (word, data) in data[..SIZE.div_ceil(4)].iter_mut().enumerate() {
                let at =
                    _mm512_add_epi32(_mm512_srli_epi32(places, 2), _mm512_set1_epi32(word as i32));
                let mut values = _mm512_permutex2var_epi32(near[0], at, near[1]);
                if !is_short {
                    let is_far = _mm512_test_epi32_mask(at, _mm512_set1_epi32(2 * GROUP as i32));
                    values = blend(is_far, values, _mm512_permutex2var_epi32(far[0], at, far[1]));
                }
                if SIZE < 4 {
                    let shifts =
                        _mm512_and_si512(_mm512_slli_epi32(places, 3), _mm512_set1_epi32(24));
                    let bits = _mm512_set1_epi32(if SIZE == 1 { 0xff } else { 0xffff });
                    values = _mm512_and_si512(_mm512_srlv_epi32(values, shifts), bits);
                }
                let target = &mut data.as_chunks_mut::<GROUP>().0[group % 4];
                *target = bytemuck::cast(blend(lanes, bytemuck::cast(*target), values));
            }
        }
        true
    }

    /// Puts each lane's two or four words side by side. Returns whether it can.
    #[inline(always)]
    pub fn interleave<const SIZE: usize>(
        self,
        words: &[Lanes],
        packed: &mut [[u8; SIZE]; LANES],
    ) -> bool {
        if !self.avx512 || !matches!(SIZE, 8 | 16) {
            return false;
        }
        let packed = packed.as_flattened_mut().as_chunks_mut::<64>().0;
        for group in 0..LANES / GROUP {
            let word = |index: usize| -> __m512i {
                bytemuck::cast(words[index % (SIZE / 4)].as_chunks::<GROUP>().0[group])
            };
            // SAFETY: `detect` found AVX-512.
            let vectors = unsafe {
                match SIZE {
                    8 => [zip(word(0), word(1)); 2],
                    _ => {
                        let ([a, b], [c, d]) = (zip(word(0), word(2)), zip(word(1), word(3)));
                        [zip(a, c), zip(b, d)]
                    }
                }
            };
            for index in 0..SIZE / 4 {
                packed[group * SIZE / 4 + index] = bytemuck::cast(vectors[index / 2][index % 2]);
            }
        }
        true
    }

    /// The reverse.
    #[inline(always)]
    pub fn deinterleave<const SIZE: usize>(
        self,
        packed: &[[u8; SIZE]; LANES],
        words: &mut [Lanes; 4],
    ) -> bool {
        if !self.avx512 || !matches!(SIZE, 8 | 16) {
            return false;
        }
        let packed = packed.as_flattened().as_chunks::<64>().0;
        for group in 0..LANES / GROUP {
            let vector = |index: usize| -> __m512i {
                bytemuck::cast(packed[group * SIZE / 4 + index % (SIZE / 4)])
            };
            // SAFETY: `detect` found AVX-512.
            let vectors = unsafe {
                let [a, b] = unzip(vector(0), vector(1));
                match SIZE {
                    8 => [a, b, a, b],
                    _ => {
                        let [c, d] = unzip(vector(2), vector(3));
                        let ([first, third], [second, fourth]) = (unzip(a, c), unzip(b, d));
                        [first, second, third, fourth]
                    }
                }
            };
            for index in 0..SIZE / 4 {
                words[index].as_chunks_mut::<GROUP>().0[group] = bytemuck::cast(vectors[index]);
            }
        }
        true
    }
}

/// The words of `a` and `b` in turns.
///
/// # Safety
/// The host has AVX-512.
#[inline(always)]
unsafe fn zip(a: __m512i, b: __m512i) -> [__m512i; 2] {
    let order =
        |first: usize| -> [u32; GROUP] { from_fn(|at| (first + at / 2 + at % 2 * GROUP) as u32) };
    // SAFETY: promised by the caller.
    unsafe {
        [
            _mm512_permutex2var_epi32(a, bytemuck::cast(order(0)), b),
            _mm512_permutex2var_epi32(a, bytemuck::cast(order(GROUP / 2)), b),
        ]
    }
}

/// The even words of both, and the odd ones.
///
/// # Safety
/// The host has AVX-512.
#[inline(always)]
unsafe fn unzip(a: __m512i, b: __m512i) -> [__m512i; 2] {
    let order = |first: usize| -> [u32; GROUP] { from_fn(|at| (first + 2 * at) as u32) };
    // SAFETY: promised by the caller.
    unsafe {
        [
            _mm512_permutex2var_epi32(a, bytemuck::cast(order(0)), b),
            _mm512_permutex2var_epi32(a, bytemuck::cast(order(1)), b),
        ]
    }
}

/// One vector of a window, with zeros past its `bytes`.
///
/// # Safety
/// The host has AVX-512, and the window's bytes are valid for reading.
#[inline(always)]
unsafe fn vector(window: *const u8, bytes: u32, index: u32) -> __m512i {
    let skipped = index * VECTOR_BYTES;
    // SAFETY: promised by the caller.
    unsafe {
        let mask = _bzhi_u64(u64::MAX, bytes.saturating_sub(skipped).min(VECTOR_BYTES));
        _mm512_maskz_loadu_epi8(mask, window.wrapping_add(skipped as usize).cast())
    }
}
