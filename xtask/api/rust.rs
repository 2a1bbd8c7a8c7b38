//! The Rust interface that rocdev promises: each name that the manual and the examples show.
//!
//! Nothing here runs. It compiles for as long as each name keeps its path and its signature, so a
//! change to this file, other than an addition, is a promise broken.

#![allow(dead_code, clippy::type_complexity)]

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;

use rocdev::graph::{Executable, Graph};
use rocdev::raw::{
    self, Arguments, CooperativeGrid, Fill, Kind, Memory, MemoryError, MemoryObject, Placement,
    Transfer,
};
use rocdev::{
    Device, DeviceBuffer, Error, Event, Fault, FrontEnd, Grain, IpcHandle, Kernel, LaunchConfig,
    Limits, ManagedBuffer, Module, PhysicalMemory, PinnedBuffer, Pool, Properties, Result, Route,
    Runtime, Settings, Stream, StreamOptions,
};

/// Gives each function its type. A safe function also passes for an `unsafe` one.
macro_rules! signatures {
    ($($function:path: $type:ty;)*) => { $(const _: $type = $function;)* };
}

signatures! {
    Runtime::get: fn() -> Result<&'static Runtime>;
    Runtime::device: fn(&'static Runtime, usize) -> Result<Device>;
    Device::runtime: fn(Device) -> &'static Runtime;
    Device::route_to: fn(Device, Device) -> Route;
    Device::compile_module: fn(Device, &str, &[&str]) -> Result<Module>;
    Device::load_module: fn(Device, &[u8]) -> Result<Module>;
    Device::new_stream: fn(Device) -> Result<Stream>;
    Module::kernel: fn(&Module, &str) -> Result<Kernel>;
    LaunchConfig::new: fn(u32, u32) -> LaunchConfig;
    LaunchConfig::covering: fn(u32) -> LaunchConfig;
    Stream::timed_event: fn(&Stream) -> Result<Event>;
    Event::synchronize: fn(&Event) -> Result<()>;
    Event::duration_since: fn(&Event, &Event) -> Result<Duration>;
    Graph::instantiate: fn(&Graph) -> Result<Executable>;
    Device::allocate_physical: fn(Device, usize) -> Result<PhysicalMemory>;
    Runtime::export_memory: fn(&'static Runtime, usize) -> Result<IpcHandle>;
    Event::export: fn(&Event, Device) -> Result<IpcHandle>;
}

// For front ends.
signatures! {
    Settings::from_env: fn(FrontEnd) -> Settings;
    Runtime::get_or_start: fn(fn() -> Settings) -> Result<&'static Runtime>;
    Runtime::on_fault: fn(&'static Runtime, fn(&Fault));
    Device::allocate: fn(Device, Placement, usize, u32) -> Result<Arc<MemoryObject>>;
    Device::register: unsafe fn(Device, usize, usize, u32) -> Result<Arc<MemoryObject>>;
    Runtime::free: fn(&'static Runtime, usize, &[Kind]) -> Result<usize>;
    Runtime::unregister: fn(&'static Runtime, usize) -> Result<()>;
    Runtime::memory: fn(&'static Runtime) -> &'static Memory;
    Memory::inspect: fn(&Memory, usize, fn(&MemoryObject, usize) -> u8) -> Option<u8>;
    MemoryObject::address: fn(&MemoryObject) -> usize;
    MemoryObject::tag: fn(&MemoryObject) -> u32;
    Transfer::linear: fn(usize, usize, usize) -> Transfer;
    Stream::copy_raw: unsafe fn(&Stream, &Transfer) -> Result<()>;
    Stream::copy_raw_blocking: unsafe fn(&Stream, &Transfer) -> Result<()>;
    Stream::fill_raw: unsafe fn(&Stream, &Fill) -> Result<()>;
    Arguments::from_pointers: unsafe fn(*const *const c_void) -> Arguments<'static>;
    Stream::launch_raw: unsafe fn(&Stream, &Kernel, &LaunchConfig, Arguments) -> Result<()>;
    Runtime::launch_cooperative_raw: unsafe fn(&'static Runtime, &[CooperativeGrid]) -> Result<()>;
    Device::null_stream: fn(Device) -> Result<&'static Stream>;
    Properties::limits: fn(&Properties, FrontEnd) -> Limits;
    raw::api_call: fn(fn() -> &'static str, fn(&u8) -> (String, bool), fn() -> u8) -> u8;
}

fn fields_and_variants(options: StreamOptions, error: Error) -> (bool, Placement, Kind, bool) {
    let is_named = matches!(
        error,
        Error::Memory(MemoryError::Exhausted { .. })
            | Error::Fault(Fault::DeviceLost)
            | Error::Hsa(_)
            | Error::InvalidValue("")
    );
    (options.follows_null_stream, Placement::Device(Grain::Coarse), Kind::Device, is_named)
}

/// The generic functions, with each kind of argument that the manual gives them.
fn buffers(gpu: Device, stream: &Stream, kernel: &Kernel, config: &LaunchConfig) -> Result<()> {
    let mut pinned: PinnedBuffer<u32> = PinnedBuffer::from_slice(gpu, &[1])?;
    let mut managed: ManagedBuffer<u32> = ManagedBuffer::from_slice(gpu, &[1])?;
    let _: [&[u32]; 2] = [pinned.read()?, managed.read()?];
    let _: [&mut [u32]; 2] = [pinned.write()?, managed.write()?];

    let (mut x, mut y): (DeviceBuffer<u32>, _) = (stream.upload(&[1])?, stream.zeros::<u32>(1)?);
    let _: [DeviceBuffer<u32>; 3] =
        [stream.upload(&vec![1])?, stream.upload(&x)?, stream.upload(&pinned.slice(..1))?];
    let _: Vec<u32> = stream.download(&x)?;
    let graph: Graph = stream.capture(|| {
        stream.fill(&mut x, 7)?;
        stream.copy(&mut y, &x)
    })?;
    // SAFETY: it never runs.
    unsafe {
        stream.launch(kernel, config, (1u32, 1f32, &x, &mut y))?;
        stream.launch(kernel, config, (y.slice_mut(1..),))?;
        stream.launch_graph(&graph.instantiate()?, (&mut x, &mut y))
    }
}

async fn events(event: Event) -> Result<()> {
    (&event).await?;
    event.await
}

fn traits() {
    fn shared<T: Send + Sync + 'static>() {}
    fn cloned<T: Clone + std::fmt::Debug>() {}
    fn error<T: std::error::Error>() {}
    shared::<(Device, Stream, Event, Module, Kernel, Pool, Error, DeviceBuffer<u32>)>();
    cloned::<(Device, Kernel, Route)>();
    error::<Error>();
}
