//! A code object: an AMDGPU ELF shared object with a metadata note.

mod loadable;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};

use crate::error::{corrupt, ensure};
use crate::reader::{Reader, Source, span};
use crate::{Error, Kernel, Result, TargetId, metadata};
use loadable::Loadable;

pub(crate) const MAGIC: &[u8] = &elf::ELFMAG;
const ELFOSABI_AMDGPU_HSA: elf::OsAbi = elf::OsAbi(64);
const NT_AMDGPU_METADATA: elf::NoteType = elf::NoteType(32);

type Header = FileHeader64<LE>;

/// The description of a code object that is fit to be loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeObject {
    /// What it was built for.
    pub target: TargetId,
    /// The code object version: 4, 5 or 6.
    pub version: u8,
    /// Its kernels, those that run constructors and destructors included.
    pub kernels: Vec<Kernel>,
    /// The variables that it defines and exports.
    pub variables: Vec<Variable>,
    /// The size of all its writable variables, whether exported or not.
    pub variable_bytes: u64,
    /// The table for buffered printf, one entry per format, as the compiler wrote it.
    pub printf_formats: Vec<Vec<u8>>,
}

/// A device variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its symbol.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
}

impl CodeObject {
    /// Checks everything that ROCr's loader takes on trust, and reads the metadata.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let header = header(bytes)?;
        let target = TargetId::from_elf_flags(header.e_flags(LE).0)?;
        let version = header.e_ident.abi_version.saturating_add(2);
        if !(4..=6).contains(&version) {
            return Err(Error::Unsupported(format!("code object version {version}")));
        }
        if header.e_type(LE) != elf::ET_DYN {
            return Err(Error::Unsupported("a code object that has not been linked".into()));
        }
        if file_len(&|range| bytes.get(range))? > bytes.len() {
            return Err(Error::Truncated("sections"));
        }
        let loadable = Loadable::check(header, bytes)?;

        let (mut kernels, mut printf_formats) = (Vec::new(), Vec::new());
        for section in loadable.sections.iter() {
            let Some(mut notes) = section.notes(LE, bytes).map_err(corrupt)? else { continue };
            // Linking several objects leaves one note from each.
            while let Some(note) = notes.next().map_err(corrupt)? {
                if note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA {
                    metadata::read(note.desc(), &mut kernels, &mut printf_formats)?;
                }
            }
        }
        let exports = loadable.exports()?;
        for kernel in &kernels {
            ensure!(
                exports.descriptors.contains(kernel.symbol.as_bytes()),
                "kernel {} has no descriptor",
                kernel.name
            );
        }
        let holds_variables = |section: &&SectionHeader64<LE>| {
            matches!(loadable.sections.section_name(LE, section), Ok(b".data" | b".bss"))
        };
        let sizes = loadable.sections.iter().filter(holds_variables).map(|it| it.sh_size(LE));
        let (variables, variable_bytes) = (exports.variables, sizes.fold(0, u64::saturating_add));
        Ok(Self { target, version, kernels, variables, variable_bytes, printf_formats })
    }
}

fn header(bytes: &[u8]) -> Result<&Header> {
    if !bytes.starts_with(MAGIC) {
        return Err(Error::UnknownFormat);
    }
    if bytes.len() < size_of::<Header>() {
        return Err(Error::Truncated("ELF header"));
    }
    let header = Header::parse(bytes).map_err(corrupt)?;
    if !header.is_little_endian()
        || header.e_machine(LE) != elf::EM_AMDGPU
        || header.e_ident.os_abi != ELFOSABI_AMDGPU_HSA
    {
        return Err(Error::UnknownFormat);
    }
    ensure!(header.e_version(LE) == elf::EV_CURRENT.0.into(), "unknown ELF version");
    Ok(header)
}

pub(crate) fn target(bytes: &[u8]) -> Result<TargetId> {
    TargetId::from_elf_flags(header(bytes)?.e_flags(LE).0)
}

/// The end of whichever table or section lies last in the file.
pub(crate) fn file_len(source: Source) -> Result<usize> {
    let header = header(Reader::new(source, 0).bytes(size_of::<Header>(), "ELF header")?)?;
    let table = |offset, count: u16, entry: usize| span(offset, u64::from(count) * entry as u64);
    let segments = table(header.e_phoff(LE), header.e_phnum(LE), size_of::<ProgramHeader64<LE>>())?;
    let sections = table(header.e_shoff(LE), header.e_shnum(LE), size_of::<SectionHeader64<LE>>())?;

    let mut end = size_of::<Header>().max(segments.end).max(sections.end);
    let bytes = Reader::new(source, sections.start).bytes(sections.len(), "section table")?;
    let headers: &[SectionHeader64<LE>] =
        object::slice_from_all_bytes(bytes).map_err(|()| Error::Truncated("section table"))?;
    for (offset, size) in headers.iter().filter_map(|section| section.file_range(LE)) {
        end = end.max(span(offset, size)?.end);
    }
    Ok(end)
}
