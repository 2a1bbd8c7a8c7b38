//! The user's settings, and the environment variables that they come from.

use std::env;
use std::path::PathBuf;

use memory::HmmFlags;
use properties::FrontEnd;
use queue::CuMask;

const MIB: usize = 1 << 20;

/// How the runtime behaves. Each field names the variable that [`Settings::from_env`] reads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// `HIP_VISIBLE_DEVICES`, else `CUDA_VISIBLE_DEVICES`; for OpenCL, `GPU_DEVICE_ORDINAL`: the
    /// GPUs to use, by index or UUID.
    pub visible_devices: Option<String>,
    /// `GPU_MAX_HW_QUEUES`: shared hardware queues for each priority and device.
    pub max_hardware_queues: usize,
    /// `ROC_GLOBAL_CU_MASK`: the compute units that all queues are confined to.
    pub global_cu_mask: Option<CuMask>,
    /// `ROC_BARRIER_SYNC`: whether a wait appends a barrier packet, or uses the signal of the last
    /// dispatch.
    pub barrier_sync: bool,
    /// `ROC_ACTIVE_WAIT`: whether waits spin without limit, unless asked to block.
    pub active_wait: bool,
    /// `AMD_OPT_FLUSH`: whether dispatches use agent-scope fences where those suffice.
    pub narrow_fences: bool,
    /// `AMD_SERIALIZE_KERNEL`, or `HIP_LAUNCH_BLOCKING`: waits around each launch.
    pub serialize_kernels: Serialize,
    /// `AMD_SERIALIZE_COPY`: waits around each copy and fill.
    pub serialize_copies: Serialize,
    /// `ROC_ENABLE_LARGE_BAR`: whether a large BAR is reported and used.
    pub large_bar: bool,
    /// `GPU_ENABLE_WGP_MODE`: whether RDNA's compute units are counted, masked and compiled for in
    /// pairs.
    pub wgp_mode: bool,
    /// `HIP_FORCE_DEV_KERNARG`: whether kernel arguments go in VRAM. Unset, the chip decides.
    pub device_kernargs: Option<bool>,
    /// `DEBUG_CLR_KERNARG_HDP_FLUSH_WA`: whether the CPU's writes to VRAM are flushed through
    /// the HDP register.
    pub flush_kernargs_by_register: bool,
    /// `ROC_HMM_FLAGS`: overrides of where managed memory goes.
    pub hmm: HmmFlags,
    /// `GPU_STAGING_BUFFER_SIZE`, in MiB: the bytes that one pageable copy keeps in flight.
    pub staging_bytes: usize,
    /// `GPU_PINNED_MIN_XFER_SIZE`, in MiB: pageable copies larger than this pin their pages.
    pub pin_threshold_bytes: usize,
    /// `HIP_INITIAL_DM_SIZE`: the bytes first set aside for `malloc` in kernels.
    pub heap_bytes: usize,
    /// `HIP_HIDDEN_FREE_MEM`, in MiB: the bytes that are left out of the free memory reported.
    pub hidden_free_bytes: usize,
    /// `HIP_ENABLE_DEFERRED_LOADING`: whether HIP loads a program's code at its first use.
    pub deferred_loading: bool,
    /// `HIP_FORCE_SPIRV_CODEOBJECT`: whether SPIR-V is chosen over code for the GPU itself.
    pub prefer_spirv: bool,
    /// `HIP_HOST_COHERENT`: whether HIP's host memory is coherent where its flags do not say.
    pub host_coherent: bool,
    /// `ROCDEV_LIBNUMA`; see [`Self::set_libnuma`].
    pub(crate) libnuma: Option<PathBuf>,
    /// `AMD_LOG_LEVEL`: 0 for no log, then errors, warnings, information, decisions and detail.
    pub log_level: u64,
    /// `AMD_LOG_MASK`: the subjects to log.
    pub log_mask: u64,
    /// `AMD_LOG_LEVEL_FILE`: where to log instead of stderr. The process id is appended.
    pub log_file: Option<PathBuf>,
    /// `ROCDEV_TRACE`: the file to add a timeline of this process to.
    pub trace_file: Option<PathBuf>,
}

/// When the host waits for a command's stream, to find out which command is at fault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serialize {
    /// Before submitting the command.
    pub before: bool,
    /// After submitting it.
    pub after: bool,
}

impl Settings {
    /// The settings that the environment gives for `front_end`.
    pub fn from_env(front_end: FrontEnd) -> Self {
        Self::from_lookup(front_end, |name| env::var(name).ok())
    }

    /// Has the runtime load this library in place of the system's libnuma.
    ///
    /// # Safety
    /// Loading the library, and calling it as libnuma, is sound.
    ///
    /// ```compile_fail,E0616
    /// rocdev_core::Settings::default().libnuma = Some("/any/library.so".into());
    /// ```
    pub unsafe fn set_libnuma(&mut self, path: impl Into<PathBuf>) {
        self.libnuma = Some(path.into());
    }

    pub(crate) fn topology_options(&self) -> properties::Options {
        let mut options = properties::Options::default();
        options.visible_devices = self.visible_devices.clone();
        options.ignore_large_bar = !self.large_bar;
        options.ignore_pairing = !self.wgp_mode;
        options
    }

    pub(crate) fn queue_options(&self) -> queue::Options {
        let mut options = queue::Options::default();
        options.barrier_sync = self.barrier_sync;
        options.always_system_scope = !self.narrow_fences;
        options.device_kernargs = self.device_kernargs;
        options.flush_by_register = self.flush_kernargs_by_register;
        options.global_cu_mask = self.global_cu_mask.clone();
        options
    }

