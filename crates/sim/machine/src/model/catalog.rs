//! Published facts about GPU models, in the driver's terms.

use super::Model;

pub(super) const ALL: &[Model] =
    &[MI210, MI250X, MI300X, MI308X, VEGA10, RX6650XT, RX7900XTX, RADEON8060S, RX9070XT];

/// Before gfx10: waves of 64, four SIMDs to a compute unit.
const GCN: &[(&str, u64)] = &[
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

/// From gfx10: waves of 32, and compute units of two SIMDs that work in pairs.
const RDNA: &[(&str, u64)] = &[
    ("vendor_id", 0x1002),
    ("wave_front_size", 32),
    ("simd_per_cu", 2),
    ("simd_arrays_per_engine", 2),
    ("cu_per_simd_array", 8),
    ("max_waves_per_simd", 16),
    ("max_slots_scratch_cu", 32),
    ("lds_size_in_kb", 64),
    ("num_gws", 64),
    ("num_sdma_engines", 2),
    ("num_sdma_queues_per_engine", 6),
    ("num_cp_queues", 8),
    ("num_xcc", 1),
    ("debug_prop", 1495),
];

pub(super) const MI210: Model = Model {
    key: "mi210",
    name: "AMD Instinct MI210",
    device_ids: &[0x740f],
    compute_units: 104,
    family: GCN,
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
    cache_line_bytes: 128,
    pcie_bandwidth: 32_000,
    xgmi_bandwidth: 50_000,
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
    family: GCN,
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
    cache_line_bytes: 128,
    pcie_bandwidth: 64_000,
    xgmi_bandwidth: 64_000,
};

/// An MI300X with four smaller dies.
const MI308X: Model = Model {
    key: "mi308x",
    name: "AMD Instinct MI308X",
    device_ids: &[0x74a2],
    compute_units: 80,
    properties: &[
        ("gfx_target_version", 90402),
        ("num_xcc", 4),
        ("array_count", 16),
        ("cu_per_simd_array", 10),
        ("num_sdma_xgmi_engines", 6),
        ("max_engine_clk_fcompute", 1420),
        ("fw_version", 149),
        ("sdma_fw_version", 19),
        ("capability", 746_037_888),
        ("debug_prop", 1511),
    ],
    ..MI300X
};

const VEGA10: Model = Model {
    key: "vega10",
    name: "AMD Vega 10",
    device_ids: &[0x6860, 0x6861, 0x6862, 0x6863, 0x6864, 0x6867, 0x6868, 0x686c, 0x687f],
    compute_units: 64,
    family: GCN,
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
    cache_line_bytes: 64,
    pcie_bandwidth: 16_000,
    ..MI210
};

const RX6650XT: Model = Model {
    key: "rx6650xt",
    name: "AMD Radeon RX 6650 XT",
    device_ids: &[0x73ef],
    compute_units: 32,
    properties: &[
        ("gfx_target_version", 100_302),
        ("array_count", 4),
        ("num_sdma_queues_per_engine", 8),
        ("max_engine_clk_fcompute", 2765),
        ("fw_version", 122),
        ("sdma_fw_version", 76),
        ("capability", 671_326_848),
    ],
    vram_bytes: 8176 << 20,
    bus_bits: 128,
    memory_mhz: 1094,
    cache_kib: &[16, 2048, 32 << 10],
    cache_line_bytes: 128,
    pcie_bandwidth: 16_000,
    ..RX7900XTX
};

const RX7900XTX: Model = Model {
    key: "rx7900xtx",
    name: "AMD Radeon RX 7900 XTX",
    device_ids: &[0x744c],
    compute_units: 96,
    family: RDNA,
    properties: &[
        ("gfx_target_version", 110_000),
        ("array_count", 12),
        ("max_engine_clk_fcompute", 2526),
        ("fw_version", 2140),
        ("sdma_fw_version", 20),
        ("capability", 671_588_992),
    ],
    vram_bytes: 24_560 << 20,
    bus_bits: 384,
    memory_mhz: 1249,
    cache_kib: &[32, 6144, 96 << 10],
    cache_line_bytes: 128,
    ..MI210
};

/// The GPU of the Ryzen AI Max+ 395, "Strix Halo". Its memory is a share of the system's.
const RADEON8060S: Model = Model {
    key: "radeon8060s",
    name: "AMD Radeon 8060S Graphics",
    device_ids: &[0x1586],
    compute_units: 40,
    properties: &[
        ("gfx_target_version", 110_501),
        ("array_count", 4),
        ("cu_per_simd_array", 10),
        ("num_sdma_engines", 1),
        ("max_engine_clk_fcompute", 2900),
        ("fw_version", 35),
        ("sdma_fw_version", 18),
        ("capability", 671_326_848),
    ],
    vram_bytes: 64 << 30,
    bus_bits: 256,
    memory_mhz: 1000,
    cache_kib: &[32, 2048, 32 << 10],
    ..RX7900XTX
};

const RX9070XT: Model = Model {
    key: "rx9070xt",
    name: "AMD Radeon RX 9070 XT",
    device_ids: &[0x7550],
    compute_units: 64,
    properties: &[
        ("gfx_target_version", 120_001),
        ("array_count", 8),
        ("num_cp_queues", 4),
        ("max_engine_clk_fcompute", 2400),
        ("fw_version", 3250),
        ("sdma_fw_version", 36502),
        ("capability", 1_745_068_672),
    ],
    vram_bytes: 16_304 << 20,
    bus_bits: 256,
    memory_mhz: 1258,
    cache_kib: &[32, 8192, 64 << 10],
    cache_line_bytes: 256,
    pcie_bandwidth: 64_000,
    ..RX7900XTX
};
