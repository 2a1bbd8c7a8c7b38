//! The `rocdev` command, used as its users do.

mod capture;
mod cc;
mod completions;
mod device_properties;
mod doctor;
mod harness;
mod info;
mod libraries;
mod machine_files;
mod own_rocm;
mod partitions;
mod run;
mod setup;
mod support;
mod system;
