//! Who gains and who loses between two runs of the same jobs.

use super::subject::Run;
use crate::view::report::ReportView;
use crate::view::state_name;
use allot_scheduler::{JobId, Name, Scheduler, Time};
use allot_simulator::{Brief, Outcome};
use serde::Serialize;

/// So many are named in each direction.
const NAMED_JOBS: usize = 10;

#[derive(Serialize)]
pub struct Comparison {
    pub config: Option<String>,
    pub report: ReportView,
    /// How many jobs are done earlier, later and no differently under that configuration.
    pub earlier: u64,
    pub later: u64,
    pub unchanged: u64,
    /// Those that gain most and those that lose most, each with the greatest change first.
    pub gain_most: Vec<Affected>,
    pub lose_most: Vec<Affected>,
}

#[derive(Serialize)]
pub struct Affected {
    pub name: Name,
    pub user: Name,
    /// How much later it finishes, or else starts. Null if only one of the runs gets that far.
    pub change_seconds: Option<f64>,
    pub before: Standing,
    pub after: Standing,
}

/// A job in one run.
#[derive(Serialize)]
pub struct Standing {
    pub id: Option<JobId>,
    pub queue: Name,
    pub state: &'static str,
    /// From its submission to its first start, and to its end.
    pub wait_seconds: Option<f64>,
    pub turnaround_seconds: Option<f64>,
}

impl Standing {
    fn new(outcome: &Outcome, scheduler: &Scheduler) -> Self {
        match outcome {
            Outcome::Accepted(status) => {
                let after = |time: Time| (time - status.submitted) as f64 / 1000.0;
                Self {
                    id: Some(status.id),
                    queue: scheduler.names().queue(status.spec.queue).into(),
                    state: state_name(status.state),
                    wait_seconds: status.started.map(after),
                    turnaround_seconds: status.finished.map(after),
                }
            }
            Outcome::Rejected(rejection) => Self {
                id: None,
                queue: rejection.submission.queue.clone().unwrap_or_default(),
                state: "rejected",
                wait_seconds: None,
                turnaround_seconds: None,
            },
        }
    }
}

/// How much worse off a job is in the second run. Less than zero is better off.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Loss {
    /// In how far it gets at all, which outweighs any delay.
    stages: i8,
    millis: i64,
}

/// How far a job has come, and when it came there.
fn stage(job: Option<Brief>) -> (i8, [Option<Time>; 2]) {
    let Some(job) = job else { return (0, [None; 2]) };
    // One that was cancelled before it started has finished, but got nowhere.
    let times = [job.started.and(job.finished), job.started];
    (1 + times.iter().flatten().count() as i8, times)
}

fn loss(before: Option<Brief>, after: Option<Brief>) -> Loss {
    let ((reached, old), (reaches, new)) = (stage(before), stage(after));
    let delay = |(old, new): (Option<Time>, Option<Time>)| Some(new? as i64 - old? as i64);
    let millis = old.into_iter().zip(new).filter_map(delay).find(|&delay| delay != 0);
    Loss { stages: reached - reaches, millis: millis.unwrap_or(0) }
}

impl Comparison {
    pub fn new(first: &Run, second: Run) -> Self {
        let (old, new) = (&first.simulation, &second.simulation);
        let pairs = old.jobs.briefs().zip(new.jobs.briefs()).enumerate();
        let mut losses: Vec<_> = pairs.map(|(at, (old, new))| (loss(old, new), at)).collect();
        losses.retain(|&(loss, _)| loss != Loss::default());
        losses.sort_unstable();
        let (gains, losses) = losses.split_at(losses.partition_point(|it| it.0 < Loss::default()));
        let affected = |&(loss, at): &(Loss, usize)| {
            let (before, after) = (old.jobs.get(at)?, new.jobs.get(at)?);
            let (name, user) = match &before {
                Outcome::Accepted(status) => (&status.spec.name, &status.spec.user),
                Outcome::Rejected(it) => (&it.submission.name, &it.submission.who.user),
            };
            Some(Affected {
                name: name.clone(),
                user: user.clone(),
                change_seconds: (loss.stages == 0).then_some(loss.millis as f64 / 1000.0),
                before: Standing::new(&before, &old.scheduler),
                after: Standing::new(&after, &new.scheduler),
            })
        };
        Self {
            earlier: gains.len() as u64,
            later: losses.len() as u64,
            unchanged: (old.jobs.len() - gains.len() - losses.len()) as u64,
            gain_most: gains.iter().take(NAMED_JOBS).filter_map(affected).collect(),
            lose_most: losses.iter().rev().take(NAMED_JOBS).filter_map(affected).collect(),
            config: second.name,
            report: second.report,
        }
    }
}
