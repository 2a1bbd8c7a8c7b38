//! The one list of the ioctls that the driver answers and the counters name.

macro_rules! ioctls {
    ($($number:literal $variant:ident $name:literal,)*) => {
        /// An ioctl of `/dev/kfd`, named as in `kfd_ioctl.h`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Ioctl {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        pub(super) const NAMES: &[(u8, &str)] = &[$(($number, $name),)*];

        impl Ioctl {
            /// The ioctl that has this number.
            #[inline]
            pub fn from_number(number: u8) -> Option<Self> {
                match number {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

ioctls! {
    0x01 GetVersion "get_version",
    0x02 CreateQueue "create_queue",
    0x03 DestroyQueue "destroy_queue",
    0x04 SetMemoryPolicy "set_memory_policy",
    0x05 GetClockCounters "get_clock_counters",
    0x07 UpdateQueue "update_queue",
    0x08 CreateEvent "create_event",
    0x09 DestroyEvent "destroy_event",
    0x0a SetEvent "set_event",
    0x0b ResetEvent "reset_event",
    0x0c WaitEvents "wait_events",
    0x11 SetScratchBackingVa "set_scratch_backing_va",
    0x12 GetTileConfig "get_tile_config",
    0x13 SetTrapHandler "set_trap_handler",
    0x14 GetProcessAperturesNew "get_process_apertures_new",
    0x15 AcquireVm "acquire_vm",
    0x16 AllocMemoryOfGpu "alloc_memory_of_gpu",
    0x17 FreeMemoryOfGpu "free_memory_of_gpu",
    0x18 MapMemoryToGpu "map_memory_to_gpu",
    0x19 UnmapMemoryFromGpu "unmap_memory_from_gpu",
    0x1a SetCuMask "set_cu_mask",
    0x1c GetDmabufInfo "get_dmabuf_info",
    0x1d ImportDmabuf "import_dmabuf",
    0x1e AllocQueueGws "alloc_queue_gws",
    0x20 Svm "svm",
    0x21 SetXnackMode "set_xnack_mode",
    0x23 AvailableMemory "available_memory",
    0x24 ExportDmabuf "export_dmabuf",
    0x25 RuntimeEnable "runtime_enable",
    0x80 IpcImportHandle "ipc_import_handle",
    0x81 IpcExportHandle "ipc_export_handle",
}
