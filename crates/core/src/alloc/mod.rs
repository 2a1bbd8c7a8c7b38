//! Device memory: plain allocations, stream-ordered pools, and the memory of graphs.
//!
//! Pools and graphs take *segments* from the driver, and one allocator, the [`Arena`](arena::Arena),
//! divides those into the program's *allocations*. What it has to know of the order of work is a
//! [`Stamp`] on each free and a [`Horizon`] for each request.

mod arena;
mod arguments;
mod graph;
mod plain;
mod pool;
mod room;
mod stamp;
mod vacancies;

pub(crate) use arguments::ArgumentStore;
pub(crate) use graph::{Addresses, MemoryPlan};
pub use graph::{Allocation, GraphMemoryUsage};
pub use plain::Placement;
pub(crate) use plain::{IMAGE_TAG, Leaving, Listed};
pub(crate) use pool::take_back;
pub use pool::{Gauge, Pool, PoolOptions, PoolUsage};
pub(crate) use room::settle;
pub(crate) use stamp::{Freed, Horizon, Line, Stamp};
