//! What is known of a run of an object's bytes: which devices have them, and who is using them.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::progress::Span;

/// What a command does with the bytes that it claims.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// It may change any of them.
    Modify,
    /// It needs none of their values.
    Overwrite,
}

/// Devices are named by their place in the context.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Holding {
    /// Those whose replica is up to date, or will be when its arrival is over. Earliest first.
    holders: SmallVec<[usize; 2]>,
    /// The latest of each kind, by each stream.
    uses: SmallVec<[Use; 2]>,
}

/// Commands that use one device's replica.
#[derive(Clone, PartialEq)]
pub(super) struct Use {
    pub device: usize,
    pub kind: UseKind,
    pub span: Arc<Span>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum UseKind {
    Read,
    Write,
    /// The copy that brings the bytes.
    Arrival,
}

impl Holding {
    pub fn holders(&self) -> &[usize] {
        &self.holders
    }

    /// What a command on `device` must follow, if the bytes are to come from `source`.
    ///
    /// OpenCL leaves it undefined what two devices do to one buffer at once. Waiting for the
    /// source's writers makes them take turns, so that neither's work is lost.
    pub fn obstacles(&self, device: usize, source: Option<usize>) -> impl Iterator<Item = &Span> {
        let is_here = self.holders.contains(&device);
        let hinders = move |it: &&Use| match it.device == device {
            true => !is_here || it.kind == UseKind::Arrival,
            false => Some(it.device) == source && it.kind != UseKind::Read,
        };
        self.uses.iter().filter(hinders).map(|it| &*it.span)
    }

    pub fn give_to(&mut self, device: usize, access: Access) {
        if access != Access::Read {
            self.holders = smallvec![device];
        } else if !self.holders.contains(&device) {
            self.holders.push(device);
        }
    }

    pub fn note(&mut self, new: &Use) {
        if self.uses.contains(new) {
            return;
        }
        let is_outdated = |old: &Use| {
            (old.device, old.kind) == (new.device, new.kind) && old.span.is_of_same_queue(&new.span)
        };
        self.uses.retain(|old| !is_outdated(old) && !old.span.has_passed());
        self.uses.push(new.clone());
    }
}
