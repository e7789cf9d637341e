//! Puts the scheduler's reasons and events in YARN's words. Nothing is checked or decided here.

use super::tree::{Activity, Outcome};
use super::units::resource_name;
use crate::view::Words;
use allot_scheduler::*;

/// Who refused, in YARN's view of it.
#[derive(Clone, Copy, PartialEq)]
enum Refuser {
    Application,
    Request,
    Node,
}

/// A reason as YARN would have it. The first line of the text is YARN's, and the second allot's.
pub struct Diagnosis {
    refuser: Refuser,
    pub outcome: Outcome,
    pub text: String,
    /// Where a queue's own limit is the cause.
    pub queue: Option<QueueId>,
    pub node: Option<NodeId>,
}

impl Diagnosis {
    /// Some events record a code without its numbers.
    pub fn new(code: Code, reason: Option<&Reason>, words: Words) -> Self {
        use {Outcome::*, Refuser::*};
        let (mut level, mut node, mut lacking) = (None, None, None);
        match reason {
            Some(
                &Reason::NoRoom { node: at, shortfall } | &Reason::TooLarge { node: at, shortfall },
            ) => (node, lacking) = (Some(at), Some(shortfall.resource)),
            Some(
                &Reason::Reclaiming { node: at, .. }
                | &Reason::Unavailable { node: at, .. }
                | &Reason::Reserved { held: Held::Room { node: at, .. }, .. },
            ) => node = Some(at),
            Some(
                &Reason::Limit { level: at, .. }
                | &Reason::JobLimit { level: at, .. }
                | &Reason::LeaderLimit { level: at, .. }
                | &Reason::Reserved {
                    held: Held::Headroom { level: at, .. } | Held::JobSlot { level: at, .. },
                    ..
                },
            ) => level = Some(at),
            Some(Reason::Drained { drain, .. }) => node = Some(drain.node),
            _ => {}
        }
        let headroom = "Queue does not have enough headroom for inner highest-priority request";
        let no_room = "Node does not have sufficient resource for request";
        let (refuser, outcome, line) = match (code, reason) {
            (Code::UserLimit, _) => (Application, Rejected, "Queue hits user max-capacity limit"),
            (Code::QueueMax, Some(Reason::Limit { shortfall, .. })) if shortfall.free() > 0 => {
                (Request, Rejected, headroom)
            }
            (Code::QueueMax, _) => (Application, Rejected, "Queue hits max-capacity limit"),
            (Code::LeaderLimit, _) => (Application, Rejected, "Queue's AM resource limit exceeded"),
            (Code::JobLimit, _)
            | (_, Some(Reason::Reserved { held: Held::JobSlot { .. }, .. })) => {
                (Application, Rejected, "Queue hits max-parallel-apps limit")
            }
            (Code::NoBorrow, _)
            | (_, Some(Reason::Reserved { held: Held::Headroom { .. }, .. })) => {
                (Request, Rejected, headroom)
            }
            (Code::Reserved, _) => (Node, Skipped, "Node has been reserved"),
            (_, Some(Reason::NoNode { .. } | Reason::Excluded { .. })) => {
                (Node, Skipped, "Node does not match partition or placement constraints")
            }
            (Code::TooLarge, _) => {
                (Node, Skipped, "Node's total resource is insufficient for request")
            }
            (_, Some(Reason::Reclaiming { .. })) => (Node, Reserved, no_room),
            (Code::Drain, _) => (Node, Skipped, "Node is blacklisted"),
            (Code::NoRoom | Code::Unavailable, _) => (Node, Skipped, no_room),
            (Code::Backoff, _) => {
                (Application, Rejected, "Application couldn't get container for allocation")
            }
            _ => (Application, Skipped, "Application is not ready to be scheduled"),
        };
        let lacking =
            lacking.map(|at| format!(", insufficient resources=[{}]", resource_name(at, words)));
        let detail = reason.map(|reason| format!(": {}", words.reason(reason)));
        let (lacking, detail) = (lacking.unwrap_or_default(), detail.unwrap_or_default());
        let text = format!("{line}{lacking}\n{}{detail}", code.as_str());
        let queue = level.filter(|level| level.user.is_none()).map(|level| level.queue);
        Self { refuser, outcome, text, queue, node }
    }

