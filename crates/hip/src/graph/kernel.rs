//! Kernel nodes, and their attributes.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::Grid;
use rocdev_core::KernelCall;
use rocdev_core::graph::{Operation, Task};

use super::edit::{self, node_calls};
use super::handles::resolve_node;
use crate::c::{Address, In, Out, Plain, int};
use crate::error::{Error, Result, require};
use crate::launch::parameters::{Extra, Pointers, shape};
use crate::task::noted;
use crate::{code, device};

/// What a kernel node reads back. A captured one has none until it is asked.
struct Note {
    /// A host stub or a function's handle.
    function: Address,
    /// Whether the arguments came as one block.
    uses_extra: bool,
    attributes: Attributes,
    exposed: OnceLock<Exposed>,
}

/// Only `cooperative` has an effect: the hardware has no policy window, and a graph one priority.
#[derive(Clone, Copy)]
struct Attributes {
    window: Plain<hipAccessPolicyWindow>,
    cooperative: c_int,
    priority: c_int,
}

/// A copy of the arguments for C to look at, which lasts until the node is changed.
struct Exposed {
    /// The packed arguments, and in the last element their size.
    _block: Vec<u128>,
    /// `kernelParams` or `extra`, pointing into the block.
    list: Vec<Address>,
}

impl Attributes {
    fn of(task: &Task) -> Result<Self> {
        let cooperative = call_of(task)?.is_cooperative().into();
        let unset = Self { window: Plain(Default::default()), cooperative, priority: 0 };
        Ok(task.note().map_or(unset, |note: &Note| note.attributes))
    }

    /// The same node as `task`, with these attributes.
    fn given_to(self, task: &Task) -> Result<Task> {
        let call = call_of(task)?;
        let (function, uses_extra) = match task.note::<Note>() {
            Some(note) => (note.function, note.uses_extra),
            None => (code::name_in_c(call.kernel()), false),
        };
        Ok(task_of(call.clone(), function, uses_extra, self))
    }
}

impl Exposed {
    fn new(call: &KernelCall, uses_extra: bool) -> Self {
        let words = call.arguments().chunks(size_of::<u128>()).map(|bytes| {
            u128::from_le_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
        });
        let mut block: Vec<_> = words.chain([call.arguments().len() as u128]).collect();
        let range = block.as_mut_ptr_range();
        let (start, size) = (range.start as Address, range.end.wrapping_sub(1) as Address);
        let parameters = call.kernel().metadata().arguments.iter();
        let list = match uses_extra {
            false => parameters.map(|parameter| start + parameter.offset as usize).collect(),
            true => vec![
                HIP_LAUNCH_PARAM_BUFFER_POINTER,
                start,
                HIP_LAUNCH_PARAM_BUFFER_SIZE,
                size,
                HIP_LAUNCH_PARAM_END,
            ],
        };
        Self { _block: block, list }
    }
}

fn call_of(task: &Task) -> Result<&KernelCall> {
    match &task.operation {
        Operation::Kernel(call) => Ok(call),
        _ => Err(Error::InvalidValue),
    }
}

fn task_of(call: KernelCall, function: Address, uses_extra: bool, attributes: Attributes) -> Task {
    let call = call.with_cooperative(attributes.cooperative != 0);
    let note = Note { function, uses_extra, attributes, exposed: OnceLock::new() };
    noted(Operation::Kernel(call), note)
}

/// A new node is for the current device, and goes with its graph to others as in AMD's runtime. A
/// changed one keeps its device and its attributes.
pub fn decode(old: Option<&Task>, parameters: In<hipKernelNodeParams>) -> Result<Task> {
    let p = parameters.get()?;
    require(!p.func.is_null())?;
    let device = old.map_or_else(device::activate, |old| Ok(call_of(old)?.kernel().device()))?;
    let function = code::resolve_function(p.func.cast());
    let function = function.or_else(|_| code::function_of(p.func as Address, device))?;
    // SAFETY: they are this node's arguments.
    let (pointers, extra) = unsafe { (Pointers::new(p.kernelParams), Extra::new(p.extra.cast())) };
    let config = shape(p.gridDim, p.blockDim, p.sharedMemBytes as usize);
    let arguments = extra.arguments(&pointers, &function.kernel)?;
    let mut call = KernelCall::new(&function.kernel, &config, arguments)?;
    if old.is_none_or(|old| call_of(old).is_ok_and(KernelCall::is_portable)) {
        let symbol = p.func as Address;
        call = call
            .portable(move |device| Some(code::function_of(symbol, device).ok()?.kernel.clone()));
    }
    let attributes = Attributes::of(old.unwrap_or(&Operation::Kernel(call.clone()).into()))?;
    Ok(task_of(call, p.func as Address, !extra.is_null(), attributes))
}

