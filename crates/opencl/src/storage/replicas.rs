//! An object's bytes in a context of several devices, and the copies that move them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rangemap::RangeMap;
use rocdev_core::{Device, Stream, Transfer};

use super::block::{Block, IN_VRAM};
use super::holding::{Access, Holding, Use, UseKind};
use super::staging::Staging;
use crate::c::Address;
use crate::context::Context;
use crate::error::Result;
use crate::progress::Span;
use crate::queue::Lane;
use crate::tracked::{Tracked, Used};

/// Devices are named by their place in the context. A block lasts as long as the object, so an
/// address can be worked out long before its command is submitted.
pub struct Replicas {
    size: usize,
    blocks: Box<[(Device, OnceLock<Tracked<Block>>)]>,
    state: Mutex<State>,
}

struct State {
    /// By offset, without gaps. Bytes are tracked, not objects, so that devices can work on
    /// different sub-buffers at once.
    holdings: RangeMap<usize, Holding>,
    /// What the object was created with, until devices hold all of it.
    first_contents: Option<Staging>,
    bytes_without_holder: usize,
}

impl Replicas {
    pub fn new(context: &Context, size: usize, first_contents: Option<Staging>) -> Self {
        let holdings = [(0..size, Holding::default())].into();
        Self {
            size,
            blocks: context.gpus().map(|gpu| (gpu, OnceLock::new())).collect(),
            state: Mutex::new(State { holdings, first_contents, bytes_without_holder: size }),
        }
    }

    /// Of an object whose contents are in `block`, on the context's first device.
    pub fn starting_with(context: &Context, block: Block) -> Self {
        let (size, mut holding) = (block.size(), Holding::default());
        holding.give_to(0, Access::Overwrite);
        let mut replicas = Self::new(context, size, None);
        let holdings = [(0..size, holding)].into();
        *replicas.state.get_mut() =
            State { holdings, first_contents: None, bytes_without_holder: 0 };
        replicas.blocks[0].1 = Tracked::new(block).into();
        replicas
    }

    /// Where the block of `device` starts. The first call allocates it.
    pub fn address(&self, device: usize) -> Result<Address> {
        let (gpu, block) = &self.blocks[device];
        if let Some(block) = block.get() {
            return Ok(block.address());
        }
        let new = Block::new(*gpu, IN_VRAM, self.size)?;
        Ok(block.get_or_init(|| Tracked::new(new)).address())
    }

    /// Has `lane` make `range` ready on `device`, for its next command.
    pub(super) fn bring(
        &self,
        range: &Range<usize>,
        device: usize,
        access: Access,
        lane: &Lane,
    ) -> Result {
        let state = &mut *self.state.lock();
        let mut pieces = state.pieces(range);
        let source = |holding: &Holding| match access {
            Access::Overwrite => None,
            _ => self.source(holding, device, state.first_contents.as_ref()),
        };
        let sources: Vec<_> = pieces.iter().map(|(_, holding)| source(holding)).collect();
        let mut copies = RangeMap::new();
        for ((range, holding), source) in pieces.iter().zip(&sources) {
            for span in holding.obstacles(device, source.and_then(|it| it.device)) {
                lane.follow(span)?;
            }
            copies.extend(source.map(|it| (range.clone(), it.address)));
        }
        let arrival = self.copy(&copies, device, lane, &state.first_contents)?;
        for ((range, holding), source) in pieces.iter_mut().zip(sources) {
            if let Some((source, span)) = source.zip(arrival.clone()) {
                holding.note(&Use { device, kind: UseKind::Arrival, span: span.clone() });
                source.device.inspect(|&device| {
                    holding.note(&Use { device, kind: UseKind::Read, span });
                });
            }
            state.bytes_without_holder -=
                if holding.holders().is_empty() { range.len() } else { 0 };
            holding.give_to(device, access);
        }
        state.holdings.extend(pieces);
        state.first_contents.take_if(|_| state.bytes_without_holder == 0);
        Ok(())
    }

    /// Call it after submitting the command.
    pub(super) fn note_use(&self, range: &Range<usize>, used: &Use) {
        let mut state = self.state.lock();
        let mut pieces = state.pieces(range);
        pieces.iter_mut().for_each(|(_, holding)| holding.note(used));
        state.holdings.extend(pieces);
    }

    /// The nearest place that has these bytes, unless `device` does, or they have no values yet.
    fn source(&self, holding: &Holding, device: usize, first: Option<&Staging>) -> Option<Source> {
        let gpu = |device: usize| self.blocks[device].0;
        let distance =
            |holder: usize| gpu(device).route_to(gpu(holder)).link().map(|it| it.distance);
        match holding.holders() {
            [] => first.map(|it| Source { device: None, address: it.address() }),
            holders if holders.contains(&device) => None,
            holders => {
                let nearest =
                    *holders.iter().min_by_key(|it| distance(**it).unwrap_or(u32::MAX))?;
                Some(Source {
                    device: Some(nearest),
                    address: self.blocks[nearest].1.get()?.address(),
                })
            }
        }
    }

    /// Copies each range from the block at its address. Returns the span of the copies, if any.
    fn copy(
        &self,
        copies: &RangeMap<usize, Address>,
        device: usize,
        lane: &Lane,
        first_contents: &Option<Staging>,
    ) -> Result<Option<Arc<Span>>> {
        if copies.is_empty() {
            return Ok(None);
        }
        let target = self.address(device)?;
        let copied = copies.iter().try_for_each(|(range, source)| {
            let transfer =
                Transfer::linear(target + range.start, source + range.start, range.len());
            // SAFETY: both blocks outlast the span that is noted, and the lane follows their users.
            unsafe { lane.stream.copy_raw(&transfer) }
        });
        first_contents.note_use(&lane.progress);
        let blocks = self.blocks.iter().filter_map(|(_, block)| block.get());
        blocks.for_each(|block| block.note_use(&lane.progress));
        copied?;
        // Ended at once, so that whoever waits for the bytes does not wait for the command too.
        let span = lane.progress.current();
        lane.progress.record(Stream::event)?;
        Ok(Some(span))
    }
}

/// A block to copy from.
#[derive(Clone, Copy)]
struct Source {
    /// `None` for the first contents.
    device: Option<usize>,
    address: Address,
}

impl State {
    fn pieces(&self, range: &Range<usize>) -> Vec<(Range<usize>, Holding)> {
        let within = |piece: &Range<usize>| piece.start.max(range.start)..piece.end.min(range.end);
        self.holdings.overlapping(range).map(|(piece, it)| (within(piece), it.clone())).collect()
    }
}
