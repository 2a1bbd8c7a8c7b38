//! PM4 commands, which reach an AQL queue inside a vendor packet.

use super::Packet;
use crate::compute::Session;
use crate::fault::{QueueError, Stop};

const NOP: u32 = 0x10;
const ACQUIRE_MEM: u32 = 0x58;

/// Runs the one command that ROCr sends: the cache invalidation after it loads code.
pub(super) fn run(session: &mut Session<'_>, packet: &Packet) -> Result<(), Stop> {
    let (buffer, words) = packet.pm4_buffer();
    let mut position = 0;
    while position < words {
        let header = session.bus.load32(buffer + 4 * position)?;
        match header >> 8 & 0xff {
            NOP => {}
            ACQUIRE_MEM => session.device.invalidate_code(),
            opcode => {
                let explanation = format!("PM4 command {opcode:#04x} is not simulated");
                return Err(QueueError::VendorPacket.because(explanation));
            }
        }
        position += u64::from(header >> 16 & 0x3fff) + 2;
    }
    Ok(())
}
