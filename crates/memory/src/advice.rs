//! Advice about managed pages, where they are to move, and reading both back.
//!
//! Without HMM, advice is accepted and ignored, and queries fail.

use hsa::svm::{Attribute, Pages};
use hsa::{Agent, Grain};

use crate::table::valid_range;
use crate::{Error, Kind, Memory, Result};

/// A place where managed pages can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// Host memory.
    Host,
    /// The memory of the GPU with this index.
    Device(usize),
}

/// A hint about how managed pages will be used. None changes their contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// Whether they are seldom written.
    ReadMostly(bool),
    /// Where they should live, if anywhere.
    PreferredLocation(Option<Location>),
    /// Whether this processor should use them where they are, without moving them.
    AccessedBy(Location, bool),
    /// Whether they need to be coherent only at synchronisation points.
    CoarseGrain(bool),
}

impl Memory {
    /// Applies `advice` to the pages that hold `size` bytes at `address`. "The host" is the node
    /// nearest to `device`.
    pub fn advise(&self, device: usize, address: usize, size: usize, advice: Advice) -> Result<()> {
        let Some(pages) = self.pages(address, size)? else { return Ok(()) };
        let agent = |location| self.agent_at(device, location);
        Ok(pages.set([match advice {
            Advice::ReadMostly(on) => Attribute::ReadMostly(on),
            Advice::PreferredLocation(location) => {
                Attribute::PreferredLocation(location.map(agent).transpose()?)
            }
            Advice::AccessedBy(location, true) => Attribute::AccessibleInPlace(agent(location)?),
            Advice::AccessedBy(location, false) => Attribute::Accessible(agent(location)?),
            Advice::CoarseGrain(on) => Attribute::Coarse(on),
        }])?)
    }

    /// The pages to move for a prefetch to `target`, and where to; `None` if nothing moves.
    pub fn plan_prefetch(
        &self,
        device: usize,
        address: usize,
        size: usize,
        target: Location,
    ) -> Result<Option<(Pages, Agent)>> {
        let pages = self.pages(address, size)?;
        let target = if self.hmm_flags.force_system_memory { Location::Host } else { target };
        let agent = self.agent_at(device, target)?;
        let ordinary = self.summary(address).is_none();
        if let (Location::Device(gpu), true) = (target, ordinary && pages.is_some())
            && !self.topology.gpus[gpu].properties.pageable_access
        {
            return Err(Error::Unsupported("XNACK, which moving ordinary host memory needs"));
        }
        Ok(pages.map(|pages| (pages, agent)))
    }

    /// Whether all of a range is advised to be read mostly.
    pub fn is_read_mostly(&self, address: usize, size: usize) -> Result<bool> {
        Ok(self.pages_to_query(address, size)?.read_mostly()?)
    }

    /// The location that all of a range prefers.
    pub fn preferred_location(&self, address: usize, size: usize) -> Result<Option<Location>> {
        let agent = self.pages_to_query(address, size)?.preferred_location()?;
        Ok(agent.and_then(|agent| self.location_of(agent)))
    }

    /// The location that all of a range was last prefetched to.
    pub fn prefetch_location(&self, address: usize, size: usize) -> Result<Option<Location>> {
        let agent = self.pages_to_query(address, size)?.prefetch_location()?;
        Ok(agent.and_then(|agent| self.location_of(agent)))
    }

    /// The GPUs that are advised to use all of a range in place. The driver keeps no such record
    /// for the host.
    pub fn accessed_by(&self, address: usize, size: usize) -> Result<Vec<usize>> {
        let pages = self.pages_to_query(address, size)?;
        let mut devices = Vec::new();
        for (device, gpu) in self.topology.gpus.iter().enumerate() {
            devices.extend(pages.accessible_in_place(gpu.agent)?.then_some(device));
        }
        Ok(devices)
    }

    /// The coherence of a range of any kind of memory, or `None` if its pages differ.
    pub fn grain_of(&self, address: usize, size: usize) -> Result<Option<Grain>> {
        match (self.pages(address, size)?, self.inspect(address, |object, _| object.grain())) {
            (None, Some(grain)) => Ok(Some(grain)),
            _ => Ok(self.pages_to_query(address, size)?.grain()?),
        }
    }

    /// The pages of a valid range, or `None` if they cannot migrate.
    fn pages(&self, address: usize, size: usize) -> Result<Option<Pages>> {
        let range = valid_range(address, size)?;
        let found = self.inspect(address, |object, offset| (object.kind(), object.size() - offset));
        let migrates = match found {
            Some((_, room)) if size > room => return Err(Error::OutOfBounds { address, size }),
            Some((Kind::Managed, _)) => true,
            _ if self.hmm_flags.only_managed_ranges => return Err(Error::Unknown(address)),
            Some(_) => false,
            None => true,
        };
        Ok((migrates && self.has_hmm()).then(|| Pages::new(self.topology.system, range)))
    }

    fn pages_to_query(&self, address: usize, size: usize) -> Result<Pages> {
        match (self.pages(address, size)?, self.inspect(address, |object, _| object.kind())) {
            (Some(pages), _) => Ok(pages),
            (None, Some(kind)) if self.has_hmm() => Err(Error::WrongKind { address, kind }),
            (None, _) => Err(Error::Unsupported("HMM, which attributes of a range need")),
        }
    }

    fn agent_at(&self, device: usize, location: Location) -> Result<Agent> {
        match location {
            Location::Host => Ok(self.topology.nearest_cpu(device).agent),
            Location::Device(gpu) => {
                self.topology.gpus.get(gpu).map(|it| it.agent).ok_or(Error::NoSuchDevice(gpu))
            }
        }
    }

    fn location_of(&self, agent: Agent) -> Option<Location> {
        let host = self.topology.is_cpu(agent).then_some(Location::Host);
        self.topology.device_of(agent).map(Location::Device).or(host)
    }
}
