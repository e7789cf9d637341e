//! Why a queue is under its capacity, and why a node is idle.

use super::notes;
use crate::view::words::counted;
use crate::view::{Moment, ReasonView, Words};
use allot_scheduler::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlaceWhy {
    /// The queue's path, or the node's name.
    pub name: Name,
    pub at: Moment,
    /// The whole answer, in sentences.
    pub notes: Vec<String>,
    /// The code that holds most tasks comes first.
    pub waiting: Vec<BacklogView>,
}

/// The jobs that wait on one code.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BacklogView {
    pub jobs: u64,
    pub tasks: u64,
    /// The oldest of them, whose reason this is.
    pub oldest: JobId,
    pub reason: ReasonView,
}

/// "2 of 8 cpu, 1 GiB of 16 GiB memory".
fn out_of(used: &Resources, whole: &Resources, words: Words) -> String {
    let shown = Resource::all().filter(|&at| used[at] > 0 || whole[at] > 0);
    let each = shown
        .map(|at| format!("{} of {}", words.number(at, used[at]), words.amount(at, whole[at])));
    Some(each.collect::<Vec<_>>().join(", "))
        .filter(|text| !text.is_empty())
        .unwrap_or("nothing".into())
}

impl PlaceWhy {
    fn new(name: &str, scheduler: &Scheduler, notes: Vec<String>) -> Self {
        let at = Moment::at(scheduler.now());
        Self { name: name.into(), at, notes, waiting: Vec::new() }
    }

    fn add(&mut self, backlog: &Backlog, reason: ReasonView, words: Words) {
        let &Backlog { jobs, tasks, oldest, .. } = backlog;
        let (code, job, message) = (reason.code.as_str(), words.job(oldest), &reason.message);
        let waits = format!(
            "{} wait{} on {code}",
            counted(tasks, "task"),
            if tasks == 1 { "s" } else { "" }
        );
        self.notes.push(match jobs {
            1 => format!("{waits}, in {job}: {message}."),
            _ => format!("{waits}, in {jobs} jobs. The oldest is {job}: {message}."),
        });
        self.waiting.push(BacklogView { jobs, tasks, oldest, reason });
    }

    pub fn queue(queue: &QueueStatus, scheduler: &Scheduler) -> Self {
        let (words, used) = (Words::live(scheduler), &queue.usage.used);
        let path = words.names.queue(queue.id);
        let is_under = !queue.capacity.is_zero()
            && used.present().all(|(at, amount)| amount < queue.capacity[at]);
        let standing = match (is_under, used.fits_in(&queue.capacity)) {
            (true, _) => "is under its capacity",
            (false, true) => "has its capacity",
            (false, false) => "is over its capacity, and borrows",
        };
        let usage =
            format!("Queue {path} {standing}: it uses {}.", out_of(used, &queue.capacity, words));
        let mut why = Self::new(path, scheduler, vec![usage]);
        why.notes.extend(match queue.state {
            QueueState::Open => None,
            QueueState::Stopped => Some("It is stopped, and takes no new jobs.".into()),
            QueueState::Draining => {
                Some("It has left the configuration, and takes no new jobs.".into())
            }
        });
        let backlog = scheduler.backlog(queue.id);
        if backlog.is_empty() {
            why.notes.push("No task of it waits: it has all that it asks for.".into());
        }
        for backlog in &backlog {
            why.add(backlog, ReasonView::new(&backlog.reason, words), words);
            let capacity = is_under.then(|| notes::capacity(backlog.oldest, scheduler)).flatten();
            why.notes.extend(capacity.map(|text| format!("Job {} {text}", backlog.oldest)));
        }
        why
    }

    pub fn node(node: &NodeStatus, scheduler: &Scheduler) -> Self {
        let words = Words::live(scheduler);
        let name = words.names.node(node.id);
        let (tasks, usage) =
            (counted(node.running_tasks as u64, "task"), out_of(&node.used, &node.total, words));
        let mut notes = vec![format!("Node {name} runs {tasks}, with {usage}.")];
        let others = [
            (&node.foreign, "Work that allot did not start uses"),
            (&node.unavailable, "It cannot give, for now:"),
        ];
        let others = others.into_iter().filter(|(amounts, _)| !amounts.is_zero());
        notes.extend(others.map(|(amounts, what)| format!("{what} {}.", words.request(amounts))));
        notes.extend(
            scheduler
                .drains_of(node.id)
                .iter()
                .map(|drain| format!("Maintenance: {}.", words.drain(drain))),
        );
        let held = node.held.iter().filter(|(_, held)| !held.is_zero());
        notes.extend(held.map(|(job, held)| {
            format!("Of its free room, {} is held for {}.", words.request(held), words.job(*job))
        }));
        let mut why = Self::new(name, scheduler, notes);
        let backlog = scheduler.backlog_on(node.id);
        if backlog.is_empty() {
            why.notes.push("No task waits, here or elsewhere.".into());
        }
        for backlog in &backlog {
            let mut reason = ReasonView::new(&backlog.reason, words);
            // Their usual sentences speak of every node.
            match &backlog.reason {
                Reason::NoNode { .. } => {
                    reason.message = format!("{name} lacks the labels that it asks for")
                }
                Reason::TooLarge { shortfall: short, .. } => {
                    let (asked, all) = (
                        words.amount(short.resource, short.asked),
                        words.number(short.resource, short.limit),
                    );
                    reason.message = format!("it asks {asked}, and {name} has {all} in all");
                }
                _ => {}
            }
            why.add(backlog, reason, words);
        }
        why
    }
}
