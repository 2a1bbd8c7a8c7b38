//! The MessagePack note that describes a code object's kernels.

use serde::Deserialize;

use crate::error::{ensure, within};
use crate::kernel::{
    Access, AddressSpace, Argument, ArgumentKind, Hidden, HiddenArgument, Kernel, Role,
};
use crate::{Error, Result, limits};

#[derive(Deserialize)]
struct Note<'a> {
    #[serde(rename = "amdhsa.kernels", borrow, default)]
    kernels: Vec<KernelEntry<'a>>,
    #[serde(rename = "amdhsa.printf", default)]
    printf: Vec<Format<'a>>,
}

/// A printf format is the user's bytes, which need not be UTF-8.
type Format<'a> = &'a [u8];

#[derive(Deserialize)]
struct KernelEntry<'a> {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".symbol")]
    symbol: String,
    #[serde(rename = ".kind")]
    role: Option<&'a str>,
    #[serde(rename = ".args", borrow, default)]
    arguments: Vec<ArgumentEntry<'a>>,
    #[serde(rename = ".kernarg_segment_size")]
    kernarg_size: u32,
    #[serde(rename = ".kernarg_segment_align")]
    kernarg_align: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    group_segment_size: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    private_segment_size: u32,
    #[serde(rename = ".uses_dynamic_stack", default)]
    uses_dynamic_stack: Flag,
    #[serde(rename = ".wavefront_size")]
    wavefront_size: u32,
    #[serde(rename = ".workgroup_processor_mode", default)]
    wgp_mode: Flag,
    #[serde(rename = ".sgpr_count")]
    sgpr_count: u32,
    #[serde(rename = ".vgpr_count")]
    vgpr_count: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_workgroup_size: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    required_workgroup_size: Option<[u32; 3]>,
    #[serde(rename = ".workgroup_size_hint")]
    workgroup_size_hint: Option<[u32; 3]>,
    #[serde(rename = ".vec_type_hint")]
    vector_type_hint: Option<String>,
    #[serde(rename = ".uniform_work_group_size", default)]
    uniform_workgroup_size: Flag,
}

/// Compilers write some flags as booleans and some as integers.
#[derive(Default, Deserialize)]
#[serde(untagged)]
enum Flag {
    Boolean(bool),
    Integer(u64),
    #[default]
    Absent,
}

impl Flag {
    fn is_set(&self) -> bool {
        matches!(self, Self::Boolean(true) | Self::Integer(1..))
    }
}

#[derive(Deserialize)]
struct ArgumentEntry<'a> {
    #[serde(rename = ".name")]
    name: Option<String>,
    #[serde(rename = ".type_name")]
    type_name: Option<String>,
    #[serde(rename = ".offset")]
    offset: u32,
    #[serde(rename = ".size")]
    size: u32,
    #[serde(rename = ".value_kind")]
    kind: &'a str,
    #[serde(rename = ".address_space")]
    address_space: Option<&'a str>,
    #[serde(rename = ".access")]
    access: Option<&'a str>,
    #[serde(rename = ".pointee_align")]
    pointee_align: Option<u32>,
    #[serde(rename = ".is_const", default)]
    is_const: Flag,
    #[serde(rename = ".is_restrict", default)]
    is_restrict: Flag,
    #[serde(rename = ".is_volatile", default)]
    is_volatile: Flag,
}

/// Adds one note's kernels and printf formats to the lists.
pub(crate) fn read(
    note: &[u8],
    kernels: &mut Vec<Kernel>,
    formats: &mut Vec<Vec<u8>>,
) -> Result<()> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(note);
    decoder.set_max_depth(limits::METADATA_DEPTH + 1);
    let note = Note::deserialize(&mut decoder).map_err(|error| match error {
        rmp_serde::decode::Error::DepthLimitExceeded => Error::Unsupported(format!(
            "kernel metadata nested more than {} deep",
            limits::METADATA_DEPTH
        )),
        _ => Error::Corrupt(format!("kernel metadata: {error}")),
    })?;
    formats.extend(note.printf.into_iter().map(Vec::from));
    for entry in note.kernels {
        kernels.push(kernel(entry)?);
    }
    Ok(())
}

