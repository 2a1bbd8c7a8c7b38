//! What a launch of an executable submits, worked out ahead of time.
//!
//! Consecutive kernels, fills and small copies become one run of ready-made packets, whose
//! arguments are written once. Everything else is submitted as the stream would submit it.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Weak};

use memory::MemoryObject;
use queue::{ArgumentImage, ArgumentStore, Dispatch, Run};

use super::memory::{Allocation, MemoryPlan};
use super::topology::Key;
use super::{Body, Operation};
use crate::copy::Replayable;
use crate::launch::{Needs, Services};
use crate::raw::{Fill, KernelCall, Transfer};
use crate::{Device, Event, Result, Stream};

/// By device index, the streams that run a graph's work on devices other than the launch's.
pub(super) type SideStreams = BTreeMap<usize, Stream>;
/// By device index, the memory that holds a program's arguments.
pub(super) type Stores = BTreeMap<usize, ArgumentStore>;

/// All that a program's packets and arguments take from the stream that launches it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Setting {
    device: Device,
    /// These belong to a queue. Most graphs need none, and have one program for all streams.
    services: Services,
    stack_bytes: u32,
}

pub(super) struct Program {
    pub setting: Setting,
    pub stores: Stores,
    pub memory: MemoryPlan,
    /// Each with its side stream, unless it is for the launching stream.
    steps: Vec<(Option<Stream>, Step)>,
    /// The allocations that ready-made copies and fills, and moved kernels, were checked against.
    checked: Vec<Weak<MemoryObject>>,
}

enum Step {
    Run(Run),
    Direct(Direct),
}

/// Work that has no ready-made packet.
enum Direct {
    Kernel(KernelCall),
    Copy(Transfer),
    Fill(Fill),
    Host(Arc<dyn Fn() + Send + Sync>),
    Record(Arc<Event>),
    Wait(Arc<Event>),
}

/// A step whose arguments have an offset, but no address yet.
enum Draft {
    Run(Vec<(Dispatch, usize)>),
    Direct(Direct),
}

struct Builder {
    setting: Setting,
    moves_kernels: bool,
    drafts: Vec<(Device, Draft)>,
    images: BTreeMap<usize, ArgumentImage>,
    checked: BTreeMap<u64, Weak<MemoryObject>>,
    memory: MemoryPlan,
}

impl Setting {
    #[inline]
    pub fn of(stream: &Stream, needs: Needs) -> Result<Self> {
        let device = stream.device();
        let services = Services::shared(stream, stream.lane(), needs)?;
        Ok(Self { device, services, stack_bytes: device.stack_bytes() })
    }
}

impl Program {
    /// # Safety
    /// No unfinished launch reads `spare`.
    pub unsafe fn build(
        body: &Body,
        disabled: &HashSet<Key>,
        setting: Setting,
        sides: &mut SideStreams,
        mut spare: Stores,
    ) -> Result<Self> {
        let (drafts, images, checked, memory) = Default::default();
        let moves_kernels = moves_kernels(body, disabled, setting.device)?;
        let mut builder = Builder { setting, moves_kernels, drafts, images, checked, memory };
        body.for_each_operation(disabled, &mut |operation| builder.add(operation))?;

        let context = &setting.device.runtime().context;
        let mut stores = Stores::new();
        for (&device, image) in &builder.images {
            // SAFETY: promised by the caller.
            let store =
                unsafe { ArgumentStore::new(context, device, image, spare.remove(&device))? };
            stores.insert(device, store);
        }
        let mut steps = Vec::with_capacity(builder.drafts.len());
        for (device, draft) in builder.drafts {
            if device != setting.device && !sides.contains_key(&device.index()) {
                sides.insert(device.index(), device.new_stream()?);
            }
            let step = match draft {
                Draft::Direct(direct) => Step::Direct(direct),
                Draft::Run(mut dispatches) => {
                    let base = stores[&device.index()].address();
                    dispatches.iter_mut().for_each(|(_, arguments)| *arguments += base);
                    Step::Run(Run::new(context, dispatches))
                }
            };
            steps.push(((device != setting.device).then(|| sides[&device.index()].clone()), step));
        }
        let checked = builder.checked.into_values().collect();
        Ok(Self { setting, stores, memory: builder.memory, steps, checked })
    }

    /// Whether the memory that its packets name is still there. If not, building it again finds
    /// what is at those addresses now, or gives an error where the GPU would have faulted.
    #[inline]
    pub fn is_current(&self) -> bool {
        self.checked.iter().all(|object| object.strong_count() > 0)
    }

    /// Submits its steps. The end of `stream` is then after all of them, even if one has failed.
    ///
    /// # Safety
    /// As for [`Stream::launch_graph_raw`]; and the stores last until the launch has ended.
    #[inline]
    pub unsafe fn run(&self, stream: &Stream) -> Result<()> {
        let mut current = stream;
        let result = self.steps.iter().try_for_each(|(side, step)| {
            current = hand_over(current, side.as_ref().unwrap_or(stream))?;
            // SAFETY: promised by the caller.
            unsafe { step.submit(current) }
        });
        result.and(hand_over(current, stream).map(drop))
    }
}

/// Whether the kernels leave their own device for `home`, by the rule of [`KernelCall::portable`].
fn moves_kernels(body: &Body, disabled: &HashSet<Key>, home: Device) -> Result<bool> {
    let (mut moves, mut first) = (body.memory.is_none(), None);
    body.for_each_operation(disabled, &mut |operation| {
        if let Operation::Kernel(call) = operation {
            let device = call.kernel().device();
            moves &= call.is_portable() && device != home && device == *first.get_or_insert(device);
        }
        Ok(())
    })?;
    Ok(moves)
}

