//! The runtime, its devices and their streams: the core's, with room for typed methods.

use std::fmt;
use std::ops::Deref;

use bytemuck::TransparentWrapper;
use rocdev_core::{self as raw, Result, Settings, StreamOptions};

/// The GPUs of this process and their memory.
#[derive(TransparentWrapper)]
#[repr(transparent)]
pub struct Runtime(pub(crate) raw::Runtime);

/// A GPU. The handle is free to copy, and valid for the rest of the process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Device(pub(crate) raw::Device);

/// A sequence of work on one device. Clones are the same stream, and may be used from any thread.
///
/// Dropping the last clone does not wait: the work already submitted still runs.
#[derive(Clone, PartialEq, Eq, TransparentWrapper)]
#[repr(transparent)]
pub struct Stream(pub(crate) raw::Stream);

impl Runtime {
    /// The runtime, started on first use with the settings of the environment.
    pub fn get() -> Result<&'static Self> {
        raw::Runtime::get().map(Self::wrap_ref)
    }

    /// The runtime, started with `settings` unless it is running already.
    pub fn get_or_start(settings: impl FnOnce() -> Settings) -> Result<&'static Self> {
        raw::Runtime::get_or_start(settings).map(Self::wrap_ref)
    }

    /// The runtime, if it has been started.
    pub fn running() -> Option<&'static Self> {
        raw::Runtime::running().map(Self::wrap_ref)
    }

    /// Every visible GPU. There is at least one.
    pub fn devices(&'static self) -> impl ExactSizeIterator<Item = Device> + Clone {
        self.0.devices().map(Device)
    }

    /// The GPU with this index.
    pub fn device(&'static self, index: usize) -> Result<Device> {
        self.0.device(index).map(Device)
    }
}

impl Device {
    /// The runtime that it belongs to.
    pub fn runtime(self) -> &'static Runtime {
        Runtime::wrap_ref(self.0.runtime())
    }

    /// A stream of normal priority that is independent of all others.
    pub fn new_stream(self) -> Result<Stream> {
        self.0.new_stream().map(Stream)
    }

    /// A stream with these options.
    pub fn new_stream_with(self, options: StreamOptions) -> Result<Stream> {
        self.0.new_stream_with(options).map(Stream)
    }

    /// HIP's legacy default stream; see [`raw::Device::null_stream`].
    pub fn null_stream(self) -> Result<&'static Stream> {
        self.0.null_stream().map(Stream::wrap_ref)
    }
}

impl Stream {
    /// The device that it runs on.
    pub fn device(&self) -> Device {
        Device(self.0.device())
    }
}

macro_rules! derefs {
    ($($name:ident),*) => {$(
        impl Deref for $name {
            type Target = raw::$name;

            fn deref(&self) -> &raw::$name {
                &self.0
            }
        }
    )*};
}

macro_rules! conversions {
    ($($name:ident),*) => {$(
        impl From<raw::$name> for $name {
            fn from(raw: raw::$name) -> Self {
                Self(raw)
            }
        }

        impl From<$name> for raw::$name {
            fn from(handle: $name) -> Self {
                handle.0
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

derefs!(Runtime, Device, Stream);
conversions!(Device, Stream);
