//! Published facts about GPU models. Descriptions start from them, and they fill gaps in dumps.

use crate::node::{HEAP_HIDDEN_VRAM, HEAP_VISIBLE_VRAM, Properties};

/// A kind of GPU.
pub(crate) struct Model {
    /// What a description calls it.
    pub key: &'static str,
    pub name: &'static str,
    pub device_ids: &'static [u64],
    compute_units: u64,
    /// Node properties, on top of [`COMMON`].
    properties: &'static [(&'static str, u64)],
    pub vram_bytes: u64,
    bus_bits: u64,
    memory_mhz: u64,
    /// From level 1 upwards.
    cache_kib: &'static [u64],
}

const COMMON: &[(&str, u64)] = &[
    ("vendor_id", 0x1002),
    ("wave_front_size", 64),
    ("simd_per_cu", 4),
    ("simd_arrays_per_engine", 1),
    ("max_waves_per_simd", 8),
    ("max_slots_scratch_cu", 32),
    ("lds_size_in_kb", 64),
    ("num_gws", 64),
    ("num_sdma_engines", 2),
    ("num_sdma_queues_per_engine", 8),
    ("num_cp_queues", 24),
    ("num_xcc", 1),
];

const MI210: Model = Model {
    key: "mi210",
    name: "AMD Instinct MI210",
    device_ids: &[0x740f],
    compute_units: 104,
    properties: &[
        ("gfx_target_version", 90010),
        ("array_count", 8),
        ("cu_per_simd_array", 14),
        ("num_sdma_xgmi_engines", 3),
        ("max_engine_clk_fcompute", 1700),
        ("fw_version", 92),
        ("sdma_fw_version", 9),
        ("capability", 746_037_888),
        ("debug_prop", 470),
    ],
    vram_bytes: 68_702_699_520,
    bus_bits: 4096,
    memory_mhz: 1600,
    cache_kib: &[16, 8192],
};

/// One of the module's two dies.
const MI250X: Model = Model {
    key: "mi250x",
    name: "AMD Instinct MI250X",
    device_ids: &[0x7408, 0x740c],
    compute_units: 110,
    ..MI210
};

/// Unpartitioned: eight dies (XCCs) of four shader engines, each die with an L2 cache of its own.
const MI300X: Model = Model {
    key: "mi300x",
    name: "AMD Instinct MI300X",
    device_ids: &[0x74a1],
    compute_units: 304,
    properties: &[
        ("gfx_target_version", 90402),
        ("num_xcc", 8),
        ("array_count", 32),
        ("cu_per_simd_array", 10),
        ("num_sdma_xgmi_engines", 14),
        ("max_engine_clk_fcompute", 2100),
        ("fw_version", 192),
        ("sdma_fw_version", 25),
        ("capability", 2_893_521_536),
        ("debug_prop", 1511),
    ],
    vram_bytes: 206_141_652_992,
    bus_bits: 8192,
    memory_mhz: 1300,
    cache_kib: &[32, 4096, 256 << 10],
};

const VEGA10: Model = Model {
    key: "vega10",
    name: "AMD Vega 10",
    device_ids: &[0x6860, 0x6861, 0x6862, 0x6863, 0x6864, 0x6867, 0x6868, 0x686c, 0x687f],
    compute_units: 64,
    properties: &[
        ("gfx_target_version", 90000),
        ("array_count", 4),
        ("cu_per_simd_array", 16),
        ("max_waves_per_simd", 10),
        ("max_engine_clk_fcompute", 1500),
        ("fw_version", 392),
        ("sdma_fw_version", 421),
        ("capability", 8832),
    ],
    vram_bytes: 17_163_091_968,
    bus_bits: 2048,
    memory_mhz: 945,
    cache_kib: &[16, 4096],
};

impl Model {
    pub const ALL: &[Self] = &[MI210, MI250X, MI300X, VEGA10];
    /// The model to assume for a GPU of which nothing is known.
    pub const FALLBACK: &Self = &MI210;

    pub fn properties(&self) -> Properties {
        let own = [("device_id", self.device_ids[0]), ("simd_count", 4 * self.compute_units)];
        Properties::of(&[COMMON, self.properties, &own].concat())
    }

    pub fn vram(&self, bytes: u64, large_bar: bool) -> Properties {
        Properties::of(&[
            ("heap_type", if large_bar { HEAP_VISIBLE_VRAM } else { HEAP_HIDDEN_VRAM }),
            ("size_in_bytes", bytes),
            ("width", self.bus_bits),
            ("mem_clk_max", self.memory_mhz),
        ])
    }

    /// One entry for each level. The driver lists every instance, but ROCr reads only the first.
    pub fn caches(&self) -> Vec<Properties> {
        const GPU_DATA_CACHE: u64 = 9;
        let cache = |(level, &kib)| {
            Properties::of(&[
                ("level", level),
                ("size", kib),
                ("cache_line_size", 64),
                ("type", GPU_DATA_CACHE),
            ])
        };
        (1..).zip(self.cache_kib).map(cache).collect()
    }
}
