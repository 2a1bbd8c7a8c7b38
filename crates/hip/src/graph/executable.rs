//! Instantiating, launching and updating.

use std::ffi::{c_char, c_uint, c_ulonglong};
use std::ops::Deref;
use std::ptr;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::graph::{Executable, GraphError, Node, Operation, Task};
use rocdev_core::{Extent, Fill};

use super::direction::keeps_direction;
use super::handles::{self, resolve_node};
use crate::c::Out;
use crate::error::{Error, Result, require};
use crate::handle::{Ref, Table, Tag};
use crate::task::kind_of;
use crate::{device, stream};

static EXECUTABLES: Table<hipGraphExec, Instance> = Table::new(Tag::GraphExec);

/// An executable, and the flags that it was made with.
struct Instance(Executable, c_ulonglong);

impl Deref for Instance {
    type Target = Executable;

    fn deref(&self) -> &Executable {
        &self.0
    }
}

/// Priorities are accepted and have no effect.
const FLAGS: c_uint =
    hipGraphInstantiateFlagAutoFreeOnLaunch | hipGraphInstantiateFlagUseNodePriority;
/// Kernels have no way to launch a graph, so asking for one that they could changes nothing.
const FLAGS_IN_PARAMETERS: c_uint =
    FLAGS | hipGraphInstantiateFlagUpload | hipGraphInstantiateFlagDeviceLaunch;

#[inline]
fn resolve(executable: hipGraphExec_t) -> Result<Ref<hipGraphExec, Instance>> {
    EXECUTABLES.get(executable).ok_or(Error::InvalidValue)
}

fn instantiate(graph: hipGraph_t, flags: c_ulonglong, known: c_uint) -> Result<Instance> {
    // AMD's runtime takes one flag at a time.
    require(flags & !u64::from(known) == 0 && flags.count_ones() <= 1)?;
    let executable = handles::resolve(graph)?.graph.instantiate()?;
    if flags & u64::from(hipGraphInstantiateFlagAutoFreeOnLaunch) != 0 {
        executable.free_on_launch();
    }
    Ok(Instance(executable, flags))
}

/// What HIP forbids in any change to an executable, although the device layer could do it.
fn objection(old: &Task, new: &Task) -> Option<hipGraphExecUpdateResult> {
    match (&old.operation, &new.operation) {
        (Operation::Kernel(old), Operation::Kernel(new)) => {
            let moves = old.kernel().device() != new.kernel().device();
            moves.then_some(hipGraphExecUpdateErrorUnsupportedFunctionChange)
        }
        (Operation::Copy(_), Operation::Copy(_)) if !keeps_direction(old, new) => {
            Some(hipGraphExecUpdateErrorParametersChanged)
        }
        _ => None,
    }
}

/// HIP lets a fill in an executable change its size only if it stays one row.
fn keeps_shape(old: &Fill, new: &Fill) -> bool {
    new.extent == Extent::linear(new.extent.width) || new.extent == old.extent
}

/// Gives the copy of `node` the task that `decode` makes, which is shown the one that it has.
pub fn set(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    decode: impl FnOnce(&Task) -> Result<Task>,
) -> Result {
    let (executable, node) = (resolve(executable)?, resolve_node(node)?.node);
    let old = executable.task(node)?;
    let new = decode(&old)?;
    require(kind_of(&old) == kind_of(&new) && objection(&old, &new).is_none())?;
    if let (Operation::Fill(old), Operation::Fill(new)) = (&old.operation, &new.operation) {
        let runtime = device::runtime()?;
        let owners = runtime.owner_of(old.to.address).zip(runtime.owner_of(new.to.address));
        require(keeps_shape(old, new) && owners.is_none_or(|(old, new)| old == new))?;
    }
    Ok(executable.replace(node, new)?)
}

/// A node of a kind that HIP can disable.
fn switchable(node: hipGraphNode_t) -> Result<Node> {
    let node = resolve_node(node)?;
    require(kind_of(&node.task()?) <= hipGraphNodeTypeMemset).map(|()| node.node)
}

