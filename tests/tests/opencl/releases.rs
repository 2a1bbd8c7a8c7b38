//! Memory goes when the commands that use it have finished: no sooner, and no later.

use std::fs;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::thread;

use opencl_sys::*;
use rocdev_tests::needs_simulator;

use crate::support::{Gpu, ask, cl, machine, make, raw, small_pair};

/// A kernel that runs until it is told to end, and then writes 7 to its second argument.
struct Spinner {
    kernel: usize,
    flag: &'static AtomicI32,
}

impl Spinner {
    fn new(gpu: &Gpu) -> Self {
        let source = "kernel void k(global atomic_int* flag, global int* out) {
            while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_all_svm_devices))
                __builtin_amdgcn_s_sleep(64);
            if (out) *out = 7;
        }";
        let (kernel, flags) = (gpu.kernel(source, "-cl-std=CL2.0"), CL_MEM_SVM_FINE_GRAIN_BUFFER);
        let address = raw!(clSVMAlloc(gpu.context, flags | CL_MEM_SVM_ATOMICS, 4));
        cl!(clSetKernelArgSVMPointer(kernel, 0, address));
        cl!(clSetKernelArg(kernel, 1, 8, &0usize));
        // SAFETY: the allocation is aligned, mapped for the host, and never freed.
        Self { kernel, flag: unsafe { AtomicI32::from_ptr(address as *mut i32) } }
    }

    fn start(&self, queue: usize, buffer: usize) {
        self.flag.store(0, SeqCst);
        cl!(clSetKernelArg(self.kernel, 1, 8, &buffer));
        self.launch(queue);
    }

    fn launch(&self, queue: usize) {
        cl!(clEnqueueNDRangeKernel(queue, self.kernel, 1, 0, &1usize));
    }

    fn end(&self) {
        self.flag.store(1, SeqCst);
    }
}

static DESTROYED: AtomicUsize = AtomicUsize::new(0);

/// A buffer that counts in `DESTROYED` when it goes.
fn counted(gpu: &Gpu, bytes: usize) -> usize {
    extern "C" fn count(_: usize, _: usize) {
        DESTROYED.fetch_add(1, SeqCst);
    }

    let buffer = make!(clCreateBuffer(gpu.context, 0, bytes, 0));
    cl!(clSetMemObjectDestructorCallback(buffer, count as *const () as usize));
    buffer
}

fn await_destroyed(count: usize) {
    while DESTROYED.load(SeqCst) < count {
        thread::yield_now();
    }
}

fn new_queue(gpu: &Gpu) -> usize {
    make!(clCreateCommandQueue(gpu.context, gpu.devices[0], 0))
}

fn fill(queue: usize, buffer: usize) {
    cl!(clEnqueueFillBuffer(queue, buffer, &1, 4, 0, 4));
}

#[test]
fn a_buffer_does_not_wait_for_commands_that_do_not_use_it() {
    needs_simulator("64 GiB of memory");
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let (spinner, elsewhere) = (Spinner::new(&gpu), new_queue(&gpu));
        spinner.start(elsewhere, 0);
        for round in 1..=100 {
            let buffer = counted(&gpu, 1 << 30);
            fill(gpu.queue, buffer);
            cl!(clFinish(gpu.queue));
            cl!(clReleaseMemObject(buffer));
            assert_eq!(DESTROYED.load(SeqCst), round);
        }

        // Nor for a later command of its own queue, if its last use has an event.
        let (buffer, mut event) = (counted(&gpu, 4), 0usize);
        cl!(clEnqueueFillBuffer(gpu.queue, buffer, &1, 4, 0, 4, 0, 0, &mut event));
        spinner.launch(gpu.queue);
        cl!(clReleaseMemObject(buffer));
        await_destroyed(101);
        spinner.end();
    });
}

#[test]
fn an_allocation_waits_for_the_releases_that_would_make_room() {
    needs_simulator("64 GiB of memory");
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let (spinner, buffer) = (Spinner::new(&gpu), counted(&gpu, 40 << 30));
        spinner.start(gpu.queue, buffer);
        cl!(clReleaseMemObject(buffer));
        thread::spawn(move || {
            thread::sleep(std::time::Duration::from_millis(200));
            spinner.end();
        });
        counted(&gpu, 40 << 30);
        make!(clCreateBuffer(gpu.context, 0, 40usize << 30, 0) => CL_MEM_OBJECT_ALLOCATION_FAILURE);
    });
}

