//! The limits beyond which a call prints nothing, and returns -1 where it can.

/// Bytes of format and arguments in one hostcall message.
pub const MESSAGE_SIZE: usize = 16 << 20;
/// Bytes in all unfinished messages together.
pub const PENDING_SIZE: usize = 256 << 20;
/// Unfinished messages: above one for each lane that eight large GPUs can keep resident.
pub const PENDING_MESSAGES: usize = 8 << 20;
/// Bytes of text from one call, and so also any width or precision.
pub const TEXT_SIZE: usize = 16 << 20;
