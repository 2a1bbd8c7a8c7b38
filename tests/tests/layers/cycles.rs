//! Finding circles among the parts of each module.
//!
//! The parts of a module are its own file, and each child with all that lies beneath it. A circle of
//! files is a circle of parts too, in the module that holds them all.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::resolve::Dependencies;

/// A child's name, or `None` for the module's own file.
type Part<'a> = Option<&'a String>;

/// For each part, those that it uses, with a sentence that shows it.
type Graph<'a> = BTreeMap<Part<'a>, BTreeMap<Part<'a>, String>>;

/// Describes circles, until every part that is on one has been named.
pub fn among(dependencies: &Dependencies) -> Vec<String> {
    let mut graphs = BTreeMap::<&[String], Graph>::new();
    for ((user, used), item) in dependencies {
        let depth = user.iter().zip(used).take_while(|(one, other)| one == other).count();
        let uses = graphs.entry(&user[..depth]).or_default().entry(user.get(depth)).or_default();
        uses.insert(used.get(depth), format!("  {} uses {} ({item})", show(user), show(used)));
    }
    let mut cycles = Vec::new();
    for graph in graphs.values() {
        let mut named = BTreeSet::new();
        for &start in graph.keys() {
            if let Some(walk) = shortest_return(graph, start).filter(|_| !named.contains(&start)) {
                let steps: Vec<_> = walk.windows(2).map(|it| &*graph[&it[0]][&it[1]]).collect();
                cycles.push(steps.join("\n"));
                named.extend(walk);
            }
        }
    }
    cycles
}

fn shortest_return<'a>(graph: &Graph<'a>, start: Part<'a>) -> Option<Vec<Part<'a>>> {
    let (mut walks, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(walk) = walks.pop_front() {
        for &next in graph.get(walk.last()?).into_iter().flat_map(BTreeMap::keys) {
            let longer = [&walk[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            walks.extend(seen.insert(next).then_some(longer));
        }
    }
    None
}

fn show(module: &[String]) -> String {
    if module.is_empty() { "the crate's root".into() } else { module.join("::") }
}
