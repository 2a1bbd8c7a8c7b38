//! A map from address ranges to values, searched by any address inside a range.
//!
//! It is a tree over the bits of an address, like a page table, that is divided only where ranges
//! meet. A search compares no keys, so its cost hardly depends on their number.

mod node;

use std::ops::Range;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

pub use self::node::Digest;
use self::node::{BITS, Node, ROOT_SHIFT, Record, SLOTS, Slot};

/// Records are made this many at a time, so that they lie together.
const RECORDS_AT_ONCE: usize = 256;

/// Something that occupies addresses.
pub trait Spanned: Clone {
    /// Its ranges: none empty, none overlapping another.
    fn spans(&self) -> impl Iterator<Item = Range<usize>>;

    /// What a [`Reader`] learns of it.
    fn digest(&self) -> Digest;
}

/// Values under half-open ranges that never overlap. The memory of its tree is never given back.
pub struct AddressMap<T> {
    root: &'static Node,
    /// At the indices of their records.
    values: Vec<Option<T>>,
    spare_records: Vec<&'static Record>,
    spare_nodes: Vec<&'static Node>,
}

/// Searches a map while it is being changed.
#[derive(Clone, Copy)]
pub struct Reader(&'static Node);

/// The first and the last of some addresses in one node, whose slots are `1 << shift` bytes each.
#[derive(Clone, Copy)]
struct Stretch {
    first: usize,
    last: usize,
    shift: u32,
}

impl<T> Default for AddressMap<T> {
    fn default() -> Self {
        let (values, spare_records, spare_nodes) = Default::default();
        Self { root: Box::leak(Box::default()), values, spare_records, spare_nodes }
    }
}

impl<T: Spanned> AddressMap<T> {
    /// Adds `value` under all its ranges, or under none if one overlaps a range in the map.
    pub fn insert(&mut self, value: &T) -> bool {
        let record = self.spare_records.pop().unwrap_or_else(|| self.more_records());
        let vacant = value.spans().all(|span| self.place(self.root, span.into(), record));
        if vacant {
            self.values[record.index as usize] = Some(value.clone());
            record.publish(value.digest());
        } else {
            self.discard(value, record);
        }
        vacant
    }

    /// Whether any byte of `range`, which is not empty, is taken.
    pub fn overlaps(&self, range: &Range<usize>) -> bool {
        self.is_taken(self.root, range.clone().into())
    }

    /// The value whose range holds `address`, and the offset of `address` in that range.
    #[inline]
    pub fn find(&self, address: usize) -> Option<(&T, usize)> {
        let value = self.value_of(self.root.record_near(address)?);
        value.spans().find(|span| span.contains(&address)).map(|span| (value, address - span.start))
    }

    /// Erases every range of `value`, which is in the map.
    pub fn remove(&mut self, value: &T) {
        if let Some(record) = value.spans().next().and_then(|it| self.root.record_near(it.start)) {
            record.withdraw();
            self.values[record.index as usize] = None;
            self.discard(value, record);
        }
    }

    /// Every value, once.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.values.iter().flatten()
    }

    pub fn reader(&self) -> Reader {
        Reader(self.root)
    }

    #[inline]
    fn value_of(&self, record: &Record) -> &T {
        self.values[record.index as usize].as_ref().expect("the tree has no spare record")
    }

    fn is_taken(&self, node: &Node, stretch: Stretch) -> bool {
        stretch.slots().any(|at| match node.get(at) {
            Slot::Empty => false,
            Slot::Record(other) => self.value_of(other).spans().any(|it| stretch.meets(&it)),
            Slot::Node(child) => self.is_taken(child, stretch.within(at)),
        })
    }

    /// Leads `stretch` to `record`, up to the first address that is taken. Returns whether none is.
    fn place(&mut self, node: &Node, stretch: Stretch, record: &'static Record) -> bool {
        let mut used = node.used.load(Relaxed);
        let vacant = stretch.slots().all(|at| match node.get(at) {
            Slot::Empty => {
                node.set(at, Slot::Record(record));
                used += 1;
                true
            }
            Slot::Node(child) => self.place(child, stretch.within(at), record),
            Slot::Record(other) if ptr::eq(other, record) => true,
            Slot::Record(other) => self
                .divide(node, at, other, stretch)
                .is_some_and(|child| self.place(child, stretch.within(at), record)),
        });
        node.used.store(used, Relaxed);
        vacant
    }

    /// Turns the slot that `owner` has to itself into a node, unless `owner` is in the way of `wanted`.
    #[inline(never)]
    fn divide(
        &mut self,
        node: &Node,
        at: usize,
        owner: &'static Record,
        wanted: Stretch,
    ) -> Option<&'static Node> {
        if self.value_of(owner).spans().any(|span| wanted.meets(&span)) {
            return None;
        }
        let child = self.spare_nodes.pop().unwrap_or_else(|| Box::leak(Box::default()));
        let whole = Stretch { first: 0, last: usize::MAX, ..wanted }.within(at);
        let mut used = 0;
        for span in self.value_of(owner).spans().filter(|span| whole.meets(span)) {
            let part = Stretch { shift: wanted.shift, ..span.into() }.within(at);
            for at in part.slots() {
                used += usize::from(matches!(child.get(at), Slot::Empty));
                child.set(at, Slot::Record(owner));
            }
        }
        child.used.store(used, Relaxed);
        node.set(at, Slot::Node(child));
        Some(child)
    }

    fn discard(&mut self, value: &T, record: &'static Record) {
        value.spans().for_each(|span| _ = self.clear(self.root, span.into(), record));
        self.spare_records.push(record);
    }

    /// Takes `record` out of `stretch`, and returns whether that leaves the node empty.
    fn clear(&mut self, node: &Node, stretch: Stretch, record: &Record) -> bool {
        let mut used = node.used.load(Relaxed);
        for at in stretch.slots() {
            match node.get(at) {
                Slot::Record(other) if ptr::eq(other, record) => {}
                Slot::Node(child) if self.clear(child, stretch.within(at), record) => {
                    self.spare_nodes.push(child);
                }
                _ => continue,
            }
            node.set(at, Slot::Empty);
            used -= 1;
        }
        node.used.store(used, Relaxed);
        used == 0
    }

    #[cold]
    fn more_records(&mut self) -> &'static Record {
        let indices = self.values.len()..self.values.len() + RECORDS_AT_ONCE;
        self.values.resize(indices.end, None);
        let records = Vec::from_iter(indices.map(Record::new)).leak();
        self.spare_records.extend(records[1..].iter().rev());
        &records[0]
    }
}

