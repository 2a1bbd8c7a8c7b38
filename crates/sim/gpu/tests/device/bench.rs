//! A device, some memory and a stand-in for the driver.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rocdev_sim_gpu::{
    Counters, Device, Host, Location, MemoryFault, Options, Queue, QueueKind, QueueLayout, Region,
};
use sim_machine::Machine;

/// Where the GPU finds the bench's memory; the CPU has it elsewhere.
const BASE: u64 = 0x10_0000_0000;
const BYTES: u64 = 8 << 20;
pub const RING_BYTES: u64 = 4096;
pub const INVALID: u64 = 1;

#[derive(Debug, PartialEq)]
pub enum Heard {
    Interrupt(u32),
    QueueError(u32),
    Fault(MemoryFault),
}

#[derive(Default)]
struct Driver(Mutex<Vec<Heard>>);

impl Host for Driver {
    fn interrupt(&self, hint: u32) {
        self.0.lock().unwrap().push(Heard::Interrupt(hint));
    }

    fn queue_error(&self, event: u32) {
        self.0.lock().unwrap().push(Heard::QueueError(event));
    }

    fn memory_fault(&self, _: usize, fault: MemoryFault) {
        self.0.lock().unwrap().push(Heard::Fault(fault));
    }
}

pub struct Bench {
    pub device: &'static Device,
    pub counters: Counters,
    driver: Arc<Driver>,
    words: &'static [AtomicU64],
    used: AtomicU64,
}

pub fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        thread::sleep(Duration::from_micros(200));
    }
}

impl Bench {
    pub fn new() -> Self {
        let (driver, counters) = (Arc::new(Driver::default()), Counters::private());
        let gpus = Machine::load("mi210").unwrap().gpus();
        let device = Device::new(
            gpus,
            driver.clone(),
            counters,
            Options { workers: 1, ..Options::default() },
        );
        let words = &*Vec::from_iter((0..BYTES / 8).map(|_| AtomicU64::new(0))).leak();
        let bench = Self { device, counters, driver, words, used: AtomicU64::new(0) };
        bench.map(BASE, BASE, BYTES, true);
        bench
    }

    /// Lets the GPU find the bench's memory from `original` on at `alias`.
    pub fn map(&self, alias: u64, original: u64, bytes: u64, writable: bool) {
        let host_offset = (self.word(original).as_ptr() as u64).wrapping_sub(alias);
        let region = Region {
            host_offset,
            writable,
            coherent: true,
            location: Location::Host,
            is_only_pinned: false,
            owner: None,
        };
        // SAFETY: the memory is leaked.
        unsafe { self.device.memory().map(0, alias..alias + bytes, region) };
    }

    pub fn allocate(&self, bytes: u64) -> u64 {
        BASE + self.used.fetch_add(bytes.next_multiple_of(4096), SeqCst)
    }

    fn word(&self, address: u64) -> &'static AtomicU64 {
        &self.words[(address - BASE) as usize / 8]
    }

    pub fn get(&self, address: u64) -> u64 {
        self.word(address).load(SeqCst)
    }

    /// Stores words from the last to the first, as a packet is published.
    pub fn set(&self, address: u64, words: &[u64]) {
        for (index, &word) in words.iter().enumerate().rev() {
            self.word(address + 8 * index as u64).store(word, SeqCst);
        }
    }

    pub fn signal(&self, value: u64) -> u64 {
        let signal = self.allocate(64);
        self.set(signal, &[1, value]);
        signal
    }

    pub fn value(&self, signal: u64) -> u64 {
        self.get(signal + 8)
    }

    pub fn queue(&self, kind: QueueKind, context_save_area: u64) -> Arc<Queue> {
        let (ring, control) = (self.allocate(RING_BYTES), self.allocate(256));
        if kind == QueueKind::Aql {
            self.set(ring, &[INVALID; RING_BYTES as usize / 8]);
        }
        let layout = QueueLayout {
            id: 0,
            gpu: 0,
            kind,
            ring,
            ring_bytes: RING_BYTES,
            read_index: control + 128,
            write_index: control + 56,
            context_save_area,
            doorbell: self.word(self.allocate(8)),
        };
        self.device.create_queue(layout).unwrap()
    }

    /// Writes an AQL packet and returns its index, without ringing the doorbell.
    pub fn publish(&self, queue: &Queue, packet: [u64; 8]) -> u64 {
        let index = self.word(queue.layout().write_index).fetch_add(1, SeqCst);
        self.set(queue.layout().ring + index * 64 % RING_BYTES, &packet);
        index
    }

    pub fn submit(&self, queue: &Queue, packet: [u64; 8]) {
        queue.layout().doorbell.store(self.publish(queue, packet), SeqCst);
    }

    /// Returns once every queue has had many turns, which is how a test shows that one is stalled.
    pub fn let_others_run(&self) {
        let (queue, done) = (self.queue(QueueKind::Aql, 0), self.signal(20));
        (0..20).for_each(|_| self.submit(&queue, [0x103, 0, 0, 0, 0, 0, 0, done]));
        wait_until(|| self.value(done) == 0);
        self.device.destroy_queue(&queue);
    }

    pub fn wait_to_hear(&self) -> Heard {
        wait_until(|| !self.driver.0.lock().unwrap().is_empty());
        self.driver.0.lock().unwrap().remove(0)
    }
}
