//! The streams that wait in another way than their device does.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::{Stream, WaitPolicy};

/// By stream id.
static POLICIES: Mutex<BTreeMap<u64, hipSynchronizationPolicy>> = Mutex::new(BTreeMap::new());
static ANY: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn of(stream: &Stream) -> hipSynchronizationPolicy {
    let own = ANY.load(Relaxed).then(|| POLICIES.lock().get(&stream.id()).copied());
    own.flatten().unwrap_or(hipSyncPolicyAuto)
}

#[inline]
pub fn set(stream: &Stream, policy: hipSynchronizationPolicy) {
    if policy != of(stream) {
        let mut policies = POLICIES.lock();
        match policy {
            hipSyncPolicyAuto => policies.remove(&stream.id()),
            _ => policies.insert(stream.id(), policy),
        };
        ANY.store(!policies.is_empty(), Relaxed);
    }
}

#[inline]
pub fn for_waiting(stream: &Stream) -> WaitPolicy {
    match of(stream) {
        hipSyncPolicySpin => WaitPolicy::Active,
        hipSyncPolicyYield => WaitPolicy::Brief,
        hipSyncPolicyBlockingSync => WaitPolicy::Blocking,
        _ => stream.device().wait_policy(),
    }
}
