//! libdrm's buffer objects, on which ROCr's virtual-memory calls and IPC rest.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_ulong, c_void};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;

use super::drm::{DrmDevice, status};
use crate::memory::{Buffer, Metadata};
use crate::sys::{self, EINVAL, ENOENT};

const HANDLE_TYPE_KMS: u32 = 1;
const HANDLE_TYPE_DMABUF: u32 = 2;
const GEM_MMAP: c_ulong = 1;
const DOMAIN_GTT: u32 = 2;
const DOMAIN_VRAM: u32 = 4;
const MAP: u32 = 1;
const UNMAP: u32 = 2;

/// The mmap offset of each buffer object, by its kernel handle.
static MMAP_OFFSETS: Mutex<BTreeMap<u32, u64>> = Mutex::new(BTreeMap::new());
static NEXT_KERNEL_HANDLE: AtomicU32 = AtomicU32::new(1);

struct BufferObject {
    gpu: usize,
    buffer: Buffer,
    kernel_handle: u32,
    /// The address of its CPU mapping, if it has one.
    cpu_mapping: Mutex<Option<usize>>,
}

#[repr(C)]
struct ImportResult {
    object: *mut BufferObject,
    size: u64,
}

#[repr(C)]
struct Info {
    size: u64,
    alignment: u64,
    heap: u32,
    flags: u64,
    metadata: Metadata,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_bo_import(
    device: Option<&DrmDevice>,
    kind: u32,
    fd: c_int,
    result: *mut ImportResult,
) -> c_int {
    status(|driver| {
        let gpu = device.filter(|_| kind == HANDLE_TYPE_DMABUF).ok_or(EINVAL)?.gpu;
        let buffer = driver.memory.open_dmabuf(fd)?;
        let (size, kernel_handle) = (buffer.size(), NEXT_KERNEL_HANDLE.fetch_add(1, Relaxed));
        MMAP_OFFSETS.lock().insert(kernel_handle, driver.memory.mmap_offset(buffer.backing()?));
        let object = BufferObject { gpu, buffer, kernel_handle, cpu_mapping: Mutex::default() };
        // SAFETY: the caller passes a place for the result.
        unsafe { result.write(ImportResult { object: Box::into_raw(Box::new(object)), size }) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_bo_export(
    object: Option<&BufferObject>,
    kind: u32,
    handle: *mut u32,
) -> c_int {
    status(|_| {
        let object = object.filter(|_| kind == HANDLE_TYPE_KMS).ok_or(EINVAL)?;
        // SAFETY: the caller passes a place for the result.
        unsafe { handle.write(object.kernel_handle) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_bo_query_info(object: Option<&BufferObject>, info: *mut Info) -> c_int {
    status(|_| {
        let buffer = &object.ok_or(EINVAL)?.buffer;
        let heap = if buffer.is_vram() { DOMAIN_VRAM } else { DOMAIN_GTT };
        let (size, alignment, metadata) = (buffer.size(), sim_gpu::PAGE_BYTES, buffer.metadata()?);
        // SAFETY: the caller passes a place for the result.
        unsafe { info.write(Info { size, alignment, heap, flags: 0, metadata }) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_set_metadata(
    object: Option<&BufferObject>,
    new: Option<&Metadata>,
) -> c_int {
    status(|_| object.ok_or(EINVAL)?.buffer.set_metadata(new.ok_or(EINVAL)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_bo_free(object: *mut BufferObject) -> c_int {
    status(|_| {
        // SAFETY: the caller gives up a handle from `amdgpu_bo_import`.
        let object = (!object.is_null()).then(|| unsafe { Box::from_raw(object) }).ok_or(EINVAL)?;
        MMAP_OFFSETS.lock().remove(&object.kernel_handle);
        if let Some(address) = *object.cpu_mapping.lock() {
            // SAFETY: the mapping ends with its object.
            unsafe { sys::munmap(address as *mut _, object.buffer.size() as usize) };
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amdgpu_bo_cpu_map(
    object: Option<&BufferObject>,
    address: *mut *mut c_void,
) -> c_int {
    status(|_| {
        let object = object.ok_or(EINVAL)?;
        let mut mapping = object.cpu_mapping.lock();
        let mapped = match *mapping {
            Some(mapped) => mapped,
            None => object.buffer.backing()?.map_again()? as usize,
        };
        *mapping = Some(mapped);
        // SAFETY: the caller passes a place for the result.
        unsafe { address.write(mapped as *mut c_void) };
        Ok(())
    })
}

/// As in libdrm, this form ignores `_flags` and maps for reading and writing.
#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_va_op(
    object: Option<&BufferObject>,
    offset: u64,
    size: u64,
    address: u64,
    _flags: u64,
    operation: u32,
) -> c_int {
    status(|driver| {
        let BufferObject { gpu, buffer, .. } = object.ok_or(EINVAL)?;
        let size = size.checked_next_multiple_of(sim_gpu::PAGE_BYTES).ok_or(EINVAL)?;
        let range = address..address.checked_add(size).ok_or(EINVAL)?;
        match operation {
            MAP => driver.memory.map_buffer(*gpu, buffer, offset, range, true)?,
            UNMAP => driver.device.memory().unmap([*gpu], range),
            _ => return Err(EINVAL),
        }
        Ok(())
    })
}

/// The one command that ROCr sends turns a kernel handle into an mmap offset, in place.
#[unsafe(export_name = "drmCommandWriteRead")]
extern "C" fn command(_: c_int, command: c_ulong, data: Option<&mut u64>, _: c_ulong) -> c_int {
    status(|_| {
        let data = data.filter(|_| command == GEM_MMAP).ok_or(EINVAL)?;
        *data = *MMAP_OFFSETS.lock().get(&(*data as u32)).ok_or(ENOENT)?;
        Ok(())
    })
}
