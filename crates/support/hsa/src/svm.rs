//! Shared virtual memory: attributes and migration of ordinary host pages, through HMM.
//!
//! ROCr widens every range to whole pages, and the driver checks it.

use std::ops::Range;

use hsa_sys as sys;

use crate::error::call;
use crate::signal::handles;
use crate::{Agent, Grain, Result, Signal, System};

/// Something that can be said about a range of pages.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Attribute {
    /// The agent may use the pages, and they may migrate to it.
    Accessible(Agent),
    /// The agent may use the pages wherever they are.
    AccessibleInPlace(Agent),
    /// Whether the pages are seldom written.
    ReadMostly(bool),
    /// Where the pages should live, if anywhere.
    PreferredLocation(Option<Agent>),
    /// Whether the pages are coherent only at system-scope fences.
    Coarse(bool),
}

/// A range of host addresses.
#[derive(Clone, Debug)]
pub struct Pages(Range<usize>);

impl Pages {
    /// The pages that hold `range`.
    pub fn new(_: System, range: Range<usize>) -> Self {
        Self(range)
    }

    /// Applies `attributes` in one call.
    pub fn set(&self, attributes: impl IntoIterator<Item = Attribute>) -> Result<()> {
        let mut pairs: Vec<_> = attributes.into_iter().map(Attribute::pair).collect();
        let (start, size) = (self.0.start as _, self.0.len());
        // SAFETY: the list has the length passed.
        unsafe { call!(hsa_amd_svm_attributes_set(start, size, pairs.as_mut_ptr(), pairs.len())) }
    }

    /// Whether every page is read mostly.
    pub fn read_mostly(&self) -> Result<bool> {
        Ok(self.get(sys::HSA_AMD_SVM_ATTRIB_READ_MOSTLY, 0)?.value != 0)
    }

    /// The location that every page prefers.
    pub fn preferred_location(&self) -> Result<Option<Agent>> {
        Ok(Agent::from_nullable(self.get(sys::HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION, 0)?.value))
    }

    /// The location that every page was last prefetched to.
    pub fn prefetch_location(&self) -> Result<Option<Agent>> {
        Ok(Agent::from_nullable(self.get(sys::HSA_AMD_SVM_ATTRIB_PREFETCH_LOCATION, 0)?.value))
    }

    /// Whether `agent` may use every page in place.
    pub fn accessible_in_place(&self, agent: Agent) -> Result<bool> {
        let answer = self.get(sys::HSA_AMD_SVM_ATTRIB_ACCESS_QUERY, agent.raw().handle)?;
        Ok(answer.attribute == sys::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE.into())
    }

    /// The coherence of the pages, or `None` if they differ.
    pub fn grain(&self) -> Result<Option<Grain>> {
        Ok(match self.get(sys::HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG, 0)?.value as u32 {
            sys::HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED => Some(Grain::Fine),
            sys::HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED => Some(Grain::Coarse),
            _ => None,
        })
    }

    /// Moves the pages to `target` once `after` has reached zero, then lowers `done` by one.
    ///
    /// # Safety
    /// Both signals live until `done` falls.
    pub unsafe fn prefetch(
        &self,
        target: Agent,
        after: Option<&Signal>,
        done: &Signal,
    ) -> Result<()> {
        let after = after.map(Signal::raw);
        let (count, after) = handles(&after);
        let (start, size) = (self.0.start as _, self.0.len());
        // SAFETY: promised by the caller.
        unsafe {
            call!(hsa_amd_svm_prefetch_async(start, size, target.raw(), count, after, done.raw()))
        }
    }

    fn get(&self, attribute: u32, value: u64) -> Result<sys::hsa_amd_svm_attribute_pair_t> {
        let mut pair = sys::hsa_amd_svm_attribute_pair_t { attribute: attribute.into(), value };
        // SAFETY: the list has the length passed.
        unsafe {
            call!(hsa_amd_svm_attributes_get(self.0.start as _, self.0.len(), &mut pair, 1))?
        };
        Ok(pair)
    }
}

impl Attribute {
    fn pair(self) -> sys::hsa_amd_svm_attribute_pair_t {
        let (attribute, value) = match self {
            Self::Accessible(agent) => {
                (sys::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, agent.raw().handle)
            }
            Self::AccessibleInPlace(agent) => {
                (sys::HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE_IN_PLACE, agent.raw().handle)
            }
            Self::ReadMostly(on) => (sys::HSA_AMD_SVM_ATTRIB_READ_MOSTLY, on.into()),
            Self::PreferredLocation(agent) => (
                sys::HSA_AMD_SVM_ATTRIB_PREFERRED_LOCATION,
                agent.map_or(0, |agent| agent.raw().handle),
            ),
            Self::Coarse(true) => (
                sys::HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG,
                sys::HSA_AMD_SVM_GLOBAL_FLAG_COARSE_GRAINED.into(),
            ),
            Self::Coarse(false) => (
                sys::HSA_AMD_SVM_ATTRIB_GLOBAL_FLAG,
                sys::HSA_AMD_SVM_GLOBAL_FLAG_FINE_GRAINED.into(),
            ),
        };
        sys::hsa_amd_svm_attribute_pair_t { attribute: attribute.into(), value }
    }
}
