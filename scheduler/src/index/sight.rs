use crate::Millis;

/// A set of shapes, one bit each. Past 64 shapes bits are shared, so a set bit means "perhaps".
pub(crate) type Mask = u64;

/// The shapes that wait somewhere below an account, for each kind of search. A sight is widened at
/// once when something starts to wait, and narrowed only when a search comes back empty-handed. So
/// whatever is blocked stays out of searches until the thing that blocks it changes.
///
/// A search states what it wants as a sight too.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Sight {
    /// Pass their limits.
    pub ready: Mask,
    /// Are within their leaf's capacity, so a yielding reservation gives way to them.
    pub entitled: Mask,
    /// May make a reservation.
    pub reserver: Mask,
    /// Both of those, so they may take a node from a yielding reservation.
    pub claimant: Mask,
    /// Have a time limit, of `shortest` or more.
    pub timed: Mask,
    pub shortest: Millis,
}

impl Sight {
    pub const NONE: Self =
        Self { ready: 0, entitled: 0, reserver: 0, claimant: 0, timed: 0, shortest: Millis::MAX };

    /// Returns whether that has changed it.
    #[inline]
    pub fn widen(&mut self, other: &Self) -> bool {
        let before = *self;
        self.ready |= other.ready;
        self.entitled |= other.entitled;
        self.reserver |= other.reserver;
        self.claimant |= other.claimant;
        self.timed |= other.timed;
        self.shortest = self.shortest.min(other.shortest);
        *self != before
    }

    pub fn any(&self) -> Mask {
        self.ready | self.entitled | self.reserver | self.claimant | self.timed
    }

    /// `wanted.shortest` is the longest time limit that will do.
    pub fn offers(&self, wanted: &Self) -> bool {
        let timed = if self.shortest <= wanted.shortest { self.timed & wanted.timed } else { 0 };
        let untimed = (self.ready & wanted.ready)
            | (self.entitled & wanted.entitled)
            | (self.reserver & wanted.reserver)
            | (self.claimant & wanted.claimant);
        timed | untimed != 0
    }
}
