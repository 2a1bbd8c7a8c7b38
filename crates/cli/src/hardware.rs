//! The AMD GPUs of this machine, as the kernel driver lists them. Asking ROCr would need ROCr.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

use sim_machine::Topology;

/// The driver's device file.
pub const KFD: &str = "/dev/kfd";

/// The distinct targets, such as `gfx90a`, of this machine's GPUs.
pub fn gpu_targets() -> Vec<String> {
    // A container sees the host's topology even when it was not given the device. The file is
    // opened, as ROCr does it, so that the GPUs of an enclosing simulation count too.
    if File::open(KFD).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Vec::new();
    }
    let nodes =
        fs::read_dir(Path::new(Topology::FOLDER).join("nodes")).into_iter().flatten().flatten();
    let properties = nodes.flat_map(|node| fs::read_to_string(node.path().join("properties")));
    properties.filter_map(|text| target(&text)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The driver writes major, minor and stepping as two decimal digits each; a CPU has 0.
fn target(properties: &str) -> Option<String> {
    let value = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let version = value.trim().parse::<u32>().ok().filter(|&version| version != 0)?;
    Some(format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_become_target_names() {
        let named = |version| target(&format!("simd_count 4\ngfx_target_version {version}\n"));
        assert_eq!(named(90010).unwrap(), "gfx90a");
        assert_eq!(named(90402).unwrap(), "gfx942");
        assert_eq!(named(110000).unwrap(), "gfx1100");
        assert_eq!(named(0), None);
    }
}
