//! The mappings that a memory object has at the moment.

use std::collections::{HashMap, VecDeque};

use opencl_sys::cl_map_flags;
use rocdev_core::{Extent, Pitched};

use crate::c::Address;
use crate::storage::Staging;

pub struct Mapping {
    /// Its address counts from the object's first byte.
    pub inside: Pitched,
    pub extent: Extent,
    /// Where the host sees it.
    pub outside: Pitched,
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
        self.by_pointer.entry(mapping.outside.address).or_default().push_back(mapping);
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
