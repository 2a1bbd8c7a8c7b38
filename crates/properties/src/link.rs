//! How one agent reaches another's memory, and how many hops that is.

use hsa::{LinkInfo, LinkType};

/// The driver's distance for the shortest xGMI link, between partitions of one socket. A link
/// between sockets is 15, which this unit also counts rightly up to six in a row.
const XGMI_UNIT: u32 = 13;
/// The driver's distance for one PCIe link.
const PCIE_UNIT: u32 = 20;

/// The way from an agent to some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// It is the agent's own memory.
    Same,
    /// The agent can never access it.
    Unreachable,
    /// It lies across one or more links.
    Link(Link),
}

/// The links between two agents, taken together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// The technology of the first link.
    pub link_type: LinkType,
    /// The driver's NUMA distance. Rank by this, not by hops.
    pub distance: u32,
    /// Whether atomics travel the whole way.
    pub atomics: bool,
}

impl Route {
    /// Sums up a path as [`hsa::Pool::path_from`] gives it.
    pub(crate) fn from_path(path: Option<&[LinkInfo]>) -> Self {
        match path {
            None => Self::Unreachable,
            Some([]) => Self::Same,
            Some(links @ [first, ..]) => Self::Link(Link {
                link_type: first.link_type,
                distance: links.iter().map(|link| link.distance).sum(),
                atomics: links.iter().all(|link| link.atomics),
            }),
        }
    }

    /// The link, if there is one.
    pub fn link(self) -> Option<Link> {
        match self {
            Self::Link(link) => Some(link),
            Self::Same | Self::Unreachable => None,
        }
    }

    /// Whether the memory can be mapped for the agent.
    pub fn is_reachable(self) -> bool {
        self != Self::Unreachable
    }

    /// The NUMA distance, unless the memory is unreachable.
    pub fn distance(self) -> Option<u32> {
        self.is_reachable().then(|| self.link().map_or(0, |link| link.distance))
    }
}

impl Link {
    /// The number of hops. ROCr's own count stops at 1, so this is derived from the distance.
    pub fn hops(self) -> u32 {
        let unit = if self.link_type == LinkType::Xgmi { XGMI_UNIT } else { PCIE_UNIT };
        (self.distance / unit).max(1)
    }
}

/// The position of the shortest route that arrives. The first wins a tie.
pub(crate) fn nearest(routes: &[Route]) -> Option<usize> {
    let arriving =
        routes.iter().enumerate().filter_map(|(at, route)| Some((route.distance()?, at)));
    arriving.min().map(|(_, at)| at)
}

#[cfg(test)]
mod tests {
    use LinkType::{Pcie, Xgmi};

    use super::*;

    fn route(steps: &[(LinkType, u32)]) -> Route {
        let step = |&(link_type, distance)| LinkInfo { link_type, distance, atomics: true };
        Route::from_path(Some(&steps.iter().map(step).collect::<Vec<_>>()))
    }

    #[test]
    fn hops_follow_from_distance() {
        let hops = |steps| route(steps).link().unwrap().hops();
        assert_eq!(hops(&[(Xgmi, 13)]), 1);
        assert_eq!(hops(&[(Xgmi, 15)]), 1);
        assert_eq!(hops(&[(Xgmi, 30)]), 2);
        assert_eq!(hops(&[(Xgmi, 41)]), 3);
        assert_eq!(hops(&[(Xgmi, 90)]), 6);
        assert_eq!(hops(&[(Pcie, 40)]), 2);
        assert_eq!(hops(&[(Pcie, 52)]), 2);
        assert_eq!(hops(&[(Pcie, 72)]), 3);
        assert_eq!(hops(&[(Pcie, 20), (Xgmi, 15), (Xgmi, 15)]), 2, "the first link sets the unit");
        assert_eq!(hops(&[(Pcie, 10)]), 1, "a link is never less than one hop");
    }

    #[test]
    fn own_and_unreachable_memory_stay_distinct() {
        assert_eq!(route(&[]), Route::Same);
        assert_eq!(Route::from_path(None), Route::Unreachable);
        assert_eq!(Route::Same.distance(), Some(0));
        assert_eq!(Route::Unreachable.distance(), None);
    }

    #[test]
    fn the_nearest_node_is_a_reachable_one() {
        let (far, near) = (route(&[(Pcie, 52)]), route(&[(Pcie, 20)]));
        assert_eq!(nearest(&[far, near]), Some(1));
        assert_eq!(nearest(&[Route::Unreachable, far]), Some(1));
        assert_eq!(nearest(&[far, near, near]), Some(1));
        assert_eq!(nearest(&[Route::Unreachable]), None);
    }
}
