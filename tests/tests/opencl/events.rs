//! The order of commands, callbacks and profiling.

use opencl_sys::*;
use rocdev_tests::{compile, workspace};

use crate::support::{Gpu, ask, cl, machine, make, raw, reports_of, status};

/// Enqueues setting the first element, and gives the event.
fn set(queue: usize, buffer: usize, value: i32, after: Option<usize>) -> usize {
    let mut event = 0usize;
    match after {
        Some(wait) => {
            cl!(clEnqueueFillBuffer(queue, buffer, &value, 4, 0, 4, 1, &wait, &mut event))
        }
        None => cl!(clEnqueueFillBuffer(queue, buffer, &value, 4, 0, 4, 0, 0, &mut event)),
    }
    event
}

#[test]
fn a_user_event_holds_back_only_what_depends_on_it() {
    // With one hardware queue, a wait on the GPU would hold everything back.
    machine("mi210").env("GPU_MAX_HW_QUEUES", "1").run(|| {
        let gpu = Gpu::open();
        let [in_order, any_order] = [0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE]
            .map(|flags| make!(clCreateCommandQueue(gpu.context, gpu.devices[0], flags)));
        let (gate, [a, b]) =
            (make!(clCreateUserEvent(gpu.context)), [(); 2].map(|()| gpu.buffer(&[0])));
        set(in_order, a, 1, Some(gate));
        let second = set(in_order, a, 2, None);
        set(any_order, b, 3, Some(second));
        cl!(clWaitForEvents(1, &set(any_order, b, 4, None)));
        cl!(clEnqueueBarrierWithWaitList(any_order));
        let last = set(any_order, b, 5, None);
        assert_eq!(
            (gpu.read(a), gpu.read(b), status(second), status(last)),
            ([0], [4], CL_QUEUED, CL_QUEUED)
        );

        let reports = reports_of(last);
        assert!(reports.try_recv().is_err());
        cl!(clSetUserEventStatus(gate, CL_COMPLETE));
        cl!(clSetUserEventStatus(gate, CL_COMPLETE) => CL_INVALID_OPERATION);
        assert_eq!(reports.recv(), Ok(CL_COMPLETE));
        assert_eq!((gpu.read(a), gpu.read(b)), ([2], [5]));

        let failing = make!(clCreateUserEvent(gpu.context));
        let abandoned = set(in_order, a, 6, Some(failing));
        cl!(clSetUserEventStatus(failing, -7));
        cl!(clWaitForEvents(1, &abandoned) => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        cl!(clFinish(in_order));
        assert!(status(abandoned) < 0 && gpu.read(a) == [2]);
    });
}

/// The unit tests of the driver's backlog count the steps that this takes.
#[test]
fn each_of_many_user_events_frees_what_waits_for_it_alone() {
    const COUNT: usize = 10_000;
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let held = |queue| {
            let (gate, mut marker) = (make!(clCreateUserEvent(gpu.context)), 0usize);
            cl!(clEnqueueMarkerWithWaitList(queue, 1, &gate, &mut marker));
            (gate, marker)
        };
        let queued = |all: &[(_, usize)]| all.iter().filter(|it| status(it.1) == CL_QUEUED).count();
        let open = |&(gate, _): &(usize, _)| cl!(clSetUserEventStatus(gate, CL_COMPLETE));
        for (flags, left) in [(0, COUNT), (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1)] {
            let queue = make!(clCreateCommandQueue(gpu.context, gpu.devices[0], flags));
            let commands: Vec<_> = (0..COUNT).map(|_| held(queue)).collect();
            commands[1..].iter().rev().for_each(open);
            assert_eq!(queued(&commands), left);
            open(&commands[0]);
            assert_eq!(queued(&commands), 0);
            cl!(clFinish(queue));
        }
    });
}

#[test]
fn time_stamps_are_in_order_and_only_of_a_profiled_queue() {
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let (buffer, mut before) = (gpu.buffer(&[0]), 0u64);
        let queue = make!(clCreateCommandQueue(gpu.context, gpu.devices[0], CL_QUEUE_PROFILING_ENABLE));
        cl!(clGetHostTimer(gpu.devices[0], &mut before));
        let events = [queue, gpu.queue].map(|queue| set(queue, buffer, 1, None));
        cl!(clWaitForEvents(2, &events));
        let names = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_END;
        let times = Vec::from_iter(names.map(|name| ask!(u64, clGetEventProfilingInfo(events[0], name))));
        assert!(before <= times[0] && times.is_sorted() && times[0] < times[3], "{times:?}");
        cl!(clGetEventProfilingInfo(events[1], CL_PROFILING_COMMAND_END) => CL_PROFILING_INFO_NOT_AVAILABLE);
    });
}

#[test]
fn a_library_constructor_can_wait_for_the_drivers_threads() {
    extern "C" fn wait_for_a_callback() {
        extern "C" fn keep() {}
        let gpu = Gpu::open();
        let pointer = raw!(clSVMAlloc(gpu.context, 0, 4, 0));
        cl!(clEnqueueSVMFree(gpu.queue, 1, &pointer, keep as *const () as usize));
        cl!(clFinish(gpu.queue));
    }
    let source = workspace().join("tests/tests/opencl/constructor.c");
    let library = compile(&source, &["-shared", "-fPIC", "-Wl,--as-needed"]).unwrap();
    machine("mi210").run(|| {
        // SAFETY: no other thread is running, and the constructor calls just that function.
        unsafe {
            std::env::set_var("CALLBACK", (wait_for_a_callback as *const () as usize).to_string());
            libloading::Library::new(&library).unwrap();
        }
    });
}
