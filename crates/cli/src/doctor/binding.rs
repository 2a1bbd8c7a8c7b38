//! The NUMA nodes that this process, and so any program started like it, is confined to.

use std::fs;

/// Each list of nodes is `None` unless something narrows it.
#[derive(Default)]
pub struct Binding {
    /// Where it may run.
    pub cpus: Option<Vec<usize>>,
    /// Where its memory comes from.
    pub memory: Option<Vec<usize>>,
}

impl Binding {
    pub fn of_this_process() -> Self {
        Self::from_files(|path| fs::read_to_string(path).unwrap_or_default())
    }

    fn from_files(read: impl Fn(&str) -> String) -> Self {
        let system = |file: &str| numbers(&read(&format!("/sys/devices/system/{file}")));
        let status = read("/proc/self/status");
        // What the status allows, if that is less than all there is.
        let narrowed = |key, all: Vec<usize>| {
            let allowed = numbers(status.lines().find_map(|line| line.strip_prefix(key))?);
            all.iter().any(|one| !allowed.contains(one)).then_some(allowed)
        };
        let cpus = narrowed("Cpus_allowed_list:", system("cpu/online")).map(|allowed| {
            let cpus_of = |node: &usize| system(&format!("node/node{node}/cpulist"));
            let is_allowed = |node: &usize| cpus_of(node).iter().any(|cpu| allowed.contains(cpu));
            system("node/online").into_iter().filter(is_allowed).collect::<Vec<_>>()
        });
        let memory = policy(&read("/proc/self/numa_maps"))
            .or_else(|| narrowed("Mems_allowed_list:", system("node/has_memory")));
        let known = |nodes: &Vec<usize>| !nodes.is_empty();
        Self { cpus: cpus.filter(known), memory: memory.filter(known) }
    }
}

/// The nodes of the memory policy, which follows the address of the first mapping: `default`,
/// `bind:1`, `bind=static:1` or `prefer (many):0-1`, for instance.
fn policy(maps: &str) -> Option<Vec<usize>> {
    let (_, policy) = maps.lines().next()?.split_once(' ')?;
    let names_nodes = ["bind", "prefer", "interleave"].iter().any(|mode| policy.starts_with(mode));
    let (_, rest) = policy.split_once(':').filter(|_| names_nodes)?;
    Some(numbers(rest.split(' ').next()?))
}

/// Reads the kernel's form `0-3,8`.
fn numbers(list: &str) -> Vec<usize> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse::<u16>().ok()?..=last.parse().ok()?)
    };
    list.trim().split(',').filter_map(range).flatten().map(usize::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The binding on two sockets with two threads to a core.
    fn bound(cpus: &str, mems: &str, policy: &str) -> [Option<Vec<usize>>; 2] {
        let binding =
            Binding::from_files(|path| match path.trim_start_matches("/sys/devices/system/") {
                "/proc/self/status" => {
                    format!("Cpus_allowed_list:\t{cpus}\nMems_allowed_list:\t{mems}\n")
                }
                "/proc/self/numa_maps" => format!("55d0c000 {policy} file=/a:1 mapped=2 N0=2\n"),
                "cpu/online" => "0-15\n".into(),
                "node/node0/cpulist" => "0-3,8-11\n".into(),
                "node/node1/cpulist" => "4-7,12-15\n".into(),
                _ => "0-1\n".into(),
            });
        [binding.cpus, binding.memory]
    }

    #[test]
    fn cpus_count_by_their_nodes() {
        assert_eq!(bound("0-255", "0-1", "default"), [None, None]);
        assert_eq!(bound("5,12-13", "0-1", "default"), [Some(vec![1]), None]);
        assert_eq!(bound("3-4", "0-1", "local"), [Some(vec![0, 1]), None]);
    }

    #[test]
    fn memory_follows_the_policy_or_else_the_cpuset() {
        for policy in ["bind:1", "bind=static:1", "prefer:1", "prefer (many):1"] {
            assert_eq!(bound("0-15", "0-1", policy), [None, Some(vec![1])], "{policy}");
        }
        assert_eq!(bound("0-15", "0", "default"), [None, Some(vec![0])]);
    }
}
