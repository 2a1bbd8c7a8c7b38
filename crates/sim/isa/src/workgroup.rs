//! A workgroup's state, and the registers that its waves start with.

use crate::barrier::Barrier;
use crate::execute::Lds;
use crate::instruction::{EXEC, ID_REGISTERS, M0};
use crate::lanes::join;
use crate::wave::{Phase, State, Wave, mode};
use crate::{Dispatch, Family, Others, Placement, Target, Watch, Whereabouts};

/// Bytes at the start of a kernel with preloaded arguments, for firmware that cannot preload.
const PRELOAD_HEADER: u64 = 256;
/// The pair of scalar registers in which compiled code keeps it.
const RETURN_ADDRESS: u8 = 30;

/// The waves and LDS of one workgroup. Reuse it: starting it again allocates and clears nothing.
#[derive(Default)]
pub struct Workgroup {
    pub(crate) target: Target,
    /// Only the first `wave_count` belong to the current dispatch.
    pub(crate) waves: Vec<Wave>,
    pub(crate) wave_count: usize,
    /// Waves that have not ended.
    pub(crate) live: usize,
    pub(crate) barrier: Barrier,
    /// The wave whose turn is next.
    pub(crate) turn: usize,
    pub(crate) lds: Lds,
    /// If present, it is told of every turn.
    pub watch: Option<Watch>,
}

impl Workgroup {
    /// Makes this workgroup `id` of `dispatch`, at its first instruction.
    pub fn start(&mut self, dispatch: &Dispatch, id: [u32; 3], placement: Placement) {
        let size = [0, 1, 2].map(|d| {
            let whole = u32::from(dispatch.workgroup_size[d]);
            dispatch.grid_size[d].saturating_sub(id[d].saturating_mul(whole)).min(whole)
        });
        let items = size.iter().map(|&size| size as usize).product::<usize>();
        let width = dispatch.kernel.width().lanes();
        let count = items.div_ceil(width);
        if self.waves.len() < count {
            self.waves.resize_with(count, Wave::default);
        }
        (self.wave_count, self.live, self.turn) = (count, count, 0);
        (self.target, self.barrier, self.watch) = (dispatch.target, Barrier::default(), None);
        self.lds.allocate(dispatch.group_segment_size);

        for (index, wave) in (0..).zip(&mut self.waves[..count]) {
            let lanes = (items - index as usize * width).min(width);
            let scratch_offset = u64::from(dispatch.scratch_wave_bytes) * u64::from(index);
            let scratch_offset = placement.scratch_offset.wrapping_add(scratch_offset);
            let info = u32::from(index == 0) << 31 | count as u32;
            let info = if dispatch.target.is_rdna() { info | index << 20 } else { info };
            set_state(wave, dispatch, hardware_id(dispatch, placement, index));
            wave.die = placement.die;
            wave.set_scalar_pair(EXEC, u64::MAX >> (64 - lanes));
            set_user_registers(wave, dispatch);
            let next = set_system_registers(wave, dispatch, [id[0], id[1], id[2], info]);
            if dispatch.target.family() == Family::Gfx12 {
                let ids = [id[2] << 16 | id[1] & 0xffff, index << 25, id[0]];
                ID_REGISTERS
                    .into_iter()
                    .zip(ids)
                    .for_each(|(register, id)| wave.set_scalar(register, id));
            }
            if dispatch.target.has_architected_scratch() {
                wave.set_scalar_pair(
                    wave.scratch_base,
                    scratch_base(dispatch).wrapping_add(scratch_offset),
                );
            } else if dispatch.kernel.uses_scratch() {
                wave.set_scalar(next, scratch_offset as u32);
            }
            let dimensions = (dispatch.kernel.rsrc2 >> 11 & 3) + 1;
            set_work_item_ids(
                &mut wave.vector_mut(0)[..width],
                index * width as u32,
                size,
                dimensions,
            );
            // A kernel may ask for initial values that it has no room for, and never uses.
            wave.undeclared = None;
        }
    }

    /// Where each wave is that has not ended.
    pub(crate) fn whereabouts(&self) -> impl Iterator<Item = Whereabouts> {
        (0..).zip(&self.waves[..self.wave_count]).filter_map(|(index, wave)| {
            let waits_for = match wave.state {
                State::Ended => return None,
                State::AtGlobalSync(_) => Some(Others::Workgroups),
                _ => (wave.barrier == Phase::Arrived).then_some(Others::Waves),
            };
            let pc = if waits_for.is_some() { wave.barrier_pc } else { wave.pc };
            let call = wave.scalar_pair(RETURN_ADDRESS).wrapping_sub(4);
            Some(Whereabouts { wave: index, pc, call, waits_for })
        })
    }
}

