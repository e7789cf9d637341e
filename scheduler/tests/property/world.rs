//! One random run.

use crate::answers;
use crate::dice::{Dice, Feature};
use crate::inputs::NODES;
use crate::ledger::{Ledger, Running};
use crate::{controls, guarantees, limits, teams};
use allot_scheduler::*;
use serde::{Serialize, de::DeserializeOwned};
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

/// Far more inputs than a run's tasks need in order to end.
const ENDLESS: usize = 5_000;

static IS_TRACED: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("ALLOT_PROPERTY_TRACE").is_some());

fn stored<T: Serialize + DeserializeOwned>(value: &T) -> T {
    postcard::from_bytes(&postcard::to_stdvec(value).unwrap()).unwrap()
}

/// A scheduler with all that watches it.
#[derive(Clone, Default)]
struct Watched {
    scheduler: Scheduler,
    /// Only in a run that is cross-examined.
    replay: Option<Replay>,
    ledger: Ledger,
    opened_jobs: BTreeSet<JobId>,
}

impl Watched {
    /// Ends an input, and checks all that must hold after one.
    fn settle(&mut self) -> Vec<(Time, Event)> {
        while self.scheduler.next_placement().is_some() {}
        let events: Vec<_> = self.scheduler.drain_events().collect();
        if *IS_TRACED {
            events.iter().for_each(|(time, event)| eprintln!("{time} {event:?}"));
            eprintln!("--");
        }
        let Self { scheduler, replay, ledger, opened_jobs } = self;
        scheduler.audit().unwrap();
        ledger.enter(scheduler, &events);
        teams::check(scheduler, ledger, &events);
        teams::check_no_deadlock(scheduler, ledger);
        for (time, event) in &events {
            replay.iter_mut().for_each(|replay| replay.apply(*time, &stored(event)).unwrap());
            match event {
                Event::TaskStarted(start) => {
                    controls::check_start(scheduler, start);
                    limits::check_start(
                        scheduler,
                        ledger,
                        start,
                        opened_jobs.insert(start.task.job),
                    );
                }
                Event::TaskStopping {
                    task, owner, cause: StopCause::Preempted(reclaim), ..
                } => {
                    assert!(
                        !scheduler.spec(task.job).unwrap().terms().no_borrow,
                        "{task:?} is preempted"
                    );
                    limits::check_preemption(scheduler, ledger, owner.queue, reclaim);
                }
                _ => {}
            }
        }
        if self.replay.is_some() {
            let replayed = self.replayed().checkpoint();
            assert_eq!(replayed, self.scheduler.checkpoint(), "the replay differs");
        }
        events
    }

    fn replayed(&self) -> Scheduler {
        let mut replayed = self.replay.clone().unwrap().finish();
        replayed.advance(self.scheduler.now());
        replayed
    }

    /// Carries on from a checkpoint or from the events, as after a restart.
    fn restart(&mut self, from_checkpoint: bool) {
        let checkpoint = self.scheduler.checkpoint();
        if from_checkpoint {
            self.replay = Some(Replay::from_checkpoint(stored(&checkpoint)).unwrap());
        }
        let restarted = self.replayed();
        assert_eq!(restarted.checkpoint(), checkpoint, "the restored state differs");
        assert_eq!(restarted.queues(), self.scheduler.queues());
        assert_eq!(restarted.nodes(), self.scheduler.nodes());
        for job in restarted.job_ids() {
            let codes =
                |of: &Scheduler| of.reasons(job).iter().map(Reason::code).collect::<Vec<_>>();
            assert_eq!(codes(&restarted), codes(&self.scheduler), "the reasons of job {job}");
        }
        self.scheduler = restarted;
        self.settle();
    }

    fn describe(&self, job: JobId) -> String {
        let Self { scheduler, ledger, .. } = self;
        let mut lines = vec![
            format!("{:?}", scheduler.spec(job)),
            format!("{:?} {:?}", scheduler.reasons(job), scheduler.guarantee(job)),
        ];
        lines.extend(scheduler.queues().iter().map(
            |QueueStatus { id, parent, capacity, usage, .. }| {
                format!(
                    "{id:?} under {parent:?} of {capacity:?} has {:?} and {:?}",
                    usage.used, usage.reserved
                )
            },
        ));
        lines.extend(scheduler.nodes().iter().map(|node| format!("{node:?}")));
        lines.extend(ledger.running.values().map(|Running { start, .. }| {
            format!(
                "job {} in {:?} has {:?} on {:?}",
                start.task.job, start.owner.queue, start.request, start.node
            )
        }));
        lines.join("\n")
    }

