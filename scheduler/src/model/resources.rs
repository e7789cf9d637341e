use crate::Name;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;
use std::array::from_fn;
use std::hash::{Hash, Hasher};
use std::ops::{Add, AddAssign, Index, IndexMut, SubAssign};

/// How many resources may be in use at once. Eight fill one cache line.
pub const DIMENSIONS: usize = 8;
/// One CPU, GPU or named resource. Only memory is counted otherwise, in bytes.
pub const UNIT: u64 = 1000;
/// The most that a node may offer or a task may ask of one resource, so that sums cannot overflow.
pub const MAX_AMOUNT: u64 = 1 << 52;

/// A position in [`Resources`]. [`crate::Names`] says what it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Resource(pub u8);

impl Resource {
    pub const CPU: Self = Self(0);
    pub const MEMORY: Self = Self(1);
    pub const GPU: Self = Self(2);

    pub fn all() -> impl Iterator<Item = Self> {
        (0..DIMENSIONS as u8).map(Self)
    }
}

/// Amounts by name, as configuration and submissions give them.
pub type Amounts = SmallVec<[(Name, u64); 2]>;

/// An amount of each resource, all below 2^63.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Resources([u64; DIMENSIONS]);

impl Resources {
    pub const ZERO: Self = Self([0; DIMENSIONS]);
    pub const UNLIMITED: Self = Self([1 << 62; DIMENSIONS]);

    pub fn from_fn(mut amount: impl FnMut(Resource) -> u64) -> Self {
        Self(from_fn(|at| amount(Resource(at as u8))))
    }

    /// The resources that are not zero.
    pub fn present(&self) -> impl Iterator<Item = (Resource, u64)> + '_ {
        Resource::all().zip(self.0.iter().copied()).filter(|&(_, amount)| amount > 0)
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.0.iter().fold(0, |any, amount| any | amount) == 0
    }

    #[inline]
    pub fn fits_in(&self, room: &Self) -> bool {
        // A shortfall sets the sign bit; without branches this compiles to a few vector operations.
        (0..DIMENSIONS).fold(0, |signs, at| signs | room.0[at].wrapping_sub(self.0[at])) >> 63 == 0
    }

    /// What is left of each resource after taking `other`, or zero.
    #[inline]
    pub fn less(&self, other: &Self) -> Self {
        Self(from_fn(|at| {
            let left = self.0[at].wrapping_sub(other.0[at]);
            left & (left >> 63).wrapping_sub(1)
        }))
    }

    #[inline]
    pub fn min(&self, other: &Self) -> Self {
        let mut least = *self;
        least -= &self.less(other);
        least
    }

    #[inline]
    pub fn max(&self, other: &Self) -> Self {
        *other + &self.less(other)
    }

    /// For sums of what is asked, which nothing bounds.
    pub fn saturating_add(&self, other: &Self) -> Self {
        Self::from_fn(|at| (self[at] + other[at]).min(Self::UNLIMITED[at]))
    }

    pub fn times(&self, count: u64) -> Self {
        Self::from_fn(|at| self[at].saturating_mul(count).min(Self::UNLIMITED[at]))
    }

    /// Whether some resource is present in both.
    pub fn overlaps(&self, other: &Self) -> bool {
        !self.min(other).is_zero()
    }

    /// The resource of which `room` lacks the largest part of this request.
    pub fn scarcest_in(&self, room: &Self) -> Option<Resource> {
        let lacking = self.present().filter(|&(at, asked)| asked > room[at]);
        lacking.min_by_key(|&(at, asked)| fraction(room[at], asked)).map(|(at, _)| at)
    }

    /// How many times `room` holds this request, as a [`fraction`].
    pub(crate) fn times_in(&self, room: &Self) -> u64 {
        self.present().map(|(at, asked)| fraction(room[at], asked)).fold(u64::MAX, u64::min)
    }

    /// How many whole times `room` holds this request.
    pub(crate) fn count_in(&self, room: &Self) -> u32 {
        self.present().map(|(at, asked)| room[at] / asked).fold(u32::MAX.into(), u64::min) as u32
    }

    /// How much of this request `room` holds, by its scarcest resource, as a [`fraction`].
    pub(crate) fn coverage_in(&self, room: &Self) -> u64 {
        self.present().map(|(at, asked)| fraction(room[at], asked)).fold(WHOLE, u64::min)
    }
}

/// One, as a [`fraction`].
pub(crate) const WHOLE: u64 = 1 << 32;

/// `part / whole` in fixed point, below 2^50. It only ever orders things, and no amount comes from
/// it. Division rounds correctly on every platform, so equal ratios give equal numbers.
#[inline]
pub(crate) fn fraction(part: u64, whole: u64) -> u64 {
    fixed_point(part as i64 as f64 / whole.max(1) as i64 as f64)
}

#[inline]
pub(crate) fn fixed_point(ratio: f64) -> u64 {
    const MOST: f64 = ((1u64 << 50) - 1) as f64;
    (ratio * WHOLE as f64).min(MOST) as i64 as u64
}

/// Without the call to `memcmp` that deriving it would make.
impl PartialEq for Resources {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (0..DIMENSIONS).fold(0, |differs, at| differs | (self.0[at] ^ other.0[at])) == 0
    }
}

impl Hash for Resources {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Index<Resource> for Resources {
    type Output = u64;
    fn index(&self, resource: Resource) -> &u64 {
        &self.0[usize::from(resource.0) % DIMENSIONS]
    }
}

impl IndexMut<Resource> for Resources {
    fn index_mut(&mut self, resource: Resource) -> &mut u64 {
        &mut self.0[usize::from(resource.0) % DIMENSIONS]
    }
}

impl Add<&Self> for Resources {
    type Output = Self;
    #[inline]
    fn add(self, other: &Self) -> Self {
        Self(from_fn(|at| self.0[at] + other.0[at]))
    }
}

impl AddAssign<&Self> for Resources {
    #[inline]
    fn add_assign(&mut self, other: &Self) {
        *self = *self + other;
    }
}

impl SubAssign<&Self> for Resources {
    #[inline]
    fn sub_assign(&mut self, other: &Self) {
        *self = Self(from_fn(|at| self.0[at] - other.0[at]));
    }
}

/// Stored without its trailing zeros.
impl Serialize for Resources {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let length = self.0.iter().rposition(|&amount| amount > 0).map_or(0, |last| last + 1);
        self.0[..length].serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Resources {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = SmallVec::<[u64; DIMENSIONS]>::deserialize(deserializer)?;
        Ok(Self(from_fn(|at| stored.get(at).copied().unwrap_or(0))))
    }
}
