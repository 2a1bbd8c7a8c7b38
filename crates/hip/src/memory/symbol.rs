//! The device variables of the program, known by the address of their shadow on the host.

use hip_macros::api;
use hip_sys::*;

use super::blocking_and_async;
use super::copy::Memcpy;
use crate::c::{Address, Out};
use crate::error::{Error, Result, require, require_or};
use crate::stream::{self, Implied};
use crate::{code, device};

/// The address of `size` bytes at `offset` in the variable, on the device of `stream`.
fn part(symbol: Address, offset: usize, size: usize, stream: hipStream_t) -> Result<Address> {
    let variable = code::variable(symbol, stream::resolve(stream)?.device())?;
    require(offset.checked_add(size).is_some_and(|end| end <= variable.size()))?;
    Ok(variable.address() + offset)
}

impl Memcpy {
    pub fn to_symbol(
        symbol: Address,
        from: Address,
        size: usize,
        offset: usize,
        kind: hipMemcpyKind,
        stream: hipStream_t,
    ) -> Result<Self> {
        let possible = !matches!(kind, hipMemcpyHostToHost | hipMemcpyDeviceToHost);
        require_or(possible, Error::InvalidMemcpyDirection)?;
        Self::linear(part(symbol, offset, size, stream)?, from, size, kind)
    }

    pub fn from_symbol(
        to: Address,
        symbol: Address,
        size: usize,
        offset: usize,
        kind: hipMemcpyKind,
        stream: hipStream_t,
    ) -> Result<Self> {
        let possible = !matches!(kind, hipMemcpyHostToHost | hipMemcpyHostToDevice);
        require_or(possible, Error::InvalidMemcpyDirection)?;
        Self::linear(to, part(symbol, offset, size, stream)?, size, kind)
    }
}

#[api]
fn hipGetSymbolAddress(address: Out<Address>, symbol: Address) -> Result {
    address.required()?.set(code::variable(symbol, device::current()?)?.address())
}

#[api]
fn hipGetSymbolSize(size: Out<usize>, symbol: Address) -> Result {
    size.required()?.set(code::variable(symbol, device::current()?)?.size())
}

blocking_and_async! {
    on stream:
    #[api(spt)] hipMemcpyToSymbol hipMemcpyToSymbolAsync
        (symbol: Address, from: Address, size: usize, offset: usize, kind: hipMemcpyKind)
        => Memcpy::to_symbol(symbol, from, size, offset, kind, stream);
    #[api(spt)] hipMemcpyFromSymbol hipMemcpyFromSymbolAsync
        (to: Address, symbol: Address, size: usize, offset: usize, kind: hipMemcpyKind)
        => Memcpy::from_symbol(to, symbol, size, offset, kind, stream);
}
