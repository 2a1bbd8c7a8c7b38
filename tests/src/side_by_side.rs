//! One snapshot of what several machines say.

use crate::Outcome;

/// Joins the lines `KEY = VALUE` that `run` prints for each machine. A key on which all agree
/// takes one line, and any other a line for each value, with the machines that have it.
pub fn side_by_side<'a>(
    machines: impl IntoIterator<Item = &'a str>,
    run: impl Fn(&str) -> Outcome,
) -> String {
    let outputs = Vec::from_iter(machines.into_iter().map(|name| (name, run(name).stdout)));
    let mut keys = Vec::new();
    for (name, output) in &outputs {
        for (key, value) in output.lines().filter_map(|line| line.split_once(" = ")) {
            // The test's own name may come before the first.
            let key = key.rsplit(' ').next().unwrap_or(key);
            group(group(&mut keys, key), value).push(*name);
        }
    }
    let mut text = String::new();
    for (key, values) in keys {
        match &values[..] {
            [(value, names)] if names.len() == outputs.len() => {
                text += &format!("{key} = {value}\n")
            }
            _ => {
                let line =
                    |(value, names): &(_, Vec<_>)| format!("    {}: {value}\n", names.join(", "));
                text += &format!("{key}\n{}", String::from_iter(values.iter().map(line)));
            }
        }
    }
    text
}

/// The list under `name`, which is added at the end if it is new.
fn group<'g, 'a, T>(groups: &'g mut Vec<(&'a str, Vec<T>)>, name: &'a str) -> &'g mut Vec<T> {
    let place = groups.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
        groups.push((name, Vec::new()));
        groups.len() - 1
    });
    &mut groups[place].1
}
