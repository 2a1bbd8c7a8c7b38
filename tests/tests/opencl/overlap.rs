//! Calls that return before their commands have run, and commands that run side by side.
//!
//! A kernel here waits for a flag that only a later step sets, so a call that waited would hang.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use opencl_sys::*;

use crate::support::{Gpu, cl, machine, make, raw, status};

const AWAIT: &str =
    "while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_all_svm_devices));";
const RAISE: &str =
    "atomic_store_explicit(flag, 1, memory_order_release, memory_scope_all_svm_devices);";

fn new_flag(gpu: &Gpu) -> &'static AtomicI32 {
    let flags = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
    // SAFETY: the memory is aligned, shared with the host, and never freed.
    let flag = unsafe { &*(raw!(clSVMAlloc(gpu.context, flags, 4, 0)) as *const AtomicI32) };
    flag.store(0, SeqCst);
    flag
}

/// A kernel of one work-item, with its arguments set.
fn kernel(gpu: &Gpu, body: &str, flag: &AtomicI32, out: usize) -> usize {
    let source = format!("kernel void k(global atomic_int* flag, global int* out) {{ {body} }}");
    let kernel = gpu.kernel(&source, "-cl-std=CL2.0");
    cl!(clSetKernelArgSVMPointer(kernel, 0, flag));
    cl!(clSetKernelArg(kernel, 1, 8, &out));
    kernel
}

#[test]
fn reads_and_writes_of_ordinary_memory_return_at_once_and_keep_their_order() {
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        for count in [1, 1 << 19] {
            let (flag, out, sevens) = (new_flag(&gpu), gpu.buffer(&vec![0; count]), vec![7; count]);
            let (mut seen, mut read) = (vec![-1; count], 0usize);
            cl!(clEnqueueTask(gpu.queue, kernel(&gpu, &format!("{AWAIT} *out = 5;"), flag, out)));
            cl!(clEnqueueReadBuffer(
                gpu.queue,
                out,
                CL_FALSE,
                0,
                4 * count,
                &mut seen[..],
                0,
                0,
                &mut read
            ));
            cl!(clEnqueueWriteBuffer(gpu.queue, out, CL_FALSE, 0, 4 * count, &sevens[..]));
            cl!(clEnqueueTask(gpu.queue, kernel(&gpu, "*out += 1;", flag, out)));
            assert!(status(read) > CL_COMPLETE);
            flag.store(1, SeqCst);
            cl!(clWaitForEvents(1, &read));
            assert_eq!((seen[0], seen.iter().sum()), (5, 5));
            assert_eq!(gpu.read(out), [8]);
        }
    });
}

#[test]
fn a_kernel_that_prints_returns_at_once_and_has_printed_when_it_is_complete() {
    let outcome = machine("mi210").run(|| {
        let gpu = Gpu::open();
        let (flag, body) = (new_flag(&gpu), format!(r#"{AWAIT} printf("second\n");"#));
        cl!(clEnqueueTask(gpu.queue, kernel(&gpu, &body, flag, 0)));
        println!("first");
        flag.store(1, SeqCst);
        cl!(clFinish(gpu.queue));
        println!("third");
    });
    assert!(outcome.stdout.contains("first\nsecond\nthird\n"), "{outcome}");
}

#[test]
fn commands_out_of_order_overlap_up_to_a_barrier() {
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let any_order = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let gpu = Gpu {
            queue: make!(clCreateCommandQueue(gpu.context, gpu.devices[0], any_order)),
            ..gpu
        };
        let (first, second, out) = (new_flag(&gpu), new_flag(&gpu), gpu.buffer(&[0; 2]));
        let (mut waiter, mut raiser, mut last) = (0usize, 0usize, 0usize);
        cl!(clEnqueueTask(gpu.queue, kernel(&gpu, &format!("{AWAIT} out[0] = 3;"), second, out)));
        cl!(clEnqueueTask(gpu.queue, kernel(&gpu, AWAIT, first, out), 0, 0, &mut waiter));
        cl!(clEnqueueTask(gpu.queue, kernel(&gpu, RAISE, first, out), 0, 0, &mut raiser));
        cl!(clWaitForEvents(2, &[waiter, raiser]));
        cl!(clEnqueueBarrierWithWaitList(gpu.queue));
        cl!(clEnqueueTask(
            gpu.queue,
            kernel(&gpu, "out[1] = 2 * out[0];", first, out),
            0,
            0,
            &mut last
        ));
        assert!(status(last) > CL_COMPLETE);
        second.store(1, SeqCst);
        cl!(clFinish(gpu.queue));
        assert_eq!(gpu.read(out), [3, 6]);
    });
}

#[test]
fn a_queue_that_is_put_in_order_keeps_it() {
    machine("mi210").run(|| {
        let (gpu, any_order, mut before) =
            (Gpu::open(), CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0u64);
        let gpu = Gpu {
            queue: make!(clCreateCommandQueue(gpu.context, gpu.devices[0], any_order)),
            ..gpu
        };
        cl!(clSetCommandQueueProperty(gpu.queue, any_order, CL_FALSE, &mut before));
        assert_eq!(before, any_order);
        let (flag, out) = (new_flag(&gpu), gpu.buffer(&[0]));
        cl!(clEnqueueTask(gpu.queue, kernel(&gpu, &format!("{AWAIT} *out += 3;"), flag, out)));
        cl!(clEnqueueTask(gpu.queue, kernel(&gpu, "*out *= 2;", flag, out)));
        // Time for the second to run, if it were not held behind the first.
        std::thread::sleep(std::time::Duration::from_millis(100));
        flag.store(1, SeqCst);
        assert_eq!(gpu.read(out), [6]);
    });
}
