//! Runs comgr in a child process, so that a crash or an endless loop in it only fails the build.
//!
//! The child is a plain fork, since there is no helper program to execute. It answers through
//! files in memory: unlike pipes, they cannot fill up, and it does not matter who else holds them.

mod child;
mod report;
mod scratch;
mod sys;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitStatus};
use std::time::Duration;
use std::{env, fmt};

use self::child::Limits;
use self::report::Ending;
use self::scratch::Scratch;
use crate::{Error, Result, library};

const TIMEOUT_VARIABLE: &str = "ROCDEV_COMPILE_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
const FIRST_PATIENCE: Duration = Duration::from_secs(2);

/// What to do in the child. It may add to the log that it is given.
type Work<'a> = &'a (dyn Fn(&mut String) -> Result<Vec<u8>> + Sync);

/// Does `work` in a child process, or in this one if the system refuses to make a child.
pub(crate) fn run(log: &mut String, work: Work) -> Result<Vec<u8>> {
    library::prepare()?;
    let processor = timeout(log);
    let (mut patience, mut waited) = (FIRST_PATIENCE, Duration::ZERO);
    loop {
        let Ok(remains) = attempt(work, Limits { processor, patience }) else { return work(log) };
        waited += patience;
        let printed = String::from_utf8_lossy(&remains.printed);
        let cause = match remains.ending {
            Some(Ending::Finished) => {
                let outcome = report::read_outcome(&remains.report, log);
                match outcome {
                    // A good build's log gains nothing that a program would take for a warning.
                    Ok(_) => _ = io::stderr().write_all(&remains.printed),
                    Err(_) => *log += &printed,
                }
                return outcome;
            }
            Some(Ending::NotStarted) => return work(log),
            // Another thread probably held a lock at the fork, which the child can never get.
            Some(Ending::Stalled) if waited < processor => {
                patience *= 2;
                continue;
            }
            Some(Ending::Stalled) => Cause::Stall(waited),
            Some(Ending::OutOfTime) => Cause::Timeout(processor),
            Some(Ending::Signal(number)) => Cause::Signal(number.into()),
            Some(Ending::Exit(status)) => Cause::Exit(status.into()),
            None => remains.status.and_then(|it| it.signal()).map_or(Cause::Unknown, Cause::Signal),
        };
        *log += &printed;
        if !log.is_empty() && !log.ends_with('\n') {
            log.push('\n');
        }
        *log += &format!("error: the compiler {cause}\n");
        return Err(Error::Build);
    }
}

/// The processor time that a child may take.
fn timeout(log: &mut String) -> Duration {
    let Some(text) = env::var_os(TIMEOUT_VARIABLE).filter(|text| !text.is_empty()) else {
        return DEFAULT_TIMEOUT;
    };
    match text.to_string_lossy().trim().parse() {
        Ok(0) => Duration::MAX,
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => {
            *log += &format!("warning: {TIMEOUT_VARIABLE}={text:?} is not a number of seconds\n");
            DEFAULT_TIMEOUT
        }
    }
}

/// What a child leaves.
struct Remains {
    ending: Option<Ending>,
    /// Lost if the program ignores `SIGCHLD` or reaps children that are not its own.
    status: Option<ExitStatus>,
    report: Vec<u8>,
    printed: Vec<u8>,
}

fn attempt(work: Work, limits: Limits) -> io::Result<Remains> {
    let (report, stderr) = (sys::memory_file()?, sys::memory_file()?);
    let scratch = Scratch::new();
    let folder = scratch.as_ref().map(Scratch::path);
    let parent = process::id();
    let status =
        sys::fork_and_wait(|| child::main(parent, &report, &stderr, folder, limits, work))?;
    // An error from here on would have the work done again, unprotected.
    let contents = |mut file: &File| {
        let mut bytes = Vec::new();
        _ = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
        bytes
    };
    let (report, printed) = (contents(&report), contents(&stderr));
    Ok(Remains { ending: Ending::of(&report), status, report, printed })
}

/// Why a child gave no answer.
enum Cause {
    Signal(i32),
    Exit(i32),
    Timeout(Duration),
    Stall(Duration),
    Unknown,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Signal(libc::SIGKILL) => f.write_str("was killed by SIGKILL (out of memory?)"),
            Self::Signal(number) => match sys::FAULTS.iter().find(|fault| fault.0 == number) {
                Some((_, name)) => write!(f, "crashed with {name}"),
                None => write!(f, "was killed by signal {number}"),
            },
            Self::Exit(status) => write!(f, "exited with status {status}"),
            Self::Timeout(limit) => write!(
                f,
                "was stopped after {} s of processor time; {TIMEOUT_VARIABLE} sets the limit",
                limit.as_secs()
            ),
            Self::Stall(waited) => write!(
                f,
                "was stopped after {} s without progress; {TIMEOUT_VARIABLE} sets the limit",
                waited.as_secs()
            ),
            Self::Unknown => f.write_str("ended without an answer"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::thread;

    use super::*;

    #[test]
    fn a_child_that_waits_for_a_lock_of_its_parent_is_started_again() {
        static IS_LOCKED: AtomicBool = AtomicBool::new(true);
        let mark = sys::memory_file().unwrap();
        let mark_path = format!("/proc/{}/fd/{}", process::id(), mark.as_raw_fd());
        let mut log = String::new();
        let outcome = thread::scope(|scope| {
            scope.spawn(|| {
                while mark.metadata().unwrap().len() == 0 {
                    thread::sleep(Duration::from_millis(10));
                }
                IS_LOCKED.store(false, SeqCst);
            });
            run(&mut log, &|_| {
                File::options().append(true).open(&mark_path).unwrap().write_all(b".").unwrap();
                while IS_LOCKED.load(SeqCst) {
                    thread::sleep(Duration::from_secs(60));
                }
                Ok(vec![7])
            })
        });
        assert_eq!((outcome, log.as_str()), (Ok(vec![7]), ""));
        assert_eq!(mark.metadata().unwrap().len(), 2);
    }
}