    /// The application's level, with the reason on the level that gave it.
    pub fn attempt(&self, group: u16, words: Words) -> Activity {
        let refusal = Activity::new(self.outcome, Some(self.text.clone()));
        match self.refuser {
            Refuser::Application => refusal,
            Refuser::Request => refusal.for_group(group).under(),
            Refuser::Node => on_node(refusal, group, self.node, words),
        }
    }
}

fn on_node(entry: Activity, group: u16, node: Option<NodeId>, words: Words) -> Activity {
    let node_id = node.map(|node| words.names.node(node).into());
    Activity { node_id, ..entry }.under().for_group(group).under()
}

/// The first group that has tasks waiting and no earlier group in its way.
pub fn waiting_group(job: &JobStatus) -> u16 {
    let is_done = |&at: &u16| job.counts.get(usize::from(at)).is_none_or(|it| it.unfinished() == 0);
    let mut waiting =
        (0..).zip(job.spec.groups.iter().zip(&job.counts)).filter(|(_, it)| it.1.pending > 0);
    let first = waiting.clone().next();
    waiting.find(|(_, it)| it.0.after.iter().all(is_done)).or(first).map_or(0, |(at, _)| at)
}

/// What holds a live job up now, the charged reason first. `node` is the one that was asked about.
pub fn present(job: JobId, scheduler: &Scheduler, node: Option<NodeId>) -> Vec<Diagnosis> {
    let reserved = scheduler.reservation_of(job).map(|reservation| reservation.node);
    let diagnose = |reason: &Reason| {
        let mut diagnosis = Diagnosis::new(reason.code(), Some(reason), Words::live(scheduler));
        // These verdicts are about every node.
        if matches!(reason, Reason::NoRoom { .. } | Reason::TooLarge { .. } | Reason::NoNode { .. })
        {
            diagnosis.node = node.or(reserved).or(diagnosis.node);
            if reserved.is_some() && diagnosis.node == reserved {
                diagnosis.outcome = Outcome::Reserved;
            }
        }
        diagnosis
    };
    scheduler.reasons(job).iter().map(diagnose).collect()
}

/// An event in which a job took room.
pub struct Placement {
    pub job: JobId,
    pub queue: QueueId,
    pub node: NodeId,
    pub outcome: Outcome,
    pub attempt: Activity,
}

impl Placement {
    pub fn of(event: &Event, cluster: super::Cluster, words: Words) -> Option<Self> {
        let (job, group, owner, node, outcome, entry) = match *event {
            Event::TaskStarted(TaskStart { task, owner, node, via, .. }) => {
                let name = Some(cluster.container(task));
                let outcome = match via {
                    Via::Reservation | Via::Preemption => Outcome::AllocatedFromReserved,
                    _ => Outcome::Allocated,
                };
                let entry = Activity { name, ..Activity::new(Outcome::Allocated, None) };
                (task.job, task.group, owner, node, outcome, entry)
            }
            Event::Reserved { job, group, owner, node, .. }
            | Event::Promised { job, group, owner, node, .. } => {
                let text = Diagnosis::new(Code::NoRoom, None, words).text;
                let text = format!("{text}: {}", words.event(event));
                (
                    job,
                    group,
                    owner,
                    node,
                    Outcome::Reserved,
                    Activity::new(Outcome::Reserved, Some(text)),
                )
            }
            _ => return None,
        };
        let attempt = on_node(entry, group, Some(node), words);
        Some(Self { job, queue: owner.queue, node, outcome, attempt })
    }
}
