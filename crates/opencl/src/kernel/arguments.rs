//! The arguments that a kernel has been given so far.

use std::sync::{self, Arc};

use opencl_sys::CL_MEM_READ_ONLY;
use rocdev_core::code_object::{self, Argument};

use crate::c::Address;
use crate::command::Command;
use crate::error::{Error, Result, require};
use crate::handle::{Ref, Weak};
use crate::memory::Memory;
use crate::memory::svm::Shared;
use crate::progress::{Progress, Span};
use crate::sampler::Sampler;
use crate::storage::Access;
use crate::tracked::Used;

#[derive(Clone)]
pub(super) struct Arguments {
    /// As the kernel takes them, but for what depends on the device.
    pub block: Vec<u8>,
    /// One for each parameter, and then the shared memory that the kernel reaches in other ways.
    values: Vec<Value>,
    /// A span whose use of all the values has been noted.
    noted: Option<Arc<Span>>,
}

/// What there is to know of an argument besides its bytes. A kernel keeps no object alive.
#[derive(Clone)]
pub(super) enum Value {
    Unset,
    Plain,
    Local(usize),
    Buffer(Weak<Memory>),
    /// One whose address depends on the device.
    MovingBuffer(Weak<Memory>),
    Shared(sync::Weak<Shared>),
    Image(Weak<Memory>),
    Sampler(Weak<Sampler>),
}

impl Arguments {
    pub fn new(metadata: &code_object::Kernel) -> Self {
        let block = vec![0; metadata.explicit_size() as usize];
        Self { block, values: vec![Value::Unset; metadata.arguments.len()], noted: None }
    }

    pub fn set(&mut self, index: u32, value: Value) {
        if !matches!(value, Value::Plain | Value::Local(_)) {
            self.noted = None;
        }
        self.values[index as usize] = value;
    }

    pub fn set_indirect(&mut self, metadata: &code_object::Kernel, values: Vec<Value>) {
        self.values.splice(metadata.arguments.len().., values);
        self.noted = None;
    }

    /// Completes the block for a launch of `code`, and returns the dynamic local memory it needs.
    #[inline(always)]
    pub fn complete(&mut self, code: &rocdev_core::Kernel, command: &mut Command) -> Result<usize> {
        let (metadata, device) = (code.metadata(), command.queue.device);
        let fixed = metadata.group_segment_size as usize;
        let mut local = fixed;
        for (value, parameter) in self.values.iter().zip(&metadata.arguments) {
            match value {
                Value::Unset => return Err(Error::InvalidKernelArgs),
                Value::Plain | Value::Shared(_) => {}
                Value::Buffer(buffer) => require(buffer.is_alive(), Error::InvalidMemObject)?,
                Value::MovingBuffer(memory) | Value::Image(memory) => {
                    write_pointer(&mut self.block, parameter, claim(memory, parameter, command)?);
                }
                Value::Sampler(sampler) => {
                    let sampler = sampler.upgrade().ok_or(Error::InvalidSampler)?;
                    write_pointer(&mut self.block, parameter, sampler.descriptor(device)?);
                }
                Value::Local(size) => {
                    let start =
                        local.next_multiple_of(parameter.pointee_align.unwrap_or(1) as usize);
                    write_pointer(&mut self.block, parameter, start);
                    local = start + size.min(&(u32::MAX as usize));
                }
            }
        }
        Ok(local - fixed)
    }

    pub fn local_bytes(&self) -> usize {
        let sizes =
            self.values.iter().map(|it| if let Value::Local(size) = it { *size } else { 0 });
        sizes.fold(0, usize::saturating_add)
    }

    /// Call it after submitting a launch. One like the last does no more than a comparison.
    #[inline]
    pub fn note_use(&mut self, queue: &Progress) {
        if !self.noted.as_ref().is_some_and(|span| queue.is_current(span)) {
            self.note_each(queue);
        }
    }

    fn note_each(&mut self, queue: &Progress) {
        // First, so that no value has an earlier span than this one.
        self.noted = Some(queue.current());
        for value in &self.values {
            match value {
                Value::Buffer(memory) | Value::MovingBuffer(memory) | Value::Image(memory) => {
                    memory.upgrade().note_use(queue)
                }
                Value::Shared(shared) => shared.upgrade().note_use(queue),
                _ => {}
            }
        }
    }

    /// References to the objects among the arguments, for a launch that has to wait.
    pub fn objects(&self) -> Vec<Box<dyn Used>> {
        let hold = |value: &Value| -> Option<Box<dyn Used>> {
            match value {
                Value::Sampler(sampler) => Some(Box::new(sampler.upgrade())),
                Value::Buffer(memory) | Value::MovingBuffer(memory) | Value::Image(memory) => {
                    Some(Box::new(memory.upgrade()))
                }
                Value::Shared(shared) => Some(Box::new(shared.upgrade())),
                _ => None,
            }
        };
        self.values.iter().filter_map(hold).collect()
    }
}

/// Has an object ready for a launch, and returns what the kernel takes for it.
#[inline(never)]
fn claim(memory: &Weak<Memory>, parameter: &Argument, command: &mut Command) -> Result<Address> {
    let memory = memory.upgrade().ok_or(Error::InvalidMemObject)?;
    let only_reads = memory.flags & CL_MEM_READ_ONLY != 0
        || parameter.is_const
        || parameter.access == Some(code_object::Access::ReadOnly);
    let access = if only_reads { Access::Read } else { Access::Modify };
    let address = memory.claim(command, access)?;
    memory.as_image().map_or(Ok(address), |image| image.descriptor(command.queue.device, address))
}

impl Used for Ref<Sampler> {
    /// The device layer itself keeps a sampler for the work that has been submitted.
    fn note_use(&self, _: &Progress) {}
}

/// A pointer to local memory has only four bytes.
pub(super) fn write_pointer(block: &mut [u8], parameter: &Argument, pointer: Address) {
    let place = block[parameter.offset as usize..][..parameter.size as usize].iter_mut();
    place.zip(pointer.to_le_bytes()).for_each(|(place, byte)| *place = byte);
}
