use crate::Resources;

/// A binary tree over amounts of room, in which each branch holds the most of each resource that
/// any leaf below it has.
#[derive(Clone, Default)]
pub(crate) struct FitTree {
    /// The root is at 1, and the leaves are the second half.
    rooms: Vec<Resources>,
}

impl FitTree {
    fn width(&self) -> usize {
        self.rooms.len() / 2
    }

    pub fn set(&mut self, leaf: usize, mut room: Resources) {
        if leaf >= self.width() {
            self.widen((leaf + 1).next_power_of_two());
        }
        let mut at = self.width() + leaf;
        while at > 0 && self.rooms[at] != room {
            self.rooms[at] = room;
            room = room.max(&self.rooms[at ^ 1]);
            at /= 2;
        }
    }

    fn widen(&mut self, width: usize) {
        let mut rooms = vec![Resources::ZERO; 2 * width];
        rooms[width..][..self.width()].copy_from_slice(&self.rooms[self.width()..]);
        for at in (1..width).rev() {
            rooms[at] = rooms[2 * at].max(&rooms[2 * at + 1]);
        }
        self.rooms = rooms;
    }

    /// The first leaf that holds `request` and is accepted.
    pub fn find(&self, request: &Resources, accept: &impl Fn(usize) -> bool) -> Option<usize> {
        self.find_below(1, request, accept)
    }

    fn find_below(
        &self,
        at: usize,
        request: &Resources,
        accept: &impl Fn(usize) -> bool,
    ) -> Option<usize> {
        if !request.fits_in(self.rooms.get(at)?) {
            None
        } else if at >= self.width() {
            Some(at - self.width()).filter(|&leaf| accept(leaf))
        } else {
            self.find_below(2 * at, request, accept)
                .or_else(|| self.find_below(2 * at + 1, request, accept))
        }
    }

    /// The accepted leaf that holds `request` most times.
    pub fn roomiest(&self, request: &Resources, accept: &impl Fn(usize) -> bool) -> Option<usize> {
        let times = |at: usize| {
            self.rooms.get(at).filter(|room| request.fits_in(room)).map(|it| request.times_in(it))
        };
        let (mut best, mut branches) = ((None, None), vec![(times(1), 1)]);
        while let Some((most, at)) = branches.pop() {
            if most <= best.0 {
                continue;
            }
            if at < self.width() {
                let [left, right] = [2 * at, 2 * at + 1].map(|below| (times(below), below));
                branches.extend(if right.0 > left.0 { [left, right] } else { [right, left] });
            } else if accept(at - self.width()) {
                best = (most, Some(at - self.width()));
            }
        }
        best.1
    }

    /// A leaf that comes near to holding `request`, found by one walk down the more promising side.
    pub fn closest(&self, request: &Resources) -> usize {
        let mut at = 1;
        while at < self.width() {
            let coverage = |branch: usize| request.coverage_in(&self.rooms[branch]);
            at = 2 * at + usize::from(coverage(2 * at + 1) > coverage(2 * at));
        }
        at.saturating_sub(self.width().max(1))
    }
}
