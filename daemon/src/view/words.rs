use allot_formats::units::{Amount, exact_duration};
use allot_scheduler::{JobId, Level, Name, Names, Resource, Resources, Scheduler, TaskId, Time};
use std::fmt::{Display, from_fn};

/// Turns ids into names and amounts into text.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub names: &'a Names,
    resources: &'a [Name],
    /// Where there is one, reasons are known and jobs are given with their names.
    pub scheduler: Option<&'a Scheduler>,
    /// Whether times count from the start of a simulation.
    pub simulated: bool,
}

pub fn timestamp(time: Time) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(time as i64).unwrap_or(jiff::Timestamp::MAX)
}

/// "+1h30m", for a time in the 1970s. Only a workload's clock, which begins at zero, shows those.
pub fn into_simulation(time: jiff::Timestamp) -> Option<String> {
    const DECADE: Time = 3_652 * 86_400_000;
    let millis = time.as_millisecond().try_into().ok().filter(|&millis| millis < DECADE)?;
    Some(format!("+{}", exact_duration(millis)))
}

/// "1 task", "2 tasks".
pub fn counted(count: impl Into<u64>, noun: &str) -> impl Display {
    let count = count.into();
    from_fn(move |f| write!(f, "{count} {noun}{}", if count == 1 { "" } else { "s" }))
}

/// At most ten, with commas between them.
pub fn listed<T: Display>(items: &[T]) -> impl Display {
    from_fn(move |f| {
        for (at, item) in items.iter().take(10).enumerate() {
            write!(f, "{}{item}", if at == 0 { "" } else { ", " })?;
        }
        if items.len() > 10 { write!(f, " and {} more", items.len() - 10) } else { Ok(()) }
    })
}

impl<'a> Words<'a> {
    pub fn recorded(names: &'a Names) -> Self {
        Self { names, resources: &names.resources, scheduler: None, simulated: false }
    }

    pub fn live(scheduler: &'a Scheduler) -> Self {
        Self { scheduler: Some(scheduler), ..Self::recorded(scheduler.names()) }
    }

    pub fn simulated(scheduler: &'a Scheduler) -> Self {
        Self { simulated: true, ..Self::live(scheduler) }
    }

    pub fn with_resources(self, resources: &'a [Name]) -> Self {
        Self { resources, ..self }
    }

    pub fn resource(self, resource: Resource) -> &'a str {
        self.resources.get(usize::from(resource.0)).map_or("?", Name::as_str)
    }

    /// "2", "4 GiB".
    pub fn number(self, resource: Resource, amount: u64) -> impl Display {
        Amount(self.resource(resource), amount)
    }

    /// "2 cpu", "4 GiB memory".
    pub fn amount(self, resource: Resource, amount: u64) -> impl Display {
        from_fn(move |f| write!(f, "{} {}", self.number(resource, amount), self.resource(resource)))
    }

    pub fn request(self, request: &'a Resources) -> impl Display {
        from_fn(move |f| {
            for (at, (resource, amount)) in request.present().enumerate() {
                write!(f, "{}{}", if at == 0 { "" } else { ", " }, self.amount(resource, amount))?;
            }
            if request.is_zero() { f.write_str("nothing") } else { Ok(()) }
        })
    }

    pub fn job(self, job: JobId) -> impl Display {
        from_fn(move |f| match self.scheduler.and_then(|scheduler| scheduler.spec(job)) {
            Some(spec) => write!(f, "job {job} ({})", spec.name),
            None => write!(f, "job {job}"),
        })
    }

    pub fn task(self, task: TaskId) -> impl Display {
        from_fn(move |f| {
            write!(f, "job {} task {}", task.job, task.index)?;
            if task.group > 0 {
                write!(f, " of group {}", task.group)?;
            }
            if task.attempt > 1 { write!(f, " (attempt {})", task.attempt) } else { Ok(()) }
        })
    }

    pub fn level(self, level: Level) -> impl Display {
        from_fn(move |f| match level.user {
            Some(user) => {
                write!(f, "user {} in {}", self.names.user(user), self.names.queue(level.queue))
            }
            None => write!(f, "queue {}", self.names.queue(level.queue)),
        })
    }

    pub fn time(self, time: Time) -> impl Display {
        from_fn(move |f| match self.simulated {
            true => write!(f, "{}s", time as f64 / 1000.0),
            false => match into_simulation(timestamp(time)) {
                Some(time) => f.write_str(&time),
                None => write!(f, "{:.0}", timestamp(time)),
            },
        })
    }
}
