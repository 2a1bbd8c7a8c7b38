//! Sees the host's accesses to pinned and managed memory, by closing its pages while there is work
//! that the host has not waited for.
//!
//! An access faults, is noted, and runs as a single step with its page open. That is slow, so there
//! is an allowance of steps, which each submission adds to. All of this may run in a signal handler,
//! and so allocates nothing there.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard, PoisonError};

use libc::{PROT_NONE, PROT_READ, PROT_WRITE};
use sim_gpu::PAGE_BYTES;

use super::WORK;
use super::stack::{Frames, frames_here};
use crate::races::Kind;

const MOST_STEPS: usize = 16_384;
const STEPS_PER_SUBMISSION: usize = 4;
/// After this many, a block stays open until the next submission.
const STEPS_PER_BLOCK: usize = 2048;
/// Closing this many bytes takes as long as a step.
const BYTES_PER_STEP: u64 = 1 << 20;
const MOST_STACKS: usize = 256;
/// What a device thread has opened for it at once.
const DEVICE_BYTES: u64 = 64 << 10;
const OPEN: i32 = PROT_READ | PROT_WRITE;

static GUARD: Mutex<Guard> = Mutex::new(Guard {
    blocks: BTreeMap::new(),
    allowance: MOST_STEPS,
    openings: 0,
    touches: Vec::new(),
    stacks: Vec::new(),
    latest: (0, 0),
    with_device: 0..0,
});
/// Whether any block may be closed.
static IS_WATCHING: AtomicBool = AtomicBool::new(false);

static HAS_TOUCHES: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The pages that are open for this thread's step. An instruction touches four at most.
    static STEPPING: Cell<[u64; 4]> = const { Cell::new([0; 4]) };
    /// The count of openings when this thread last ran an instruction again.
    static RETRIED: Cell<u64> = const { Cell::new(0) };
}

struct Guard {
    /// By their first addresses.
    blocks: BTreeMap<u64, Block>,
    allowance: usize,
    openings: u64,
    touches: Vec<Touch>,
    stacks: Vec<Frames>,
    /// The instruction and the address of the latest touch.
    latest: (u64, u64),
    /// All that is open for device threads lies in here.
    with_device: Range<u64>,
}

struct Block {
    pages: Range<u64>,
    /// How many more it gets while it is closed, or `None` if it is open.
    steps: Option<usize>,
    /// The system calls that are using it.
    leases: u32,
}

/// An access by the host.
pub(super) struct Touch {
    pub bytes: Range<u64>,
    pub kind: Kind,
    /// Its place among the stacks, unless there was no room.
    pub stack: usize,
    pub work: u64,
}

/// A fault, as its handler hears of it.
pub struct PageFault {
    /// The byte.
    pub address: u64,
    /// The instruction.
    pub pc: u64,
    /// Whether that writes.
    pub is_write: bool,
    /// Whether it is an atomic update.
    pub is_atomic: bool,
}

/// How a thread goes on after a fault on a guarded page.
#[derive(PartialEq, Eq)]
pub enum Remedy {
    /// It runs the instruction again.
    Retry,
    /// It runs that alone, and then calls [`end_step`].
    Step,
}

fn lock() -> MutexGuard<'static, Guard> {
    GUARD.lock().unwrap_or_else(PoisonError::into_inner)
}

fn protect(pages: &Range<u64>, access: i32) -> bool {
    // SAFETY: the pages are the program's data, and every access to closed ones is made good.
    unsafe {
        libc::mprotect(pages.start as *mut _, (pages.end - pages.start) as usize, access) == 0
    }
}

impl Block {
    fn open(&mut self, openings: &mut u64) {
        if self.steps.take().is_some() {
            protect(&self.pages, OPEN);
            *openings += 1;
        }
    }

    /// Its part of `range`.
    fn part(&self, range: &Range<u64>) -> Range<u64> {
        self.pages.start.max(range.start)..self.pages.end.min(range.end)
    }
}

