//! Starting device threads, and deciding which cores they use.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::thread::{self, Thread};
use std::{fs, io, mem, process, ptr};

thread_local! {
    static IS_DEVICE_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// A split of this process's cores: one for the command processor, the rest for everything else.
#[derive(Clone, Copy)]
pub struct Pinning {
    device_core: usize,
    others: libc::cpu_set_t,
}

impl Pinning {
    /// Moves every thread off the last core that the caller may use, unless it has only one.
    pub fn claim_core() -> Option<Self> {
        let mut others = empty_set();
        // SAFETY: the size is that of the set, and each core number lies within it.
        let device_core = unsafe {
            libc::sched_getaffinity(0, size_of_val(&others), &mut others);
            let mut cores =
                (0..libc::CPU_SETSIZE as usize).filter(|&n| libc::CPU_ISSET(n, &others));
            let last = cores.next().and(cores.next_back())?;
            libc::CPU_CLR(last, &mut others);
            last
        };
        for task in fs::read_dir("/proc/self/task").ok()?.flatten() {
            if let Ok(thread) = task.file_name().to_string_lossy().parse() {
                set_affinity(thread, &others);
            }
        }
        Some(Self { device_core, others })
    }

    /// The cores left to the program.
    pub fn other_cores(&self) -> &libc::cpu_set_t {
        &self.others
    }

    pub(crate) fn move_to_device_core(&self) {
        let mut own = empty_set();
        // SAFETY: the core number came from such a set.
        unsafe { libc::CPU_SET(self.device_core, &mut own) };
        set_affinity(0, &own);
    }

    pub(crate) fn move_to_other_cores(&self) {
        set_affinity(0, &self.others);
    }
}

fn empty_set() -> libc::cpu_set_t {
    // SAFETY: the set is an array of bits.
    unsafe { mem::zeroed() }
}

fn set_affinity(thread: libc::pid_t, cores: &libc::cpu_set_t) {
    // SAFETY: the size is that of the set.
    unsafe { libc::sched_setaffinity(thread, size_of_val(cores), cores) };
}

/// Whether this thread is one of the simulated device's.
pub fn is_device_thread() -> bool {
    IS_DEVICE_THREAD.get()
}

/// Starts a thread on which the program's signal handlers never run. Its own page faults must
/// get through, for they would end the process if they were blocked.
pub(crate) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    let run = move || {
        IS_DEVICE_THREAD.set(true);
        // Without this thread the program would wait for ever; the panic has said why.
        if panic::catch_unwind(AssertUnwindSafe(body)).is_err() {
            process::abort();
        }
    };
    // SAFETY: the sets are plain data, and the caller's mask is put back.
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::sigdelset(&mut all, libc::SIGSEGV);
        libc::sigdelset(&mut all, libc::SIGBUS);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let spawned = thread::Builder::new().name(name.into()).spawn(run);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        Ok(spawned?.thread().clone())
    }
}

/// Asks the kernel to end the calling thread's sleeps on time, ahead of threads that only spin.
pub(crate) fn prefer_prompt_wakeups() {
    // SAFETY: both calls only read or fill the attributes, whose size they are given.
    unsafe {
        libc::prctl(libc::PR_SET_TIMERSLACK, 1000);
        let mut attributes: libc::sched_attr = mem::zeroed();
        let size = size_of_val(&attributes);
        if libc::syscall(libc::SYS_sched_getattr, 0, &mut attributes, size, 0) == 0 {
            // The shortest time slice, which since Linux 6.12 pre-empts longer ones.
            attributes.sched_runtime = 100_000;
            libc::syscall(libc::SYS_sched_setattr, 0, &attributes, 0);
        }
    }
}
