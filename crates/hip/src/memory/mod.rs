//! Allocating, describing, copying and filling memory.

pub mod allocate;
pub mod boxes;
pub mod copy;
pub mod fill;
pub mod ipc;
pub mod location;
mod managed;
mod pointer;
pub mod symbol;
pub mod virtual_memory;
