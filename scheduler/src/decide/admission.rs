//! Accepts or refuses a submission.

use super::mapping::Target;
use crate::state::AccountId;
use crate::*;

impl Scheduler {
    /// Accepts a job, or records why not. Finished jobs have left the scheduler, so `succeeded` is
    /// asked about those in `after`; it answers `None` for one that it does not know.
    ///
    /// A task that is awaited in a finished job is taken to have ended as that job did.
    ///
    /// A task that no node or limit has room for is accepted and waits, since a cluster may grow.
    /// Where it cannot, call [`Self::vet`] first and [`Self::reject`] what that refuses.
    pub fn submit(
        &mut self,
        now: Time,
        submission: Submission,
        succeeded: impl Fn(JobId) -> Option<bool>,
    ) -> Result<JobId, Refusal> {
        self.advance(now);
        let admitted = self
            .admit(&submission)
            .and_then(|admitted| Ok((admitted, self.failed_dependency(&submission, succeeded)?)));
        let ((target, groups), failed) =
            admitted.inspect_err(|refusal| self.reject(now, &submission, refusal.clone()))?;
        let queue = self.make_queue(&target);
        let Submission { name, who, priority, mut after, mut terms, .. } = submission;
        let awaits = terms.as_mut().filter(|terms| !terms.awaits.is_empty()).map(|terms| {
            let awaits = &mut std::sync::Arc::make_mut(terms).awaits;
            awaits.sort_unstable();
            awaits.dedup();
        });
        after.sort_unstable();
        after.dedup();
        let job = JobId(self.last_job + 1);
        self.agenda.newcomers.push((self.events.len(), job));
        let groups = self.recent_groups.share(&groups);
        let spec =
            Box::new(JobSpec { groups, queue, priority, name, user: who.user, after, terms });
        self.emit(Event::JobSubmitted { job, spec, waits: None });
        if let Some(failed) = failed {
            self.cancel_job(self.slots[&job], Cancellation::Dependency(failed));
            self.finish_if_done(self.slots[&job]);
        } else if awaits.is_some() {
            self.settle_awaits_of(job);
        }
        Ok(job)
    }

    pub(super) fn make_queue(&mut self, target: &Target) -> QueueId {
        target.id.unwrap_or_else(|| {
            self.emit(Event::QueueCreated { path: target.policy.path.clone() });
            // Its siblings have less now, and so may their users.
            self.drop_hopeless_holds();
            self.names.queue(&target.policy.path, true)
        })
    }

    pub fn reject(&mut self, now: Time, submission: &Submission, refusal: Refusal) {
        self.advance(now);
        let (name, user) = (submission.name.clone(), submission.who.user.clone());
        self.emit(Event::JobRejected { name, user, refusal: Box::new(refusal) });
    }

    pub(super) fn admit(
        &self,
        submission: &Submission,
    ) -> Result<(Target, smallvec::SmallVec<[Group; 1]>), Refusal> {
        well_formed(&submission.groups).map_err(Refusal::Malformed)?;
        let target = self.target(submission)?;
        self.check_entry(&target, &submission.who)?;
        self.check_pending_limits(&target, &submission.who.user, None)?;
        let groups: smallvec::SmallVec<_> = submission
            .groups
            .iter()
            .map(|group| self.resolve_group(group, &target.policy))
            .collect::<Result<_, _>>()?;
        within_terms(submission.terms(), &groups, &target.policy)?;
        check_gang(submission.terms(), &groups)?;
        Ok((target, groups))
    }

    pub(super) fn check_entry(&self, target: &Target, who: &Identity) -> Result<(), Refusal> {
        let queue = || target.policy.path.clone();
        if !target.policy.admits(who) {
            return Err(Refusal::NotAllowed {
                queue: queue(),
                user: who.user.clone(),
                usable: self.usable(who),
            });
        }
        if !self.is_open(target) {
            return Err(Refusal::Stopped { queue: queue() });
        }
        Ok(())
    }

    /// A job that moves is counted already above the member that it comes `from`.
    pub(super) fn check_pending_limits(
        &self,
        target: &Target,
        user: &Name,
        from: Option<AccountId>,
    ) -> Result<(), Refusal> {
        let check = |policy: &QueuePolicy,
                     limit: Option<u32>,
                     pending: u32,
                     user: Option<&Name>| match limit {
            Some(limit) if pending >= limit => Err(Refusal::TooManyPending {
                queue: policy.path.clone(),
                user: user.cloned(),
                limit,
            }),
            _ => Ok(()),
        };
        if let limit @ Some(_) = target.policy.max_pending_jobs_per_user {
            let member =
                target.id.and_then(|id| self.queues[id].members.get(&self.names.find_user(user)?));
            check(
                &target.policy,
                limit,
                member.map_or(0, |&id| self.accounts[id].pending_jobs),
                Some(user),
            )?;
        }
        let above = self.path(self.queues[target.id.unwrap_or(target.parent)].account);
        above.filter(|&id| from.is_none_or(|from| !self.is_below(from, id))).try_for_each(|id| {
            let account = &self.accounts[id];
            let policy = &self.queues[account.level.queue].policy;
            check(policy, policy.max_pending_jobs, account.pending_jobs, None)
        })
    }

