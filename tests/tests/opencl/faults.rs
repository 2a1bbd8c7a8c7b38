//! What a program sees when its kernel faults.

use std::ffi::{CStr, c_char};
use std::sync::mpsc::{Sender, channel};
use std::thread;

use opencl_sys::*;

use crate::support::{Gpu, ask, cl, machine, make, reports_of, status};

const FAILED: i32 = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

extern "C" fn notify(text: *const c_char, _: usize, _: usize, to: &Sender<String>) {
    // SAFETY: the driver passes a C string.
    to.send(unsafe { CStr::from_ptr(text) }.to_string_lossy().into()).unwrap();
}

#[test]
fn a_fault_wakes_every_waiter_with_an_error() {
    for (action, cause) in
        [("*(global int*)4096 = 1", "illegal memory access"), ("__builtin_trap()", "trapped")]
    {
        // The kernel waits for a word, so that everything below is in flight when it faults.
        let source =
            format!("kernel void k(volatile global int* go) {{ while (!*go); {action}; }}");
        let outcome = machine("mi210").run(|| {
            let gpu = Gpu::open();
            let (sender, messages) = channel::<String>();
            let (notify, sender) = (notify as *const () as usize, &*Box::leak(Box::new(sender)));
            let [released, _kept] =
                [(); 2].map(|()| make!(clCreateContextFromType(0, CL_DEVICE_TYPE_GPU, notify, sender)));
            cl!(clReleaseContext(released));
            let (kernel, buffer) = (gpu.kernel(&source, ""), gpu.buffer(&[0]));
            let other = make!(clCreateCommandQueue(gpu.context, gpu.devices[0], 0));
            let go = make!(clCreateBuffer(gpu.context, CL_MEM_ALLOC_HOST_PTR, 4, 0));
            let [mut done, mut faulting, mut following, mut held] = [0usize; 4];
            cl!(clEnqueueFillBuffer(gpu.queue, go, &0, 4, 0, 4, 0, 0, &mut done));
            let word = make!(clEnqueueMapBuffer(gpu.queue, go, CL_TRUE, CL_MAP_WRITE, 0, 4, 0, 0, 0));
            cl!(clWaitForEvents(1, &done));

            cl!(clSetKernelArg(kernel, 0, 8, &go));
            cl!(clEnqueueTask(gpu.queue, kernel, 0, 0, &mut faulting));
            cl!(clEnqueueFillBuffer(other, buffer, &1, 4, 0, 4, 1, &faulting, &mut following));
            let gate = make!(clCreateUserEvent(gpu.context));
            cl!(clEnqueueFillBuffer(other, buffer, &2, 4, 0, 4, 1, &gate, &mut held));
            let reports = [faulting, following, held].map(reports_of);
            thread::scope(|scope| {
                scope.spawn(|| cl!(clFinish(gpu.queue) => CL_OUT_OF_RESOURCES));
                scope.spawn(|| cl!(clWaitForEvents(1, &following) => FAILED));
                scope.spawn(|| cl!(clWaitForEvents(1, &held) => FAILED));
                scope.spawn(|| {
                    cl!(clEnqueueReadBuffer(gpu.queue, buffer, CL_TRUE, 0, 4, &mut 0) => CL_OUT_OF_RESOURCES);
                });
                assert_eq!(status(faulting), CL_SUBMITTED);
                // SAFETY: the word is mapped.
                unsafe { (word as *mut i32).write_volatile(1) };
                cl!(clWaitForEvents(1, &faulting) => FAILED);
                cl!(clSetUserEventStatus(gate, CL_COMPLETE));
            });
            assert_eq!(reports.map(|it| it.recv()), [Ok(CL_OUT_OF_RESOURCES); 3]);
            assert_eq!([faulting, following, held].map(status), [CL_OUT_OF_RESOURCES; 3]);
            assert!(messages.recv().unwrap().contains(cause));
            assert_eq!(status(done), CL_COMPLETE);
            cl!(clWaitForEvents(1, &done));

            assert_eq!(ask!(u32, clGetDeviceInfo(gpu.devices[0], CL_DEVICE_AVAILABLE)), CL_FALSE);
            cl!(clEnqueueTask(other, kernel) => CL_OUT_OF_RESOURCES);
            make!(clCreateBuffer(gpu.context, 0, 4, 0) => CL_OUT_OF_RESOURCES);
            [go, buffer].into_iter().for_each(|memory| cl!(clReleaseMemObject(memory)));
            [gpu.queue, other].into_iter().for_each(|queue| cl!(clReleaseCommandQueue(queue)));
            cl!(clReleaseKernel(kernel));
            cl!(clReleaseContext(gpu.context));
            assert!(messages.try_recv().is_err());
        });
        assert!(outcome.stderr.contains(cause), "{outcome}");
    }
}
