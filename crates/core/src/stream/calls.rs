//! A method for each kind of work, which makes an [`Op`] of its arguments and submits that.

use std::sync::Arc;

use memory::{HostMemory, Kind, Location, MemoryObject};

use super::Stream;
use super::submit::Work;
use crate::alloc::Pool;
use crate::device::{Device, Runtime};
use crate::error::{Error, Result};
use crate::event::{Event, EventOptions};
use crate::exec::check_resident;
use crate::graph::Executable;
use crate::module::Kernel;
use crate::op::{
    Arguments, Condition, Copying, Fill, GridPlace, IndexSpace, Launch, LaunchConfig, LaunchMode,
    Op, Outcome, Transfer, Word, WordAccess,
};

/// One device's part in a cooperative launch.
#[derive(Clone, Copy, Debug)]
pub struct CooperativeGrid<'a> {
    /// The stream whose order it runs in.
    pub stream: &'a Stream,
    /// The kernel, loaded on that stream's device.
    pub kernel: &'a Kernel,
    /// Its shape.
    pub config: LaunchConfig,
    /// Its arguments.
    pub arguments: Arguments<'a>,
}

impl Stream {
    /// Launches `kernel` with arguments given as bytes.
    ///
    /// # Safety
    /// The arguments are those that the kernel expects, and the memory that it touches stays valid,
    /// and free of conflicting use, until it has finished.
    #[inline(always)]
    pub unsafe fn launch_raw(
        &self,
        kernel: &Kernel,
        config: &LaunchConfig,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let launch = Launch { kernel, config, arguments, mode: LaunchMode::Plain };
        // SAFETY: promised by the caller.
        unsafe { self.submit_work(Work::Launch(&launch)) }.map(drop)
    }

    /// Like [`Self::launch_raw`], whose grids have three axes and start at zero. It cannot be
    /// captured in a graph.
    ///
    /// # Safety
    /// As for [`Self::launch_raw`].
    #[inline]
    pub unsafe fn launch_range_raw(
        &self,
        kernel: &Kernel,
        config: &LaunchConfig,
        space: IndexSpace,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let launch = Launch { kernel, config, arguments, mode: LaunchMode::Range(&space) };
        // SAFETY: promised by the caller.
        unsafe { self.submit_work(Work::Launch(&launch)) }.map(drop)
    }

