//! Host code that runs in stream order.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use queue::Engine;
use trace::{HostWork, Track};

use crate::{Device, Error, Result, Stream, WaitPolicy};

thread_local! {
    /// The device index and the stream id whose host function this thread is running.
    static RUNNING_FOR: Cell<Option<(usize, u64)>> = const { Cell::new(None) };
}

#[inline]
pub(crate) fn runs_for_device(device: Device) -> bool {
    RUNNING_FOR.get().is_some_and(|(index, _)| index == device.index())
}

#[inline]
pub(crate) fn runs_for_stream(stream: &Stream) -> bool {
    RUNNING_FOR.get().is_some_and(|(_, id)| id == stream.id())
}

impl Stream {
    /// Calls `function` on another thread once earlier work has finished, and holds later work back
    /// until it returns. If a GPU has faulted by then, it is called with that error.
    ///
    /// The function must not wait for this stream's later work. Nor should it wait for other
    /// streams of the device, which may share a hardware queue that it is holding up.
    pub fn run_on_host(&self, function: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        let (device, id) = (self.device(), self.id());
        let sequence = self.0.host_functions.get_or_init(Default::default);
        self.ordered(|lane| {
            lane.submit_off_ring(Engine::Other, [None, None], |after, done| {
                let (after, done) = (after.cloned(), done.clone());
                let traced = lane.track().map(Track::host_function);
                sequence.push(move || {
                    let waiter = &device.runtime().context.waiter;
                    let policy = match device.wait_policy() {
                        WaitPolicy::Active => WaitPolicy::Brief,
                        policy => policy,
                    };
                    let reached = waiter.wait(&after, policy).map_err(Error::from);
                    RUNNING_FOR.set(Some((device.index(), id)));
                    HostWork::run(traced, || {
                        _ = catch_unwind(AssertUnwindSafe(|| function(reached)))
                    });
                    RUNNING_FOR.set(None);
                    done.complete();
                })
            })
            .map(drop)
        })
    }
}