    /// Lets time pass with no input but deadlines and the end of each grace.
    fn check_preemption_settles(mut self) {
        let Preemption { interval, grace, .. } = self.scheduler.policy().preemption;
        let jobs = self.scheduler.job_ids().into_iter();
        let grace = jobs.filter_map(|job| self.scheduler.grace(job)).fold(grace, Millis::max);
        let mut owed_since = None;
        for _ in 0..ENDLESS {
            let next_kill = self.ledger.running.values().filter_map(|task| task.killed_at).min();
            if next_kill.is_none() {
                let owed = guarantees::owed_job(&self.scheduler, &self.ledger);
                owed_since = owed.map(|job| owed_since.unwrap_or((job, self.scheduler.now())));
            }
            let next = next_kill.into_iter().chain(self.scheduler.next_deadline()).min();
            if let Some((job, since)) = owed_since {
                let in_time = next.is_some_and(|next| next <= since + interval + grace);
                assert!(in_time, "job {job} is owed room\n{}", self.describe(job));
            }
            let Some(now) = next else { return };
            for (&id, task) in &self.ledger.running {
                if task.killed_at.is_some_and(|time| time <= now) {
                    self.scheduler.task_ended(now, id, Exit::Signal(9));
                }
            }
            self.scheduler.tick(now);
            let answers = |(_, event): &(Time, Event)| match event {
                Event::TaskStarted(start) => !start.borrowed,
                Event::TaskStopping { cause, .. } => matches!(cause, StopCause::TimeLimit(_)),
                Event::QueueRemoved { .. }
                | Event::DrainBegan { .. }
                | Event::DrainNeared { .. } => true,
                _ => false,
            };
            if self.settle().iter().any(answers) {
                owed_since = None;
            }
        }
        panic!("preemption does not settle");
    }
}

pub struct World {
    dice: Dice,
    watched: Watched,
    now: Time,
    /// Past this many live jobs, none is submitted.
    crowd: usize,
}

impl World {
    /// Every invariant is checked after each step. A run that is cross-examined also compares each
    /// state with its replay, restarts, tries remedies and lets preemption settle, which is slow.
    pub fn new(seed: u64, is_cross_examined: bool) -> Self {
        let mut dice = Dice::new(seed);
        // A check costs in proportion to the jobs, so a long campaign is mostly of small runs.
        let crowd = match is_cross_examined || dice.one_in(30) {
            true if dice.at_times(Feature::ManyShapes, 4) => 120,
            true => dice.pick(&[6, 12, 25]),
            false => dice.pick(&[3, 4, 6]),
        };
        let replay = is_cross_examined.then(Replay::default);
        let watched = Watched { replay, ..Watched::default() };
        let mut world = Self { dice, watched, now: 0, crowd };
        let Self { dice, watched, .. } = &mut world;
        watched.scheduler.configure(0, Arc::new(dice.policy()));
        let count = dice.pick(&[1, 1, 2, 4]);
        let nodes = NODES[..count].iter().map(|name| dice.node(name)).collect();
        watched.scheduler.update_nodes(0, nodes, &[]).unwrap();
        (0..crowd.saturating_sub(25)).for_each(|_| world.submit());
        world.watched.settle();
        world
    }

    pub fn step(&mut self) {
        self.now += self.dice.pick(&[0, 0, 1, 300, 1_000, 1_000, 4_000]);
        if self.dice.one_in(200) {
            self.now += 300_000;
            if self.dice.one_in(2) {
                self.watched.scheduler.clock_stepped(self.now, 300_000);
            }
        }
        self.input();
        while self.dice.one_in(3) {
            self.input();
        }
        self.watched.scheduler.advance(self.now);
        self.watched.settle();
        if self.watched.replay.is_none() {
            return;
        }
        self.ask_everything();
        if self.dice.one_in(20) {
            self.watched.restart(self.dice.one_in(2));
        }
        if self.dice.at_times(Feature::Preemption, 30) {
            self.watched.clone().check_preemption_settles();
        }
    }

