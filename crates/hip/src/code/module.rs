//! Modules that a program loads itself.

use std::collections::HashMap;
use std::ffi::c_uint;
use std::sync::Arc;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Device, MemoryObject};

use super::function::Functions;
use super::image;
use super::managed::ManagedVariable;
use crate::c::{Address, Out, Text};
use crate::error::{Error, Result, require, require_or};
use crate::handle::{Ref, Table, Tag};
use crate::{device, file, probe};

static MODULES: Table<ihipModule_t, Module> = Table::new(Tag::Module);

pub(super) struct Module {
    pub functions: Functions,
    pub managed: HashMap<String, ManagedVariable>,
}

fn load(image: &[u8]) -> Result<hipModule_t> {
    load_on(device::activate()?, image)
}

pub(super) fn load_on(device: Device, image: &[u8]) -> Result<hipModule_t> {
    let code = device.load_module(image)?;
    let mut managed = HashMap::new();
    // The compiler keeps each managed variable's initial value under its name with this suffix.
    for name in code.variable_names().filter_map(|name| name.strip_suffix(".managed")) {
        let initial = code.variable(&format!("{name}.managed"))?;
        // SAFETY: that is a variable of the module, of this size.
        let variable = unsafe { ManagedVariable::new(device, initial.address(), initial.size()) }?;
        variable.bind(&code, name)?;
        managed.insert(name.to_owned(), variable);
    }
    // SAFETY: the program vouches for its own code.
    unsafe { code.construct()? };
    MODULES.insert(Module { functions: Functions::new(code), managed })
}

pub(super) fn resolve(module: hipModule_t) -> Result<Ref<ihipModule_t, Module>> {
    require_or(!module.is_null(), Error::InvalidHandle)?;
    MODULES.get(module).ok_or(Error::NotFound)
}

pub(super) fn symbol_name(name: Text) -> Result<String> {
    Some(name.text()?).filter(|name| !name.is_empty()).ok_or(Error::InvalidValue)
}

#[api]
fn hipModuleLoad(module: Out<hipModule_t>, path: Text) -> Result {
    let (module, path) = (module.required()?, file::path(&path)?);
    require(path != "")?;
    device::runtime()?;
    module.set(load(&file::read_code(path)?)?)
}

#[api]
fn hipModuleLoadData(module: Out<hipModule_t>, image: Address) -> Result {
    require(!module.is_null() && image != 0)?;
    // SAFETY: the program leaves the image alone during the call.
    module.set(load(unsafe { image::at(image, probe::is_readable) }?)?)
}

#[api]
fn hipModuleLoadFatBinary(module: Out<hipModule_t>, image: Address) -> Result {
    hipModuleLoadData(module, image)
}

/// The further parameters are options for a just-in-time compiler, which machine code does not need.
#[api]
fn hipModuleLoadDataEx(module: Out<hipModule_t>, image: Address) -> Result {
    hipModuleLoadData(module, image)
}

#[api]
pub(super) fn hipModuleUnload(module: hipModule_t) -> Result {
    resolve(module)?;
    MODULES.remove(module).ok_or(Error::NotFound)?.functions.unload()
}

#[api]
fn hipModuleGetFunction(function: Out<hipFunction_t>, module: hipModule_t, name: Text) -> Result {
    let (function, name) = (function.required()?, symbol_name(name)?);
    function.set(resolve(module)?.functions.get(&name)?.handle())
}

#[api]
pub(super) fn hipModuleGetFunctionCount(count: Out<c_uint>, module: hipModule_t) -> Result {
    count.required()?.set(resolve(module)?.functions.names().len() as c_uint)
}

#[api]
fn hipModuleEnumerateFunctions(
    functions: Out<hipFunction_t>,
    capacity: c_uint,
    module: hipModule_t,
) -> Result {
    let (functions, all) = (functions.required()?, &resolve(module)?.functions);
    let handles =
        all.names().into_iter().take(capacity as usize).map(|name| Ok(all.get(name)?.handle()));
    functions.set_all(&handles.collect::<Result<Vec<_>>>()?)
}

pub fn variable(module: hipModule_t, name: Text) -> Result<Arc<MemoryObject>> {
    let (name, module) = (symbol_name(name)?, resolve(module)?);
    Ok(match module.managed.get(&name) {
        Some(variable) => variable.memory.clone(),
        None => module.functions.module.variable(&name)?.clone(),
    })
}

#[api]
pub(super) fn hipModuleGetGlobal(
    address: Out<Address>,
    size: Out<usize>,
    module: hipModule_t,
    name: Text,
) -> Result {
    require(!address.is_null() || !size.is_null())?;
    let variable = variable(module, name)?;
    address.set_if_wanted(variable.address());
    size.set_if_wanted(variable.size());
    Ok(())
}
