//! Names kernels, and places within them.

use std::collections::BTreeMap;
use std::sync::Arc;

use cpp_demangle::Symbol;
use sim_gpu::{Bus, KernelSymbol};
use sim_isa::Dispatch;

use super::source;

#[derive(Default)]
pub(crate) struct Kernel {
    /// The address of its descriptor.
    pub object: u64,
    /// Demangled.
    pub name: String,
    /// Its code object, if that has line numbers, and where it is loaded.
    image: Option<(Arc<[u8]>, u64)>,
}

#[derive(Default)]
pub(crate) struct Kernels {
    by_object: BTreeMap<u64, Arc<Kernel>>,
    /// The code objects with line numbers, which ROCr leaves out of GPU memory. Each is under the
    /// address that it is loaded at, and after the executable that it belongs to.
    images: BTreeMap<u64, (u64, Arc<[u8]>)>,
}

pub(crate) fn demangle(name: &str) -> String {
    // Without the prefix, a kernel called `f` would be read as the type `float`.
    let symbol = name.starts_with("_Z").then(|| Symbol::new(name).ok()).flatten();
    symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.into())
}

impl Kernels {
    pub fn add_image(&mut self, executable: u64, load_address: u64, image: &[u8]) {
        if source::has_line_numbers(image) {
            self.images.insert(load_address, (executable, image.into()));
        }
    }

    pub fn remove_images(&mut self, executable: u64) {
        self.images.retain(|_, (owner, _)| *owner != executable);
    }

    /// New code may lie where other code was.
    pub fn forget_addresses(&mut self) {
        self.by_object.clear();
    }

    pub fn find(&mut self, bus: &mut Bus<'_>, object: u64) -> Arc<Kernel> {
        let look_up = || {
            let Some(KernelSymbol { name, load_address }) = KernelSymbol::find(bus, object) else {
                return Kernel { object, name: format!("the kernel at {object:#x}"), image: None };
            };
            let image = self.images.get(&load_address).map(|(_, it)| (it.clone(), load_address));
            Kernel { object, name: demangle(&name), image }
        };
        self.by_object.entry(object).or_insert_with(|| Arc::new({ look_up }())).clone()
    }
}

/// One instruction, as one lane executed it.
pub(crate) struct Site<'a> {
    pub kernel: &'a Kernel,
    pub dispatch: &'a Dispatch,
    pub gpu: usize,
    pub workgroup: [u32; 3],
    pub wave: u32,
    /// `None` for a scalar instruction, which acts for the whole wave.
    pub lane: Option<u32>,
    pub pc: u64,
}

impl Site<'_> {
    pub fn describe(&self) -> String {
        let Self { gpu, workgroup: [x, y, z], wave, .. } = self;
        let (thread, place) = (self.thread(), self.place());
        let lane = self.lane.map_or("all lanes".into(), |lane| format!("lane {lane}"));
        format!(
            "{place}\nby thread {thread} in workgroup ({x},{y},{z}): wave {wave}, {lane}, GPU {gpu}"
        )
    }

    fn thread(&self) -> String {
        let Dispatch { grid_size, workgroup_size, .. } = self.dispatch;
        // The last workgroup of a dimension may be partial.
        let [width, height] = [0, 1].map(|axis| {
            let whole = u32::from(workgroup_size[axis]);
            (grid_size[axis] - self.workgroup[axis] * whole).min(whole)
        });
        let item = self.wave * self.dispatch.kernel.width().lanes() as u32 + self.lane.unwrap_or(0);
        format!("({},{},{})", item % width, item / width % height, item / width / height)
    }

    /// The instruction's function and line, then those that it is inlined in, up to the kernel.
    fn place(&self) -> String {
        let (name, entry) = (&self.kernel.name, self.dispatch.kernel.entry);
        let frames = self.kernel.image.as_ref().and_then(|(image, load_address)| {
            source::frames(image, self.pc.wrapping_sub(*load_address))
        });
        let Some(frames) = frames.filter(|frames| !frames.is_empty()) else {
            // Functions that the kernel calls may lie before it.
            let sign = if self.pc < entry { '-' } else { '+' };
            return format!("at {name}{sign}{:#x}", self.pc.abs_diff(entry));
        };
        let lines = Vec::from_iter(frames.iter().map(ToString::to_string));
        let is_in_kernel = frames.last().is_some_and(|frame| frame.function == *name);
        let caller = if is_in_kernel { String::new() } else { format!("\ncalled from {name}") };
        format!("at {}{caller}", lines.join("\ninlined in "))
    }
}
