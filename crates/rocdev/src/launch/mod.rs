//! Launching kernels.
//!
//! A launch takes one lock, copies its arguments once into the queue's ring, writes one packet and
//! rings the doorbell. It allocates nothing and looks up no address.

mod arguments;
mod buffered_printf;
mod call;
mod config;
mod cooperative;
mod hidden;
mod typed;

pub use arguments::Arguments;
use buffered_printf::PrintfBuffer;
pub use call::KernelCall;
pub use config::{Grid, LaunchConfig, MAX_STACK_BYTES};
pub use cooperative::CooperativeGrid;
pub(crate) use hidden::{Layout, Needs, Services};
use queue::{Dispatch, Lane, Room, Writer};
pub use typed::{Address, KernelArgument, KernelArguments};

use crate::{Kernel, Result, Stream};

/// A launch that has been checked and has all that it needs.
struct Launch<'a> {
    kernel: &'a Kernel,
    dispatch: Dispatch,
    arguments: Arguments<'a>,
    services: Services,
    printf: Option<PrintfBuffer>,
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
        let launch = Launch::new(self, self.lane(), kernel, config, arguments)?;
        self.serialized(self.device().runtime().settings().serialize_kernels, |lane| {
            // SAFETY: promised by the caller.
            Ok(lane.submit(launch.room(), |writer| unsafe { launch.write(writer, 0) })?)
        })?;
        launch.finish(self)
    }
}

impl<'a> Launch<'a> {
    /// Prepares a launch in the order of `stream`, whose packet goes to `lane`.
    #[inline]
    fn new(
        stream: &Stream,
        lane: &Lane,
        kernel: &'a Kernel,
        config: &LaunchConfig,
        arguments: Arguments<'a>,
    ) -> Result<Self> {
        let device = stream.device();
        device.expect_own("kernel", kernel.device())?;
        let dispatch = config.dispatch(kernel)?;
        arguments.check(kernel)?;
        tracing::debug!(target: "rocdev::kernel", "{stream:?}: launching {kernel:?}, {config:?}");
        let mut launch =
            Self { kernel, dispatch, arguments, services: Services::default(), printf: None };
        if kernel.layout().needs.any() {
            launch.provide_services(stream, lane)?;
        }
        Ok(launch)
    }

    fn provide_services(&mut self, stream: &Stream, lane: &Lane) -> Result<()> {
        let (device, needs) = (stream.device(), self.kernel.layout().needs);
        self.services = Services::shared(stream, lane, needs)?;
        if needs.printf_buffer {
            self.services.printf = self.printf.insert(PrintfBuffer::new(device)?).address();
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
    /// As for [`Stream::launch_raw`].
    #[inline]
    unsafe fn write(&self, writer: &mut Writer, grid_sync: usize) -> queue::Result<()> {
        let metadata = self.kernel.metadata();
        let (size, align) = (metadata.kernarg_size as usize, metadata.kernarg_align as usize);
        let block = writer.arguments(size, align, |block| {
            self.arguments.write(metadata, block);
            self.kernel.layout().write(metadata, &self.dispatch, &self.services, grid_sync, block);
        });
        // SAFETY: a module outlives the work submitted before it is dropped, and the caller vouches
        // for the rest.
        unsafe { writer.dispatch(&self.dispatch, block)? };
        writer.note_program_kernel();
        Ok(())
    }

    /// A kernel that prints into a buffer is waited for, so that its text can be written.
    #[inline]
    fn finish(self, stream: &Stream) -> Result<()> {
        match (self.printf, self.kernel.printf_formats()) {
            (Some(buffer), Some(formats)) => buffer.print_after(stream, formats),
            _ => Ok(()),
        }
    }
}
