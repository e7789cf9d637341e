//! Random gangs, leaders and growth, and what must hold because of them.

use crate::dice::{Dice, Feature};
use crate::ledger::Ledger;
use allot_scheduler::*;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

/// What has befallen gangs, so that the test can show that it checked each case.
pub static CASES_SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

impl Dice {
    pub fn gang(&mut self, groups: &[Group<Amounts>]) -> Option<Gang> {
        let tasks: u32 = groups.iter().map(Group::most_at_once).sum();
        self.at_times(Feature::Gangs, 2).then(|| Gang {
            minimum: self.pick(&[tasks, tasks, tasks.min(2), tasks.min(3), 4]),
            grows: self.at_times(Feature::Growth, 2),
        })
    }

    /// The inputs of a cluster that makes the tasks itself.
    pub fn grow(&mut self, scheduler: &mut Scheduler, ledger: &Ledger, now: Time, job: JobId) {
        let who = Identity { user: "u1".into(), groups: vec![] };
        match self.between(0..=7) {
            0 | 1 => {
                let group = self.pick(&[0, 1]);
                // A task that has moved gives its index to the next, so no job may be waiting for it.
                let moved = self.one_in(2) && !self.uses(Feature::Terms);
                scheduler.withdraw_task(now, job, group, moved, "u1")
            }
            2 | 3 => {
                let stopping = ledger.running.iter().filter(|(_, task)| task.killed_at.is_some());
                for (&task, _) in stopping.take(self.pick(&[1, usize::MAX])) {
                    scheduler.refuse_stop(now, task, "a budget forbids it");
                }
            }
            4 => scheduler.lift_shield(now, job),
            _ => {
                let mut tasks = Group { max_running: None, ..self.group(0) };
                tasks.indexes = Indexes::range(0, self.pick(&[1, 1, 2]));
                scheduler.add_tasks(now, job, &who, &tasks).ok();
            }
        }
    }
}

/// What the events of one input did to one job's tasks.
#[derive(Default)]
struct Moves {
    started: bool,
    preempted: Vec<TaskId>,
}

/// The ledger and the scheduler are as the events left them.
pub fn check(scheduler: &Scheduler, ledger: &Ledger, events: &[(Time, Event)]) {
    let mut moves: BTreeMap<JobId, Moves> = BTreeMap::new();

    for (_, event) in events {
        note_case(scheduler, event);
        match event {
            Event::TaskStarted(start) => {
                moves.entry(start.task.job).or_default().started = true;
                check_leader(scheduler, ledger, start);
            }
            Event::TaskStopping { task, cause: StopCause::Preempted(_), .. } => {
                moves.entry(task.job).or_default().preempted.push(*task)
            }
            _ => {}
        }
    }
    for (job, Moves { started, preempted }) in moves {
        let status = scheduler.job(job).unwrap();
        let (spec, running) = (&status.spec, scheduler.running_tasks(job));
        let is_leader = |task: &TaskId| spec.groups[usize::from(task.group)].leader;
        let gang = spec.terms().gang;
        if gang.is_some() && !preempted.is_empty() {
            assert!(running.iter().all(|task| task.stopping), "a part of job {job} is preempted");
        }
        if let Some(first) = preempted.iter().position(is_leader) {
            let older = running.iter().filter(|task| task.started < scheduler.now());
            assert!(older.into_iter().all(|task| task.stopping), "job {job} has lost its leader");
            assert!(gang.is_none() || preempted[first..].iter().all(is_leader), "it went early");
        }
        if let Some(gang) = gang.filter(|_| started && preempted.is_empty()) {
            check_gang_start(scheduler, &status, gang);
        }
    }
}

