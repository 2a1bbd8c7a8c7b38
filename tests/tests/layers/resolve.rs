//! Following a name to the module that defines it.

use std::collections::BTreeMap;

use crate::modules::{Crate, Name};

/// For each file and another that it uses, one item for which it does.
pub type Dependencies = BTreeMap<(Name, Name), String>;

/// Imports may lead in a circle, as globs and those of macros do. No true chain is this long.
const MAX_STEPS: usize = 8;

enum Target {
    Module(Name),
    Item(Name, String),
}

impl Crate {
    pub fn dependencies(&self) -> Dependencies {
        let mut all = Dependencies::new();
        for (name, module) in &self.0 {
            for mention in &module.mentions {
                if let Some(Target::Item(owner, item)) = self.resolve(name, mention, 0) {
                    all.entry((module.file.clone(), self.0[&owner].file.clone())).or_insert(item);
                }
            }
        }
        all.retain(|(user, used), _| user != used);
        all
    }

    /// `None` for what belongs to another crate, and for local variables.
    fn resolve(&self, from: &[String], path: &[String], steps: usize) -> Option<Target> {
        let mut module = from.to_vec();
        for (at, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()?),
                "self" => {}
                _ => match self.look_up(&module, segment, at + 1 < path.len(), steps) {
                    Some(Target::Module(inner)) => module = inner,
                    // Past the first segment, it is an item that a macro defines.
                    None if at > 0 && !self.0[&module].imports.contains_key(segment) => {
                        return Some(Target::Item(module, segment.clone()));
                    }
                    other => return other,
                },
            }
        }
        Some(Target::Module(module))
    }

    fn look_up(
        &self,
        within: &Name,
        name: &String,
        has_more: bool,
        steps: usize,
    ) -> Option<Target> {
        let (module, steps) = (&self.0[within], (steps < MAX_STEPS).then_some(steps + 1)?);
        let child = [&within[..], std::slice::from_ref(name)].concat();
        let child = self.0.contains_key(&child).then_some(Target::Module(child));
        // A function may have the name of a module.
        if has_more && child.is_some() {
            return child;
        }
        if module.defined.contains(name) {
            return Some(Target::Item(within.clone(), name.clone()));
        }
        if let Some(path) = module.imports.get(name) {
            return self.resolve(within, path, steps);
        }
        // Only one step for the glob's own path, which would otherwise be sought in the globs too.
        let through = |glob: &Name| match self.resolve(within, glob, MAX_STEPS - 1)? {
            Target::Module(source) => self.look_up(&source, name, has_more, steps),
            Target::Item(..) => None,
        };
        child.or_else(|| module.globs.iter().filter(|_| steps < MAX_STEPS).find_map(through))
    }
}
