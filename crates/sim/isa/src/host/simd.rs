//! The host's vector instructions, and what compilers do not find them for.

use std::arch::asm;
use std::arch::x86_64::*;

use crate::Width;
use crate::float::Half;
use crate::lanes::{HALF, HalfRegister, LANES, Lanes, join, merge_half};

/// How loops over a wave run: the widest vector instructions that they may use, and their length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Simd {
    // Only ever set after detection.
    avx2: bool,
    pub(super) avx512: bool,
    pub width: Width,
}

impl Simd {
    pub const BASELINE: Self = Self { avx2: false, avx512: false, width: Width::Wave64 };

    pub fn detect() -> Self {
        let avx2 = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        let avx512 = avx2
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        Self { avx2, avx512, ..Self::BASELINE }
    }

    /// For code that is not compiled for the host's instructions.
    #[inline(always)]
    pub fn plain(self) -> Self {
        Self { width: self.width, ..Self::BASELINE }
    }

    /// Calls `work`, which must be `#[inline(always)]`, compiled for these instructions. What it
    /// writes goes in `state`, so that the compiler knows that nothing else points there.
    #[inline(always)]
    pub fn run<S: ?Sized, R>(self, state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
        self.run_knowing(
            state,
            #[inline(always)]
            |_, state| work(state),
        )
    }

    /// The same, but `work` gets a copy of `self` whose kind of instructions is a constant.
    #[inline(always)]
    pub fn run_knowing<S: ?Sized, R>(
        self,
        state: &mut S,
        work: impl FnOnce(Self, &mut S) -> R,
    ) -> R {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2<S: ?Sized, R>(
            width: Width,
            state: &mut S,
            work: impl FnOnce(Simd, &mut S) -> R,
        ) -> R {
            work(Simd { avx2: true, avx512: false, width }, state)
        }
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
        fn avx512<S: ?Sized, R>(
            width: Width,
            state: &mut S,
            work: impl FnOnce(Simd, &mut S) -> R,
        ) -> R {
            work(Simd { avx2: true, avx512: true, width }, state)
        }
        #[inline(never)]
        fn baseline<S: ?Sized, R>(
            width: Width,
            state: &mut S,
            work: impl FnOnce(Simd, &mut S) -> R,
        ) -> R {
            work(Simd { width, ..Simd::BASELINE }, state)
        }
        match self {
            // SAFETY: `detect` found each of the features.
            Self { avx512: true, .. } => unsafe { avx512(self.width, state, work) },
            // SAFETY: `detect` found each of the features.
            Self { avx2: true, .. } => unsafe { avx2(self.width, state, work) },
            _ => baseline(self.width, state, work),
        }
    }

    /// By way of the host's vectors, which the compiler would otherwise take apart.
    #[inline(always)]
    pub fn copy(self, values: &HalfRegister) -> HalfRegister {
        if self.avx512 { bytemuck::cast(vectors(values)) } else { *values }
    }

    #[inline(always)]
    pub fn repeat(self, value: u32) -> HalfRegister {
        if !self.avx512 {
            return [value; HALF];
        }
        // SAFETY: `detect` found AVX-512.
        bytemuck::cast([unsafe { _mm512_set1_epi32(value as i32) }; 2])
    }

    /// Each value moved down by `shift`, cut to `bits`, and in exclusive or with `flip`.
    #[inline(always)]
    pub fn extract(self, values: &HalfRegister, shift: u32, bits: u32, flip: u32) -> HalfRegister {
        let mut values = *values;
        if !self.avx512 {
            values.iter_mut().for_each(|value| *value = value.wrapping_shr(shift) & bits ^ flip);
            return values;
        }
        // SAFETY: `detect` found AVX-512.
        update(
            &mut values,
            #[inline(always)]
            |it| unsafe {
                let moved = _mm512_srlv_epi32(it, _mm512_set1_epi32(shift as i32));
                let cut = _mm512_and_si512(moved, _mm512_set1_epi32(bits as i32));
                _mm512_xor_si512(cut, _mm512_set1_epi32(flip as i32))
            },
        );
        values
    }

