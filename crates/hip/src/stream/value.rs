//! Writing and waiting for a word of memory.

use std::ffi::c_uint;
use std::sync::Arc;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::graph::Operation;
use rocdev_core::{Condition, Word, WordAccess};

use super::resolve;
use crate::c::{Address, In};
use crate::error::{Error, Result, require};

const LONGEST_BATCH: c_uint = 256;

fn write(stream: hipStream_t, word: Address, value: Word) -> Result {
    // SAFETY: HIP requires the word to stay allocated until the stream gets there.
    Ok(unsafe { resolve(stream)?.write_value(word, value) }?)
}

fn condition(flags: c_uint) -> Result<Condition> {
    match flags {
        hipStreamWaitValueGte => Ok(Condition::AtLeast),
        hipStreamWaitValueEq => Ok(Condition::Equal),
        hipStreamWaitValueAnd => Ok(Condition::And),
        hipStreamWaitValueNor => Ok(Condition::Nor),
        _ => Err(Error::InvalidValue),
    }
}

fn wait(stream: hipStream_t, word: Address, value: Word, flags: c_uint, mask: u64) -> Result {
    let condition = condition(flags)?;
    // SAFETY: HIP requires the word to stay allocated until the wait is over.
    Ok(unsafe { resolve(stream)?.wait_value(word, condition, value, mask) }?)
}

/// Each write already follows earlier work and makes it visible, so a barrier or a flush adds nothing.
pub fn decode_batch(
    batch: In<hipStreamBatchMemOpParams>,
    count: c_uint,
    flags: c_uint,
) -> Result<Arc<[WordAccess]>> {
    require((1..=LONGEST_BATCH).contains(&count) && flags == 0)?;
    let decode = |given: &hipStreamBatchMemOpParams| {
        // SAFETY: the program has set the member that the first field names. A write is laid out
        // as a wait is, and only the value of the right width is read.
        unsafe {
            let it = &given.waitValue;
            let value = match it.operation {
                hipStreamMemOpWaitValue32 | hipStreamMemOpWriteValue32 => {
                    Word::U32(it.__bindgen_anon_1.value)
                }
                hipStreamMemOpWaitValue64 | hipStreamMemOpWriteValue64 => {
                    Word::U64(it.__bindgen_anon_1.value64)
                }
                hipStreamMemOpBarrier | hipStreamMemOpFlushRemoteWrites => return Ok(None),
                _ => return Err(Error::InvalidValue),
            };
            let waits =
                matches!(it.operation, hipStreamMemOpWaitValue32 | hipStreamMemOpWaitValue64);
            let wait = waits.then(|| condition(it.flags)).transpose()?.map(|it| (it, u64::MAX));
            Ok(Some(WordAccess { address: it.address.addr(), value, wait }))
        }
    };
    batch.slice(count as usize)?.iter().filter_map(|it| decode(it).transpose()).collect()
}

#[api]
fn hipStreamBatchMemOp(
    stream: hipStream_t,
    count: c_uint,
    batch: In<hipStreamBatchMemOpParams>,
    flags: c_uint,
) -> Result {
    let (stream, batch) = (resolve(stream)?, decode_batch(batch, count, flags)?);
    if stream.is_capturing() {
        return Ok(stream.capture_task(Operation::Words(batch))?);
    }
    // SAFETY: HIP requires the words to stay allocated until the stream has passed them.
    Ok(batch.iter().try_for_each(|access| unsafe { stream.access_word(*access) })?)
}

#[api]
fn hipStreamWriteValue32(stream: hipStream_t, word: Address, value: u32, _flags: c_uint) -> Result {
    write(stream, word, Word::U32(value))
}

#[api]
fn hipStreamWriteValue64(stream: hipStream_t, word: Address, value: u64, _flags: c_uint) -> Result {
    write(stream, word, Word::U64(value))
}

#[api]
fn hipStreamWaitValue32(
    stream: hipStream_t,
    word: Address,
    value: u32,
    flags: c_uint,
    mask: u32,
) -> Result {
    wait(stream, word, Word::U32(value), flags, mask.into())
}

#[api]
fn hipStreamWaitValue64(
    stream: hipStream_t,
    word: Address,
    value: u64,
    flags: c_uint,
    mask: u64,
) -> Result {
    wait(stream, word, Word::U64(value), flags, mask)
}
