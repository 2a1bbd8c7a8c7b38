//! What a program sets and reads of a pool.

/// What a [`Pool`](super::Pool) keeps, and who may reuse it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolOptions {
    /// When the host has waited for a stream, event or device, a pool that holds more bytes than
    /// this gives empty segments back.
    pub release_threshold: u64,
    /// The most bytes that it may hold.
    pub limit: Option<usize>,
    /// Whether a stream may have memory if it has waited for an event recorded after the free.
    pub follow_events: bool,
    /// Whether any stream may have memory whose free happens to have been reached.
    pub opportunistic: bool,
    /// Whether a stream may be made to wait for another's free when memory has run out.
    pub insert_waits: bool,
}

impl Default for PoolOptions {
    fn default() -> Self {
        Self {
            release_threshold: 0,
            limit: None,
            follow_events: true,
            opportunistic: true,
            insert_waits: true,
        }
    }
}

impl PoolOptions {
    /// The same, with [`Self::release_threshold`] set.
    #[must_use]
    pub fn with_release_threshold(self, release_threshold: u64) -> Self {
        Self { release_threshold, ..self }
    }

    /// The same, with [`Self::limit`] set.
    #[must_use]
    pub fn with_limit(self, limit: Option<usize>) -> Self {
        Self { limit, ..self }
    }
}

/// A number of bytes, and the most that it has been.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gauge {
    /// The bytes now.
    pub current: usize,
    /// The most since the pool was made, or this was [reset](super::Pool::reset_peak).
    pub peak: usize,
}

/// How much a [`Pool`](super::Pool) holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolUsage {
    /// What it has taken from its device.
    pub reserved: Gauge,
    /// What the program has asked for and not freed.
    pub used: Gauge,
}

impl Gauge {
    #[inline]
    pub(super) fn add(&mut self, bytes: usize) {
        self.current += bytes;
        self.peak = self.peak.max(self.current);
    }

    /// A reset of the device zeroes the gauge, and may race with a free.
    #[inline]
    pub(super) fn subtract(&mut self, bytes: usize) {
        self.current = self.current.saturating_sub(bytes);
    }
}
