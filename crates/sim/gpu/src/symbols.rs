//! Finds a kernel's name, for messages and the packet log. Nothing that runs depends on it.
//!
//! ROCr loads a code object whole, so its ELF header and dynamic symbols lie in GPU memory, below
//! its kernel descriptors.

use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, Sym64};
use object::{LittleEndian as Le, Pod, U32};

use crate::{Bus, PAGE_BYTES};

/// Bounds the search where there is no header, as for ROCr's own kernels.
const MAX_PAGES_BELOW: u64 = 1 << 16;
const MAX_NAME_BYTES: u64 = 1 << 16;

/// A kernel in a loaded code object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSymbol {
    /// Its name, still mangled.
    pub name: String,
    /// The GPU address at which its code object is loaded.
    pub load_address: u64,
}

/// Where a running kernel's descriptor and first instruction are.
#[derive(Clone, Copy)]
pub(crate) struct Code {
    pub kernel_object: u64,
    pub entry: u64,
}

impl Code {
    /// How a message names the kernel, and its instruction at `pc`.
    pub fn place(self, bus: &mut Bus<'_>, pc: Option<u64>) -> String {
        let symbol = KernelSymbol::find(bus, self.kernel_object);
        let name = symbol.map_or_else(|| format!("{:#x}", self.kernel_object), |it| it.name);
        let Some(pc) = pc else { return format!("kernel {name}") };
        // Functions that the kernel calls may lie before it.
        let sign = if pc < self.entry { "-" } else { "" };
        format!("kernel {name} at offset {sign}{:#x}", pc.abs_diff(self.entry))
    }
}

impl KernelSymbol {
    /// The kernel whose descriptor lies at `kernel_object`.
    pub fn find(bus: &mut Bus<'_>, kernel_object: u64) -> Option<Self> {
        let pages = (0..=kernel_object / PAGE_BYTES).rev().take(MAX_PAGES_BELOW as usize);
        let (base, _) = pages
            .map(|page| page * PAGE_BYTES)
            .map_while(|page| Some((page, bus.read::<[u8; 4]>(page).ok()?)))
            .find(|(_, start)| *start == elf::ELFMAG)?;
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
    /// Entry `index` of the table at offset `table`.
    fn read<T: Pod>(&mut self, table: u64, index: u64) -> Option<T> {
        let address = self.base.checked_add(table)?.checked_add(index * size_of::<T>() as u64)?;
        // As large and as aligned as the largest record, the file's header.
        let mut room = [0_u64; 8];
        let bytes = &mut bytemuck::bytes_of_mut(&mut room)[..size_of::<T>()];
        self.bus.read_bytes(address, bytes).ok()?;
        object::from_bytes(bytes).ok().map(|(record, _)| *record)
    }

    fn dynamic_entry(&mut self, tag: elf::DynamicTag) -> Option<u64> {
        let header: FileHeader64<Le> = self.read(0, 0)?;
        let segment = (0..header.e_phnum.get(Le).into())
            .map_while(|index| self.read::<ProgramHeader64<Le>>(header.e_phoff.get(Le), index))
            .find(|segment| segment.p_type.get(Le) == elf::PT_DYNAMIC)?;
        (0..)
            .map_while(|index| self.read::<Dyn64<Le>>(segment.p_vaddr.get(Le), index))
            .take_while(|entry| entry.d_tag.get(Le) != elf::DT_NULL)
            .find(|entry| entry.d_tag.get(Le) == tag)
            .map(|entry| entry.d_val.get(Le))
    }

    fn symbol_at(&mut self, value: u64) -> Option<String> {
        let tags = [elf::DT_HASH, elf::DT_SYMTAB, elf::DT_STRTAB];
        let [hash, symbols, names] = tags.map(|tag| self.dynamic_entry(tag));
        // The hash table's second word counts the symbols.
        let (count, symbols, names) = (self.read::<U32<Le>>(hash?, 1)?, symbols?, names?);
        let symbol = (0..count.get(Le).into())
            .map_while(|index| self.read::<Sym64<Le>>(symbols, index))
            .find(|symbol| symbol.st_value.get(Le) == value)?;
        let start = u64::from(symbol.st_name.get(Le));
        let bytes = (start..start + MAX_NAME_BYTES).map_while(|at| self.read::<u8>(names, at));
        let name: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        Some(String::from_utf8_lossy(&name).into())
    }
}
