//! Buffers shared through dma-buf descriptors and IPC handles, within a process or between two.
//!
//! Both name a file and an offset in it: a dma-buf is a descriptor positioned at the offset, and an
//! IPC handle spells them out. The page before the offset then says what is there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Seek, SeekFrom};
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::process;
use std::sync::{Arc, Weak};

use bytemuck::{Pod, Zeroable};
use sim_gpu::{AddressSpace, Location, PAGE_BYTES};

use super::store::{Extent, Store};
use super::{Backing, Buffer, Memory, Pages, VRAM};
use crate::abi;
use crate::driver::gpu_number;
use crate::sys::{EINVAL, Result};

/// Starts every label, and gives its version.
const MAGIC: [u8; 8] = *b"rocdev\0\x01";

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Label {
    magic: [u8; 8],
    size: u64,
    gpu_id: u32,
    flags: u32,
    /// Carried from the exporter's thunk to the importer's.
    thunk_flags: u64,
}

/// libdrm's `amdgpu_bo_metadata`, which any holder of a buffer may set. It follows the label.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Metadata {
    flags: u64,
    tiling: u64,
    size: u32,
    words: [u32; 64],
    padding: u32,
}

impl Buffer {
    pub fn is_vram(&self) -> bool {
        self.flags & VRAM != 0
    }

    /// All zero until it is set. The buffer is a shared one.
    pub fn metadata(&self) -> Result<Metadata> {
        let (mut metadata, (file, at)) = (Metadata::zeroed(), self.metadata_place()?);
        file.read_exact_at(bytemuck::bytes_of_mut(&mut metadata), at)?;
        Ok(metadata)
    }

    pub fn set_metadata(&self, metadata: &Metadata) -> Result {
        let (file, at) = self.metadata_place()?;
        Ok(file.write_all_at(bytemuck::bytes_of(metadata), at)?)
    }

    fn metadata_place(&self) -> Result<(&File, u64)> {
        let backing = self.backing()?;
        Ok((backing.file(), backing.extent.offset - PAGE_BYTES + size_of::<Label>() as u64))
    }
}

#[derive(Default)]
pub(super) struct Shared {
    /// The shared pages that this process holds, by their file's inode and their offset.
    held: BTreeMap<(u64, u64), Weak<Backing>>,
    /// Pages in other files, by the mmap offset that stands for them.
    stand_ins: BTreeMap<u64, Weak<Backing>>,
    stand_in_bytes: u64,
}

impl Shared {
    fn remember(&mut self, backing: &Arc<Backing>) -> Result {
        self.held.retain(|_, held| held.strong_count() > 0);
        let key = (backing.file().metadata()?.ino(), backing.extent.offset);
        self.held.insert(key, Arc::downgrade(backing));
        Ok(())
    }
}

/// Opens a process's descriptor anew, with a position and locks of its own, if it is of a store.
fn reopen(process: &str, fd: RawFd) -> Result<File> {
    let path = format!("/proc/{process}/fd/{fd}");
    let target = fs::read_link(&path).map_err(|_| EINVAL)?;
    if !target.to_string_lossy().starts_with(&format!("/memfd:{}", AddressSpace::BACKING_NAME)) {
        return Err(EINVAL);
    }
    Ok(File::options().read(true).write(true).open(path)?)
}

fn read_label(file: &File, offset: u64) -> Result<Label> {
    let mut label = Label::zeroed();
    let at = offset.checked_sub(PAGE_BYTES).ok_or(EINVAL)?;
    file.read_exact_at(bytemuck::bytes_of_mut(&mut label), at).map_err(|_| EINVAL)?;
    if label.magic == MAGIC { Ok(label) } else { Err(EINVAL) }
}

impl Memory {
    fn export(&self, handle: u64, thunk_flags: Option<u32>) -> Result<Arc<Backing>> {
        let buffer = self.buffer(handle)?;
        let backing = buffer.backing()?;
        let (file, offset) = (backing.file(), backing.extent.offset);
        let earlier = read_label(file, offset).map_or(0, |label| label.thunk_flags);
        let label = Label {
            magic: MAGIC,
            size: buffer.size,
            gpu_id: self.device.gpus()[buffer.gpu].id,
            flags: buffer.flags,
            thunk_flags: thunk_flags.map_or(earlier, u64::from),
        };
        backing.share()?;
        file.write_all_at(bytemuck::bytes_of(&label), offset - PAGE_BYTES)?;
        self.shared.lock().remember(backing)?;
        Ok(backing.clone())
    }

