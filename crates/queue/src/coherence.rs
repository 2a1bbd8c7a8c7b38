//! What makes one agent's writes visible to another: every fence and every HDP flush.
//!
//! The host, a DMA engine or a peer sees a kernel's writes only behind a release at system scope,
//! and a kernel sees theirs only after an acquire at system scope. Both flush or drop the GPU's L2
//! cache, so kernels that follow each other make do with agent scope.

use hsa::{HdpRegisters, LinkType};
use memory::{BarFlush, Grain};
use properties::{Architecture, Gpu};

use crate::Options;
use crate::packet::{Fences, Scope};

/// What a packet is for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    Dispatch {
        /// Whether it may read what was written outside its GPU since the queue last acquired.
        reads_outside: bool,
        /// Whether its own signal tells others that its writes are done.
        is_announced: bool,
    },
    /// Telling others that all earlier writes are done. It reads nothing itself.
    Marker,
    /// Holding the queue up. The dispatch that follows acquires.
    Wait,
}

/// The rules for one GPU. They depend on the chip, its link and the user's options alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coherence {
    /// What every dispatch has.
    least: Fences,
    /// How arguments in VRAM are flushed; `None` if they stay in host memory.
    pub(crate) argument_flush: Option<BarFlush>,
    /// How a small upload that the CPU writes into VRAM is flushed; `None` if it may make none.
    pub upload_flush: Option<BarFlush>,
    /// The coarsest that host memory may be. Without a barrier at each wait, L2 must not hold it.
    pub coarsest_host_grain: Grain,
}

/// How the CPU reaches a GPU's memory.
#[derive(Clone, Copy)]
enum Window {
    /// It does not.
    Closed,
    /// Over PCIe, through the GPU's host data path (HDP).
    Bar(Option<HdpRegisters>),
    /// Over a coherent link.
    Xgmi,
}

impl Coherence {
    pub(crate) fn of(gpu: &Gpu, options: &Options) -> Self {
        let window = match gpu.host_route.link() {
            _ if !gpu.properties.large_bar => Window::Closed,
            Some(link) if link.link_type == LinkType::Xgmi => Window::Xgmi,
            _ => Window::Bar(gpu.hdp),
        };
        Self::new(gpu.properties.architecture, window, options)
    }

    fn new(chip: Architecture, window: Window, options: &Options) -> Self {
        let flush = match window {
            Window::Closed => None,
            Window::Xgmi => Some(BarFlush::Fence),
            // Reading the register back breaks some platforms, so it is used only on request.
            Window::Bar(Some(registers))
                if options.flush_by_register && chip.flushes_by_register() =>
            {
                Some(BarFlush::Register(registers))
            }
            Window::Bar(_) => chip.flushes_on_read_back().then_some(BarFlush::ReadBack),
        };
        let arguments_in_vram = options.device_kernargs.unwrap_or(chip.prefers_device_kernargs());
        Self {
            least: Fences {
                acquire: wide_if(options.always_system_scope || chip.needs_system_acquire()),
                release: wide_if(options.always_system_scope),
            },
            argument_flush: flush.filter(|_| arguments_in_vram),
            upload_flush: flush,
            coarsest_host_grain: if options.barrier_sync { Grain::Coarse } else { Grain::Fine },
        }
    }

    #[inline(always)]
    pub(crate) fn fences(&self, purpose: Purpose) -> Fences {
        match purpose {
            Purpose::Dispatch { reads_outside, is_announced } => Fences {
                acquire: self.least.acquire.max(wide_if(reads_outside)),
                release: self.least.release.max(wide_if(is_announced)),
            },
            Purpose::Marker => match self.least.release {
                Scope::System => self.least,
                _ => Fences { acquire: Scope::None, release: Scope::System },
            },
            Purpose::Wait => Fences { acquire: Scope::None, release: Scope::None },
        }
    }
}

#[inline(always)]
fn wide_if(needed: bool) -> Scope {
    if needed { Scope::System } else { Scope::Agent }
}

#[cfg(test)]
mod tests {
    use Scope::{Agent, System};

    use super::*;

    fn rules(chip: &str, window: Window, options: Options) -> Coherence {
        Coherence::new(Architecture::parse(chip).unwrap(), window, &options)
    }

    #[test]
    fn each_packet_has_the_narrowest_fences_that_suffice() {
        let kernel =
            |reads_outside, is_announced| Purpose::Dispatch { reads_outside, is_announced };
        for (chip, always_system_scope, purpose, acquire, release) in [
            ("gfx90a", false, kernel(false, false), Agent, Agent),
            ("gfx90a", false, kernel(true, false), System, Agent),
            ("gfx90a", false, kernel(false, true), Agent, System),
            ("gfx90a", false, kernel(true, true), System, System),
            ("gfx90a", true, kernel(false, false), System, System),
            ("gfx942", false, kernel(false, false), Agent, Agent),
            ("gfx1100", false, kernel(false, false), Agent, Agent),
            ("gfx1200", false, kernel(false, false), System, Agent),
            ("gfx1201", false, kernel(false, false), System, Agent),
            ("gfx1201", false, kernel(false, true), System, System),
            ("gfx90a", false, Purpose::Marker, Scope::None, System),
            ("gfx90a", true, Purpose::Marker, System, System),
            ("gfx1201", true, Purpose::Wait, Scope::None, Scope::None),
        ] {
            let options = Options { always_system_scope, ..Options::default() };
            let fences = rules(chip, Window::Closed, options).fences(purpose);
            assert_eq!(fences, Fences { acquire, release }, "{chip} {purpose:?}");
        }
    }

    #[test]
    fn the_cpu_writes_to_vram_only_where_it_can_flush_without_the_register() {
        let (read_back, fence) = (Some(BarFlush::ReadBack), Some(BarFlush::Fence));
        for (chip, window, device_kernargs, uploads, arguments) in [
            ("gfx90a", Window::Bar(None), None, read_back, None),
            ("gfx90a", Window::Bar(None), Some(true), read_back, read_back),
            ("gfx90a", Window::Xgmi, None, fence, None),
            ("gfx942", Window::Bar(None), None, read_back, read_back),
            ("gfx942", Window::Bar(None), Some(false), read_back, None),
            ("gfx942", Window::Closed, Some(true), None, None),
            ("gfx908", Window::Bar(None), Some(true), None, None),
            ("gfx1100", Window::Bar(None), Some(true), None, None),
            ("gfx1201", Window::Bar(None), None, None, None),
        ] {
            let rules = rules(chip, window, Options { device_kernargs, ..Options::default() });
            assert_eq!((rules.upload_flush, rules.argument_flush), (uploads, arguments), "{chip}");
        }
    }

    #[test]
    fn without_barrier_sync_host_memory_is_fine_grained() {
        let grain = |barrier_sync| {
            let options = Options { barrier_sync, ..Options::default() };
            rules("gfx90a", Window::Closed, options).coarsest_host_grain
        };
        assert_eq!([true, false].map(grain), [Grain::Coarse, Grain::Fine]);
    }
}
