//! The checks that ROCr's loader leaves out. It follows every index, offset and address in a code
//! object without looking, so each that it follows is bounded here.

use std::collections::HashSet;
use std::ops::Range;

use object::elf::{self, ProgramHeader64, SectionHeader64, Sym64};
use object::read::elf::{
    FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable,
};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex};

use super::{Header, Variable};
use crate::error::{corrupt, ensure, within};
use crate::{Error, Result, limits};

const DESCRIPTOR_SIZE: u64 = 64;
/// Where a kernel descriptor states the distance from itself to its code.
const ENTRY_OFFSET: usize = 16;
/// Kernels of code object version 2, for which the loader writes into the code.
const STT_AMDGPU_HSA_KERNEL: elf::SymbolType = elf::SymbolType(10);
/// The relocation types that patch eight bytes; the others patch four.
const WIDE_RELOCATIONS: [u32; 2] = [3, 13];
/// A linker may round a segment up to a page, of which this is the largest.
const MOST_PADDING: u64 = 2 << 20;

type Section = SectionHeader64<LE>;

/// A code object whose segments, sections and relocations are sound.
pub(super) struct Loadable<'a> {
    bytes: &'a [u8],
    pub sections: SectionTable<'a, Header>,
    /// The addresses that the loaded object occupies.
    memory: Range<u64>,
    code: Vec<Range<u64>>,
}

#[derive(Default)]
pub(super) struct Exports<'a> {
    pub descriptors: HashSet<&'a [u8]>,
    pub variables: Vec<Variable>,
}

fn holds(outer: &Range<u64>, start: u64, size: u64) -> bool {
    outer.start <= start && start.checked_add(size).is_some_and(|end| end <= outer.end)
}

fn is_loaded(section: &Section) -> bool {
    section.sh_flags(LE).contains(elf::SHF_ALLOC)
}

fn is_symbol_table(section: &Section) -> bool {
    matches!(section.sh_type(LE), elf::SHT_SYMTAB | elf::SHT_DYNSYM)
}

impl<'a> Loadable<'a> {
    pub fn check(header: &Header, bytes: &'a [u8]) -> Result<Self> {
        ensure!(
            header.e_shstrndx(LE).0 < header.e_shnum(LE) && header.e_phnum(LE) != elf::PN_XNUM,
            "the ELF header does not count its sections or segments"
        );
        let sections = header.sections(LE, bytes).map_err(corrupt)?;
        let names =
            sections.section(SectionIndex(header.e_shstrndx(LE).0.into())).map_err(corrupt)?;
        ensure!(names.sh_type(LE) == elf::SHT_STRTAB, "section names are not in a string table");

        let mut this = Self { bytes, sections, memory: 0..0, code: Vec::new() };
        this.lay_out(header.program_headers(LE, bytes).map_err(corrupt)?)?;
        for (index, section) in sections.enumerate() {
            ensure!(
                (index.0 == 0) == (section.sh_type(LE) == elf::SHT_NULL),
                "section {} has the wrong type",
                index.0
            );
            this.check_section(section)?;
        }
        // The loader takes the file to end where the part that starts last does.
        let table = header.e_shoff(LE);
        let table = (table, (sections.len() * size_of::<Section>()) as u64);
        let parts = || {
            sections
                .iter()
                .map(|it| it.file_range(LE).unwrap_or((it.sh_offset(LE), 0)))
                .chain([table])
        };
        let end = parts().max().map_or(0, |(start, size)| start + size);
        ensure!(end <= bytes.len() as u64, "a section starts past the end of the file");
        ensure!(
            parts().all(|(start, size)| start + size <= end),
            "a section runs over the last one"
        );
        // The loader would allocate and clear whatever a damaged size asks for.
        let loaded = sections.iter().filter(|section| is_loaded(section));
        let used = loaded.map(|section| section.sh_addr(LE) + section.sh_size(LE)).max();
        ensure!(
            this.memory.end - used.unwrap_or(0) <= MOST_PADDING,
            "the segments reach far past the last section"
        );
        Ok(this)
    }

    fn lay_out(&mut self, segments: &[ProgramHeader64<LE>]) -> Result<()> {
        let mut loaded = segments.iter().filter(|s| s.p_type(LE) == elf::PT_LOAD).peekable();
        let first = loaded.peek().ok_or_else(|| Error::Corrupt("nothing to load".into()))?;
        ensure!(first.p_vaddr(LE) == 0, "the first segment does not start at address 0");
        for segment in loaded {
            segment.data(LE, self.bytes).map_err(|()| Error::Truncated("segments"))?;
            let (start, size) = (segment.p_vaddr(LE), segment.p_memsz(LE));
            ensure!(start >= self.memory.end, "segments overlap or are out of order");
            ensure!(segment.p_filesz(LE) <= size, "a segment is larger than its memory");
            self.memory.end = start.saturating_add(size);
            within("the loaded size", self.memory.end, limits::LOADED_SIZE)?;
            if segment.p_flags(LE).contains(elf::PF_X) {
                self.code.push(start..self.memory.end);
            }
        }
        Ok(())
    }

