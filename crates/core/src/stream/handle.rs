//! A stream as the program has it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use hsa::Priority;
use once_cell::sync::OnceCell;
use queue::{Completions, CuMask, Point, Request};

use super::null::{NullOrder, Seat};
use super::session::Membership;
use crate::device::{Device, PerDevice};
use crate::error::{Error, Result};
use crate::exec::Runner;

static NULL_STREAMS: PerDevice<OnceCell<Stream>> = PerDevice::new();

/// What kind of stream to make.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamOptions {
    /// How the hardware ranks its queue.
    pub priority: Priority,
    /// The compute units that its kernels are confined to. Such a stream has a queue of its own.
    pub cu_mask: Option<CuMask>,
    /// Whether its work and that of the [null stream](Device::null_stream) wait for each other, as
    /// in HIP's "blocking" streams.
    pub follows_null_stream: bool,
}

impl StreamOptions {
    /// The same, with [`Self::priority`] set.
    #[must_use]
    pub fn with_priority(self, priority: Priority) -> Self {
        Self { priority, ..self }
    }

    /// The same, with [`Self::cu_mask`] set.
    #[must_use]
    pub fn with_cu_mask(self, cu_mask: Option<CuMask>) -> Self {
        Self { cu_mask, ..self }
    }

    /// The same, with [`Self::follows_null_stream`] set.
    #[must_use]
    pub fn following_null_stream(self, follows_null_stream: bool) -> Self {
        Self { follows_null_stream, ..self }
    }
}

/// A sequence of work on one device. Clones are the same stream, and may be used from any thread.
///
/// Dropping the last clone does not wait: the work already submitted still runs.
#[derive(Clone)]
pub struct Stream(pub(super) Arc<Shared>);

pub(super) struct Shared {
    options: StreamOptions,
    is_null: bool,
    /// Shared with the null stream's list, which must not keep the stream itself alive.
    pub seat: Arc<Seat>,
    /// Its device's, if it is the null stream or follows that.
    pub null_order: Option<&'static NullOrder>,
    /// Made by its first capture.
    pub membership: OnceLock<Arc<Membership>>,
}

impl Device {
    /// A stream of normal priority that is independent of all others.
    pub fn new_stream(self) -> Result<Stream> {
        self.new_stream_with(StreamOptions::default())
    }

    /// A stream with these options. Unless it has a CU mask it is cheap: it borrows a hardware
    /// queue from the pool and owns nothing else.
    pub fn new_stream_with(self, options: StreamOptions) -> Result<Stream> {
        Stream::new(self, options, false)
    }

    /// HIP's legacy default stream, made on first use. Its work and that of streams with
    /// [`StreamOptions::follows_null_stream`] wait for each other.
    #[inline]
    pub fn null_stream(self) -> Result<&'static Stream> {
        NULL_STREAMS.of(self).get_or_try_init(|| Stream::new(self, StreamOptions::default(), true))
    }
}

impl Stream {
    fn new(device: Device, options: StreamOptions, is_null: bool) -> Result<Self> {
        let request = match &options.cu_mask {
            Some(mask) => Request::Masked(options.priority, mask.clone()),
            None => Request::Shared(options.priority),
        };
        let name = |id| if is_null { "null stream".into() } else { format!("stream {id}") };
        let seat = Arc::new(Seat::new(Runner::new(device, request, name)?));
        let null_order = (is_null || options.follows_null_stream).then(|| NullOrder::of(device));
        null_order.filter(|_| is_null).inspect(|order| order.seat_null_stream(&seat));
        Ok(Self(Arc::new(Shared {
            options,
            is_null,
            seat,
            null_order,
            membership: OnceLock::new(),
        })))
    }

    /// A number that no other stream of this process has or will have.
    #[inline]
    pub fn id(&self) -> u64 {
        self.runner().id()
    }

    /// The device that it runs on.
    #[inline]
    pub fn device(&self) -> Device {
        self.runner().device
    }

    /// What it was made with.
    pub fn options(&self) -> &StreamOptions {
        &self.0.options
    }

    /// Whether this is its device's null stream.
    #[inline]
    pub fn is_null(&self) -> bool {
        self.0.is_null
    }

    /// The compute units that its kernels may use, once the device's size and
    /// [`Settings::global_cu_mask`](crate::Settings::global_cu_mask) are taken into account.
    pub fn cu_mask(&self) -> CuMask {
        let global = self.device().runtime().settings().global_cu_mask.as_ref();
        let units = self.device().properties().compute_units;
        CuMask::effective(units, global, self.options().cu_mask.as_ref())
    }

    /// The end of the work submitted so far. Taking it costs no packet.
    #[inline]
    pub fn point(&self) -> Point {
        self.runner().strand.point()
    }

    /// Makes its later work wait for `point`, on the GPU. Such a wait is no part of a capture.
    #[inline]
    pub fn wait_for_point(&self, point: &Point) -> Result<()> {
        Ok(self.runner().strand.wait_for(point)?)
    }

    #[inline]
    pub(super) fn runner(&self) -> &Runner {
        &self.0.seat.runner
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let Runner { device, strand, line } = &self.seat.runner;
        // After a fault, or a fork, a queue can be neither waited for nor safely destroyed.
        if device.runtime().check().is_err() {
            return std::mem::forget(self.seat.clone());
        }
        self.membership.get().inspect(|membership| membership.abandon(line.id));
        self.null_order.inspect(|order| order.forget(&self.seat));
        if self.options.cu_mask.is_some() {
            let mut work = Completions::new();
            let collected = strand.queue().collect_all(&mut work);
            device
                .runtime()
                .release_after(collected.map(|()| work).map_err(Error::from), self.seat.clone());
        }
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stream {} on {:?}", self.id(), self.device())
    }
}
