//! Which physical memory is behind which of a device's graph segments.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use memory::{Kind, MemoryObject, Permission, PhysicalMemory};
use queue::Point;
use slab::Slab;
use smallvec::SmallVec;

use crate::alloc::room::is_reached;
use crate::device::Device;
use crate::error::{Error, Result};

/// How much memory a device has given to graphs, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphMemoryUsage {
    /// The segments that hold what launches have allocated and nothing has freed.
    pub used: usize,
    /// The peak of that.
    pub most_used: usize,
    /// What is taken from the device, including what waits for later launches.
    pub reserved: usize,
    /// The peak of that.
    pub most_reserved: usize,
}

/// For each stream that has used some memory, its id and the end of that use.
#[derive(Clone, Default)]
pub(super) struct Uses(SmallVec<[(u64, Point); 1]>);

impl Uses {
    fn add(&mut self, stream: u64, end: &Point) {
        self.0.retain(|(other, end)| *other != stream && !end.is_behind());
        self.0.push((stream, end.clone()));
    }

    /// The ends of the uses of all streams but `stream`. No stream has the id zero.
    pub fn apart_from(&self, stream: u64) -> impl Iterator<Item = &Point> {
        self.0.iter().filter(move |(other, _)| *other != stream).map(|(_, end)| end)
    }

    fn are_over_apart_from(&self, stream: u64) -> bool {
        self.apart_from(stream).all(is_reached)
    }
}

/// Segments are named by their addresses, and backings by their keys.
pub(super) struct Ledger {
    pub usage: GraphMemoryUsage,
    device: Device,
    segments: HashMap<usize, Entry>,
    backings: Slab<Backing>,
}

struct Entry {
    size: usize,
    /// The devices whose kernels can use it.
    users: Vec<usize>,
    state: State,
    /// The launches being submitted, and the live allocations, that need its contents.
    holds: usize,
    uses: Uses,
    /// Whether it has lost its backing to make room for another. It then takes none from others, so
    /// that two graphs cannot keep doing that to each other.
    was_evicted: bool,
}

enum State {
    Backed(usize),
    /// The stand-in in the memory object map lets nodes name the addresses.
    Bare(Arc<MemoryObject>),
}

struct Backing {
    physical: PhysicalMemory,
    size: usize,
    /// Whether allocations outlive their launch in it, so that it serves one segment only.
    is_exclusive: bool,
    segments: HashSet<usize>,
    /// The segment that had it last.
    holder: usize,
    uses: Uses,
}

/// Who wants a segment's memory.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub segment: usize,
    pub stream: u64,
    /// Whether an allocation in the segment will outlive the launch.
    pub lasts: bool,
}

/// What comes of a claim.
pub(super) enum Grant {
    /// It is held. The stream must wait for these uses, and flush caches if the memory has last
    /// been used at other addresses.
    Held { earlier: Uses, has_moved: bool },
    /// Another launch is taking its backing, and it cannot get a new one before these uses are over.
    Contended(Uses),
    /// It has no backing.
    Bare,
}

impl Ledger {
    pub fn new(device: Device) -> Self {
        Self { usage: Default::default(), device, segments: HashMap::new(), backings: Slab::new() }
    }

    pub fn add(&mut self, segment: usize, size: usize, users: Vec<usize>) {
        let (state, uses) = (self.bare(segment, size), Uses::default());
        self.segments
            .insert(segment, Entry { size, users, state, holds: 0, uses, was_evicted: false });
    }

    /// Forgets a segment that no work is using.
    pub fn remove(&mut self, segment: usize) {
        self.unmap(segment);
        if let Some(Entry { state: State::Bare(stand_in), .. }) = self.segments.remove(&segment) {
            self.device.runtime().memory().remove(&stand_in);
        }
    }

    pub fn uses_of(&self, segment: usize) -> &Uses {
        &self.segments[&segment].uses
    }

    /// Holds the segment with the backing that it has, unless another would spare it a wait.
    pub fn hold(&mut self, claim: Claim) -> Grant {
        let entry = &self.segments[&claim.segment];
        let State::Backed(key) = entry.state else { return Grant::Bare };
        let backing = &self.backings[key];
        let is_taken = entry.holds == 0 && self.is_held(backing);
        let is_busy = entry.holds == 0 && !backing.uses.are_over_apart_from(claim.stream);
        if (is_taken || is_busy) && entry.uses.are_over_apart_from(0) {
            self.unmap(claim.segment);
            return Grant::Bare;
        }
        if is_taken {
            return Grant::Contended(entry.uses.clone());
        }
        let has_moved = backing.holder != claim.segment;
        self.backings[key].holder = claim.segment;
        self.retain(claim.segment);
        Grant::Held { earlier: self.backings[key].uses.clone(), has_moved }
    }

    /// Adds a hold to a segment that the caller is holding.
    pub fn retain(&mut self, segment: usize) {
        let entry = self.entry(segment);
        entry.holds += 1;
        let added = if entry.holds == 1 { entry.size } else { 0 };
        self.usage.used += added;
        self.usage.most_used = self.usage.most_used.max(self.usage.used);
    }

