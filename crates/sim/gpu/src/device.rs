//! The GPUs of a machine, as their driver sees them.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};

use sim_isa::Target;
use sim_machine::Gpu;

use crate::aql::AqlRing;
use crate::compute::Workers;
use crate::processor::{Inbox, Ring};
use crate::sdma::SdmaRing;
use crate::{
    AddressSpace, Counters, MemoryFault, Observer, Pinning, Queue, QueueKind, QueueLayout,
};

/// Where the 4 GiB of flat addresses that mean LDS start.
pub const SHARED_APERTURE: u64 = 1 << 48;
/// Where the 4 GiB of flat addresses that mean scratch start.
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// How the device reaches its driver. Device threads call these, so none may block.
pub trait Host: Send + Sync {
    /// The device has written to an event's mailbox. `hint` holds the low bits of the event's id.
    fn interrupt(&self, hint: u32);

    /// Fires the event that a queue has for its errors.
    fn queue_error(&self, event: u32);

    /// GPU number `gpu` touched memory that it may not.
    fn memory_fault(&self, gpu: usize, fault: MemoryFault);
}

/// How a [`Device`] runs.
#[derive(Default)]
pub struct Options {
    /// Gives the command processor a core of its own, where it never sleeps.
    pub pinning: Option<Pinning>,
    /// The threads, besides the command processor, that may run workgroups.
    pub workers: usize,
    /// Told of all that happens, in this order.
    pub observers: Vec<Box<dyn Observer>>,
}

/// All GPUs of the machine. They are numbered by their place in [`Self::gpus`].
pub struct Device {
    gpus: Vec<Gpu>,
    memory: AddressSpace,
    pub(crate) host: Arc<dyn Host>,
    pub(crate) counters: Counters,
    pub(crate) pinning: Option<Pinning>,
    pub(crate) observers: &'static [Box<dyn Observer>],
    /// Whether any observer wants polling.
    pub(crate) is_polled: bool,
    pub(crate) inbox: Inbox,
    pub(crate) workers: Workers,
    code_generation: AtomicU64,
    /// For each GPU, the message that it runs no kernels. Callers try many times.
    refusals: Vec<Once>,
    refused_queues: AtomicU64,
}

impl Device {
    /// Makes the device, which is never torn down: exit handlers still use it. No thread starts
    /// before the first queue.
    pub fn new(
        gpus: Vec<Gpu>,
        host: Arc<dyn Host>,
        counters: Counters,
        options: Options,
    ) -> &'static Self {
        let observers = options.observers.leak();
        Box::leak(Box::new(Self {
            memory: AddressSpace::new(gpus.len(), counters, observers),
            refusals: gpus.iter().map(|_| Once::new()).collect(),
            refused_queues: AtomicU64::new(0),
            gpus,
            host,
            counters,
            pinning: options.pinning,
            observers,
            is_polled: observers.iter().any(|observer| observer.wants_polling()),
            inbox: Inbox::default(),
            workers: Workers::new(options.workers),
            code_generation: AtomicU64::new(0),
        }))
    }

    /// What the GPUs are.
    #[inline]
    pub fn gpus(&self) -> &[Gpu] {
        &self.gpus
    }

    /// Their page tables.
    #[inline]
    pub fn memory(&self) -> &AddressSpace {
        &self.memory
    }

    /// Starts serving a queue. A GPU whose code cannot be executed gets no AQL queue.
    pub fn create_queue(&'static self, layout: QueueLayout) -> io::Result<Arc<Queue>> {
        let queue = Arc::new(Queue::new(layout));
        let ring: Box<dyn Ring> = match layout.kind {
            QueueKind::Aql => Box::new(AqlRing::new(queue.clone(), self.target(layout.gpu)?)),
            QueueKind::Sdma => {
                // Older GPUs, whose kernels cannot run, have gfx9's packets.
                let target = Target::named(&self.gpus[layout.gpu].target).unwrap_or_default();
                Box::new(SdmaRing::new(queue.clone(), target.family()))
            }
        };
        // ROCr puts its copy kernels in place with no cache invalidation, but before any queue.
        self.invalidate_code();
        self.inbox.deliver(self, (queue.clone(), ring))?;
        Ok(queue)
    }

    /// Refusing only a dispatch would be too late: ROCr loads code with a kernel of its own, and
    /// aborts or waits for ever if that fails.
    fn target(&self, gpu: usize) -> io::Result<Target> {
        let name = &self.gpus[gpu].target;
        Target::named(name).ok_or_else(|| {
            let known = Target::ALL.map(Target::processors).concat().join(", ");
            self.refusals[gpu].call_once(|| {
                eprintln!(
                    "rocdev: simulated GPU {gpu}: cannot run kernels on {name}: \
                 the simulator executes only {known}"
                )
            });
            self.refused_queues.fetch_add(1, Ordering::Relaxed);
            self.observers.iter().for_each(|observer| observer.unsimulated(gpu));
            io::Error::from_raw_os_error(libc::EOPNOTSUPP)
        })
    }

    /// Whether it can execute the code of every GPU.
    pub fn executes_all(&self) -> bool {
        self.gpus.iter().all(|gpu| Target::named(&gpu.target).is_some())
    }

    /// How many queues it has refused because it cannot.
    pub fn refused_queues(&self) -> u64 {
        self.refused_queues.load(Ordering::Relaxed)
    }

    /// Abandons a queue's work. On return, no device thread touches memory on its behalf.
    pub fn destroy_queue(&self, queue: &Queue) {
        queue.stop();
        self.memory.shoot_down();
        self.observers.iter().for_each(|observer| observer.stopped(queue, false));
    }

    /// Cuts short the command processor's sleep, since work is likely to be waiting.
    #[inline]
    pub fn wake(&self) {
        self.inbox.wake();
    }

    /// Empties every instruction cache.
    pub(crate) fn invalidate_code(&self) {
        self.code_generation.fetch_add(1, Ordering::Release);
    }

    pub(crate) fn code_generation(&self) -> u64 {
        self.code_generation.load(Ordering::Acquire)
    }
}
