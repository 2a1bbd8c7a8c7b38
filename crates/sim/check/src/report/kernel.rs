//! Names kernels, and places within them.

use std::collections::BTreeMap;
use std::sync::Arc;

use cpp_demangle::Symbol;
use sim_gpu::{Bus, KernelSymbol};
use sim_isa::Dispatch;

use super::{Frame, Text, source};

#[derive(Default)]
pub(crate) struct Kernel {
    /// The address of its descriptor.
    pub object: u64,
    /// Demangled.
    pub name: String,
    /// ROCr's own have none.
    pub has_symbol: bool,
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
    printable(&symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.into()))
}

/// A name from the program must not steer a terminal, nor start a line.
pub(super) fn printable(name: &str) -> String {
    name.chars()
        .map(|it| if it.is_control() { it.escape_default().to_string() } else { it.into() })
        .collect()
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
                return Kernel {
                    object,
                    name: format!("the kernel at {object:#x}"),
                    has_symbol: false,
                    image: None,
                };
            };
            let image = self.images.get(&load_address).map(|(_, it)| (it.clone(), load_address));
            Kernel { object, name: demangle(&name), has_symbol: true, image }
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
    pub fn describe(&self) -> Text {
        let Self { gpu, workgroup: [x, y, z], wave, .. } = self;
        let lane = self.lane.map_or("all lanes".into(), |lane| format!("lane {lane}"));
        let thread = self.thread();
        self.place(None).and(format!(
            "by thread {thread} in workgroup ({x},{y},{z}): wave {wave}, {lane}, GPU {gpu}"
        ))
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

    /// The instruction's function and line, then those that it is inlined in, up to the kernel. If it
    /// lies in another function, the `call` of that follows.
    pub fn place(&self, call: Option<u64>) -> Text {
        let (name, entry) = (&self.kernel.name, self.dispatch.kernel.entry);
        let frames_at = |pc: u64| {
            let (image, load_address) = self.kernel.image.as_ref()?;
            source::frames(image, pc.wrapping_sub(*load_address))
                .filter(|frames| !frames.is_empty())
        };
        let is_in_kernel =
            |frames: &[Frame]| frames.last().is_some_and(|frame| frame.function == *name);
        let (own, caller) =
            (frames_at(self.pc), call.and_then(frames_at).filter(|it| is_in_kernel(it)));
        let text = match &own {
            Some(frames) => Text::of_frames("at", "inlined in", frames),
            // Functions that the kernel calls may lie before it.
            None => format!(
                "at {name}{}{:#x}",
                if self.pc < entry { '-' } else { '+' },
                self.pc.abs_diff(entry)
            )
            .into(),
        };
        let caller = match (own, caller) {
            (Some(frames), _) if is_in_kernel(&frames) => Text::default(),
            (_, Some(frames)) => Text::of_frames("called from", "inlined in", &frames),
            (Some(_), None) => format!("called from {name}").into(),
            (None, None) => Text::default(),
        };
        text.and(caller).about(self.kernel)
    }
}
