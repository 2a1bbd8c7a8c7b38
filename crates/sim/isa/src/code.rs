//! Decoded code, kept by address so that each instruction is decoded once.

use rustc_hash::FxHashMap;

use crate::encoding::{MOST_WORDS, decode};
use crate::execute::{self, Memory, Operation, Stop};
use crate::instruction::Instruction;
use crate::twin::Role;
use crate::{AccessKind, FaultKind, Target, idioms};

/// Bounds the work between two looks at the budget.
const LONGEST_BLOCK: u32 = 256;

/// So short a block goes on past a conditional branch, which spares a search if that is not taken.
const LONGEST_GUESS: u32 = 48;

pub(crate) struct Step {
    pub pc: u64,
    pub operation: Operation,
    pub size: u8,
    pub role: Role,
    /// The block's instructions up to and including this one.
    pub count: u32,
}

/// Instructions that run one after another, until one branches.
pub(crate) struct Block {
    /// Those that do something.
    pub steps: Box<[Step]>,
    pub count: u32,
    start: u64,
    /// The address after the last instruction.
    pub end: u64,
}

pub(crate) struct CodeCache {
    target: Target,
    blocks: Vec<Block>,
    by_address: FxHashMap<u64, usize>,
    /// The block that was wanted last, among those whose addresses are alike.
    recent: [usize; 256],
}

impl Default for CodeCache {
    fn default() -> Self {
        let (target, blocks, by_address) = Default::default();
        Self { target, blocks, by_address, recent: [0; _] }
    }
}

impl CodeCache {
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.by_address.clear();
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
            *mnemonic = read_instruction(self.target, pc, memory).ok().map(|(it, _)| it.mnemonic);
        }
    }

    /// The block that starts at `pc`, or why its first instruction cannot run.
    #[inline]
    pub fn block(&mut self, pc: u64, memory: &mut Memory) -> Result<&Block, Stop> {
        let place = (pc / 4) as u8 as usize;
        if self.blocks.get(self.recent[place]).is_none_or(|block| block.start != pc) {
            self.recent[place] = self.find(pc, memory)?;
        }
        Ok(&self.blocks[self.recent[place]])
    }

    #[inline(never)]
    fn find(&mut self, pc: u64, memory: &mut Memory) -> Result<usize, Stop> {
        if let Some(&known) = self.by_address.get(&pc) {
            return Ok(known);
        }
        self.blocks.push(read_block(self.target, pc, memory).map_err(Stop::wave_fault)?);
        self.by_address.insert(pc, self.blocks.len() - 1);
        Ok(self.blocks.len() - 1)
    }
}

#[cold]
fn read_block(target: Target, start: u64, memory: &mut Memory) -> Result<Block, FaultKind> {
    let (mut steps, mut pc, mut count) = (Vec::new(), start, 0);
    while count < LONGEST_BLOCK {
        let bound = read_instruction(target, pc, memory).and_then(|(instruction, illegal)| {
            let next = pc.wrapping_add(instruction.size.into());
            let operation = execute::bind(&instruction, next, illegal)?;
            Ok((
                instruction,
                next,
                if memory.checked {
                    for_checker(operation, &instruction, pc, memory)
                } else {
                    operation
                },
            ))
        });
        let (instruction, next, operation) = match bound {
            Ok(bound) => bound,
            Err(fault) if count == 0 => return Err(fault),
            // It becomes a fault only if a wave gets there.
            Err(_) => break,
        };
        count += 1;
        steps.extend(operation.map(|operation| Step {
            pc,
            operation,
            size: instruction.size,
            role: Role::of(instruction.meaning),
            count,
        }));
        pc = next;
        let may_branch = instruction.meaning.starts_with("s_cbranch");
        if execute::ends_block(instruction.meaning) || (may_branch && count >= LONGEST_GUESS) {
            break;
        }
    }
    Ok(Block { steps: steps.into(), count, start, end: pc })
}

/// Adds to an operation what only a checker needs to hear.
fn for_checker(
    operation: Option<Operation>,
    instruction: &Instruction,
    pc: u64,
    memory: &mut Memory,
) -> Option<Operation> {
    if idioms::waits_for_stores(instruction) {
        return Some(Box::new(move |gang| {
            gang.each(|context| {
                context.memory.tell(|checker, wave| checker.stores_done(wave));
                Ok(())
            });
            operation.as_ref().is_some_and(|operation| operation(gang))
        }));
    }
    let (operation, target) = (operation?, instruction.target);
    let mut read = |pc| Some(read_instruction(target, pc, memory).ok()?.0);
    if !idioms::is_flag(instruction, pc, &mut read) {
        return Some(operation);
    }
    Some(Box::new(move |gang| {
        gang.memory.is_flag = true;
        let has_stopped = operation(gang);
        gang.memory.is_flag = false;
        has_stopped
    }))
}

/// The instruction at `pc`, and its fault should it be illegal.
fn read_instruction(
    target: Target,
    pc: u64,
    memory: &mut Memory,
) -> Result<(Instruction, FaultKind), FaultKind> {
    let address = |word: usize| pc.wrapping_add(4 * word as u64);
    let words: Vec<_> = (0..MOST_WORDS).map_while(|word| memory.fetch(address(word))).collect();
    let bits = words.iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
    let instruction = decode(target, bits);
    let size = instruction.map_or(1, |it| usize::from(it.size / 4));
    if size > words.len() {
        return Err(FaultKind::Memory { address: address(words.len()), access: AccessKind::Fetch });
    }
    let is_short = instruction.is_some() && size == 1;
    let encoding = [bits as u32, if is_short { 0 } else { (bits >> 32) as u32 }];
    let illegal =
        FaultKind::IllegalInstruction { encoding, mnemonic: instruction.map(|it| it.mnemonic) };
    Ok((instruction.ok_or(illegal)?, illegal))
}
