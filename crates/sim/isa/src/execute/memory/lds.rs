//! A workgroup's local data share.

use super::bulk::Stretch;
use super::{Direction, Memory, Transfer, Update, pack, unpack, with_size};
use crate::execute::{Flow, Stop};
use crate::host::Simd;
use crate::lanes::{LANES, Lanes, active, filter, first, try_each};
use crate::{AccessKind, Fault, FaultKind, LdsAccess, Path};

/// The hardware allocates, and checks bounds, in these units.
const GRANULE: u32 = 512;
const CAPACITY: u32 = 64 << 10;

#[derive(Default)]
pub(crate) struct Lds {
    /// Never shrinks or is cleared: as on hardware, a workgroup finds old contents.
    bytes: Vec<u8>,
    requested: u32,
}

impl Lds {
    pub fn allocate(&mut self, size: u32) {
        self.requested = size.min(CAPACITY);
        let len = self.granted() as usize;
        if self.bytes.len() < len {
            self.bytes.resize(len, 0);
        }
    }

    pub fn granted(&self) -> u32 {
        self.requested.next_multiple_of(GRANULE)
    }

    /// A lane that ends out of bounds loads 0 and stores nothing, unless the run is checked.
    #[inline(always)]
    pub(super) fn transfer(
        &mut self,
        simd: Simd,
        transfer: Transfer,
        memory: &mut Memory,
        offsets: &Lanes,
        lanes: u64,
        data: &mut [Lanes],
    ) -> Flow {
        match memory.checked {
            false => self.perform(transfer, simd, offsets, lanes, data),
            true if lanes == 0 => Ok(()),
            true => self.checked_transfer(transfer, memory, offsets, lanes, data),
        }
    }

    #[inline(never)]
    fn checked_transfer(
        &mut self,
        transfer: Transfer,
        memory: &mut Memory,
        offsets: &Lanes,
        lanes: u64,
        data: &mut [Lanes],
    ) -> Flow {
        memory.taped(
            (transfer, Path::Lds),
            |lane| offsets[lane].into(),
            lanes,
            data,
            |memory, data| {
                memory.simd.run_knowing(
                    data,
                    #[inline(always)]
                    |simd, data| {
                        self.announce(transfer, memory, offsets, lanes, data)?;
                        self.perform(transfer, simd, offsets, lanes, data)
                    },
                )
            },
        )
    }

    /// Tells the checker of a transfer.
    #[inline(always)]
    fn announce(
        &self,
        transfer: Transfer,
        memory: &mut Memory,
        offsets: &Lanes,
        lanes: u64,
        data: &[Lanes],
    ) -> Flow {
        let size = transfer.size;
        let (mut lanes, mut extremes) = (lanes, extremes_of(offsets, lanes));
        if extremes[1] as usize + size > self.requested as usize {
            lanes = self.inside(transfer, memory, offsets, lanes)?;
            extremes = extremes_of(offsets, lanes);
        }
        if lanes == 0 {
            return Ok(());
        }
        let value = |lane: usize| {
            let mut bytes = [0; 16];
            pack(&mut bytes[..size], data, lane);
            bytes
        };
        let changes_nothing =
            &|lane: usize| self.bytes[offsets[lane] as usize..][..size] == value(lane)[..size];
        let bits = u32::MAX >> (32 - 8 * size.min(4));
        let agree = &|lane: usize, other: usize| {
            data[..transfer.words()].iter().all(|words| (words[lane] ^ words[other]) & bits == 0)
        };
        let update = match transfer.direction {
            Direction::Atomic(update) => Some(transfer.update(update, data, first(lanes))),
            _ => None,
        };
        let (access, kind) = (memory.describe(transfer, Path::Lds, 0), transfer.access());
        let update = update.as_ref().map(|update| update as _);
        let access =
            LdsAccess { access, kind, update, lanes, offsets, extremes, changes_nothing, agree };
        memory.tell(|checker, _| checker.lds(&access));
        Ok(())
    }

    #[inline(always)]
    fn perform(
        &mut self,
        transfer: Transfer,
        simd: Simd,
        offsets: &Lanes,
        lanes: u64,
        data: &mut [Lanes],
    ) -> Flow {
        match (self.stretch(simd, offsets, lanes, transfer.size), transfer.direction) {
            (Some(stretch), Direction::Load) => stretch.load(data),
            (Some(stretch), Direction::Store) => stretch.store(data),
            _ => return self.each_lane(transfer, offsets, lanes, data),
        }
        Ok(())
    }