fn overlapping<'a>(
    blocks: &'a mut BTreeMap<u64, Block>,
    range: &Range<u64>,
) -> impl Iterator<Item = &'a mut Block> + use<'a> {
    let start = range.start;
    blocks
        .range_mut(..range.end)
        .rev()
        .map(|(_, block)| block)
        .take_while(move |block| block.pages.end > start)
}

impl Guard {
    fn close_again(&mut self, range: &Range<u64>) {
        for block in overlapping(&mut self.blocks, range).filter(|block| block.steps.is_some()) {
            protect(&block.part(range), PROT_NONE);
        }
    }

    fn note(&mut self, bytes: Range<u64>, kind: Kind, pc: u64) {
        let is_elsewhere = self.stacks.is_empty() || self.latest.0 != pc || pc == 0;
        if is_elsewhere && self.stacks.len() < self.stacks.capacity() {
            self.stacks.push(frames_here());
        }
        let is_known = self.stacks.len() < self.stacks.capacity();
        let stack = if is_known { self.stacks.len() - 1 } else { usize::MAX };
        self.latest = (pc, bytes.start);
        HAS_TOUCHES.store(true, Release);
        if self.touches.len() < self.touches.capacity() {
            self.touches.push(Touch { bytes, kind, stack, work: WORK.get() });
        }
    }
}

/// Guards the whole pages within `range`, unless some are guarded already.
pub(crate) fn guard(range: Range<u64>) {
    let pages = range.start.next_multiple_of(PAGE_BYTES)..range.end / PAGE_BYTES * PAGE_BYTES;
    let guard = &mut *lock();
    if !pages.is_empty() && overlapping(&mut guard.blocks, &pages).next().is_none() {
        guard.touches.reserve_exact(MOST_STEPS - guard.touches.len().min(MOST_STEPS));
        guard.stacks.reserve_exact(MOST_STACKS - guard.stacks.len().min(MOST_STACKS));
        guard.blocks.insert(pages.start, Block { pages, steps: None, leases: 0 });
    }
}

/// The same for the program's own pages, which opening would otherwise make writable.
pub(crate) fn guard_if_writable(range: Range<u64>) {
    let pages = range.start.next_multiple_of(PAGE_BYTES)..range.end / PAGE_BYTES * PAGE_BYTES;
    // SAFETY: it changes no contents, and fails unless the page is writable.
    let is_writable =
        |page: u64| unsafe { libc::madvise(page as *mut _, 1, libc::MADV_POPULATE_WRITE) } == 0;
    if !pages.is_empty() && is_writable(pages.start) && is_writable(pages.end - PAGE_BYTES) {
        guard(pages);
    }
}

/// Opens and forgets every block that has a byte of `range`.
pub fn unguard(range: Range<u64>) {
    let Guard { blocks, openings, .. } = &mut *lock();
    loop {
        let Some(start) = overlapping(blocks, &range).next().map(|block| block.pages.start) else {
            return;
        };
        blocks.remove(&start).into_iter().for_each(|mut block| block.open(openings));
    }
}

/// Closes the blocks, as far as the allowance goes, or opens them all.
pub(crate) fn watch(is_wanted: bool) {
    let Guard { blocks, allowance, openings, .. } = &mut *lock();
    if !is_wanted {
        if IS_WATCHING.load(Acquire) {
            blocks.values_mut().for_each(|block| block.open(openings));
            IS_WATCHING.store(false, Release);
        }
        return;
    }
    *allowance = MOST_STEPS.min(*allowance + STEPS_PER_SUBMISSION);
    for block in blocks.values_mut().filter(|block| block.steps.is_none() && block.leases == 0) {
        let cost = 2 + ((block.pages.end - block.pages.start) / BYTES_PER_STEP) as usize;
        let Some(left) = allowance.checked_sub(cost) else { continue };
        IS_WATCHING.store(true, Release);
        protect(&block.pages, PROT_NONE);
        (*allowance, block.steps) = (left, Some(STEPS_PER_BLOCK));
    }
}

