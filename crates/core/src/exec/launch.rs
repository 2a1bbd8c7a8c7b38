//! Launching kernels.
//!
//! A launch takes one lock, copies its arguments once into the queue's ring, writes one packet and
//! rings the doorbell. It allocates nothing and looks up no address.

use std::mem::ManuallyDrop;

use queue::{ArgumentImage, Dispatch, Queue, Room, Staged, Writer};

use super::Runner;
use super::printf::PrintfBuffer;
use crate::error::Result;
use crate::module::{Kernel, Services};
use crate::op::{Launch, LaunchConfig, LaunchMode};

impl Runner {
    /// # Safety
    /// As for [`Stream::launch_raw`](crate::Stream::launch_raw).
    #[inline(always)]
    pub(crate) unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        self.check_launch(launch)?;
        let (strand, services) = (&self.strand, &Services::default());
        // SAFETY: promised by the caller.
        unsafe {
            match launch.mode {
                LaunchMode::Cooperative => self.launch_cooperative(launch, None),
                LaunchMode::Among(place) => self.launch_cooperative(launch, Some(place)),
                _ if launch.kernel.layout().needs.any() => {
                    self.with_services(launch, strand.queue(), |services| {
                        Ok(strand
                            .submit(launch.room(), |writer| launch.write(writer, &services))?)
                    })
                }
                _ => Ok(strand.submit(launch.room(), |writer| launch.write(writer, services))?),
            }
        }
    }

    /// Fails if the runner's device cannot run `launch`.
    #[inline(always)]
    pub(crate) fn check_launch(&self, launch: &Launch<'_>) -> Result<()> {
        let &Launch { kernel, config, arguments, .. } = launch;
        self.device.expect_own("kernel", kernel.device())?;
        config.check(kernel)?;
        arguments.check(kernel)?;
        if tracing::enabled!(target: "rocdev::kernel", tracing::Level::DEBUG) {
            self.log_launch(kernel, *config);
        }
        Ok(())
    }

    /// Has `submit` launch a kernel on `queue`, with all that the kernel needs. One that prints into
    /// a buffer is waited for, unless it waits for other grids.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub(super) unsafe fn with_services(
        &self,
        launch: &Launch<'_>,
        queue: &Queue,
        submit: impl FnOnce(Services) -> Result<()>,
    ) -> Result<()> {
        let (module, needs) = (launch.kernel.module(), launch.kernel.layout().needs);
        if needs.constructors {
            // SAFETY: whoever vouches for a kernel vouches for its module.
            unsafe { module.construct()? };
        }
        let services = self.services(queue, needs)?;
        if !needs.printf_buffer {
            return submit(services);
        }
        // Leaked after a failure, since the kernel may still be running.
        let (buffer, module) = (ManuallyDrop::new(PrintfBuffer::new(self.device)?), module.clone());
        submit(Services { printf: buffer.address(), ..services })?;
        let print = move || {
            module.printf_formats().map_or((), |it| ManuallyDrop::into_inner(buffer).print(it))
        };
        match launch.mode {
            LaunchMode::Among(_) => {
                self.run_on_host(Box::new(|turn| turn.map_or((), |()| print())))
            }
            _ => self.wait().map(|()| print()),
        }
    }

    /// Out of line, so that a launch need not keep these in memory for the formatter.
    #[cold]
    fn log_launch(&self, kernel: &Kernel, config: LaunchConfig) {
        let (id, device) = (self.id(), self.device);
        tracing::debug!(target: "rocdev::kernel", "stream {id} on {device:?}: launching {kernel:?}, {config:?}");
    }
}

/// For a launch that has been checked.
impl Launch<'_> {
    #[inline(always)]
    pub(super) fn room(&self) -> Room {
        let metadata = self.kernel.metadata();
        Room::DISPATCH
            + Room::arguments(metadata.kernarg_size as usize, metadata.kernarg_align as usize)
    }

    /// # Safety
    /// As for [`Runner::launch`]; and `services` are those that the kernel needs.
    #[inline(always)]
    pub(super) unsafe fn write(
        &self,
        writer: &mut Writer,
        services: &Services,
    ) -> queue::Result<()> {
        let (metadata, dispatch) = (self.kernel.metadata(), self.dispatch());
        let (size, align) = (metadata.kernarg_size as usize, metadata.kernarg_align as usize);
        let block = writer.arguments(size, align, |block| self.fill(block, &dispatch, services));
        // SAFETY: a module outlives the work submitted before it is dropped, and the caller vouches
        // for the rest.
        unsafe { writer.dispatch(&dispatch, block)? };
        writer.note_program_kernel();
        Ok(())
    }

    /// Adds its arguments to `image`, and returns its packet's contents and their offset.
    pub(crate) fn stage(&self, services: &Services, image: &mut ArgumentImage) -> Staged {
        let (metadata, dispatch) = (self.kernel.metadata(), self.dispatch());
        let (size, align) = (metadata.kernarg_size as usize, metadata.kernarg_align as usize);
        (dispatch, image.push(size, align, |block| self.fill(block, &dispatch, services)))
    }

    #[inline(always)]
    pub(crate) fn dispatch(&self) -> Dispatch {
        let mut dispatch = self.config.dispatch(self.kernel);
        if let LaunchMode::Range(space) = self.mode {
            dispatch.dimensions = space.dimensions.clamp(1, 3);
        }
        dispatch
    }

    #[inline(always)]
    fn fill(&self, block: &mut [u8], dispatch: &Dispatch, services: &Services) {
        let global_offset =
            if let LaunchMode::Range(space) = self.mode { space.offset } else { [0; 3] };
        // SAFETY: the launch has been checked.
        unsafe { self.arguments.write(self.kernel, block) };
        self.kernel.layout().write(dispatch, services, global_offset, block);
    }
}
