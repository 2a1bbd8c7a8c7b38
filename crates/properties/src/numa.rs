//! Which node a thread's NUMA policy asks for.

use std::ffi::OsStr;

use libnuma_sys::{Libnuma, MPOL_BIND, MPOL_PREFERRED, MemoryPolicy};

/// Reads NUMA policies through libnuma, or finds none where it is missing.
#[derive(Debug)]
pub struct NumaPolicy(Option<Libnuma>);

impl NumaPolicy {
    /// Loads the system's libnuma, or the one that the user named in its place.
    #[allow(unsafe_code)]
    pub fn load(library: Option<&OsStr>) -> Self {
        // SAFETY: this is libnuma's own name, or one that the user vouches for.
        Self(unsafe { Libnuma::load(library.unwrap_or(libnuma_sys::SONAME.as_ref())) }.ok())
    }

    /// The position in `nodes`, a list of node ids, of the one that the calling thread asks for.
    /// `None` if it asks for none of them, or if its policy cannot be read.
    pub fn choose(&self, nodes: &[u32]) -> Option<usize> {
        choose(&self.0.as_ref()?.memory_policy().ok()?, nodes)
    }
}

fn choose(policy: &MemoryPolicy, nodes: &[u32]) -> Option<usize> {
    if ![MPOL_BIND, MPOL_PREFERRED].contains(&policy.mode) {
        return None;
    }
    policy.nodes.iter().find_map(|wanted| nodes.iter().position(|node| node == wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(mode: i32, mask: &[u32], nodes: &[u32]) -> Option<usize> {
        choose(&MemoryPolicy { mode, nodes: mask.to_vec() }, nodes)
    }

    #[test]
    fn the_lowest_node_of_a_binding_is_matched_by_id() {
        assert_eq!(chosen(MPOL_BIND, &[1], &[0, 1]), Some(1));
        assert_eq!(chosen(MPOL_PREFERRED, &[2, 40], &[0, 40, 2]), Some(2));
        assert_eq!(chosen(MPOL_BIND, &[1, 40], &[0, 40]), Some(1), "node 1 has no memory");
    }

    #[test]
    fn other_policies_leave_the_choice_open() {
        const MPOL_INTERLEAVE: i32 = 3;
        assert_eq!(chosen(MPOL_INTERLEAVE, &[0, 1], &[0, 1]), None);
        assert_eq!(chosen(MPOL_BIND, &[7], &[0, 1]), None);
        assert_eq!(NumaPolicy::load(Some("no-libnuma.so".as_ref())).choose(&[0]), None);
    }
}