/// Closes the pages that device threads have used.
pub(crate) fn reclaim_from_device() {
    if IS_WATCHING.load(Acquire) {
        let mut guard = lock();
        let range = std::mem::replace(&mut guard.with_device, 0..0);
        guard.close_again(&range);
    }
}

#[inline]
pub(super) fn take_touches() -> Option<(Vec<Touch>, Vec<Frames>)> {
    HAS_TOUCHES.load(Acquire).then(|| {
        let guard = &mut *lock();
        HAS_TOUCHES.store(false, Release);
        // Drained, so that they keep their room.
        (guard.touches.drain(..).collect(), guard.stacks.drain(..).collect())
    })
}

/// For the handler of SIGSEGV. `None` if the fault has another cause.
pub fn page_fault(PageFault { address, pc, is_write, is_atomic }: PageFault) -> Option<Remedy> {
    let (guard, byte) = (&mut *lock(), address..address.checked_add(1)?);
    let Some(block) =
        overlapping(&mut guard.blocks, &byte).next().filter(|block| block.steps.is_some())
    else {
        // Another thread may have opened it meanwhile.
        return (RETRIED.replace(guard.openings) != guard.openings).then_some(Remedy::Retry);
    };
    if sim_gpu::is_device_thread() {
        let start = address / DEVICE_BYTES * DEVICE_BYTES;
        let (part, before) =
            (block.part(&(start..start + DEVICE_BYTES)), guard.with_device.clone());
        let lowest = if before.is_empty() { part.start } else { before.start.min(part.start) };
        guard.with_device = lowest..before.end.max(part.end);
        let page = address / PAGE_BYTES * PAGE_BYTES;
        // A hole in the part is no fault of this page's.
        let access = if is_write { OPEN } else { PROT_READ };
        return (protect(&part, access) || protect(&(page..page + PAGE_BYTES), access))
            .then_some(Remedy::Retry);
    }
    let (page, mut stepping) = (address / PAGE_BYTES * PAGE_BYTES, STEPPING.get());
    let remedy = match (block.steps, guard.allowance, stepping.iter().position(|&it| it == 0)) {
        (Some(steps @ 1..), 1.., Some(free)) => {
            protect(&(page..page + PAGE_BYTES), OPEN).then_some(())?;
            (block.steps, guard.allowance, stepping[free]) =
                (Some(steps - 1), guard.allowance - 1, page);
            STEPPING.set(stepping);
            Remedy::Step
        }
        _ => {
            block.open(&mut guard.openings);
            Remedy::Retry
        }
    };
    let kind = match (is_write, is_atomic) {
        (true, true) => Kind::Swap,
        (true, false) => Kind::Write,
        _ if guard.latest == (pc, address) => Kind::Poll,
        _ => Kind::Read,
    };
    guard.note(byte, kind, pc);
    Some(remedy)
}

/// For the handler of SIGTRAP. Returns whether this thread was stepping.
pub fn end_step() -> bool {
    let pages = STEPPING.take();
    for page in pages.into_iter().filter(|&page| page != 0) {
        lock().close_again(&(page..page + PAGE_BYTES));
    }
    pages[0] != 0
}

/// Keeps some blocks open while it lives.
pub struct Lease(Range<u64>);

/// A system call is about to use `range`. It would fail on a closed page, where an instruction faults.
pub fn lend_to_kernel(range: Range<u64>, is_write: bool) -> Lease {
    let (guard, mut first) = (&mut *lock(), None);
    for block in overlapping(&mut guard.blocks, &range) {
        first = block.steps.map(|_| block.part(&range).start).or(first);
        block.leases += 1;
        block.open(&mut guard.openings);
    }
    // How much of its buffer a call uses is not known yet.
    if let Some(first) = first {
        guard.note(first..first + 1, if is_write { Kind::Write } else { Kind::Read }, 0);
    }
    Lease(range)
}

impl Drop for Lease {
    fn drop(&mut self) {
        overlapping(&mut lock().blocks, &self.0)
            .for_each(|block| block.leases = block.leases.saturating_sub(1));
    }
}
