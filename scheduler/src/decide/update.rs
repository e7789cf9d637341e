//! Changes a live job's request, limits or queue.

use super::admission::{check_gang, check_time, within_terms};
use super::mapping::Target;
use crate::state::*;
use crate::*;

impl Scheduler {
    /// Changes all that is asked, or nothing. `who` must be allowed to submit to a new queue; whether
    /// they may change the job at all is for the caller to check. A new request or queue is vetted
    /// as by [`Self::vet`].
    pub fn update(
        &mut self,
        now: Time,
        job: JobId,
        update: &Update,
        who: &Identity,
    ) -> Result<(), Refusal> {
        self.advance(now);
        let slot = self.changeable(job)?;
        let live = &self.jobs[slot];
        let (owner, from) = (live.owner(), live.spec.clone());
        let target = self.new_home(live, update, who)?;
        let mut to = self.updated(live, update, &target)?;
        to.queue = self.make_queue(&target);
        if to == from {
            return Ok(());
        }
        if !to.waits_the_same(&from) {
            self.withdraw_reservation(slot);
        }
        let (from, to) = (Box::new(from), Box::new(to));
        self.emit(Event::JobUpdated { job, owner, from, to, by: who.user.clone() });
        self.remove_if_drained(owner.queue);
        self.break_hopeless_promises();
        Ok(())
    }

    fn new_home(&self, job: &Job, update: &Update, who: &Identity) -> Result<Target, Refusal> {
        let Some(name) = &update.queue else { return Ok(self.existing(job.spec.queue)) };
        let target = self.named(name, who)?;
        if target.id == Some(job.spec.queue) {
            return Ok(target);
        }
        // A mapping binds the job's user, and not an administrator who moves it.
        if who.user == job.spec.user {
            let (name, queue) = (job.spec.name.clone(), update.queue.clone());
            let mapped = self.target(&Submission {
                name,
                queue,
                who: who.clone(),
                ..Submission::default()
            })?;
            if mapped.policy.path != target.policy.path {
                return Err(Obstacle::Mapped(mapped.policy.path.clone()).into());
            }
        }
        self.check_entry(&target, who)?;
        match job.open {
            false => self.check_pending_limits(&target, &job.spec.user, Some(job.member))?,
            true => self.check_job_slot(&target, job)?,
        }
        Ok(target)
    }

    /// A job that has started counts as running wherever it goes.
    fn check_job_slot(&self, target: &Target, job: &Job) -> Result<(), Obstacle> {
        let queue = &self.queues[target.id.unwrap_or(target.parent)];
        let nearest = queue.members.get(&job.user).copied().unwrap_or(queue.account);
        let full = |&id: &AccountId| {
            !self.is_below(job.member, id)
                && self.headroom(id, crate::check::Standing::Ordinary).jobs == 0
        };
        let full = self.limited(nearest).find(full).map(|id| self.accounts[id].level.queue);
        full.map_or(Ok(()), |queue| Err(Obstacle::JobLimit(self.names().queue(queue).into())))
    }

    /// The new spec, but for its queue.
    fn updated(&self, job: &Job, update: &Update, target: &Target) -> Result<JobSpec, Refusal> {
        if update.group.is_some_and(|group| !job.groups().contains(&group)) {
            return Err(Obstacle::NoSuchGroup.into());
        }
        let (policy, moves) = (&target.policy, target.id != Some(job.spec.queue));
        let mut spec = job.spec.clone();
        for (at, group) in job.groups().zip(std::sync::Arc::make_mut(&mut spec.groups.0)) {
            let chosen = update.group.is_none_or(|only| only == at);
            let changes = if chosen { update } else { &Update::default() };
            group.max_running = changes.max_running.unwrap_or(group.max_running);
            if let Some(limit) = changes.time_limit {
                group.time_limit = check_time(limit, policy)?;
                self.check_new_limit(job, at, group.time_limit)?;
            }
            if !moves && changes.request.is_empty() {
                continue;
            }
            let kept = group
                .request
                .present()
                .map(|(at, amount)| (self.names().resource(at).into(), amount));
            // A CPU of zero is named too, or it would be given the default.
            let request = [(Name::const_new("cpu"), 0)]
                .into_iter()
                .chain(kept)
                .chain(changes.request.iter().cloned());
            let (request, time_limit) =
                self.resolve_request(&request.collect(), group.time_limit, policy)?;
            let running = job.progress(at).counts.running;
            if running > 0 && (moves || request != group.request) {
                return Err(Obstacle::Running(running).into());
            }
            group.request = request;
            if moves {
                group.time_limit = time_limit;
            }
            self.vet_group(group, target, &job.spec.user, job.spec.terms())?;
        }
        if moves || update.time_limit.is_some() {
            let terms = job.spec.terms();
            within_terms(
                &Terms { grace: terms.grace.filter(|_| moves), ..terms.clone() },
                &spec.groups,
                policy,
            )?;
        }
        if update.max_running.is_some() {
            check_gang(job.spec.terms(), &spec.groups)?;
        }
        if moves || !update.request.is_empty() {
            self.vet_gang(&spec.groups, target, &job.spec.user, job.spec.terms())?;
        }
        Ok(spec)
    }

    /// A new time limit ends no running task at once, and takes none into a planned drain.
    fn check_new_limit(
        &self,
        job: &Job,
        group: u16,
        limit: Option<Millis>,
    ) -> Result<(), Obstacle> {
        for (task, run) in
            job.runs().filter(|(task, run)| task.group == group && run.stop.is_none())
        {
            let old = job.spec.end_time(group, run.started);
            let new = limit.map_or(Time::MAX, |limit| run.started.saturating_add(limit));
            if new <= self.now {
                return Err(Obstacle::AlreadyRan(self.now - run.started));
            }
            let own = |drain: &&Drain| drain.gpu.is_none() || drain.holder == Some(task);
            let mut planned =
                self.drains_of(run.node).iter().filter(own).filter_map(|drain| drain.planned);
            if let Some(at) = planned.find(|at| (old..new).contains(at)) {
                return Err(Obstacle::PlannedDrain(at));
            }
        }
        Ok(())
    }
}
