//! Writes each release's version script, and tells the package that links the libraries where it is.

use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=exports.txt");
    let (list, folder) = (include_str!("exports.txt"), env::var("OUT_DIR").expect("cargo sets it"));
    for major in ["6", "7"] {
        let path = format!("{folder}/{major}.map");
        fs::write(&path, version_script(list, major)).expect("the build folder is writable");
        println!("cargo::metadata=exports_{major}={path}");
    }
}

fn version_script(list: &str, major: &str) -> String {
    let mut nodes: Vec<(&str, &str, String)> = Vec::new();
    for group in list.split("\n[").skip(1) {
        let (head, names) = group.split_once(']').expect("a heading has its bracket");
        let (node, rest) = head.split_once(" after ").unwrap_or((head, ""));
        let (node, only) = node.split_once(" in ").unwrap_or((node, major));
        if only != major {
            continue;
        }
        if nodes.last().is_none_or(|last| last.0 != node) {
            nodes.push((node, rest, String::new()));
        }
        let listed = names.split_whitespace().flat_map(|name| [name, ";\n"]);
        nodes.last_mut().expect("one was just added").2.extend(listed);
    }
    let node = |(name, parent, names): &(&str, &str, String)| {
        let others = if parent.is_empty() { "local: *;" } else { "" };
        format!("{name} {{\nglobal:\n{names}{others}\n}} {parent};\n")
    };
    nodes.iter().map(node).collect()
}
