//! The program's callbacks for the end of an object.

use parking_lot::Mutex;

use crate::c::Address;
use crate::error::{Error, Result};

/// Takes an object's handle and the program's own pointer.
pub type Callback = Option<extern "C" fn(Address, Address)>;

/// Calls each, the latest first, when it is dropped.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn add(&self, handle: Address, callback: Callback, user_data: Address) -> Result {
        let callback = callback.ok_or(Error::InvalidValue)?;
        self.0.lock().push(Box::new(move || callback(handle, user_data)));
        Ok(())
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(|call| call());
    }
}
