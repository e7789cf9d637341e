use super::prefetch;
use crate::Id;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};
// Unlike the standard one, it tells whether it is shared without a locked instruction.
use triomphe::Arc;

/// Values that are given their ids, which are reused.
#[derive(Clone)]
pub(crate) struct Arena<I, T> {
    values: Table<I, T>,
    free: Vec<I>,
    given: usize,
}

impl<I, T> Default for Arena<I, T> {
    fn default() -> Self {
        Self { values: Table::default(), free: Vec::new(), given: 0 }
    }
}

impl<I: Id, T: Clone> Arena<I, T> {
    #[inline]
    pub fn insert(&mut self, value: T) -> I {
        let id = self.free.pop().unwrap_or_else(|| {
            self.given += 1;
            I::at(self.given - 1)
        });
        self.values.insert(id, value);
        id
    }

    #[inline]
    pub fn remove(&mut self, id: I) -> T {
        self.free.push(id);
        self.values.remove(id).expect("the id is live")
    }

    pub fn is_empty(&self) -> bool {
        self.free.len() == self.given
    }
}

impl<I, T> Deref for Arena<I, T> {
    type Target = Table<I, T>;
    fn deref(&self) -> &Table<I, T> {
        &self.values
    }
}

impl<I, T> DerefMut for Arena<I, T> {
    fn deref_mut(&mut self) -> &mut Table<I, T> {
        &mut self.values
    }
}

/// So many values are shared, or copied, together.
const CHUNK: usize = 128;

/// The first values, which include every queue of most clusters, are quicker to reach unshared.
const OWNED: usize = 2_048;

/// Values under ids that were given elsewhere. A clone shares each chunk until one side changes it,
/// which is what makes a copy of the whole scheduler cheap.
#[derive(Clone)]
pub(crate) struct Table<I, T> {
    owned: Vec<Option<T>>,
    chunks: Vec<Arc<[Option<T>; CHUNK]>>,
    ids: PhantomData<I>,
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self { owned: Vec::new(), chunks: Vec::new(), ids: PhantomData }
    }
}

impl<I: Id, T: Clone> Table<I, T> {
    #[inline(always)]
    fn slot(&self, id: I) -> Option<&Option<T>> {
        if let Some(slot) = self.owned.get(id.index()) {
            return Some(slot);
        }
        let at = id.index().wrapping_sub(OWNED);
        Some(&self.chunks.get(at / CHUNK)?[at % CHUNK])
    }

    #[inline(always)]
    fn slot_mut(&mut self, id: I) -> Option<&mut Option<T>> {
        if let Some(slot) = self.owned.get_mut(id.index()) {
            return Some(slot);
        }
        let at = id.index().wrapping_sub(OWNED);
        let chunk = self.chunks.get_mut(at / CHUNK)?;
        if !chunk.is_unique() {
            unshare(chunk);
        }
        Some(&mut Arc::get_mut(chunk)?[at % CHUNK])
    }

    #[inline]
    pub fn insert(&mut self, id: I, value: T) {
        if self.slot(id).is_none() {
            self.grow_to(id);
        }
        *self.slot_mut(id).expect("the table has grown") = Some(value);
    }

    #[cold]
    #[inline(never)]
    fn grow_to(&mut self, id: I) {
        let length = id.index() + 1;
        self.owned.resize_with(length.min(OWNED), || None);
        let chunks = length.saturating_sub(OWNED).div_ceil(CHUNK);
        self.chunks.resize_with(chunks, || Arc::new([const { None }; CHUNK]));
    }

    pub fn remove(&mut self, id: I) -> Option<T> {
        self.slot_mut(id)?.take()
    }

    #[inline(always)]
    pub fn get(&self, id: I) -> Option<&T> {
        self.slot(id)?.as_ref()
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: I) -> Option<&mut T> {
        self.slot_mut(id)?.as_mut()
    }

    #[inline]
    pub fn prefetch(&self, id: I) {
        self.slot(id).into_iter().for_each(prefetch);
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        let slots = self.owned.iter().chain(self.chunks.iter().flat_map(|chunk| chunk.iter()));
        slots.enumerate().filter_map(|(at, value)| Some((I::at(at), value.as_ref()?)))
    }
}

/// Out of line, so that its callers need no room for a chunk on their stacks.
#[cold]
#[inline(never)]
fn unshare<T: Clone>(chunk: &mut Arc<T>) {
    Arc::make_mut(chunk);
}

impl<I: Id, T: Clone> Index<I> for Table<I, T> {
    type Output = T;
    #[inline(always)]
    fn index(&self, id: I) -> &T {
        self.get(id).expect("the id is live")
    }
}

impl<I: Id, T: Clone> IndexMut<I> for Table<I, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: I) -> &mut T {
        self.get_mut(id).expect("the id is live")
    }
}

/// The value at `id`, after padding the list with defaults if it is too short.
pub(crate) fn grown_to<T: Default>(values: &mut Vec<T>, id: impl Id) -> &mut T {
    if values.len() <= id.index() {
        values.resize_with(id.index() + 1, T::default);
    }
    &mut values[id.index()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::NodeId;

    #[test]
    fn a_copy_keeps_its_values_on_both_sides_of_the_shared_part() {
        let ids = [OWNED + CHUNK, 0, OWNED - 1, OWNED].map(NodeId::at);
        let mut table = Table::default();
        ids.iter().for_each(|&id| table.insert(id, id.0));
        let copy = table.clone();
        ids.iter().for_each(|&id| table[id] += 1);
        assert_eq!(copy.iter().filter(|&(id, &value)| value == id.0).count(), ids.len());
        assert_eq!(table.iter().filter(|&(id, &value)| value == id.0 + 1).count(), ids.len());
        assert_eq!(table.get(NodeId::at(OWNED + 1)), None);
    }
}
