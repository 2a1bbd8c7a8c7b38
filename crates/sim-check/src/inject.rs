//! Failures on purpose.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use sim_gpu::{Bus, Delay, Observer, Packet, PacketKind, Phase, Queue, QueueKind};
use sim_machine::Injection;

/// Something that a program asks ROCr for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// Memory from a pool.
    Allocation,
    /// A compute queue.
    Queue,
    /// A signal.
    Signal,
}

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

    /// Whether this request for `resource` is the one to fail.
    pub fn refuses(&self, resource: Resource) -> bool {
        match (self.0.injection, resource) {
            (Injection::Allocation(nth), Resource::Allocation)
            | (Injection::Queue(nth), Resource::Queue)
            | (Injection::Signal(nth), Resource::Signal) => self.strikes(nth),
            _ => false,
        }
    }

    /// The program has been given the queue whose ring is at this address.
    pub fn queue_created(&self, ring: u64) {
        self.0.rings.lock().push(ring);
    }

    fn strikes(&self, nth: u64) -> bool {
        let strikes = self.0.chances.fetch_add(1, Relaxed) + 1 == nth;
        if strikes {
            eprintln!("rocdev: injecting {}", self.0.injection);
        }
        strikes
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
        if let Injection::DeviceLoss(nth) = self.0.injection
            && packet.kind() == PacketKind::Dispatch
            && self.belongs_to_program(queue)
            && self.strikes(nth)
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
