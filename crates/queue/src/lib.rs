//! The HSA queue pool, and the order of work on its queues.
//!
//! A [`QueuePool`] owns one GPU's hardware [`Queue`]s: a few shared ones for each priority, one
//! for each CU mask asked for, and the cooperative one. All are the same type, so each has its own
//! kernel argument ring, signals and hostcall buffer.
//!
//! A [`Strand`] is one in-order sequence of work on a queue, and is all that a stream needs: it owns
//! no memory and no signal. Its state lives under the queue's lock, so a launch takes exactly one.
//! Nobody waits for a GPU while holding that lock.
//!
//! Lock order: the pool, then one queue. Two queues are never locked together.

mod coherence;
mod context;
mod cu_mask;
mod error;
mod hardware;
mod hostcall;
mod kernarg;
mod line;
mod off_ring;
mod packet;
mod point;
mod pool;
mod queue;
mod ring;
mod run;
mod store;
mod strand;
mod traced;
mod writer;

use std::sync::atomic::AtomicU64;

pub use coherence::Coherence;
pub use context::{Context, Options};
pub use cu_mask::CuMask;
pub use error::{Error, Result};
pub use hostcall::{HostcallBuffer, Payload};
pub use hsa::Priority;
pub use kernarg::MAX_KERNARG_BYTES;
pub use line::{Line, OwnedLine, announce_device_done};
pub use packet::Dispatch;
pub use point::Point;
pub use pool::{Lease, QueuePool, Request};
pub use queue::{Completions, Queue};
pub use run::{Run, Staged};
pub use store::{ArgumentImage, ArgumentMemory};
pub use strand::{Backlog, Engine, Strand};
pub use writer::{Room, Writer};
