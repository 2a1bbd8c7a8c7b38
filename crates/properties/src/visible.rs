//! Device lists as `HIP_VISIBLE_DEVICES` and its relatives give them.

/// The positions in `uuids` that `list` selects, in its order.
///
/// An item is an index, or a UUID or an unambiguous start of one. Repeats are dropped, and the
/// list ends at the first item that names no device.
pub fn select(list: &str, uuids: &[&str]) -> Vec<usize> {
    let mut selected = Vec::new();
    for device in list.split(',').map_while(|item| find(item.trim(), uuids)) {
        if !selected.contains(&device) {
            selected.push(device);
        }
    }
    selected
}

fn find(item: &str, uuids: &[&str]) -> Option<usize> {
    if let Ok(index) = item.parse() {
        return (index < uuids.len()).then_some(index);
    }
    let wanted = item.to_ascii_lowercase();
    wanted.strip_prefix("gpu-").filter(|digits| !digits.is_empty())?;
    let mut matches =
        (0..uuids.len()).filter(|&at| uuids[at].to_ascii_lowercase().starts_with(&wanted));
    matches.next().filter(|_| matches.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_reorder_and_end_at_the_first_bad_item() {
        let select = |list| select(list, &["GPU-aa01", "GPU-aa02", "GPU-bb03"]);
        assert_eq!(select("2, 0"), [2, 0]);
        assert_eq!(select("1,1,0"), [1, 0]);
        assert_eq!(select("0,-1,2"), [0]);
        assert_eq!(select("2,3,1"), [2]);
        assert_eq!(select("GPU-aa02,gpu-BB,0"), [1, 2, 0]);
        assert_eq!(select("GPU-aa,2"), [], "two devices start like this");
        assert_eq!(select(""), []);
    }
}