    /// Launches a graph, after its earlier launches. A capturing stream gets it as a child graph.
    ///
    /// # Safety
    /// As for [`Self::launch_raw`], [`Self::copy_raw`] and [`Self::fill_raw`], for each node.
    #[inline]
    pub unsafe fn launch_graph_raw(&self, graph: &Executable) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.submit_work(Work::Graph(graph)) }.map(drop)
    }

    /// Copies in stream order. Returns once any pageable memory has been read or written, which
    /// means waiting for the earlier work; other memory may still be in use.
    ///
    /// # Safety
    /// Both boxes are valid memory, and stay so and free of conflicting use until the copy is done.
    #[inline]
    pub unsafe fn copy_raw(&self, transfer: &Transfer) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.transfer(transfer, Copying::Async) }
    }

    /// Like [`Self::copy_raw`], and waits for the copy unless it is within one GPU's memory.
    ///
    /// # Safety
    /// As for [`Self::copy_raw`].
    #[inline]
    pub unsafe fn copy_raw_blocking(&self, transfer: &Transfer) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.transfer(transfer, Copying::Blocking) }
    }

    /// Fills memory in stream order.
    ///
    /// # Safety
    /// The box stays allocated, and free of conflicting use, until the fill is done.
    pub unsafe fn fill_raw(&self, fill: &Fill) -> Result<()> {
        let runtime = self.device().runtime();
        runtime.check()?;
        let Some(to) = fill.end(runtime)? else { return Ok(()) };
        // SAFETY: promised by the caller.
        unsafe { self.submit(Op::Fill(&to, fill.extent, fill.pattern)) }.map(drop)
    }

    /// Stores `value` at `address` once earlier work has finished and its writes are visible.
    ///
    /// # Safety
    /// The word stays allocated until then, and no Rust reference to it exists.
    pub unsafe fn write_value(&self, address: usize, value: Word) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.access_word(WordAccess { address, value, wait: None }) }
    }

    /// Holds later work back until the word at `address`, ANDed with `mask`, meets `condition`.
    ///
    /// # Safety
    /// The word stays allocated until then.
    pub unsafe fn wait_value(
        &self,
        address: usize,
        condition: Condition,
        value: Word,
        mask: u64,
    ) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.access_word(WordAccess { address, value, wait: Some((condition, mask)) }) }
    }

    /// Does what [`Self::write_value`] or [`Self::wait_value`] does.
    ///
    /// # Safety
    /// As for those.
    pub unsafe fn access_word(&self, access: WordAccess) -> Result<()> {
        // SAFETY: promised by the caller.
        unsafe { self.submit(access.as_op(&access.end(self.device().runtime())?)) }.map(drop)
    }

    /// Makes `event` stand for the work submitted to this stream so far.
    #[inline]
    pub fn record(&self, event: &Event) -> Result<()> {
        self.submit_harmless(Op::Record(event)).map(drop)
    }

    /// A new event, without timing, that stands for the work submitted so far.
    pub fn event(&self) -> Result<Event> {
        let event = Event::default();
        self.record(&event).map(|()| event)
    }

    /// A new event that also records when this stream reaches it.
    pub fn timed_event(&self) -> Result<Event> {
        let event = Event::new(EventOptions { timing: true, blocking: false });
        self.record(&event).map(|()| event)
    }

    /// Makes later work of this stream wait for `event`, which may be of another device. The host
    /// does not wait.
    #[inline]
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        event.record()?.map_or(Ok(()), |record| self.submit_harmless(Op::Wait(&record)).map(drop))
    }

    /// Calls `function` on another thread once earlier work has finished, and holds later work back
    /// until it returns. If a GPU has faulted by then, it is called with that error.
    ///
    /// The function must not wait for this stream's later work. Nor should it wait for other
    /// streams of the device, which may share a hardware queue that it is holding up.
    pub fn run_on_host(&self, function: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.submit_harmless(Op::Host(Box::new(function))).map(drop)
    }

    /// Frees the whole allocation that holds `address`, if it is of one of `kinds`, once this
    /// stream's earlier work has finished. The host does not wait, and lookups miss it from now on.
    ///
    /// Work of other streams that uses it must come before that. It need not be from a pool.
    #[inline]
    pub fn free_raw(&self, address: usize, kinds: &[Kind]) -> Result<()> {
        self.submit_harmless(Op::Free(address, kinds)).map(drop)
    }

    /// Moves the managed pages that hold `size` bytes at `address` to `target`, in stream order.
    /// The host does not wait. Where memory cannot migrate, this does nothing.
    pub fn prefetch_raw(&self, address: usize, size: usize, target: Location) -> Result<()> {
        self.submit_harmless(Op::Prefetch(address, size, target)).map(drop)
    }

    /// For the ops that read and write no memory by address.
    #[inline(always)]
    fn submit_harmless(&self, op: Op<'_>) -> Result<Outcome> {
        // SAFETY: `submit` demands nothing of these.
        unsafe { self.submit(op) }
    }

    /// # Safety
    /// As for [`Self::copy_raw`].
    #[inline]
    unsafe fn transfer(&self, transfer: &Transfer, copying: Copying) -> Result<()> {
        let runtime = self.device().runtime();
        runtime.check()?;
        let Some([to, from]) = &transfer.ends(runtime)? else { return Ok(()) };
        // SAFETY: promised by the caller.
        unsafe { self.submit(Op::Copy([to, from], transfer.extent, copying)) }.map(drop)
    }
}

