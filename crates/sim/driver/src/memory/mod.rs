//! Allocations: making and freeing them.

mod mapping;
mod sharing;
mod store;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use sim_gpu::{Counters, Device, Location, PAGE_BYTES, host_pages_exist};
use sim_machine::{Counter, GpuSet};

pub use self::sharing::Metadata;
use self::sharing::Shared;
pub use self::store::{Backing, Store};
use crate::abi;
use crate::driver::gpu_number;
use crate::ledger::Account;
use crate::sys::{EFAULT, EINVAL, ENOMEM, Result};

const VRAM: u32 = 1;
const GTT: u32 = 1 << 1;
const USERPTR: u32 = 1 << 2;
const DOORBELL: u32 = 1 << 3;
const REGISTERS: u32 = 1 << 4;
const KINDS: u32 = VRAM | GTT | USERPTR | DOORBELL | REGISTERS;
const COHERENT: u32 = 7 << 24;
const CPU_VISIBLE: u32 = 1 << 29;
const WRITABLE: u32 = 1 << 31;

/// No allocation is larger: 1 TiB.
const MAX_BYTES: u64 = 1 << 40;
const DOORBELL_BYTES: u64 = 8192;
/// Old thunks take the low 32 bits of a doorbell's offset for its slot.
const DOORBELL_ALIGNMENT: u64 = 1 << 32;

pub struct Memory {
    device: &'static Device,
    store: &'static Store,
    /// For each GPU.
    doorbells: Vec<(Arc<Backing>, &'static [AtomicU64])>,
    table: Mutex<Table>,
    shared: Mutex<Shared>,
    counters: Counters,
}

#[derive(Default)]
struct Table {
    last_handle: u64,
    live: HashMap<u64, Allocation>,
}

/// Memory, and the terms on which it was allocated.
#[derive(Clone)]
pub struct Buffer {
    pages: Pages,
    size: u64,
    /// The GPU through which it was allocated.
    gpu: usize,
    flags: u32,
}

#[derive(Clone)]
enum Pages {
    Driver(Arc<Backing>),
    /// The program's own, at this address.
    Pinned(u64),
}

/// A buffer that has a handle.
struct Allocation {
    buffer: Buffer,
    /// Its GPU address, or 0 if it only gets one through libdrm.
    address: u64,
    mapped_on: GpuSet,
}

impl Buffer {
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn backing(&self) -> Result<&Arc<Backing>> {
        match &self.pages {
            Pages::Driver(backing) => Ok(backing),
            Pages::Pinned(_) => Err(EINVAL),
        }
    }
}

impl Allocation {
    fn range(&self) -> Range<u64> {
        self.address..self.address + self.buffer.size
    }
}

fn each_gpu(set: GpuSet) -> impl Iterator<Item = usize> {
    (0..(GpuSet::BITS - set.leading_zeros()) as usize).filter(move |gpu| set >> gpu & 1 != 0)
}

impl Memory {
    pub fn new(device: &'static Device, account: Account, counters: Counters) -> io::Result<Self> {
        let store = Store::new(device.gpus(), account, counters)?;
        let doorbell_page = |_| {
            let page = store.allocate(DOORBELL_BYTES, DOORBELL_ALIGNMENT, Location::Registers);
            let page = Arc::new(page.map_err(|errno| io::Error::from_raw_os_error(errno.0))?);
            Ok((page.clone(), page.into_words()))
        };
        let doorbells = device.gpus().iter().map(doorbell_page).collect::<io::Result<_>>()?;
        let (table, shared) = Default::default();
        Ok(Self { device, store, doorbells, table, shared, counters })
    }

    /// The file of which the device files are descriptors.
    pub fn file(&self) -> &File {
        &self.store.file
    }

    pub fn account(&self) -> &Account {
        &self.store.account
    }

    /// The mmap offset of a GPU's doorbells, and the doorbells.
    pub fn doorbells(&self, gpu: usize) -> (u64, &'static [AtomicU64]) {
        let (page, words) = &self.doorbells[gpu];
        (page.extent.offset, words)
    }

    pub fn backing(&self, handle: u64) -> Result<Arc<Backing>> {
        self.buffer(handle)?.backing().cloned()
    }

    fn buffer(&self, handle: u64) -> Result<Buffer> {
        self.table
            .lock()
            .live
            .get(&handle)
            .map(|allocation| allocation.buffer.clone())
            .ok_or(EINVAL)
    }

    fn add(&self, buffer: Buffer, address: u64) -> Result<u64> {
        if !address.is_multiple_of(PAGE_BYTES) || address.checked_add(buffer.size).is_none() {
            return Err(EINVAL);
        }
        let mut table = self.table.lock();
        table.last_handle += 1;
        let handle = table.last_handle;
        table.live.insert(handle, Allocation { buffer, address, mapped_on: 0 });
        Ok(handle)
    }

    pub fn allocate(&self, args: &mut abi::Allocate) -> Result {
        let gpu = gpu_number(self.device.gpus(), args.gpu_id)?;
        let size = match args.size {
            0 => return Err(EINVAL),
            size @ ..=MAX_BYTES => size.next_multiple_of(PAGE_BYTES),
            _ => return Err(ENOMEM),
        };
        let new = |location| self.store.allocate(size, PAGE_BYTES, location).map(Arc::new);
        let pages = match args.flags & KINDS {
            VRAM if args.flags & CPU_VISIBLE != 0 && !self.device.gpus()[gpu].large_bar => {
                return Err(EINVAL);
            }
            VRAM => Pages::Driver(new(Location::Vram(gpu))?),
            GTT => Pages::Driver(new(Location::Host)?),
            REGISTERS => Pages::Driver(new(Location::Registers)?),
            DOORBELL if size == DOORBELL_BYTES => Pages::Driver(self.doorbells[gpu].0.clone()),
            USERPTR => {
                let start = args.mmap_offset;
                let end = start.checked_add(size).filter(|&end| host_pages_exist(start..end));
                end.map(|_| Pages::Pinned(start)).ok_or(EFAULT)?
            }
            _ => return Err(EINVAL),
        };
        let buffer = Buffer { pages, size, gpu, flags: args.flags };
        let offset = buffer.backing().map(|backing| backing.extent.offset);
        args.handle = self.add(buffer, args.address)?;
        match offset {
            Ok(offset) => args.mmap_offset = offset,
            Err(_) => {
                self.counters.add(Counter::UserptrPins, 1);
                self.counters.add(Counter::UserptrPinsLive, 1);
            }
        }
        Ok(())
    }

    pub fn free(&self, handle: &u64) -> Result {
        let allocation = self.table.lock().live.remove(handle).ok_or(EINVAL)?;
        self.device.memory().unmap(each_gpu(allocation.mapped_on), allocation.range());
        if let Pages::Pinned(_) = allocation.buffer.pages {
            self.counters.subtract(Counter::UserptrPinsLive, 1);
        }
        Ok(())
    }

    pub fn available(&self, args: &mut abi::AvailableMemory) -> Result {
        args.bytes = self.store.free_vram(gpu_number(self.device.gpus(), args.gpu_id)?);
        Ok(())
    }
}
