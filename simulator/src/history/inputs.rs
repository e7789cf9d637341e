//! The inputs that events show to have come, in terms that another run can take.

use super::growth::{Growth, Numbering};
use allot_scheduler::*;
use std::sync::Arc;

/// Jobs have their recorded ids.
pub(super) enum Input {
    Submit(JobId, Box<Submission>),
    Change { job: JobId, by: Name, change: Change },
    Grow(Box<Growth>),
    NameResources(Amounts),
    Configure(Arc<Policy>),
    UpdateNodes(Vec<NodeSpec>, Vec<Name>),
    Drain(Box<Drain>),
    Resume(NodeId, Option<u32>, Name),
}

pub(super) enum Change {
    Cancel,
    CancelTask(Task),
    /// A waiting task has gone to another group.
    Withdraw(Task),
    Priority(i32),
    Hold(Option<Task>),
    Release(Option<Task>),
    Update(Vec<Update>),
}

impl Input {
    /// `None` for an event that the scheduler decided. `state` is that after the event.
    pub fn behind(event: &Event, state: &Scheduler) -> Option<Self> {
        let (job, by, change) = match event {
            Event::JobSubmitted { job, spec, .. } => {
                return Some(Self::Submit(*job, Box::new(submission(spec, &spec.groups, state))));
            }
            &Event::GroupResized { job, group, from, to, .. } if to > from => {
                let spec = state.spec(job)?;
                let mut submission =
                    submission(spec, &spec.groups[usize::from(group)..][..1], state);
                submission.groups[0].indexes = Indexes::range(0, to - from);
                let first = Task { group, index: from };
                return Some(Self::Grow(Box::new(Growth { job, first, submission })));
            }
            &Event::GroupResized { job, group, to, .. } => {
                let change = Change::Withdraw(Task { group, index: to });
                return Some(Self::Change { job, by: Name::default(), change });
            }
            Event::ResourcesNamed { names } => {
                return Some(Self::NameResources(names.iter().map(|it| (it.clone(), 0)).collect()));
            }
            Event::Configured(policy) => return Some(Self::Configure(policy.clone())),
            Event::NodesChanged { present, gone } => {
                let gone = gone.iter().map(|&node| state.names().node(node).into()).collect();
                return Some(Self::UpdateNodes(present.clone(), gone));
            }
            Event::Drained(drain) => return Some(Self::Drain(drain.clone())),
            Event::Resumed { node, gpu, by } => return Some(Self::Resume(*node, *gpu, by.clone())),
            Event::JobCancelled { job, cause: Cancellation::By(by), .. } => {
                (job, by, Change::Cancel)
            }
            Event::TaskCancelled { job, task, by, .. } => (job, by, Change::CancelTask(*task)),
            Event::PriorityChanged { job, to, by, .. } => (job, by, Change::Priority(*to)),
            Event::JobHeld { job, task, by, .. } => (job, by, Change::Hold(*task)),
            Event::JobReleased { job, task, by, .. } => (job, by, Change::Release(*task)),
            Event::JobUpdated { job, from, to, by, .. } => {
                (job, by, Change::Update(updates(from, to, state.names())))
            }
            _ => return None,
        };
        Some(Self::Change { job: *job, by: by.clone(), change })
    }
}

impl Change {
    /// In another run the job may have started or finished by now, and the change is then dropped.
    pub fn make(
        &self,
        scheduler: &mut Scheduler,
        now: Time,
        job: JobId,
        by: &Name,
        numbering: &Numbering,
    ) {
        match *self {
            Self::Cancel => {
                scheduler.cancel(now, job, by);
            }
            Self::Priority(to) => {
                scheduler.set_priority(now, job, to, by);
            }
            Self::CancelTask(task) => {
                numbering.here(job, task).map(|task| scheduler.cancel_task(now, job, task, by));
            }
            Self::Withdraw(task) => {
                numbering
                    .here(job, task)
                    .inspect(|it| scheduler.withdraw_task(now, job, it.group, true, by));
            }
            Self::Hold(task) => drop(scheduler.hold(now, job, task, by)),
            Self::Release(task) => drop(scheduler.release(now, job, task, by)),
            Self::Update(ref updates) => {
                let who = Identity { user: by.clone(), groups: Vec::new() };
                updates.iter().for_each(|update| drop(scheduler.update(now, job, update, &who)));
            }
        }
    }
}

pub(super) fn amounts(resources: &Resources, names: &Names) -> Amounts {
    resources.present().map(|(at, amount)| (names.resource(at).into(), amount)).collect()
}

/// The job as its user might have asked for it. A time limit that is only its queue's `max_time` is
/// left out, since another configuration may change that. A zero is named if a default would replace it.
fn submission(spec: &JobSpec, groups: &[Group], state: &Scheduler) -> Submission {
    let (names, policy) = (state.names(), state.queue_policy(spec.queue));
    let has_default = |of: fn(&Defaults) -> Option<u64>| {
        policy.is_some_and(|policy| of(&policy.defaults).or(of(&policy.defaults_per_gpu)).is_some())
    };
    let implied = policy.and_then(|policy| policy.max_time).filter(|_| !has_default(|it| it.time));
    let is_named = |request: &Resources, at: Resource| {
        request[at] > 0
            || at == Resource::CPU
            || at == Resource::MEMORY && has_default(|it| it.memory)
    };
    let group = |group: &Group| Group {
        request: Resource::all()
            .filter(|&at| is_named(&group.request, at))
            .map(|at| (names.resource(at).into(), group.request[at]))
            .collect(),
        time_limit: group.time_limit.filter(|_| group.time_limit != implied),
        indexes: group.indexes.clone(),
        kind: group.kind.clone(),
        retries: group.retries,
        max_running: group.max_running,
        after: group.after.clone(),
        selector: group.selector.clone(),
        leader: group.leader,
    };
    Submission {
        name: spec.name.clone(),
        who: Identity { user: spec.user.clone(), groups: Vec::new() },
        queue: Some(names.queue(spec.queue).into()),
        priority: spec.priority,
        after: spec.after.clone(),
        terms: spec.terms.clone(),
        groups: groups.iter().map(group).collect(),
    }
}

/// What turns one spec into the other, a group at a time. The job moves with the last.
fn updates(from: &JobSpec, to: &JobSpec, names: &Names) -> Vec<Update> {
    let update = |(at, (old, new)): (u16, (&Group, &Group))| {
        let changed = Resource::all().filter(|&at| old.request[at] != new.request[at]);
        let moves = from.queue != to.queue && usize::from(at) + 1 == to.groups.len();
        Update {
            group: Some(at),
            request: changed.map(|at| (names.resource(at).into(), new.request[at])).collect(),
            time_limit: (old.time_limit != new.time_limit).then_some(new.time_limit),
            max_running: Some(new.max_running),
            queue: moves.then(|| names.queue(to.queue).into()),
        }
    };
    (0..).zip(from.groups.iter().zip(&to.groups)).map(update).collect()
}
