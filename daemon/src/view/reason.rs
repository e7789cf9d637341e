use super::Words;
use super::amounts::number;
use super::controls::target;
use super::words::{counted, listed};
use allot_formats::units::Percent;
use allot_scheduler::{Awaited, Code, Held, Hindrance, JobId, Labels, Name, Reason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;
use std::fmt::{Display, from_fn};

/// A reason as a sentence, and the same as fields.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReasonView {
    pub code: Code,
    pub message: String,
    #[serde(flatten)]
    pub facts: Facts,
}

/// Each is left out where it has no bearing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Facts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<Name>,
    /// The jobs that it waits for, or that room is held for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<JobId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub free: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Number>,
    /// How many tasks its gang needs at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gang: Option<u32>,
    /// How many of those it has, or the nodes have room for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fit: Option<u32>,
}

impl ReasonView {
    pub fn new(reason: &Reason, words: Words) -> Self {
        let (level, node, short) = (reason.level(), reason.node(), reason.shortfall());
        let slots = match *reason {
            Reason::JobLimit { running, limit, .. }
            | Reason::ArrayLimit { running, limit }
            | Reason::Reserved { held: Held::JobSlot { running, limit, .. }, .. } => {
                Some((running, limit))
            }
            _ => None,
        };
        let jobs = match reason {
            Reason::AfterJobs { jobs } => jobs.clone(),
            Reason::AfterEnds { awaited } => awaited.iter().map(|on| on.job).collect(),
            Reason::Reserved { job, .. }
            | Reason::Gang { hindrance: Hindrance::HeldFor(job), .. } => vec![*job],
            _ => Vec::new(),
        };
        let resource = short.map(|short| words.resource(short.resource));
        let of = |amount: Option<u64>| Some(number(resource?, amount?));
        let gang = match *reason {
            Reason::Gang { tasks, fit, .. }
            | Reason::GangShort { minimum: tasks, present: fit } => Some((tasks, fit)),
            _ => None,
        };
        let facts = Facts {
            gang: gang.map(|(tasks, _)| tasks),
            fit: gang.map(|(_, fit)| fit),
            queue: level.map(|level| words.names.queue(level.queue).into()),
            user: level.and_then(|level| level.user).map(|user| words.names.user(user).into()),
            node: node.map(|node| words.names.node(node).into()),
            jobs,
            resource: resource.map(Into::into),
            asked: of(short.map(|short| short.asked)),
            free: of(short.map(|short| short.free())),
            used: of(short.map(|short| short.used)).or(slots.map(|(running, _)| running.into())),
            limit: of(short.map(|short| short.limit)).or(slots.map(|(_, limit)| limit.into())),
        };
        Self { code: reason.code(), message: words.reason(reason).to_string(), facts }
    }
}

pub fn labels(labels: &Labels) -> String {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
}

