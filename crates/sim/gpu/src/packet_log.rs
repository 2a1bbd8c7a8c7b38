//! Writes a JSON line for each packet as it starts. `docs/simulator.md` lists the fields.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::process;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    Bus, KernelSymbol, Location, Observer, PAGE_BYTES, Packet, PacketKind, Queue, Region, Scope,
    SdmaPacket,
};

/// The packet log. Several processes may append to one file.
pub struct PacketLog {
    file: File,
    /// The host address of each GPU's HDP flush register, while it is mapped.
    hdp_registers: Mutex<BTreeMap<usize, u64>>,
}

impl PacketLog {
    /// Appends to the file at `path`, creating it if need be.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().append(true).create(true).open(path)?;
        Ok(Self { file, hdp_registers: Mutex::default() })
    }

    /// Writes a line if the host has flushed the HDP of `queue`'s GPU since the last look.
    fn note_hdp_flush(&self, queue: &Queue) {
        let registers = self.hdp_registers.lock();
        // SAFETY: the register is aligned, and `unmapped` waits for the lock before its page goes.
        let take = |&at: &u64| unsafe { AtomicU32::from_ptr(at as *mut u32) }.swap(0, Relaxed) != 0;
        if registers.get(&queue.layout().gpu).is_some_and(take) {
            self.write(queue, json!({"kind": "hdp_flush"}));
        }
    }

    fn write(&self, queue: &Queue, mut line: Value) {
        line["version"] = 1.into();
        line["pid"] = process::id().into();
        line["gpu"] = queue.layout().gpu.into();
        line["queue"] = queue.layout().id.into();
        // One write for each line, so that processes never split each other's.
        if let Err(error) = (&self.file).write_all(format!("{line}\n").as_bytes()) {
            eprintln!("rocdev: cannot write the packet log: {error}");
        }
    }
}

/// Where the flush register is, if `range` is a GPU's page of registers. Doorbells take two pages.
fn hdp_register(range: Range<u64>, region: &Region) -> Option<u64> {
    (region.location == Location::Registers && range.end - range.start == PAGE_BYTES)
        .then(|| range.start.wrapping_add(region.host_offset))
}

impl Observer for PacketLog {
    fn mapped(&self, _: usize, range: Range<u64>, region: &Region) {
        // The thunk maps the GPUs' registers in the GPUs' order, each for all of them.
        if let Some(register) = hdp_register(range, region) {
            let mut registers = self.hdp_registers.lock();
            if !registers.values().any(|&known| known == register) {
                let gpu = registers.len();
                registers.insert(gpu, register);
            }
        }
    }

    fn unmapped(&self, _: usize, range: Range<u64>, region: &Region) {
        if let Some(register) = hdp_register(range, region) {
            self.hdp_registers.lock().retain(|_, &mut known| known != register);
        }
    }

    fn packet_started(&self, bus: &mut Bus<'_>, queue: &Queue, index: u64, packet: &Packet) {
        self.note_hdp_flush(queue);
        let dependencies = packet.dependencies().iter().filter(|&&signal| signal != 0);
        let barrier = |kind| json!({"kind": kind, "dependencies": Vec::from_iter(dependencies)});
        let mut line = match packet.kind() {
            PacketKind::Dispatch => json!({
                "kind": "dispatch",
                "kernel": KernelSymbol::find(bus, packet.kernel_object()).map(|symbol| symbol.name),
                "grid": packet.grid_size(),
                "workgroup": packet.workgroup_size(),
                "lds_bytes": packet.group_segment_size(),
                "scratch_bytes": packet.private_segment_size(),
                "kernarg_address": packet.kernarg_address(),
                "kernarg_memory": memory(bus, packet.kernarg_address()),
                "compute_units": queue.compute_units().map(|units| units.to_vec()),
                "cooperative": queue.wave_sync().is_some(),
            }),
            PacketKind::BarrierAnd => barrier("barrier_and"),
            PacketKind::BarrierOr => barrier("barrier_or"),
            PacketKind::BarrierValue => barrier("barrier_value"),
            PacketKind::Pm4 => json!({"kind": "pm4"}),
            PacketKind::UnknownVendor | PacketKind::Unknown => json!({"kind": "unknown"}),
        };
        line["index"] = index.into();
        line["header"] = packet.header().into();
        line["barrier"] = packet.has_barrier_bit().into();
        line["acquire"] = scope(packet.acquire()).into();
        line["release"] = scope(packet.release()).into();
        line["completion_signal"] = packet.completion_signal().into();
        self.write(queue, line);
    }

    fn sdma_started(&self, bus: &mut Bus<'_>, queue: &Queue, packet: &SdmaPacket) {
        self.note_hdp_flush(queue);
        let at = |kind, address: u64| json!({"kind": kind, "address": address});
        let line = match *packet {
            SdmaPacket::Nop => return,
            SdmaPacket::Copy { source, target, extent } => json!({
                "kind": "sdma_copy",
                "bytes": extent.iter().product::<u64>(),
                "source": source.address,
                "source_memory": memory(bus, source.address),
                "target": target.address,
                "target_memory": memory(bus, target.address),
            }),
            SdmaPacket::Fill { target, words, .. } => json!({
                "kind": "sdma_fill",
                "bytes": 4 * words,
                "target": target,
                "target_memory": memory(bus, target),
            }),
            SdmaPacket::Fence { address, .. } => at("sdma_fence", address),
            SdmaPacket::Poll { address, .. } => at("sdma_poll", address),
            SdmaPacket::AtomicAdd { address, .. } => at("sdma_atomic", address),
            SdmaPacket::Timestamp { address } => at("sdma_timestamp", address),
            SdmaPacket::Trap { .. } => json!({"kind": "sdma_trap"}),
            SdmaPacket::HdpFlush => json!({"kind": "sdma_hdp_flush"}),
        };
        self.write(queue, line);
    }
}

fn scope(scope: Scope) -> &'static str {
    match scope {
        Scope::None => "none",
        Scope::Agent => "agent",
        Scope::System => "system",
    }
}

fn memory(bus: &Bus<'_>, address: u64) -> Option<&'static str> {
    bus.region(address).map(|region| match (region.location, region.coherent) {
        (Location::Vram(_), true) => "vram_fine",
        (Location::Vram(_), false) => "vram_coarse",
        (Location::Host, true) => "host_fine",
        (Location::Host, false) => "host_coarse",
        (Location::Registers, _) => "registers",
    })
}
