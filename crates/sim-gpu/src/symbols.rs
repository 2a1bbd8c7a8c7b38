//! Finds a kernel's name, for messages and the packet log. Nothing that runs depends on it.
//!
//! ROCr loads a code object whole, so its ELF header and dynamic symbols lie in GPU memory, below
//! its kernel descriptors.

use crate::{Bus, PAGE_BYTES};

const ELF_MAGIC: [u8; 4] = *b"\x7fELF";
/// Bounds the search where there is no header, as for ROCr's own kernels.
const MAX_PAGES_BELOW: u64 = 1 << 16;
const MAX_NAME_BYTES: u64 = 1 << 16;

const PT_DYNAMIC: u32 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;

/// A kernel in a loaded code object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSymbol {
    /// Its name, still mangled.
    pub name: String,
    /// The GPU address at which its code object is loaded.
    pub load_address: u64,
}

impl KernelSymbol {
    /// The kernel whose descriptor lies at `kernel_object`.
    pub fn find(bus: &mut Bus<'_>, kernel_object: u64) -> Option<Self> {
        let pages = (0..=kernel_object / PAGE_BYTES).rev().take(MAX_PAGES_BELOW as usize);
        let (base, _) = pages
            .map(|page| page * PAGE_BYTES)
            .map_while(|page| Some((page, bus.read::<[u8; 4]>(page).ok()?)))
            .find(|(_, start)| *start == ELF_MAGIC)?;
        let mut image = Image { bus, base };
        let name = image.symbol_at(kernel_object - base)?;
        Some(Self { name: name.strip_suffix(".kd").unwrap_or(&name).into(), load_address: base })
    }
}

struct Image<'a, 'bus> {
    bus: &'a mut Bus<'bus>,
    base: u64,
}

impl Image<'_, '_> {
    fn read<T: bytemuck::Pod>(&mut self, table: u64, offset: u64) -> Option<T> {
        self.bus.read(self.base.checked_add(table)?.checked_add(offset)?).ok()
    }

    fn dynamic_entry(&mut self, tag: u64) -> Option<u64> {
        let (segments, count): (u64, u16) = (self.read(0, 32)?, self.read(0, 56)?);
        let mut offsets = (0..u64::from(count)).map(|index| index * 56);
        let segment = offsets.find(|&offset| self.read(segments, offset) == Some(PT_DYNAMIC))?;
        let table = self.read(segments, segment + 16)?;
        let entries = (0..).map_while(|index| self.read::<[u64; 2]>(table, 16 * index));
        entries
            .take_while(|entry| entry[0] != 0)
            .find(|entry| entry[0] == tag)
            .map(|entry| entry[1])
    }

    fn symbol_at(&mut self, value: u64) -> Option<String> {
        let [hash, symbols, names] = [DT_HASH, DT_SYMTAB, DT_STRTAB].map(|t| self.dynamic_entry(t));
        let (count, symbols, names): (u32, _, _) = (self.read(hash?, 4)?, symbols?, names?);
        let [head, ..] = (0..u64::from(count))
            .map_while(|index| self.read::<[u64; 3]>(symbols, 24 * index))
            .find(|symbol| symbol[1] == value)?;
        let start = head & 0xffff_ffff;
        let bytes = (start..start + MAX_NAME_BYTES).map_while(|at| self.read::<u8>(names, at));
        let name: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        Some(String::from_utf8_lossy(&name).into())
    }
}
