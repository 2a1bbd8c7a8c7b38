//! The process's list of mappings, in which UCX and others know GPU memory by its file.

use std::fs;

use sim_gpu::AddressSpace;
use sim_machine::sysfs::Entry;

use super::enter;
use crate::driver::Driver;
use crate::files::Node;

pub(super) const PATH: &str = "/proc/self/maps";

/// The list, with the first GPU's render node in place of the file behind the driver's memory.
pub(super) fn as_with_a_real_driver(driver: &Driver) -> Option<Node> {
    let own = format!("/memfd:{} (deleted)\n", AddressSpace::BACKING_NAME);
    let shown = format!("/dev/dri/renderD{}\n", driver.device.gpus().first()?.render_minor);
    let list = enter(|| Ok(fs::read(PATH)?)).ok()?;
    let rename = |line: &'_ [u8]| match line.strip_suffix(own.as_bytes()) {
        Some(start) => [start, shown.as_bytes()].concat(),
        None => line.into(),
    };
    let lines = list.split_inclusive(|&byte| byte == b'\n');
    Some(Node { path: PATH.into(), entry: Entry::File(lines.flat_map(rename).collect()) })
}
