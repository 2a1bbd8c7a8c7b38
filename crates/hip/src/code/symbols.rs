//! From the host address by which a program names a kernel or variable to the thing on a device.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use rocdev_core::MemoryObject;
use rocdev_core::{Device, Kernel};

use super::fat_binary::FatBinaryRef;
use super::function::FunctionRef;
use super::library::function_on;
use crate::c::Address;
use crate::entry::guard;
use crate::error::{Error, Recode, Result};

/// A symbol, and a device's index.
type Key = (Address, usize);

/// Every binary that defines a symbol, since libraries may share an inline kernel. The first counts.
static SYMBOLS: LazyLock<DashMap<Address, Vec<Definition>>> = LazyLock::new(DashMap::new);
static FUNCTIONS: LazyLock<DashMap<Key, FunctionRef>> = LazyLock::new(DashMap::new);

const RECENT_BITS: u32 = 7;

thread_local! {
    /// The kernels that this thread launched last. A hit writes to no memory that threads share.
    static RECENT: RefCell<[Option<(Key, FunctionRef)>; 1 << RECENT_BITS]> =
        const { RefCell::new([const { None }; _]) };
}

#[derive(Clone)]
struct Definition {
    binary: FatBinaryRef,
    name: Arc<CStr>,
}

pub(super) fn register(symbol: Address, binary: FatBinaryRef, name: &CStr) {
    let mut definitions = SYMBOLS.entry(symbol).or_insert_with(|| Vec::with_capacity(1));
    definitions.push(Definition { binary, name: name.into() });
}

pub(super) fn unregister(
    symbols: &[Address],
    binary: *mut c_void,
    devices: impl Iterator<Item = usize>,
) {
    for symbol in symbols {
        SYMBOLS.remove_if_mut(symbol, |_, definitions| {
            definitions.retain(|definition| definition.binary.handle() != binary);
            definitions.is_empty()
        });
    }
    for device in devices {
        symbols.iter().for_each(|symbol| drop(FUNCTIONS.remove(&(*symbol, device))));
    }
}

fn definition(symbol: Address) -> Option<Definition> {
    SYMBOLS.get(&symbol)?.first().cloned()
}

/// The kernel whose host stub is at `symbol`, loaded on `device`.
pub fn function_of(symbol: Address, device: Device) -> Result<FunctionRef> {
    let key = (symbol, device.index());
    if let Some(known) = FUNCTIONS.get(&key) {
        return Ok(known.clone());
    }
    let Some(Definition { binary, name }) = definition(symbol) else {
        // Programs pass the handle of a function or a kernel in place of a symbol.
        return function_on(symbol as _, device)
            .recode(Error::InvalidHandle, Error::InvalidDeviceFunction);
    };
    let name = name.to_string_lossy();
    let function = binary.on(device, &name)?.get(&name);
    let function = function.recode(Error::NotFound, Error::InvalidDeviceFunction)?;
    FUNCTIONS.insert(key, function.clone());
    Ok(function)
}

/// Like [`function_of`], at the least cost: for launches.
#[inline]
pub fn with_function(
    symbol: Address,
    device: Device,
    mut body: impl FnMut(&FunctionRef) -> Result,
) -> Result {
    let key = (symbol, device.index());
    // Fibonacci hashing: symbols are evenly spaced, and the top bits of the product spread them.
    let index = (key.0 ^ key.1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - RECENT_BITS);
    let cached = RECENT.try_with(|recent| match &mut recent.borrow_mut()[index] {
        Some((known, function)) if *known == key && function.is_live() => body(function),
        entry => body(&entry.insert((key, function_of(symbol, device)?)).1),
    });
    // The cache has gone if this is a destructor that runs as the thread ends.
    cached.unwrap_or_else(|_| body(&function_of(symbol, device)?))
}

/// What the program calls a kernel that it has launched: its host stub, or else its handle.
pub fn name_in_c(kernel: &Kernel) -> Address {
    let stub = FUNCTIONS.iter().find(|entry| entry.kernel == *kernel).map(|entry| entry.key().0);
    stub.unwrap_or_else(|| super::function::handle_of(kernel).addr())
}

/// The memory, on `device`, of the variable whose host shadow is at `symbol`.
pub fn variable(symbol: Address, device: Device) -> Result<Arc<MemoryObject>> {
    let Definition { binary, name } = definition(symbol).ok_or(Error::InvalidSymbol)?;
    let name = name.to_string_lossy();
    if let Some(managed) = binary.managed_variable(&name) {
        return Ok(managed);
    }
    binary
        .on(device, &name)?
        .module
        .variable(&name)
        .cloned()
        .recode(Error::NotFound, Error::InvalidSymbol)
}

#[unsafe(no_mangle)]
extern "C" fn hipKernelNameRefByPtr(symbol: Address) -> *const c_char {
    guard(None, || definition(symbol)).map_or(ptr::null(), |definition| definition.name.as_ptr())
}
