//! What compilers produce for AMD GPUs: offload bundles, code objects and their kernel metadata.
//!
//! An [`Image`] is what a program hands over: a bundle, a compressed bundle or a bare code object.
//! [`Image::select`] picks the code that suits a GPU's [`TargetId`], and [`CodeObject::parse`]
//! checks that code and describes its kernels. ROCr's loader trusts every offset in a code object,
//! so only bytes that `parse` has accepted should reach it. Loading is left to the device layer.
//!
//! ```no_run
//! use rocdev_code_object::{CodeObject, Image};
//!
//! let file = std::fs::read("kernels.hipfb")?;
//! let image = Image::parse(&file)?;
//! let code = image.select(&"gfx90a:sramecc+:xnack-".parse()?)?;
//! for kernel in CodeObject::parse(&code)?.kernels {
//!     println!("{} takes {} arguments", kernel.name, kernel.arguments.len());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod bundle;
mod compressed;
mod elf;
mod error;
mod image;
mod kernel;
pub mod limits;
mod metadata;
mod reader;
mod target;

pub use elf::{CodeObject, Variable};
pub use error::{Error, Result};
pub use image::{Image, image_len};
pub use kernel::{
    Access, AddressSpace, Argument, ArgumentKind, Hidden, HiddenArgument, Kernel, Role,
};
pub use target::TargetId;
