//! Allocating, describing, copying and filling memory.

mod allocate;
pub mod boxes;
pub mod copy;
pub mod fill;
mod managed;
mod pointer;
pub mod symbol;