#[test]
fn small_buffers_that_were_released_take_no_room_from_others() {
    small_pair("").env("GPU_DEVICE_ORDINAL", "0").run(|| {
        let gpu = Gpu::open();
        let as_many_as_fit = |bytes: usize| {
            let next = || Some(raw!(clCreateBuffer(gpu.context, 0, bytes))).filter(|it| *it != 0);
            let buffers: Vec<_> = std::iter::from_fn(next).collect();
            // Every eighth last, so that what is kept lies in as many of ROCr's blocks as can be.
            let (last, first) = (0..buffers.len()).partition::<Vec<_>, _>(|at| at % 8 == 0);
            first.into_iter().chain(last).for_each(|at| cl!(clReleaseMemObject(buffers[at])));
            buffers.len()
        };
        let large = as_many_as_fit(4 << 20);
        assert!(large > 50 && as_many_as_fit(256 << 10) >= 16 * large);
        assert_eq!(as_many_as_fit(4 << 20), large);
    });
}

#[test]
fn memory_outlasts_every_queue_that_uses_it() {
    let outcome = machine("mi210").run(|| {
        let gpu = Gpu::open();
        let (spinner, other) = (Spinner::new(&gpu), new_queue(&gpu));
        // Through a sub-buffer, by a launch whose arguments were set before the last wait.
        let whole = counted(&gpu, 4 << 20);
        let part = make!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &[0usize, 4]));
        spinner.start(other, part);
        spinner.end();
        cl!(clFinish(other));
        spinner.flag.store(0, SeqCst);
        spinner.launch(other);
        fill(gpu.queue, part);
        cl!(clFinish(gpu.queue));
        [whole, part].into_iter().for_each(|it| cl!(clReleaseMemObject(it)));

        // Freeing this too soon would fault the kernel.
        let shared = raw!(clSVMAlloc(gpu.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4 << 20));
        cl!(clSetKernelArgSVMPointer(spinner.kernel, 1, shared + 4096));
        spinner.launch(gpu.queue);
        raw!(clSVMFree(gpu.context, shared));
        cl!(clReleaseCommandQueue(other));
        assert_eq!(DESTROYED.load(SeqCst), 0);
        spinner.end();
        cl!(clFinish(gpu.queue));
        await_destroyed(1);
    });
    assert_eq!(outcome.stderr, "");
}

#[test]
fn many_waiting_releases_share_one_marker_and_one_thread() {
    let barriers_for = |count: usize| {
        let outcome = machine("mi210").run(|| {
            let threads = || fs::read_dir("/proc/self/task").unwrap().count();
            let gpu = Gpu::open();
            let spinner = Spinner::new(&gpu);
            let buffers: Vec<_> = (0..count).map(|_| counted(&gpu, 4)).collect();
            buffers.iter().for_each(|&buffer| spinner.start(gpu.queue, buffer));
            let before = threads();
            buffers.iter().for_each(|&buffer| cl!(clReleaseMemObject(buffer)));
            assert!(threads() <= before + 2 && DESTROYED.load(SeqCst) == 0);
            spinner.end();
            await_destroyed(count);
        });
        outcome.stat("barrier_packets")
    };
    assert_eq!(barriers_for(10), barriers_for(300));
}

#[test]
fn many_mappings_of_one_buffer_end_in_any_order() {
    const COUNT: usize = 20_000;
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let buffer = make!(clCreateBuffer(gpu.context, CL_MEM_ALLOC_HOST_PTR, COUNT, 0));
        let map = |at| make!(clEnqueueMapBuffer(gpu.queue, buffer, 0, 0, at / 2, 1, 0, 0, 0));
        let pointers: Vec<_> = (0..COUNT).map(map).collect();
        for (left, &pointer) in pointers.iter().enumerate().rev() {
            cl!(clEnqueueUnmapMemObject(gpu.queue, buffer, pointer));
            assert_eq!(ask!(u32, clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT)), left as u32);
        }
        cl!(clEnqueueUnmapMemObject(gpu.queue, buffer, pointers[0]) => CL_INVALID_VALUE);
    });
}
