//! Which settings to raise for a job, and how far. Others who are ahead of it take their part of any
//! new headroom, so the limits are first lifted altogether, and then set to what was in use at its start.

use crate::state::*;
use crate::*;
use std::sync::Arc;

/// With the limits that bind lifted, others may come to bind. They are lifted too, this often.
const MOST_LIFTS: usize = 3;
const HUNDREDTH: u64 = Ppm::ONE.0 / 100;

#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    /// With `template`, it is that of the leaves which this parent makes on demand.
    Queue {
        path: Name,
        template: bool,
        to: QueueSetting,
    },
    /// On, and not only observing.
    Preemption,
    Backfill,
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueueSetting {
    Max(Max),
    MaxRunningJobs(u32),
    MaxRunningJobsPerUser(u32),
    UserLimitFactor(Ppm),
    UserLimit(Amounts),
    LeaderShare(Ppm),
}

impl Setting {
    pub fn apply(&self, policy: &mut Policy) {
        let (path, template, to) = match self {
            Self::Queue { path, template, to } => (path, *template, to.clone()),
            Self::Backfill => return policy.backfill.enabled = true,
            Self::Preemption => {
                return (policy.preemption.enabled, policy.preemption.observe_only) = (true, false);
            }
        };
        let named = policy.queues.iter_mut().find(|queue| queue.path == path);
        let queue = named.and_then(|queue| match template {
            true => Arc::make_mut(queue).template.as_mut(),
            false => Some(queue),
        });
        let Some(queue) = queue.map(Arc::make_mut) else { return };
        match to {
            QueueSetting::Max(max) => queue.max = max,
            QueueSetting::MaxRunningJobs(most) => queue.max_running_jobs = Some(most),
            QueueSetting::MaxRunningJobsPerUser(most) => {
                queue.max_running_jobs_per_user = Some(most)
            }
            QueueSetting::UserLimitFactor(factor) => queue.user_limit_factor = Some(factor),
            QueueSetting::UserLimit(cap) => queue.user_limit = cap,
            QueueSetting::LeaderShare(share) => queue.leader_share = share,
        }
    }
}

impl Scheduler {
    pub(super) fn change_settings(&mut self, settings: &[Setting]) {
        let mut policy = Policy::clone(&self.policy);
        settings.iter().for_each(|setting| setting.apply(&mut policy));
        self.configure(self.now, Arc::new(policy));
    }

    pub(super) fn settings_to_try(&self, job: JobId) -> Vec<Vec<Setting>> {
        let off = |lent: Guarantee| matches!(lent.recourse, Recourse::Off | Recourse::ObserveOnly);
        let preemption = self.guarantee(job).is_some_and(off).then(|| vec![Setting::Preemption]);
        let reserved = self.reasons(job).iter().any(|reason| reason.code() == Code::Reserved);
        let backfill = (reserved && !self.policy.backfill.enabled).then(|| vec![Setting::Backfill]);
        [self.raised_limits(job), backfill, preemption].into_iter().flatten().collect()
    }

    fn raised_limits(&self, job: JobId) -> Option<Vec<Setting>> {
        let (slot, _, seat) = self.charged(job)?;
        let path: Vec<_> = self.limited(self.jobs[slot].member).collect();
        let (mut lifted, mut reasons) = (Vec::new(), self.reasons(job));
        let at_start = (0..MOST_LIFTS).find_map(|_| {
            let binds = |id: &AccountId| {
                reasons.iter().any(|reason| reason.level() == Some(self.accounts[*id].level))
            };
            let more: Vec<_> =
                path.iter().copied().filter(|id| binds(id) && !lifted.contains(id)).collect();
            more.first()?;
            lifted.extend(more);
            let mut trial = self.fork();
            trial.change_settings(
                &lifted.iter().flat_map(|&id| self.lifted(id)).collect::<Vec<_>>(),
            );
            if trial.starts(job) {
                return Some(trial);
            }
            reasons = trial.reasons(job);
            None
        })?;
        // From the top, since a max is a part of the one above.
        let (mut raised, mut settings) = (self.fork(), Vec::new());
        let Demand { request, leader, .. } = self.demand_of(seat.class);
        for &id in path.iter().rev().filter(|id| lifted.contains(id)) {
            let (account, had) = (&at_start.accounts[id], at_start.accounts[id].committed());
            let resources = Resources::from_fn(|at| if request[at] > 0 { had[at] } else { 0 });
            let more = raised.enough(id, &resources, account.used.jobs + account.claimed.jobs);
            if Some(&id) != path.iter().find(|id| lifted.contains(id)) {
                raised.change_settings(&more);
            }
            settings.extend(more);
        }
        if *leader {
            raised.change_settings(&settings);
            settings.extend(raised.enough_for_leaders(&at_start, &path, request));
        }
        (!settings.is_empty()).then_some(settings)
    }

