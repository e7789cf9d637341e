//! Pods are tasks. Like pods of one job wait in a *line*, which stands for one of its groups, and
//! a pod is tied to a task only when that starts. So nothing but the journal has to be kept: after
//! any break, a new adapter compares the scheduler's books with what the API server lists.

mod binding;
mod conditions;
mod enrol;
mod gangs;
mod interests;
mod nodes;
mod notices;
mod record;
mod recovery;
mod storage;
mod wishes;

pub use conditions::PodStatus;
pub use record::user_of;

use crate::facts::Pairs;
use crate::protocol::{Kind, Order, Ticket};
use allot_formats::config::Kubernetes;
use allot_scheduler::{JobId, Millis, Name, Reason, Refusal, Scheduler, TaskId, Terms, Time};
use record::{JobKey, PodId, Record, Stage};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

/// Who is named for what the cluster, and no user of allot, has ended.
const BY: &str = "kubernetes";

/// The daemon's sentences, so that a pod's condition says what `allot why` does.
#[derive(Clone, Copy)]
pub struct Wording {
    pub reason: fn(&Scheduler, &Reason) -> String,
    pub refusal: fn(&Scheduler, &Refusal) -> String,
}

/// What the scheduler has decided, once that is in the journal.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    Start(TaskId),
    Stop(TaskId),
    Finished(JobId),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Shield(JobId),
    Evict(TaskId),
    Volumes(TaskId),
}

/// Give it [`notice`](Self::notice)s and [`call`](Self::call)s, then [`step`](Self::step); let the
/// scheduler place tasks only while it [`is_ready`](Self::is_ready); and send its `orders`.
pub struct Adapter {
    pub orders: Vec<Order>,
    /// For each bind that has been answered, whether it succeeded and how long after the placement.
    pub commits: Vec<(bool, Millis)>,
    settings: Kubernetes,
    wording: Wording,
    /// Of every job: a pod that is evicted does not come back.
    terms: Arc<Terms>,

    pods: slab::Slab<Record>,
    ids: HashMap<Name, PodId>,
    nodes: nodes::Nodes,
    namespaces: HashMap<Name, Pairs>,
    pod_groups: HashMap<Name, u32>,
    storage: storage::Storage,
    interests: interests::Interests,
    /// For each kind that is being listed, the objects that have yet to be seen again.
    listings: BTreeMap<Kind, HashSet<Name>>,
    recovered: bool,

    /// There are several where pods name different queues, or one is ending or full.
    jobs: HashMap<JobKey, Vec<JobId>>,
    job_keys: HashMap<JobId, JobKey>,
    /// Each by its pods' turns.
    lines: BTreeMap<(JobId, u16), BTreeMap<u64, PodId>>,
    parked: BTreeMap<u64, PodId>,
    tasks: HashMap<TaskId, PodId>,
    turns: u64,

    calls: Vec<Call>,
    answers: Vec<(Ticket, Result<(), String>)>,
    /// Pods whose stage may no longer follow from what is known of them.
    dirty: BTreeSet<PodId>,
    /// Groups that may have more waiting tasks than pods.
    touched: BTreeSet<(JobId, u16)>,
    unsent: VecDeque<TaskId>,
    binds_in_flight: usize,
    musters: BTreeMap<JobId, gangs::Muster>,
    /// Gangs in which some member has been found evictable.
    departures: BTreeSet<JobId>,
    volume_requests: HashMap<TaskId, Vec<storage::Request>>,
    timers: BTreeSet<(Time, Timer)>,
    sweep: conditions::Sweep,
}

impl Adapter {
    pub fn new(settings: Kubernetes, wording: Wording) -> Self {
        Self {
            orders: Vec::new(),
            commits: Vec::new(),
            settings,
            wording,
            terms: Arc::new(Terms { no_requeue: true, ..Terms::default() }),
            pods: slab::Slab::new(),
            ids: HashMap::new(),
            nodes: Default::default(),
            namespaces: HashMap::new(),
            pod_groups: HashMap::new(),
            storage: Default::default(),
            interests: Default::default(),
            listings: Kind::ALL.map(|kind| (kind, HashSet::new())).into(),
            recovered: false,
            jobs: HashMap::new(),
            job_keys: HashMap::new(),
            lines: BTreeMap::new(),
            parked: BTreeMap::new(),
            tasks: HashMap::new(),
            turns: 0,
            calls: Vec::new(),
            answers: Vec::new(),
            dirty: BTreeSet::new(),
            touched: BTreeSet::new(),
            unsent: VecDeque::new(),
            binds_in_flight: 0,
            musters: BTreeMap::new(),
            departures: BTreeSet::new(),
            volume_requests: HashMap::new(),
            timers: BTreeSet::new(),
            sweep: Default::default(),
        }
    }

