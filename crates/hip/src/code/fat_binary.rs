//! The device code compiled into a program or library, which its static constructors register.
//!
//! Registering only takes note. The code is looked at, and loaded on a device, when it is first
//! used there; so a library built for other GPUs costs nothing, and fails only its own launches.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::c_void;
use std::io::{self, Write};
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use rocdev_core::Device;

use super::function::Functions;
use super::managed::ManagedVariable;
use super::{image, kpack};
use crate::c::Address;
use crate::error::Result;
use crate::handle::Ref;
use crate::probe;

pub(super) struct FatBinary {
    /// The code, or with `in_archive` the description of where that is.
    pub image: Address,
    /// Which of its library's code objects in a kpack archive it is.
    pub in_archive: Option<u32>,
    pub state: Mutex<State>,
}

pub(super) type FatBinaryRef = Ref<c_void, FatBinary>;

#[derive(Default)]
pub(super) struct State {
    /// By device.
    pub loaded: HashMap<usize, Arc<Functions>>,
    pub managed: Vec<(String, ManagedVariable)>,
    /// Whether stderr has been told that it cannot be loaded.
    pub has_failed: bool,
    /// The host addresses that it has registered.
    pub symbols: Vec<Address>,
}

impl FatBinary {
    /// Its code on `device`, which is wanted for the kernel or variable `symbol`.
    pub fn on(&self, device: Device, symbol: &str) -> Result<Arc<Functions>> {
        let mut state = self.state.lock();
        if let Some(loaded) = state.loaded.get(&device.index()) {
            return Ok(loaded.clone());
        }
        let loaded = match state.loaded.values().find_map(|it| device.load_module_like(&it.module))
        {
            Some(loaded) => loaded,
            None => device.load_module(&self.image_for(device)?),
        };
        let announce = |error: &rocdev_core::Error| {
            device.runtime().memory().announce_code(Some(error));
            // A launch with `<<<>>>` returns nothing, so a program may never learn why it did nothing.
            if !mem::replace(&mut state.has_failed, true) {
                _ = writeln!(io::stderr(), "rocdev: cannot load {symbol}: {error}");
            }
        };
        let module = loaded.inspect_err(announce)?;
        state.managed.iter().try_for_each(|(name, variable)| variable.bind(&module, name))?;
        // SAFETY: the program vouches for its own code.
        unsafe { module.construct()? };
        let loaded = Arc::new(Functions::new(module));
        state.loaded.insert(device.index(), loaded.clone());
        Ok(loaded)
    }

    fn image_for(&self, device: Device) -> Result<Cow<'_, [u8]>> {
        // Probing every page would read the code for all other GPUs from disk.
        // SAFETY: the image is constant, and mapped until it is unregistered.
        Ok(unsafe {
            match self.in_archive {
                None => image::at(self.image, probe::ends_are_readable)?.into(),
                Some(index) => kpack::load(self.image, index, device)?.into(),
            }
        })
    }

    pub fn managed_variable(&self, name: &str) -> Option<Arc<rocdev_core::MemoryObject>> {
        let state = self.state.lock();
        let found = state.managed.iter().find(|(known, _)| known == name);
        found.map(|(_, variable)| variable.memory.clone())
    }
}
