//! Follows the scheduler through a period. Events say whose books to look at, and the amounts come
//! from the state, so no rule is written a second time here.

use super::books::{QueueBook, Sums, UserBook};
use super::figures::Work;
use super::series::Series;
use super::tally::{Carried, Tally};
use allot_scheduler::*;
use foldhash::HashMap;

pub struct Ledger {
    pub(super) from: Time,
    resources: Vec<Name>,
    /// By id. A queue that has gone stays, with no capacity.
    pub(super) queues: Vec<Option<QueueBook>>,
    pub(super) users: HashMap<(QueueId, UserId), UserBook>,
    carried: HashMap<JobId, Carried>,
    /// Whose jobs come after each live job. They become ready with no event of their own.
    dependents: HashMap<JobId, Vec<Owner>>,
    /// Evictions after which their job has left the state. Its last event will give their request.
    last_victims: HashMap<JobId, Vec<TaskEnd>>,
    pub(super) series: Series,
}

impl Ledger {
    /// The period begins at the state's time.
    pub fn open(state: &Scheduler) -> Self {
        let mut ledger = Self {
            from: state.now(),
            resources: state.names().resources.clone(),
            queues: Vec::new(),
            users: HashMap::default(),
            carried: HashMap::default(),
            dependents: HashMap::default(),
            last_victims: HashMap::default(),
            series: Series::new(state.now()),
        };
        ledger.read_everything(state);
        for status in state.job_ids().into_iter().filter_map(|job| state.job(job)) {
            ledger.carried.insert(status.id, Carried::of(&status));
            ledger.note_dependencies(state, &status.spec);
        }
        ledger
    }

