//! What a command needs of objects that move between devices.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use super::holding::{Access, Use, UseKind};
use super::replicas::Replicas;
use crate::error::Result;
use crate::queue::Lane;

/// The claims of the commands that threads are submitting at this moment. Such a command has no span
/// yet that another device could wait for, so a command that conflicts with it waits on the host.
static SUBMITTING: Mutex<Vec<Claim>> = Mutex::new(Vec::new());
static SUBMITTED: Condvar = Condvar::new();

#[derive(Clone)]
pub struct Claim {
    pub replicas: Arc<Replicas>,
    /// The place in the object's context of the device whose replica is used.
    pub device: usize,
    pub range: Range<usize>,
    pub access: Access,
}

impl Claim {
    fn conflicts_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.replicas, &other.replicas)
            && self.device != other.device
            && self.range.start < other.range.end
            && other.range.start < self.range.end
            && (self.access != Access::Read || other.access != Access::Read)
    }
}

impl PartialEq for Claim {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.replicas, &other.replicas)
            && (self.device, &self.range, self.access) == (other.device, &other.range, other.access)
    }
}

/// Keeps claims among [`SUBMITTING`] until it is dropped.
struct Turn<'a>(&'a [Claim]);

impl<'a> Turn<'a> {
    /// All claims get their turn together, so no two threads can wait for each other.
    fn wait_for(claims: &'a [Claim]) -> Self {
        let mut submitting = SUBMITTING.lock();
        SUBMITTED.wait_while(&mut submitting, |others| {
            others.iter().any(|other| claims.iter().any(|it| it.conflicts_with(other)))
        });
        submitting.extend_from_slice(claims);
        Self(claims)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut submitting = SUBMITTING.lock();
        for claim in self.0 {
            submitting.iter().position(|it| it == claim).map(|place| submitting.swap_remove(place));
        }
        SUBMITTED.notify_all();
    }
}

/// Submits `work` to `lane`, behind the copies that its claims need.
#[inline]
pub fn with_claims(claims: &[Claim], lane: &Lane, work: impl FnOnce(&Lane) -> Result) -> Result {
    let _turn = if claims.is_empty() { None } else { Some(bring(claims, lane)?) };
    let outcome = work(lane);
    // Even if it has failed, since a part may have been submitted.
    for Claim { replicas, device, range, access } in claims {
        let kind = if *access == Access::Read { UseKind::Read } else { UseKind::Write };
        replicas.note_use(range, &Use { device: *device, kind, span: lane.progress.current() });
    }
    outcome
}

fn bring<'a>(claims: &'a [Claim], lane: &Lane) -> Result<Turn<'a>> {
    let turn = Turn::wait_for(claims);
    // What is overwritten goes last, so that it is not given up before another claim has it copied.
    let overwrites = |claim: &&Claim| claim.access == Access::Overwrite;
    for claim in claims.iter().filter(|it| !overwrites(it)).chain(claims.iter().filter(overwrites))
    {
        claim.replicas.bring(&claim.range, claim.device, claim.access, lane)?;
    }
    Ok(turn)
}
