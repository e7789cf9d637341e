//! What `why` says must be true.

use crate::ledger::Ledger;
use allot_scheduler::*;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// The kinds of remedy that have been checked, so that the test can show that it checked each.
pub static REMEDIES_SEEN: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
pub const KINDS_OF_REMEDY: usize = 8;

/// Sets each reason's numbers beside the ledger's.
pub fn check_reasons(scheduler: &Scheduler, ledger: &Ledger, job: JobId) {
    let (spec, names) = (scheduler.spec(job).unwrap(), scheduler.names());
    let node = |id| scheduler.nodes().into_iter().find(|node| node.id == id).unwrap();
    let queue = |id| scheduler.queues().into_iter().find(|queue| queue.id == id).unwrap();
    let is_under = |leaf: QueueId, user: &str, level: Level| {
        let mut above = std::iter::successors(Some(leaf), |&id| queue(id).parent);
        above.any(|id| id == level.queue) && level.user.is_none_or(|id| names.user(id) == user)
    };
    let used_under = |level| {
        ledger.used_by(|start| is_under(start.owner.queue, names.user(start.owner.user), level))
    };
    let holds_room = |holder| {
        matches!(scheduler.reasons(holder)[..], [Reason::Reclaiming { .. }])
            || scheduler.reservation_of(holder).is_some()
    };
    let totals = TaskCounts::sum(&scheduler.job(job).unwrap().counts);
    for reason in scheduler.reasons(job) {
        let check = |holds: bool| assert!(holds, "job {job}: {reason:?} is untrue");
        check(reason.level().is_none_or(|level| is_under(spec.queue, &spec.user, level)));
        if let Some(short) = reason.shortfall() {
            let asks = |group: &Group| group.request[short.resource] == short.asked;
            check(spec.groups.iter().any(asks) || spec.terms().gang.is_some());
        }
        match reason {
            Reason::NoRoom { node: id, shortfall: short } => {
                let (at, node) = (short.resource, node(id));
                check(
                    short.used == ledger.used_by(|start| start.node == id)[at] + node.foreign[at],
                );
                check(short.limit == node.total.less(&node.withheld)[at]);
                check(scheduler.reservation_of(job).is_none_or(|held| held.node == id));
                check(short.asked > short.free());
            }
            Reason::TooLarge { node: id, shortfall: short } => {
                check(short.limit == node(id).total[short.resource] && short.asked > short.limit)
            }
            Reason::Limit { level, shortfall: short } => {
                check(
                    short.used == used_under(level)[short.resource] && short.asked > short.free(),
                );
                check(
                    level.user.is_some() || short.limit >= queue(level.queue).max[short.resource],
                );
            }
            Reason::NoBorrow { queue: id, shortfall: short } => {
                let (at, queue) = (short.resource, queue(id));
                check(short.used == queue.usage.used[at] + queue.usage.reserved[at]);
                check(short.limit == queue.capacity[at] && short.asked > short.free());
            }
            Reason::JobLimit { level, running, limit } => {
                let jobs = scheduler.job_ids().into_iter().map(|job| scheduler.job(job).unwrap());
                let started = jobs.filter(|job| ledger.open.contains(&job.id));
                let counted = started.filter(|job| is_under(job.spec.queue, &job.spec.user, level));
                check(running as usize == counted.count() && running >= limit);
                let set = ledger.policies.get(&level.queue).map(|policy| match level.user {
                    Some(_) => policy.max_running_jobs_per_user,
                    None => policy.max_running_jobs,
                });
                check(set.is_none_or(|set| set == Some(limit)));
            }
            Reason::Reserved { job: holder, held } => {
                check(holds_room(holder));
                if let Held::Headroom { level, shortfall: short } = held {
                    check(short.used == used_under(level)[short.resource]);
                }
                check(reason.shortfall().is_none_or(|short| short.asked <= short.free()));
            }
            Reason::Gang { tasks, fit, ref hindrance } => {
                check(
                    fit < tasks && tasks <= totals.pending.min(spec.terms().gang.unwrap().minimum),
                );
                check(!matches!(*hindrance, Hindrance::HeldFor(holder) if !holds_room(holder)));
            }
            Reason::GangShort { present, minimum } => {
                check(present == totals.unfinished() + totals.succeeded && present < minimum)
            }
            Reason::GangLeaving { tasks } => {
                let stopping = scheduler.running_tasks(job).into_iter().filter(|it| it.stopping);
                check(tasks > 0 && tasks as usize == stopping.count())
            }
            Reason::LeaderLimit { shortfall: short, .. } => {
                check(spec.groups.iter().any(|group| group.leader) && short.asked > short.free())
            }
            Reason::AfterJobs { ref jobs } => {
                check(!jobs.is_empty());
                check(
                    jobs.iter()
                        .all(|&job| spec.after.contains(&job) && scheduler.job(job).is_some()),
                );
            }
            Reason::ArrayLimit { running, limit } => {
                check(running >= limit && running as usize <= scheduler.running_tasks(job).len())
            }
            Reason::Drained { ref drain, .. } => check(scheduler.drains().any(|it| it == &**drain)),
            _ => {}
        }
    }
}

