//! Recognises accesses to flags, which the instructions alone do not tell from plain ones.

use crate::instruction::{Fields, Instruction};

/// How far a spinning loop reaches, in instructions after its load and in bytes before it.
const LONGEST_SPIN: usize = 24;
const LONGEST_PREAMBLE: u64 = 32;

/// All that a loop does which only waits for a value.
const IDLE: [&str; 18] = [
    "s_wait",
    "s_nop",
    "s_sleep",
    "s_delay",
    "s_clause",
    "s_cmp",
    "s_bitcmp",
    "s_and",
    "s_or",
    "s_xor",
    "s_mov",
    "s_cselect",
    "s_cbranch",
    "s_branch",
    "v_cmp",
    "v_mov",
    "v_and",
    "v_readfirstlane",
];

/// Whether `instruction`, at `pc`, is a load that a loop spins on or swaps from, or a store that is waited for at
/// once, as a volatile one is. `read` decodes the code around it.
pub(crate) fn is_flag(
    instruction: &Instruction,
    pc: u64,
    read: &mut dyn FnMut(u64) -> Option<Instruction>,
) -> bool {
    let name = instruction.meaning;
    if !matches!(instruction.fields, Fields::Flat(_) | Fields::Lds(_)) {
        return false;
    }
    if name.contains("store") {
        let next = read(pc + u64::from(instruction.size));
        return next.is_some_and(|next| waits_for_stores(&next));
    }
    (name.contains("load") || name.starts_with("ds_read_"))
        && (is_spun_on(name, pc, read).is_some() || seeds_swap(instruction, pc, read))
}

/// Whether all of the wave's stores to memory are done after it.
pub(crate) fn waits_for_stores(instruction: &Instruction) -> bool {
    let Fields::Scalar(fields) = instruction.fields else { return false };
    match instruction.meaning {
        "s_waitcnt" => !instruction.target.is_rdna() && fields.immediate & 0xc00f == 0,
        "s_waitcnt_vscnt" | "s_wait_storecnt" => fields.immediate == 0,
        "s_wait_storecnt_dscnt" => fields.immediate >> 8 == 0,
        _ => false,
    }
}

/// Whether a compare-and-swap of the same address follows, which checks what was loaded.
fn seeds_swap(
    load: &Instruction,
    pc: u64,
    read: &mut dyn FnMut(u64) -> Option<Instruction>,
) -> bool {
    let address = |instruction: &Instruction| match instruction.fields {
        Fields::Lds(it) => Some((it.address, None, i32::from(it.offset))),
        Fields::Flat(it) => Some((it.address, it.scalar_address, it.offset)),
        _ => None,
    };
    let mut at = pc + u64::from(load.size);
    let following = std::iter::from_fn(|| read(at).inspect(|next| at += u64::from(next.size)));
    let access = following.take(LONGEST_SPIN).find(|next| address(next).is_some());
    access.is_some_and(|it| {
        (it.meaning.contains("cmpswap") || it.meaning.contains("cmpst"))
            && address(&it) == address(load)
    })
}

fn is_spun_on(load: &str, pc: u64, read: &mut dyn FnMut(u64) -> Option<Instruction>) -> Option<()> {
    // The compiler may peel off the first try, so the same load can come again.
    let mut step = |at: u64| {
        let instruction = read(at)?;
        let name = instruction.meaning;
        let is_idle =
            name == load || name.contains("inv") || IDLE.iter().any(|it| name.starts_with(it));
        is_idle.then_some((instruction, at + u64::from(instruction.size)))
    };
    let mut at = pc;
    for _ in 0..LONGEST_SPIN {
        let (instruction, next) = step(at)?;
        at = next;
        if let Fields::Scalar(fields) = instruction.fields
            && instruction.meaning.contains("branch")
            && (fields.immediate as i16) < 0
        {
            let mut head = next.checked_add_signed(4 * i64::from(fields.immediate as i16))?;
            (head + LONGEST_PREAMBLE >= pc).then_some(())?;
            while head < pc {
                head = step(head)?.1;
            }
            return Some(());
        }
    }
    None
}
