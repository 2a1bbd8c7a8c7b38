//! A tiny C interface on the device layer, and a caller of it.
//!
//! A front end decodes its arguments, makes one call and encodes the answer. It keeps its error
//! codes and its handles to itself, and lets no panic out.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use rocdev::raw::{Arguments, Kind, MemoryError, Placement, Transfer};
use rocdev::{Device, Error, Grain, Kernel, LaunchConfig, Runtime};

const OK: c_int = 0;
const INVALID: c_int = 1;
const OUT_OF_MEMORY: c_int = 2;
const FAILED: c_int = 3;

/// A kernel's handle is its position here.
static KERNELS: Mutex<Vec<Kernel>> = Mutex::new(Vec::new());

/// The one C boundary: starts the runtime on first use, and turns errors and panics into codes.
fn entry(body: impl FnOnce(Device) -> rocdev::Result<()>) -> c_int {
    match catch_unwind(AssertUnwindSafe(|| body(Runtime::get()?.device(0)?))) {
        Ok(Ok(())) => OK,
        Ok(Err(Error::Memory(MemoryError::Exhausted { .. }))) => OUT_OF_MEMORY,
        Ok(Err(Error::Fault(_) | Error::Hsa(_))) | Err(_) => FAILED,
        Ok(Err(_)) => INVALID,
    }
}

extern "C" fn tiny_alloc(address: &mut usize, size: usize) -> c_int {
    entry(|gpu| {
        *address = gpu.allocate(Placement::Device(Grain::Coarse), size, 0)?.address();
        Ok(())
    })
}

extern "C" fn tiny_free(address: usize) -> c_int {
    entry(|gpu| gpu.runtime().free(address, &[Kind::Device]).map(drop))
}

/// # Safety
/// Both ranges are valid.
unsafe extern "C" fn tiny_copy(to: usize, from: usize, size: usize) -> c_int {
    // SAFETY: promised by the caller.
    entry(|gpu| unsafe { gpu.null_stream()?.copy_raw_blocking(&Transfer::linear(to, from, size)) })
}

/// # Safety
/// `source` is a C string.
unsafe extern "C" fn tiny_build(handle: &mut usize, source: *const c_char) -> c_int {
    entry(|gpu| {
        // SAFETY: promised by the caller.
        let source = unsafe { CStr::from_ptr(source) }.to_string_lossy();
        let kernel = gpu.compile_module(&source, &[])?.kernel("run")?;
        let mut kernels = KERNELS.lock().unwrap();
        *handle = kernels.len();
        kernels.push(kernel);
        Ok(())
    })
}

/// # Safety
/// `arguments` points to a pointer to each of the kernel's arguments, which suit it.
unsafe extern "C" fn tiny_run(handle: usize, items: u32, arguments: *const *const c_void) -> c_int {
    entry(|gpu| {
        let kernel = KERNELS.lock().unwrap().get(handle).cloned();
        let kernel = kernel.ok_or(Error::InvalidValue("no kernel has this handle"))?;
        let config = LaunchConfig::new(1, items);
        // SAFETY: promised by the caller.
        unsafe {
            gpu.null_stream()?.launch_raw(&kernel, &config, Arguments::from_pointers(arguments))
        }
    })
}

pub(crate) fn main() {
    let source = cr#"extern "C" __global__ void run(int* p) { p[threadIdx.x] = 3 * threadIdx.x; }"#;
    let (mut kernel, mut memory, mut results) = (0, 0, [0i32; 4]);
    assert_eq!(tiny_alloc(&mut memory, usize::MAX), OUT_OF_MEMORY);
    assert_eq!(tiny_alloc(&mut memory, size_of_val(&results)), OK);
    // SAFETY: the kernel takes one pointer, to as many numbers as there are work-items.
    unsafe {
        assert_eq!(tiny_build(&mut kernel, source.as_ptr()), OK);
        assert_eq!(tiny_run(kernel, 4, [(&raw const memory).cast()].as_ptr()), OK);
        assert_eq!(tiny_copy(results.as_mut_ptr() as usize, memory, size_of_val(&results)), OK);
    }
    assert_eq!([tiny_free(memory + 4), tiny_free(memory)], [OK, INVALID]);
    assert_eq!(results, [0, 3, 6, 9]);
    println!("the kernel wrote {results:?}");
}
