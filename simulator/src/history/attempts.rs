//! How long tasks ran, and what follows from that for a task that starts at another time.

use super::Instant;
use allot_scheduler::{Exit, Fate, JobId, Millis, TaskEnd, TaskId, Time};
use foldhash::HashMap;

#[derive(Clone)]
struct Attempt {
    task: TaskId,
    ran: Millis,
    ended: Instant,
    exit: Exit,
    whole: bool,
    /// From being told to stop to its end.
    lingered: Option<Millis>,
}

/// Whether neither preemption nor a cancellation cut it short.
pub(super) fn is_whole(end: &TaskEnd) -> bool {
    match end.fate {
        Fate::Cancelled => false,
        Fate::Preempted | Fate::Evicted => end.exit == Exit::MachineDown,
        _ => true,
    }
}

/// An attempt's end, unless it is stopped before.
pub(super) struct Plan {
    pub end: Option<(Instant, Exit)>,
    /// The history has no whole run of this task.
    pub guessed: bool,
}

#[derive(Default)]
pub(super) struct Attempts {
    /// Sorted by task, once all are there.
    all: Vec<Attempt>,
    /// Of each group: the time that its successful tasks took, and their number.
    successes: HashMap<(JobId, u16), (Millis, u64)>,
    /// Of each group: how long its last preempted task took to exit.
    lingers: HashMap<(JobId, u16), Millis>,
}

impl Attempts {
    pub fn push(&mut self, end: &TaskEnd, ended: Instant, stopped: Option<Time>) {
        let TaskEnd { task, ran, fate, .. } = *end;
        let lingered = stopped.map(|stopped| ended.time - stopped);
        let whole = is_whole(end);
        if fate == Fate::Succeeded {
            let (time, count) = self.successes.entry((task.job, task.group)).or_default();
            (*time, *count) = (time.saturating_add(ran), *count + 1);
        }
        if let (Fate::Preempted | Fate::Evicted, Some(lingered)) = (fate, lingered) {
            self.lingers.insert((task.job, task.group), lingered);
        }
        self.all.push(Attempt { task, ran, ended, exit: end.exit.clone(), whole, lingered });
    }

    pub fn sort(&mut self) {
        self.all.sort_unstable_by_key(|attempt| attempt.task);
    }

    /// All attempts at this task.
    fn of(&self, task: TaskId) -> &[Attempt] {
        let from = self.all.partition_point(|it| it.task < TaskId { attempt: 0, ..task });
        let last = TaskId { attempt: u32::MAX, ..task };
        let count = self.all[from..].iter().take_while(|it| it.task <= last).count();
        &self.all[from..][..count]
    }

    fn same(&self, task: TaskId) -> Option<&Attempt> {
        self.of(task).iter().find(|attempt| attempt.task == task)
    }

    /// An end that falls when it was recorded also takes its recorded turn.
    fn instant(&self, task: TaskId, time: Time) -> Instant {
        let recorded = self.same(task).map(|same| same.ended).filter(|ended| ended.time == time);
        recorded.unwrap_or(Instant::first_at(time))
    }

    /// `whole_runs` is how many of the task's attempts have run to their own end so far. `seen` is
    /// how long this attempt had been running when the recording ended, if it still was.
    pub fn plan(
        &self,
        task: TaskId,
        started: Time,
        whole_runs: usize,
        seen: Option<Millis>,
    ) -> Plan {
        let whole = || self.of(task).iter().filter(|attempt| attempt.whole);
        let known = whole().nth(whole_runs).or(whole().next_back().filter(|_| seen.is_none()));
        let like_its_group = || {
            let (time, count) = self.successes.get(&(task.job, task.group))?;
            Some((time / count, Exit::Code(0)))
        };
        // An attempt that was cut short shows that the task takes at least that long.
        let cut_short = self.same(task).filter(|same| !same.whole).map(|same| same.ran);
        let least = cut_short.or(seen).map_or(0, |ran| ran.saturating_add(1));
        let run = known.map(|known| (known.ran, known.exit.clone())).or_else(like_its_group);
        let end = |(ran, exit): (Millis, _)| {
            (self.instant(task, started.saturating_add(ran.max(least))), exit)
        };
        Plan { end: run.map(end), guessed: known.is_none() }
    }

    /// The end of an attempt that is told to stop at `now`, and is killed after `grace`.
    pub fn stop(&self, task: TaskId, now: Time, grace: Option<Millis>) -> (Instant, Exit) {
        const SIGTERM: i32 = 15;
        let same = self.same(task);
        // Just as it was recorded, where the daemon may have taken a moment longer than the grace.
        if let Some(same @ Attempt { lingered: Some(lingered), .. }) = same
            && now + lingered == same.ended.time
        {
            return (same.ended, same.exit.clone());
        }
        let of_group = grace.and(self.lingers.get(&(task.job, task.group)).copied());
        let lingers = same.and_then(|same| same.lingered).or(of_group).unwrap_or(0);
        let time = now.saturating_add(lingers.min(grace.unwrap_or(Millis::MAX)));
        (self.instant(task, time), Exit::Signal(SIGTERM))
    }

    /// The end of an attempt that had been told to stop before the recording began.
    pub fn recorded_end(&self, task: TaskId) -> Option<(Instant, Exit)> {
        self.same(task).map(|same| (same.ended, same.exit.clone()))
    }
}
