//! Checks a dispatch packet, and works out how much of it the GPU holds at once.

use std::sync::Arc;

use sim_isa::{Dispatch, KernelDescriptor, Target};
use sim_machine::Gpu;

use super::Packet;
use super::control::{Control, Scratch};
use crate::compute::Grid;
use crate::fault::{QueueError, Stop};
use crate::{Bus, Device, MemoryFault, PRIVATE_APERTURE, Queue, SHARED_APERTURE};

const MAX_WORKGROUP_ITEMS: u64 = 1024;

pub(super) fn grid(
    device: &Device,
    bus: &mut Bus<'_>,
    queue: &Arc<Queue>,
    target: Target,
    index: u64,
    packet: &Packet,
    scratch: Scratch,
) -> Result<Grid, Stop> {
    let gpu = &device.gpus()[queue.layout().gpu];
    check(gpu, packet)?;
    let dispatch = Dispatch {
        target,
        sram_ecc: gpu.sram_ecc,
        kernel: kernel(bus, packet)?,
        grid_size: packet.grid_size(),
        workgroup_size: packet.workgroup_size(),
        group_segment_size: packet.group_segment_size(),
        private_segment_size: packet.private_segment_size(),
        kernarg_address: packet.kernarg_address(),
        packet_address: queue.layout().slot_address(index),
        queue_address: Control::of(queue).0,
        dispatch_id: index,
        scratch_descriptor: scratch.descriptor,
        scratch_wave_bytes: scratch.wave_bytes,
        shared_aperture: SHARED_APERTURE,
        private_aperture: PRIVATE_APERTURE,
    };
    if let Some(what) = dispatch.unmodelled_setting() {
        return Err(QueueError::Code.because(format!("cannot simulate a kernel with {what}")));
    }
    let pooled = if dispatch.spans_unit_pairs() { 2 } else { 1 };
    let per_pool = workgroups_in(pooled, gpu, &dispatch);
    if per_pool == 0 {
        return Err(QueueError::Registers.because(format!(
            "a workgroup of {} waves with {} vector registers each does not fit a compute unit",
            dispatch.waves_per_workgroup(),
            dispatch.vector_registers(),
        )));
    }
    let units = queue.compute_units();
    let usable = units.as_ref().map_or(gpu.compute_units, |list| list.len() as u32);
    let mut residency = per_pool * usable.div_ceil(pooled);
    if scratch.wave_bytes != 0 {
        residency = residency.min(
            (scratch.waves_per_share / dispatch.waves_per_workgroup() * scratch.shares).max(1),
        );
    }
    for observer in device.observers {
        residency = observer.residency(queue, &dispatch, residency);
    }
    Ok(Grid::new(queue.clone(), dispatch, packet.kernel_object(), units, residency))
}

pub(super) fn kernel(bus: &mut Bus<'_>, packet: &Packet) -> Result<KernelDescriptor, MemoryFault> {
    Ok(KernelDescriptor::parse(packet.kernel_object(), &bus.read(packet.kernel_object())?))
}

pub(super) fn check(gpu: &Gpu, packet: &Packet) -> Result<(), Stop> {
    let items: u64 = packet.workgroup_size().map(u64::from).iter().product();
    let lds = packet.group_segment_size();
    let (error, explanation) = if packet.dimensions() == 0 {
        (QueueError::Dimensions, "a dispatch has no dimensions".into())
    } else if !(1..=MAX_WORKGROUP_ITEMS).contains(&items) {
        (QueueError::WorkgroupSize, format!("a dispatch has workgroups of {items} work-items"))
    } else if lds > gpu.lds_bytes.min(64 << 10) {
        (QueueError::GroupSegmentSize, format!("a dispatch asks for {lds} bytes of LDS"))
    } else if packet.kernel_object() == 0 {
        (QueueError::Code, "a dispatch has no kernel".into())
    } else {
        return Ok(());
    };
    Err(error.because(explanation))
}

/// The workgroups of `dispatch` that so many compute `units` hold at once, if they pool their room.
fn workgroups_in(units: u32, gpu: &Gpu, dispatch: &Dispatch) -> u32 {
    // SIMDs in a unit, the words of one's vector registers, and how many a wave takes at a time.
    let (simds, words, block) = match gpu.target.as_str() {
        _ if !dispatch.target.is_rdna() => (4, 512 * 64, 8 * 64),
        "gfx1100" | "gfx1101" | "gfx1151" | "gfx1200" | "gfx1201" => (2, 1536 * 32, 24 * 32),
        _ => (2, 1024 * 32, 16 * 32),
    };
    let taken = dispatch.vector_registers() * dispatch.kernel.width().lanes() as u32;
    let waves = units * gpu.waves_per_unit.min(words / taken.next_multiple_of(block) * simds);
    let by_lds = (units * gpu.lds_bytes).checked_div(dispatch.group_segment_size);
    by_lds.unwrap_or(u32::MAX).min(waves / dispatch.waves_per_workgroup())
}
