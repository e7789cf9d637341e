//! Why each group waits, and how many of its tasks more nodes would start.

use crate::check::Standing;
use crate::state::*;
use crate::*;

/// Ask about groups in the order in which they should be served: each uses up its limits' headroom
/// for those after it. Groups that wait together share one reason, so it is put into words once.
pub struct Survey<'a, T, F> {
    scheduler: &'a Scheduler,
    word: F,
    worded: Map<GateId, Option<(T, bool)>>,
    /// A task that is too large may never start, so it uses up nothing for those that are not.
    headroom: Map<(AccountId, bool), Load>,
    /// Whether each gang is within its limits.
    gangs: Map<JobId, bool>,
}

impl<'a, T: Clone, F: FnMut(&Reason) -> T> Survey<'a, T, F> {
    pub fn new(scheduler: &'a Scheduler, word: F) -> Self {
        Self {
            scheduler,
            word,
            worded: Map::default(),
            headroom: Map::default(),
            gangs: Map::default(),
        }
    }

    /// The group's reason, and how many of its first tasks lack nothing but a node.
    pub fn group(&mut self, job: JobId, group: u16) -> Option<(T, u32)> {
        let scheduler = self.scheduler;
        let slot = *scheduler.slots.get(&job)?;
        let job = &scheduler.jobs[slot];
        let progress = job.progress.get(usize::from(group))?;
        let seat_of = |at| Some((at, job.progress(at).seat?));
        // A member waits for what its gang does, and any task for what its leader does.
        let seated = match job.muster() {
            Muster::Singly => seat_of(group),
            _ => seat_of(group).or_else(|| job.groups().find_map(seat_of)),
        };
        let unpromised =
            |&(at, seat): &(u16, Seat)| seat.tasks as usize > job.progress(at).promised.len();
        let Some((seated, seat)) = seated.filter(unpromised) else {
            return Some(((self.word)(&scheduler.own_reason(job)?), 0));
        };
        let held = scheduler.reservation(job.spec.queue);
        let held = held.filter(|_| scheduler.holds_reservation(slot, seated));
        let gate = held.map_or(seat.gate, |held| held.gate);
        let worded = self.worded.entry(gate).or_insert_with(|| {
            let reasons = scheduler.reasons_behind(gate, held.map(|held| held.node));
            let only_nodes = reasons.iter().all(|reason| reason.level().is_none());
            // A node of any size would leave the limit in the way, so that is the more useful answer.
            let limit = reasons.iter().find(|reason| reason.level().is_some());
            Some(((self.word)(limit.or(reasons.first())?), only_nodes))
        });
        let (worded, only_nodes) = worded.clone()?;
        let within = match scheduler.demand_of(seat.class).parts() {
            _ if !only_nodes => 0,
            Some(parts) => {
                let known = self.gangs.get(&job.id).copied();
                let within = known.unwrap_or_else(|| self.take_headroom(job.member, seat) > 0);
                self.gangs.insert(job.id, within);
                parts.iter().find(|part| within && part.group == group).map_or(0, |part| part.tasks)
            }
            None if seated == group => self.take_headroom(job.member, seat),
            None => 0,
        };
        Some((worded, within.saturating_sub(progress.promised.len() as u32)))
    }

    fn take_headroom(&mut self, member: AccountId, seat: Seat) -> u32 {
        let scheduler = self.scheduler;
        let need = Load::of(&scheduler.shapes.demands[scheduler.classes[seat.class].key.shape]);
        let too_large = scheduler.gates.code(Meter::Gate(seat.gate)) == Some(Code::TooLarge);
        let mut tasks = u64::from(seat.tasks);
        for id in scheduler.limited(member) {
            let unused = || scheduler.headroom(id, Standing::Promised);
            let left = self.headroom.entry((id, too_large)).or_insert_with(unused);
            let fitting = need.resources.count_in(&left.resources).into();
            tasks = if need.fits_in(left) { tasks.min(fitting) } else { 0 };
        }
        let taken = Load { resources: need.resources.times(tasks), ..need };
        for id in scheduler.limited(member).filter(|_| tasks > 0) {
            self.headroom.entry((id, too_large)).and_modify(|left| *left = left.less(&taken));
        }
        tasks as u32
    }
}
