//! Packets written by hand on bare ROCr, with none of the device layer's care.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use hsa::{
    Agent, AgentKind, Allocation, CopyEnd, Executable, Grain, Pool, PoolKind, Signal, System,
};

const KERNELS: &str = r#"
extern "C" __global__ void store(int* to, const int*, int value) { to[threadIdx.x] = value; }
extern "C" __global__ void copy(int* to, const int* from) { to[threadIdx.x] = from[threadIdx.x]; }
extern "C" __global__ void hold(volatile int* flag) {
  *flag = 1;
  while (*flag != 2) __builtin_amdgcn_s_sleep(1);
}
"#;

/// Fence scopes.
pub const NONE: u64 = 0;
pub const AGENT: u64 = 1;
pub const SYSTEM: u64 = 2;

const BARRIER_BIT: u64 = 1 << 8;

#[derive(Clone, Copy)]
pub struct Packet(pub [u64; 8]);

impl Packet {
    /// A barrier that waits for `signal`, with no fences.
    pub fn wait(signal: &Signal) -> Self {
        Self([3 | BARRIER_BIT, signal.handle(), 0, 0, 0, 0, 0, 0])
    }

    /// A barrier that waits only for earlier packets.
    pub fn fence(acquire: u64, release: u64) -> Self {
        Self([3 | BARRIER_BIT, 0, 0, 0, 0, 0, 0, 0]).fences(acquire, release)
    }

    pub fn fences(mut self, acquire: u64, release: u64) -> Self {
        self.0[0] = self.0[0] & !(0xf << 9) | acquire << 9 | release << 11;
        self
    }

    pub fn without_barrier_bit(mut self) -> Self {
        self.0[0] &= !BARRIER_BIT;
        self
    }

    pub fn completing(mut self, signal: &Signal) -> Self {
        self.0[7] = signal.handle();
        self
    }

    /// Makes a dispatch `count` workgroups that each take all of a compute unit's LDS.
    pub fn filling_units(mut self, count: u64) -> Self {
        self.0[1] = 1 | count << 32;
        self.0[3] = 65536 << 32;
        self
    }

    pub fn arguments(&self) -> usize {
        self.0[5] as usize
    }
}

pub struct Queue(pub hsa::Queue);

impl Queue {
    /// Publishes a packet without ringing the doorbell, and returns its index.
    pub fn publish(&self, packet: Packet) -> u64 {
        // Exchanging a value that the index never has only reads it.
        let index = self.0.exchange_write_index(u64::MAX, 0);
        self.0.exchange_write_index(index, index + 1);
        (0..8).rev().for_each(|word| self.word(index, word).store(packet.0[word], SeqCst));
        index
    }

    pub fn submit(&self, packet: Packet) -> u64 {
        let index = self.publish(packet);
        self.0.ring_doorbell(index);
        index
    }

    pub fn word(&self, index: u64, word: usize) -> &AtomicU64 {
        let slots = self.0.slots();
        assert!((index as usize) < slots.len(), "these tests never wrap a ring");
        // SAFETY: the word lies in the ring.
        unsafe { AtomicU64::from_ptr(slots.cast::<u64>().as_ptr().add(8 * index as usize + word)) }
    }
}

/// The word at `address`, which the CPU must be able to reach.
pub fn at(address: usize) -> &'static AtomicU32 {
    // SAFETY: the tests pass addresses of live allocations, on machines with a large BAR.
    unsafe { AtomicU32::from_ptr(address as *mut u32) }
}

pub fn wait_until(condition: impl Fn() -> bool) {
    while !condition() {
        thread::sleep(Duration::from_micros(200));
    }
}

pub fn wait(signal: &Signal) {
    wait_until(|| signal.load() <= 0);
}

/// One GPU, with the kernels loaded. What it hands out is never freed.
pub struct Rig {
    system: System,
    cpu: Agent,
    gpus: Vec<Agent>,
    pub gpu: Agent,
    code: Executable,
}