    /// `size` bytes for each of `lanes`, if all are inside.
    #[inline(always)]
    pub(super) fn stretch<'a>(
        &'a mut self,
        simd: Simd,
        offsets: &'a Lanes,
        lanes: u64,
        size: usize,
    ) -> Option<Stretch<'a>> {
        let inside = simd.lanes_within(offsets, 0, self.requested.saturating_sub(size as u32 - 1));
        // SAFETY: what is inside lies within `bytes`.
        (lanes & !inside == 0)
            .then(|| unsafe { Stretch::new(self.bytes.as_mut_ptr(), offsets, lanes, size, simd) })
    }

    #[inline(never)]
    fn each_lane(
        &mut self,
        transfer: Transfer,
        offsets: &Lanes,
        lanes: u64,
        data: &mut [Lanes],
    ) -> Flow {
        let granted = self.granted() as usize;
        let mut window = Window(&mut self.bytes[..granted]);
        let misaligned = |lane: usize| !offsets[lane].is_multiple_of(transfer.size as u32);
        match transfer.direction {
            Direction::Load => with_size!(transfer.size, window.gather(offsets, lanes, data)),
            Direction::Store => with_size!(transfer.size, window.scatter(offsets, lanes, data)),
            Direction::Atomic(_) if active(lanes).any(misaligned) => {
                return Err(Stop::not_modelled("a misaligned atomic in LDS"));
            }
            Direction::Atomic(update) if transfer.size == 8 => {
                window.atomics::<8>(transfer, update, offsets, lanes, data)
            }
            Direction::Atomic(update) => {
                window.atomics::<4>(transfer, update, offsets, lanes, data)
            }
        }
        Ok(())
    }

    /// The lanes that are in bounds. The checker may let the others' loads go on.
    #[cold]
    fn inside(
        &self,
        transfer: Transfer,
        memory: &mut Memory,
        offsets: &Lanes,
        lanes: u64,
    ) -> Result<u64, Stop> {
        let (size, allocated, access) = (transfer.size as u32, self.requested, transfer.access());
        let outside = filter(lanes, |lane| offsets[lane].saturating_add(size) > allocated);
        // Assembly gets zeros by loading from a round address far outside.
        let is_meant = |&lane: &usize| {
            access == AccessKind::Read
                && (1..2048).contains(&(offsets[lane] >> 20))
                && offsets[lane] % (1 << 20) < CAPACITY
        };
        if let Some(lane) = active(outside).find(|lane| !is_meant(lane)) {
            let (kind, pc, mut goes_on) = (
                FaultKind::LdsOverrun { offset: offsets[lane], size, allocated, access },
                memory.pc,
                false,
            );
            if access == AccessKind::Read {
                memory.tell(|checker, wave| {
                    goes_on = checker.survives(&Fault { kind, pc, wave, lane: lane as u32 })
                });
            }
            if !goes_on {
                return Err(Stop::lane_fault(kind, lane));
            }
        }
        Ok(lanes & !outside)
    }
}

/// The lowest and the highest among `lanes`.
#[inline(always)]
fn extremes_of(offsets: &Lanes, lanes: u64) -> [u32; 2] {
    let mut used = Lanes([offsets[first(lanes)]; LANES]);
    used.merge(offsets, lanes);
    let (mut low, mut high) = (u32::MAX, 0);
    for offset in used.0 {
        (low, high) = (low.min(offset), high.max(offset));
    }
    [low, high]
}

/// The bytes that a workgroup can reach.
struct Window<'a>(&'a mut [u8]);

impl Window<'_> {
    #[inline(always)]
    fn at<const SIZE: usize>(&mut self, offset: u32) -> Option<&mut [u8]> {
        self.0.get_mut(offset as usize..offset as usize + SIZE)
    }

    fn gather<const SIZE: usize>(&mut self, offsets: &Lanes, lanes: u64, data: &mut [Lanes]) {
        let (bytes, words) = (&*self.0, &mut data[..SIZE.div_ceil(4)]);
        let at = |lane: usize| bytes.get(offsets[lane] as usize..offsets[lane] as usize + SIZE);
        // A loop that only gives up on a lane out of bounds is the faster one.
        let inside = try_each(
            lanes,
            #[inline(always)]
            |lane| at(lane).map(|bytes| unpack(bytes, words, lane)).ok_or(()),
        );
        if inside.is_err() {
            active(lanes).for_each(|lane| unpack(at(lane).unwrap_or(&[0; SIZE]), words, lane));
        }
    }

    fn scatter<const SIZE: usize>(&mut self, offsets: &Lanes, lanes: u64, data: &[Lanes]) {
        let data = &data[..SIZE.div_ceil(4)];
        for lane in active(lanes) {
            if let Some(bytes) = self.at::<SIZE>(offsets[lane]) {
                pack(bytes, data, lane);
            }
        }
    }

    fn atomics<const SIZE: usize>(
        &mut self,
        transfer: Transfer,
        update: Update,
        offsets: &Lanes,
        lanes: u64,
        data: &mut [Lanes],
    ) {
        for lane in active(lanes) {
            let mut old = [0; 8];
            if let Some(bytes) = self.at::<SIZE>(offsets[lane]) {
                old[..SIZE].copy_from_slice(bytes);
                let new = transfer.update(update, data, lane)(u64::from_le_bytes(old));
                bytes.copy_from_slice(&new.to_le_bytes()[..SIZE]);
            }
            transfer.set_value(data, lane, u64::from_le_bytes(old));
        }
    }
}
