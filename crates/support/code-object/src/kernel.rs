//! What a launch needs to know about a kernel.

/// A kernel, as its code object's metadata describes it.
///
/// Every argument, explicit or hidden, lies within `kernarg_size`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The name by which programs ask for it; mangled, for C++.
    pub name: String,
    /// The symbol of its descriptor, by which ROCr knows it.
    pub symbol: String,
    /// Who launches it.
    pub role: Role,
    /// The arguments that the caller passes, in order.
    pub arguments: Vec<Argument>,
    /// The arguments that the runtime fills in. Those that the kernel does not use, or that
    /// stay zero, are left out.
    pub hidden: Vec<HiddenArgument>,
    /// Bytes in the argument block.
    pub kernarg_size: u32,
    /// The argument block's alignment, a power of two.
    pub kernarg_align: u32,
    /// Bytes of LDS per workgroup, before any dynamic share.
    pub group_segment_size: u32,
    /// Bytes of scratch per work-item, before any dynamic stack.
    pub private_segment_size: u32,
    /// Whether it needs a stack whose size the compiler could not bound.
    pub uses_dynamic_stack: bool,
    /// Lanes per wave: 32 or 64.
    pub wavefront_size: u32,
    /// Whether a workgroup may spread over a pair of compute units, as it can from gfx10. Code
    /// objects of version 4 do not say, and count as not.
    pub wgp_mode: bool,
    /// Scalar registers per wave.
    pub sgpr_count: u32,
    /// Vector registers per lane; from gfx90a on, with the accumulation registers.
    pub vgpr_count: u32,
    /// The most work-items that a workgroup may have.
    pub max_workgroup_size: u32,
    /// The only workgroup shape allowed, if the source demands one.
    pub required_workgroup_size: Option<[u32; 3]>,
    /// The workgroup shape that the source suggests.
    pub workgroup_size_hint: Option<[u32; 3]>,
    /// The type that the source says it mostly computes with.
    pub vector_type_hint: Option<String>,
    /// Whether the code assumes that the grid is a whole number of workgroups.
    pub uniform_workgroup_size: bool,
}

impl Kernel {
    /// Bytes from the start of the argument block to the end of the last explicit argument.
    pub fn explicit_size(&self) -> u32 {
        self.arguments.iter().map(|argument| argument.offset + argument.size).max().unwrap_or(0)
    }

    /// The offset of a hidden argument, if the kernel uses it.
    pub fn hidden_offset(&self, kind: Hidden) -> Option<u32> {
        self.hidden.iter().find(|hidden| hidden.kind == kind).map(|hidden| hidden.offset)
    }
}

/// Who launches a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The program.
    Normal,
    /// The runtime, with one work-item, after loading: it runs the device-side constructors.
    Init,
    /// The runtime, with one work-item, before unloading: it runs the device-side destructors.
    Fini,
}

/// An argument that the caller passes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// Its name in the source, if the compiler kept it.
    pub name: Option<String>,
    /// Its type in the source, if the compiler kept it.
    pub type_name: Option<String>,
    /// Its place in the argument block.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// How it is passed.
    pub kind: ArgumentKind,
    /// What a pointer points into.
    pub address_space: Option<AddressSpace>,
    /// How an image or pipe is declared.
    pub access: Option<Access>,
    /// The alignment that a [`ArgumentKind::DynamicSharedPointer`] needs, a power of two.
    pub pointee_align: Option<u32>,
    /// Whether it is declared as a pointer to `const`.
    pub is_const: bool,
    /// Whether it is declared as a `restrict` pointer.
    pub is_restrict: bool,
    /// Whether it is declared as a pointer to `volatile`.
    pub is_volatile: bool,
}

/// How an explicit argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// Plain bytes.
    ByValue,
    /// A pointer to global or constant memory.
    GlobalBuffer,
    /// An offset into LDS that the runtime assigns (OpenCL's `__local` pointer).
    DynamicSharedPointer,
    /// A pointer to a sampler descriptor.
    Sampler,
    /// A pointer to an image descriptor.
    Image,
    /// A pointer to an OpenCL pipe.
    Pipe,
    /// A pointer to an OpenCL device-side queue.
    Queue,
}

/// The memory that a pointer argument points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AddressSpace {
    /// Scratch.
    Private,
    /// Device or host memory.
    Global,
    /// Global memory that the kernel only reads.
    Constant,
    /// LDS.
    Local,
    /// Any of the above.
    Generic,
    /// The global data share.
    Region,
}

/// An OpenCL access qualifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// `read_only`.
    ReadOnly,
    /// `write_only`.
    WriteOnly,
    /// `read_write`.
    ReadWrite,
}

/// An argument that the runtime fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HiddenArgument {
    /// What it holds, which also fixes its [size](Hidden::size).
    pub kind: Hidden,
    /// Its place in the argument block.
    pub offset: u32,
}

/// What a hidden argument holds. An index is an axis: 0, 1 or 2 for x, y or z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hidden {
    /// Whole workgroups along an axis.
    BlockCount(usize),
    /// Work-items per workgroup along an axis.
    GroupSize(usize),
    /// Work-items in the last, partial workgroup along an axis.
    Remainder(usize),
    /// The id of the first work-item along an axis.
    GlobalOffset(usize),
    /// The number of axes in use.
    GridDimensions,
    /// The address of the buffer for buffered printf. Every kernel of a code object with printf
    /// formats has it, whether it prints or not.
    PrintfBuffer,
    /// The address of the queue's hostcall buffer.
    HostcallBuffer,
    /// The address of a cooperative launch's synchronisation block, or null.
    GridSync,
    /// The address of the heap behind device-side `malloc`.
    Heap,
    /// Bytes of dynamic LDS.
    DynamicLdsSize,
    /// The address of the hardware queue.
    QueuePointer,
}

impl Hidden {
    /// The argument's size in bytes.
    pub fn size(self) -> u32 {
        match self {
            Self::GroupSize(_) | Self::Remainder(_) | Self::GridDimensions => 2,
            Self::BlockCount(_) | Self::DynamicLdsSize => 4,
            _ => 8,
        }
    }
}
