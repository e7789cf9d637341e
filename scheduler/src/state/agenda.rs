use super::{AccountId, ClassId, JobSlot};
use crate::index::Mask;
use crate::{Event, JobId, NodeId, QueueId, Set, TaskId, Via};
use std::collections::BTreeSet;

/// What has changed during the present input and still needs a look. Work follows these lists, so
/// nothing scans all jobs, queues or nodes.
#[derive(Clone, Default)]
pub(crate) struct Agenda {
    /// Nodes whose reservation or promises may now be met.
    pub ripe: Vec<NodeId>,
    /// Nodes on which a promise has its room, and waits for headroom under a limit.
    pub stalled: BTreeSet<NodeId>,
    /// Leaves in which a job may have come to outrank the reservation.
    pub reordered: Vec<QueueId>,
    /// Queues with a new policy, whose limits and members have yet to follow it.
    pub refit: Vec<QueueId>,
    /// Accounts that have yet to move in their lines, while `moves_wait`.
    pub moves: Vec<AccountId>,
    pub moves_wait: bool,
    /// Limits whose verdicts may have changed.
    pub limits: Vec<AccountId>,
    /// Reserved nodes whose room or outlook has changed. They stay until a task with a time limit waits.
    pub backfill_nodes: Vec<NodeId>,
    /// Tasks that may use reserved room that has not changed.
    pub backfill_scopes: Vec<Scope>,

    /// Classes that gained or lost a task; those still waiting at the end count as refused.
    pub classes: Vec<ClassId>,
    pub offers: Vec<NodeId>,
    /// The node that is being packed, and with what.
    pub filling: Option<(crate::index::ShapeId, NodeId)>,
    /// New jobs, with the position of the event that accepted each.
    pub newcomers: Vec<(usize, JobId)>,
    /// Whether any event was recorded.
    pub decided: bool,
    /// Whether a round of preemption is due, once all that fits has started.
    pub round: bool,
    /// The searches for gangs that have failed.
    pub dead_ends: Set<(JobSlot, Quest)>,
    /// Whether tasks have started since, so that they must be tried once more at the end.
    pub dead_ends_stale: bool,
}

impl Agenda {
    /// Taking free room seldom helps a gang, and may happen thousands of times in one input.
    #[cold]
    pub fn review_dead_ends(&mut self, event: &Event) {
        self.dead_ends_stale = matches!(event, Event::TaskStarted(it) if it.via == Via::FreeRoom);
        if !self.dead_ends_stale {
            self.dead_ends.clear();
        }
    }
}

/// What nodes are wanted for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Quest {
    Start(Via),
    Possible,
    Reserve,
    Move,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Class(ClassId),
    /// Those of these shapes, at or below a queue.
    Queue(QueueId, Mask),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Timer {
    Warning(TaskId),
    TimeLimit(TaskId),
    Backoff(JobId),
    Idle(QueueId),
}

/// Most repeats come one after the other, and the rest only cost a second look.
pub(crate) fn note<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.last() != Some(&item) {
        list.push(item);
    }
}
