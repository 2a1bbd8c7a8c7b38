//! Values joined by dependencies.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::lazy_copy::LazyCopy;
use crate::error::GraphError;
use crate::node::Key;

#[derive(Clone)]
pub(super) struct Vertex<T> {
    pub value: T,
    pub dependencies: SmallVec<[Key; 2]>,
    pub dependents: SmallVec<[Key; 2]>,
}

/// A directed graph. It may have cycles until it is asked for an order.
///
/// Each vertex also has a *position*, which is small, and holds until any is removed.
pub(super) struct Topology<T> {
    /// In the order of their keys, with gaps where some were removed.
    vertices: LazyCopy<(Key, Option<Vertex<T>>)>,
    gaps: usize,
}

/// Without a call of `memcpy` for the one key that most lists have.
#[inline]
fn copy_of(keys: &[Key]) -> SmallVec<[Key; 2]> {
    match *keys {
        [only] => SmallVec::from_buf_and_len([only, 0], 1),
        _ => SmallVec::from_slice(keys),
    }
}

impl<T> Default for Topology<T> {
    fn default() -> Self {
        Self { vertices: LazyCopy::default(), gaps: 0 }
    }
}

impl<T: Clone> Topology<T> {
    pub fn copy(&mut self) -> Self {
        Self { vertices: self.vertices.copy(), gaps: self.gaps }
    }

    #[inline]
    pub fn position(&self, key: Key) -> Result<usize, GraphError> {
        // The keys of a graph that was built in one go follow each other.
        let guess = key.wrapping_sub(self.vertices.first().map_or(0, |first| first.0)) as usize;
        let position = match self.vertices.get(guess) {
            Some((found, _)) if *found == key => Some(guess),
            _ => self.vertices.binary_search_by_key(&key, |it| it.0).ok(),
        };
        position.filter(|at| self.vertices[*at].1.is_some()).ok_or(GraphError::UnknownNode)
    }

    /// One more than the last position.
    pub fn positions(&self) -> usize {
        self.vertices.len()
    }

    #[inline]
    pub fn at(&self, position: usize) -> (Key, &Vertex<T>) {
        let (key, vertex) = &self.vertices[position];
        (*key, vertex.as_ref().expect("no gap has a position"))
    }

    #[inline]
    pub fn value_at(&mut self, position: usize) -> &mut T {
        &mut self.vertices[position].1.as_mut().expect("no gap has a position").value
    }

    #[inline]
    pub fn get(&self, key: Key) -> Result<&Vertex<T>, GraphError> {
        Ok(self.at(self.position(key)?).1)
    }

    pub fn value_mut(&mut self, key: Key) -> Result<&mut T, GraphError> {
        self.get_mut(key).map(|vertex| &mut vertex.value)
    }

