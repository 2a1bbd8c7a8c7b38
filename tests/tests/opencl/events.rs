//! The order of commands, callbacks and profiling.

use std::sync::mpsc::{Sender, channel};

use opencl_sys::*;

use crate::support::{Gpu, ask, cl, machine, make};

fn status(event: usize) -> i32 {
    ask!(i32, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))
}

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

extern "C" fn report(_: usize, status: i32, to: &Sender<i32>) {
    to.send(status).unwrap();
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

        let (sender, reports) = channel();
        cl!(clSetEventCallback(
            last,
            CL_COMPLETE,
            report as *const () as usize,
            &*Box::leak(Box::new(sender))
        ));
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
