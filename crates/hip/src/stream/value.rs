//! Writing and waiting for a word of memory.

use std::ffi::c_uint;

use hip_macros::api;
use hip_sys::*;
use rocdev_core::{Condition, Word};

use super::resolve;
use crate::c::Address;
use crate::error::{Error, Result};

fn write(stream: hipStream_t, word: Address, value: Word) -> Result {
    // SAFETY: HIP requires the word to stay allocated until the stream gets there.
    Ok(unsafe { resolve(stream)?.write_value(word, value) }?)
}

fn wait(stream: hipStream_t, word: Address, value: Word, flags: c_uint, mask: u64) -> Result {
    let condition = match flags {
        hipStreamWaitValueGte => Condition::AtLeast,
        hipStreamWaitValueEq => Condition::Equal,
        hipStreamWaitValueAnd => Condition::And,
        hipStreamWaitValueNor => Condition::Nor,
        _ => return Err(Error::InvalidValue),
    };
    // SAFETY: HIP requires the word to stay allocated until the wait is over.
    Ok(unsafe { resolve(stream)?.wait_value(word, condition, value, mask) }?)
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
