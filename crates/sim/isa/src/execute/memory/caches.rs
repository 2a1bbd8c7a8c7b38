//! Instructions that write caches back or invalidate them.

use crate::CacheOperation::{self, *};
use crate::execute::{Operation, nothing, operation};
use crate::instruction::Scope;

pub(super) fn with(operations: impl IntoIterator<Item = CacheOperation>) -> Option<Operation> {
    let operations = Vec::from_iter(operations);
    // Within a narrow scope, everybody has the same caches.
    if operations.is_empty() {
        return nothing();
    }
    operation(move |context| {
        operations.iter().for_each(|&operation| context.memory.cache(operation));
        Ok(())
    })
}

/// `name` is what follows `buffer_` or `global_`.
pub(super) fn bind(name: &str, scope: Scope) -> Option<Operation> {
    let write_back = match scope {
        Scope::System => Some(WriteBackL2),
        Scope::Agent => Some(WriteBackDieL2),
        Scope::Workgroup | Scope::Wave => None,
    };
    let invalidate = match scope {
        Scope::System => Some(InvalidateL2),
        Scope::Agent => Some(InvalidateDieL2),
        Scope::Workgroup => Some(InvalidateWorkgroup),
        Scope::Wave => None,
    };
    match name {
        "wbl2" | "wb" => with(write_back),
        "inv" => with(invalidate),
        "wbinv" => with(write_back.into_iter().chain(invalidate)),
        "invl2" => with([InvalidateL2]),
        "wbinvl1" | "wbinvl1_vol" | "gl1_inv" => with([InvalidateVectorL1]),
        "gl0_inv" => with([InvalidateWorkgroup]),
        _ => None,
    }
}