    fn check_section(&self, section: &Section) -> Result<()> {
        self.sections.section_name(LE, section).map_err(corrupt)?;
        section.data(LE, self.bytes).map_err(|_| Error::Truncated("sections"))?;
        let align = section.sh_addralign(LE);
        ensure!(align == 0 || align.is_power_of_two(), "a section has an impossible alignment");
        let flags = section.sh_flags(LE);
        ensure!(
            !is_loaded(section) || holds(&self.memory, section.sh_addr(LE), section.sh_size(LE)),
            "a section lies outside the segments"
        );
        match section.sh_type(LE) {
            elf::SHT_RELA => self.check_relocations(section),
            elf::SHT_SYMTAB | elf::SHT_DYNSYM | elf::SHT_STRTAB | elf::SHT_NOTE => {
                ensure!(!flags.contains(elf::SHF_COMPRESSED), "a table is compressed");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn check_relocations(&self, section: &Section) -> Result<()> {
        let relocations: &[elf::Rela64<LE>] =
            section.data_as_array(LE, self.bytes).map_err(corrupt)?;
        let symbols = self
            .sections
            .symbol_table_by_index(LE, self.bytes, section.link(LE))
            .map_err(corrupt)?;
        if section.sh_info(LE) != 0 {
            // Left by the linker for other tools. The loader only looks up their section.
            self.sections.section(section.info_link(LE)).map_err(corrupt)?;
            return Ok(());
        }
        ensure!(!relocations.is_empty(), "a relocation table is empty");
        for relocation in relocations {
            let width =
                if WIDE_RELOCATIONS.contains(&relocation.r_type(LE, false).0) { 8 } else { 4 };
            ensure!(
                holds(&self.memory, relocation.r_offset(LE), width),
                "a relocation lies outside the segments"
            );
            let symbol = symbols.symbols().get(relocation.r_sym(LE, false) as usize);
            ensure!(
                symbol.is_some_and(|symbol| symbol.st_type() == elf::STT_NOTYPE
                    || self.memory.contains(&symbol.st_value(LE))),
                "a relocation names no loaded symbol"
            );
        }
        Ok(())
    }

    /// Checks every symbol table, and collects what the loader will define.
    pub fn exports(&self) -> Result<Exports<'a>> {
        let mut exports = None;
        for (index, section) in self.sections.enumerate().filter(|(_, s)| is_symbol_table(s)) {
            let names = self.sections.section(section.link(LE)).map_err(corrupt)?;
            ensure!(names.sh_type(LE) == elf::SHT_STRTAB, "symbol names are not in a string table");
            let table = SymbolTable::parse(LE, self.bytes, &self.sections, index, section);
            let found = self.check_symbols(&table.map_err(corrupt)?)?;
            if section.sh_type(LE) == elf::SHT_DYNSYM {
                exports = Some(found);
            }
        }
        exports.ok_or_else(|| Error::Corrupt("there is no dynamic symbol table".into()))
    }

    fn check_symbols(&self, table: &SymbolTable<'a, Header>) -> Result<Exports<'a>> {
        let mut exports = Exports::default();
        for (index, symbol) in table.enumerate() {
            let name = table.symbol_name(LE, symbol).map_err(corrupt)?;
            ensure!(symbol.st_type() != STT_AMDGPU_HSA_KERNEL, "a kernel symbol is of version 2");
            if symbol.st_type() != elf::STT_OBJECT || symbol.is_local() {
                continue;
            }
            let text = || String::from_utf8_lossy(name);
            let is_descriptor = name.ends_with(b".kd");
            let size = if is_descriptor { DESCRIPTOR_SIZE } else { symbol.st_size(LE) };
            let section = self.section_holding(symbol, index, size).ok_or_else(|| {
                Error::Corrupt(format!("symbol {} lies outside the loaded sections", text()))
            })?;
            if is_descriptor {
                ensure!(self.leads_to_code(symbol, section), "{} does not lead to code", text());
                exports.descriptors.insert(name);
            } else {
                exports.variables.push(Variable { name: text().into(), size });
            }
        }
        Ok(exports)
    }

    fn section_holding(
        &self,
        symbol: &Sym64<LE>,
        index: SymbolIndex,
        size: u64,
    ) -> Option<&Section> {
        let section = self.sections.section(SectionIndex(symbol.st_shndx(LE).0.into())).ok()?;
        let start = section.sh_addr(LE);
        (index.0 != 0
            && holds(&self.memory, start, section.sh_size(LE))
            && holds(&(start..start + section.sh_size(LE)), symbol.st_value(LE), size))
        .then_some(section)
    }

    fn leads_to_code(&self, descriptor: &Sym64<LE>, section: &Section) -> bool {
        let address = descriptor.st_value(LE);
        let field = (address - section.sh_addr(LE)) as usize + ENTRY_OFFSET;
        let distance =
            section.data(LE, self.bytes).ok().and_then(|data| data.get(field..)?.first_chunk());
        distance.is_some_and(|distance| {
            let entry = address.wrapping_add(u64::from_le_bytes(*distance));
            self.code.iter().any(|code| code.contains(&entry))
        })
    }
}
