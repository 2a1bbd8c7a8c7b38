//! GPU models. Descriptions start from them, and they fill gaps in dumps.

mod catalog;

use crate::topology::node::{HEAP_HIDDEN_VRAM, HEAP_VISIBLE_VRAM, Node, Properties};

/// A kind of GPU.
pub(crate) struct Model {
    /// What a description calls it.
    pub key: &'static str,
    pub name: &'static str,
    device_ids: &'static [u64],
    compute_units: u64,
    /// Node properties that it shares with its relatives.
    family: &'static [(&'static str, u64)],
    /// Its own, on top of those.
    properties: &'static [(&'static str, u64)],
    vram_bytes: u64,
    bus_bits: u64,
    memory_mhz: u64,
    /// From level 1 upwards.
    cache_kib: &'static [u64],
    /// That of level 2, the one that ROCr reports. Every level is listed with it.
    cache_line_bytes: u64,
    /// In MB/s.
    pub pcie_bandwidth: u64,
    /// Of one link, in MB/s.
    pub xgmi_bandwidth: u64,
}

impl Model {
    pub const ALL: &[Self] = catalog::ALL;

    pub fn with_device_id(id: u64) -> Option<&'static Self> {
        Self::ALL.iter().find(|model| model.device_ids.contains(&id))
    }

    /// The model of a GPU with these properties, or the one most like it.
    pub fn of(gpu: &Properties) -> &'static Self {
        Self::with_device_id(gpu.get("device_id"))
            .unwrap_or_else(|| Self::nearest(gpu.get("gfx_target_version")))
    }

    /// The model whose `gfx_target_version` is closest to `version`.
    pub fn nearest(version: u64) -> &'static Self {
        let distance = |model: &&Self| model.get("gfx_target_version").abs_diff(version);
        Self::ALL.iter().min_by_key(distance).unwrap_or(&catalog::MI210)
    }

    pub fn get(&self, key: &str) -> u64 {
        Properties::of(&[self.family, self.properties].concat()).get(key)
    }

    /// A whole GPU of this model, as yet without ids, links or a place.
    pub fn node(&self, large_bar: bool) -> Node {
        let simds = self.get("simd_per_cu") * self.compute_units;
        let own = [("device_id", self.device_ids[0]), ("simd_count", simds)];
        let vram = Properties::of(&[
            ("heap_type", if large_bar { HEAP_VISIBLE_VRAM } else { HEAP_HIDDEN_VRAM }),
            ("size_in_bytes", self.vram_bytes),
            ("width", self.bus_bits),
            ("mem_clk_max", self.memory_mhz),
        ]);
        Node {
            name: self.name.into(),
            properties: Properties::of(&[self.family, self.properties, &own].concat()),
            mem_banks: vec![vram],
            // One entry for each level. The driver lists every instance, but ROCr reads the first.
            caches: (1..)
                .zip(self.cache_kib)
                .map(|(level, &kib)| cache(level, kib, self.cache_line_bytes))
                .collect(),
            ..Node::default()
        }
    }
}

fn cache(level: u64, kib: u64, line_bytes: u64) -> Properties {
    const GPU_DATA_CACHE: u64 = 9;
    Properties::of(&[
        ("level", level),
        ("size", kib),
        ("cache_line_size", line_bytes),
        ("type", GPU_DATA_CACHE),
    ])
}

/// The memory of one of `partitions`: an equal share in whole pages, whatever the NPS mode.
pub(crate) fn share_of(vram: &Properties, partitions: u64) -> Properties {
    let mut share = vram.clone();
    share.set("size_in_bytes", vram.get("size_in_bytes") / partitions / 4096 * 4096);
    share
}
