//! A simulation as scenarios speak of it: by names, in seconds, CPUs and GiB.

use allot_scheduler::*;
use allot_simulator::{Outcome, Rejection, Simulation};
use serde_json::{Map, Value, json};

pub fn of(run: &Simulation) -> Value {
    let view = View { run, scheduler: &run.scheduler, names: run.scheduler.names() };
    let mut all: Map<_, _> = run.jobs.iter().map(|job| view.job(job)).collect();
    let counts = run.scheduler.counts();
    let queues = run.scheduler.queues().into_iter().map(|queue| view.queue(&queue, &counts));
    all.insert("queues".into(), queues.collect());
    all.into()
}

fn seconds(time: Millis) -> String {
    format!("{}s", time as f64 / 1000.0)
}

fn amount(resource: Resource, amount: u64) -> Value {
    match resource {
        Resource::MEMORY => json!(format!("{}Gi", amount as f64 / f64::from(1 << 30))),
        _ => json!(amount as f64 / UNIT as f64),
    }
}

/// The name of an enum's variant, in snake case.
fn variant(value: &impl std::fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{value:?}").chars().take_while(char::is_ascii_alphabetic) {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

fn merged(parts: impl IntoIterator<Item = Value>) -> Value {
    parts.into_iter().flat_map(|part| part.as_object().cloned().unwrap()).collect()
}

struct View<'a> {
    run: &'a Simulation,
    scheduler: &'a Scheduler,
    names: &'a Names,
}

