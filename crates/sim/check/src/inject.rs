//! Failures on purpose.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use sim_gpu::{Bus, Delay, Observer, Packet, PacketKind, Phase, Queue, QueueKind};
use sim_machine::{Failure, Injection};

/// Brings about one [`Injection`]. Its clones are the same injector.
#[derive(Clone)]
pub struct Injector(Arc<Shared>);

struct Shared {
    injection: Injection,
    /// How often the chance has come.
    chances: AtomicU64,
    /// The rings of the queues that the program has asked for. ROCr waits for its own with no way
    /// out, so losing those would hang any program.
    rings: Mutex<Vec<u64>>,
    /// A bit for each GPU that has been lost.
    lost: AtomicU64,
    on_loss: Box<dyn Fn(usize) + Send + Sync>,
}

impl Injector {
    /// `on_loss` tells the host that the GPU with this number has been reset.
    pub fn new(injection: Injection, on_loss: impl Fn(usize) + Send + Sync + 'static) -> Self {
        let (chances, rings, lost) = Default::default();
        Self(Arc::new(Shared { injection, chances, rings, lost, on_loss: Box::new(on_loss) }))
    }

    /// A chance for `failure` has come. Returns whether it is to happen.
    pub fn strikes(&self, failure: Failure) -> bool {
        let injection @ Injection { nth, is_lasting, .. } = self.0.injection;
        if failure != injection.failure {
            return false;
        }
        let chance = self.0.chances.fetch_add(1, Relaxed) + 1;
        if chance == nth {
            eprintln!("rocdev: injecting {injection}");
        }
        chance == nth || is_lasting && chance > nth
    }

    /// The program has been given the queue whose ring is at this address.
    pub fn queue_created(&self, ring: u64) {
        self.0.rings.lock().push(ring);
    }

    fn belongs_to_program(&self, queue: &Queue) -> bool {
        queue.layout().kind == QueueKind::Sdma || self.0.rings.lock().contains(&queue.layout().ring)
    }

    fn is_lost(&self, queue: &Queue) -> bool {
        self.0.lost.load(Relaxed) >> queue.layout().gpu & 1 != 0 && self.belongs_to_program(queue)
    }
}

impl Observer for Injector {
    fn packet_started(&self, _: &mut Bus<'_>, queue: &Queue, _: u64, packet: &Packet) {
        if packet.kind() == PacketKind::Dispatch
            && self.belongs_to_program(queue)
            && !self.is_lost(queue)
            && self.strikes(Failure::DeviceLoss)
        {
            self.0.lost.fetch_or(1 << queue.layout().gpu, Relaxed);
            (self.0.on_loss)(queue.layout().gpu);
        }
    }

    /// Every packet asks before its work and before its completion, so none gets past a loss.
    fn delay(&self, queue: &Queue, _: u64, _: Phase) -> Option<Delay> {
        self.is_lost(queue).then(|| {
            queue.stop();
            Delay { rounds: u32::MAX, ..Delay::default() }
        })
    }
}
