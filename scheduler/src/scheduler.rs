use crate::index::{Rooms, Shapes};
use crate::state::*;
use crate::*;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Room for this many events is kept between inputs.
const EVENTS_KEPT: usize = 1 << 15;

/// The whole state of one cluster's scheduling. It does no I/O and reads no clock, so the same
/// inputs give the same events.
///
/// Drive it in this order:
/// 1. Give it one or more inputs: [`configure`](Self::configure),
///    [`update_nodes`](Self::update_nodes), [`submit`](Self::submit), [`cancel`](Self::cancel),
///    [`set_priority`](Self::set_priority), [`update`](Self::update), [`hold`](Self::hold),
///    [`release`](Self::release), [`cancel_task`](Self::cancel_task), [`drain`](Self::drain),
///    [`resume`](Self::resume), [`task_ended`](Self::task_ended) or
///    [`tasks_ended`](Self::tasks_ended), or
///    [`tick`](Self::tick) once [`next_deadline`](Self::next_deadline) has come.
/// 2. Call [`next_placement`](Self::next_placement) until it returns `None`. That last call records
///    the reasons that changed.
/// 3. Take the events with [`drain_events`](Self::drain_events), store them, and act on
///    [`Event::TaskStarted`], [`Event::TaskWarned`] and [`Event::TaskStopping`].
///
/// Questions may be asked between step 2 and the next input. [`Replay`] rebuilds the state from a
/// [`Checkpoint`] and the events that followed it.
#[derive(Clone)]
pub struct Scheduler {
    pub(crate) now: Time,
    pub(crate) policy: Arc<Policy>,
    pub(crate) names: Interner,
    pub(crate) last_job: u64,
    /// The exact sum of all nodes.
    pub(crate) offered: Sum,
    /// The same, as far as it fits.
    pub(crate) total: Resources,

    pub(crate) queues: Table<QueueId, Queue>,
    /// By the last part of the path.
    pub(crate) queues_by_name: Map<Name, Vec<QueueId>>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) jobs: Arena<JobSlot, Job>,
    pub(crate) slots: Map<JobId, JobSlot>,
    pub(crate) recent_groups: RecentGroups,
    pub(crate) accounts: Arena<AccountId, Account>,
    pub(crate) classes: Classes,
    pub(crate) gates: Gates,
    pub(crate) shapes: Shapes,
    pub(crate) rooms: Rooms,

    pub(crate) timers: BTreeSet<(Time, Timer)>,
    pub(crate) round_due: Option<Time>,
    pub(crate) reservations_made: u64,
    pub(crate) yielding_reservations: u32,
    pub(crate) promised_nodes: BTreeSet<NodeId>,
    /// The leaves whose reservation is for a gang.
    pub(crate) gang_reservations: BTreeSet<QueueId>,
    /// What leaders use or have claimed, in each leaf and for each user there. No entry is zero.
    pub(crate) leaders: Map<Level, Resources>,
    pub(crate) outages: Outages,
    pub(crate) marks: Marks,
    /// What jobs wait for under their terms, each with the job that waits.
    pub(crate) awaited: BTreeSet<(Awaited, JobId)>,

    pub(crate) agenda: Agenda,
    pub(crate) counts: Counts,
    pub(crate) events: Vec<(Time, Event)>,
}

impl Default for Scheduler {
    fn default() -> Self {
        Self::new()
    }
}

impl Scheduler {
    /// With the default policy and no nodes.
    pub fn new() -> Self {
        let mut scheduler = Self::without_queues(Names::default(), &[]);
        scheduler.apply_policy(Arc::default());
        scheduler
    }

    pub(crate) fn without_queues(names: Names, leaves: &[bool]) -> Self {
        Self {
            now: 0,
            policy: Arc::default(),
            names: Interner::new(names, leaves),
            last_job: 0,
            offered: Sum::default(),
            total: Resources::ZERO,
            queues: Table::default(),
            queues_by_name: Map::default(),
            nodes: Vec::new(),
            jobs: Arena::default(),
            slots: Map::default(),
            recent_groups: RecentGroups::default(),
            accounts: Arena::default(),
            classes: Classes::default(),
            gates: Gates::default(),
            shapes: Shapes::default(),
            rooms: Rooms::default(),
            timers: BTreeSet::new(),
            round_due: None,
            reservations_made: 0,
            yielding_reservations: 0,
            promised_nodes: BTreeSet::new(),
            gang_reservations: BTreeSet::new(),
            leaders: Map::default(),
            outages: Outages::default(),
            marks: Marks::default(),
            awaited: BTreeSet::new(),
            agenda: Agenda::default(),
            counts: Counts::default(),
            events: Vec::new(),
        }
    }

    /// The events since the last call, in order, each with its time.
    pub fn drain_events(&mut self) -> std::vec::Drain<'_, (Time, Event)> {
        self.agenda.newcomers.clear();
        // One input may have filled a whole cluster.
        self.events.shrink_to(EVENTS_KEPT.max(4 * self.events.len()));
        self.events.drain(..)
    }

    /// When [`tick`](Self::tick) next has something to do.
    pub fn next_deadline(&self) -> Option<Time> {
        let first = self.timers.first().map(|&(at, _)| at);
        [first, self.round_due, self.outages.due].into_iter().flatten().min()
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.now
    }

    /// Lets time pass without deciding anything, so that answers are as of `now`. Time never goes back.
    pub fn advance(&mut self, now: Time) {
        self.now = self.now.max(now);
    }

    pub fn policy(&self) -> &Arc<Policy> {
        &self.policy
    }

    pub fn names(&self) -> &Names {
        &self.names.names
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.names.find_node(name).is_some_and(|id| self.node(id).present)
    }

    /// What the nodes have together, or the full size where the policy gives one.
    pub fn total(&self) -> &Resources {
        &self.total
    }

    /// The highest id given so far, or 0.
    pub fn last_job(&self) -> u64 {
        self.last_job
    }

    pub fn live_jobs(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn root(&self) -> AccountId {
        self.queues[ROOT].account
    }

    /// An account and all above it, the root last.
    pub(crate) fn path(&self, from: AccountId) -> impl Iterator<Item = AccountId> + '_ {
        std::iter::successors(Some(from), |&id| self.accounts[id].parent)
    }

    /// Whether `top` is on that path.
    pub(crate) fn is_below(&self, id: AccountId, top: AccountId) -> bool {
        self.path(id).any(|above| above == top)
    }

    /// The accounts on that path that have a limit.
    pub(crate) fn limited(&self, from: AccountId) -> impl Iterator<Item = AccountId> + '_ {
        self.path(from).filter(|&id| self.accounts[id].limit.is_some())
    }

    #[inline]
    pub(crate) fn demand_of(&self, class: ClassId) -> &Demand {
        &self.shapes.demands[self.classes[class].key.shape]
    }

    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    /// A queue and all below it, each after its parent and siblings in their configured order.
    pub(crate) fn subtree(&self, top: QueueId) -> Vec<QueueId> {
        let (mut found, mut stack) = (Vec::new(), vec![top]);
        while let Some(id) = stack.pop() {
            found.push(id);
            stack.extend(self.queues[id].children.iter().rev());
        }
        found
    }
}
