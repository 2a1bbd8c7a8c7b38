//! The one way into a stream.

use queue::Completions;
use signal::WaitPolicy;

use super::Stream;
use super::null::NullOrder;
use crate::alloc::settle;
use crate::error::Result;
use crate::graph::{Executable, Trunk};
use crate::op::{Launch, LaunchMode, Op, Outcome};
use crate::settings::Serialize;

/// What a stream can be given. Graphs are made of ops, so a launch of one is not an op itself.
/// It fits in two registers, which lets each caller be compiled for its own kind alone.
pub(super) enum Work<'a, 'op> {
    Launch(&'a Launch<'op>),
    Op(&'a mut Op<'op>),
    Graph(&'a Executable),
}

impl Stream {
    /// Submits `op` after the stream's earlier work, or adds it to the capture that the stream is in.
    ///
    /// # Safety
    /// The memory that a launch, a copy, a fill or a word names is valid, and stays so and free of
    /// conflicting use until the op has finished; and a kernel's arguments are those that it expects.
    #[inline(always)]
    pub unsafe fn submit(&self, mut op: Op<'_>) -> Result<Outcome> {
        let work = match &mut op {
            Op::Launch(launch) => Work::Launch(launch),
            other => Work::Op(other),
        };
        // SAFETY: promised by the caller.
        unsafe { self.submit_work(work) }
    }

    /// # Safety
    /// As for [`Self::submit`], for each op.
    // Always inlined, so that each caller is left with only what concerns its kind of work.
    #[inline(always)]
    pub(super) unsafe fn submit_work(&self, work: Work<'_, '_>) -> Result<Outcome> {
        self.device().runtime().check()?;
        let joins_capture =
            matches!(&work, Work::Op(Op::Wait(record)) if record.captured.is_some());
        if joins_capture || self.is_capturing() {
            return match work {
                Work::Launch(launch) => self.capture_launch(launch),
                Work::Op(op) => self.capture_op(op),
                Work::Graph(graph) => self.capture_launch_of(graph),
            };
        }
        // An allocation waits for nothing, and nothing waits for it.
        let order = self.0.null_order.filter(|_| !matches!(work, Work::Op(Op::Allocate(..))));
        if order.is_some() && self.is_null() {
            self.check_null_stream_is_usable()?;
        }
        let waits = self.waits_around(&work);
        // SAFETY: promised by the caller.
        unsafe {
            match waits.before || waits.after {
                true => self.run_between(waits, order, work),
                false => self.run_in_turn(order, work),
            }
        }
    }

    /// # Safety
    /// As for [`Self::submit_work`].
    #[inline(always)]
    unsafe fn run_in_turn(&self, order: Option<&NullOrder>, work: Work<'_, '_>) -> Result<Outcome> {
        let _turn;
        if let Some(order) = order {
            _turn = order.take_turn(&self.0.seat, self.is_null())?;
        }
        // SAFETY: promised by the caller.
        unsafe {
            match work {
                Work::Launch(launch) => self.runner().launch(launch).map(|()| Outcome::Submitted),
                Work::Op(op) => self.runner().run(op),
                Work::Graph(graph) => graph.launch(self.trunk()).map(|()| Outcome::Submitted),
            }
        }
    }

    /// # Safety
    /// As for [`Self::submit_work`].
    #[cold]
    #[inline(never)]
    unsafe fn run_between(
        &self,
        waits: Serialize,
        order: Option<&NullOrder>,
        work: Work<'_, '_>,
    ) -> Result<Outcome> {
        waits.before.then(|| self.synchronize()).transpose()?;
        // SAFETY: promised by the caller.
        let outcome = unsafe { self.run_in_turn(order, work)? };
        waits.after.then(|| self.synchronize()).transpose().map(|_| outcome)
    }

    /// Waits for the work submitted so far. Other threads can go on submitting meanwhile.
    #[inline]
    pub fn synchronize(&self) -> Result<()> {
        self.synchronize_with(self.device().wait_policy())
    }

    /// Like [`Self::synchronize`], in another way than the device's.
    #[inline]
    pub fn synchronize_with(&self, policy: WaitPolicy) -> Result<()> {
        self.runner().check_may_wait()?;
        self.device().wait_with(&self.outstanding()?, policy)?;
        self.announce_done();
        settle();
        Ok(())
    }

    /// Whether all work submitted so far has finished.
    pub fn is_idle(&self) -> Result<bool> {
        let is_idle = self.device().runtime().context.waiter.poll(&self.outstanding()?)?;
        if is_idle {
            self.announce_done();
        }
        Ok(is_idle)
    }

    /// Tells a tool that the host has seen the end of [`Self::outstanding`].
    #[inline]
    fn announce_done(&self) {
        if let Some(line) = self.runner().strand.line() {
            line.announce_done();
            self.0
                .null_order
                .filter(|_| self.is_null())
                .inspect(|order| order.announce_followers_done());
        }
    }

    #[inline]
    pub(super) fn trunk(&self) -> Trunk<'_> {
        let options = self.options();
        Trunk {
            runner: self.runner(),
            shared: options.cu_mask.is_none().then_some(options.priority),
        }
    }

    /// The waits that the user has asked for, in order to find out which work is at fault.
    #[inline(always)]
    fn waits_around(&self, work: &Work<'_, '_>) -> Serialize {
        let settings = self.device().runtime().settings();
        match work {
            // None of several grids can finish before all have started.
            Work::Launch(launch) if matches!(launch.mode, LaunchMode::Among(_)) => {
                Serialize::default()
            }
            Work::Launch(_) | Work::Graph(_) => settings.serialize_kernels,
            Work::Op(Op::Copy(..) | Op::Fill(..)) => settings.serialize_copies,
            Work::Op(_) => Serialize::default(),
        }
    }

    /// The null stream is not idle while a stream that it would wait for is busy.
    #[inline]
    fn outstanding(&self) -> Result<Completions> {
        self.device().runtime().check()?;
        self.check_uncaptured()?;
        let mut work = Completions::from_iter(self.runner().strand.completion()?);
        if let Some(order) = self.0.null_order.filter(|_| self.is_null()) {
            order.collect_followers(&mut work)?;
        }
        Ok(work)
    }
}
