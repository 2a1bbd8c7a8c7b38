//! Lends shared values, and takes each back once every borrower has let go of it.
//!
//! Borrowers return nothing: dropping a reference takes no lock and cannot be forgotten. The
//! recycler finds unshared values by sweeping, at a constant cost per loan on average.

use super::Arc;

/// Values on loan and values ready to lend. Holds at most about twice as many as were ever in use
/// at once.
#[derive(Debug)]
pub struct Recycler<T> {
    free: Vec<Arc<T>>,
    lent: Vec<Arc<T>>,
    /// Loans until another sweep has paid for itself.
    loans_until_sweep: usize,
}

impl<T> Recycler<T> {
    pub fn new() -> Self {
        Self { free: Vec::new(), lent: Vec::new(), loans_until_sweep: 0 }
    }

    /// Whether the next loan will look for values to take back.
    #[inline]
    pub fn is_about_to_sweep(&self) -> bool {
        self.free.is_empty() && self.loans_until_sweep == 0
    }

    /// Lends a value after `reset` has had it alone, or else a new one from `create`. A value
    /// that is not `is_idle` stays on loan, although nobody refers to it.
    #[inline]
    pub fn lend<E>(
        &mut self,
        is_idle: impl Fn(&T) -> bool,
        reset: impl FnOnce(&mut T),
        create: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        if self.is_about_to_sweep() {
            let unused = |value: &mut Arc<T>| Arc::get_mut(value).is_some_and(|it| is_idle(it));
            self.free.extend(self.lent.extract_if(.., unused));
            self.loans_until_sweep = self.lent.len() / 2;
        }
        self.loans_until_sweep = self.loans_until_sweep.saturating_sub(1);
        let value = match self.free.pop() {
            Some(mut value) => {
                reset(Arc::get_mut(&mut value).expect("a free value has no borrower"));
                value
            }
            None => Arc::new(create()?),
        };
        self.lent.push(value.clone());
        Ok(value)
    }
}