fn kernel(entry: KernelEntry) -> Result<Kernel> {
    let name = entry.name;
    within("the size of a kernel's arguments", entry.kernarg_size.into(), limits::KERNARG_SIZE)?;
    ensure!(entry.kernarg_align.is_power_of_two(), "{name} has an impossible argument alignment");
    ensure!(matches!(entry.wavefront_size, 32 | 64), "{name} has an impossible wave size");

    let (mut arguments, mut hidden) = (Vec::new(), Vec::new());
    for argument in entry.arguments {
        let ArgumentEntry { offset, size, kind, .. } = argument;
        ensure!(
            offset.checked_add(size).is_some_and(|end| end <= entry.kernarg_size),
            "an argument of {name} lies outside its argument block"
        );
        match kind.strip_prefix("hidden_").map(hidden_kind) {
            None => arguments.push(explicit(argument)?),
            Some(Some(known)) => {
                ensure!(size == known.size(), "{kind} of {name} has {size} bytes");
                hidden.push(HiddenArgument { kind: known, offset });
            }
            // It stays zero: it is padding, newer than this crate, for kernels that launch kernels,
            // or an aperture, which from gfx9 on is in a register.
            Some(None) => {}
        }
    }
    Ok(Kernel {
        name,
        symbol: entry.symbol,
        role: entry.role.map_or(Ok(Role::Normal), role)?,
        arguments,
        hidden,
        kernarg_size: entry.kernarg_size,
        kernarg_align: entry.kernarg_align,
        group_segment_size: entry.group_segment_size,
        private_segment_size: entry.private_segment_size,
        uses_dynamic_stack: entry.uses_dynamic_stack.is_set(),
        wavefront_size: entry.wavefront_size,
        wgp_mode: entry.wgp_mode.is_set(),
        sgpr_count: entry.sgpr_count,
        vgpr_count: entry.vgpr_count,
        max_workgroup_size: entry.max_workgroup_size,
        required_workgroup_size: entry.required_workgroup_size.filter(|size| *size != [0; 3]),
        workgroup_size_hint: entry.workgroup_size_hint,
        vector_type_hint: entry.vector_type_hint,
        uniform_workgroup_size: entry.uniform_workgroup_size.is_set(),
    })
}

fn explicit(entry: ArgumentEntry) -> Result<Argument> {
    let is_aligned = entry.pointee_align.is_none_or(u32::is_power_of_two);
    ensure!(is_aligned, "a pointee has an impossible alignment");
    Ok(Argument {
        name: entry.name,
        type_name: entry.type_name,
        offset: entry.offset,
        size: entry.size,
        kind: argument_kind(entry.kind)?,
        address_space: entry.address_space.map(address_space).transpose()?,
        access: entry.access.map(access).transpose()?,
        pointee_align: entry.pointee_align,
        is_const: entry.is_const.is_set(),
        is_restrict: entry.is_restrict.is_set(),
        is_volatile: entry.is_volatile.is_set(),
    })
}

fn unknown(what: &str, name: &str) -> Error {
    Error::Unsupported(format!("the {what} {name:?}"))
}

fn role(name: &str) -> Result<Role> {
    Ok(match name {
        "normal" => Role::Normal,
        "init" => Role::Init,
        "fini" => Role::Fini,
        _ => return Err(unknown("kind of kernel", name)),
    })
}

fn argument_kind(name: &str) -> Result<ArgumentKind> {
    Ok(match name {
        "by_value" => ArgumentKind::ByValue,
        "global_buffer" => ArgumentKind::GlobalBuffer,
        "dynamic_shared_pointer" => ArgumentKind::DynamicSharedPointer,
        "sampler" => ArgumentKind::Sampler,
        "image" => ArgumentKind::Image,
        "pipe" => ArgumentKind::Pipe,
        "queue" => ArgumentKind::Queue,
        _ => return Err(unknown("kind of argument", name)),
    })
}

fn address_space(name: &str) -> Result<AddressSpace> {
    Ok(match name {
        "private" => AddressSpace::Private,
        "global" => AddressSpace::Global,
        "constant" => AddressSpace::Constant,
        "local" => AddressSpace::Local,
        "generic" => AddressSpace::Generic,
        "region" => AddressSpace::Region,
        _ => return Err(unknown("address space", name)),
    })
}

fn access(name: &str) -> Result<Access> {
    Ok(match name {
        "read_only" => Access::ReadOnly,
        "write_only" => Access::WriteOnly,
        "read_write" => Access::ReadWrite,
        _ => return Err(unknown("access qualifier", name)),
    })
}

fn hidden_kind(name: &str) -> Option<Hidden> {
    let (stem, suffix) = name.rsplit_once('_')?;
    let axis = || ["x", "y", "z"].iter().position(|axis| *axis == suffix);
    Some(match (stem, suffix) {
        ("block_count", _) => Hidden::BlockCount(axis()?),
        ("group_size", _) => Hidden::GroupSize(axis()?),
        ("remainder", _) => Hidden::Remainder(axis()?),
        ("global_offset", _) => Hidden::GlobalOffset(axis()?),
        ("grid", "dims") => Hidden::GridDimensions,
        ("printf", "buffer") => Hidden::PrintfBuffer,
        ("hostcall", "buffer") => Hidden::HostcallBuffer,
        ("multigrid_sync", "arg") => Hidden::GridSync,
        ("heap", "v1") => Hidden::Heap,
        ("dynamic_lds", "size") => Hidden::DynamicLdsSize,
        ("queue", "ptr") => Hidden::QueuePointer,
        _ => return None,
    })
}
