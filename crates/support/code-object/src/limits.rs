//! The limits beyond which input is refused. All lie well above what real libraries need.

/// Bytes in an image or a code object, and in a compressed bundle once decompressed.
pub const IMAGE_SIZE: u64 = 8 << 30;
/// Bytes of arguments to one kernel.
pub const KERNARG_SIZE: u64 = 1 << 20;
/// Bytes that a code object occupies once loaded, zero-initialised variables included.
pub(crate) const LOADED_SIZE: u64 = 64 << 30;
pub(crate) const BUNDLE_ENTRIES: u64 = 4096;
pub(crate) const BUNDLE_ID_SIZE: u64 = 1024;
/// Levels of nesting in kernel metadata, of which compilers use five.
pub(crate) const METADATA_DEPTH: usize = 32;
