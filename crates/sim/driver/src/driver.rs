//! The driver's state for this process, made on first use and never torn down.

use std::error::Error;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::thread;

use sim_check::{Check, Injector};
use sim_gpu::{Counters, Device, Observer, Options, PacketLog, Pinning};
use sim_machine::{Gpu, Machine, Settings};

use crate::events::Events;
use crate::files::View;
use crate::ledger::Account;
use crate::memory::Memory;
use crate::queues::Queues;
use crate::sys::{EINVAL, Errno, Result};

/// More threads than this only contend for a dispatch's workgroups.
const MAX_WORKERS: usize = 31;

static DRIVER: AtomicPtr<Driver> = AtomicPtr::new(ptr::null_mut());
/// Held while the driver is made. A flag, since a forked child must be able to clear it.
static STARTING: AtomicBool = AtomicBool::new(false);

pub struct Driver {
    pub machine: &'static Machine,
    pub counters: Counters,
    pub pinning: Option<Pinning>,
    pub device: &'static Device,
    pub events: Arc<Events>,
    pub memory: Memory,
    pub queues: Queues,
    pub check: Option<Check>,
    pub injector: Option<Injector>,
}

impl Driver {
    /// The driver, if this process has opened it.
    #[inline]
    pub fn running() -> Option<&'static Self> {
        // SAFETY: the pointer is null or comes from a leaked box.
        unsafe { DRIVER.load(Acquire).as_ref() }
    }

    /// The driver, made now if need be. If it cannot be made, stderr says why.
    pub fn start(view: &'static View) -> Result<&'static Self> {
        if let Some(driver) = Self::running() {
            return Ok(driver);
        }
        while STARTING.swap(true, Acquire) {
            thread::yield_now();
        }
        if Self::running().is_none() {
            // SAFETY: the handler only closes a descriptor and stores to atomics.
            unsafe { libc::pthread_atfork(None, None, Some(forget_in_child)) };
            match Self::new(view) {
                Ok(driver) => DRIVER.store(Box::into_raw(Box::new(driver)), Release),
                Err(error) => eprintln!("rocdev: cannot start the simulated machine: {error}"),
            }
        }
        STARTING.store(false, Release);
        Self::running().ok_or(Errno(libc::ENODEV))
    }

    fn new(view: &'static View) -> std::result::Result<Self, Box<dyn Error>> {
        let settings = Settings::from_env()?;
        let machine = &view.machine;
        let counters = match &settings.reports {
            // A child may outlive the launcher, and with it the folder.
            Some(reports) if reports.exists() => Counters::in_folder(reports)
                .map_err(|error| format!("{}: {error}", reports.display()))?,
            _ => Counters::private(),
        };
        let mut observers: Vec<Box<dyn Observer>> = Vec::new();
        if let Some(path) = &settings.packet_log {
            let log =
                PacketLog::open(path).map_err(|error| format!("{}: {error}", path.display()))?;
            observers.push(Box::new(log));
        }
        let workers = (thread::available_parallelism().map_or(1, usize::from) - 1).min(MAX_WORKERS);
        let pinning = settings.pin.then(Pinning::claim_core).flatten();
        let gpus = machine.gpus();
        let events = Arc::new(Events::new(&gpus, counters));
        let injector = settings.inject.map(|injection| {
            let events = events.clone();
            Injector::new(injection, move |gpu| events.reset_gpu(gpu))
        });
        let check = settings.check.map(|seed| Check::new(seed, &gpus, &settings, counters));
        // The injector first, since the first delay that is asked for is the one that holds.
        observers.extend(injector.clone().map(|injector| Box::new(injector) as _));
        observers.extend(check.clone().map(|check| Box::new(check) as _));
        let workers = if check.is_some() { 0 } else { workers };
        let options = Options { pinning, workers, observers };
        let device = Device::new(gpus, events.clone(), counters, options);
        Ok(Self {
            machine,
            counters,
            pinning,
            device,
            events,
            memory: Memory::new(device, Account::open(view.ledger()?)?, counters)?,
            queues: Queues::default(),
            check,
            injector,
        })
    }

    /// The number of the GPU that has the driver's id `id`.
    pub fn gpu_number(&self, id: u32) -> Result<usize> {
        gpu_number(self.device.gpus(), id)
    }
}

pub fn gpu_number(gpus: &[Gpu], id: u32) -> Result<usize> {
    gpus.iter().position(|gpu| gpu.id == id).ok_or(EINVAL)
}

/// A child has no device threads, and freeing its copy of anything would wipe the parent's memory.
/// As with the real driver, it starts afresh if it opens the device.
extern "C" fn forget_in_child() {
    if let Some(driver) = Driver::running() {
        driver.memory.account().disown();
    }
    DRIVER.store(ptr::null_mut(), Release);
    STARTING.store(false, Release);
}