/// `HW_ID`, or RDNA's `HW_ID1`.
fn hardware_id(dispatch: &Dispatch, placement: Placement, wave: u32) -> u32 {
    if dispatch.target.is_rdna() {
        // An engine's pairs of units lie in its two arrays in turn.
        let (unit, engine) =
            (u32::from(placement.compute_unit), u32::from(placement.shader_engine));
        let (slot, simd) = match dispatch.spans_unit_pairs() {
            true => (wave / 4, wave % 4),
            false => (wave / 2, wave % 2 * 2 + unit % 2),
        };
        return slot
            | simd << 8
            | (unit / 4 % 16) << 10
            | (unit / 2 % 2) << 16
            | (engine & 7) << 18;
    }
    let (slot, simd) = (wave / 4, wave % 4);
    let compute_unit = u32::from(placement.compute_unit & 0xf);
    slot | simd << 4 | compute_unit << 8 | u32::from(placement.shader_engine & 7) << 13
}

fn set_state(wave: &mut Wave, dispatch: &Dispatch, hardware_id: u32) {
    let rsrc1 = dispatch.kernel.rsrc1;
    let flag = |bit: u32, flag: u32| if rsrc1 >> bit & 1 != 0 { flag } else { 0 };
    let nans = match dispatch.target.has_nan_modes() {
        true => flag(21, mode::CLAMP_NAN_TO_ZERO) | flag(23, mode::IEEE),
        false => mode::CLAMP_NAN_TO_ZERO,
    };
    wave.mode = rsrc1 >> 12 & 0xff | nans | flag(26, mode::CLAMP_OVERFLOW);
    wave.pc = dispatch.kernel.entry;
    (wave.state, wave.twin) = (State::Ready, None);
    (wave.scc, wave.barrier, wave.has_left_barrier) = (false, Phase::Away, false);
    wave.hardware_id = hardware_id;
    wave.shared_aperture = (dispatch.shared_aperture >> 32) as u32;
    wave.private_aperture = (dispatch.private_aperture >> 32) as u32;
    wave.sram_ecc = dispatch.sram_ecc;
    let scratch_bytes = dispatch.scratch_wave_bytes / dispatch.kernel.width().lanes() as u32;
    wave.scratch_limit = dispatch.target.checks_scratch_bounds().then_some(scratch_bytes);
    wave.allot_registers(dispatch);
    wave.set_scalar(M0, 0);
}

fn scratch_base(dispatch: &Dispatch) -> u64 {
    join(dispatch.scratch_descriptor[0], dispatch.scratch_descriptor[1] & 0xffff)
}

/// Packs the values that the descriptor asks for, from register 0.
fn set_user_registers(wave: &mut Wave, dispatch: &Dispatch) {
    let scratch = dispatch.scratch_descriptor;
    let values = [
        (0, join(scratch[0], scratch[1])),
        (0, join(scratch[2], scratch[3])),
        (1, dispatch.packet_address),
        (2, dispatch.queue_address),
        (3, dispatch.kernarg_address),
        (4, dispatch.dispatch_id),
        (5, scratch_base(dispatch)),
        (6, u64::from(dispatch.private_segment_size).next_multiple_of(4)),
    ];
    let mut register = 0;
    for (bit, value) in values {
        if dispatch.kernel.properties >> bit & 1 != 0 {
            wave.set_scalar_pair(register, value);
            register += if bit == 6 { 1 } else { 2 };
        }
    }
    let words = (dispatch.kernel.preload & 0x7f) as u8;
    if words > 0 {
        let offset = 4 * u64::from(dispatch.kernel.preload >> 7);
        let address = dispatch.kernarg_address.wrapping_add(offset);
        wave.state = State::Preloading { address, first: register, words };
        wave.pc = wave.pc.wrapping_add(PRELOAD_HEADER);
    }
}

/// Packs the enabled ones of `values` after the user registers, and gives the next register.
fn set_system_registers(wave: &mut Wave, dispatch: &Dispatch, values: [u32; 4]) -> u8 {
    let rsrc2 = dispatch.kernel.rsrc2;
    let mut register = (rsrc2 >> 1 & 0x1f) as u8;
    for (bit, value) in (7..).zip(values) {
        if rsrc2 >> bit & 1 != 0 {
            wave.set_scalar(register, value);
            register += 1;
        }
    }
    register
}

/// Ten bits per dimension; those that the kernel does not ask for are 0.
fn set_work_item_ids(ids: &mut [u32], first: u32, [width, height, depth]: [u32; 3], asked: u32) {
    if height == 1 && depth == 1 {
        return (first..).zip(ids).for_each(|(item, id)| *id = item);
    }
    let kept = (1 << (10 * asked.min(3))) - 1;
    let (mut x, mut y, mut z) = (first % width, first / width % height, first / width / height);
    for id in ids.iter_mut() {
        *id = (x | y << 10 | z << 20) & kept;
        x += 1;
        if x == width {
            (x, y) = (0, y + 1);
            if y == height {
                (y, z) = (0, z + 1);
            }
        }
    }
}
