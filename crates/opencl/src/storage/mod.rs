//! Where the bytes of memory objects lie.
//!
//! With one device they are a [`Block`]. With several, each device that uses an object gets a block
//! of its own, one of the object's [`Replicas`]. A command then makes a [`Claim`] on the bytes that
//! it uses, which are copied to its device first unless they are there already.

mod block;
mod claim;
mod holding;
mod replicas;
mod spare;
mod staging;

pub use block::{Block, IN_VRAM, ON_HOST};
pub use claim::{Claim, with_claims};
pub use holding::Access;
pub use replicas::Replicas;
pub use staging::{Staging, staging};