impl<'a> Words<'a> {
    pub fn reason(self, reason: &'a Reason) -> impl Display {
        from_fn(move |f| match reason {
            Reason::AfterJobs { jobs } => {
                let named: Vec<_> = jobs.iter().map(|&job| self.job(job)).collect();
                write!(f, "it comes after {}, which must succeed first", listed(&named))
            }
            Reason::OnHold { by: Some(by), .. } => {
                write!(f, "it is held by {by} until `allot release`")
            }
            Reason::OnHold { by: None, tasks } => {
                write!(f, "it has {} held until `allot release`", counted(*tasks, "task"))
            }
            Reason::AfterEnds { awaited } => {
                let must = |on: &Awaited| {
                    format!(
                        "{} must {} first",
                        target(on.job, on.task),
                        if on.any_end { "end" } else { "succeed" }
                    )
                };
                listed(&awaited.iter().map(must).collect::<Vec<_>>()).fmt(f)
            }
            Reason::ArrayLimit { running, limit } => write!(
                f,
                "its array is running {running} of at most {} at once",
                counted(*limit, "task")
            ),
            Reason::Drained { drain, shortfall } => {
                if let Some(short) = shortfall {
                    write!(f, "it asks {}, and ", self.amount(short.resource, short.asked))?;
                }
                self.drain(drain).fmt(f)?;
                drain.planned.map_or(Ok(()), |_| {
                    f.write_str("; only a task whose time limit ends before then may start there")
                })
            }
            Reason::Unavailable { node, amount, shortfall: short } => write!(
                f,
                "it asks {}, and on {} {} is unavailable, which leaves {}",
                self.amount(short.resource, short.asked),
                self.names.node(*node),
                self.amount(short.resource, *amount),
                self.number(short.resource, short.free())
            ),
            Reason::NoBorrow { queue, shortfall: short } => write!(
                f,
                "it asks {} and may not borrow, and queue {} uses {} with a capacity of {}",
                self.amount(short.resource, short.asked),
                self.names.queue(*queue),
                self.number(short.resource, short.used),
                self.number(short.resource, short.limit)
            ),
            Reason::AfterGroup { kind, unfinished } => write!(
                f,
                "it comes after the {kind} group, which has {} left",
                counted(*unfinished, "task")
            ),
            Reason::Backoff { until, message } => write!(
                f,
                "the cluster refused to start it ({message}); the next try is at {}",
                self.time(*until)
            ),
            Reason::JobLimit { level, running, limit } => write!(
                f,
                "{} is running {running} of at most {}",
                self.level(*level),
                counted(*limit, "job")
            ),
            Reason::TooLarge { node, shortfall: short } => write!(
                f,
                "no node is that large: it asks {}, and {} has {} in all",
                self.amount(short.resource, short.asked),
                self.names.node(*node),
                self.number(short.resource, short.limit)
            ),
            Reason::NoNode { selector: Some(wanted) } if !wanted.labels.is_empty() => {
                write!(f, "no node has the labels {}", labels(&wanted.labels))
            }
            Reason::NoNode { .. } => f.write_str("there is no node"),
            Reason::Excluded { causes, .. } => {
                let cause =
                    |(what, nodes): &(Name, u32)| format!("{what} ({})", counted(*nodes, "node"));
                let causes: Vec<_> = causes.iter().map(cause).collect();
                write!(f, "every node is ruled out, by {}", listed(&causes))
            }
            Reason::Limit { level, shortfall: short } => write!(
                f,
                "it asks {}, and {} uses {} of {} under its {}",
                self.amount(short.resource, short.asked),
                self.level(*level),
                self.number(short.resource, short.used),
                self.number(short.resource, short.limit),
                if level.user.is_some() { "cap" } else { "max" }
            ),
            Reason::Reserved { job, held: Held::JobSlot { level, running, limit } } => write!(
                f,
                "{} is running {running} of at most {}, and the rest is reserved for {}",
                self.level(*level),
                counted(*limit, "job"),
                self.job(*job)
            ),
            Reason::Reserved {
                job,
                held:
                    held @ (Held::Room { shortfall: short, .. }
                    | Held::Headroom { shortfall: short, .. }),
            } => {
                write!(
                    f,
                    "it asks {}, and the {} free ",
                    self.amount(short.resource, short.asked),
                    self.number(short.resource, short.free())
                )?;
                match held {
                    Held::Room { node, .. } => write!(f, "on {}", self.names.node(*node))?,
                    Held::Headroom { level, .. } | Held::JobSlot { level, .. } => {
                        write!(f, "to {}", self.level(*level))?
                    }
                }
                write!(f, " is reserved for {}", self.job(*job))
            }
            Reason::NoRoom { node, shortfall: short } => write!(
                f,
                "it asks {}, and {} has {} free of {}",
                self.amount(short.resource, short.asked),
                self.names.node(*node),
                self.number(short.resource, short.free()),
                self.number(short.resource, short.limit)
            ),
            Reason::GangShort { present, minimum } => write!(
                f,
                "its gang needs {} at once, and has only {present} so far",
                counted(*minimum, "task")
            ),
            Reason::GangLeaving { tasks } => write!(
                f,
                "its gang starts again together, and {} of it must exit first",
                counted(*tasks, "task")
            ),
            Reason::Gang { tasks, fit, hindrance } => {
                write!(f, "its gang of {tasks} starts together, and ")?;
                match hindrance {
                    Hindrance::Size(lack) => write!(
                        f,
                        "even when empty the nodes hold only {fit}, as {lack} allows no more"
                    ),
                    Hindrance::Room(lack) => {
                        write!(f, "there is room for {fit}, as {lack} allows no more")
                    }
                    Hindrance::HeldFor(job) => write!(
                        f,
                        "there is room for {fit}; the rest is reserved for {}",
                        self.job(*job)
                    ),
                    Hindrance::Drain(drain) => {
                        write!(f, "there is room for {fit}; {}", self.drain(drain))
                    }
                    Hindrance::Unavailable(node) => write!(
                        f,
                        "there is room for {fit}; some of {} is unavailable",
                        self.names.node(*node)
                    ),
                }
            }
            Reason::LeaderLimit { level, share, shortfall: short } => write!(
                f,
                "its leader asks {}, and the leaders of {} have {} of the {} that a leader_share of {} allows",
                self.amount(short.resource, short.asked),
                self.level(*level),
                self.number(short.resource, short.used),
                self.number(short.resource, short.limit),
                Percent(*share)
            ),
            Reason::Reclaiming { node, tasks } => {
                write!(
                    f,
                    "preemption is clearing room on {} for {}; the victims have yet to exit",
                    self.names.node(*node),
                    counted(*tasks, "task")
                )
            }
        })
    }
}