/// Makes the later work of `to` wait for the work that `from` has been given.
#[inline]
fn hand_over<'a>(from: &Stream, to: &'a Stream) -> Result<&'a Stream> {
    if from != to {
        let point = from.ordered(|lane| Ok(lane.announced_point()?))?;
        to.ordered(|lane| Ok(lane.wait_for(&point)?))?;
    }
    Ok(to)
}

impl Step {
    /// # Safety
    /// As for [`Program::run`].
    #[inline]
    unsafe fn submit(&self, stream: &Stream) -> Result<()> {
        let waits = stream.device().runtime().settings().serialize_kernels;
        // SAFETY: promised by the caller.
        unsafe {
            match self {
                Self::Run(run) => stream.serialized(waits, |lane| Ok(lane.replay(run)?)),
                Self::Direct(Direct::Kernel(call)) => call.launch(stream),
                Self::Direct(Direct::Copy(transfer)) => stream.copy_in_turn(transfer),
                Self::Direct(Direct::Fill(fill)) => stream.fill_raw(fill),
                Self::Direct(Direct::Record(event)) => stream.record(event),
                Self::Direct(Direct::Wait(event)) => stream.wait_for(event),
                Self::Direct(Direct::Host(function)) => {
                    let function = function.clone();
                    stream.run_on_host(move |reached| reached.iter().for_each(|()| function()))
                }
            }
        }
    }
}

impl Builder {
    fn add(&mut self, operation: &Operation) -> Result<()> {
        let home = self.setting.device;
        match operation {
            Operation::Empty | Operation::Child(_) => {}
            Operation::Kernel(call) => {
                let moved = self.moves_kernels.then(|| self.move_home(call)).flatten();
                self.add_kernel(moved.as_ref().unwrap_or(call))?;
            }
            Operation::Copy(transfer) => {
                let device = self.device_for(&[transfer.to.address, transfer.from.address])?;
                self.add_builtin(device, transfer.replayable(device)?, Direct::Copy(*transfer));
            }
            Operation::Fill(fill) => {
                let device = self.device_for(&[fill.to.address])?;
                self.add_builtin(device, fill.replayable(device)?, Direct::Fill(*fill));
            }
            Operation::Host(function) => self.add_direct(home, Direct::Host(function.clone())),
            Operation::Record(event) => self.add_direct(home, Direct::Record(event.clone())),
            Operation::Wait(event) => self.add_direct(home, Direct::Wait(event.clone())),
            Operation::Allocate(allocation) => self.add_memory(allocation, true),
            Operation::Free(allocation) => self.add_memory(allocation, false),
        }
        Ok(())
    }

    /// `call` on the launch's device, which is given access to what the arguments point to.
    fn move_home(&mut self, call: &KernelCall) -> Option<KernelCall> {
        let (home, memory) = (self.setting.device, self.setting.device.runtime().memory());
        let moved = call.on(home)?;
        for (object, _) in call.pointers().filter_map(|address| memory.find(address)) {
            memory.grant_access(&object, home.index()).ok()?;
            self.checked.insert(object.id(), Arc::downgrade(&object));
        }
        Some(moved)
    }

    fn add_memory(&mut self, allocation: &Allocation, allocates: bool) {
        self.memory.add(allocation, allocates);
        if let Some(announce) = allocation.announcement(allocates) {
            self.add_direct(self.setting.device, Direct::Host(announce));
        }
    }

    fn add_kernel(&mut self, call: &KernelCall) -> Result<()> {
        let device = call.kernel().device();
        let has_services = device == self.setting.device || !call.replay_needs().any();
        if call.is_replayable() && has_services {
            let services = self.setting.services;
            let packet = call.stage(&services, self.images.entry(device.index()).or_default());
            self.add_packet(device, packet);
        } else {
            self.add_direct(device, Direct::Kernel(call.clone()));
        }
        Ok(())
    }

    fn add_builtin(&mut self, device: Device, ready: Option<Replayable>, otherwise: Direct) {
        let Some(Replayable { call, objects }) = ready else {
            return self.add_direct(device, otherwise);
        };
        self.checked.extend(objects.iter().map(|object| (object.id(), Arc::downgrade(object))));
        let packet = call.stage(self.images.entry(device.index()).or_default());
        self.add_packet(device, packet);
    }

    fn add_packet(&mut self, device: Device, packet: (Dispatch, usize)) {
        match self.drafts.last_mut() {
            Some((last, Draft::Run(packets))) if *last == device => packets.push(packet),
            _ => self.drafts.push((device, Draft::Run(vec![packet]))),
        }
    }

    fn add_direct(&mut self, device: Device, direct: Direct) {
        self.drafts.push((device, Draft::Direct(direct)));
    }

    /// Readies the memory at `addresses`, and gives the device to use it: the launch's, unless only
    /// others own it.
    fn device_for(&self, addresses: &[usize]) -> Result<Device> {
        let (home, runtime) = (self.setting.device, self.setting.device.runtime());
        let mut allocations =
            addresses.iter().filter_map(|address| runtime.graph_allocation(*address));
        allocations.try_for_each(|allocation| allocation.map())?;
        let owners = addresses.iter().filter_map(|address| runtime.owner_of(*address));
        owners
            .min_by_key(|owner| *owner != home.index())
            .map_or(Ok(home), |owner| runtime.device(owner))
    }
}