    fn import(&self, file: File, offset: u64) -> Result<(Buffer, Label)> {
        let label = read_label(&file, offset)?;
        let gpu = gpu_number(self.device.gpus(), label.gpu_id)?;
        let mut shared = self.shared.lock();
        let backing =
            match shared.held.get(&(file.metadata()?.ino(), offset)).and_then(Weak::upgrade) {
                Some(backing) => backing,
                None => {
                    let location =
                        if label.flags & VRAM != 0 { Location::Vram(gpu) } else { Location::Host };
                    let extent = Extent { offset, size: label.size, location };
                    extent.hold(&file)?;
                    // The last holder may have let go just before the hold was taken.
                    read_label(&file, offset)?;
                    let backing = Arc::new(self.store.adopt(file, extent)?);
                    shared.remember(&backing)?;
                    backing
                }
            };
        let pages = Pages::Driver(backing);
        Ok((Buffer { pages, size: label.size, gpu, flags: label.flags }, label))
    }

    /// The buffer behind a dma-buf descriptor.
    pub fn open_dmabuf(&self, fd: RawFd) -> Result<Buffer> {
        let file = reopen("self", fd)?;
        // SAFETY: the call takes no memory, and leaves the position as it is.
        let offset = unsafe { libc::lseek(fd, 0, libc::SEEK_CUR) };
        Ok(self.import(file, offset as u64)?.0)
    }

    pub fn export_dmabuf(&self, args: &mut abi::ExportDmabuf) -> Result {
        let backing = self.export(args.handle, None)?;
        let mut dmabuf = reopen("self", backing.file().as_raw_fd())?;
        backing.extent.hold(&dmabuf)?;
        dmabuf.seek(SeekFrom::Start(backing.extent.offset))?;
        args.fd = dmabuf.into_raw_fd();
        Ok(())
    }

    pub fn dmabuf_info(&self, args: &mut abi::DmabufInfo) -> Result {
        let buffer = self.open_dmabuf(args.fd)?;
        (args.size, args.flags, args.metadata_size) = (buffer.size, buffer.flags, 0);
        args.gpu_id = self.device.gpus()[buffer.gpu].id;
        Ok(())
    }

    pub fn import_dmabuf(&self, args: &mut abi::ImportDmabuf) -> Result {
        args.handle = self.add(self.open_dmabuf(args.fd)?, args.address)?;
        Ok(())
    }

    pub fn ipc_export(&self, args: &mut abi::IpcExport) -> Result {
        let backing = self.export(args.handle, Some(args.thunk_flags))?;
        let (fd, offset) = (backing.file().as_raw_fd(), backing.extent.offset);
        args.share_handle = [process::id(), fd as u32, offset as u32, (offset >> 32) as u32];
        Ok(())
    }

    pub fn ipc_import(&self, args: &mut abi::IpcImport) -> Result {
        let [process, fd, low, high] = args.share_handle;
        let file = reopen(&process.to_string(), fd as RawFd)?;
        let (buffer, label) = self.import(file, u64::from(low) | u64::from(high) << 32)?;
        args.mmap_offset = self.mmap_offset(buffer.backing()?);
        (args.gpu_id, args.thunk_flags) = (label.gpu_id, label.thunk_flags as u32);
        args.handle = self.add(buffer, args.address)?;
        Ok(())
    }

    /// The offset at which a device file maps `backing`.
    pub fn mmap_offset(&self, backing: &Arc<Backing>) -> u64 {
        if backing.foreign_file.is_none() {
            return backing.extent.offset;
        }
        let mut shared = self.shared.lock();
        shared.stand_ins.retain(|_, held| held.strong_count() > 0);
        let offset = Store::END + shared.stand_in_bytes;
        shared.stand_in_bytes += backing.extent.size;
        shared.stand_ins.insert(offset, Arc::downgrade(backing));
        offset
    }

    /// The pages for which an mmap offset stands, if they lie in another file.
    pub fn stand_in(&self, offset: u64) -> Option<Arc<Backing>> {
        (offset >= Store::END).then(|| self.shared.lock().stand_ins.get(&offset)?.upgrade())?
    }
}
