//! The host processor: its vector instructions and its floating-point environment.

use std::arch::asm;
use std::arch::x86_64::*;

use crate::Width;
use crate::float::Half;

/// How loops over a wave run: the widest vector instructions that they may use, and their length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Simd {
    // Only ever set after detection.
    avx2: bool,
    avx512: bool,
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

    /// Calls `work`, which must be `#[inline(always)]`, compiled for these instructions. What it
    /// writes goes in `state`, so that the compiler knows that nothing else points there.
    #[inline(always)]
    pub fn run<S: ?Sized, R>(self, state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2<S: ?Sized, R>(state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
            work(state)
        }
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
        fn avx512<S: ?Sized, R>(state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
            work(state)
        }
        #[inline(never)]
        fn baseline<S: ?Sized, R>(state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
            work(state)
        }
        match self {
            // SAFETY: `detect` found each of the features.
            Self { avx512: true, .. } => unsafe { avx512(state, work) },
            // SAFETY: `detect` found each of the features.
            Self { avx2: true, .. } => unsafe { avx2(state, work) },
            _ => baseline(state, work),
        }
    }

    /// Converts the f16 in each value's low half to f32.
    #[inline(always)]
    pub fn widen_halves(self, values: &mut [u32; 64]) {
        let values = &mut values[..self.width.lanes()];
        if !self.avx2 {
            return convert(values, |bits| (Half::from_bits(bits as u16).0 as f32).to_bits());
        }
        for eight in values.as_chunks_mut::<8>().0 {
            let eight = eight.as_mut_ptr();
            // SAFETY: `detect` found AVX2 and F16C; all accesses are to the eight values.
            unsafe {
                let low =
                    _mm256_and_si256(_mm256_loadu_si256(eight.cast()), _mm256_set1_epi32(0xffff));
                let halves =
                    _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
                _mm256_storeu_ps(eight.cast(), _mm256_cvtph_ps(halves));
            }
        }
    }

    /// Rounds each f32 to f16, in the current direction.
    #[inline(always)]
    pub fn narrow_to_halves(self, values: &mut [u32; 64]) {
        let values = &mut values[..self.width.lanes()];
        if !self.avx2 {
            return convert(values, |bits| Half(f32::from_bits(bits).into()).to_bits().into());
        }
        for eight in values.as_chunks_mut::<8>().0 {
            let eight = eight.as_mut_ptr();
            // SAFETY: `detect` found AVX2 and F16C; both accesses are to the eight values.
            unsafe {
                let halves =
                    _mm256_cvtps_ph(_mm256_loadu_ps(eight.cast()), _MM_FROUND_CUR_DIRECTION);
                _mm256_storeu_si256(eight.cast(), _mm256_cvtepu16_epi32(halves));
            }
        }
    }
}

#[inline(never)]
fn convert(values: &mut [u32], one: fn(u32) -> u32) {
    values.iter_mut().for_each(|value| *value = one(*value));
}

/// Gathers 32 values, each 0 or 1, into a mask. Compilers do not vectorise this.
#[inline(always)]
pub(crate) fn low_bits(values: &[u32; 32]) -> u32 {
    let mut mask = 0;
    for (index, sixteen) in values.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86-64 has SSE2, and the four loads stay within the sixteen values.
        let bits = unsafe {
            let four = |first: usize| _mm_loadu_si128(sixteen[first..].as_ptr().cast());
            let eight = |first: usize| _mm_packs_epi32(four(first), four(first + 4));
            _mm_movemask_epi8(_mm_slli_epi16(_mm_packs_epi16(eight(0), eight(8)), 7))
        };
        mask |= u32::from(bits as u16) << (16 * index);
    }
    mask
}

/// Holds the thread's floating-point unit to IEEE arithmetic with one rounding direction. Threads
/// inherit the program's settings, and a program built for fast math flushes denormals.
pub(crate) struct FloatEnvironment {
    restore: Option<u32>,
}

impl FloatEnvironment {
    /// `rounding` is in the GPU's numbering: to nearest, up, down, towards zero. The compiler does
    /// not know of the change, so the arithmetic must be behind a call that it cannot see through.
    pub fn enter(rounding: u32) -> Self {
        const EXCEPTIONS_MASKED: u32 = 0x1f80;
        const STICKY_FLAGS: u32 = 0x3f;
        let wanted = EXCEPTIONS_MASKED | [0, 2, 1, 3][rounding as usize & 3] << 13;
        let mut current = 0_u32;
        // SAFETY: stores four bytes to `current`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut current, options(nostack)) };
        let differs = current & !STICKY_FLAGS != wanted;
        if differs {
            set_control(wanted);
        }
        Self { restore: differs.then_some(current) }
    }
}

impl Drop for FloatEnvironment {
    fn drop(&mut self) {
        if let Some(control) = self.restore {
            set_control(control);
        }
    }
}

fn set_control(control: u32) {
    // SAFETY: the value was read from the register or has no reserved bit set.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const control, options(nostack)) };
}