impl Reader {
    /// The digest of the only value that may hold `address`.
    #[inline]
    pub fn near(self, address: usize) -> Option<Digest> {
        self.0.record_near(address)?.read()
    }

    /// Changes one word in the digest of the value at `address`, which stays in the map meanwhile.
    #[inline]
    pub fn amend(self, address: usize, word: usize, value: usize) {
        self.0.record_near(address).inspect(|record| record.amend(word, value));
    }
}

impl From<Range<usize>> for Stretch {
    #[inline]
    fn from(range: Range<usize>) -> Self {
        Self { first: range.start, last: range.end - 1, shift: ROOT_SHIFT }
    }
}

impl Stretch {
    /// The slots that it touches, numbered through all of the address space.
    #[inline]
    fn slots(self) -> Range<usize> {
        self.first >> self.shift..(self.last >> self.shift) + 1
    }

    /// Its part in one slot, as that slot's node sees it.
    #[inline]
    fn within(self, slot: usize) -> Self {
        let (start, shift) = (slot << self.shift, self.shift - BITS);
        let last = start | ((SLOTS << shift) - 1);
        Self { first: self.first.max(start), last: self.last.min(last), shift }
    }

    #[inline]
    fn meets(self, range: &Range<usize>) -> bool {
        range.start <= self.last && self.first < range.end
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SPACE: usize = 2400;

    /// A block in the lower half of the address space, perhaps with an alias in the upper half.
    #[derive(Clone, Debug, PartialEq)]
    struct Block {
        starts: Vec<usize>,
        size: usize,
    }

    impl Spanned for Block {
        fn spans(&self) -> impl Iterator<Item = Range<usize>> {
            self.starts.iter().map(|&start| start..start + self.size)
        }

        fn digest(&self) -> Digest {
            [self.starts[0], self.size, !self.starts[0], !self.size]
        }
    }

    #[derive(Clone, Debug)]
    enum Step {
        Insert(Block),
        RemoveAt(usize),
    }

    fn steps() -> impl Strategy<Value = Vec<Step>> {
        let size = prop_oneof![1..=8usize, 1..=200usize];
        let block = (0..1000usize, prop::option::of(1200..2200usize), size);
        let insert = block.prop_map(|(start, alias, size)| {
            Step::Insert(Block { starts: [start].into_iter().chain(alias).collect(), size })
        });
        prop::collection::vec(prop_oneof![insert, (0..SPACE).prop_map(Step::RemoveAt)], 0..60)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, ..Default::default() })]

        /// The model records the owner and offset of every single byte.
        #[test]
        fn the_map_agrees_with_a_table_of_bytes(steps in steps()) {
            let mut map = AddressMap::default();
            let mut bytes: Vec<Option<(Block, usize)>> = vec![None; SPACE];
            let mut blocks = 0;
            for step in steps {
                match step {
                    Step::Insert(block) => {
                        let vacant = block.spans().flatten().all(|at| bytes[at].is_none());
                        prop_assert_eq!(block.spans().any(|it| map.overlaps(&it)), !vacant);
                        prop_assert_eq!(map.insert(&block), vacant);
                        for span in block.spans().filter(|_| vacant) {
                            for (offset, at) in span.enumerate() {
                                bytes[at] = Some((block.clone(), offset));
                            }
                        }
                        blocks += usize::from(vacant);
                    }
                    Step::RemoveAt(address) => {
                        if let Some((block, _)) = bytes[address].clone() {
                            map.remove(&block);
                            block.spans().flatten().for_each(|at| bytes[at] = None);
                            blocks -= 1;
                        }
                    }
                }
                for (address, owner) in bytes.iter().enumerate() {
                    let expected = owner.as_ref().map(|(block, offset)| (block, *offset));
                    prop_assert_eq!(map.find(address), expected);
                    if let Some((block, _)) = expected {
                        prop_assert_eq!(map.reader().near(address), Some(block.digest()));
                    }
                }
                prop_assert_eq!(map.values().count(), blocks);
            }
            Vec::from_iter(map.values().cloned()).iter().for_each(|block| map.remove(block));
            prop_assert_eq!(map.root.used.load(Relaxed), 0);
        }
    }

    #[test]
    fn a_reader_always_finds_what_stays_and_never_a_mixed_digest() {
        let (mut map, stays) = (AddressMap::default(), Block { starts: vec![5000], size: 3000 });
        map.insert(&stays);
        let reader = map.reader();
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| {
                for step in 0..20_000 {
                    let block =
                        Block { starts: vec![step % 4000, 8000 + step], size: 1 + step % 999 };
                    assert!(map.insert(&block));
                    map.remove(&block);
                }
            });
            for step in (0..).take_while(|_| !writer.is_finished()) {
                assert_eq!(reader.near(5000 + step % 3000), Some(stays.digest()));
                assert!(reader.near(step % 5000).is_none_or(|[a, b, c, d]| (a, b) == (!c, !d)));
            }
        });
    }

    #[test]
    fn ranges_may_be_anywhere_and_of_any_size() {
        let mut map = AddressMap::default();
        let blocks = [(1, 1 << 46), ((1 << 46) + 1, 1), (usize::MAX - 9, 9)]
            .map(|(start, size)| Block { starts: vec![start], size });
        assert!(blocks.iter().all(|block| map.insert(block)));
        for block in &blocks {
            assert_eq!(map.find(block.starts[0] + block.size - 1), Some((block, block.size - 1)));
        }
        assert_eq!([0, (1 << 46) + 2, usize::MAX].map(|address| map.find(address)), [None; 3]);
    }
}