    fn input(&mut self) {
        let Self { dice, watched: Watched { scheduler, ledger, .. }, now, .. } = self;
        let job = dice.any(scheduler.job_ids()).unwrap_or(JobId(0));
        match dice.between(0..=47) {
            0 if dice.uses(Feature::Reloads) => scheduler.configure(*now, Arc::new(dice.policy())),
            1 | 2 if dice.uses(Feature::Reloads) => {
                scheduler.configure(*now, Arc::new(dice.edited(scheduler.policy())));
            }
            3 | 4 if dice.uses(Feature::NodeChanges) => {
                let name = dice.pick(&NODES);
                match dice.one_in(3) {
                    true => scheduler.update_nodes(*now, vec![], &[name.into()]).unwrap(),
                    false => scheduler.update_nodes(*now, vec![dice.node(name)], &[]).unwrap(),
                }
            }
            5 | 6 => drop(scheduler.cancel(*now, job, "u1")),
            7 | 8 => drop(scheduler.set_priority(*now, job, dice.priority(), "u1")),
            9..=14 => scheduler.tick(*now),
            15..=18 => {
                let stopping = ledger.running.iter().filter(|(_, task)| task.killed_at.is_some());
                for (&task, _) in stopping.take(dice.pick(&[1, usize::MAX])) {
                    scheduler.task_ended(*now, task, dice.exit());
                }
            }
            19..=28 => {
                if let Some(&task) = dice.any(ledger.running.keys()) {
                    scheduler.task_ended(*now, task, dice.exit());
                }
            }
            29..=33 if dice.uses(Feature::Controls) => dice.control(scheduler, *now, job),
            34 | 35 if dice.uses(Feature::Drains) => dice.maintain(scheduler, ledger, *now),
            36..=38 if dice.uses(Feature::Growth) => dice.grow(scheduler, ledger, *now, job),
            _ => self.submit(),
        }
    }

    fn submit(&mut self) {
        let Watched { scheduler, ledger, .. } = &mut self.watched;
        if scheduler.live_jobs() < self.crowd {
            let submission = self.dice.submission(scheduler);
            let vetted = scheduler.vet(&submission);
            let answer =
                scheduler.submit(self.now, submission, |job| ledger.succeeded.get(&job).copied());
            let accepted = matches!(answer, Ok(_) | Err(Refusal::UnknownJob { .. }));
            assert!(accepted || vetted.is_err(), "vetting missed {answer:?}");
        }
    }

    fn ask_everything(&mut self) {
        let scheduler = &self.watched.scheduler;
        let Some(job) = self.dice.any(scheduler.job_ids()) else { return };
        let status = scheduler.job(job).unwrap();
        for (group, counts) in (0..).zip(&status.counts) {
            let indexes = status.indexes_that(group, |_| true);
            assert_eq!(indexes.count(), u64::from(counts.failed + counts.killed));
            for index in (0..).map_while(|position| indexes.nth(position)) {
                assert_eq!(
                    scheduler.task_state(job, Task { group, index }),
                    Some(TaskState::Unsuccessful)
                );
            }
        }
        let guarantee = scheduler.guarantee(job);
        assert!(guarantee.is_none_or(|guarantee| !guarantee.borrowers.is_empty()));
        let reservation = scheduler.reservation_of(job);
        assert!(
            reservation.is_none_or(|reservation| reservation.held.fits_in(&reservation.request))
        );
        answers::check_reasons(scheduler, &self.watched.ledger, job);
        answers::check_remedies(scheduler, job);
        if job.0.is_multiple_of(2) {
            let [live, past] =
                [scheduler, &self.watched.replayed()].map(|state| answers::everything(state, job));
            live.iter().zip(past).for_each(|(live, past)| assert_eq!(*live, past, "job {job}"));
        }
    }

    /// Ends every job, after which nothing may be left on the books.
    pub fn wind_up(self) {
        let Self { mut watched, now, .. } = self;
        for job in watched.scheduler.job_ids() {
            watched.scheduler.cancel(now, job, "u1");
        }
        for &task in watched.ledger.running.keys() {
            watched.scheduler.task_ended(now, task, Exit::Signal(15));
        }
        watched.settle();
        while let Some(deadline) = watched.scheduler.next_deadline() {
            watched.scheduler.tick(deadline);
            watched.settle();
        }
        let scheduler = watched.scheduler;
        assert_eq!(scheduler.live_jobs(), 0);
        assert_eq!(scheduler.queues().len(), scheduler.policy().queues.len());
        for queue in scheduler.queues() {
            assert_eq!((queue.usage, queue.users), (Usage::default(), vec![]));
        }
        assert!(scheduler.nodes().iter().all(|node| node.used.is_zero() && node.held.is_none()));
    }
}
