//! Failures: HIP's codes, which one each cause gets, and the thread's last error.

mod causes;
mod codes;
mod last;

pub use codes::{Error, name_of};

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    /// Logs why a call fails with this code, which is all that C gets to see.
    #[cold]
    pub fn because(self, cause: impl std::fmt::Display) -> Self {
        tracing::error!(target: "rocdev::api", "{cause}");
        self
    }
}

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
