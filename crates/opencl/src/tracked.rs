//! Values that outlive their owner until the commands which use them have finished.

use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use rocdev_core::{MemoryError, Runtime};
use smallvec::SmallVec;

use crate::progress::{Progress, Span};

static RELEASES: Mutex<Releases> = Mutex::new(Releases { begun: 0, ended: 0 });
static RELEASE_ENDED: Condvar = Condvar::new();

thread_local! {
    /// Set during a release, whose destructor callbacks must not wait for the releases behind it.
    static IS_RELEASING: Cell<bool> = const { Cell::new(false) };
}

/// Counts the releases that have had to wait.
struct Releases {
    begun: u64,
    ended: u64,
}

/// What a command can use.
pub trait Used: Send + 'static {
    /// Call it after submitting the command.
    fn note_use(&self, queue: &Progress);
}

/// The latest span of each queue that has used something.
type Uses = SmallVec<[Arc<Span>; 1]>;

/// A value that is dropped, on some thread, when its owner has gone and its users have finished.
/// After a fault it is leaked.
pub struct Tracked<T: Send + 'static> {
    value: Option<T>,
    uses: Mutex<Uses>,
}

impl<T: Send> Tracked<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), uses: Mutex::default() }
    }

    /// Whether all that have used it are known to have finished.
    pub fn is_unused(&mut self) -> bool {
        self.uses.get_mut().iter().all(|span| span.has_passed())
    }
}

impl<T: Send> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("only dropping takes the value")
    }
}

impl<T: Send> Used for Tracked<T> {
    fn note_use(&self, queue: &Progress) {
        let mut uses = self.uses.lock();
        if uses.iter().any(|span| queue.is_current(span)) {
            return;
        }
        let current = queue.current();
        match uses.iter_mut().find(|span| span.is_of_same_queue(&current)) {
            Some(earlier) => *earlier = current,
            None => {
                uses.retain(|span| !span.has_passed());
                uses.push(current);
            }
        }
    }
}

impl<T: Send> Drop for Tracked<T> {
    fn drop(&mut self) {
        let (value, uses) = (ManuallyDrop::new(self.value.take()), mem::take(self.uses.get_mut()));
        let has_faulted = Runtime::running().is_some_and(|runtime| runtime.check().is_err());
        // All are ended now, so that none takes in later commands while another is waited for.
        if !has_faulted && uses.iter().all(|span| span.end().is_ok()) {
            release(value, uses, None);
        }
    }
}

fn release<T: Send + 'static>(value: ManuallyDrop<T>, mut uses: Uses, waiting: Option<Waiting>) {
    while let Some(span) = uses.pop() {
        if span.has_passed() {
            continue;
        }
        let Ok(end) = span.end() else { return };
        if let Some(end) = end {
            let waiting = waiting.or_else(|| Some(Waiting::new()));
            // With no thread to be had, the value is leaked.
            return span.after(&end, move || release(value, uses, waiting));
        }
    }
    let was_releasing = IS_RELEASING.replace(true);
    drop(ManuallyDrop::into_inner(value));
    IS_RELEASING.set(was_releasing);
}

/// Counts as a release that is under way.
struct Waiting;

impl Waiting {
    fn new() -> Self {
        RELEASES.lock().begun += 1;
        Self
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        RELEASES.lock().ended += 1;
        RELEASE_ENDED.notify_all();
    }
}

/// Calls `allocate` again after each release that was under way, for as long as it finds no room.
pub fn with_room<T>(allocate: impl Fn() -> rocdev_core::Result<T>) -> rocdev_core::Result<T> {
    let awaited = RELEASES.lock().begun;
    loop {
        let ended = RELEASES.lock().ended;
        let outcome = allocate();
        let is_full =
            matches!(outcome, Err(rocdev_core::Error::Memory(MemoryError::Exhausted { .. })));
        if !is_full || ended >= awaited || IS_RELEASING.get() {
            return outcome;
        }
        RELEASE_ENDED.wait_while(&mut RELEASES.lock(), |releases| releases.ended == ended);
    }
}

impl<T: Used + Sync> Used for Arc<T> {
    fn note_use(&self, queue: &Progress) {
        T::note_use(self, queue);
    }
}

impl<T: Used> Used for Option<T> {
    fn note_use(&self, queue: &Progress) {
        self.iter().for_each(|it| it.note_use(queue));
    }
}

impl<A: Used, B: Used> Used for (A, B) {
    fn note_use(&self, queue: &Progress) {
        self.0.note_use(queue);
        self.1.note_use(queue);
    }
}

impl Used for Box<dyn Used> {
    fn note_use(&self, queue: &Progress) {
        (**self).note_use(queue);
    }
}

impl<T: Used> Used for Vec<T> {
    fn note_use(&self, queue: &Progress) {
        self.iter().for_each(|it| it.note_use(queue));
    }
}