    /// Every vertex, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (Key, &Vertex<T>)> {
        self.vertices.iter().filter_map(|(key, vertex)| Some((*key, vertex.as_ref()?)))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.vertices.iter_mut().filter_map(|(_, vertex)| Some(&mut vertex.as_mut()?.value))
    }

    /// Fails unless a new vertex can depend on `keys`.
    #[inline]
    pub fn check_dependencies(&self, keys: &[Key]) -> Result<(), GraphError> {
        keys.iter().try_for_each(|key| self.get(*key).map(drop))?;
        let repeats = keys.len() > 1 && HashSet::<_>::from_iter(keys).len() < keys.len();
        if repeats { Err(GraphError::InvalidEdge) } else { Ok(()) }
    }

    #[inline]
    pub fn add(&mut self, value: T, dependencies: &[Key]) -> Result<Key, GraphError> {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        self.check_dependencies(dependencies)?;
        let key = NEXT_KEY.fetch_add(1, Ordering::Relaxed);
        for dependency in dependencies {
            self.get_mut(*dependency)?.dependents.push(key);
        }
        let (dependencies, dependents) = (copy_of(dependencies), SmallVec::new());
        self.vertices.push((key, Some(Vertex { value, dependencies, dependents })));
        Ok(key)
    }

    pub fn remove(&mut self, key: Key) -> Result<T, GraphError> {
        let position = self.position(key)?;
        let vertex = self.vertices[position].1.take().ok_or(GraphError::UnknownNode)?;
        self.gaps += 1;
        if self.gaps > self.vertices.len() / 2 {
            self.vertices.retain(|(_, vertex)| vertex.is_some());
            self.gaps = 0;
        }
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

    /// Every position after those that it depends on, and otherwise oldest first. For a captured graph
    /// that is the order of the program's calls.
    pub fn order(&self) -> Result<Vec<usize>, GraphError> {
        let all = (0..self.positions()).filter(|at| self.vertices[*at].1.is_some());
        let mut order = Vec::with_capacity(self.positions());
        if self.iter().all(|(key, vertex)| vertex.dependencies.iter().all(|other| *other < key)) {
            order.extend(all);
            return Ok(order);
        }
        let count =
            |vertex: &Option<Vertex<T>>| vertex.as_ref().map_or(0, |it| it.dependencies.len());
        let mut unmet = Vec::from_iter(self.vertices.iter().map(|(_, vertex)| count(vertex)));
        let mut ready: BinaryHeap<_> = all.filter(|at| unmet[*at] == 0).map(Reverse).collect();
        while let Some(Reverse(position)) = ready.pop() {
            order.push(position);
            for dependent in &self.at(position).1.dependents {
                let dependent = self.position(*dependent)?;
                unmet[dependent] -= 1;
                ready.extend((unmet[dependent] == 0).then_some(Reverse(dependent)));
            }
        }
        if order.len() + self.gaps == self.positions() { Ok(order) } else { Err(GraphError::Cycle) }
    }

    /// `keys` and all that they depend on, each once, youngest first as far as edges allow.
    pub fn ancestry(&self, keys: &[Key]) -> impl Iterator<Item = Key> {
        let mut seen: HashSet<_> = keys.iter().copied().collect();
        let mut next: BinaryHeap<_> = seen.iter().copied().collect();
        std::iter::from_fn(move || {
            let key = next.pop()?;
            let dependencies = self.get(key).into_iter().flat_map(|it| &it.dependencies);
            next.extend(dependencies.filter(|key| seen.insert(**key)));
            Some(key)
        })
    }

    #[inline]
    fn get_mut(&mut self, key: Key) -> Result<&mut Vertex<T>, GraphError> {
        let position = self.position(key)?;
        self.vertices[position].1.as_mut().ok_or(GraphError::UnknownNode)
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

    fn keys_in_order(topology: &Topology<()>) -> Result<Vec<Key>, GraphError> {
        Ok(topology.order()?.into_iter().map(|position| topology.at(position).0).collect())
    }

    #[test]
    fn keys_last_while_others_are_removed() {
        let (mut topology, keys) = unconnected::<9>();
        for (count, key) in keys.iter().enumerate() {
            assert_eq!(keys_in_order(&topology).unwrap(), keys[count..]);
            topology.remove(*key).unwrap();
            assert!(keys.iter().all(|other| topology.get(*other).is_ok() == (other > key)));
            assert!(topology.positions() <= 2 * (keys.len() - count));
        }
    }

    #[test]
    fn the_order_follows_edges_then_age_and_a_cycle_has_none() {
        let (mut topology, [a, b, c, d]) = unconnected();
        topology.connect(&[(c, a), (a, b)]).unwrap();
        assert_eq!(keys_in_order(&topology), Ok(vec![c, a, b, d]));
        assert_eq!(topology.ancestry(&[b, a]).collect::<Vec<_>>(), [b, a, c]);
        topology.connect(&[(b, c)]).unwrap();
        assert_eq!(keys_in_order(&topology), Err(GraphError::Cycle));
        topology.remove(a).unwrap();
        assert_eq!(keys_in_order(&topology), Ok(vec![b, c, d]));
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