    /// Pods that were refused are considered again.
    pub fn reconfigure(&mut self, settings: Kubernetes) {
        if settings.user != self.settings.user {
            self.dirty.extend(self.lines.values().flat_map(BTreeMap::values));
        }
        self.settings = settings;
        self.dirty.extend(self.parked.values());
    }

    pub fn call(&mut self, call: Call) {
        self.calls.push(call);
    }

    /// Whether the scheduler has been told of a complete and current list of everything.
    pub fn is_ready(&self) -> bool {
        self.recovered && self.listings.is_empty()
    }

    /// When [`Self::step`] next has something to do, if no notice comes first.
    pub fn next_deadline(&self) -> Option<Time> {
        let at_once = (!self.calls.is_empty() || !self.dirty.is_empty()).then_some(0);
        let timer = self.timers.first().map(|&(at, _)| at);
        [at_once, timer, self.sweep.due].into_iter().flatten().min().filter(|_| self.is_ready())
    }

    /// Gives the scheduler, as one input, all that has happened.
    pub fn step(&mut self, now: Time, scheduler: &mut Scheduler) {
        if !self.listings.is_empty() {
            return self.sweep.due = None;
        }
        scheduler.advance(now);
        self.name_configured_resources(scheduler);
        if !std::mem::replace(&mut self.recovered, true) {
            self.recover(scheduler);
        }
        self.take_calls(scheduler);
        self.sweep_if_due(scheduler);
        self.take_answers(scheduler);
        self.run_timers(scheduler);
        loop {
            self.wake_dependents();
            self.match_new_interests();
            let mut arrivals = Vec::new();
            while let Some(id) = self.dirty.pop_first() {
                arrivals.extend(self.reconsider(id, scheduler).then_some(id));
            }
            // A pod that is bound already can be adopted only on a node that the scheduler knows.
            self.report_nodes(scheduler);
            self.enrol(arrivals, scheduler);
            self.withdraw_excess(scheduler);
            self.report_nodes(scheduler);
            self.settle_gangs(scheduler);
            self.send_binds(scheduler);
            if self.dirty.is_empty() && !self.storage.changed {
                return;
            }
        }
    }

    /// Takes a pod out of any stage that does not hold for certain. Returns whether it needs a task.
    fn reconsider(&mut self, id: PodId, scheduler: &mut Scheduler) -> bool {
        let record = &mut self.pods[id];
        let (over, requeued) = (record.is_over(), std::mem::take(&mut record.requeued));
        match record.stage {
            Stage::Placed { task, step } => self.follow(id, task, step, scheduler),
            Stage::Waiting { job, group } => {
                self.set_stage(id, Stage::Idle);
                // A job of one pod must end here, so that the pod can begin another elsewhere.
                if over || requeued {
                    scheduler.withdraw_task(scheduler.now(), job, group, !over, BY);
                }
            }
            Stage::Parked(_) if over => self.set_stage(id, Stage::Idle),
            Stage::Parked(_) | Stage::Idle => {}
        }
        self.charge_node(id, scheduler);
        let record = &self.pods[id];
        if record.gone {
            self.pods.remove(id);
            return false;
        }
        match &record.stage {
            Stage::Placed { .. } => false,
            Stage::Parked(obstacle) if obstacle.is_final() => false,
            _ => !over && record.pod.asks.is_some(),
        }
    }

    fn run_timers(&mut self, scheduler: &mut Scheduler) {
        let now = scheduler.now();
        while let Some(&(at, timer)) = self.timers.first().filter(|&&(at, _)| at <= now) {
            self.timers.remove(&(at, timer));
            match timer {
                Timer::Shield(job) => scheduler.lift_shield(now, job),
                Timer::Evict(task) => self.evict_again(task),
                Timer::Volumes(task) => self.abandon_volumes(task, "none came in time", scheduler),
            }
        }
    }
}
