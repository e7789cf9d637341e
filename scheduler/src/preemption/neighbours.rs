//! Keeps preemption from ending tasks for one that its neighbours would still keep off the node.

use super::candidate::Candidate;
use crate::*;

impl Scheduler {
    /// A promise leaves no mark until its task starts. This is whether the one or the other of the
    /// two might then be barred.
    #[inline]
    pub(super) fn clashes_with_promise(&self, id: NodeId, demand: &Demand) -> bool {
        let Some(own) = demand.selector.as_deref() else { return false };
        if own.neighbours.is_empty() && own.marks.is_empty() {
            return false;
        }
        self.promised_nodes.iter().any(|&there| {
            self.node(there).promises.iter().any(|promise| {
                let job = &self.jobs[promise.job];
                let Some(other) = job.group(promise.group).selector.as_deref() else {
                    return false;
                };
                // A gang's plan counts its members' marks, and must place many in one domain.
                let is_counted = job.spec.terms().gang.is_some();
                let clashes = |rule: &Neighbours| match rule.wanted {
                    Wanted::None => self.are_near(id, there, &rule.around),
                    _ if is_counted => false,
                    Wanted::Some { or_first } => {
                        or_first && !self.are_near(id, there, &rule.around)
                    }
                    _ => self.are_near(id, there, &rule.around),
                };
                [(own, other), (other, own)].iter().any(|(one, other)| {
                    one.neighbours
                        .iter()
                        .any(|rule| other.marks.contains(&rule.mark) && clashes(rule))
                })
            })
        })
    }

    fn are_near(&self, one: NodeId, other: NodeId, around: &Around) -> bool {
        match around {
            Around::Node => one == other,
            Around::Cluster => true,
            Around::Label(key) => {
                let [one, other] = [one, other].map(|id| self.node(id).labels.get(key));
                one.is_some() && one == other
            }
        }
    }

    /// Whether it is one of those that the waiter must be near.
    pub(super) fn attracts(&self, task: &Candidate, waiter: &Demand) -> bool {
        waiter.neighbours().iter().any(|rule| {
            let resident = task.resident(self);
            let carried = &self.jobs[resident.job].group(resident.group).selector;
            matches!(rule.wanted, Wanted::Some { .. })
                && carried.as_ref().is_some_and(|it| it.marks.contains(&rule.mark))
        })
    }
}