/// No error is about one node, and the log is left empty.
#[api]
fn hipGraphInstantiate(
    executable: Out<hipGraphExec_t>,
    graph: hipGraph_t,
    failed_node: Out<hipGraphNode_t>,
    log: Out<c_char>,
    log_size: usize,
) -> Result {
    failed_node.set_if_wanted(ptr::null_mut());
    if log_size > 0 {
        log.set_if_wanted(0);
    }
    hipGraphInstantiateWithFlags(executable, graph, 0)
}

#[api]
fn hipGraphInstantiateWithFlags(
    executable: Out<hipGraphExec_t>,
    graph: hipGraph_t,
    flags: c_ulonglong,
) -> Result {
    executable.required()?.set(EXECUTABLES.insert(instantiate(graph, flags, FLAGS)?)?)
}

#[api]
fn hipGraphInstantiateWithParams(
    executable: Out<hipGraphExec_t>,
    graph: hipGraph_t,
    parameters: Out<hipGraphInstantiateParams>,
) -> Result {
    let (executable, given) = (executable.required()?, parameters.get()?);
    let outcome = instantiate(graph, given.flags, FLAGS_IN_PARAMETERS).and_then(|new| {
        if given.flags & u64::from(hipGraphInstantiateFlagUpload) != 0 {
            new.upload(&*stream::resolve(given.uploadStream)?)?;
        }
        executable.set(EXECUTABLES.insert(new)?)
    });
    let result_out = outcome.map_or(hipGraphInstantiateError, |()| hipGraphInstantiateSuccess);
    parameters.set(hipGraphInstantiateParams {
        errNode_out: ptr::null_mut(),
        result_out,
        ..given
    })?;
    outcome
}

#[api]
fn hipGraphExecGetFlags(executable: hipGraphExec_t, flags: Out<c_ulonglong>) -> Result {
    flags.set(resolve(executable)?.1)
}

#[api]
fn hipGraphExecDestroy(executable: hipGraphExec_t) -> Result {
    EXECUTABLES.remove(executable).map(drop).ok_or(Error::InvalidValue)
}

#[api]
fn hipGraphUpload(executable: hipGraphExec_t, stream: hipStream_t) -> Result {
    Ok(resolve(executable)?.upload(&*stream::resolve(stream)?)?)
}

#[api(spt)]
fn hipGraphLaunch(executable: hipGraphExec_t, stream: hipStream_t) -> Result {
    let (executable, stream) = (resolve(executable)?, stream::resolve(stream)?);
    // SAFETY: the memory that a graph's nodes name is the program's responsibility in HIP.
    Ok(unsafe { stream.launch_graph_raw(&executable) }?)
}

#[api]
fn hipGraphExecUpdate(
    executable: hipGraphExec_t,
    graph: hipGraph_t,
    failed_node: Out<hipGraphNode_t>,
    result: Out<hipGraphExecUpdateResult>,
) -> Result {
    let (executable, graph) = (resolve(executable)?, handles::resolve(graph)?);
    failed_node.set(ptr::null_mut())?;
    result.set(hipGraphExecUpdateError)?;
    let mut objected = None;
    let outcome = executable.update_if(&graph.graph, |old, new| {
        objected = objection(old, new);
        objected.is_none()
    });
    let Err(error) = outcome else { return result.set(hipGraphExecUpdateSuccess) };
    let rocdev_core::Error::Graph(cause) = error else { return Err(error.into()) };
    let (node, why) = match cause {
        GraphError::DifferentKind(node) => {
            (Some(node), Some(hipGraphExecUpdateErrorNodeTypeChanged))
        }
        GraphError::Refused(node) => (Some(node), objected),
        GraphError::DifferentShape(node) => (node, None),
        _ => (None, None),
    };
    node.map_or(Ok(()), |node| failed_node.set(graph.handle_of(node)?))?;
    result.set(why.unwrap_or(hipGraphExecUpdateErrorTopologyChanged))?;
    Err(Error::GraphExecUpdateFailure.because(cause))
}

#[api]
fn hipGraphNodeSetEnabled(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    enabled: c_uint,
) -> Result {
    Ok(resolve(executable)?.set_enabled(switchable(node)?, enabled != 0)?)
}

#[api]
fn hipGraphNodeGetEnabled(
    executable: hipGraphExec_t,
    node: hipGraphNode_t,
    enabled: Out<c_uint>,
) -> Result {
    enabled.set(resolve(executable)?.is_enabled(switchable(node)?)?.into())
}
