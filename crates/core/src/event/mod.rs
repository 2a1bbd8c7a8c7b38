//! Events: points in a stream that the host, other streams, futures and other processes wait for.

mod future;
mod handle;
mod page;
mod presence;
mod record;
mod segment;
mod shared;
mod time;

pub use future::EventFuture;
pub use handle::{Event, EventOptions};
pub(crate) use record::Captured;
pub use record::Record;
