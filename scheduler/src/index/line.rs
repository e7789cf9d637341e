use super::Mask;
use smallvec::SmallVec;

/// In a line no longer than this, stepping beats searching.
const SHORT: usize = 16;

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
        match (old_key, new) {
            (None, None) => {}
            (None, Some(new)) => self.0.insert(self.position(new.key), new),
            (Some(old_key), None) => drop(self.0.remove(self.position(old_key))),
            (Some(old_key), Some(new)) => self.shift(old_key, new),
        }
    }

    /// Moves an entry that is in the line.
    #[inline]
    pub fn shift(&mut self, old_key: u128, new: Entry) {
        let entries = &mut self.0[..];
        if entries.len() > SHORT {
            let position = |key| entries.partition_point(|entry| entry.key < key);
            let from = if entries[0].id == new.id { 0 } else { position(old_key) };
            let to = position(new.key);
            if to > from {
                entries.copy_within(from + 1..to, from);
                entries[to - 1] = new;
            } else {
                entries.copy_within(to..from, to + 1);
                entries[to] = new;
            }
            return;
        }
        let Some(mut at) = entries.iter().position(|entry| entry.id == new.id) else { return };
        while let Some(&next) = entries.get(at + 1).filter(|next| next.key < new.key) {
            entries[at] = next;
            at += 1;
        }
        while at > 0 && entries[at - 1].key > new.key {
            entries[at] = entries[at - 1];
            at -= 1;
        }
        entries[at] = new;
    }
}

impl std::ops::Deref for Line {
    type Target = [Entry];
    fn deref(&self) -> &[Entry] {
        &self.0
    }
}
