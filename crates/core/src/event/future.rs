//! Awaiting an event, on any executor.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use queue::Completions;

use super::Event;
use super::record::Awaited;
use crate::error::Result;

/// Resolves when the record that an [`Event`] had, when it was awaited, is reached.
#[derive(Debug)]
#[must_use = "a future does nothing until it is polled"]
pub struct EventFuture {
    work: Result<Option<Awaited>>,
    /// Set once the reactor is waiting on the future's behalf.
    waker: Option<Arc<Mutex<Waker>>>,
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<()>> {
        let Some(awaited) = self.work.clone()? else { return Poll::Ready(Ok(())) };
        // Before looking, so that a completion in between wakes this task and not an earlier one.
        if let Some(waker) = &self.waker {
            waker.lock().clone_from(task.waker());
        }
        if awaited.is_reached()? {
            return Poll::Ready(Ok(()));
        }
        if self.waker.is_none() {
            let waker = self.waker.insert(Arc::new(Mutex::new(task.waker().clone()))).clone();
            // After a fault the task is woken too, and finds it when it polls.
            let wake = move |_| {
                let waker = waker.lock().clone();
                waker.wake();
            };
            awaited.device.runtime().after(Completions::from_iter(awaited.completion), wake)?;
        }
        Poll::Pending
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture { work: self.awaited(), waker: None }
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        (&self).into_future()
    }
}
