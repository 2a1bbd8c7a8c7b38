//! Running a module's constructors and destructors.

use code_object::Role;
use queue::{Priority, Request};

use super::Runner;
use crate::error::Result;
use crate::module::Module;
use crate::op::{Arguments, Launch, LaunchConfig, LaunchMode};

impl Module {
    /// Runs its constructors and waits for them, unless that has been done.
    ///
    /// # Safety
    /// They are sound to run, which nothing can check.
    pub unsafe fn construct(&self) -> Result<()> {
        // SAFETY: promised by the caller.
        self.construct_with(|| unsafe { self.run_all(Role::Init) })
    }

    /// Waits for the device's work, runs the module's destructors if its constructors have run, and
    /// drops this handle. Dropping alone runs none.
    ///
    /// # Safety
    /// The destructors are sound to run, which nothing can check.
    pub unsafe fn unload(self) -> Result<()> {
        self.device().synchronize()?;
        // SAFETY: promised by the caller.
        if self.has_constructors() { Ok(()) } else { unsafe { self.run_all(Role::Fini) } }
    }

    /// # Safety
    /// The kernels that have this `role` are sound to run.
    unsafe fn run_all(&self, role: Role) -> Result<()> {
        for metadata in self.code().kernels.values().filter(|kernel| kernel.role == role) {
            let request = Request::Shared(Priority::Normal);
            let runner = Runner::new(self.device(), request, |id| format!("stream {id}"))?;
            let (kernel, config) = (&self.kernel(&metadata.name)?, &LaunchConfig::new(1, 1));
            let launch = Launch {
                kernel,
                config,
                arguments: Arguments::packed(&[]),
                mode: LaunchMode::Plain,
            };
            // SAFETY: such a kernel has no arguments, and the caller vouches for what it does.
            unsafe { runner.launch(&launch)? };
            runner.wait()?;
        }
        Ok(())
    }
}
