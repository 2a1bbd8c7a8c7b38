//! One in-order sequence of work, on a queue that it may share.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use quick_lock::MutexGuard;
use signal::{Chain, Completion, Held, WaitPolicy};

use crate::off_ring::Job;
use crate::point::Place;
use crate::pool::Lease;
use crate::queue::State;
use crate::ring::RingMemory;
use crate::{Error, Line, MAX_KERNARG_BYTES, OwnedLine, Point, Queue, Result, Room, Writer};

/// The packets that a submission may need besides its own: a marker to leave a chunk of arguments,
/// a wait for the strand's last job, a marker to release held values, and one left for later.
const OVERHEAD_PACKETS: usize = 3 + Room::WAIT.packets;

/// Something other than the queue that runs a strand's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// A DMA engine, which has been given the job already.
    Copy {
        /// The owners of the target and the source, by which ROCr chooses the engine.
        route: [hsa::Agent; 2],
        /// The strand's copies that it was given in a row, without a pause in which it caught up.
        in_a_row: u32,
    },
    /// A host thread or the driver.
    Other,
}

/// What a strand's next piece of work would have to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    /// Nothing: all earlier work is finished and visible.
    None,
    /// Packets.
    Queue,
    /// A job elsewhere.
    Engine(Engine),
}

/// A strand's last piece of work, which follows all its others.
pub(crate) enum Tail {
    Packet(u64),
    OffRing(Completion, Engine),
}

/// A sequence of work that runs in order, on a queue and on other engines.
///
/// Dropping a strand does not wait. Before dropping the last on a CU-masked queue, wait for it.
pub struct Strand {
    lease: Lease<Queue>,
    pub(crate) key: usize,
    /// The chain of its jobs off the ring.
    jobs: Chain,
    pub(crate) track: Option<trace::Track>,
    line: Option<OwnedLine>,
}

impl Strand {
    /// A new strand on the queue that a pool has lent.
    pub fn new(lease: Lease<Queue>) -> Self {
        let key = lease.queue().state.lock().tails.insert(Tail::Packet(0));
        Self { lease, key, jobs: Chain::unique(), track: None, line: None }
    }

    /// The same strand, which a tool hears of by this name.
    #[must_use]
    pub fn announced_as(mut self, name: impl FnOnce() -> String, device: usize) -> Self {
        self.line = OwnedLine::named(name, device);
        self
    }

    /// What a tool knows its next work by.
    #[inline(always)]
    pub fn line(&self) -> Option<Line> {
        self.line.as_ref().map(OwnedLine::acting)
    }

    /// Tells a tool that the host has seen its work finish.
    #[inline]
    pub fn announce_done(&self) {
        self.line().into_iter().for_each(Line::announce_done);
    }

    /// The queue that it runs on.
    #[inline]
    pub fn queue(&self) -> &Arc<Queue> {
        self.lease.queue()
    }

    /// Has `write` add packets that fit in `room` after the strand's earlier work, with no other
    /// strand's in between, and rings the doorbell. Waits first if the queue is full.
    #[inline(always)]
    pub fn submit<T>(&self, room: Room, write: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        self.submit_after(0, room, write)
    }

    /// Like [`Self::submit`], and the strand also follows the packet at position `floor`.
    #[inline(always)]
    fn submit_after<T>(
        &self,
        floor: u64,
        room: Room,
        write: impl FnOnce(&mut Writer) -> Result<T>,
    ) -> Result<T> {
        let mut state = self.lock_with(room)?;
        state.rewind_arguments_if_idle(&self.queue().context.waiter);
        let before = state.written;
        let mut writer = Writer::for_strand(self.queue(), &mut state, self.key);
        writer.line = self.line();
        if !writer.state.kernargs.has_room(room.kernarg_bytes) {
            let marker = writer.mark()?;
            writer.state.kernargs.turn(marker);
            writer.acquire_next();
        }
        let floor = match &writer.state.tails[self.key] {
            Tail::Packet(position) => floor.max(*position),
            Tail::OffRing(job, _) => writer.wait_for(&job.clone()).map(|()| floor)?,
        };
        let finish = |writer: &mut Writer| {
            let tail = if writer.state.written == before { floor } else { writer.state.written };
            writer.state.tails[self.key] = Tail::Packet(tail);
            writer.bound_holds()
        };
        // Taken apart here, since moving a whole `Result` that was just written stalls the processor.
        match write(&mut writer) {
            Ok(value) => finish(&mut writer).map(|()| value),
            Err(error) => finish(&mut writer).and(Err(error)),
        }
    }

    /// Has `start` begin a job elsewhere, and say where. The job waits for the first completion,
    /// which is the strand's unfinished work, and lowers the second. `held` lives until then.
    ///
    /// `start` runs under the queue's lock, so engines get jobs in the order that they must run. It
    /// must not wait.
    #[inline]
    pub fn submit_off_ring<E: From<Error>>(
        &self,
        held: [Option<Held>; 2],
        start: impl FnOnce(
            Option<(&Completion, Backlog)>,
            &Completion,
        ) -> std::result::Result<Engine, E>,
    ) -> std::result::Result<Completion, E> {
        let queue = self.queue();
        queue.context.waiter.check().map_err(Error::from)?;
        let state = &mut *queue.state.lock();
        let after = self.tail_completion(state)?;
        let backlog = match state.tails[self.key] {
            Tail::Packet(_) => Backlog::Queue,
            Tail::OffRing(_, engine) => Backlog::Engine(engine),
        };
        let done = state.arm_signal(self.jobs).map_err(Error::from)?;
        let earlier = after.as_ref().map(|after| (after, backlog));
        let engine = start(earlier, &done).inspect_err(|_| done.complete())?;
        state.tails[self.key] = Tail::OffRing(done.clone(), engine);
        state.off_ring.push(Job { done: done.clone(), _after: after, held });
        queue.busy.store(true, Ordering::Release);
        Ok(done)
    }

