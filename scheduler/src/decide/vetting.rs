//! Refuses what could never run, on a cluster that cannot grow.

use super::admission::within;
use super::mapping::Target;
use crate::state::Company;
use crate::*;

impl Scheduler {
    /// Refuses what [`Self::submit`] would, and also a job that could never run on the present
    /// nodes under the present limits.
    pub fn vet(&self, submission: &Submission) -> Result<(), Refusal> {
        let (target, groups) = self.admit(submission)?;
        let (user, terms) = (&submission.who.user, submission.terms());
        groups.iter().try_for_each(|group| self.vet_group(group, &target, user, terms))?;
        self.vet_gang(&groups, &target, user, terms)
    }

    /// Groups that come after the same ones start together.
    pub(super) fn vet_gang(
        &self,
        groups: &[Group],
        target: &Target,
        user: &str,
        terms: &Terms,
    ) -> Result<(), Refusal> {
        let Some(gang) = terms.gang else { return Ok(()) };
        let stages: std::collections::BTreeSet<_> =
            groups.iter().map(|group| &group.after).collect();
        for stage in stages {
            let ready = |at: u16| {
                Some(&groups[usize::from(at)])
                    .filter(|group| group.after == *stage)
                    .map_or(0, Group::most_at_once)
            };
            let Some(Company { demand, .. }) = Company::of(groups, gang.minimum, ready) else {
                continue;
            };
            let (tasks, fit) =
                (demand.tasks(), self.seat_at_best(demand.parts().unwrap_or_default()).placed());
            if fit < tasks {
                return Err(Refusal::GangTooLarge { tasks, fit });
            }
            self.vet_limits(target, user, terms, &demand.request).map_err(|mut refusal| {
                if let Refusal::TooLarge { tasks: asking, .. } = &mut refusal {
                    *asking = tasks;
                }
                refusal
            })?;
        }
        Ok(())
    }

    pub(super) fn vet_group(
        &self,
        group: &Group,
        target: &Target,
        user: &str,
        terms: &Terms,
    ) -> Result<(), Refusal> {
        let demand = Demand::plain(group.request, group.selector.clone());
        if self.rooms.total.search(&demand, &self.nodes, |_| true).is_none()
            && !self.outages.nodes.iter().any(|&id| self.node(id).would_suit(&demand))
        {
            return Err(match self.too_large(&demand) {
                Reason::TooLarge {
                    shortfall: Shortfall { resource, asked, limit, .. }, ..
                } => Refusal::TooLarge {
                    tasks: 1,
                    ceiling: Ceiling::LargestNode,
                    resource,
                    asked,
                    limit,
                },
                _ => Refusal::NoNode { selector: demand.selector },
            });
        }
        self.vet_limits(target, user, terms, &group.request)
    }

    fn vet_limits(
        &self,
        target: &Target,
        user: &str,
        terms: &Terms,
        request: &Resources,
    ) -> Result<(), Refusal> {
        if terms.no_borrow {
            let capacity = &self.queues[target.id.unwrap_or(target.parent)].capacity;
            within(request, capacity, || Ceiling::Capacity(target.policy.path.clone()))?;
        }
        let (policy, path) = (&target.policy, || target.policy.path.clone());
        if policy.max_running_jobs == Some(0) || policy.max_running_jobs_per_user == Some(0) {
            return Err(Refusal::NoJobsAllowed { queue: path() });
        }
        let nearest = &self.queues[target.id.unwrap_or(target.parent)];
        for account in self.path(nearest.account).map(|id| &self.accounts[id]) {
            let Some(limit) = &account.limit else { continue };
            let path = || Name::from(self.names().queue(account.level.queue));
            within(request, &limit.max.resources, || Ceiling::QueueMax(path()))?;
            if limit.max.jobs == 0 {
                return Err(Refusal::NoJobsAllowed { queue: path() });
            }
        }
        // A leaf that has yet to be made can have no more than its parent.
        if let (None, Max::Percent(part)) = (target.id, &policy.max) {
            within(request, &Resources::from_fn(|at| part.of(nearest.max[at])), || {
                Ceiling::QueueMax(path())
            })?;
        }
        if let (None, Max::Amounts(max)) = (target.id, &policy.max) {
            within(request, &self.names().resolve(max, Resources::UNLIMITED), || {
                Ceiling::QueueMax(path())
            })?;
        }
        match self.user_cap(policy, &nearest.capacity, user) {
            Some(cap) => within(request, &cap, || Ceiling::UserCap(path())),
            None => Ok(()),
        }
    }
}
