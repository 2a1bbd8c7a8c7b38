//! The device code compiled into a program or library, which its static constructors register.
//!
//! Registering only takes note. The code is looked at, and loaded on a device, when it is first
//! used there; so a library built for other GPUs costs nothing, and fails only its own launches.

use std::collections::HashMap;
use std::ffi::{c_uint, c_void};
use std::ptr;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rocdev::{Device, FrontEnd, Settings};

use super::function::Functions;
use super::managed::ManagedVariable;
use super::{image, symbols};
use crate::c::{Address, In, Out, Text};
use crate::entry::guard;
use crate::error::{Error, Result};
use crate::handle::{Ref, Table, Tag};
use crate::{device, probe};

static BINARIES: Table<c_void, FatBinary> = Table::new(Tag::FatBinary);

/// What the compiler passes in place of the image.
#[repr(C)]
#[derive(Clone, Copy)]
struct Wrapper {
    magic: [u8; 4],
    version: u32,
    image: Address,
}

pub(super) struct FatBinary {
    image: Address,
    state: Mutex<State>,
}

pub(super) type FatBinaryRef = Ref<c_void, FatBinary>;

#[derive(Default)]
struct State {
    /// By device.
    loaded: HashMap<usize, Arc<Functions>>,
    managed: Vec<(String, ManagedVariable)>,
    /// The host addresses that it has registered.
    symbols: Vec<Address>,
}

impl FatBinary {
    pub fn on(&self, device: Device) -> Result<Arc<Functions>> {
        let mut state = self.state.lock();
        if let Some(loaded) = state.loaded.get(&device.index()) {
            return Ok(loaded.clone());
        }
        // Probing every page would read the code for all other GPUs from disk.
        // SAFETY: the image is constant, and mapped until it is unregistered.
        let image = unsafe { image::at(self.image, probe::ends_are_readable) }?;
        let announce = |error: &rocdev::Error| device.runtime().memory().announce_code(Some(error));
        let module = device.load_module(image).inspect_err(announce)?;
        state.managed.iter().try_for_each(|(name, variable)| variable.bind(&module, name))?;
        let loaded = Arc::new(Functions::new(module));
        state.loaded.insert(device.index(), loaded.clone());
        Ok(loaded)
    }

    pub fn managed_variable(&self, name: &str) -> Option<Arc<rocdev::raw::MemoryObject>> {
        let state = self.state.lock();
        let found = state.managed.iter().find(|(known, _)| known == name);
        found.map(|(_, variable)| variable.memory.clone())
    }
}

/// The hooks have no way to fail. What went wrong is logged, and met again on use.
fn hook(binary: *mut c_void, body: impl FnOnce(FatBinaryRef) -> Result) {
    guard(None, || body(BINARIES.get(binary)?).ok());
}

fn register(binary: FatBinaryRef, symbol: Address, name: Text) -> Result {
    binary.state.lock().symbols.push(symbol);
    symbols::register(symbol, binary, name.c_str()?);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterFatBinary(wrapper: In<Wrapper>) -> *mut c_void {
    let registered = guard(Err(Error::Unknown), || match wrapper.get()? {
        Wrapper { magic: [b'F', b'P', b'I', b'H'], version: 1, image } => {
            BINARIES.insert(FatBinary { image, state: Mutex::default() })
        }
        _ => Err(Error::InvalidImage),
    });
    registered.unwrap_or(ptr::null_mut())
}

/// Called at exit too, where the wait lets kernels in flight finish and print.
#[unsafe(no_mangle)]
extern "C" fn __hipUnregisterFatBinary(handle: *mut c_void) {
    hook(handle, |binary| {
        BINARIES.remove(handle);
        let State { loaded, managed, symbols } = std::mem::take(&mut *binary.state.lock());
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
