use crate::Id;
use slab::Slab;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// Values that are given their ids, which are reused.
#[derive(Clone)]
pub(crate) struct Arena<I, T>(Slab<T>, PhantomData<I>);

impl<I, T> Default for Arena<I, T> {
    fn default() -> Self {
        Self(Slab::new(), PhantomData)
    }
}

impl<I: Id, T> Arena<I, T> {
    pub fn insert(&mut self, value: T) -> I {
        I::at(self.0.insert(value))
    }

    pub fn remove(&mut self, id: I) -> T {
        self.0.remove(id.index())
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    pub fn get_mut(&mut self, id: I) -> Option<&mut T> {
        self.0.get_mut(id.index())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.0.iter().map(|(at, value)| (I::at(at), value))
    }
}

impl<I: Id, T> Index<I> for Arena<I, T> {
    type Output = T;
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for Arena<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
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
        self.0[id.index()].as_mut().expect("the id is live")
    }
}

/// The value at `id`, after padding the list with defaults if it is too short.
pub(crate) fn grown_to<T: Default>(values: &mut Vec<T>, id: impl Id) -> &mut T {
    if values.len() <= id.index() {
        values.resize_with(id.index() + 1, T::default);
    }
    &mut values[id.index()]
}
