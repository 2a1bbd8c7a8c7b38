//! ROCr's tools interface: a table of its functions, in which a tool may put its own.
//!
//! ROCr treats every loaded library that exports `HSA_AMD_TOOL_PRIORITY` as a tool. A plain run on
//! GPUs that can be executed leaves the table alone. Each function that a module here names in `wrap!`
//! has the contract of the one in ROCr that it stands in for.

mod code;
mod failures;
mod mappings;
mod pins;
mod pools;
mod refusals;
mod table;

use sim_check::Check;

pub use self::pins::is_pinning;
pub(super) use self::pools::free_unchecked;
use self::table::Tables;
use super::with_check;
use crate::driver::Driver;

type Status = u32;
type Handle = u64;

const SUCCESS: Status = 0;
const INVALID_ALLOCATION: Status = 0x1003;
const OUT_OF_RESOURCES: Status = 0x1008;
const INVALID_ISA: Status = 0x100f;

#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 0;

/// # Safety
/// `tables` is ROCr's, which nobody else is using yet.
#[unsafe(export_name = "OnLoad")]
unsafe extern "C" fn on_load(tables: *const Tables, _: u64, _: u64, _: usize) -> bool {
    let Some(driver) = Driver::running() else { return true };
    // SAFETY: promised by the caller.
    unsafe {
        if !driver.device.executes_all() {
            refusals::install(&*tables);
        }
        if driver.check.is_some() {
            code::install(&*tables);
            mappings::install(&*tables);
            pins::install(&*tables);
            pools::install(&*tables);
        }
        // Last, so that these come first, and a refused call reaches nothing else.
        if driver.injector.is_some() {
            failures::install(&*tables);
        }
    }
    true
}

#[unsafe(export_name = "OnUnload")]
extern "C" fn on_unload() {
    pools::empty_quarantine();
    with_check(Check::forget_blocks);
}
