//! The calls that a host thread is in.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::hash::BuildHasher;
use std::sync::Arc;

/// Enough to get past a runtime's frames and a library's.
const DEPTH: usize = 32;
/// How many stacks each thread remembers.
const REMEMBERED: usize = 64;

/// Addresses within calls, innermost first, and then zeros.
pub(super) type Frames = [usize; DEPTH];

#[derive(Clone, Debug)]
pub(crate) struct Stack(pub(super) Arc<Frames>);

#[derive(Default)]
#[repr(C)]
struct Walk {
    frames: Frames,
    /// Where each frame's return address is stored.
    slots: [usize; DEPTH],
    len: usize,
}

thread_local! {
    static KNOWN: RefCell<Vec<(Walk, Stack)>> = const { RefCell::new(Vec::new()) };
}

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, &mut Walk) -> c_int,
        walk: &mut Walk,
    ) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: &mut c_int) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

impl Walk {
    /// It allocates nothing, and gets past a signal handler.
    #[inline(always)]
    fn here() -> Self {
        unsafe extern "C" fn visit(context: *mut c_void, walk: &mut Walk) -> c_int {
            let mut is_interrupted = 0;
            // SAFETY: the unwinder has passed this context.
            let (next, top) = unsafe {
                (_Unwind_GetIPInfo(context, &mut is_interrupted), _Unwind_GetCFA(context))
            };
            if next != 0 {
                walk.frames[walk.len] = next - usize::from(is_interrupted == 0);
                walk.slots[walk.len] = top - size_of::<usize>();
                walk.len += 1;
            }
            (walk.len == DEPTH).into()
        }
        let mut walk = Self::default();
        // SAFETY: `visit` stops the walk once there is no more room.
        unsafe { _Unwind_Backtrace(visit, &mut walk) };
        walk
    }

    /// Whether the frames outside the first are still there.
    ///
    /// # Safety
    /// It was made on this thread, from a frame in the place of the present one.
    #[inline(always)]
    unsafe fn still_holds(&self) -> bool {
        // SAFETY: the slots lie on this thread's stack.
        (1..self.len).all(
            |at| unsafe { (self.slots[at] as *const usize).read_volatile() } == self.frames[at] + 1,
        )
    }
}

pub(super) fn frames_here() -> Frames {
    Walk::here().frames
}

impl Stack {
    pub(super) fn new(frames: Frames) -> Self {
        Self(Arc::new(frames))
    }

    pub fn fingerprint(&self) -> u64 {
        rustc_hash::FxBuildHasher.hash_one(*self.0)
    }

    /// Unwinding would cost more than a small launch, and a program comes the same way again and again.
    #[inline(never)]
    pub fn here() -> Self {
        let marker = 0u8;
        let depth = (&raw const marker).addr();
        let find = |known: &RefCell<Vec<(Walk, Stack)>>| {
            let is_same = |(walk, _): &&(Walk, Stack)| {
                // SAFETY: it was made here, and at the same depth.
                walk.slots[0] == depth && unsafe { walk.still_holds() }
            };
            known.borrow().iter().rev().find(is_same).map(|(_, stack)| stack.clone())
        };
        if let Ok(Some(stack)) = KNOWN.try_with(find) {
            return stack;
        }
        let mut walk = Walk::here();
        let stack = Self::new(walk.frames);
        walk.slots[0] = depth;
        // A thread that is ending has no list.
        _ = KNOWN.try_with(|known| {
            let mut known = known.borrow_mut();
            if known.len() == REMEMBERED {
                known.remove(0);
            }
            known.push((walk, stack.clone()));
        });
        stack
    }
}
