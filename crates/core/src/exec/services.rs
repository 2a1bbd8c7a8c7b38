//! Providing what a kernel needs of the host and the runtime.

use queue::Queue;

use super::Runner;
use crate::error::Result;
use crate::module::{Needs, Services};

impl Runner {
    /// Those of `needs` that all launches on `queue` share, ready for the runner's next work.
    #[inline]
    pub(crate) fn services(&self, queue: &Queue, needs: Needs) -> Result<Services> {
        Ok(Services {
            hostcall: if needs.hostcall { self.device.hostcall_buffer(queue)? } else { 0 },
            heap: if needs.heap { self.heap()? } else { 0 },
            queue: if needs.queue { queue.address() } else { 0 },
            ..Services::default()
        })
    }
}
