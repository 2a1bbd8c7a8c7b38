//! The host's floating-point environment.

use std::arch::asm;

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
