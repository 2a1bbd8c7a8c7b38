//! The SVM ioctl: attributes of the program's own pages.

use sim_gpu::{PAGE_BYTES, SvmAttributes, SvmError};
use sim_machine::Counter;

use crate::abi::{self, SvmAttribute};
use crate::driver::Driver;
use crate::sys::{EFAULT, EINVAL, Errno, Result};
use crate::tools;

const SET: u32 = 0;
const GET: u32 = 1;

const PREFERRED_LOCATION: u32 = 0;
const PREFETCH_LOCATION: u32 = 1;
const ACCESS: u32 = 2;
const ACCESS_IN_PLACE: u32 = 3;
const NO_ACCESS: u32 = 4;
const SET_FLAGS: u32 = 5;
const CLEAR_FLAGS: u32 = 6;
const GRANULARITY: u32 = 7;

/// The location that means system memory.
const HOST: u32 = 0;

impl From<SvmError> for Errno {
    fn from(error: SvmError) -> Self {
        match error {
            SvmError::NoSuchPages => EFAULT,
            SvmError::AlreadyMapped => Self(libc::EADDRINUSE),
        }
    }
}

impl Driver {
    pub fn svm(&self, args: abi::Svm, attributes: &mut [SvmAttribute]) -> Result {
        if !self.machine.has_svm() {
            return Err(Errno(libc::EPERM));
        }
        let range = args.start..args.start.checked_add(args.size).ok_or(EINVAL)?;
        if args.start == 0 || args.size == 0 || !(args.start | args.size).is_multiple_of(PAGE_BYTES)
        {
            return Err(EINVAL);
        }
        match args.operation {
            SET => {
                self.counters.add(Counter::SvmCalls, 1);
                attributes.iter().try_for_each(|attribute| self.check(attribute))?;
                let is_pin = tools::is_pinning();
                let change = |page: &mut SvmAttributes| {
                    page.is_only_pinned = is_pin && (page.is_only_pinned || page.gpus() == 0);
                    attributes.iter().for_each(|each| self.apply(each, page));
                };
                Ok(self.device.memory().set_svm(range, change)?)
            }
            GET => {
                let (common, any_flags) = self.device.memory().svm(range)?;
                attributes.iter_mut().try_for_each(|each| self.answer(each, &common, any_flags))
            }
            _ => Err(EINVAL),
        }
    }

    fn check(&self, attribute: &SvmAttribute) -> Result {
        match (attribute.kind, attribute.value) {
            (PREFERRED_LOCATION, HOST | SvmAttributes::NOWHERE) | (PREFETCH_LOCATION, HOST) => {
                Ok(())
            }
            (PREFERRED_LOCATION..=NO_ACCESS, id) => self.gpu_number(id).map(drop),
            (SET_FLAGS..=GRANULARITY, _) => Ok(()),
            _ => Err(EINVAL),
        }
    }

    fn apply(&self, &SvmAttribute { kind, value }: &SvmAttribute, page: &mut SvmAttributes) {
        match kind {
            PREFERRED_LOCATION => page.preferred_location = value,
            PREFETCH_LOCATION => page.prefetch_location = value,
            SET_FLAGS => page.flags |= value,
            CLEAR_FLAGS => page.flags &= !value,
            GRANULARITY => page.granularity = value.min(0x3f),
            _ => {
                let gpu = self.gpu_number(value).map_or(0, |number| 1 << number);
                let only_if = |wanted| if kind == wanted { gpu } else { 0 };
                page.access = page.access & !gpu | only_if(ACCESS);
                page.access_in_place = page.access_in_place & !gpu | only_if(ACCESS_IN_PLACE);
            }
        }
    }

    fn answer(&self, query: &mut SvmAttribute, common: &SvmAttributes, any_flags: u32) -> Result {
        match query.kind {
            PREFERRED_LOCATION => query.value = common.preferred_location,
            PREFETCH_LOCATION => query.value = common.prefetch_location,
            SET_FLAGS => query.value = common.flags,
            CLEAR_FLAGS => query.value = !any_flags,
            GRANULARITY => query.value = common.granularity,
            // The answer about a GPU's access replaces the kind.
            ACCESS => {
                let gpu = 1 << self.gpu_number(query.value)?;
                if common.access & gpu == 0 {
                    query.kind =
                        if common.access_in_place & gpu == 0 { NO_ACCESS } else { ACCESS_IN_PLACE };
                }
            }
            _ => return Err(EINVAL),
        }
        Ok(())
    }
}
