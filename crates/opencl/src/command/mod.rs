//! What every `clEnqueue...` call has in common.

pub mod order;

use opencl_sys::*;
use rocdev_core::Stream;

use crate::c::{Address, In, Out};
use crate::context::Context;
use crate::error::{Error, Result, require};
use crate::event::{self, Event, Outcome, Timing};
use crate::gate::{self, Ready};
use crate::handle::{Handle, Ref};
use crate::queue::{Lane, Order, Queue};
use crate::storage::{Claim, with_claims};
use crate::tracked::Used;

/// The array of events that a command waits for.
pub type Waits = In<Handle<Event>>;

/// A command that has yet to be given its work.
pub struct Command {
    pub queue: Ref<Queue>,
    kind: cl_command_type,
    waits: Vec<Ref<Event>>,
    /// Where the program wants an event, if it does.
    event: Option<Out<Address>>,
    blocking: bool,
    host: Host,
    claims: Vec<Claim>,
}

/// How a command involves the thread that submits it.
#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Not,
    /// It waits for the command's turn, and then has little to do.
    Briefly,
    /// It stays until the command has finished.
    Throughout,
}

impl Command {
    #[inline(always)]
    pub fn new(
        queue: Handle<Queue>,
        kind: cl_command_type,
        wait_count: cl_uint,
        waits: Waits,
        event: Out<Address>,
    ) -> Result<Self> {
        let (queue, event) = (queue.get()?, event.required().ok());
        let has_waits = wait_count > 0 || !waits.is_null();
        let waits = if has_waits { wait_list(&queue, wait_count, waits)? } else { Vec::new() };
        Ok(Self { queue, kind, waits, event, blocking: false, host: Host::Not, claims: Vec::new() })
    }

    /// A barrier for these events, with none of its own.
    fn barrier(queue: Ref<Queue>, waits: Vec<Ref<Event>>) -> Self {
        Self {
            queue,
            kind: CL_COMMAND_BARRIER,
            waits,
            event: None,
            blocking: false,
            host: Host::Not,
            claims: Vec::new(),
        }
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }

    #[inline]
    pub fn involving(self, host: Host) -> Self {
        Self { host, ..self }
    }

    pub fn claim(&mut self, claim: Claim) {
        self.claims.push(claim);
    }

    #[inline]
    pub fn expect_context(&self, context: &Ref<Context>) -> Result {
        require(self.queue.context == *context, Error::InvalidContext)
    }

    #[inline]
    fn order(&self) -> Order {
        let (in_order, is_barrier) = (self.queue.is_in_order(), self.kind == CL_COMMAND_BARRIER);
        let is_point = is_barrier || self.kind == CL_COMMAND_MARKER;
        Order {
            follows_earlier: in_order || is_point && self.waits.is_empty(),
            precedes_later: in_order || is_barrier,
        }
    }

    /// The lane to which this thread can submit it now, with no wait that the program has not
    /// asked for.
    #[inline(always)]
    pub fn ready_lane(&self) -> Option<&Lane> {
        let is_due = self.queue.backlog.lets_pass(self.order())
            && self.waits.iter().all(|it| it.outcome().is_some());
        let lane = is_due.then(|| self.queue.lanes.get(self.queue.choose_lane()))?;
        let is_free = match self.host {
            Host::Not => true,
            Host::Briefly => self.blocking || self.waits.is_empty() && lane.is_idle(),
            Host::Throughout => self.blocking,
        };
        is_free.then_some(lane)
    }

    /// Submits `work` now or, if the command is not ready, once it is.
    pub fn enqueue(self, work: impl FnOnce(&Lane) -> Result + Send + 'static) -> Result {
        if let Some(lane) = self.ready_lane() {
            return self.submit(lane, work);
        }
        let (event, order) = (Event::of_command(&self.queue, self.kind)?, self.order());
        let Self { queue, waits, event: wanted, blocking, host, claims, .. } = self;
        let ((earlier, submitted), held) = (queue.backlog.hold(order), event.clone());
        let pending: Vec<_> = waits.iter().filter(|it| it.outcome().is_none()).cloned().collect();
        let gates = earlier.iter().map(|gate| &**gate).chain(pending.iter().map(|it| &it.resolved));
        let owner = queue.clone();
        let submit = move |lane: usize, ready: &mut Ready| {
            let work = |lane: &Lane| with_claims(&claims, lane, work);
            let outcome = submit_observed(&queue, queue.lanes.get(lane), order, &waits, work);
            // Before the outcome shows, so that whoever sees it finds the queue clear too.
            queue.backlog.leave(order);
            // This fails only if no thread can be started for a callback, which has been logged.
            let _ = held
                .resolve(outcome.unwrap_or_else(|error| Outcome::Final(error as cl_int)), ready);
            submitted.open(ready);
        };
        gate::after(gates, move |ready| match (host, owner.choose_lane()) {
            (Host::Not, lane) => submit(lane, ready),
            (_, lane) => owner
                .lanes
                .get(lane)
                .attendant
                .push(move || Ready::run_after(|ready| submit(lane, ready))),
        });
        if blocking {
            event.wait()?;
        }
        wanted.map_or(Ok(()), |wanted| wanted.set(event.give()))
    }

