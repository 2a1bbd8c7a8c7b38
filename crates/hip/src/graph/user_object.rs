//! User objects: counted references to something of the program's, which graphs can own.
//!
//! The program and each graph count their references apart, and each holds the object while its
//! count is above zero. As in AMD's runtime, and as its tests demand, giving up references that one
//! does not have, or using an object that has gone, does nothing and is no error.

use std::ffi::{c_uint, c_void};
use std::sync::{Arc, OnceLock, Weak};

use hip_macros::api;
use hip_sys::*;
use parking_lot::Mutex;
use rocdev_core::graph::Kept;

use super::handles::resolve;
use crate::c::Out;
use crate::c::Plain;
use crate::error::{Result, require};
use crate::handle::{Table, Tag};
use crate::stream::host_function::HostFunction;

static OBJECTS: Table<hipUserObject, Weak<Object>> = Table::new(Tag::UserObject);

/// The references that a copy of a graph has to each object of the original's.
const INHERITED: u64 = 1;

struct Object {
    destructor: HostFunction,
    handle: OnceLock<Plain<hipUserObject_t>>,
    /// The program's references, and what they hold if there are any.
    program: Mutex<(u64, Option<Arc<Object>>)>,
}

impl Object {
    /// Sets the program's count to what `change` makes of it.
    fn count(self: &Arc<Self>, change: impl FnOnce(u64) -> u64) {
        let mut program = self.program.lock();
        let count = change(program.0);
        *program = (count, (count > 0).then(|| self.clone()));
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if let Some(Plain(handle)) = self.handle.get() {
            OBJECTS.remove(*handle);
            self.destructor.call();
        }
    }
}

fn checked(count: c_uint) -> Result<u64> {
    require((1..=i32::MAX as c_uint).contains(&count)).map(|()| count.into())
}

/// Calls `act` with the object and the count, unless the object has gone.
fn with(handle: hipUserObject_t, count: c_uint, act: impl FnOnce(Arc<Object>, u64)) -> Result {
    let count = require(!handle.is_null()).and(checked(count))?;
    match OBJECTS.get(handle).and_then(|object| object.upgrade()) {
        Some(object) => act(object, count),
        None => tracing::warn!(target: "rocdev::api", "{handle:?} is not a live user object"),
    }
    Ok(())
}

#[api]
fn hipUserObjectCreate(
    handle: Out<hipUserObject_t>,
    data: *mut c_void,
    destructor: hipHostFn_t,
    count: c_uint,
    flags: c_uint,
) -> Result {
    let (handle, count) = (handle.required()?, checked(count)?);
    require(flags == hipUserObjectNoDestructorSync)?;
    let destructor = HostFunction::decode(destructor, data)?;
    let object =
        Arc::new(Object { destructor, handle: OnceLock::new(), program: Mutex::default() });
    let new = OBJECTS.insert(Arc::downgrade(&object))?;
    object.handle.get_or_init(|| Plain(new));
    object.count(|_| count);
    handle.set(new)
}

#[api]
fn hipUserObjectRetain(object: hipUserObject_t, count: c_uint) -> Result {
    with(object, count, |object, count| object.count(|owned| owned + count))
}

#[api]
fn hipUserObjectRelease(object: hipUserObject_t, count: c_uint) -> Result {
    with(object, count, |object, count| {
        object.count(|owned| owned.checked_sub(count).unwrap_or(owned))
    })
}

#[api]
fn hipGraphRetainUserObject(
    graph: hipGraph_t,
    handle: hipUserObject_t,
    count: c_uint,
    flags: c_uint,
) -> Result {
    require(flags & !hipGraphUserObjectMove == 0)?;
    let graph = resolve(graph)?;
    with(handle, count, |object, count| {
        let mut parts = graph.parts.lock();
        let inherited = if graph.graph.keep(object.clone()) { 0 } else { INHERITED };
        *parts.user_objects.entry(handle.addr()).or_insert(inherited) += count;
        if flags == hipGraphUserObjectMove {
            object.count(|owned| owned.saturating_sub(count));
        }
    })
}

#[api]
fn hipGraphReleaseUserObject(graph: hipGraph_t, handle: hipUserObject_t, count: c_uint) -> Result {
    let graph = resolve(graph)?;
    with(handle, count, |object, count| {
        let (object, mut parts) = (object as Kept, graph.parts.lock());
        let owned = parts.user_objects.get(&handle.addr()).copied().unwrap_or(INHERITED);
        match owned.checked_sub(count) {
            None => {}
            Some(0) => {
                parts.user_objects.remove(&handle.addr());
                graph.graph.release(&object);
            }
            Some(left) => drop(parts.user_objects.insert(handle.addr(), left)),
        }
    })
}