    /// A value that cannot be read counts as unset.
    fn from_lookup(front_end: FrontEnd, text: impl Fn(&str) -> Option<String>) -> Self {
        let number = |name| text(name).and_then(|text| parse_number(&text));
        let flag = |name| number(name).map(|number| number != 0);
        let size = |name| number(name).map(|number| number as usize);
        let mebibytes = |name| size(name).map(|size| size.saturating_mul(MIB));
        let path = |name| text(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let serialize = |bits: u64| Serialize { before: bits & 1 != 0, after: bits & 2 != 0 };
        let launch_blocking = if flag("HIP_LAUNCH_BLOCKING") == Some(true) { 2 } else { 0 };
        Self {
            visible_devices: match front_end {
                FrontEnd::OpenCl => text("GPU_DEVICE_ORDINAL"),
                _ => text("HIP_VISIBLE_DEVICES").or(text("CUDA_VISIBLE_DEVICES")),
            },
            max_hardware_queues: size("GPU_MAX_HW_QUEUES").unwrap_or(4),
            global_cu_mask: text("ROC_GLOBAL_CU_MASK").and_then(|text| CuMask::from_hex(&text)),
            barrier_sync: flag("ROC_BARRIER_SYNC").unwrap_or(true),
            active_wait: flag("ROC_ACTIVE_WAIT").unwrap_or(false),
            narrow_fences: flag("AMD_OPT_FLUSH").unwrap_or(true),
            serialize_kernels: serialize(
                number("AMD_SERIALIZE_KERNEL").unwrap_or(0) | launch_blocking,
            ),
            serialize_copies: serialize(number("AMD_SERIALIZE_COPY").unwrap_or(0)),
            large_bar: flag("ROC_ENABLE_LARGE_BAR").unwrap_or(true),
            wgp_mode: flag("GPU_ENABLE_WGP_MODE").unwrap_or(true),
            device_kernargs: flag("HIP_FORCE_DEV_KERNARG"),
            flush_kernargs_by_register: flag("DEBUG_CLR_KERNARG_HDP_FLUSH_WA").unwrap_or(false),
            hmm: HmmFlags::from_bits(number("ROC_HMM_FLAGS").unwrap_or(0)),
            staging_bytes: mebibytes("GPU_STAGING_BUFFER_SIZE").unwrap_or(MIB).clamp(MIB, 1 << 30),
            pin_threshold_bytes: mebibytes("GPU_PINNED_MIN_XFER_SIZE").unwrap_or(MIB),
            heap_bytes: size("HIP_INITIAL_DM_SIZE").unwrap_or(8 * MIB),
            hidden_free_bytes: mebibytes("HIP_HIDDEN_FREE_MEM").unwrap_or(0),
            deferred_loading: flag("HIP_ENABLE_DEFERRED_LOADING").unwrap_or(true),
            prefer_spirv: flag("HIP_FORCE_SPIRV_CODEOBJECT").unwrap_or(false),
            host_coherent: flag("HIP_HOST_COHERENT").unwrap_or(false),
            libnuma: path("ROCDEV_LIBNUMA"),
            log_level: number("AMD_LOG_LEVEL").unwrap_or(0),
            log_mask: number("AMD_LOG_MASK").unwrap_or(u64::MAX),
            log_file: path("AMD_LOG_LEVEL_FILE"),
            trace_file: path("ROCDEV_TRACE"),
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::from_lookup(FrontEnd::Hip, |_| None)
    }
}

/// A decimal or `0x` number, `true` or `false`.
fn parse_number(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse::<i64>().map(|n| n as u64).or(text.parse::<bool>().map(u64::from)).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(front_end: FrontEnd, pairs: &[(&str, &str)]) -> Settings {
        let value = |name: &str| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into());
        Settings::from_lookup(front_end, value)
    }

    #[test]
    fn booleans_are_words_or_numbers_and_nonsense_is_unset() {
        let barrier_sync = |text| read(FrontEnd::Hip, &[("ROC_BARRIER_SYNC", text)]).barrier_sync;
        for off in ["0", "false", "False", " 0\r", "0x0"] {
            assert!(!barrier_sync(off), "{off:?}");
        }
        for on in ["1", "TRUE", "-1", "7", "", "maybe"] {
            assert!(barrier_sync(on), "{on:?}");
        }
    }

    #[test]
    fn each_front_end_has_its_own_list_of_devices() {
        let all = [
            ("HIP_VISIBLE_DEVICES", ""),
            ("CUDA_VISIBLE_DEVICES", "1"),
            ("GPU_DEVICE_ORDINAL", "2"),
        ];
        assert_eq!(read(FrontEnd::Hip, &all).visible_devices.as_deref(), Some(""));
        assert_eq!(read(FrontEnd::Hip, &all[1..]).visible_devices.as_deref(), Some("1"));
        assert_eq!(read(FrontEnd::OpenCl, &all).visible_devices.as_deref(), Some("2"));
    }

    #[test]
    fn blocking_launches_wait_afterwards() {
        let pairs = [("HIP_LAUNCH_BLOCKING", "1"), ("AMD_SERIALIZE_COPY", "1")];
        let settings = read(FrontEnd::Hip, &pairs);
        assert_eq!(settings.serialize_kernels, Serialize { before: false, after: true });
        assert_eq!(settings.serialize_copies, Serialize { before: true, after: false });
    }
}
