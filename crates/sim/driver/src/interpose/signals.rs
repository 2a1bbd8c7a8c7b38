//! SIGSEGV and SIGBUS, which tell a device thread that the program has taken a page away. With
//! SIGTRAP, they also show the checking mode the host's accesses.
//!
//! Once the program has opened the driver, the driver's handler stays in front of the program's. The program sets and reads
//! back its own actions as ever, and gets every signal that is not a GPU's fault.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicUsize};
use std::{mem, process, ptr};

use libc::{SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, sighandler_t, siginfo_t, sigset_t};
use sim_check::{PageFault, Remedy};
use sim_machine::Settings;

use super::call_next;

type Action = libc::sigaction;
type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);

/// What the program has asked for. The kernel keeps the rest of the action.
struct Wish {
    signal: c_int,
    handler: AtomicUsize,
    flags: AtomicI32,
}

static WISHES: [Wish; 3] =
    [Wish::new(libc::SIGSEGV), Wish::new(libc::SIGBUS), Wish::new(libc::SIGTRAP)];
/// The bit of the flags register that traps after each instruction.
const TRAP_FLAG: i64 = 1 << 8;
/// The process that has device threads. A child of `vfork` shares these variables, but not its actions.
static OWNER: AtomicU32 = AtomicU32::new(0);

impl Wish {
    const fn new(signal: c_int) -> Self {
        Self { signal, handler: AtomicUsize::new(SIG_DFL), flags: AtomicI32::new(0) }
    }

    fn of(signal: c_int) -> Option<&'static Self> {
        WISHES.iter().find(|wish| wish.signal == signal)
    }

    /// `sigaction`, as the program sees it.
    fn exchange(&self, new: Option<Action>) -> Option<Action> {
        let ours = on_signal as Handler as sighandler_t;
        let (handler, flags) = (self.handler.load(SeqCst), self.flags.load(SeqCst));
        let new = new.map(|mut new| {
            if OWNER.load(SeqCst) == process::id() && new.sa_sigaction != ours {
                self.handler.store(mem::replace(&mut new.sa_sigaction, ours), SeqCst);
                self.flags.store(new.sa_flags, SeqCst);
                new.sa_flags = new.sa_flags & !SA_RESETHAND | SA_SIGINFO;
            }
            new
        });
        let mut old = plain(SIG_DFL);
        let new = new.as_ref().map_or(ptr::null(), ptr::from_ref);
        // SAFETY: the actions are null or whole.
        (unsafe { next_sigaction(self.signal, new, &mut old) } == 0).then_some(())?;
        if old.sa_sigaction == ours {
            (old.sa_sigaction, old.sa_flags) = (handler, flags);
        }
        Some(old)
    }
}

fn plain(handler: sighandler_t) -> Action {
    // SAFETY: zeros are an empty mask and no flags.
    Action { sa_sigaction: handler, ..unsafe { mem::zeroed() } }
}

/// Puts the driver's handler in front of the program's.
pub(super) fn catch_page_faults() {
    OWNER.store(process::id(), SeqCst);
    for wish in &WISHES {
        wish.exchange(wish.exchange(None));
    }
}

/// Deals with a signal that is the simulator's own doing, and returns whether it was.
fn absorb(signal: c_int, address: u64, registers: &mut [i64; 23]) -> bool {
    let [pc, error, flags] =
        [libc::REG_RIP, libc::REG_ERR, libc::REG_EFL].map(|number| number as usize);
    if signal == libc::SIGTRAP {
        return sim_check::end_step().then(|| registers[flags] &= !TRAP_FLAG).is_some();
    }
    let (pc, is_write) = (registers[pc] as u64, registers[error] & 2 != 0);
    // SAFETY: an instruction that has got as far as a write can be read.
    let is_atomic = is_write && unsafe { is_atomic(pc as *const u8) };
    let remedy = sim_check::page_fault(PageFault { address, pc, is_write, is_atomic });
    if remedy == Some(Remedy::Step) {
        registers[flags] |= TRAP_FLAG;
    }
    remedy.is_some() || sim_gpu::absorb_page_fault(address)
}

/// Whether it has the prefix `lock`, or is an exchange.
///
/// # Safety
/// `code` points to an instruction.
unsafe fn is_atomic(mut code: *const u8) -> bool {
    // SAFETY: an opcode follows the prefixes for sizes.
    unsafe {
        while matches!(*code, 0x66 | 0x40..=0x4f) {
            code = code.add(1);
        }
        matches!(*code, 0xf0 | 0x86 | 0x87)
    }
}

unsafe extern "C-unwind" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a whole record.
    let (is_fault, address) = unsafe { ((*info).si_code > 0, (*info).si_addr()) };
    // SAFETY: and the interrupted thread's registers.
    let registers = unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
    if is_fault && absorb(signal, address as u64, registers) {
        return;
    }
    // A trap does not come again by itself.
    let is_fault = is_fault && signal != libc::SIGTRAP;
    let Some(wish) = Wish::of(signal) else { return };
    let handler = match wish.flags.load(SeqCst) & SA_RESETHAND {
        0 => wish.handler.load(SeqCst),
        _ => wish.handler.swap(SIG_DFL, SeqCst),
    };
    match handler {
        SIG_IGN if !is_fault => {}
        // SAFETY: the action is whole. A fault comes again by itself, and then ends the process.
        SIG_DFL | SIG_IGN => unsafe {
            next_sigaction(signal, &plain(SIG_DFL), ptr::null_mut());
            if !is_fault {
                libc::raise(signal);
            }
        },
        // SAFETY: the program gave it as a handler. One that takes fewer arguments ignores the rest.
        _ => unsafe { mem::transmute::<sighandler_t, Handler>(handler)(signal, info, context) },
    }
}

/// # Safety
/// As for `sigaction`.
unsafe fn next_sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: passed on to the caller.
    unsafe { call_next!(sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int {
    // SAFETY: the arguments are those of the C function.
    unsafe {
        let Some(wish) = Wish::of(signal) else { return next_sigaction(signal, new, old) };
        let Some(before) = wish.exchange(new.as_ref().copied()) else { return -1 };
        if !old.is_null() {
            old.write(before);
        }
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    match Wish::of(number) {
        Some(wish) => wish
            .exchange(Some(Action { sa_flags: libc::SA_RESTART, ..plain(handler) }))
            .map_or(libc::SIG_ERR, |old| old.sa_sigaction),
        // SAFETY: the arguments are those of the C function.
        None => unsafe { call_next!(signal(number: c_int, handler: sighandler_t) -> sighandler_t) },
    }
}

/// A thread that had the checking mode's signals blocked would die of them.
fn without_ours(how: c_int, mut set: sigset_t) -> sigset_t {
    // SAFETY: the name is a C string, and the set is whole.
    unsafe {
        if how != libc::SIG_UNBLOCK && !libc::getenv(Settings::CHECK_VARIABLE.as_ptr()).is_null() {
            libc::sigdelset(&mut set, libc::SIGSEGV);
            libc::sigdelset(&mut set, libc::SIGTRAP);
        }
    }
    set
}

macro_rules! masking {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(how: c_int, new: Option<&sigset_t>, old: *mut sigset_t) -> c_int {
            let new = new.map(|set| without_ours(how, *set));
            let new = new.as_ref().map_or(ptr::null(), ptr::from_ref);
            // SAFETY: the arguments are those of the C function.
            unsafe { call_next!($name(how: c_int, new: *const sigset_t, old: *mut sigset_t) -> c_int) }
        }
    )*};
}

masking!(pthread_sigmask sigprocmask);
