//! All that the checking mode knows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use sim_gpu::{AddressSpace, Scope};
use sim_machine::Gpu;

use crate::allocations::{Block, Heap};
use crate::crew::{SharedMemory, Stall};
use crate::faults::Code;
use crate::memory::cache::Cache;
use crate::memory::host_page::HostPage;
use crate::memory::translation::{RecentPages, Translations};
use crate::order::Order;
use crate::protocol::{Ring, Signals};
use crate::races::History;
use crate::report::{Kernels, Problem, Reporter};
use crate::unset::Unset;
use crate::work::{AgentScope, Work};

/// A real cache that is in use evicts its lines sooner or later, and a program may wait for that.
const EVICTION_AGE: Duration = Duration::from_secs(1);

pub(crate) struct State {
    pub reporter: Reporter,
    pub kernels: Kernels,
    pub heap: Heap,
    /// The variables of each of ROCr's executables.
    pub variables: BTreeMap<u64, Vec<Block>>,
    pub translations: Translations,
    /// Must be cleared whenever the heap changes or a cache loses pages.
    pub recent: RecentPages,
    /// For each GPU.
    pub caches: Vec<Cache>,
    /// For each GPU.
    pub agents: Vec<AgentScope>,
    pub running: Vec<Work>,
    pub works_begun: u64,
    /// For each AQL queue, by its id.
    pub rings: BTreeMap<u32, Ring>,
    pub signals: Signals,
    pub order: Order,
    pub history: History,
    pub unset: Unset,
    /// What ended workgroups have left, and how many there have ever been at once.
    pub spare_lds: Vec<SharedMemory>,
    pub lds_made: u64,
    pub stall: Stall,
    pub has_faulted: bool,
    pub code: Code,
}

impl State {
    pub fn new(gpus: &[Gpu], reporter: Reporter) -> Self {
        Self {
            reporter,
            kernels: Kernels::default(),
            heap: Heap::default(),
            variables: BTreeMap::new(),
            translations: Translations::default(),
            recent: RecentPages::default(),
            caches: gpus.iter().map(|_| Cache::default()).collect(),
            agents: gpus.iter().map(AgentScope::new).collect(),
            running: Vec::new(),
            works_begun: 0,
            rings: BTreeMap::new(),
            signals: Signals::default(),
            order: Order::default(),
            history: History::default(),
            unset: Unset::default(),
            spare_lds: Vec::new(),
            lds_made: 0,
            stall: Stall::default(),
            has_faulted: false,
            code: Code::default(),
        }
    }

    /// A packet's acquire fence.
    pub fn acquire_at(&mut self, scope: Scope, gpu: usize) {
        self.agents[gpu].acquire(scope);
        if scope == Scope::System {
            self.acquire(gpu);
        }
    }

    /// A packet's release fence.
    pub fn release_at(&mut self, scope: Scope, memory: &AddressSpace, gpu: usize) {
        self.agents[gpu].release(scope);
        if scope == Scope::System {
            self.release(memory, gpu);
        }
    }

    /// What a system-scope acquire does to the L2 cache.
    pub fn acquire(&mut self, gpu: usize) {
        self.caches[gpu].invalidate();
        self.recent.clear();
    }

    /// What a system-scope release does to the L2 cache.
    pub fn release(&mut self, memory: &AddressSpace, gpu: usize) {
        let translations = &mut self.translations;
        self.caches[gpu].write_back(|address| {
            translations
                .find(memory, gpu, address)
                .filter(|page| page.writable)
                .map(|page| page.host)
        });
    }

    /// Lets old writes out of the cache of a GPU that is running kernels.
    pub fn age_cache(&mut self, memory: &AddressSpace, gpu: usize) {
        if self.running.iter().any(|work| work.gpu == gpu && work.index.is_some())
            && self.caches[gpu].written_since().is_some_and(|time| time.elapsed() > EVICTION_AGE)
        {
            self.release(memory, gpu);
        }
    }

    /// The first of these bytes of `host` that lies written in the cache of a GPU but `own`.
    pub fn unreleased(
        &self,
        own: Option<usize>,
        host: HostPage,
        bytes: Range<usize>,
    ) -> Option<(usize, Problem)> {
        let mut others = self.caches.iter().enumerate().filter(|&(gpu, _)| Some(gpu) != own);
        others.find_map(|(gpu, cache)| {
            let (byte, writer) = cache.unreleased(host, bytes.clone())?;
            Some((byte, Problem::Unreleased { gpu, writer: writer.clone() }))
        })
    }
}
