//! Stream-ordered allocation.
//!
//! A pool remembers, for each free range, the point in its stream at which it was freed. That stream
//! can have it again at once, and another only when it is sure to come later.
//!
//! Lock order: the list of hoards, one pool, then the memory map or a queue.

mod handle;
mod lend;
mod options;
mod shared;
mod stock;

pub use handle::Pool;
pub use options::{Gauge, PoolOptions, PoolUsage};
pub(crate) use shared::take_back;
