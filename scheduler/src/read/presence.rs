//! Quick looks for those who follow the events: accounting, and replays of the past.

use crate::*;

/// What one user has in one leaf.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Presence {
    pub used: Resources,
    pub pending_tasks: u64,
    /// Whether any of those waits only for room or for a limit.
    pub ready: bool,
}

impl Scheduler {
    pub fn presence(&self, owner: Owner) -> Presence {
        let member = self.queues.get(owner.queue).and_then(|leaf| leaf.members.get(&owner.user));
        member.map(|&id| &self.accounts[id]).map_or_else(Presence::default, |account| Presence {
            used: account.used.resources,
            pending_tasks: account.pending_tasks,
            ready: !account.line.is_empty(),
        })
    }

    /// Of a job that has been accepted, live or not.
    pub fn owner(&self, spec: &JobSpec) -> Option<Owner> {
        Some(Owner { queue: spec.queue, user: self.names.find_user(&spec.user)? })
    }

    /// When the next round of preemption is due, if one is.
    pub fn next_round(&self) -> Option<Time> {
        self.round_due
    }

    pub fn queue_policy(&self, queue: QueueId) -> Option<&QueuePolicy> {
        Some(&self.queues.get(queue)?.policy)
    }

    /// The path of the leaf that a submission would go to.
    pub fn queue_for(&self, submission: &Submission) -> Result<Name, Refusal> {
        Ok(self.target(submission)?.policy.path.clone())
    }
}
