//! The hooks that the compiler has a program's static constructors and destructors call.

use std::ffi::{c_uint, c_void};
use std::ptr;
use std::sync::LazyLock;

use parking_lot::Mutex;
use rocdev_core::{FrontEnd, Runtime, Settings};

use super::fat_binary::{FatBinary, FatBinaryRef, State};
use super::managed::ManagedVariable;
use super::symbols;
use crate::c::{Address, In, Out, Text};
use crate::device;
use crate::entry::guard;
use crate::error::{Error, Result};
use crate::handle::{Table, Tag};

static BINARIES: Table<c_void, FatBinary> = Table::new(Tag::FatBinary);

/// What the compiler passes in place of the image.
#[repr(C)]
#[derive(Clone, Copy)]
struct Wrapper {
    magic: [u8; 4],
    version: u32,
    image: Address,
    index: usize,
}

/// The hooks have no way to fail. What went wrong is logged, and met again on use.
fn hook(binary: *mut c_void, body: impl FnOnce(FatBinaryRef) -> Result) {
    if Runtime::check_not_forked().is_ok() {
        guard(None, || body(BINARIES.get(binary)?).ok());
    }
}

fn register(binary: FatBinaryRef, symbol: Address, name: Text) -> Result {
    binary.state.lock().symbols.push(symbol);
    symbols::register(symbol, binary, name.c_str()?);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterFatBinary(wrapper: In<Wrapper>) -> *mut c_void {
    let registered = guard(Err(Error::Unknown), || {
        let Wrapper { magic, version, image, index } = wrapper.get()?;
        let in_archive = match (&magic, version) {
            (b"FPIH", 1) => None,
            (b"HIPK", 1) => Some(index as u32),
            _ => return Err(Error::InvalidImage),
        };
        BINARIES.insert(FatBinary { image, in_archive, state: Mutex::default() })
    });
    registered.unwrap_or(ptr::null_mut())
}

/// Called at exit too, where the wait lets kernels in flight finish and print.
#[unsafe(no_mangle)]
extern "C" fn __hipUnregisterFatBinary(handle: *mut c_void) {
    hook(handle, |binary| {
        BINARIES.remove(handle);
        let State { loaded, managed, symbols, .. } = std::mem::take(&mut *binary.state.lock());
        let unloaded = loaded.values().try_for_each(|functions| functions.unload());
        symbols::unregister(&symbols, handle, loaded.keys().copied());
        drop((loaded, managed));
        unloaded
    });
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterFunction(binary: *mut c_void, symbol: Address, _: Text, name: Text) {
    static DEFERRED: LazyLock<bool> =
        LazyLock::new(|| Settings::from_env(FrontEnd::Hip).deferred_loading);
    hook(binary, |binary| {
        register(binary, symbol, name)?;
        if !*DEFERRED {
            device::runtime()?
                .devices()
                .for_each(|device| drop(symbols::function_of(symbol, device)));
        }
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterVar(binary: *mut c_void, symbol: Address, name: Text) {
    hook(binary, |binary| register(binary, symbol, name));
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterTexture(binary: *mut c_void, symbol: Address, name: Text) {
    __hipRegisterVar(binary, symbol, name);
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterSurface(binary: *mut c_void, symbol: Address, name: Text) {
    __hipRegisterVar(binary, symbol, name);
}

/// Host code may use the variable at any time from now on, so this does start the runtime.
#[unsafe(no_mangle)]
extern "C" fn __hipRegisterManagedVar(
    binary: *mut c_void,
    pointer: Out<Address>,
    initial: Address,
    name: Text,
    size: usize,
    _alignment: c_uint,
) {
    // Where there is no GPU, the program keeps this copy as its variable.
    pointer.set_if_wanted(initial);
    hook(binary, |binary| {
        // SAFETY: the compiler passes the address and the size of the initial value.
        let variable = unsafe { ManagedVariable::new(device::current()?, initial, size) }?;
        let (address, text) = (variable.memory.address(), name.text()?);
        let mut state = binary.state.lock();
        state.loaded.values().try_for_each(|loaded| variable.bind(&loaded.module, &text))?;
        state.managed.push((text, variable));
        drop(state);
        pointer.set(address)?;
        register(binary, address, name)
    });
}
