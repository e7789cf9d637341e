use super::{Load, RareWaits, Tries};
use crate::{JobId, Neighbours, NodeId, Resources};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// A value that is empty for most of its owners, and takes one word until it is first changed.
#[derive(Clone)]
pub(crate) struct Rare<T>(Option<Box<T>>);

pub(crate) trait Empty: Clone + 'static {
    const EMPTY: &Self;
}

macro_rules! empty {
    ($($type:ty = $value:expr;)+) => {
        $(impl Empty for $type {
            const EMPTY: &Self = &$value;
        })+
    };
}

empty! {
    Resources = Resources::ZERO;
    Load = Load::new(Resources::ZERO, 0);
    RareWaits = [0; _];
    Vec<JobId> = Vec::new();
    Vec<NodeId> = Vec::new();
    BTreeSet<Arc<Neighbours>> = BTreeSet::new();
    BTreeMap<u32, Tries> = BTreeMap::new();
}

impl<T> Default for Rare<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Empty + PartialEq> Rare<T> {
    /// `None` where it has never been changed.
    #[inline]
    pub fn existing(&mut self) -> Option<&mut T> {
        self.0.as_deref_mut()
    }

    #[inline]
    pub fn set(&mut self, value: T) {
        if self.0.is_some() || value != *T::EMPTY {
            **self = value;
        }
    }
}

impl<T: Empty> Deref for Rare<T> {
    type Target = T;
    #[inline]
    fn deref(&self) -> &T {
        self.0.as_deref().unwrap_or(T::EMPTY)
    }
}

impl<T: Empty> DerefMut for Rare<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.0.get_or_insert_with(|| Box::new(T::EMPTY.clone()))
    }
}
