//! Launching kernels.
//!
//! A launch takes one lock, copies its arguments once into the queue's ring, writes one packet and
//! rings the doorbell. It allocates nothing and looks up no address.

mod arguments;
mod buffered_printf;
mod call;
mod config;
mod cooperative;
mod error;
mod hidden;
mod range;
mod services;
mod typed;

pub use arguments::Arguments;
use buffered_printf::PrintfBuffer;
pub use call::KernelCall;
pub use config::{Grid, LaunchConfig};
pub use cooperative::CooperativeGrid;
pub(crate) use cooperative::CooperativeLane;
pub use error::{ArgumentError, LaunchError};
pub(crate) use hidden::Layout;
use queue::{Lane, Room, Writer};
pub use range::IndexSpace;
pub(crate) use services::{Needs, Services};
pub use typed::{Address, KernelArgument, KernelArguments};

use crate::{Kernel, Result, Stream};

/// One launch, from its checks to its packet.
struct Launch<'a> {
    kernel: &'a Kernel,
    config: &'a LaunchConfig,
    arguments: Arguments<'a>,
    dimensions: u16,
    services: Services,
    printf: Option<Box<PrintfBuffer>>,
}

impl Stream {
    /// Launches `kernel` with arguments given as bytes.
    ///
    /// # Safety
    /// The arguments are those that the kernel expects, and the memory that it touches stays valid,
    /// and free of conflicting use, until it has finished.
    #[inline]
    pub unsafe fn launch_raw(
        &self,
        kernel: &Kernel,
        config: &LaunchConfig,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        if self.is_capturing() {
            return self.capture_call(KernelCall::new(kernel, config, arguments)?);
        }
        let mut launch = Launch::new(kernel, config, arguments);
        launch.prepare(self, self.lane())?;
        // SAFETY: promised by the caller.
        unsafe { launch.submit(self)? };
        launch.finish(self)
    }
}

impl<'a> Launch<'a> {
    #[inline]
    fn new(kernel: &'a Kernel, config: &'a LaunchConfig, arguments: Arguments<'a>) -> Self {
        Self {
            kernel,
            config,
            arguments,
            dimensions: 3,
            services: Services::default(),
            printf: None,
        }
    }

    /// Checks the launch and gets what it needs, in the order of `stream`, for a packet on `lane`.
    #[inline]
    fn prepare(&mut self, stream: &Stream, lane: &Lane) -> Result<()> {
        let Self { kernel, config, arguments, .. } = *self;
        stream.device().expect_own("kernel", kernel.device())?;
        config.check(kernel)?;
        arguments.check(kernel)?;
        if tracing::enabled!(target: "rocdev::kernel", tracing::Level::DEBUG) {
            log(stream, kernel, *config);
        }
        if kernel.layout().needs.any() { self.provide_services(stream, lane) } else { Ok(()) }
    }

    /// # Safety
    /// As for [`Self::write`].
    #[inline(always)]
    unsafe fn submit(&self, stream: &Stream) -> Result<()> {
        stream.serialized(stream.device().runtime().settings().serialize_kernels, |lane| {
            // SAFETY: promised by the caller.
            Ok(lane.submit(self.room(), |writer| unsafe { self.write(writer, 0) })?)
        })
    }

    fn provide_services(&mut self, stream: &Stream, lane: &Lane) -> Result<()> {
        let (device, needs) = (stream.device(), self.kernel.layout().needs);
        self.services = Services::shared(stream, lane, needs)?;
        if needs.printf_buffer {
            self.services.printf = self.printf.insert(PrintfBuffer::new(device)?.into()).address();
        }
        Ok(())
    }

    #[inline]
    fn room(&self) -> Room {
        let metadata = self.kernel.metadata();
        Room::DISPATCH
            + Room::arguments(metadata.kernarg_size as usize, metadata.kernarg_align as usize)
    }

    /// # Safety
    /// As for [`Stream::launch_raw`]; and the launch has been prepared.
    #[inline]
    unsafe fn write(&self, writer: &mut Writer, grid_sync: usize) -> queue::Result<()> {
        let metadata = self.kernel.metadata();
        let mut dispatch = self.config.dispatch(self.kernel);
        dispatch.dimensions = self.dimensions;
        let (size, align) = (metadata.kernarg_size as usize, metadata.kernarg_align as usize);
        let block = writer.arguments(size, align, |block| {
            self.arguments.write(metadata, block);
            self.kernel.layout().write(&dispatch, &self.services, grid_sync, block);
        });
        // SAFETY: a module outlives the work submitted before it is dropped, and the caller vouches
        // for the rest.
        unsafe { writer.dispatch(&dispatch, block)? };
        writer.note_program_kernel();
        Ok(())
    }

    /// A kernel that prints into a buffer is waited for, so that its text can be written.
    #[inline]
    fn finish(self, stream: &Stream) -> Result<()> {
        let printing = self.printf.and_then(|buffer| Some((buffer, self.kernel.printf_formats()?)));
        printing.map_or(Ok(()), |(buffer, formats)| buffer.print_after(stream, formats))
    }
}

/// Out of line, so that a launch need not keep these in memory for the formatter.
#[cold]
fn log(stream: &Stream, kernel: &Kernel, config: LaunchConfig) {
    tracing::debug!(target: "rocdev::kernel", "{stream:?}: launching {kernel:?}, {config:?}");
}
