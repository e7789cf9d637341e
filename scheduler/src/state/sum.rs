use crate::{DIMENSIONS, Resource, Resources};

/// A sum that nothing bounds, kept exactly so that what was added can be taken out again.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Sum([u128; DIMENSIONS]);

impl Sum {
    /// Adds `each` this many times. A negative count takes it out.
    pub fn add(&mut self, each: &Resources, count: i64) {
        for (at, amount) in each.present() {
            let sum = &mut self.0[usize::from(at.0)];
            *sum = sum.wrapping_add_signed(i128::from(amount as i64) * i128::from(count));
        }
    }

    /// As far as it fits, with room to add shares of it.
    pub fn capped(&self) -> Resources {
        Resources::from_fn(|Resource(at)| self.0[usize::from(at)].min(1 << 60) as u64)
    }
}
