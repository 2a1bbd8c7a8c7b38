//! The host processor: its vector instructions and its floating-point environment.

use std::arch::asm;

/// The widest vector instructions that lane loops may use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Simd {
    /// Only ever set after detection.
    avx2: bool,
}

impl Simd {
    pub const BASELINE: Self = Self { avx2: false };

    pub fn detect() -> Self {
        let avx2 = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        Self { avx2 }
    }

    /// Calls `work`, which must be `#[inline(always)]`, compiled for these instructions. What it
    /// writes goes in `state`, so that the compiler knows that nothing else points there.
    #[inline(always)]
    pub fn run<S: ?Sized, R>(self, state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2<S: ?Sized, R>(state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
            work(state)
        }
        #[inline(never)]
        fn baseline<S: ?Sized, R>(state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
            work(state)
        }
        // SAFETY: `detect` found each of the features.
        if self.avx2 { unsafe { avx2(state, work) } } else { baseline(state, work) }
    }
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
