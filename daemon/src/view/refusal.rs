use super::Words;
use super::reason::labels;
use super::words::{counted, listed};
use allot_formats::units::{Elapsed, did_you_mean};
use allot_scheduler::{Ceiling, MAX_GANG, MAX_GROUPS, MAX_TASKS, Malformed, Name, Refusal};
use std::fmt::{self, Display, Formatter, from_fn};

/// The path whose whole or whose last part is nearest to what was typed.
fn nearest_queue<'a>(name: &str, paths: &'a [Name]) -> Option<&'a str> {
    let short = |path: &'a Name| path.strip_prefix("root.").unwrap_or(path);
    let spellings =
        |path: &'a Name| [path.as_str(), short(path), path.rsplit('.').next().unwrap_or_default()];
    let nearest = did_you_mean(name, paths.iter().flat_map(spellings))?;
    paths.iter().find(|path| spellings(path).contains(&nearest)).map(short)
}

fn choices(f: &mut Formatter, usable: &[Name]) -> fmt::Result {
    if usable.is_empty() {
        f.write_str("; no queue is open to you")
    } else {
        write!(f, "; you may use {}", listed(usable))
    }
}

impl<'a> Words<'a> {
    pub fn refusal(self, refusal: &'a Refusal) -> impl Display {
        from_fn(move |f| {
            match refusal {
            Refusal::UnknownQueue { name, usable } => {
                write!(f, "there is no queue {name:?}")?;
                match nearest_queue(name, usable) {
                    Some(nearest) => write!(f, "; did you mean {nearest}?"),
                    None => choices(f, usable),
                }
            }
            Refusal::AmbiguousQueue { name, matches } => {
                write!(f, "{name:?} is ambiguous: it could be {}", listed(matches))
            }
            Refusal::NotALeaf { queue, leaves } if leaves.is_empty() => write!(
                f,
                "{queue} holds only other queues; name one below it, such as {queue}.NAME"
            ),
            Refusal::NotALeaf { queue, leaves } => {
                write!(f, "{queue} holds only other queues; choose one of {}", listed(leaves))
            }
            Refusal::NoQueue { usable } => {
                f.write_str("choose a queue with -q").and_then(|()| choices(f, usable))
            }
            Refusal::Stopped { queue } => {
                write!(f, "queue {queue} is stopped or draining, and takes no new jobs")
            }
            Refusal::NotAllowed { queue, user, usable } => {
                write!(f, "{user} may not submit to {queue}").and_then(|()| choices(f, usable))
            }
            Refusal::TooManyPending { queue, user: Some(user), limit } => {
                write!(
                    f,
                    "{user} has {} in {queue}, which is its max_pending_jobs_per_user",
                    counted(*limit, "pending job")
                )
            }
            Refusal::TooManyPending { queue, limit, .. } => write!(
                f,
                "{queue} has {}, which is its max_pending_jobs",
                counted(*limit, "pending job")
            ),
            Refusal::UnknownResource { name, known } => match did_you_mean(name, known) {
                Some(nearest) => {
                    write!(f, "there is no resource {name:?}; did you mean {nearest}?")
                }
                None => write!(f, "there is no resource {name:?}; there are {}", listed(known)),
            },
            Refusal::UnknownJob { job } => {
                write!(f, "it comes after job {job}, and there is no such job")
            }
            Refusal::GangTooLarge { tasks, fit } => write!(f, "it can never run: its gang of {tasks} starts together, and there is room for only {fit} even when nothing else runs"),
 Refusal::Malformed(Malformed::Gang { minimum, most }) if minimum > most => write!(f, "its gang needs {minimum} tasks at once, and it may run only {most}"),
 Refusal::Malformed(Malformed::Gang { .. }) => write!(f, "a gang has from 1 to {MAX_GANG} tasks"),
 Refusal::TooLarge { tasks, ceiling, resource, asked, limit } => {
                write!(
                    f,
                    "it can never run: {} asks {}, and ",
 if *tasks > 1 { format!("its gang of {tasks}") } else { "a task".into() },
                    self.amount(*resource, *asked)
                )?;
                match ceiling {
                    Ceiling::LargestNode => f.write_str("no node is that large: the largest has"),
                    Ceiling::QueueMax(queue) => write!(f, "the max of {queue} is"),
                    Ceiling::UserCap(queue) => {
                        write!(f, "a user's cap in {queue} (user_limit or user_limit_factor) is")
                    }
                    Ceiling::Capacity(queue) => write!(f, "it may not borrow: the capacity of {queue} is"), Ceiling::MaxTask(queue) => write!(f, "the max_task of {queue} is"),
                }?;
                write!(f, " {}", self.number(*resource, *limit))
            }
            Refusal::NoNode { selector } => write!(
                f,
                "it can never run: no node has the labels {}",
                selector.as_deref().map(|it| labels(&it.labels)).unwrap_or_default()
            ),
            Refusal::TooLong { queue, asked, limit } => write!(
                f,
                "its time limit is {}, and the max_time of {queue} is {}",
                Elapsed(*asked),
                Elapsed(*limit)
            ),
            Refusal::GraceTooLong { queue, asked, limit } => write!(f, "its grace is {}, and the max_grace of {queue} is {}", Elapsed(*asked), Elapsed(*limit)),
Refusal::UnknownTask { job, index } => write!(f, "job {job} has no task {index}"),
Refusal::Unchangeable(obstacle) => self.obstacle(obstacle).fmt(f),
Refusal::Malformed(Malformed::Warning) => f.write_str("its signal comes some time before its time limit, so it needs a time limit that is longer than that"),
Refusal::NoJobsAllowed { queue } => {
                write!(f, "it can never run: {queue} allows 0 running jobs")
            }
            Refusal::Malformed(Malformed::Groups) => {
                write!(f, "a job has from 1 to {MAX_GROUPS} groups")
            }
            Refusal::Malformed(Malformed::Tasks) => {
                write!(f, "a job has at most {MAX_TASKS} tasks")
            }
            Refusal::Malformed(Malformed::Indexes) => {
                f.write_str("an array needs at least one index, and its indexes must rise")
            }
            Refusal::Malformed(Malformed::GroupOrder) => {
                f.write_str("a group may come only after earlier groups")
            }
            Refusal::Malformed(Malformed::EmptyRequest) => {
                f.write_str("a task must ask for some resource")
            }
            Refusal::Malformed(Malformed::HugeRequest) => {
                f.write_str("it can never run: a task asks for more than any node can have") } }
        })
    }
}
