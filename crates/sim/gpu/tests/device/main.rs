//! The device driven directly, with packets that ROCr seldom or never sends.

mod aql;
mod bench;
mod memory;
mod sdma;
