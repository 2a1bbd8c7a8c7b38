//! Tests in assembly language, for what compiled programs cannot show. Results of ordinary code are
//! compared with the host's by the `isa-*` programs of the end-to-end suite.

mod checking;
mod decoder;
mod float_atomics;
mod formats;
mod gfx942;
mod lanes;
#[cfg(feature = "library-tests")]
mod libraries;
mod llvm;
mod memory;
mod rdna;
mod refusals;
mod rig;
mod robustness;
mod scalar;
mod sweep;
mod texture;
mod vector;
mod waves;
