//! Libraries: code that is loaded as a module on each device where it is used.
//!
//! The handle of a library's kernel is that of its function on the first such device, so it can be
//! passed wherever a function or a kernel's symbol can.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_uint};
use std::sync::OnceLock;

use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::Device;

use super::function::{self, FunctionRef};
use super::{image, module};
use crate::c::{Address, Out, Plain, Text};
use crate::error::{Error, Recode, Result, require, require_or};
use crate::handle::{Ref, Table, Tag};
use crate::{device, file, probe};

static LIBRARIES: Table<ihipLibrary_t, Library> = Table::new(Tag::Library);

struct Library {
    image: Vec<u8>,
    /// The device on which it was first loaded.
    home: OnceLock<Device>,
    /// By device.
    modules: Mutex<BTreeMap<usize, Plain<hipModule_t>>>,
}

type LibraryRef = Ref<ihipLibrary_t, Library>;

impl LibraryRef {
    fn on(&self, device: Device) -> Result<hipModule_t> {
        let mut modules = self.modules.lock();
        if let Some(Plain(known)) = modules.get(&device.index()) {
            return Ok(*known);
        }
        let loaded = module::load_on(device, &self.image)?;
        modules.insert(device.index(), Plain(loaded));
        self.home.get_or_init(|| device);
        Ok(loaded)
    }

    fn home(&self) -> Result<Device> {
        self.home.get().copied().map_or_else(device::activate, Ok)
    }

    fn function(&self, name: &str, device: Device) -> Result<FunctionRef> {
        let function = module::resolve(self.on(device)?)?.functions.get(name)?;
        function.library.get_or_init(|| Plain(self.handle()));
        Ok(function)
    }
}

fn resolve(library: hipLibrary_t) -> Result<LibraryRef> {
    require(!library.is_null())?;
    LIBRARIES.get(library).ok_or(Error::InvalidHandle)
}

fn add(library: Out<hipLibrary_t>, image: Vec<u8>) -> Result {
    library.set(LIBRARIES.insert(Library {
        image,
        home: OnceLock::new(),
        modules: Mutex::default(),
    })?)
}

/// What a handle means on `device`. Only a library's kernel is on more devices than one.
#[inline]
pub fn function_on(handle: hipFunction_t, device: Device) -> Result<FunctionRef> {
    let function = function::resolve(handle)?;
    match function.library.get() {
        Some(Plain(library)) if function.kernel.device() != device => {
            resolve(*library)?.function(&function.kernel.metadata().name, device)
        }
        _ => Ok(function),
    }
}

fn kernel(handle: hipKernel_t) -> Result<FunctionRef> {
    require(!handle.is_null())?;
    function::resolve(handle.cast())
}

/// The further parameters are options for a just-in-time compiler, and hints.
#[api]
fn hipLibraryLoadData(library: Out<hipLibrary_t>, image: Address) -> Result {
    require(!library.is_null() && image != 0)?;
    // SAFETY: the program leaves the image alone during the call.
    add(library, unsafe { image::at(image, probe::is_readable) }?.into())
}

#[api]
fn hipLibraryLoadFromFile(library: Out<hipLibrary_t>, path: Text) -> Result {
    let image =
        file::read_code(file::path(&path)?).recode(Error::FileNotFound, Error::InvalidValue);
    add(library.required()?, image?)
}

#[api]
fn hipLibraryUnload(library: hipLibrary_t) -> Result {
    let library = LIBRARIES.remove(library).ok_or(Error::InvalidHandle)?;
    let modules = std::mem::take(&mut *library.modules.lock());
    modules.into_values().try_for_each(|Plain(loaded)| module::hipModuleUnload(loaded))
}

#[api]
fn hipLibraryGetKernel(kernel: Out<hipKernel_t>, library: hipLibrary_t, name: Text) -> Result {
    let (kernel, library) = (kernel.required()?, resolve(library)?);
    kernel.set(library.function(&name.text()?, library.home()?)?.handle().cast())
}

#[api]
fn hipLibraryGetKernelCount(count: Out<c_uint>, library: hipLibrary_t) -> Result {
    let (count, library) = (count.required()?, resolve(library)?);
    module::hipModuleGetFunctionCount(count, library.on(library.home()?)?)
}

#[api]
fn hipLibraryEnumerateKernels(
    kernels: Out<hipKernel_t>,
    capacity: c_uint,
    library: hipLibrary_t,
) -> Result {
    let (kernels, library) = (kernels.required()?, resolve(library)?);
    let home = library.home()?;
    let loaded = module::resolve(library.on(home)?)?;
    let names = loaded.functions.names().into_iter().take(capacity as usize);
    let handles = names.map(|name| Ok(library.function(name, home)?.handle().cast()));
    kernels.set_all(&handles.collect::<Result<Vec<_>>>()?)
}

#[api]
fn hipLibraryGetModule(module: Out<hipModule_t>, library: hipLibrary_t) -> Result {
    module.required()?.set(resolve(library)?.on(device::activate()?)?)
}

#[api]
fn hipLibraryGetGlobal(
    address: Out<Address>,
    size: Out<usize>,
    library: hipLibrary_t,
    name: Text,
) -> Result {
    module::hipModuleGetGlobal(address, size, resolve(library)?.on(device::activate()?)?, name)
}

#[api]
fn hipLibraryGetManaged(
    address: Out<Address>,
    size: Out<usize>,
    library: hipLibrary_t,
    name: Text,
) -> Result {
    let loaded = resolve(library)?.on(device::activate()?)?;
    let is_managed = module::resolve(loaded)?.managed.contains_key(&module::symbol_name(name)?);
    require_or(is_managed, Error::NotFound)?;
    module::hipModuleGetGlobal(address, size, loaded, name)
}

#[api]
fn hipKernelGetLibrary(library: Out<hipLibrary_t>, handle: hipKernel_t) -> Result {
    library.required()?.set(kernel(handle)?.library.get().ok_or(Error::InvalidHandle)?.0)
}

#[api]
fn hipKernelGetName(name: Out<*const c_char>, handle: hipKernel_t) -> Result {
    name.required()?.set(kernel(handle)?.name.as_ptr())
}

#[api]
fn hipKernelGetFunction(function: Out<hipFunction_t>, handle: hipKernel_t) -> Result {
    require(!function.is_null() && !handle.is_null())?;
    function.set(function_on(handle.cast(), device::activate()?)?.handle())
}

#[api]
fn hipKernelGetParamInfo(
    handle: hipKernel_t,
    index: usize,
    offset: Out<usize>,
    size: Out<usize>,
) -> Result {
    let function = kernel(handle)?;
    let parameter = function.kernel.metadata().arguments.get(index).ok_or(Error::InvalidValue)?;
    size.set_if_wanted(parameter.size as usize);
    offset.set(parameter.offset as usize)
}