    pub(super) fn resolve_group(
        &self,
        group: &Group<Amounts>,
        policy: &QueuePolicy,
    ) -> Result<Group, Refusal> {
        let (request, time_limit) =
            self.resolve_request(&group.request, group.time_limit, policy)?;
        Ok(Group {
            request,
            time_limit,
            indexes: group.indexes.clone(),
            kind: group.kind.clone(),
            retries: group.retries,
            max_running: group.max_running,
            after: group.after.clone(),
            selector: group.selector.clone(),
            leader: group.leader,
        })
    }

    /// A task's request and time limit, with the queue's defaults for what is left out.
    pub(super) fn resolve_request(
        &self,
        asked: &Amounts,
        time_limit: Option<Millis>,
        policy: &QueuePolicy,
    ) -> Result<(Resources, Option<Millis>), Refusal> {
        let names = self.names();
        if let Some((name, _)) =
            asked.iter().find(|(name, amount)| *amount > 0 && names.find_resource(name).is_none())
        {
            let known =
                self.total.present().map(|(resource, _)| names.resource(resource).into()).collect();
            return Err(Refusal::UnknownResource { name: name.clone(), known });
        }
        let gpus = asked
            .iter()
            .rfind(|(name, _)| name == "gpu")
            .map_or(0, |(_, amount)| amount.div_ceil(UNIT));
        let default = |of: fn(&Defaults) -> Option<u64>| {
            let each = of(&policy.defaults_per_gpu).filter(|_| gpus > 0);
            each.map(|each| each.saturating_mul(gpus)).or(of(&policy.defaults))
        };
        let mut request = Resources::ZERO;
        request[Resource::CPU] = default(|defaults| defaults.cpu).unwrap_or(UNIT);
        request[Resource::MEMORY] = default(|defaults| defaults.memory).unwrap_or(0);
        let request = names.resolve(asked, request);
        if request.present().any(|(_, amount)| amount > MAX_AMOUNT) {
            return Err(Refusal::Malformed(Malformed::HugeRequest));
        }
        if request.is_zero() {
            return Err(Refusal::Malformed(Malformed::EmptyRequest));
        }
        within(&request, &names.resolve(&policy.max_task, Resources::UNLIMITED), || {
            Ceiling::MaxTask(policy.path.clone())
        })?;
        let usual =
            || Some(default(|defaults| defaults.time)?.min(policy.max_time.unwrap_or(Millis::MAX)));
        Ok((request, check_time(time_limit.or_else(usual), policy)?))
    }
}

/// The time limit that a task gets, which for none is the queue's longest.
pub(super) fn check_time(
    asked: Option<Millis>,
    policy: &QueuePolicy,
) -> Result<Option<Millis>, Refusal> {
    match asked.zip(policy.max_time).filter(|(asked, limit)| asked > limit) {
        Some((asked, limit)) => Err(Refusal::TooLong { queue: policy.path.clone(), asked, limit }),
        None => Ok(asked.or(policy.max_time)),
    }
}

pub(super) fn within_terms(
    terms: &Terms,
    groups: &[Group],
    policy: &QueuePolicy,
) -> Result<(), Refusal> {
    if let Some(asked) = terms.grace.filter(|&asked| asked > policy.max_grace) {
        return Err(Refusal::GraceTooLong {
            queue: policy.path.clone(),
            asked,
            limit: policy.max_grace,
        });
    }
    let too_early =
        |warning: Warning| groups.iter().any(|group| group.time_limit <= Some(warning.before));
    if terms.warning.is_some_and(too_early) {
        return Err(Refusal::Malformed(Malformed::Warning));
    }
    Ok(())
}

/// A gang's minimum must be within reach.
pub(super) fn check_gang(terms: &Terms, groups: &[Group]) -> Result<(), Refusal> {
    let Some(Gang { minimum, grows }) = terms.gang else { return Ok(()) };
    let most = if grows { u32::MAX } else { groups.iter().map(Group::most_at_once).sum() };
    match (1..=most.min(MAX_GANG)).contains(&minimum) {
        true => Ok(()),
        false => Err(Refusal::Malformed(Malformed::Gang { minimum, most })),
    }
}

pub(super) fn within(
    request: &Resources,
    bound: &Resources,
    ceiling: impl FnOnce() -> Ceiling,
) -> Result<(), Refusal> {
    match request.scarcest_in(bound) {
        Some(resource) => Err(Refusal::TooLarge {
            tasks: 1,
            ceiling: ceiling(),
            resource,
            asked: request[resource],
            limit: bound[resource],
        }),
        None => Ok(()),
    }
}

fn well_formed(groups: &[Group<Amounts>]) -> Result<(), Malformed> {
    let follows_earlier = |(at, group): (usize, &Group<Amounts>)| {
        group.after.iter().all(|&before| usize::from(before) < at)
    };
    if !(1..=MAX_GROUPS).contains(&groups.len()) {
        Err(Malformed::Groups)
    } else if !groups.iter().all(|group| group.indexes.is_valid()) {
        Err(Malformed::Indexes)
    } else if groups.iter().map(|group| group.indexes.count()).sum::<u64>() > MAX_TASKS {
        Err(Malformed::Tasks)
    } else if !groups.iter().enumerate().all(follows_earlier) {
        Err(Malformed::GroupOrder)
    } else {
        Ok(())
    }
}
