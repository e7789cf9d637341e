use crate::{Group, Groups};
use foldhash::fast::FixedState;
use std::hash::BuildHasher;

const PLACES: usize = 256;
/// Longer lists are seldom repeated, and would be costly to keep.
const MOST_GROUPS: usize = 4;

/// The groups of recent jobs, so that like jobs share one copy, which then stays in the cache.
#[derive(Clone)]
pub(crate) struct RecentGroups(Box<[Option<Groups>; PLACES]>);

impl Default for RecentGroups {
    fn default() -> Self {
        Self(Box::new([const { None }; PLACES]))
    }
}

impl RecentGroups {
    pub fn share(&mut self, groups: &[Group]) -> Groups {
        let (1..=MOST_GROUPS, [first, ..]) = (groups.len(), groups) else {
            return Groups(groups.into());
        };
        let key = (first.request, first.time_limit, first.indexes.count());
        let place = &mut self.0[FixedState::default().hash_one(key) as usize % PLACES];
        match place {
            Some(known) if std::ptr::eq(&**known, groups) || **known == *groups => known.clone(),
            _ => place.insert(Groups(groups.into())).clone(),
        }
    }
}