    /// Each value moved up by `shift`, beside the `kept` bits of the old one.
    #[inline(always)]
    pub fn insert(
        self,
        values: &HalfRegister,
        shift: u32,
        old: &HalfRegister,
        kept: u32,
    ) -> HalfRegister {
        if !self.avx512 {
            return std::array::from_fn(|lane| values[lane].wrapping_shl(shift) | old[lane] & kept);
        }
        let ([a, b], [old_a, old_b]) = (vectors(values), vectors(old));
        // SAFETY: `detect` found AVX-512.
        unsafe {
            let (shift, kept) = (_mm512_set1_epi32(shift as i32), _mm512_set1_epi32(kept as i32));
            bytemuck::cast([
                _mm512_or_si512(_mm512_sllv_epi32(a, shift), _mm512_and_si512(old_a, kept)),
                _mm512_or_si512(_mm512_sllv_epi32(b, shift), _mm512_and_si512(old_b, kept)),
            ])
        }
    }

    /// Each bit of `mask` as a value.
    #[inline(always)]
    pub fn spread(self, mask: u32) -> HalfRegister {
        if !self.avx512 {
            return std::array::from_fn(|lane| mask >> lane & 1);
        }
        // SAFETY: `detect` found AVX-512.
        unsafe {
            bytemuck::cast([
                _mm512_maskz_set1_epi32(mask as u16, 1),
                _mm512_maskz_set1_epi32((mask >> 16) as u16, 1),
            ])
        }
    }

    /// Copies the values of `mask`.
    #[inline(always)]
    pub fn merge(self, to: &mut HalfRegister, from: &HalfRegister, mask: u32) {
        if !self.avx512 {
            return merge_half(to, from, mask);
        }
        let ([a, b], [old_a, old_b]) = (vectors(from), vectors(to));
        // SAFETY: `detect` found AVX-512.
        *to = unsafe {
            bytemuck::cast([blend(mask as u16, old_a, a), blend((mask >> 16) as u16, old_b, b)])
        };
    }

    /// The same for a whole register.
    #[inline(always)]
    pub fn merge_all(self, to: &mut Lanes, from: &Lanes, mask: u64) {
        if mask == self.width.all() {
            return to.copy(self.width, from);
        }
        self.merge(to.half_mut(0), from.half(0), mask as u32);
        self.merge(to.half_mut(1), from.half(1), (mask >> HALF) as u32);
    }

    /// Converts the f16 in each value's low half to f32.
    #[inline(always)]
    pub fn widen_halves(self, values: &mut HalfRegister) {
        if self.avx512 {
            // SAFETY: `detect` found AVX-512.
            return update(
                values,
                #[inline(always)]
                |it| unsafe { _mm512_cvtph_ps(_mm512_cvtepi32_epi16(it)) },
            );
        }
        if !self.avx2 {
            return convert(values, |bits| (Half::from_bits(bits as u16).0 as f32).to_bits());
        }
        // SAFETY: `detect` found AVX2 and F16C.
        update(
            values,
            #[inline(always)]
            |eight| unsafe {
                let low = _mm256_and_si256(eight, _mm256_set1_epi32(0xffff));
                _mm256_cvtph_ps(_mm_packus_epi32(
                    _mm256_castsi256_si128(low),
                    _mm256_extracti128_si256(low, 1),
                ))
            },
        );
    }

    /// Rounds each f32 to f16, in the current direction.
    #[inline(always)]
    pub fn narrow_to_halves(self, values: &mut HalfRegister) {
        if self.avx512 {
            // SAFETY: `detect` found AVX-512.
            return update(
                values,
                #[inline(always)]
                |it| unsafe {
                    _mm512_cvtepu16_epi32(_mm512_cvtps_ph(it, _MM_FROUND_CUR_DIRECTION))
                },
            );
        }
        if !self.avx2 {
            return convert(values, |bits| Half(f32::from_bits(bits).into()).to_bits().into());
        }
        // SAFETY: `detect` found AVX2 and F16C.
        update(
            values,
            #[inline(always)]
            |it| unsafe { _mm256_cvtepu16_epi32(_mm256_cvtps_ph(it, _MM_FROUND_CUR_DIRECTION)) },
        );
    }

