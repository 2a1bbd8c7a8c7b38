//! Raw declarations of AMD's code object manager (`libamd_comgr`), the compiler as a library.
//!
//! Nothing is linked: [`Api`] is a table of functions filled at run time. The declarations are
//! generated from comgr 2's header by `generate.sh`. They hold for comgr 3 too, except for the
//! numbers of actions and languages, which are in [`v3`]. Ownership is left to `rocdev-compiler`.

#[allow(missing_docs, nonstandard_style, clippy::all, clippy::undocumented_unsafe_blocks)]
mod bindings;

/// The constants that comgr 3 has renumbered.
#[allow(missing_docs, nonstandard_style)]
pub mod v3;

pub use bindings::*;

/// ROCm has the first up to 6.3, and the second from 6.4.
pub const SONAMES: [&str; 2] = ["libamd_comgr.so.2", "libamd_comgr.so.3"];
