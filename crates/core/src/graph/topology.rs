//! Values joined by dependencies.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use crate::error::GraphError;
use crate::node::Key;

#[derive(Clone)]
pub(super) struct Vertex<T> {
    pub value: T,
    pub dependencies: SmallVec<[Key; 2]>,
    pub dependents: SmallVec<[Key; 2]>,
}

/// A directed graph. It may have cycles until it is asked for an order.
#[derive(Clone)]
pub(super) struct Topology<T>(BTreeMap<Key, Vertex<T>>);

impl<T> Default for Topology<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Topology<T> {
    pub fn get(&self, key: Key) -> Result<&Vertex<T>, GraphError> {
        self.0.get(&key).ok_or(GraphError::UnknownNode)
    }

    pub fn value_mut(&mut self, key: Key) -> Result<&mut T, GraphError> {
        self.get_mut(key).map(|vertex| &mut vertex.value)
    }

    /// Every vertex, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (Key, &Vertex<T>)> {
        self.0.iter().map(|(key, vertex)| (*key, vertex))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut().map(|vertex| &mut vertex.value)
    }

    /// Fails unless a new vertex can depend on `keys`.
    pub fn check_dependencies(&self, keys: &[Key]) -> Result<(), GraphError> {
        keys.iter().try_for_each(|key| self.get(*key).map(drop))?;
        let repeats = keys.len() > 1 && HashSet::<_>::from_iter(keys).len() < keys.len();
        if repeats { Err(GraphError::InvalidEdge) } else { Ok(()) }
    }

    pub fn add(&mut self, value: T, dependencies: &[Key]) -> Result<Key, GraphError> {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        self.check_dependencies(dependencies)?;
        let key = NEXT_KEY.fetch_add(1, Ordering::Relaxed);
        for dependency in dependencies {
            self.get_mut(*dependency)?.dependents.push(key);
        }
        let (dependencies, dependents) = (dependencies.into(), SmallVec::new());
        self.0.insert(key, Vertex { value, dependencies, dependents });
        Ok(key)
    }

    pub fn remove(&mut self, key: Key) -> Result<T, GraphError> {
        let vertex = self.0.remove(&key).ok_or(GraphError::UnknownNode)?;
        for neighbour in vertex.dependencies.iter().chain(&vertex.dependents) {
            let neighbour = self.get_mut(*neighbour)?;
            neighbour.dependencies.retain(|other| *other != key);
            neighbour.dependents.retain(|other| *other != key);
        }
        Ok(vertex.value)
    }

    /// Adds every edge or none. The second of each pair depends on the first.
    pub fn connect(&mut self, edges: &[(Key, Key)]) -> Result<(), GraphError> {
        self.check_edges(edges, false, GraphError::InvalidEdge)?;
        for &(first, second) in edges {
            self.get_mut(first)?.dependents.push(second);
            self.get_mut(second)?.dependencies.push(first);
        }
        Ok(())
    }

    /// Removes every edge or none.
    pub fn disconnect(&mut self, edges: &[(Key, Key)]) -> Result<(), GraphError> {
        self.check_edges(edges, true, GraphError::UnknownEdge)?;
        for &(first, second) in edges {
            self.get_mut(first)?.dependents.retain(|other| *other != second);
            self.get_mut(second)?.dependencies.retain(|other| *other != first);
        }
        Ok(())
    }

    /// Every key after those that it depends on, and otherwise oldest first. For a captured graph
    /// that is the order of the program's calls.
    pub fn order(&self) -> Result<Vec<Key>, GraphError> {
        if self.iter().all(|(key, vertex)| vertex.dependencies.iter().all(|other| *other < key)) {
            return Ok(self.0.keys().copied().collect());
        }
        let mut unmet: HashMap<_, _> =
            self.iter().map(|(key, vertex)| (key, vertex.dependencies.len())).collect();
        let mut ready: BinaryHeap<_> =
            unmet.iter().filter(|(_, count)| **count == 0).map(|(key, _)| Reverse(*key)).collect();
        let mut order = Vec::with_capacity(self.0.len());
        while let Some(Reverse(key)) = ready.pop() {
            order.push(key);
            for dependent in &self.get(key)?.dependents {
                let count = unmet.get_mut(dependent).ok_or(GraphError::UnknownNode)?;
                *count -= 1;
                ready.extend((*count == 0).then_some(Reverse(*dependent)));
            }
        }
        if order.len() == self.0.len() { Ok(order) } else { Err(GraphError::Cycle) }
    }

    /// `keys` and all that they depend on, each once, youngest first as far as edges allow.
    pub fn ancestry(&self, keys: &[Key]) -> impl Iterator<Item = Key> {
        let mut seen: HashSet<_> = keys.iter().copied().collect();
        let mut next: BinaryHeap<_> = seen.iter().copied().collect();
        std::iter::from_fn(move || {
            let key = next.pop()?;
            let dependencies = self.0.get(&key).into_iter().flat_map(|it| &it.dependencies);
            next.extend(dependencies.filter(|key| seen.insert(**key)));
            Some(key)
        })
    }

    fn get_mut(&mut self, key: Key) -> Result<&mut Vertex<T>, GraphError> {
        self.0.get_mut(&key).ok_or(GraphError::UnknownNode)
    }

    fn check_edges(
        &self,
        edges: &[(Key, Key)],
        must_exist: bool,
        otherwise: GraphError,
    ) -> Result<(), GraphError> {
        let mut seen = HashSet::new();
        for &(first, second) in edges {
            let (from, to) = (&self.get(first)?.dependents, &self.get(second)?.dependencies);
            let exists =
                if from.len() < to.len() { from.contains(&second) } else { to.contains(&first) };
            if exists != must_exist || first == second || !seen.insert((first, second)) {
                return Err(otherwise);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unconnected<const N: usize>() -> (Topology<()>, [Key; N]) {
        let mut topology = Topology::default();
        let keys = [(); N].map(|()| topology.add((), &[]).unwrap());
        (topology, keys)
    }

    #[test]
    fn the_order_follows_edges_then_age_and_a_cycle_has_none() {
        let (mut topology, [a, b, c, d]) = unconnected();
        topology.connect(&[(c, a), (a, b)]).unwrap();
        assert_eq!(topology.order(), Ok(vec![c, a, b, d]));
        assert_eq!(topology.ancestry(&[b, a]).collect::<Vec<_>>(), [b, a, c]);
        topology.connect(&[(b, c)]).unwrap();
        assert_eq!(topology.order(), Err(GraphError::Cycle));
        topology.remove(a).unwrap();
        assert_eq!(topology.order(), Ok(vec![b, c, d]));
    }

    #[test]
    fn a_refused_edit_changes_nothing() {
        let (mut topology, [a, b, c]) = unconnected();
        topology.connect(&[(a, b)]).unwrap();
        for bad in [(a, b), (c, c), (b, c)] {
            assert_eq!(topology.connect(&[(b, c), bad]), Err(GraphError::InvalidEdge));
        }
        assert_eq!(topology.disconnect(&[(a, b), (b, a)]), Err(GraphError::UnknownEdge));
        assert_eq!(topology.add((), &[a, a]), Err(GraphError::InvalidEdge));
        assert_eq!(topology.add((), &[a, Key::MAX]), Err(GraphError::UnknownNode));
        let dependents: Vec<_> = topology.iter().map(|(_, it)| it.dependents.to_vec()).collect();
        assert_eq!(dependents, [vec![b], vec![], vec![]]);
    }
}