    /// Gathers values, each with no bits or all, into a mask.
    #[inline(always)]
    pub fn top_bits(self, values: &HalfRegister) -> u32 {
        let mut mask = 0;
        for (index, sixteen) in values.as_chunks::<16>().0.iter().enumerate() {
            // SAFETY: every x86-64 has SSE2, `detect` found the rest, and the loads stay within the
            // sixteen values.
            let bits = unsafe {
                if self.avx512 {
                    _mm512_movepi32_mask(_mm512_loadu_si512(sixteen.as_ptr().cast()))
                } else {
                    let four = |first: usize| _mm_loadu_si128(sixteen[first..].as_ptr().cast());
                    let eight = |first: usize| _mm_packs_epi32(four(first), four(first + 4));
                    _mm_movemask_epi8(_mm_packs_epi16(eight(0), eight(8))) as u16
                }
            };
            mask |= u32::from(bits) << (16 * index);
        }
        mask
    }

    /// The same for a whole wave.
    #[inline(always)]
    pub fn mask_of(self, flags: &Lanes) -> u64 {
        let high = if self.width == Width::Wave64 { self.top_bits(flags.half(1)) } else { 0 };
        join(self.top_bits(flags.half(0)), high)
    }

    /// The lanes whose value, less `first`, is below `count`.
    #[inline(always)]
    pub fn lanes_within(self, values: &Lanes, first: u32, count: u32) -> u64 {
        if !self.avx512 {
            let mut flags = Lanes::default();
            flags.set_each(self.width, |lane| {
                u32::from(values[lane].wrapping_sub(first) < count).wrapping_neg()
            });
            return self.mask_of(&flags);
        }
        let mut mask = 0;
        for (group, values) in bytemuck::cast::<_, [__m512i; 4]>(values.0).into_iter().enumerate() {
            // SAFETY: `detect` found AVX-512.
            let bits = unsafe {
                let distances = _mm512_sub_epi32(values, _mm512_set1_epi32(first as i32));
                _mm512_cmplt_epu32_mask(distances, _mm512_set1_epi32(count as i32))
            };
            mask |= u64::from(bits) << (16 * group);
        }
        mask & self.width.all()
    }

    /// Replaces the number of a lane, in each lane, by that lane's value.
    #[inline(always)]
    pub fn look_up(self, numbers: &mut Lanes, values: &Lanes) {
        if !self.avx512 {
            return numbers.update(self.width, |lane| values[lane as usize % LANES]);
        }
        for half in self.width.halves() {
            // SAFETY: `detect` found AVX-512, and the loads stay within `values`.
            update(
                numbers.half_mut(half),
                #[inline(always)]
                |lanes| unsafe {
                    let sixteen = values.as_ptr().cast::<__m512i>();
                    let low = _mm512_permutex2var_epi32(*sixteen, lanes, *sixteen.add(1));
                    let high = _mm512_permutex2var_epi32(*sixteen.add(2), lanes, *sixteen.add(3));
                    _mm512_mask_blend_epi32(
                        _mm512_test_epi32_mask(lanes, _mm512_set1_epi32(32)),
                        low,
                        high,
                    )
                },
            );
        }
    }
}

#[inline(always)]
fn vectors(values: &HalfRegister) -> [__m512i; 2] {
    bytemuck::cast(*values)
}

/// In assembly, since the compiler would make a masked store of it, which is slow on AMD hosts.
#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn blend(mask: u16, old: __m512i, new: __m512i) -> __m512i {
    let blended;
    // SAFETY: it works on registers alone.
    unsafe {
        asm!(
            "vpblendmd {blended} {{{mask}}}, {old}, {new}",
            blended = lateout(zmm_reg) blended,
            mask = in(kreg) mask,
            old = in(zmm_reg) old,
            new = in(zmm_reg) new,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    blended
}

/// One of the host's vectors, for which any bits are a value.
trait Vector: Copy {}

impl Vector for __m256 {}
impl Vector for __m256i {}
impl Vector for __m512 {}
impl Vector for __m512i {}

/// Changes the values a vector at a time.
#[inline(always)]
fn update<From: Vector, To: Vector>(values: &mut HalfRegister, change: impl Fn(From) -> To) {
    const { assert!(size_of::<From>() == size_of::<To>()) };
    for chunk in values.chunks_exact_mut(size_of::<From>() / 4) {
        let chunk = chunk.as_mut_ptr();
        // SAFETY: the chunk is as large as either vector.
        unsafe { chunk.cast::<To>().write_unaligned(change(chunk.cast::<From>().read_unaligned())) }
    }
}

#[inline(never)]
fn convert(values: &mut HalfRegister, one: fn(u32) -> u32) {
    values.iter_mut().for_each(|value| *value = one(*value));
}
