//! What the checking mode is told of memory's bounds and lifetimes.

mod block;
mod heap;
mod parts;
mod pins;
mod variables;

use std::ops::Range;

pub use self::block::{Block, Origin, RED_ZONE_BYTES};
pub(crate) use self::heap::Heap;
use sim_gpu::PAGE_BYTES;

use crate::Check;
use crate::host::{self, Stack};
use crate::report::{bytes, note};
use crate::state::State;

/// How many leaked allocations are named.
const MAX_LEAKS_LISTED: usize = 10;

impl State {
    /// `range` has been freed.
    fn end_use(&mut self, range: &Range<u64>) {
        self.judge_host();
        self.free_in_order(range);
        self.check_unused(range, None);
        self.unset.define(range);
    }
}

impl Check {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        state.recent.clear();
        change(&mut state)
    }

    /// Holds accesses to the bounds of `block` from now on.
    pub fn allocated(&self, block: Block) {
        self.change(|state| {
            state.history.forget(&block.padded);
            state.unset.share(&block.padded, false);
            state.heap.insert(block);
        });
    }

    /// Other processes can reach the `size` bytes at `address` from now on.
    pub fn exported(&self, address: u64, size: u64) {
        self.change(|state| state.unset.share(&(address..address.saturating_add(size)), true));
    }

    /// The live or quarantined block that holds `address`, if only in a red zone.
    pub fn block_at(&self, address: u64) -> Option<Block> {
        self.state.lock().heap.holder(address).cloned()
    }

    /// Quarantines the live block that starts at `address`, if there is one. Returns the blocks
    /// that leave the quarantine, which the caller must really free.
    pub fn freed(&self, address: u64) -> Option<Vec<Block>> {
        self.change(|state| {
            let range = state.heap.get_mut(address)?.range.clone();
            let released = state.heap.free(address)?;
            state.end_use(&range);
            host::unguard(range.clone());
            Some(released)
        })
    }

    /// Ends every quarantine. The caller must really free the blocks.
    pub fn empty_quarantine(&self) -> Vec<Block> {
        self.change(|state| state.heap.release_while(|_| true))
    }

    /// Ends the block of this origin that starts at `address`, whose memory is about to go.
    pub fn removing(&self, address: u64, origin: Origin) -> Option<Block> {
        self.change(|State { heap, .. }| {
            heap.get_mut(address).filter(|block| block.origin == origin)?;
            heap.remove(address)
        })
    }

    /// The `size` bytes at `address` are now one allocation of this `kind`, out of a larger block. A
    /// size of 0 frees the one that is there.
    pub fn lent(&self, address: u64, size: u64, kind: String) {
        self.change(|state| match size {
            0 => state.heap.parts.free(address).into_iter().for_each(|range| state.end_use(&range)),
            _ => {
                let range = address..address.saturating_add(size);
                state.history.forget(&range);
                state.unset.allocate(&range);
                state.heap.lend(range, kind);
            }
        });
    }

    /// The program's memory at `host` has been pinned, and GPUs find it at `range`.
    pub fn pinned(&self, host: u64, range: Range<u64>) {
        self.change(|state| state.heap.pin(host, range));
    }

    /// The program itself has asked for the pin of the `size` bytes at `address`.
    pub fn registered(&self, address: u64, size: u64) {
        host::guard_if_writable(address..address.saturating_add(size));
    }

    /// One pin of the memory at `host` is about to end.
    pub fn unpinning(&self, host: u64) {
        self.change(|state| {
            let sizes = state.heap.unpin(host).into_iter().map(|range| range.end - range.start);
            sizes.for_each(|size| host::unguard(host..host + size));
        });
    }

    /// The code object `image` has been loaded as part of `executable`, `offset` bytes above the
    /// addresses that it names. Reports get its line numbers.
    pub fn loaded(&self, executable: u64, offset: u64, image: &[u8]) {
        let variables = variables::blocks(image, offset);
        self.change(|state| {
            state.variables.entry(executable).or_default().extend(variables);
            state.kernels.add_image(executable, offset, image);
        });
    }

    /// ROCr has copied all of `executable` into place. Its variables have bounds from now on.
    pub fn frozen(&self, executable: u64) {
        self.change(|State { variables, heap, .. }| {
            let own = variables.get(&executable).into_iter().flatten();
            own.for_each(|block| heap.insert(block.clone()));
        });
    }

    /// All that was loaded as part of `executable` is about to go.
    pub fn unloading(&self, executable: u64) {
        self.change(|state| {
            for block in state.variables.remove(&executable).unwrap_or_default() {
                state.heap.remove(block.range.start);
            }
            state.kernels.remove_images(executable);
        });
    }

    /// Forgets every block, as ROCr does when it shuts down.
    pub fn forget_blocks(&self) {
        host::unguard(0..u64::MAX);
        self.change(|state| (state.heap, state.variables) = Default::default());
    }

    /// The `size` bytes at `address` have been handed to the program, as this `kind` of memory.
    pub fn given_to_program(&self, address: u64, size: u64, kind: String) {
        let stack = Some(Stack::here());
        self.change(|State { heap, unset, .. }| {
            match heap.get_mut(address).filter(|block| block.size() == size && !block.is_divided) {
                Some(block) => {
                    (block.is_owned_by_program, block.label, block.stack) =
                        (true, Some(kind), stack);
                    match block.is_device_memory() {
                        true => unset.allocate(&block.range),
                        false => {
                            host::guard(address..(address + size).next_multiple_of(PAGE_BYTES))
                        }
                    }
                }
                None => {
                    let range = address..address + size;
                    let part = Block {
                        label: Some(kind),
                        stack,
                        ..Block::new(range.clone(), range, Origin::Pool)
                    };
                    heap.owned_parts.insert(address, part);
                }
            }
        });
    }

    /// The program has given back what starts at `address`, by a pointer `offset` bytes into it.
    pub fn taken_from_program(&self, address: u64, offset: u64) {
        let heap = &mut self.state.lock().heap;
        let mut part = heap.owned_parts.remove(&address);
        let Some(block) = part.as_mut().or_else(|| heap.get_mut(address)) else { return };
        block.is_owned_by_program = false;
        if offset != 0 {
            note(&format!("free through an offset pointer\n{}", block.locate(address + offset)));
        }
    }

    /// Notes what the program has not freed.
    pub fn exiting(&self) {
        let mut state = self.state.lock();
        state.judge_host();
        state.report_refused_code();
        let leaks = Vec::from_iter(state.heap.owned());
        if leaks.is_empty() {
            return;
        }
        let (count, total) = (leaks.len(), bytes(leaks.iter().map(|block| block.size()).sum()));
        let plural = if count == 1 { "" } else { "s" };
        let mut lines = vec![format!("{total} in {count} allocation{plural} not freed at exit")];
        lines.extend(leaks.iter().take(MAX_LEAKS_LISTED).map(|block| block.describe()));
        if count > MAX_LEAKS_LISTED {
            lines.push(format!("and {} more", count - MAX_LEAKS_LISTED));
        }
        note(&lines.join("\n"));
    }
}
