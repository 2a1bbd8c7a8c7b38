//! Decoded code, kept by address so that each instruction is decoded once.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use crate::encoding::decode;
use crate::execute::{self, Memory, Operation, Stop};
use crate::{AccessKind, FaultKind};

/// Bounds the work between two looks at the budget.
const LONGEST_BLOCK: usize = 256;

pub(crate) struct Step {
    pub pc: u64,
    pub operation: Operation,
}

/// Instructions that run one after another; only the last may branch.
pub(crate) struct Block {
    pub steps: Box<[Step]>,
    /// The address after the last step.
    pub end: u64,
}

#[derive(Default)]
pub(crate) struct CodeCache {
    blocks: HashMap<u64, Block, BuildHasherDefault<AddressHasher>>,
}

impl CodeCache {
    pub fn clear(&mut self) {
        self.blocks.clear();
    }

    /// The block that starts at `pc`, or why its first instruction cannot run.
    #[inline]
    pub fn block(&mut self, pc: u64, memory: &mut Memory) -> Result<&Block, Stop> {
        use std::collections::hash_map::Entry;
        Ok(match self.blocks.entry(pc) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(read_block(pc, memory).map_err(Stop::wave_fault)?),
        })
    }
}

#[cold]
fn read_block(start: u64, memory: &mut Memory) -> Result<Block, FaultKind> {
    let mut steps = Vec::new();
    let mut pc = start;
    while steps.len() < LONGEST_BLOCK {
        let (operation, size, last) = match read_instruction(pc, memory) {
            Ok(instruction) => instruction,
            Err(fault) if steps.is_empty() => return Err(fault),
            // It becomes a fault only if a wave gets there.
            Err(_) => break,
        };
        steps.push(Step { pc, operation });
        pc = pc.wrapping_add(size.into());
        if last {
            break;
        }
    }
    Ok(Block { steps: steps.into(), end: pc })
}

fn read_instruction(pc: u64, memory: &mut Memory) -> Result<(Operation, u8, bool), FaultKind> {
    let unmapped = |address| FaultKind::Memory { address, access: AccessKind::Fetch };
    let first = memory.fetch(pc).ok_or(unmapped(pc))?;
    let second = memory.fetch(pc.wrapping_add(4));
    let mut encoding = [first, second.unwrap_or(0)];
    let instruction = decode(crate::lanes::join(encoding[0], encoding[1]))
        .ok_or(FaultKind::IllegalInstruction { encoding, mnemonic: None })?;
    if instruction.size == 4 {
        encoding[1] = 0;
    } else if second.is_none() {
        return Err(unmapped(pc.wrapping_add(4)));
    }
    let illegal = FaultKind::IllegalInstruction { encoding, mnemonic: Some(instruction.mnemonic) };
    let next = pc.wrapping_add(instruction.size.into());
    let operation = execute::bind(&instruction, next, illegal).ok_or(illegal)?;
    Ok((operation, instruction.size, execute::ends_block(instruction.mnemonic)))
}

/// One multiplication: a block is looked up at every branch.
#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, value: u64) {
        self.0 = (self.0 ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