fn user_of(scheduler: &Scheduler, job: JobId) -> Identity {
    Identity { user: scheduler.spec(job).unwrap().user.clone(), groups: vec![] }
}

/// All that `why` can say of the job, its queue and the nodes.
pub fn everything(scheduler: &Scheduler, job: JobId) -> Vec<String> {
    let mut fork = scheduler.fork();
    fork.forget_searches();
    let reasons = fork.reasons(job);
    let holders: Vec<_> = reasons.iter().map(|reason| fork.holders(reason, 5)).collect();
    let nodes: Vec<_> = fork.nodes().iter().map(|node| fork.backlog_on(node.id)).collect();
    vec![
        format!("{reasons:?} {holders:?} {:?}", fork.job(job)),
        format!("{:?} {:?}", fork.ahead(job), fork.levels(job)),
        format!("{:?} {:?}", fork.reservation_of(job), fork.guarantee(job)),
        format!("{:?} {nodes:?}", fork.backlog(fork.spec(job).unwrap().queue)),
        format!("{:?}", fork.estimate(job)),
        format!("{:?}", fork.remedies(job, &user_of(&fork, job))),
    ]
}

/// Whether the job started, and all that happened.
fn settle(scheduler: &mut Scheduler, job: JobId) -> (bool, Vec<Event>) {
    let started: Vec<_> = std::iter::from_fn(|| scheduler.next_placement()).collect();
    scheduler.audit().unwrap();
    (started.iter().any(|task| task.job == job), scheduler.drain_events().map(|it| it.1).collect())
}

/// Follows each remedy on a copy, through the inputs that a user's commands become.
pub fn check_remedies(scheduler: &Scheduler, job: JobId) {
    let (user, now) = (user_of(scheduler, job), scheduler.now());
    for remedy in scheduler.remedies(job, &user) {
        let mut copy = scheduler.fork();
        let kind = match &remedy.change {
            Change::Update(update) => {
                copy.update(now, job, update, &user).unwrap();
                match update {
                    Update { queue: Some(_), .. } => "queue",
                    Update { time_limit: Some(_), .. } => "time limit",
                    Update { max_running: Some(_), .. } => "array limit",
                    _ => "request",
                }
            }
            Change::Release => copy.release(now, job, None, "u1").map(|()| "release").unwrap(),
            Change::Resume { node, gpu } => {
                copy.resume(now, *node, *gpu, "u1").then_some("resume").unwrap()
            }
            Change::Settings(settings) => {
                let mut policy = Policy::clone(copy.policy());
                settings.iter().for_each(|setting| setting.apply(&mut policy));
                copy.configure(now, Arc::new(policy));
                "settings"
            }
        };
        REMEDIES_SEEN.lock().unwrap().insert(kind);
        let (started, _) = settle(&mut copy, job);
        assert!(started || remedy.victims.is_some(), "{remedy:?} did not start job {job}");
        if !started && let Some(started) = after_a_round(copy, job) {
            assert!(started, "{remedy:?} did not start job {job}");
            REMEDIES_SEEN.lock().unwrap().insert("preempting");
        }
    }
}

/// Whether the job starts once its victims have ended. `None` if something else falls due first.
fn after_a_round(mut scheduler: Scheduler, job: JobId) -> Option<bool> {
    let now = scheduler.next_deadline().unwrap();
    scheduler.tick(now);
    let is_round = now.is_multiple_of(scheduler.policy().preemption.interval);
    (is_round && scheduler.drain_events().len() == 0 && scheduler.drains().count() == 0)
        .then_some(())?;
    let (started, events) = settle(&mut scheduler, job);
    for event in events {
        if let Event::TaskStopping { task, cause: StopCause::Preempted(reclaim), .. } = event
            && reclaim.for_job == job
        {
            scheduler.task_ended(now, task, Exit::Signal(15));
        }
    }
    Some(started || settle(&mut scheduler, job).0)
}