node_calls!(hipGraphAddKernelNode hipGraphKernelNodeSetParams hipGraphExecKernelNodeSetParams
    (parameters: In<hipKernelNodeParams>) => decode);

#[api]
fn hipGraphKernelNodeGetParams(
    node: hipGraphNode_t,
    parameters: Out<hipKernelNodeParams>,
) -> Result {
    if resolve_node(node)?.task()?.note.is_none() {
        edit::set(node, |task| Attributes::of(task)?.given_to(task))?;
    }
    let task = resolve_node(node)?.task()?;
    let (call, note) = (call_of(&task)?, task.note::<Note>().ok_or(Error::InvalidValue)?);
    let exposed = note.exposed.get_or_init(|| Exposed::new(call, note.uses_extra));
    let list_if = |wanted: bool| match wanted && !exposed.list.is_empty() {
        true => exposed.list.as_ptr() as *mut *mut c_void,
        false => std::ptr::null_mut(),
    };
    let (config, dimensions) = (call.config(), |[x, y, z]: [u32; 3]| dim3 { x, y, z });
    let groups = match config.grid {
        Grid::Groups(groups) => groups,
        Grid::Items(items) => std::array::from_fn(|axis| items[axis].div_ceil(config.group[axis])),
    };
    parameters.set(hipKernelNodeParams {
        func: note.function as _,
        gridDim: dimensions(groups),
        blockDim: dimensions(config.group),
        sharedMemBytes: int(config.shared_bytes) as _,
        kernelParams: list_if(!note.uses_extra),
        extra: list_if(note.uses_extra),
    })
}

/// The devices report a largest window of zero bytes.
fn check_window(window: hipAccessPolicyWindow) -> Result<hipAccessPolicyWindow> {
    require((0.0..=1.0).contains(&window.hitRatio) && window.num_bytes == 0)?;
    require(window.missProp != hipAccessPropertyPersisting).map(|()| window)
}

/// Reads only the member of the union that is named.
#[api]
fn hipGraphKernelNodeSetAttribute(
    node: hipGraphNode_t,
    attribute: hipLaunchAttributeID,
    value: In<c_void>,
) -> Result {
    edit::set(node, |task| {
        let mut attributes = Attributes::of(task)?;
        match attribute {
            hipLaunchAttributeAccessPolicyWindow => {
                attributes.window = Plain(check_window(value.cast().get()?)?);
            }
            hipLaunchAttributeCooperative => attributes.cooperative = value.cast().get()?,
            hipLaunchAttributePriority => attributes.priority = value.cast().get()?,
            _ => return Err(Error::InvalidValue),
        }
        require((-1..=1).contains(&attributes.priority))?;
        attributes.given_to(task)
    })
}

/// Writes only the member of the union that is asked for.
#[api]
fn hipGraphKernelNodeGetAttribute(
    node: hipGraphNode_t,
    attribute: hipLaunchAttributeID,
    value: Out<c_void>,
) -> Result {
    let attributes = Attributes::of(&resolve_node(node)?.task()?)?;
    match attribute {
        hipLaunchAttributeAccessPolicyWindow => value.cast().set(attributes.window.0),
        hipLaunchAttributeCooperative => value.cast().set(attributes.cooperative),
        hipLaunchAttributePriority => value.cast().set(attributes.priority),
        _ => Err(Error::InvalidValue),
    }
}

#[api]
fn hipGraphKernelNodeCopyAttributes(from: hipGraphNode_t, to: hipGraphNode_t) -> Result {
    let attributes = Attributes::of(&resolve_node(from)?.task()?)?;
    edit::set(to, |task| attributes.given_to(task))
}
