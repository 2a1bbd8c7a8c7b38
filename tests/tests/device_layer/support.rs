//! What the tests of the device layer share.

use std::sync::{OnceLock, mpsc};

use rocdev::{Device, Kernel, LaunchConfig, Runtime, Stream};
pub use rocdev_tests::described;
use rocdev_tests::{Outcome, Run, code_object};
use serde_json::Value;

pub const ONE: LaunchConfig = LaunchConfig::new(1, 1);
pub const MIB: usize = 1 << 20;

pub fn runtime() -> &'static Runtime {
    Runtime::get().unwrap()
}

pub fn gpu(index: usize) -> Device {
    runtime().device(index).unwrap()
}

/// `kernels.hip`, compiled.
pub fn code() -> &'static [u8] {
    static CODE: OnceLock<Vec<u8>> = OnceLock::new();
    CODE.get_or_init(|| code_object(include_str!("kernels.hip"), &[]))
}

pub fn kernel(device: Device, name: &str) -> Kernel {
    device.load_module(code()).unwrap().kernel(name).unwrap()
}

/// One MI210, with these keys for the machine.
pub fn mi210_with(keys: &str) -> Run {
    described(&format!("{keys}\n[[cpu]]\n[[gpu]]\nmodel = 'mi210'"))
}

/// Holds `stream` up until the result is dropped.
#[must_use]
pub fn hold(stream: &Stream) -> mpsc::Sender<()> {
    let (gate, opened) = mpsc::channel();
    stream.run_on_host(move |_| assert!(opened.recv().is_err())).unwrap();
    gate
}

pub fn launch_nothing(stream: &Stream, nothing: &Kernel) {
    // SAFETY: the kernel does nothing.
    unsafe { stream.launch(nothing, &ONE, ()) }.unwrap();
}

pub fn packets<'a>(outcome: &'a Outcome, key: &str, value: &str) -> Vec<&'a Value> {
    outcome.packets.iter().filter(|packet| packet[key] == value).collect()
}

/// The hardware queues that ran `kernel`, in order of first use.
pub fn queues_of(outcome: &Outcome, kernel: &str) -> Vec<u64> {
    let mut queues = Vec::new();
    for packet in packets(outcome, "kernel", kernel) {
        let queue = packet["queue"].as_u64().unwrap();
        if !queues.contains(&queue) {
            queues.push(queue);
        }
    }
    queues
}

/// Bytes in which no short stretch repeats soon.
pub fn pattern(size: usize, seed: usize) -> Vec<u8> {
    (0..size).map(|at| (at * 31 + (at >> 8) + (at >> 16) + seed) as u8).collect()
}
