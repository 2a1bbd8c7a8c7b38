//! The mappings that a memory object has at the moment.

use std::collections::{HashMap, VecDeque};

use opencl_sys::cl_map_flags;
use rocdev_core::Transfer;

use super::staging::Staging;
use crate::c::Address;

pub struct Mapping {
    /// From the object to where the host sees it.
    pub read: Transfer,
    pub access: cl_map_flags,
    pub staging: Option<Staging>,
}

/// By the pointer that the program was given, which several may share.
#[derive(Default)]
pub struct Mappings {
    by_pointer: HashMap<Address, VecDeque<Mapping>>,
    count: usize,
}

impl Mappings {
    pub fn len(&self) -> usize {
        self.count
    }

    pub fn insert(&mut self, mapping: Mapping) {
        self.by_pointer.entry(mapping.read.to.address).or_default().push_back(mapping);
        self.count += 1;
    }

    /// Takes out the oldest with this pointer.
    pub fn remove(&mut self, pointer: Address) -> Option<Mapping> {
        let alike = self.by_pointer.get_mut(&pointer)?;
        let oldest = alike.pop_front();
        if alike.is_empty() {
            self.by_pointer.remove(&pointer);
        }
        self.count -= 1;
        oldest
    }
}
