//! Decoded code, kept by address so that each instruction is decoded once.

use rustc_hash::FxHashMap;

use crate::encoding::decode;
use crate::execute::{self, Memory, Operation, Stop};
use crate::lanes::join;
use crate::{AccessKind, FaultKind, Target};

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
    target: Target,
    /// Looked up at every branch, so the hash is one multiplication.
    blocks: FxHashMap<u64, Block>,
}

impl CodeCache {
    pub fn clear(&mut self) {
        self.blocks.clear();
    }

    /// Decodes for `target` from now on.
    pub fn set_target(&mut self, target: Target) {
        if std::mem::replace(&mut self.target, target) != target {
            self.clear();
        }
    }

    /// Completes a fault of the instruction at `pc` with its name, which its operation does not know.
    #[cold]
    pub fn name_in(&self, fault: &mut FaultKind, pc: u64, memory: &mut Memory) {
        if let FaultKind::NotModelled { mnemonic, .. } = fault {
            let [first, second] = [0, 4].map(|at| memory.fetch(pc.wrapping_add(at)).unwrap_or(0));
            *mnemonic = decode(self.target, join(first, second)).map(|it| it.mnemonic);
        }
    }

    /// The block that starts at `pc`, or why its first instruction cannot run.
    #[inline]
    pub fn block(&mut self, pc: u64, memory: &mut Memory) -> Result<&Block, Stop> {
        use std::collections::hash_map::Entry;
        Ok(match self.blocks.entry(pc) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(read_block(self.target, pc, memory).map_err(Stop::wave_fault)?)
            }
        })
    }
}

#[cold]
fn read_block(target: Target, start: u64, memory: &mut Memory) -> Result<Block, FaultKind> {
    let mut steps = Vec::new();
    let mut pc = start;
    while steps.len() < LONGEST_BLOCK {
        let (operation, size, last) = match read_instruction(target, pc, memory) {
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

fn read_instruction(
    target: Target,
    pc: u64,
    memory: &mut Memory,
) -> Result<(Operation, u8, bool), FaultKind> {
    let unmapped = |address| FaultKind::Memory { address, access: AccessKind::Fetch };
    let first = memory.fetch(pc).ok_or(unmapped(pc))?;
    let second = memory.fetch(pc.wrapping_add(4));
    let mut encoding = [first, second.unwrap_or(0)];
    let instruction = decode(target, join(encoding[0], encoding[1]))
        .ok_or(FaultKind::IllegalInstruction { encoding, mnemonic: None })?;
    if instruction.size == 4 {
        encoding[1] = 0;
    } else if second.is_none() {
        return Err(unmapped(pc.wrapping_add(4)));
    }
    let illegal = FaultKind::IllegalInstruction { encoding, mnemonic: Some(instruction.mnemonic) };
    let next = pc.wrapping_add(instruction.size.into());
    let operation = execute::bind(&instruction, next, illegal)?;
    Ok((operation, instruction.size, execute::ends_block(instruction.mnemonic)))
}
