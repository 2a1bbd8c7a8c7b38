//! How many workgroups of a kernel fit on a compute unit at once.

use crate::{Architecture, Properties};

/// Scalar registers are handed to a wave in blocks of this many.
const SCALAR_REGISTER_BLOCK: u32 = 16;

/// What each wave and workgroup of a kernel takes from a compute unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelResources {
    /// Vector registers per work-item.
    pub vector_registers: u32,
    /// Scalar registers per wave.
    pub scalar_registers: u32,
    /// Work-items per wave.
    pub wave_size: u32,
    /// Whether a workgroup may spread over both compute units of a workgroup processor.
    pub wgp_mode: bool,
    /// Static and dynamic local data share per workgroup, in bytes.
    pub lds_bytes: u64,
}

impl Properties {
    /// The work-items of `kernel` that registers allow on one compute unit.
    pub fn resident_threads(&self, kernel: &KernelResources) -> u32 {
        let slots = self.waves_per_unit / self.simds_per_unit.max(1);
        let waves = waves_per_simd(self.architecture, self.wave_size, kernel).min(slots);
        waves * usable_simds(self.architecture, self.simds_per_unit, kernel) * kernel.wave_size
    }

    /// The workgroups of `group_size` work-items that one compute unit holds at once.
    pub fn resident_groups(&self, kernel: &KernelResources, group_size: u32) -> u32 {
        self.groups_within(self.resident_threads(kernel), kernel, group_size)
    }

    /// The same, for a kernel whose [`Self::resident_threads`] are known.
    #[inline]
    pub fn groups_within(&self, threads: u32, kernel: &KernelResources, group_size: u32) -> u32 {
        if !(1..=self.max_group_size).contains(&group_size) {
            return 0;
        }
        let whole_waves = group_size.next_multiple_of(kernel.wave_size.max(1));
        let by_lds = groups_by_lds(self.architecture, self.lds_bytes, kernel.lds_bytes);
        (threads / whole_waves).min(by_lds)
    }
}

/// A workgroup that must stay on one compute unit of a pair cannot pool the room of both.
fn usable_simds(architecture: Architecture, per_unit: u32, kernel: &KernelResources) -> u32 {
    const SIMDS_OF_ONE_IN_A_PAIR: u32 = 2;
    match architecture.pairs_compute_units() && !kernel.wgp_mode {
        true => per_unit.min(SIMDS_OF_ONE_IN_A_PAIR),
        false => per_unit,
    }
}

#[inline]
fn groups_by_lds(architecture: Architecture, available: u32, used: u64) -> u32 {
    let block = architecture.lds_block();
    let groups = (u64::from(available) / block).checked_div(used.div_ceil(block));
    groups.map_or(u32::MAX, |groups| groups as u32)
}

fn waves_per_simd(architecture: Architecture, native_wave: u32, kernel: &KernelResources) -> u32 {
    let fit = |file: u32, block: u32, used: u32| file / block / used.div_ceil(block).max(1);
    // A wave of twice the native size takes each register twice.
    let width = (kernel.wave_size / native_wave.max(1)).clamp(1, 2);
    let (file, block) = architecture.vector_registers();
    let by_vector = fit(file / width, block / width, kernel.vector_registers);
    let by_scalar = architecture
        .shared_scalar_registers()
        .map_or(u32::MAX, |file| fit(file, SCALAR_REGISTER_BLOCK, kernel.scalar_registers));
    by_vector.min(by_scalar).min(architecture.dispatched_waves_per_simd())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIGHT: KernelResources = KernelResources {
        vector_registers: 4,
        scalar_registers: 8,
        wave_size: 32,
        wgp_mode: true,
        lds_bytes: 0,
    };

    fn waves(processor: &str, native: u32, wave_size: u32, vector: u32, scalar: u32) -> u32 {
        let (vector_registers, scalar_registers) = (vector, scalar);
        let kernel = KernelResources { vector_registers, scalar_registers, wave_size, ..LIGHT };
        waves_per_simd(Architecture::parse(processor).unwrap(), native, &kernel)
    }

    #[test]
    fn the_scarcer_register_file_sets_the_limit() {
        assert_eq!(waves("gfx90a", 64, 64, 128, 16), 4);
        assert_eq!(waves("gfx90a", 64, 64, 129, 16), 3);
        assert_eq!(waves("gfx90a", 64, 64, 8, 102), 7);
        assert_eq!(waves("gfx906", 64, 64, 128, 16), 2);
        assert_eq!(waves("gfx1100", 32, 32, 96, 106), 16);
        assert_eq!(waves("gfx1100", 32, 64, 96, 106), 8);
    }

    #[test]
    fn the_dispatcher_limits_a_kernel_that_needs_few_registers() {
        assert_eq!(waves("gfx906", 64, 64, 4, 8), 8);
        assert_eq!(waves("gfx1010", 32, 32, 4, 8), 16);
    }

    #[test]
    fn only_a_kernel_in_wgp_mode_has_the_simds_of_a_pair() {
        for (processor, per_unit, wgp_mode, usable) in [
            ("gfx90a", 4, false, 4),
            ("gfx1100", 4, true, 4),
            ("gfx1100", 4, false, 2),
            ("gfx1100", 2, true, 2),
        ] {
            let (chip, kernel) =
                (Architecture::parse(processor), KernelResources { wgp_mode, ..LIGHT });
            assert_eq!(usable_simds(chip.unwrap(), per_unit, &kernel), usable, "{processor}");
        }
    }

    #[test]
    fn local_data_share_is_taken_in_whole_blocks() {
        let groups = |chip, used| groups_by_lds(Architecture::parse(chip).unwrap(), 65_536, used);
        assert_eq!(
            [0, 21_504, 21_505, u64::MAX].map(|used| groups("gfx90a", used)),
            [u32::MAX, 3, 2, 0]
        );
        assert_eq!([groups("gfx90a", 2560), groups("gfx1100", 2560)], [25, 21]);
    }
}
