//! Beginning, ending and asking about a capture.

use std::ffi::{c_uint, c_ulonglong, c_void};
use std::ptr;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::CaptureState;
use rocdev_core::graph::{Graph, Node};

use super::handles::{entry_of, forget, resolve, resolve_nodes};
use crate::c::{In, Out, Plain};
use crate::error::{Error, Result, require, require_or};
use crate::{capture_mode, stream};

fn begin(
    stream: hipStream_t,
    mode: hipStreamCaptureMode,
    graph: Option<&Graph>,
    after: &[Node],
) -> Result {
    let stream = stream::resolve(stream)?;
    capture_mode::check_mode(mode)?;
    let capture = stream.begin_capture(graph.cloned().unwrap_or_default(), after)?;
    // A graph that was made for the capture goes if that fails.
    capture_mode::begin(capture, &stream, mode, if graph.is_none() { forget } else { |_| () });
    Ok(())
}

#[api(spt)]
fn hipStreamBeginCapture(stream: hipStream_t, mode: hipStreamCaptureMode) -> Result {
    begin(stream, mode, None, &[])
}

#[api]
fn hipStreamBeginCaptureToGraph(
    stream: hipStream_t,
    graph: hipGraph_t,
    after: In<hipGraphNode_t>,
    edge_data: In<c_void>,
    count: usize,
    mode: hipStreamCaptureMode,
) -> Result {
    require_or(edge_data.is_null(), Error::NotSupported)?;
    require(after.is_null() == (count == 0))?;
    begin(stream, mode, Some(&resolve(graph)?.graph), &resolve_nodes(after, count)?)
}

#[api(spt)]
fn hipStreamEndCapture(stream: hipStream_t, graph: Out<hipGraph_t>) -> Result {
    let (graph, stream) = (graph.required()?, stream::resolve(stream)?);
    let capture = stream.current_capture().ok_or(Error::IllegalState)?;
    require_or(capture.began_on(&stream), Error::StreamCaptureUnmatched)?;
    capture_mode::check_thread(&capture)?;
    graph.set(ptr::null_mut())?;
    graph.set(entry_of(&capture_mode::end(&capture, || Ok(stream.end_capture()?))?)?.handle())
}

#[api(spt)]
fn hipStreamIsCapturing(stream: hipStream_t, status: Out<hipStreamCaptureStatus>) -> Result {
    hipStreamGetCaptureInfo(stream, status, Out::unwanted())
}

#[api(spt)]
fn hipStreamGetCaptureInfo(
    stream: hipStream_t,
    status: Out<hipStreamCaptureStatus>,
    id: Out<c_ulonglong>,
) -> Result {
    let (graph, frontier, count) = (Out::unwanted(), Out::unwanted(), Out::unwanted());
    hipStreamGetCaptureInfo_v2(stream, status, id, graph, frontier, count)
}

#[api(spt)]
fn hipStreamGetCaptureInfo_v2(
    stream: hipStream_t,
    status: Out<hipStreamCaptureStatus>,
    id: Out<c_ulonglong>,
    graph: Out<hipGraph_t>,
    frontier: Out<*const hipGraphNode_t>,
    count: Out<usize>,
) -> Result {
    let (status, stream) = (status.required()?, stream::resolve(stream)?);
    let is_held_up = stream.is_null() && stream.device().null_stream_is_captured();
    require_or(!is_held_up, Error::StreamCaptureImplicit)?;
    let Some(capture) = stream.current_capture() else {
        return status.set(hipStreamCaptureStatusNone);
    };
    match capture.state() {
        CaptureState::Active => status.set(hipStreamCaptureStatusActive)?,
        CaptureState::Spoiled => return status.set(hipStreamCaptureStatusInvalidated),
        CaptureState::Ended => return status.set(hipStreamCaptureStatusNone),
    }
    id.set_if_wanted(capture.id());
    if graph.is_null() && frontier.is_null() && count.is_null() {
        return Ok(());
    }
    let entry = entry_of(capture.graph())?;
    let nodes = stream.capture_frontier()?.into_iter().map(|node| entry.handle_of(node).map(Plain));
    let nodes = nodes.collect::<Result<Vec<_>>>()?;
    let mut parts = entry.parts.lock();
    let array = parts.frontiers.entry(stream.id()).or_default();
    array.clone_from(&nodes);
    graph.set_if_wanted(entry.handle());
    frontier.set_if_wanted(if array.is_empty() { ptr::null() } else { array.as_ptr().cast() });
    count.set_if_wanted(array.len());
    Ok(())
}

#[api]
fn hipStreamUpdateCaptureDependencies(
    stream: hipStream_t,
    nodes: In<hipGraphNode_t>,
    count: usize,
    flags: c_uint,
) -> Result {
    let stream = stream::resolve(stream)?;
    let mut frontier = stream.capture_frontier()?;
    match flags {
        hipStreamAddCaptureDependencies => {}
        hipStreamSetCaptureDependencies => frontier.clear(),
        _ => return Err(Error::InvalidValue),
    }
    frontier.extend(resolve_nodes(nodes, count)?);
    Ok(stream.set_capture_frontier(&frontier)?)
}
