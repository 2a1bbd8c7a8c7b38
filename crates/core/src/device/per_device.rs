//! How higher layers keep state for each GPU, without this one knowing of it.

use std::sync::OnceLock;

use super::Device;

/// One `T` for each device, made at the first use. There is one runtime, so this can be a static.
pub(crate) struct PerDevice<T>(OnceLock<Box<[T]>>);

impl<T: Default> PerDevice<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub fn of(&self, device: Device) -> &T {
        let all = || device.runtime().devices().map(|_| T::default()).collect();
        &self.0.get_or_init(all)[device.index()]
    }
}