impl View<'_> {
    fn job_name(&self, id: JobId) -> Option<Name> {
        self.run.jobs.iter().find_map(|job| match job {
            Outcome::Accepted(status) if status.id == id => Some(status.spec.name),
            _ => None,
        })
    }

    fn queue_name(&self, id: QueueId) -> &str {
        self.names.queue(id).trim_start_matches("root.")
    }

    fn amounts(&self, amounts: &Resources) -> Value {
        let known = Resource::all().take(self.names.resources.len());
        known.map(|at| (self.names.resource(at), amount(at, amounts[at]))).collect()
    }

    fn queue(&self, queue: &QueueStatus, counts: &Counts) -> (String, Value) {
        let counts = &counts.queues[queue.id.index()];
        let view = json!({
            "capacity": self.amounts(&queue.capacity),
            "max": self.amounts(&queue.max),
            "headroom": self.amounts(&queue.headroom),
            "used": self.amounts(&queue.usage.used),
            "reserved": self.amounts(&queue.usage.reserved),
            "preempted": counts.tasks_finished.preempted,
            "over_capacity": seconds(counts.over_capacity),
        });
        (self.queue_name(queue.id).into(), view)
    }

    fn job(&self, outcome: Outcome) -> (String, Value) {
        let status = match outcome {
            Outcome::Accepted(status) => status,
            Outcome::Rejected(rejection) => {
                let Rejection { submission, refusal, .. } = rejection;
                let view = json!({"state": "rejected", "refusal": variant(refusal)});
                return (submission.name.to_string(), view);
            }
        };
        let (id, reasons) = (status.id, self.scheduler.reasons(status.id));
        let mishaps = status.mishaps.clone().unwrap_or_default();
        let waited = status.waited.spans().map(|(code, span)| (code.as_str(), seconds(span)));
        let nodes = self.scheduler.running_tasks(id).into_iter().map(|task| task.node);
        let view = json!({
            "state": status.state,
            "queue": self.queue_name(status.spec.queue),
            "started": status.started.map(seconds),
            "finished": status.finished.map(seconds),
            "nodes": nodes.map(|node| self.names.node(node)).collect::<Vec<_>>(),
            "waited": waited.collect::<Value>(),
            "reason": reasons.first().map(|reason| self.reason(reason)),
            "reasons": reasons.iter().map(Reason::code).collect::<Vec<_>>(),
            "reservation": self.scheduler.reservation_of(id).map(|held| self.reservation(&held)),
            "guarantee": self.scheduler.guarantee(id).map(|owed| self.guarantee(&owed)),
            "gave_way_to": mishaps.gave_way_to.map(|job| self.job_name(job)),
            "preempted_for": mishaps.preempted.map(|reclaim| self.reclaim(&reclaim)),
            "reclaimed": mishaps.reclaimed.map_or(0, |(victims, _)| victims),
        });
        (status.spec.name.to_string(), merged([view, json!(TaskCounts::sum(&status.counts))]))
    }

    fn level(&self, level: &Level) -> Value {
        json!({"at": self.queue_name(level.queue), "user": level.user.map(|id| self.names.user(id))})
    }

    fn shortfall(&self, short: &Shortfall) -> Value {
        json!({
            "resource": self.names.resource(short.resource),
            "asked": amount(short.resource, short.asked),
            "used": amount(short.resource, short.used),
            "limit": amount(short.resource, short.limit),
            "free": amount(short.resource, short.free()),
        })
    }

    fn reason(&self, reason: &Reason) -> Value {
        use Reason::*;
        let holders = self.scheduler.holders(reason, 3).into_iter();
        let holders: Vec<_> = holders.map(|(job, _)| self.job_name(job)).collect();
        let mut parts = vec![json!({"code": reason.code(), "holders": holders})];
        parts.extend(match reason {
            AfterJobs { jobs } => {
                vec![json!({"after": jobs.iter().map(|&job| self.job_name(job)).collect::<Vec<_>>()})]
            }
            AfterGroup { kind, unfinished } => vec![json!({"after": kind, "unfinished": unfinished})],
            JobLimit { level, running, limit }
            | Reserved { held: Held::JobSlot { level, running, limit }, .. } => {
                vec![self.level(level), json!({"running": running, "limit": limit})]
            }
            Gang { tasks, fit, .. } => vec![json!({"gang": tasks, "fit": fit})],
 GangShort { .. } | GangLeaving { .. } => vec![],
 LeaderLimit { level, shortfall, .. } | Limit { level, shortfall } | Reserved { held: Held::Headroom { level, shortfall }, .. } => {
                vec![self.level(level), self.shortfall(shortfall)]
            }
            TooLarge { node, shortfall }
            | NoRoom { node, shortfall }
            | Reserved { held: Held::Room { node, shortfall }, .. } => {
                vec![json!({"node": self.names.node(*node)}), self.shortfall(shortfall)]
            }
            Reclaiming { tasks, .. } => vec![json!({"reclaiming": tasks})],
            ArrayLimit { running, limit } => vec![json!({"running": running, "limit": limit})],
NoBorrow { shortfall, .. } | Unavailable { shortfall, .. } => vec![self.shortfall(shortfall)],
Drained { drain, .. } => vec![json!({"gpu": drain.gpu, "planned": drain.planned.map(seconds)})],
OnHold { .. } | AfterEnds { .. } | Backoff { .. } | NoNode { .. } | Excluded { .. } => vec![],
        });
        if let Reserved { job, .. } | Gang { hindrance: Hindrance::HeldFor(job), .. } = reason {
            parts.push(json!({"for": self.job_name(*job)}));
        }
        merged(parts)
    }

    fn reservation(&self, held: &ReservationStatus) -> Value {
        let outlook = match held.outlook {
            Outlook::By(time) => json!({"by": seconds(time)}),
            Outlook::BlockedBy(job) => json!({"blocked_by": self.job_name(job)}),
        };
        let node = self.names.node(held.node);
        merged([
            outlook,
            json!({"node": node, "held": self.amounts(&held.held), "yields": held.yielding}),
        ])
    }

    fn guarantee(&self, owed: &Guarantee) -> Value {
        let borrowers = owed.borrowers.iter().map(|borrower| self.queue_name(borrower.queue));
        json!({"recourse": variant(&owed.recourse), "borrowers": borrowers.collect::<Vec<_>>()})
    }

    fn reclaim(&self, reclaim: &Reclaim) -> Value {
        json!({
            "job": self.job_name(reclaim.for_job),
            "resource": self.names.resource(reclaim.resource),
            "used": amount(reclaim.resource, reclaim.victim_used),
            "capacity": amount(reclaim.resource, reclaim.victim_capacity),
        })
    }
}
