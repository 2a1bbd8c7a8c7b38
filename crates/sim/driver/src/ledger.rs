//! What each process of a run holds of the GPUs.
//!
//! A process keeps its account in a file in memory, which the others read through `/proc`. They find
//! it by a lock that it holds on one byte of `/dev/null`, whose offset spells out where the account
//! is. The kernel ends both with the process, so nothing is left behind however that dies.

use std::fs::{self, File};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::{io, process};

use parking_lot::Mutex;
use sim_machine::sysfs::{Holding, Process};

use crate::sys::{self, ENOMEM, Result};

const NOTICE_BOARD: &str = "/dev/null";
/// From its lowest bit, an offset holds a descriptor, a process id and a part of the run's number.
const DESCRIPTOR_BITS: u32 = 20;
const PROCESS_BITS: u32 = 22;
const RUN_BITS: u32 = 20;

/// A holding as it is stored: VRAM, and then queues.
type Record = [u64; 2];

/// A view of the accounts of one run.
pub struct Ledger {
    run: u64,
    gpus: usize,
    board: File,
}

/// This process's own account.
pub struct Account {
    /// Its lock is on this one's board, which therefore does not report it.
    others: Ledger,
    file: File,
    records: Mutex<Vec<Record>>,
}

impl Ledger {
    pub fn open(run: u64, gpus: usize) -> io::Result<Self> {
        Ok(Self { run, gpus, board: File::open(NOTICE_BOARD)? })
    }

    /// The processes that have an account, by their id.
    pub fn processes(&self) -> Vec<Process> {
        let (mut found, mut unsearched) = (Vec::new(), Vec::from([self.offsets()]));
        while let Some(range) = unsearched.pop() {
            if let Some(lock) = sys::any_lock_within(&self.board, &range) {
                found.extend(self.read_account(lock.start));
                let sides = [range.start..lock.start, lock.end..range.end];
                unsearched.extend(sides.into_iter().filter(|side| !side.is_empty()));
            }
        }
        found.sort_by_key(|process| process.id);
        found
    }

    fn offsets(&self) -> Range<u64> {
        let [part, each] = [self.run % (1 << RUN_BITS), 1 << (PROCESS_BITS + DESCRIPTOR_BITS)];
        part * each..(part + 1) * each
    }

    fn account_name(&self) -> String {
        format!("rocdev-account-{}", self.run)
    }

    fn read_account(&self, offset: u64) -> Option<Process> {
        let id = (offset >> DESCRIPTOR_BITS) as u32 % (1 << PROCESS_BITS);
        let path = format!("/proc/{id}/fd/{}", offset % (1 << DESCRIPTOR_BITS));
        // The offset has too little of the run's number to be sure by.
        let expected = format!("/memfd:{} (deleted)", self.account_name());
        fs::read_link(&path).ok().filter(|name| *name == *expected)?;
        let mut records = vec![Record::default(); self.gpus];
        File::open(path).ok()?.read_exact_at(bytemuck::cast_slice_mut(&mut records), 0).ok()?;
        let holding = |[vram_bytes, queues]: Record| Holding { vram_bytes, queues };
        Some(Process { id, holdings: records.into_iter().map(holding).collect() })
    }
}

impl Account {
    pub fn open(others: Ledger) -> io::Result<Self> {
        let file = sys::memory_file(&others.account_name())?;
        file.set_len((others.gpus * size_of::<Record>()) as u64)?;
        let place = u64::from(process::id()) << DESCRIPTOR_BITS | file.as_raw_fd() as u64;
        let offset = others.offsets().start + place;
        sys::set_lock(&others.board, libc::F_RDLCK, &(offset..offset + 1))?;
        Ok(Self { records: Mutex::new(vec![Record::default(); others.gpus]), others, file })
    }

    /// For a forked child, whose copy of the board would keep the parent's lock alive.
    pub fn disown(&self) {
        // SAFETY: the child forgets the driver, so nothing uses or closes the descriptor again.
        unsafe { libc::close(self.others.board.as_raw_fd()) };
    }

    /// The VRAM that all processes of the run hold on `gpu`.
    pub fn vram_in_use(&self, gpu: usize) -> u64 {
        let of_others = self.others.processes().into_iter().map(|it| it.holdings[gpu].vram_bytes);
        of_others.sum::<u64>() + self.records.lock()[gpu][0]
    }

    /// Entered before it is checked, so that two processes cannot both take the last of it.
    pub fn take_vram(&self, gpu: usize, bytes: u64, capacity: u64) -> Result {
        if self.records.lock()[gpu][0] + bytes > capacity {
            return Err(ENOMEM);
        }
        self.change(gpu, |[vram, _]| *vram += bytes);
        if self.vram_in_use(gpu) > capacity {
            self.return_vram(gpu, bytes);
            return Err(ENOMEM);
        }
        Ok(())
    }

    pub fn return_vram(&self, gpu: usize, bytes: u64) {
        self.change(gpu, |[vram, _]| *vram -= bytes);
    }

    pub fn set_queues(&self, gpu: usize, count: usize) {
        self.change(gpu, |[_, queues]| *queues = count as u64);
    }

    fn change(&self, gpu: usize, change: impl FnOnce(&mut Record)) {
        let record = &mut self.records.lock()[gpu];
        change(record);
        _ = self.file.write_all_at(bytemuck::bytes_of(record), (gpu * size_of::<Record>()) as u64);
    }
}
