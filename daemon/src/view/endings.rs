//! Why a task or a job ended as it did.

use super::controls::signal_name;
use super::words::counted;
use allot_formats::units::Elapsed;
use allot_scheduler::*;
use std::fmt::{Display, from_fn};

pub fn exit(exit: &Exit) -> impl Display {
    from_fn(move |f| match exit {
        Exit::Code(code) => write!(f, "exit status {code}"),
        Exit::Signal(signal) => write!(f, "ended by {}", signal_name(*signal)),
        Exit::OutOfMemory => f.write_str("out of memory: it used more than it asked for"),
        Exit::CannotStart(cause) | Exit::Refused(cause) => write!(f, "could not start: {cause}"),
        Exit::StatusLost => f.write_str("exit status lost"),
        Exit::MachineDown => f.write_str("the machine went down"),
    })
}

pub fn cancellation(cause: &Cancellation) -> impl Display {
    from_fn(move |f| match cause {
        Cancellation::By(user) => write!(f, "cancelled by {user}"),
        Cancellation::Dependency(job) => write!(f, "its dependency, job {job}, did not succeed"),
        Cancellation::Gang => f.write_str("too few of its tasks are left to make up its gang"),
    })
}

/// Why a job did not succeed.
pub fn cause(status: &JobStatus) -> Option<String> {
    let mishaps = status.mishaps.as_deref()?;
    let broken = mishaps.cancelled == Some(Cancellation::Gang)
        && mishaps.failure.as_ref().is_some_and(|(.., fate)| *fate != Fate::Cancelled);
    if let Some(cause) = mishaps.cancelled.as_ref().filter(|_| !broken) {
        return Some(cancellation(cause).to_string());
    }
    let Some((task, exit, fate)) = &mishaps.failure else {
        let killed = TaskCounts::sum(&status.counts).killed;
        return (killed > 0)
            .then(|| format!("{} cancelled before starting", counted(killed, "task")));
    };
    let group = status.spec.groups.get(usize::from(task.group))?;
    let what = ending(group, *fate, Some(exit));
    let alone = status.spec.groups.len() == 1 && group.indexes.count() == 1;
    let sequel = if broken { ", which ended its gang" } else { "" };
    Some(if alone { what } else { format!("{} {}: {what}{sequel}", group.kind, task.index) })
}

/// Why a task of this group did not succeed.
pub fn ending(group: &Group, fate: Fate, how: Option<&Exit>) -> String {
    match (fate, group.time_limit, how) {
        (_, _, None) => "dropped before it could start".into(),
        (Fate::TimedOut, Some(limit), _) => format!("reached its time limit of {}", Elapsed(limit)),
        (Fate::Evicted, _, Some(Exit::MachineDown)) => {
            "the machine went down, and it may not be queued again".into()
        }
        (Fate::Evicted, ..) => "preempted, and it may not be queued again".into(),
        (Fate::Cancelled, _, Some(how)) => format!("cancelled, {}", exit(how)),
        (_, _, Some(how)) => exit(how).to_string(),
    }
}