fn pool(agent: Agent, grain: Grain) -> Pool {
    let mut pools = agent.pools().unwrap().into_iter();
    pools.find(|pool| pool.kind().unwrap() == PoolKind::Global(grain)).unwrap()
}

impl Rig {
    pub fn new(gpu: usize) -> Self {
        let system = System::open().unwrap();
        let of_kind = |kind| {
            let agents = system.agents().unwrap().into_iter();
            Vec::from_iter(agents.filter(|agent| agent.kind().unwrap() == kind))
        };
        let (cpu, gpus) = (of_kind(AgentKind::Cpu)[0], of_kind(AgentKind::Gpu));
        let target =
            gpus[gpu].isa_name().unwrap().replace("amdgcn-amd-amdhsa--", "--offload-arch=");
        let image = rocdev_tests::code_object(KERNELS, &[&target]);
        // SAFETY: clang made the image.
        let code = unsafe { Executable::load(gpus[gpu], image.into()) };
        Self { system, cpu, gpu: gpus[gpu], gpus, code: code.unwrap() }
    }

    pub fn queue(&self) -> Queue {
        Queue(hsa::Queue::new(self.gpu, 128, drop).unwrap())
    }

    pub fn signal(&self) -> &'static Signal {
        Box::leak(Box::new(Signal::new(self.system, 1).unwrap()))
    }

    /// A zeroed page that every GPU can reach.
    fn allocate(&self, owner: Agent, grain: Grain) -> Allocation {
        let page = Allocation::new(pool(owner, grain), 4096).unwrap();
        self.system.allow_access(page.address(), &self.gpus).unwrap();
        page
    }

    pub fn vram(&self) -> usize {
        Box::leak(Box::new(self.allocate(self.gpu, Grain::Coarse))).address()
    }

    pub fn host(&self, grain: Grain) -> usize {
        Box::leak(Box::new(self.freeable_host(grain))).address()
    }

    pub fn freeable_host(&self, grain: Grain) -> Allocation {
        self.allocate(self.cpu, grain)
    }

    pub fn pin(&self, address: usize) -> hsa::Pin {
        hsa::Pin::new(pool(self.cpu, Grain::Fine), address, 4096, &self.gpus).unwrap()
    }

    /// A dispatch of one work-item, with system-scope fences and its arguments at `arguments`.
    pub fn dispatch_with(&self, kernel: &str, arguments: usize, values: [usize; 3]) -> Packet {
        // SAFETY: the tests pass a page of host memory.
        unsafe { (arguments as *mut [usize; 3]).write_volatile(values) };
        let object = self.code.kernel_object(&format!("{kernel}.kd")).unwrap();
        let (first, ones) = (2 | BARRIER_BIT | 1 << 16 | 1 << 32 | 1 << 48, 1 | 1 << 32);
        Packet([first, ones, ones, 0, object, arguments as u64, 0, 0]).fences(SYSTEM, SYSTEM)
    }

    pub fn store(&self, to: usize, value: usize) -> Packet {
        self.dispatch_with("store", self.host(Grain::Fine), [to, 0, value])
    }

    pub fn copy(&self, to: usize, from: usize) -> Packet {
        self.dispatch_with("copy", self.host(Grain::Fine), [to, from, 0])
    }

    /// Submits a packet and waits for it.
    pub fn run(&self, queue: &Queue, packet: Packet) {
        let done = self.signal();
        queue.submit(packet.completing(done));
        wait(done);
    }

    /// Returns once the device has looked at everything published so far.
    pub fn let_device_look(&self) {
        let queue = self.queue();
        self.run(&queue, self.store(self.host(Grain::Fine), 0));
    }

    /// Has a copy engine copy one word from VRAM to the host, and returns its completion signal.
    pub fn download(&self, to: usize, from: usize, after: Option<&Signal>) -> &'static Signal {
        let to = CopyEnd { address: to, owner: self.cpu };
        let (from, done) = (CopyEnd { address: from, owner: self.gpu }, self.signal());
        // SAFETY: the memory and the signals are never freed.
        unsafe { hsa::copy_async(to, from, 4, after, done) }.unwrap();
        done
    }
}
