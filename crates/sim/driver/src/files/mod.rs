//! The machine's files under `/dev` and `/sys`, served from memory and laid over the host's.

pub mod handle;
mod path;
mod status;

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::OnceLock;
use std::{io, process};

use sim_machine::sysfs::{self, Entry, Files};
use sim_machine::{Machine, Settings};

pub use self::path::{Found, Path, may_list_ours};
pub use self::status::{inode, mode};
use crate::ledger::Ledger;
use crate::sys::{Errno, Result};

/// The machine as this process sees it. Looking starts no GPU.
pub struct View {
    pub machine: Machine,
    run: u64,
    files: Files,
}

/// One of the machine's files.
pub struct Node {
    /// It passes through no link.
    pub path: String,
    pub entry: Entry,
}

impl View {
    /// The view, made now if need be. If it cannot be made, stderr says why.
    pub fn get() -> Result<&'static Self> {
        static VIEW: OnceLock<Option<View>> = OnceLock::new();
        let say = |error: &_| eprintln!("rocdev: cannot start the simulated machine: {error}");
        VIEW.get_or_init(|| Self::new().inspect_err(say).ok()).as_ref().ok_or(Errno(libc::ENODEV))
    }

    fn new() -> std::result::Result<Self, Box<dyn Error>> {
        let settings = Settings::from_env()?;
        let machine = Machine::load(&settings.machine)?;
        let run = settings.run.unwrap_or(process::id().into());
        Ok(Self { files: Files::of(&machine), run, machine })
    }

    pub fn ledger(&self) -> io::Result<Ledger> {
        Ledger::open(self.run, self.machine.gpus().len())
    }

    /// The names that the machine has in `folder`.
    pub fn list(&self, folder: &str) -> BTreeMap<String, Entry> {
        self.with_files_at(folder, |files| {
            files.list(folder).map(|(name, entry)| (name.into(), entry.clone())).collect()
        })
    }

    fn entry(&self, path: &str) -> Option<Entry> {
        self.with_files_at(path, |files| files.get(path).cloned())
    }

    fn with_files_at<T>(&self, path: &str, look: impl FnOnce(&Files) -> T) -> T {
        if !sysfs::shows_usage(path) {
            return look(&self.files);
        }
        let processes = self.ledger().map(|ledger| ledger.processes()).unwrap_or_default();
        look(&Files::of_usage(&self.machine, &processes))
    }
}
