//! Reading a crate's modules, and the names that each defines, imports and mentions.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use proc_macro2::{Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, ItemUse, UseTree, Visibility};

/// The segments of a path.
pub type Name = Vec<String>;

/// Every module, by its path from the root. Code under `#[cfg(test)]` is left out.
#[derive(Default)]
pub struct Crate(pub BTreeMap<Name, Module>);

#[derive(Default)]
pub struct Module {
    /// The module whose file holds it: itself, unless it is written inline.
    pub file: Name,
    pub defined: Vec<String>,
    pub imports: BTreeMap<String, Name>,
    pub globs: Vec<Name>,
    /// The paths in its code and its private imports. To export a name again is not to use it.
    pub mentions: Vec<Name>,
}

impl Crate {
    pub fn read(source: &Path) -> Self {
        let mut all = Self::default();
        all.add(source, &[], &[], items_in(&source.join("lib.rs")));
        all
    }

    fn add(&mut self, source: &Path, name: &[String], file: &[String], items: Vec<Item>) {
        let mut module = Module { file: file.to_vec(), ..Module::default() };
        for item in items.into_iter().filter(|item| !is_for_tests(item)) {
            match item {
                Item::Mod(child) => {
                    let child_name = [name, &[child.ident.to_string()]].concat();
                    let Some((_, items)) = child.content else {
                        let stem = source.join(child_name.join("/"));
                        let flat = stem.with_extension("rs");
                        let path = if flat.exists() { flat } else { stem.join("mod.rs") };
                        self.add(source, &child_name, &child_name, items_in(&path));
                        continue;
                    };
                    self.add(source, &child_name, file, items);
                }
                Item::Use(import) => module.import(&import),
                item => {
                    module.defined.extend(name_of(&item));
                    module.scan(item.into_token_stream());
                }
            }
        }
        self.0.insert(name.to_vec(), module);
    }
}

impl Module {
    fn import(&mut self, import: &ItemUse) {
        self.import_tree(&import.tree, &[], matches!(import.vis, Visibility::Inherited));
    }

    fn import_tree(&mut self, tree: &UseTree, prefix: &[String], is_private: bool) {
        let with = |last: &syn::Ident| match last == "self" && !prefix.is_empty() {
            true => prefix.to_vec(),
            false => [prefix, &[last.to_string()]].concat(),
        };
        let (path, alias) = match tree {
            UseTree::Path(it) => return self.import_tree(&it.tree, &with(&it.ident), is_private),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|it| self.import_tree(it, prefix, is_private));
            }
            UseTree::Glob(_) => {
                self.globs.push(prefix.to_vec());
                ([prefix, &["*".into()]].concat(), None)
            }
            UseTree::Name(it) => (with(&it.ident), with(&it.ident).pop()),
            UseTree::Rename(it) => (with(&it.ident), Some(it.rename.to_string())),
        };
        self.imports.extend(alias.map(|alias| (alias, path.clone())));
        self.mentions.extend(is_private.then_some(path));
    }

    /// Works on tokens, so that it sees into macros too.
    fn scan(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (at, token) in tokens.iter().enumerate() {
            let (before, rest) = tokens.split_at(at);
            match token {
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(word) if word == "use" => {
                    let statement = rest.split_inclusive(|it| is_mark(it, ';')).take(1).flatten();
                    syn::parse2(statement.cloned().collect()).iter().for_each(|it| self.import(it));
                }
                TokenTree::Ident(_) if !continues(before) => self.mentions.push(path_at(rest)),
                _ => {}
            }
        }
    }
}

fn items_in(file: &Path) -> Vec<Item> {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{file:?}: {error}"));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{file:?}: {error}")).items
}

fn is_for_tests(item: &Item) -> bool {
    let tokens: Vec<_> = item.to_token_stream().into_iter().collect();
    let mut attributes = tokens.chunks_exact(2).take_while(|pair| is_mark(&pair[0], '#'));
    attributes.any(|pair| pair[1].to_string().replace(' ', "") == "[cfg(test)]")
}

fn name_of(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(it) => &it.ident,
        Item::Enum(it) => &it.ident,
        Item::Fn(it) => &it.sig.ident,
        Item::Macro(it) => it.ident.as_ref()?,
        Item::Static(it) => &it.ident,
        Item::Struct(it) => &it.ident,
        Item::Trait(it) => &it.ident,
        Item::Type(it) => &it.ident,
        Item::Union(it) => &it.ident,
        _ => return None,
    };
    Some(name.to_string())
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(it) if it.as_char() == mark)
}

fn is_separator(first: &TokenTree, second: &TokenTree) -> bool {
    let is_joint = matches!(first, TokenTree::Punct(it) if it.spacing() == Spacing::Joint);
    is_joint && is_mark(first, ':') && is_mark(second, ':')
}

/// Whether a word after these tokens is a later segment of a path, a field or a method.
fn continues(before: &[TokenTree]) -> bool {
    let [.., first, second] = before else { return false };
    is_separator(first, second) || is_mark(second, '.') && !is_mark(first, '.')
}

fn path_at(tokens: &[TokenTree]) -> Name {
    let later = tokens[1..].chunks_exact(3).map_while(|step| match step {
        [first, second, word @ TokenTree::Ident(_)] if is_separator(first, second) => Some(word),
        _ => None,
    });
    tokens[..1].iter().chain(later).map(TokenTree::to_string).collect()
}
