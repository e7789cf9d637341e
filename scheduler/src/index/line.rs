use super::Mask;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Entry {
    /// Unique in its line.
    pub key: u128,
    /// Lets a search pass the entry without fetching what it stands for.
    pub shapes: Mask,
    /// An account or, in a member's line, a class.
    pub id: u32,
}

/// Entries in the order of their keys. Lines are short and are read far more often than they
/// change, so one sorted array beats a tree.
#[derive(Clone, Default)]
pub(crate) struct Line(SmallVec<[Entry; 2]>);

impl Line {
    pub fn position(&self, key: u128) -> usize {
        self.0.partition_point(|entry| entry.key < key)
    }

    /// Adds, removes or moves an entry.
    pub fn replace(&mut self, old_key: Option<u128>, new: Option<Entry>) {
        match (old_key.map(|key| self.position(key)), new) {
            (None, None) => {}
            (None, Some(new)) => self.0.insert(self.position(new.key), new),
            (Some(from), None) => drop(self.0.remove(from)),
            (Some(from), Some(new)) => {
                let to = self.position(new.key);
                if to > from {
                    self.0.copy_within(from + 1..to, from);
                    self.0[to - 1] = new;
                } else {
                    self.0.copy_within(to..from, to + 1);
                    self.0[to] = new;
                }
            }
        }
    }
}

impl std::ops::Deref for Line {
    type Target = [Entry];
    fn deref(&self) -> &[Entry] {
        &self.0
    }
}