impl Pool {
    /// Allocates `size` bytes, uninitialised, for the later work of `stream` and whatever waits for
    /// that. They last until [`Stream::free_raw`] or [`Runtime::free`](crate::Runtime::free).
    ///
    /// A capturing stream gets a node that [allocates](crate::graph::Graph::allocate) instead.
    #[inline]
    pub fn allocate(&self, stream: &Stream, size: usize) -> Result<Arc<MemoryObject>> {
        match stream.submit_harmless(Op::Allocate(self, size))? {
            Outcome::Allocated(object) => Ok(object),
            other => unreachable!("an allocation has come to {other:?}"),
        }
    }
}

impl Executable {
    /// Does now the work that its first launch on `stream` would do: building packets, and writing
    /// arguments where the GPU reads them.
    pub fn upload(&self, stream: &Stream) -> Result<()> {
        stream.device().runtime().check()?;
        self.upload_for(stream.trunk())
    }
}

impl Runtime {
    /// Launches one grid on each of several devices, or just one. Its workgroups can synchronise
    /// with each other, and with those of the other grids. None starts unless all are valid.
    ///
    /// # Safety
    /// As for [`Stream::launch_raw`], for each grid.
    pub unsafe fn launch_cooperative_raw(&self, grids: &[CooperativeGrid<'_>]) -> Result<()> {
        let device_of = |at: usize| grids[at].stream.device();
        if (0..grids.len()).any(|at| (0..at).any(|earlier| device_of(earlier) == device_of(at))) {
            return Err(Error::InvalidValue("two grids of a cooperative launch share a device"));
        }
        for grid in grids {
            grid.stream.runner().check_launch(&grid.launch(LaunchMode::Cooperative))?;
            check_resident(&grid.launch(LaunchMode::Cooperative))?;
        }
        match grids {
            [] => Ok(()),
            // SAFETY: promised by the caller.
            [grid] => unsafe {
                grid.stream.submit(Op::Launch(grid.launch(LaunchMode::Cooperative))).map(drop)
            },
            // SAFETY: as above.
            _ => unsafe { self.launch_together(grids) },
        }
    }

    /// # Safety
    /// As for [`Self::launch_cooperative_raw`]; and the grids have been checked.
    unsafe fn launch_together(&self, grids: &[CooperativeGrid<'_>]) -> Result<()> {
        let waits = self.settings().serialize_kernels;
        let wait_if = |wanted: bool| {
            grids.iter().filter(|_| wanted).try_for_each(|grid| grid.stream.synchronize())
        };
        grids.iter().try_for_each(|grid| grid.stream.check_uncaptured())?;
        wait_if(waits.before)?;
        let items = |grid: &CooperativeGrid| grid.launch(LaunchMode::Cooperative).items();
        let mut place = GridPlace {
            index: 0,
            count: grids.len() as u32,
            items_before: 0,
            items_of_all: grids.iter().map(items).sum(),
            counter: shared_counter(grids[0].stream.device())?,
        };
        for grid in grids {
            // SAFETY: promised by the caller.
            unsafe { grid.stream.submit(Op::Launch(grid.launch(LaunchMode::Among(&place))))? };
            place.index += 1;
            place.items_before += items(grid);
        }
        wait_if(waits.after)
    }
}

impl CooperativeGrid<'_> {
    fn launch<'a>(&'a self, mode: LaunchMode<'a>) -> Launch<'a> {
        Launch { kernel: self.kernel, config: &self.config, arguments: self.arguments, mode }
    }
}

/// A zeroed counter that the GPUs of one launch update atomically.
fn shared_counter(device: Device) -> Result<Arc<MemoryObject>> {
    let memory = device.runtime().memory();
    let counter = memory.allocate_host(device.index(), size_of::<u64>(), HostMemory::COHERENT)?;
    // SAFETY: the allocation is new, aligned and mapped for the CPU.
    unsafe { (counter.address() as *mut u64).write(0) };
    Ok(Arc::new(counter))
}