    /// Takes events of one instant, with the state that they led to.
    pub fn record<'a>(&mut self, state: &Scheduler, events: impl IntoIterator<Item = &'a Event>) {
        self.pass_time(state.now());
        let mut last_read = None;
        for event in events {
            let owner = self.count(state, event);
            if let Some(owner) = owner.filter(|_| owner != last_read) {
                self.read_user(state, owner);
                last_read = Some(owner);
            }
        }
    }

    /// Returns the user whose usage or waiting tasks the event may have changed.
    fn count(&mut self, state: &Scheduler, event: &Event) -> Option<Owner> {
        match event {
            Event::TaskStarted(start) => {
                self.tally(start.owner).figures.tasks_started += 1;
                Some(start.owner)
            }
            Event::TaskEnded(end) => {
                if matches!(end.fate, Fate::Preempted | Fate::Evicted)
                    && end.exit != Exit::MachineDown
                {
                    match state.spec(end.task.job) {
                        Some(spec) => self.count_loss(end, spec),
                        None => {
                            self.last_victims.entry(end.task.job).or_default().push(end.clone())
                        }
                    }
                }
                Some(end.owner)
            }
            Event::JobSubmitted { spec, .. } => {
                let owner = state.owner(spec)?;
                self.tally(owner).figures.jobs.submitted += 1;
                self.note_dependencies(state, spec);
                Some(owner)
            }
            Event::JobFinished(status) => {
                self.settle_job(state, status);
                for end in self.last_victims.remove(&status.id).into_iter().flatten() {
                    self.count_loss(&end, &status.spec);
                }
                for owner in self.dependents.remove(&status.id).into_iter().flatten() {
                    self.read_user(state, owner);
                }
                None
            }
            Event::JobUpdated { job, owner, to, .. } => {
                if to.queue != owner.queue {
                    self.move_job(state, *job, *owner);
                }
                state.owner(to)
            }
            Event::JobCancelled { owner, .. }
            | Event::JobHeld { owner, .. }
            | Event::JobReleased { owner, .. }
            | Event::TaskCancelled { owner, .. }
            | Event::DependencyMet { owner, .. }
            | Event::BackoffEnded { owner, .. } => Some(*owner),
            Event::GroupResized { owner, .. } => Some(*owner),
            Event::JobRejected { .. }
            | Event::PriorityChanged { .. }
            | Event::TaskStopping { .. }
            | Event::TaskWarned { .. }
            | Event::TaskEntered { .. }
            | Event::Waiting { .. }
            | Event::Reserved { .. }
            | Event::Unreserved { .. }
            | Event::GaveWay { .. }
            | Event::Promised { .. }
            | Event::PromiseBroken { .. } => None,
            _ => {
                self.read_everything(state);
                None
            }
        }
    }

    fn tally(&mut self, owner: Owner) -> &mut Tally {
        &mut self.users.entry((owner.queue, owner.user)).or_default().tally
    }

    fn count_loss(&mut self, end: &TaskEnd, spec: &JobSpec) {
        let request = &spec.groups[usize::from(end.task.group)].request;
        let figures = &mut self.tally(end.owner).figures;
        figures.tasks_preempted += 1;
        figures.lost = figures.lost.plus(Work::of(request, end.ran));
    }

    /// What the job has waited so far stays with the queue that it leaves.
    fn move_job(&mut self, state: &Scheduler, job: JobId, from: Owner) {
        self.read_user(state, from);
        let Some(mut status) = state.job(job) else { return };
        self.note_dependencies(state, &status.spec);
        // A start at this instant came after the move, since a job with running tasks cannot move.
        status.started.take_if(|started| *started == state.now());
        let carried = self.carried.insert(job, Carried::of(&status)).unwrap_or_default();
        self.tally(from).count_waits(&status, &carried);
    }

    fn note_dependencies(&mut self, state: &Scheduler, spec: &JobSpec) {
        for &before in spec.after.iter().filter(|&&before| state.spec(before).is_some()) {
            self.dependents.entry(before).or_default().extend(state.owner(spec));
        }
    }

    /// Counts a job that has finished, or that is live when the period ends.
    pub(super) fn settle_job(&mut self, state: &Scheduler, status: &JobStatus) {
        let carried = self.carried.remove(&status.id).unwrap_or_default();
        let Some(owner) = state.owner(&status.spec) else { return };
        let tally = self.tally(owner);
        tally.count_waits(status, &carried);
        tally.count_end(status, state.now());
    }

    fn read_user(&mut self, state: &Scheduler, owner: Owner) {
        let user = self.users.entry((owner.queue, owner.user)).or_default();
        let (old, new) = (user.presence, state.presence(owner));
        if old == new {
            return;
        }
        let mut next = Some(owner.queue);
        while let Some(queue) = next.and_then(|id| self.queues.get_mut(id.index())?.as_mut()) {
            queue.catch_up(state.now());
            if queue.leaf {
                user.catch_up(queue);
            }
            queue.replace(&old, &new);
            next = queue.parent;
        }
        user.presence = new;
    }

    /// For an event that may change any queue or user.
    fn read_everything(&mut self, state: &Scheduler) {
        self.catch_up(state.now());
        self.forget_replaced_resources(state.names());
        self.queues.resize_with(state.names().queues.len(), || None);
        for queue in self.queues.iter_mut().flatten() {
            (queue.exists, queue.capacity) = (false, Resources::ZERO);
        }
        let present = self.users.iter().filter(|(_, book)| book.presence != Presence::default());
        let mut owners: Vec<_> = present.map(|(&(queue, user), _)| Owner { queue, user }).collect();
        for status in state.queues() {
            let queue = self.queues[status.id.index()].get_or_insert_default();
            (queue.exists, queue.parent, queue.leaf) = (true, status.parent, status.leaf);
            (queue.capacity, queue.since) = (status.capacity, state.now());
            owners.extend(status.users.iter().map(|&(user, _)| Owner { queue: status.id, user }));
        }
        owners.into_iter().for_each(|owner| self.read_user(state, owner));
    }

    /// The place of a resource that nothing mentions any more may go to a new one.
    fn forget_replaced_resources(&mut self, names: &Names) {
        let old = std::mem::replace(&mut self.resources, names.resources.clone());
        let replaced = Resource::all().zip(old).filter(|(at, name)| name != names.resource(*at));
        for (resource, _) in replaced {
            let sums = self.queues.iter_mut().flatten().map(|queue| &mut queue.sums);
            let of_queues = sums.chain(self.series.readings.iter_mut().flatten());
            let of_users = self.users.values_mut().map(|user| &mut user.tally.figures);
            of_queues
                .flat_map(|sums| [&mut sums.used, &mut sums.capacity])
                .chain(of_users.flat_map(|figures| [&mut figures.used, &mut figures.lost]))
                .for_each(|work| work.forget(resource));
        }
    }

    /// Takes the readings that fell due before `now`.
    pub(super) fn pass_time(&mut self, now: Time) {
        while self.series.next_due() < now {
            let due = self.series.next_due();
            self.queues.iter_mut().flatten().for_each(|queue| queue.catch_up(due));
            self.series.push(self.sums());
        }
    }

    pub(super) fn sums(&self) -> Vec<Sums> {
        let of = |queue: &Option<QueueBook>| queue.as_ref().map(|it| it.sums).unwrap_or_default();
        self.queues.iter().map(of).collect()
    }

    pub(super) fn catch_up(&mut self, now: Time) {
        self.queues.iter_mut().flatten().for_each(|queue| queue.catch_up(now));
        for ((leaf, _), user) in &mut self.users {
            if let Some(Some(leaf)) = self.queues.get(leaf.index()) {
                user.catch_up(leaf);
            }
        }
    }
}
