//! The formats of memory instructions.

pub(super) mod gfx9;
pub(super) mod rdna;
