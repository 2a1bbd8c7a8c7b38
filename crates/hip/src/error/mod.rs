//! Failures: HIP's codes, and which one each cause gets.

mod causes;
mod codes;

pub use codes::{Error, name_of, texts};

pub type Result<T = ()> = std::result::Result<T, Error>;

pub trait Recode<T> {
    /// For a call to which HIP gives another code than usual for some failure.
    fn recode(self, usual: Error, instead: Error) -> Result<T>;
}

impl<T, E: Into<Error>> Recode<T> for std::result::Result<T, E> {
    #[inline]
    fn recode(self, usual: Error, instead: Error) -> Result<T> {
        self.map_err(Into::into).map_err(|error| if error == usual { instead } else { error })
    }
}

/// Fails with `hipErrorInvalidValue` unless the condition holds.
pub fn require(condition: bool) -> Result {
    require_or(condition, Error::InvalidValue)
}

pub fn require_or(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}
