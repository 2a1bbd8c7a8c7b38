//! The command processor: the thread that gives every queue a step in turn.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::{hint, io, mem};

use parking_lot::Mutex;

use crate::backoff::{Backoff, Progress};
use crate::compute::{Executor, Grid, Session};
use crate::fault::Stop;
use crate::watchdog::Watchdog;
use crate::{Device, Queue, threads};

/// The device's side of one queue.
pub(crate) trait Ring: Send {
    /// Whether a step is called for. It reads only the doorbell, so it needs no page table.
    fn has_work(&self) -> bool;

    /// Does a bounded amount of work, and never waits.
    fn step(&mut self, session: &mut Session<'_>) -> Result<Progress, Stop>;

    /// Its dispatches that have waves.
    fn running(&self) -> Vec<&Arc<Grid>> {
        Vec::new()
    }
}

/// A queue, and the device's side of it.
type Served = (Arc<Queue>, Box<dyn Ring>);

/// New queues on their way to the command processor.
#[derive(Default)]
pub(crate) struct Inbox {
    queues: Mutex<Vec<Served>>,
    has_queues: AtomicBool,
    processor: OnceLock<Thread>,
}

impl Inbox {
    pub fn deliver(&self, device: &'static Device, queue: Served) -> io::Result<()> {
        let mut queues = self.queues.lock();
        if self.processor.get().is_none() {
            let thread = threads::spawn("rocdev-sim", move || serve(device))?;
            self.processor.get_or_init(|| thread);
        }
        queues.push(queue);
        self.has_queues.store(true, Ordering::Release);
        drop(queues);
        self.wake();
        Ok(())
    }

    #[inline]
    pub fn wake(&self) {
        if let Some(thread) = self.processor.get() {
            thread.unpark();
        }
    }

    fn take(&self) -> Vec<Served> {
        if !self.has_queues.load(Ordering::Acquire) {
            return Vec::new();
        }
        let mut queues = self.queues.lock();
        self.has_queues.store(false, Ordering::Relaxed);
        mem::take(&mut queues)
    }
}

fn serve(device: &'static Device) {
    match &device.pinning {
        Some(pinning) => pinning.move_to_device_core(),
        None => threads::prefer_prompt_wakeups(),
    }
    let mut executor = Executor::new(device);
    let mut backoff = Backoff::default();
    let mut watchdog = Watchdog::default();
    let mut rings: Vec<Served> = Vec::new();
    loop {
        rings.extend(device.inbox.take());
        let mut progress = Progress::Idle;
        rings.retain_mut(|(queue, ring)| {
            if device.is_polled || ring.has_work() {
                progress = progress.max(step(&mut executor, queue, ring.as_mut()));
            }
            !queue.is_stopped()
        });
        if watchdog.is_due() {
            let runnable = rings.iter().filter(|(queue, _)| queue.is_runnable());
            let grids: Vec<_> = runnable.flat_map(|(_, ring)| ring.running()).collect();
            watchdog.look(device, &mut executor, &grids);
        }
        match device.pinning {
            Some(_) if progress != Progress::Busy => hint::spin_loop(),
            _ => backoff.after(progress),
        }
    }
}

fn step(executor: &mut Executor, queue: &Queue, ring: &mut dyn Ring) -> Progress {
    let stepped = executor.on_behalf_of(queue, |session| {
        let device = session.device;
        let has_work = !device.is_polled || ring.has_work();
        if device.is_polled {
            device.observers.iter().for_each(|each| each.poll(&mut session.bus, queue, has_work));
        }
        let stepped = if has_work { ring.step(session) } else { Ok(Progress::Idle) };
        session.bus.confirm().map_err(Stop::from).and(stepped).unwrap_or_else(|stop| {
            stop.report(device, &mut session.bus, queue);
            Progress::Busy
        })
    });
    stepped.unwrap_or(Progress::Idle)
}
