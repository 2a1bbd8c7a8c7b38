//! Fences for write-combined memory, which is how the CPU maps VRAM.
//!
//! Rust's own fence is a locked instruction, which need not order loads from such memory.

use std::arch::x86_64::{_mm_mfence, _mm_sfence};

/// Sends this core's earlier stores on their way before any later one.
#[inline]
pub fn stores() {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { _mm_sfence() }
}

/// Like [`stores`], and no later load starts before them either.
#[inline]
pub fn stores_and_loads() {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { _mm_mfence() }
}
