//! Tells a broken GPU, which would swallow a whole queue, from broken programs.

use allot_scheduler::{Exit, JobId, TaskId};
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::{Duration, Instant};

/// Time for a framework to load and to fail on its first call to the GPU.
const AT_ONCE: Duration = Duration::from_secs(20);
/// A command that began earlier than this before another's failure may have been edited since.
const SAME_PROGRAM: Duration = Duration::from_secs(60);
const JOBS_NEEDED: usize = 3;
const REMEMBERED: usize = 64;

#[derive(Clone)]
struct Run {
    job: JobId,
    /// Equal for the same user's same command.
    work: u64,
    gpus: Vec<u32>,
    began: Instant,
}

#[derive(Default)]
pub struct Faults {
    running: HashMap<TaskId, Run>,
    /// By GPU: what has failed at once there since anything last ran well.
    strikes: BTreeMap<u32, VecDeque<Run>>,
    ran_well: VecDeque<Run>,
}

fn remember(runs: &mut VecDeque<Run>, run: Run) {
    runs.retain(|old| old.job != run.job);
    runs.truncate(REMEMBERED - 1);
    runs.push_front(run);
}

impl Faults {
    pub fn started(&mut self, task: TaskId, work: u64, gpus: &[u32], now: Instant) {
        if !gpus.is_empty() {
            self.running.insert(task, Run { job: task.job, work, gpus: gpus.into(), began: now });
        }
    }

    /// Its end will say nothing about its GPUs.
    pub fn stopped(&mut self, task: TaskId) {
        self.running.remove(&task);
    }

    pub fn ended(&mut self, task: TaskId, exit: &Exit, now: Instant) {
        let Some(run) = self.running.remove(&task) else { return };
        if *exit == Exit::Code(0) || now >= run.began + AT_ONCE {
            self.clear(run);
        } else if let (Exit::Code(_) | Exit::Signal(_), &[gpu]) = (exit, &run.gpus[..]) {
            remember(self.strikes.entry(gpu).or_default(), run);
        }
    }

    fn clear(&mut self, run: Run) {
        self.strikes.retain(|gpu, _| !run.gpus.contains(gpu));
        remember(&mut self.ran_well, run);
    }

    /// These are handed out last, so that what failed there gets to show how it fares elsewhere.
    pub fn suspects(&self) -> Vec<u32> {
        self.strikes.keys().copied().collect()
    }

    /// A GPU that is broken, once, with the jobs that show it.
    pub fn verdict(&mut self, now: Instant) -> Option<(u32, BTreeSet<JobId>)> {
        self.strikes.first_key_value()?;
        let settled = self.running.extract_if(|_, run| now >= run.began + AT_ONCE);
        settled.collect::<Vec<_>>().into_iter().for_each(|(_, run)| self.clear(run));
        let witnesses = |(&gpu, strikes): (&u32, &VecDeque<Run>)| {
            let telling = strikes.iter().filter(|strike| self.blames(gpu, strike));
            (gpu, telling.map(|strike| strike.job).collect::<BTreeSet<_>>())
        };
        let found = self.strikes.iter().map(witnesses).find(|it| it.1.len() >= JOBS_NEEDED)?;
        self.strikes.remove(&found.0);
        Some(found)
    }

    fn blames(&self, gpu: u32, strike: &Run) -> bool {
        let runs_elsewhere = self.ran_well.iter().any(|run| {
            let is_recent = run.job == strike.job || run.began + SAME_PROGRAM >= strike.began;
            run.work == strike.work && is_recent && !run.gpus.contains(&gpu)
        });
        let mut elsewhere = self.strikes.iter().filter(|it| *it.0 != gpu).flat_map(|it| it.1);
        runs_elsewhere && elsewhere.all(|other| other.work != strike.work)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each run is a job, its work, its GPU, its status and the second at which it runs.
    fn blamed(runs: &[(u64, u64, u32, i32, u64)]) -> Option<u32> {
        let (mut faults, zero) = (Faults::default(), Instant::now());
        runs.iter().find_map(|&(job, work, gpu, status, second)| {
            let task = TaskId { job: JobId(job), group: 0, index: 0, attempt: 1 };
            let now = zero + Duration::from_secs(second);
            faults.started(task, work, &[gpu], now);
            faults.ended(task, &Exit::Code(status), now);
            faults.verdict(now).map(|(gpu, _)| gpu)
        })
    }

    #[test]
    fn a_gpu_is_blamed_only_for_what_runs_elsewhere() {
        let fail = [1, 2, 3].map(|job| (job, 7, 0, 1, 100));
        let after = |first: &[_]| blamed(&[first, &fail].concat());
        assert_eq!(after(&[(9, 7, 1, 0, 90)]), Some(0));
        assert_eq!(after(&[]), None, "nothing ran elsewhere");
        assert_eq!(after(&[(9, 8, 1, 0, 90)]), None, "another command did");
        assert_eq!(after(&[(9, 7, 1, 0, 0)]), None, "an older version did");
        assert_eq!(after(&[(9, 7, 1, 0, 90), (8, 7, 2, 1, 90)]), None, "it also fails elsewhere");
        let one_job = [(9, 7, 1, 0, 90), fail[0], fail[0], fail[0]];
        let interrupted = [(9, 7, 1, 0, 90), fail[0], fail[1], (5, 5, 0, 0, 100), fail[2]];
        assert_eq!((blamed(&one_job), blamed(&interrupted)), (None, None));
    }
}