    /// Makes the strand's later work wait for `point`, on the GPU. On the same queue that takes no
    /// packet.
    #[inline]
    pub fn wait_for(&self, point: &Point) -> Result<()> {
        if let Some((own, earlier)) = self.line().zip(point.line()) {
            own.follow(***earlier);
        }
        let is_of_this_gpu = match &point.0 {
            Place::Packet { queue, position, .. }
                if queue.as_ptr() == Arc::as_ptr(self.queue()) =>
            {
                return self.submit_after(*position, Room::default(), |_| Ok(()));
            }
            Place::Packet { visible_on, .. } => *visible_on == Some(self.queue().device),
            _ => false,
        };
        let dependency = point.completion()?;
        self.submit(Room::WAIT, |writer| {
            if !is_of_this_gpu {
                writer.acquire_next();
            }
            dependency.map_or(Ok(()), |dependency| writer.hold_back(dependency))
        })
    }

    /// The end of the work submitted so far. Taking it costs no packet.
    #[inline]
    pub fn point(&self) -> Point {
        let state = self.queue().state.lock();
        self.point_at(match &state.tails[self.key] {
            Tail::Packet(position) => self.packet_place(&state, *position, None),
            Tail::OffRing(job, _) => Place::OffRing(job.clone()),
        })
    }

    /// Like [`Self::point`], but announced as soon as it is reached, whatever is submitted later.
    #[inline]
    pub fn announced_point(&self) -> Result<Point> {
        let state = &mut *self.queue().state.lock();
        Ok(self.point_at(match (self.tail_completion(state)?, &state.tails[self.key]) {
            (None, _) => Place::Passed,
            (mark, Tail::Packet(position)) => self.packet_place(state, *position, mark),
            (Some(job), Tail::OffRing(..)) => Place::OffRing(job),
        }))
    }

    /// Like [`Self::announced_point`], with a marker of its own whose signal gets the time.
    #[inline]
    pub fn timed_point(&self) -> Result<Point> {
        self.submit(Room::MARKER, |writer| {
            let mark = writer.mark()?;
            Ok(self.point_at(self.packet_place(writer.state, writer.state.written, Some(mark))))
        })
    }

    /// What completes when the work submitted so far has; `None` if it has already.
    #[inline]
    pub fn completion(&self) -> Result<Option<Completion>> {
        self.tail_completion(&mut self.queue().state.lock())
    }

    /// What new work would wait for.
    #[inline]
    pub fn backlog(&self) -> Backlog {
        let state = &mut *self.queue().state.lock();
        match &state.tails[self.key] {
            Tail::Packet(position) if *position > state.timeline.retire() => Backlog::Queue,
            Tail::OffRing(job, engine) if !job.is_complete() => Backlog::Engine(*engine),
            _ => Backlog::None,
        }
    }

    #[inline]
    fn packet_place(&self, state: &State, position: u64, mark: Option<Completion>) -> Place {
        let has_acquired = state.acquired.is_some() && state.acquired_at <= position;
        let visible_on = has_acquired.then_some(self.queue().device);
        Place::Packet { queue: Arc::downgrade(self.queue()), position, mark, visible_on }
    }

    #[inline]
    fn point_at(&self, place: Place) -> Point {
        Point(place, self.line().map(|line| Arc::new(line.fork())))
    }

    #[inline]
    fn tail_completion(&self, state: &mut State) -> Result<Option<Completion>> {
        match &state.tails[self.key] {
            &Tail::Packet(position) => self.queue().cover(state, position),
            Tail::OffRing(job, _) => Ok((!job.is_complete()).then(|| job.clone())),
        }
    }

    /// Locks the queue once it has `room`.
    #[inline(always)]
    fn lock_with(&self, room: Room) -> Result<MutexGuard<'_, State>> {
        let queue = self.queue();
        queue.context.waiter.check()?;
        loop {
            let state = queue.state.lock();
            let end = state.written + (room.packets + OVERHEAD_PACKETS) as u64;
            let chunk_user = match state.kernargs.has_room(room.kernarg_bytes) {
                true => None,
                false if room.kernarg_bytes > MAX_KERNARG_BYTES => return Err(too_large(room)),
                false => state.kernargs.next_chunk_user().cloned(),
            };
            if chunk_user.is_none() && queue.ring.has_room_until(end) {
                return Ok(state);
            }
            drop(state);
            self.wait_for_room(room, end, chunk_user)?;
        }
    }

    #[cold]
    fn wait_for_room(&self, room: Room, end: u64, chunk_user: Option<Completion>) -> Result<()> {
        let (ring, waiter) = (&self.queue().ring, &self.queue().context.waiter);
        if (room.packets + OVERHEAD_PACKETS) as u64 >= ring.memory().capacity() {
            return Err(too_large(room));
        }
        let _span = trace::Span::wait();
        waiter.wait(&chunk_user, WaitPolicy::Brief)?;
        Ok(waiter.wait_for_condition(|| ring.has_room_until(end))?)
    }
}

fn too_large(Room { packets, kernarg_bytes }: Room) -> Error {
    Error::TooLarge { packets, kernarg_bytes }
}

impl Drop for Strand {
    fn drop(&mut self) {
        let state = &mut *self.queue().state.lock();
        state.tails.remove(self.key);
        // The next strand may get this key, and must not pass for the writer of this one's packets.
        if state.writer.0 == self.key {
            state.writer.0 = usize::MAX;
        }
    }
}
