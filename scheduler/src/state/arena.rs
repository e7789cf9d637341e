use super::prefetch;
use crate::Id;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

/// Values that are given their ids, which are reused.
#[derive(Clone)]
pub(crate) struct Arena<I, T> {
    values: Table<I, T>,
    free: Vec<I>,
}

impl<I, T> Default for Arena<I, T> {
    fn default() -> Self {
        Self { values: Table::default(), free: Vec::new() }
    }
}

impl<I: Id, T> Arena<I, T> {
    #[inline]
    pub fn insert(&mut self, value: T) -> I {
        let id = self.free.pop().unwrap_or(I::at(self.values.0.len()));
        self.values.insert(id, value);
        id
    }

    #[inline]
    pub fn remove(&mut self, id: I) -> T {
        self.free.push(id);
        self.values.remove(id).expect("the id is live")
    }

    pub fn is_empty(&self) -> bool {
        self.free.len() == self.values.0.len()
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

/// Values under ids that were given elsewhere.
#[derive(Clone)]
pub(crate) struct Table<I, T>(Vec<Option<T>>, PhantomData<I>);

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Id, T> Table<I, T> {
    pub fn insert(&mut self, id: I, value: T) {
        *grown_to(&mut self.0, id) = Some(value);
    }

    pub fn remove(&mut self, id: I) -> Option<T> {
        self.0.get_mut(id.index())?.take()
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())?.as_ref()
    }

    pub fn get_mut(&mut self, id: I) -> Option<&mut T> {
        self.0.get_mut(id.index())?.as_mut()
    }

    #[inline]
    pub fn prefetch(&self, id: I) {
        self.0.get(id.index()).into_iter().for_each(prefetch);
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.0.iter().enumerate().filter_map(|(at, value)| Some((I::at(at), value.as_ref()?)))
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;
    fn index(&self, id: I) -> &T {
        self.get(id).expect("the id is live")
    }
}

impl<I: Id, T> IndexMut<I> for Table<I, T> {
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
