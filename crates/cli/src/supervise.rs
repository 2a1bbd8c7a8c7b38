//! Waits for a program while staying out of its way: signals go in, and its manner of death comes out.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::{io, mem, ptr};

/// These stop and continue this process along with the program, so that a shell sees its job stop.
const JOB_CONTROL: [i32; 4] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU, libc::SIGCONT];

/// Runs `command` to its end, forwarding the signals that other processes send to this one.
///
/// They stay blocked afterwards, so that none cuts the final report short.
pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    // SAFETY: a signal set is plain data, and these calls write only to the ones given.
    let (awaited, original) = unsafe {
        let (mut awaited, mut original) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut awaited);
        for signal in JOB_CONTROL {
            libc::sigdelset(&mut awaited, signal);
        }
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut original);
        // If it were inherited as ignored, the program's end would pass in silence.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        (awaited, original)
    };
    // SAFETY: the closure makes only system calls that are allowed between fork and exec.
    unsafe {
        command.pre_exec(move || {
            // SIGKILL cannot be forwarded.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            libc::sigprocmask(libc::SIG_SETMASK, &original, ptr::null_mut());
            Ok(())
        })
    };
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // SAFETY: the record is plain data, and the child's id is not reused until it is reaped.
        unsafe {
            let mut record: libc::siginfo_t = mem::zeroed();
            let signal = libc::sigwaitinfo(&awaited, &mut record);
            // The kernel's own signals have a positive code. A terminal's are among them, and
            // reach the program directly.
            if signal > 0 && record.si_code <= 0 {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        }
    }
}

/// Dies of the signal that killed the program, or else gives its exit code.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    // SAFETY: these calls touch only the values given, and this process has nothing left to do.
    unsafe {
        // A core dump of this process would replace the program's.
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        let mut only = mem::zeroed();
        libc::sigaddset(&mut only, signal);
        libc::sigprocmask(libc::SIG_UNBLOCK, &only, ptr::null_mut());
        libc::raise(signal);
    }
    ExitCode::from(128 + signal as u8)
}
