//! AQL packets, as the HSA specification lays them out.

/// How far a packet's fence reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    None = 0,
    Agent = 1,
    System = 2,
}

/// What a packet does to caches before it starts, and after it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fences {
    pub acquire: Scope,
    pub release: Scope,
}

const KERNEL_DISPATCH: u32 = 2;
const BARRIER_AND: u32 = 3;

/// A kernel and the shape of its grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dispatch {
    /// The address of the kernel's descriptor.
    pub kernel_object: u64,
    /// Work-items, not workgroups, along each axis.
    pub grid: [u32; 3],
    /// Work-items in a workgroup along each axis.
    pub group: [u16; 3],
    /// The number of axes in use.
    pub dimensions: u16,
    /// Static and dynamic local data share for each workgroup, in bytes.
    pub lds_bytes: u32,
    /// Scratch memory for each work-item, in bytes.
    pub scratch_bytes: u32,
    /// Whether it reads host memory, which the host may have written without waiting for anything.
    pub reads_host: bool,
    /// The copy or fill that it does, if it is a built-in kernel for one. Only a trace shows this.
    pub transfer: Option<trace::Transfer>,
}

impl Dispatch {
    /// A grid of three axes, with no local data share and no scratch memory.
    #[inline]
    pub fn new(kernel_object: u64, grid: [u32; 3], group: [u16; 3]) -> Self {
        Self {
            kernel_object,
            grid,
            group,
            dimensions: 3,
            lds_bytes: 0,
            scratch_bytes: 0,
            reads_host: false,
            transfer: None,
        }
    }
}

/// Sixteen words, of which the first is the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub(crate) struct Packet(pub [u32; 16]);

impl Packet {
    /// The word at which a dispatch packet has its kernel object.
    pub const KERNEL_OBJECT_WORD: usize = 8;

    /// Lowers the signal with the handle `done` when it ends, unless that is zero.
    #[inline]
    pub fn dispatch(dispatch: &Dispatch, kernargs: usize, fences: Fences, done: u64) -> Self {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let ([x, y, z], [width, height, depth]) = (dispatch.group.map(u32::from), dispatch.grid);
        let setup = u32::from(dispatch.dimensions) << 16;
        Self(bytemuck::cast([
            pair(header(KERNEL_DISPATCH, fences) | setup, x | y << 16),
            pair(z, width),
            pair(height, depth),
            pair(dispatch.scratch_bytes, dispatch.lds_bytes),
            dispatch.kernel_object,
            kernargs as u64,
            0,
            done,
        ]))
    }

    /// Holds the queue until `dependency` reaches zero, and then lowers `done`. Either may be zero.
    #[inline]
    pub fn barrier(fences: Fences, dependency: u64, done: u64) -> Self {
        let header = header(BARRIER_AND, fences).into();
        Self(bytemuck::cast([header, dependency, 0, 0, 0, 0, 0, done]))
    }
}

/// Every packet has the barrier bit, so that a queue's packets finish in order.
#[inline]
fn header(kind: u32, Fences { acquire, release }: Fences) -> u32 {
    kind | 1 << 8 | (acquire as u32) << 9 | (release as u32) << 11
}

#[cfg(test)]
mod tests {
    use super::*;

    fn both(scope: Scope) -> Fences {
        Fences { acquire: scope, release: scope }
    }

    #[test]
    fn headers_are_those_of_the_specification() {
        let acquiring = Fences { acquire: Scope::System, release: Scope::Agent };
        assert_eq!(header(KERNEL_DISPATCH, both(Scope::Agent)), 0x0b02);
        assert_eq!(header(KERNEL_DISPATCH, acquiring), 0x0d02);
        assert_eq!(Packet::barrier(both(Scope::System), 0, 7).0[0], 0x1503);
        assert_eq!(Packet::barrier(both(Scope::None), 7, 0).0[0], 0x0103);
    }

    #[test]
    fn a_dispatch_has_each_field_in_its_word() {
        let dispatch = Dispatch {
            kernel_object: 0xa_0000_000b,
            grid: [4, 5, 6],
            group: [1, 2, 3],
            dimensions: 3,
            lds_bytes: 8,
            scratch_bytes: 7,
            reads_host: false,
            transfer: None,
        };
        let Packet(words) = Packet::dispatch(&dispatch, 0xc_0000_000d, both(Scope::Agent), 0);
        assert_eq!(words[..12], [0x3_0b02, 0x2_0001, 3, 4, 5, 6, 7, 8, 0xb, 0xa, 0xd, 0xc]);
        assert_eq!(words[12..], [0; 4]);
    }
}