    /// Ends one hold: now, or at a point of the stream with that id.
    pub fn release(&mut self, segment: usize, when: Option<(u64, &Point)>) {
        let entry =
            self.segments.get_mut(&segment).expect("a segment is listed until it is dropped");
        entry.holds -= 1;
        self.usage.used -= if entry.holds == 0 { entry.size } else { 0 };
        if let (Some((stream, end)), State::Backed(key)) = (when, &entry.state) {
            entry.uses.add(stream, end);
            self.backings[*key].uses.add(stream, end);
        }
    }

    /// Gives a bare segment the smallest backing that it can share without waiting, if there is one.
    pub fn share(&mut self, claim: Claim) -> Result<bool> {
        let size = self.segments[&claim.segment].size;
        let suits = |backing: &Backing| {
            backing.size >= size
                && !(claim.lasts || backing.is_exclusive || self.is_held(backing))
                && backing.uses.are_over_apart_from(claim.stream)
        };
        let best = self.backings.iter().filter(|(_, it)| suits(it)).min_by_key(|(_, it)| it.size);
        best.map(|(key, _)| key)
            .map_or(Ok(false), |key| self.map(claim.segment, key).map(|()| true))
    }

    /// Gives back as much idle memory as a new backing for `segment` will take.
    pub fn evict_for(&mut self, segment: usize) {
        let Entry { size, was_evicted, .. } = self.segments[&segment];
        for evicted in if was_evicted { Vec::new() } else { self.trim(size) } {
            self.entry(evicted).was_evicted = true;
        }
    }

    /// Gives a bare segment `physical`, which is of its size.
    pub fn back(&mut self, claim: Claim, physical: PhysicalMemory) -> Result<()> {
        let Entry { size, state: State::Bare(_), .. } = self.segments[&claim.segment] else {
            return Ok(());
        };
        let (segments, uses, holder) = (HashSet::new(), Uses::default(), claim.segment);
        let key = self.backings.insert(Backing {
            physical,
            size,
            is_exclusive: claim.lasts,
            segments,
            holder,
            uses,
        });
        self.usage.reserved += size;
        self.usage.most_reserved = self.usage.most_reserved.max(self.usage.reserved);
        self.map(claim.segment, key)
    }

    /// Gives back idle backings until they add up to `bytes`, and returns the segments that had them.
    pub fn trim(&mut self, bytes: usize) -> Vec<usize> {
        let (mut freed, mut segments) = (0, Vec::new());
        for backing in self.unheld() {
            if freed < bytes && backing.uses.are_over_apart_from(0) {
                freed += backing.size;
                segments.extend(&backing.segments);
            }
        }
        segments.iter().for_each(|segment| self.unmap(*segment));
        segments
    }

    /// The bytes of the backings that hold no allocation, and the ends of their uses.
    pub fn spare(&self) -> (usize, Vec<Point>) {
        let ends = self.unheld().flat_map(|backing| backing.uses.apart_from(0)).cloned();
        (self.unheld().map(|backing| backing.size).sum(), ends.collect())
    }

    fn unheld(&self) -> impl Iterator<Item = &Backing> {
        self.backings.iter().map(|(_, backing)| backing).filter(|backing| !self.is_held(backing))
    }

    fn is_held(&self, backing: &Backing) -> bool {
        backing.segments.contains(&backing.holder) && self.segments[&backing.holder].holds > 0
    }

    fn map(&mut self, segment: usize, key: usize) -> Result<()> {
        let memory = self.device.runtime().memory();
        let entry = self.entry(segment);
        if let State::Bare(stand_in) = std::mem::replace(&mut entry.state, State::Backed(key)) {
            memory.remove(&stand_in);
        }
        let size = entry.size;
        let access = Vec::from_iter(entry.users.iter().map(|&user| (user, Permission::ReadWrite)));
        self.backings[key].segments.insert(segment);
        let mapped = memory.map(segment, size, &self.backings[key].physical);
        let usable = mapped.and_then(|()| memory.set_access(segment, size, &access));
        Ok(usable.inspect_err(|_| self.unmap(segment))?)
    }

    /// A backing goes with its last mapping.
    fn unmap(&mut self, segment: usize) {
        let Entry { size, state: State::Backed(key), .. } = self.segments[&segment] else { return };
        // This fails only if mapping did.
        let _ = self.device.runtime().memory().unmap(segment, size, |_| Ok::<_, Error>(()));
        self.entry(segment).state = self.bare(segment, size);
        self.backings[key].segments.remove(&segment);
        if self.backings[key].segments.is_empty() {
            self.usage.reserved -= self.backings.remove(key).size;
        }
    }

    fn bare(&self, segment: usize, size: usize) -> State {
        let describe = || {
            MemoryObject::borrowed(Kind::Virtual, self.device.index(), segment..segment + size, ())
        };
        let stand_in = self.device.runtime().memory().insert(describe());
        State::Bare(stand_in.unwrap_or_else(|_| Arc::new(describe())))
    }

    fn entry(&mut self, segment: usize) -> &mut Entry {
        self.segments.get_mut(&segment).expect("a segment is listed until it is dropped")
    }
}