fn note_case(scheduler: &Scheduler, event: &Event) {
    let is_gang = |job| {
        scheduler
            .spec(job)
            .is_some_and(|spec| spec.terms().gang.is_some_and(|gang| gang.minimum > 1))
    };
    let case = match event {
        Event::TaskStarted(start) if is_gang(start.task.job) => format!("{:?}", start.via),
        Event::TaskStopping { task, cause: StopCause::Preempted(_), .. } if is_gang(task.job) => {
            "preempted".into()
        }
        Event::TaskStopping { cause: StopCause::Gang { .. }, .. } => "regrouped".into(),
        Event::JobCancelled { cause: Cancellation::Gang, .. } => "broken".into(),
        Event::Reserved { node, berths, .. } if berths.iter().any(|it| it.node != *node) => {
            "on several nodes".into()
        }
        _ => return,
    };
    CASES_SEEN.lock().unwrap().insert(case);
}

/// Fewer than the minimum run only where no more could have started.
fn check_gang_start(scheduler: &Scheduler, status: &JobStatus, gang: Gang) {
    let (job, totals) = (status.id, TaskCounts::sum(&status.counts));
    assert!(totals.unfinished() + totals.succeeded >= gang.minimum, "job {job} has too few tasks");
    let stopping = scheduler.running_tasks(job).iter().any(|task| task.stopping);
    assert!(!stopping, "job {job} started while its old members stop");
    let left_behind = |(group, counts): (&Group, &TaskCounts)| {
        counts.pending > 0
            && counts.running < group.most_at_once()
            && group.after.iter().all(|&at| status.counts[usize::from(at)].unfinished() == 0)
    };
    let partly = status.spec.groups.iter().zip(&status.counts).any(left_behind);
    assert!(totals.running >= gang.minimum || !partly, "a part of job {job} started");
}

fn check_leader(scheduler: &Scheduler, ledger: &Ledger, start: &TaskStart) {
    let spec = scheduler.spec(start.task.job).unwrap();
    let leads = |it: &TaskStart| {
        scheduler.spec(it.task.job).unwrap().groups[usize::from(it.task.group)].leader
    };
    let is_checked = |it: &TaskStart| {
        !matches!(it.via, Via::Reservation | Via::Preemption)
            && scheduler.spec(it.task.job).unwrap().terms().gang.is_none()
    };
    let Some(policy) = ledger.policies.get(&spec.queue).filter(|it| it.leader_share < Ppm::ONE)
    else {
        return;
    };
    if !leads(start) || !is_checked(start) {
        return;
    }
    // Those that started in the same instant may have come later, and need not have been checked.
    let counted = |it: &TaskStart| {
        let earlier = scheduler.started(it.task) < Some(scheduler.now());
        it.owner.queue == spec.queue && leads(it) && (earlier || it.task == start.task)
    };
    let used = ledger.used_by(counted);
    let queue = scheduler.queues().into_iter().find(|queue| queue.id == spec.queue).unwrap();
    let most = Resources::from_fn(|at| policy.leader_share.of(queue.capacity[at]));
    let within = crate::limits::within(&start.request, &used, &most);
    assert!(within || used == start.request, "{start:?} is past the share for leaders");
}

/// With nothing running, whatever is held is held for a job that could start. So none waits on it.
pub fn check_no_deadlock(scheduler: &Scheduler, ledger: &Ledger) {
    let taken = |node: &NodeStatus| !node.foreign.is_zero();
    if !ledger.running.is_empty() || scheduler.nodes().iter().any(taken) {
        return;
    }
    for job in scheduler.job_ids() {
        let is_blocked_itself = |holder| {
            let reasons = scheduler.reasons(holder);
            reasons.iter().any(|reason| !matches!(reason.code(), Code::Reserved | Code::NoRoom))
        };
        let holder = |job: &JobId| {
            scheduler.reasons(*job).iter().find_map(|reason| match *reason {
                Reason::Reserved { job, .. }
                | Reason::Gang { hindrance: Hindrance::HeldFor(job), .. } => Some(job),
                _ => None,
            })
        };
        let chain: Vec<_> = std::iter::successors(Some(job), holder).take(20).collect();
        let ends = chain.iter().any(|&job| is_blocked_itself(job));
        assert!(ends || chain.len() == 1, "jobs {chain:?} wait for each other");
    }
}