    /// The least share that lets the leaders on this path have what they have `at_start`.
    fn enough_for_leaders(
        &self,
        at_start: &Self,
        path: &[AccountId],
        request: &Resources,
    ) -> Vec<Setting> {
        let needed = |&id: &AccountId| {
            let had =
                at_start.leaders.get(&self.accounts[id].level).filter(|&had| had != request)?;
            let asked = Resources::from_fn(|at| if request[at] > 0 { had[at] } else { 0 });
            Some(multiple(&asked, &self.leaders_whole(id)?).min(Ppm::ONE))
        };
        let old = self.queues[self.accounts[path[0]].level.queue].policy.leader_share;
        let share = path.iter().filter_map(needed).max().filter(|&share| share > old);
        self.settings_of(path[0], [share.map(QueueSetting::LeaderShare)])
    }

    /// A queue that has left the configuration has no settings.
    fn settings_of(
        &self,
        id: AccountId,
        values: impl IntoIterator<Item = Option<QueueSetting>>,
    ) -> Vec<Setting> {
        let queue = &self.queues[self.accounts[id].level.queue];
        let (path, template) = match queue.origin {
            Origin::Configured => (queue.policy.path.as_str(), false),
            Origin::OnDemand { .. } => (queue.policy.parent_path().unwrap_or_default(), true),
            Origin::Draining => return Vec::new(),
        };
        values
            .into_iter()
            .flatten()
            .map(|to| Setting::Queue { path: path.into(), template, to })
            .collect()
    }

    /// Each limit stays in place with no effect, since removing one would touch every job below it.
    fn lifted(&self, id: AccountId) -> Vec<Setting> {
        use QueueSetting::*;
        let Level { queue, user } = self.accounts[id].level;
        let (policy, many) = (&self.queues[queue].policy, u32::MAX - 1);
        let values = match user {
            None => [
                (policy.max != crate::Max::Percent(Ppm::ONE))
                    .then(|| Max(crate::Max::Amounts(Amounts::new()))),
                policy.max_running_jobs.map(|_| MaxRunningJobs(many)),
                None,
            ],
            Some(_) => {
                let vast = policy.user_limit.iter().map(|(name, _)| (name.clone(), MAX_AMOUNT));
                [
                    policy.user_limit_factor.map(|_| UserLimitFactor(Ppm(1 << 40))),
                    policy.max_running_jobs_per_user.map(|_| MaxRunningJobsPerUser(many)),
                    Some(UserLimit(vast.collect())),
                ]
            }
        };
        let leaders = self.limit(id).largest.leader && self.queues[queue].leaf;
        self.settings_of(id, values.into_iter().chain([leaders.then_some(LeaderShare(Ppm::ONE))]))
    }

    /// The least change that lets the account have this much.
    fn enough(&self, id: AccountId, resources: &Resources, jobs: u32) -> Vec<Setting> {
        let Level { queue, user } = self.accounts[id].level;
        let (queue, limit) = (&self.queues[queue], &self.limit(id).max);
        let (policy, more_jobs) = (&queue.policy, (jobs > limit.jobs).then_some(jobs));
        let short = !resources.fits_in(&limit.resources);
        let at_least = |amounts: &Amounts, least: &Resources| -> Amounts {
            let least = |name: &Name| self.names().find_resource(name).map_or(0, |at| least[at]);
            amounts.iter().map(|(name, amount)| (name.clone(), least(name).max(*amount))).collect()
        };
        if user.is_none() {
            let max = short.then(|| match &policy.max {
                Max::Amounts(amounts) => Max::Amounts(at_least(amounts, resources)),
                Max::Percent(_) => {
                    let above = queue.parent.map_or(&self.total, |parent| &self.queues[parent].max);
                    Max::Percent(multiple(resources, above).min(Ppm::ONE))
                }
            });
            return self.settings_of(
                id,
                [max.map(QueueSetting::Max), more_jobs.map(QueueSetting::MaxRunningJobs)],
            );
        }
        let weight = u128::from(self.accounts[id].weight.0);
        let unweighted = Resources::from_fn(|at| {
            (u128::from(resources[at]) * u128::from(Ppm::ONE.0))
                .div_ceil(weight)
                .min(MAX_AMOUNT.into()) as u64
        });
        let factor = Some(multiple(&unweighted, &queue.capacity))
            .filter(|&factor| short && policy.user_limit_factor.is_some_and(|old| old < factor));
        let cap = Some(at_least(&policy.user_limit, &unweighted))
            .filter(|cap| short && *cap != policy.user_limit);
        let values = [
            factor.map(QueueSetting::UserLimitFactor),
            cap.map(QueueSetting::UserLimit),
            more_jobs.map(QueueSetting::MaxRunningJobsPerUser),
        ];
        self.settings_of(id, values)
    }
}

/// The least multiple of `whole`, in hundredths, that holds `part`.
fn multiple(part: &Resources, whole: &Resources) -> Ppm {
    let hundredths = |(at, amount)| (u128::from(amount) * 100).div_ceil(whole[at].max(1).into());
    let most = part.present().map(hundredths).max().unwrap_or(0);
    Ppm(most.min(1 << 30) as u64 * HUNDREDTH)
}
