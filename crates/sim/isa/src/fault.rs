//! Why a workgroup cannot go on.

use std::fmt;

/// A fatal event in one wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} at pc {pc:#x} (wave {wave}, lane {lane})")]
pub struct Fault {
    /// What happened.
    pub kind: FaultKind,
    /// The instruction's address.
    pub pc: u64,
    /// The wave's index in its workgroup.
    pub wave: u32,
    /// The lane at fault, or the first active one where the whole wave is.
    pub lane: u32,
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    /// The address is not mapped, is read-only, is misaligned for an atomic, or was refused by the
    /// checker.
    #[error("invalid {access} of address {address:#x}")]
    Memory {
        /// The first byte that could not be accessed.
        address: u64,
        /// What was tried.
        access: AccessKind,
    },
    /// The instruction does not exist, or is one that is not executed.
    #[error("illegal instruction {:08x} {:08x} ({})", encoding[0], encoding[1], mnemonic.unwrap_or("unknown"))]
    IllegalInstruction {
        /// Its first two words; the second is 0 for a short instruction.
        encoding: [u32; 2],
        /// Its name, if it has one.
        mnemonic: Option<&'static str>,
    },
    /// The instruction is executed, but not with these operands: hardware's result is not known.
    #[error("cannot simulate {what} in {}", mnemonic.unwrap_or("an instruction"))]
    NotModelled {
        /// The case, as a noun phrase.
        what: &'static str,
        /// The instruction's name.
        mnemonic: Option<&'static str>,
    },
    /// The wave has written a register that its kernel does not declare, at or shortly before the
    /// fault's address. Hardware would drop the write.
    #[error("a write to the undeclared register {file}{number}")]
    UndeclaredRegister {
        /// `s`, `v` or `a`.
        file: char,
        /// The register's number in that file.
        number: u16,
    },
    /// `s_trap`. Compilers use id 2 for `abort` and failed assertions.
    #[error("trap {id}")]
    Trap {
        /// The instruction's operand.
        id: u8,
    },
    /// An access past the workgroup's LDS. Only raised under a [`Checker`](crate::Checker).
    #[error("{access} of {size} bytes at offset {offset} of {allocated} bytes of LDS")]
    LdsOverrun {
        /// The LDS address.
        offset: u32,
        /// Bytes accessed.
        size: u32,
        /// Bytes that the dispatch asked for.
        allocated: u32,
        /// What was tried.
        access: AccessKind,
    },
}

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// A load.
    Read,
    /// A store.
    Write,
    /// A read-modify-write.
    Atomic,
    /// An instruction fetch.
    Fetch,
}

impl fmt::Display for AccessKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic update",
            Self::Fetch => "instruction fetch",
        })
    }
}
