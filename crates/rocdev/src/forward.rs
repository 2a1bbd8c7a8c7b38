//! The core's methods that the manual names. `Deref` alone would serve a call, but not a path such
//! as `Device::load_module`.

use std::sync::Arc;

use rocdev_core::{
    self as raw, Arguments, CooperativeGrid, Event, Fault, Fill, IpcHandle, Kernel, Kind,
    LaunchConfig, Memory, MemoryObject, Module, PhysicalMemory, Placement, Result, Route, Transfer,
};

use crate::{Device, Runtime, Stream};

macro_rules! forward {
    ($owner:ident by $receiver:ty: $(fn $name:ident($($value:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        impl $owner {$(
            #[doc = concat!("See [`raw::", stringify!($owner), "::", stringify!($name), "`].")]
            #[inline]
            pub fn $name(self: $receiver, $($value: $type),*) $(-> $result)? {
                self.0.$name($($value),*)
            }
        )*}
    };
    (unsafe $owner:ident: $(fn $name:ident($($value:ident: $type:ty),*);)*) => {
        impl $owner {$(
            #[doc = concat!("# Safety\nAs for [`raw::", stringify!($owner), "::", stringify!($name), "`].")]
            #[inline]
            pub unsafe fn $name(&self, $($value: $type),*) -> Result<()> {
                // SAFETY: promised by the caller.
                unsafe { self.0.$name($($value),*) }
            }
        )*}
    };
}

forward! { Runtime by &'static Self:
    fn memory() -> &'static Memory;
    fn free(address: usize, kinds: &[Kind]) -> Result<usize>;
    fn unregister(address: usize) -> Result<()>;
    fn export_memory(address: usize) -> Result<IpcHandle>;
    fn on_fault(listener: impl FnOnce(&Fault) + Send + 'static);
}

forward! { Device by Self:
    fn route_to(peer: impl Into<raw::Device>) -> Route;
    fn compile_module(source: &str, options: &[&str]) -> Result<Module>;
    fn load_module(image: &[u8]) -> Result<Module>;
    fn allocate(placement: Placement, size: usize, tag: u32) -> Result<Arc<MemoryObject>>;
    fn allocate_physical(size: usize) -> Result<PhysicalMemory>;
    fn register(address: usize, size: usize, tag: u32) -> Result<Arc<MemoryObject>>;
    fn synchronize() -> Result<()>;
}

forward! { Stream by &Self:
    fn timed_event() -> Result<Event>;
    fn synchronize() -> Result<()>;
}

forward! { unsafe Runtime:
    fn launch_cooperative_raw(grids: &[CooperativeGrid<'_>]);
}

forward! { unsafe Stream:
    fn launch_raw(kernel: &Kernel, config: &LaunchConfig, arguments: Arguments<'_>);
    fn copy_raw(transfer: &Transfer);
    fn copy_raw_blocking(transfer: &Transfer);
    fn fill_raw(fill: &Fill);
}
