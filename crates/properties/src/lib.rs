//! Device properties: what each GPU is, and how far it is from every other GPU and CPU node.
//!
//! [`Topology::discover`] asks ROCr once. Everything derived from its answers (hops, the nearest
//! CPU, the node for a NUMA policy, visible devices, occupancy, each front end's limits) is a pure
//! function that needs no device to test. Nothing here allocates GPU memory or submits work.

#![deny(unsafe_code)]

mod architecture;
mod device;
mod limits;
mod link;
mod numa;
mod occupancy;
mod topology;
mod visible;

pub use architecture::Architecture;
pub use device::{PciAddress, Properties};
pub use limits::{FrontEnd, ImageLimits, Limits};
pub use link::{Link, Route};
pub use numa::NumaPolicy;
pub use occupancy::KernelResources;
pub use topology::{CpuNode, Gpu, Options, Topology};
pub use visible::select as select_devices;
