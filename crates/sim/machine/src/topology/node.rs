//! One node of the driver's topology, in the driver's own terms.

use std::collections::BTreeMap;

use super::board::Board;
use super::link::Link;

/// `heap_type` of system memory.
const HEAP_SYSTEM: u64 = 0;
/// `heap_type` of VRAM that the CPU can see.
pub(crate) const HEAP_VISIBLE_VRAM: u64 = 1;
/// `heap_type` of VRAM behind a small BAR.
pub(crate) const HEAP_HIDDEN_VRAM: u64 = 2;
/// The `capability` bit for error correction in registers.
pub(crate) const CAPABILITY_SRAM_ECC: u64 = 1 << 26;
/// The `capability` bit for the SVM interface.
pub(crate) const CAPABILITY_SVM: u64 = 1 << 27;
/// Render nodes are numbered from here.
pub(crate) const FIRST_RENDER_MINOR: u64 = 128;

/// The lines of one `properties` file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Properties(BTreeMap<&'static str, u64>);

impl Properties {
    pub fn of(pairs: &[(&'static str, u64)]) -> Self {
        Self(pairs.iter().copied().collect())
    }

    /// The value of `key`. As for ROCr, an absent key is zero.
    pub fn get(&self, key: &str) -> u64 {
        self.0.get(key).copied().unwrap_or(0)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn set(&mut self, key: &'static str, value: u64) {
        self.0.insert(key, value);
    }

    pub fn set_if_absent(&mut self, key: &'static str, value: u64) {
        self.0.entry(key).or_insert(value);
    }

    pub fn remove_if_equal(&mut self, key: &'static str, value: u64) {
        self.0.retain(|name, own| (*name, *own) != (key, value));
    }

    fn text(&self) -> String {
        self.0.iter().map(|(key, value)| format!("{key} {value}\n")).collect()
    }
}

/// A CPU socket (or NUMA node), or a GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Node {
    /// Zero for a CPU.
    pub gpu_id: u32,
    /// A GPU's marketing name.
    pub name: String,
    pub properties: Properties,
    pub mem_banks: Vec<Properties>,
    pub caches: Vec<Properties>,
    pub io_links: Vec<Properties>,
    pub p2p_links: Vec<Properties>,
    pub board: Board,
}

impl Node {
    pub const USUAL_CORES: u64 = 64;

    /// The id given to a GPU at `node` that came without one. The driver's are 16-bit hashes.
    pub fn invented_gpu_id(node: usize) -> u32 {
        0xa000 + node as u32
    }

    /// The serial number given to a GPU, by the place among the GPUs of its first partition.
    pub fn invented_unique_id(gpu: usize) -> u64 {
        0x51d0_0000_0000_0001 + gpu as u64
    }

    pub fn cpu(cores: u64) -> Self {
        let properties =
            Properties::of(&[("cpu_cores_count", cores), ("max_engine_clk_ccompute", 2450)]);
        Self { properties, ..Self::default() }
    }

    pub fn system_memory(bytes: u64) -> Properties {
        Properties::of(&[("heap_type", HEAP_SYSTEM), ("size_in_bytes", bytes), ("width", 64)])
    }

    pub fn is_gpu(&self) -> bool {
        self.properties.get("simd_count") != 0
    }

    pub fn has_large_bar(&self) -> bool {
        self.mem_banks.iter().any(|bank| bank.get("heap_type") == HEAP_VISIBLE_VRAM)
    }

    /// Its links, each with the node that it leads to.
    pub fn links(&self) -> impl Iterator<Item = (usize, Link)> {
        let decode = |indirect| {
            move |entry: &Properties| (entry.get("node_to") as usize, Link::of(entry, indirect))
        };
        self.io_links.iter().map(decode(false)).chain(self.p2p_links.iter().map(decode(true)))
    }

    /// The node's files by relative path. The `*_count` properties always match the folders.
    pub fn files(&self) -> Vec<(String, String)> {
        let mut properties = self.properties.clone();
        let mut files = Vec::new();
        for (folder, count, entries) in [
            ("mem_banks", "mem_banks_count", &self.mem_banks),
            ("caches", "caches_count", &self.caches),
            ("io_links", "io_links_count", &self.io_links),
            ("p2p_links", "p2p_links_count", &self.p2p_links),
        ] {
            // Old kernels have no `p2p_links_count`, and the thunk then derives those links itself.
            if properties.has(count) || !entries.is_empty() {
                properties.set(count, entries.len() as u64);
            }
            for (index, entry) in entries.iter().enumerate() {
                files.push((format!("{folder}/{index}/properties"), entry.text()));
            }
        }
        files.push(("properties".into(), properties.text()));
        files.push(("gpu_id".into(), format!("{}\n", self.gpu_id)));
        let of_board = |(name, line)| (format!("board/{name}"), format!("{line}\n"));
        files.extend(self.board.iter().map(of_board));
        files.push(("name".into(), format!("{}\n", self.name)));
        files
    }
}