    /// Like [`Self::enqueue`], for work that needs `objects` until it has finished.
    pub fn enqueue_using(
        self,
        objects: impl Used,
        work: impl FnOnce(&Lane) -> Result + Send + 'static,
    ) -> Result {
        self.enqueue(move |lane| {
            let outcome = work(lane);
            // Even if it has failed, since a part may have been submitted.
            objects.note_use(&lane.progress);
            outcome
        })
    }

    /// Submits the `work` of a command to its [ready lane](Self::ready_lane).
    #[inline(always)]
    pub fn submit(&self, lane: &Lane, work: impl FnOnce(&Lane) -> Result) -> Result {
        let is_plain = self.event.is_none() && self.waits.is_empty() && self.claims.is_empty();
        match is_plain && !self.blocking && self.queue.is_in_order() {
            true => work(lane),
            false => self.submit_in_full(lane, work),
        }
    }

    #[inline(never)]
    fn submit_in_full(&self, lane: &Lane, work: impl FnOnce(&Lane) -> Result) -> Result {
        let (queue, order) = (&self.queue, self.order());
        let work = |lane: &Lane| with_claims(&self.claims, lane, work);
        let Some(wanted) = self.event else {
            if follow(queue, lane, order, &self.waits)? {
                work(lane)?;
            } else if self.blocking {
                return Err(Error::FailedEventInWaitList);
            }
            return if self.blocking { Ok(lane.progress.synchronize()?) } else { Ok(()) };
        };
        let event = Event::of_command(&self.queue, self.kind)?;
        event.settle(submit_observed(queue, lane, order, &self.waits, work)?)?;
        if self.blocking {
            event.wait()?;
        }
        wanted.set(event.give())
    }
}

fn wait_list(queue: &Queue, count: cl_uint, waits: Waits) -> Result<Vec<Ref<Event>>> {
    let events = event::list(count, waits).map_err(|error| match error {
        Error::InvalidContext => error,
        _ => Error::InvalidEventWaitList,
    })?;
    require(queue.context == events[0].context, Error::InvalidContext).map(|()| events)
}

/// Makes `lane` wait for what a command follows, whose events have an outcome. Returns whether
/// none of them has failed.
#[inline]
fn follow(queue: &Queue, lane: &Lane, order: Order, waits: &[Ref<Event>]) -> Result<bool> {
    for event in waits {
        match event.wait_for_outcome() {
            Outcome::Submitted { end, .. } => lane.stream.wait_for(end)?,
            Outcome::Final(CL_COMPLETE) => {}
            Outcome::Final(_) => return Ok(false),
        }
    }
    // Here only markers and barriers have an order, and they have no work to come between.
    if !queue.is_in_order() {
        if order.follows_earlier {
            queue.lanes.gather(lane)?;
        }
        if order.precedes_later {
            queue.lanes.hold_behind(lane)?;
        }
    }
    Ok(true)
}

/// Submits a command that has an event.
fn submit_observed(
    queue: &Queue,
    lane: &Lane,
    order: Order,
    waits: &[Ref<Event>],
    work: impl FnOnce(&Lane) -> Result,
) -> Result<Outcome> {
    let stream = &lane.stream;
    if !follow(queue, lane, order, waits)? {
        return Ok(Outcome::Final(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    }
    if !queue.is_profiled() {
        work(lane)?;
        return Ok(Outcome::Submitted { timing: None, end: lane.progress.record(Stream::event)? });
    }
    let timing =
        Timing { submitted: stream.device().runtime().time()?, start: stream.timed_event()? };
    work(lane)?;
    Ok(Outcome::Submitted {
        timing: Some(Box::new(timing)),
        end: lane.progress.record(Stream::timed_event)?,
    })
}
