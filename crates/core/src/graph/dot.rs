//! Graphs in Graphviz's DOT language.

use std::fmt::{self, Write};

use super::model::{Graph, Operation};
use crate::alloc::IMAGE_TAG;
use crate::device::Runtime;
use crate::op::{Extent, Transfer};

impl Graph {
    /// The graph and its children as a DOT file. With `details`, labels give sizes and addresses.
    pub fn to_dot(&self, details: bool) -> String {
        let graphs = [vec![self.clone()], self.body().descendants()].concat();
        let clusters =
            fmt::from_fn(|out| graphs.iter().try_for_each(|it| it.write_cluster(out, details)));
        format!("digraph dot {{\n{clusters}}}\n")
    }

    fn write_cluster(&self, out: &mut impl Write, details: bool) -> fmt::Result {
        let (id, body) = (self.id(), self.body());
        writeln!(out, "  subgraph cluster_{id} {{\n    label=\"graph_{id}\";")?;
        for (key, vertex) in body.nodes.iter() {
            let (summary, detail) = describe(&vertex.value.operation);
            let label = if details { format!("{summary}\n{detail}") } else { summary };
            let label = quoted(label.trim_end());
            writeln!(out, "    graph_{id}_node_{key} [shape=box label={label}];")?;
            for dependent in &vertex.dependents {
                writeln!(out, "    graph_{id}_node_{key} -> graph_{id}_node_{dependent};")?;
            }
        }
        writeln!(out, "  }}")
    }
}

/// What an operation is, and its particulars.
fn describe(operation: &Operation) -> (String, String) {
    let size = |Extent { width, height, depth }| format!("{width} x {height} x {depth} bytes");
    let plain = |name: &str| (name.into(), String::new());
    match operation {
        Operation::Empty => plain("EMPTY"),
        Operation::Host(_) => plain("HOST"),
        Operation::Words(_) => plain("BATCH_MEM_OP"),
        Operation::Record(_) => plain("EVENT_RECORD"),
        Operation::Wait(_) => plain("EVENT_WAIT"),
        Operation::Child(child) => plain(&format!("graph_{}", child.id())),
        Operation::Kernel(call) => {
            let config = call.config();
            let shape = format!("{:?} of {:?}", config.grid, config.group);
            let name = format!("KERNEL\n{}", call.kernel().display_name());
            (name, format!("{shape}\n{} bytes of dynamic shared memory", config.shared_bytes))
        }
        &Operation::Copy(Transfer { to, from, extent }) => {
            let name = format!("MEMCPY\n{}to{}", side(from.address), side(to.address));
            (name, format!("{}\nfrom {:#x} to {:#x}", size(extent), from.address, to.address))
        }
        Operation::Fill(fill) => {
            let (pattern, address) = (fill.pattern.bytes(), fill.to.address);
            ("MEMSET".into(), format!("{}\nof {pattern:02x?} at {address:#x}", size(fill.extent)))
        }
        Operation::Allocate(allocation) => ("MEM_ALLOC".into(), format!("{allocation:?}")),
        Operation::Free(allocation) => ("MEM_FREE".into(), format!("{allocation:?}")),
    }
}

/// Host memory, device memory or an image, by the letters of HIP's and CUDA's files: A is an array.
fn side(address: usize) -> char {
    let Some(runtime) = Runtime::running().filter(|it| it.owner_of(address).is_some()) else {
        return 'H';
    };
    match runtime.memory().inspect(address, |object, _| object.tag()) {
        Some(IMAGE_TAG) => 'A',
        _ => 'D',
    }
}

/// A label that shows `text` as it is. Graphviz reads escapes and HTML entities in labels.
fn quoted(text: &str) -> String {
    let text = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", text.replace('\n', "\\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_label() {
        assert_eq!(quoted("f<'\"'>(a&lt;)\\N\n\\"), r#""f<'\"'>(a&amp;lt;)\\N\n\\""#);
    }

    #[test]
    fn a_child_is_a_cluster_of_its_own() {
        let (parent, child) = (Graph::new(), Graph::new());
        let first = child.add(Operation::Empty, &[]).unwrap();
        child.add(Operation::Empty, &[first]).unwrap();
        parent.add(Operation::Child(child), &[]).unwrap();
        let dot = parent.to_dot(true);
        let counts = ["subgraph", "EMPTY", "->", "{", "}"].map(|word| dot.matches(word).count());
        assert_eq!(counts, [2, 2, 1, 3, 3], "{dot}");
    }
}
