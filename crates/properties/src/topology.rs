//! The machine as ROCr shows it: CPU nodes, GPUs, their pools and the routes between them.

use hsa::{Agent, AgentKind, Grain, HdpRegisters, Pool, PoolKind, Query, System};

use crate::device::Placement;
use crate::{Properties, Route, link, visible};

/// The user's say in what is discovered.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The GPUs to use, in order, as a comma-separated list of indices and UUIDs.
    pub visible_devices: Option<String>,
    /// Report a small BAR, and so never touch VRAM from the CPU.
    pub ignore_large_bar: bool,
    /// Count single compute units, even where they are paired into workgroup processors.
    pub ignore_pairing: bool,
}

/// Every usable CPU node and visible GPU.
#[derive(Debug)]
#[non_exhaustive]
pub struct Topology {
    /// The ROCr that the agents belong to.
    pub system: System,
    /// The NUMA nodes that have memory.
    pub cpus: Vec<CpuNode>,
    /// The GPUs. A position in this list is a device's index everywhere.
    pub gpus: Vec<Gpu>,
}

/// A NUMA node with memory.
#[derive(Debug)]
pub struct CpuNode {
    /// Its agent.
    pub agent: Agent,
    /// Its NUMA node id.
    pub id: u32,
    pools: Pools,
}

/// A GPU and its place in the machine.
#[derive(Debug)]
pub struct Gpu {
    /// Its agent.
    pub agent: Agent,
    /// What it is.
    pub properties: Properties,
    /// The position in [`Topology::cpus`] of the node that supplies its host memory.
    pub nearest_cpu: usize,
    /// Its route to that node's memory.
    pub host_route: Route,
    /// Its route to the memory of each of [`Topology::gpus`], itself included.
    pub peer_routes: Vec<Route>,
    /// Its HDP flush registers.
    pub hdp: Option<HdpRegisters>,
    pools: Pools,
}

/// The pools of an agent that has memory.
#[derive(Clone, Copy, Debug)]
struct Pools {
    coarse: Pool,
    fine: Option<Pool>,
    extended: Option<Pool>,
    group: Option<Pool>,
}

impl Topology {
    /// Asks ROCr what there is. GPUs that cannot be used at all are left out.
    pub fn discover(system: System, options: &Options) -> hsa::Result<Self> {
        let (mut cpus, mut gpu_agents) = (Vec::new(), Vec::new());
        for agent in system.agents()? {
            match agent.kind()? {
                AgentKind::Cpu => cpus.extend(CpuNode::query(agent)?),
                AgentKind::Gpu => gpu_agents.push(agent),
                AgentKind::Other => {}
            }
        }
        let mut gpus = Vec::new();
        for agent in gpu_agents {
            gpus.extend(Gpu::query(system, agent, &cpus, options)?);
        }
        if let Some(list) = &options.visible_devices {
            gpus = keep_visible(gpus, list);
        }
        let memories: Vec<Pool> = gpus.iter().map(|gpu| gpu.pools.coarse).collect();
        for gpu in &mut gpus {
            gpu.peer_routes = memories.iter().map(|&pool| route(gpu.agent, pool)).collect();
        }
        Ok(Self { system, cpus, gpus })
    }

    /// The node that supplies the host memory of GPU `device`.
    pub fn nearest_cpu(&self, device: usize) -> &CpuNode {
        &self.cpus[self.gpus[device].nearest_cpu]
    }

    /// The index of the visible GPU that `agent` is.
    pub fn device_of(&self, agent: Agent) -> Option<usize> {
        self.gpus.iter().position(|gpu| gpu.agent == agent)
    }

    /// Whether `agent` is a CPU node.
    pub fn is_cpu(&self, agent: Agent) -> bool {
        self.cpus.iter().any(|cpu| cpu.agent == agent)
    }
}

impl CpuNode {
    fn query(agent: Agent) -> hsa::Result<Option<Self>> {
        let id = agent.get(Query::NODE)?;
        Ok(Pools::query(agent)?.map(|pools| Self { agent, id, pools }))
    }

    /// Its pool of host memory with this coherence, or the nearest that it has.
    pub fn pool(&self, grain: Grain) -> Pool {
        let Pools { coarse, fine, extended, .. } = self.pools;
        match grain {
            Grain::Coarse => coarse,
            Grain::Fine => fine.unwrap_or(coarse),
            Grain::Extended => extended.or(fine).unwrap_or(coarse),
        }
    }
}

impl Gpu {
    fn query(
        system: System,
        agent: Agent,
        cpus: &[CpuNode],
        options: &Options,
    ) -> hsa::Result<Option<Self>> {
        let routes: Vec<_> = cpus.iter().map(|cpu| route(agent, cpu.pool(Grain::Fine))).collect();
        let nearest_cpu = link::nearest(&routes).unwrap_or(0);
        let (Some(cpu), Some(pools)) = (cpus.get(nearest_cpu), Pools::query(agent)?) else {
            return Ok(None);
        };
        let host_route = routes[nearest_cpu];
        let placement = Placement {
            memory_bytes: pools.coarse.size()?,
            lds_bytes: pools.group.map_or(Ok(0), Pool::size)? as u32,
            large_bar: !options.ignore_large_bar && route(cpu.agent, pools.coarse).is_reachable(),
            host_atomics: host_route.link().map_or(host_route.is_reachable(), |link| link.atomics),
            nearest_cpu_node: cpu.id,
        };
        Ok(Properties::query(system, agent, placement, options)?.map(|properties| Self {
            agent,
            properties,
            nearest_cpu,
            host_route,
            peer_routes: Vec::new(),
            hdp: agent.hdp_registers(),
            pools,
        }))
    }

    /// Its pool of VRAM with at least this coherence, if it has one.
    #[inline]
    pub fn pool(&self, grain: Grain) -> Option<Pool> {
        match grain {
            Grain::Coarse => Some(self.pools.coarse),
            Grain::Fine => self.pools.fine.or(self.pools.extended),
            Grain::Extended => self.pools.extended,
        }
    }
}

impl Pools {
    /// `None` for an agent without memory.
    fn query(agent: Agent) -> hsa::Result<Option<Self>> {
        let mut pools = Vec::new();
        for pool in agent.pools()? {
            if pool.size()? > 0 {
                pools.push((pool.kind()?, pool));
            }
        }
        let find = |wanted| pools.iter().find(|(kind, _)| *kind == wanted).map(|(_, pool)| *pool);
        let fine = find(PoolKind::Global(Grain::Fine)).or(find(PoolKind::Kernarg));
        Ok(find(PoolKind::Global(Grain::Coarse)).or(fine).map(|coarse| Self {
            coarse,
            fine,
            extended: find(PoolKind::Global(Grain::Extended)),
            group: find(PoolKind::Group),
        }))
    }
}

/// A failed query counts as unreachable: promising access falsely would crash whoever trusts it.
fn route(agent: Agent, pool: Pool) -> Route {
    Route::from_path(pool.path_from(agent).ok().flatten().as_deref())
}

fn keep_visible(gpus: Vec<Gpu>, list: &str) -> Vec<Gpu> {
    let uuids: Vec<&str> = gpus.iter().map(|gpu| gpu.properties.uuid.as_str()).collect();
    let selected = visible::select(list, &uuids);
    let mut gpus: Vec<Option<Gpu>> = gpus.into_iter().map(Some).collect();
    selected.into_iter().filter_map(|at| gpus[at].take()).collect()
}
