use super::job::{Span, spans};
use super::words::{counted, listed};
use super::{ReasonView, Words, event_text, state_name};
use allot_formats::units::Elapsed;
use allot_scheduler::*;
use serde::{Deserialize, Serialize};

/// How many of the jobs that hold a resource are named.
const HOLDERS: usize = 5;

#[derive(Debug, Serialize, Deserialize)]
pub struct WhyView {
    pub id: JobId,
    pub name: Name,
    pub state: Name,
    pub running: u32,
    pub pending: u32,
    /// The one that is charged the time.
    pub reason: Option<ReasonView>,
    /// Others that bind too.
    pub also: Vec<ReasonView>,
    /// Who holds the resource, and what reservations and preemption have to do with it.
    pub notes: Vec<String>,
    pub waited: Vec<Span>,
    pub cause: Option<String>,
}

impl WhyView {
    pub fn new(status: &JobStatus, scheduler: &Scheduler, words: Words) -> Self {
        let reasons = scheduler.reasons(status.id);
        let mut notes = Vec::new();
        notes.extend(reasons.first().and_then(|reason| holders(reason, scheduler, words)));
        notes.extend(
            scheduler
                .reservation_of(status.id)
                .map(|held| format!("It {}", reservation(&held, scheduler, words))),
        );
        if let Some(&Reason::Reserved { job, .. }) = reasons.first() {
            notes.extend(
                scheduler
                    .reservation_of(job)
                    .map(|held| format!("Job {job} {}", reservation(&held, scheduler, words))),
            );
        }
        notes.extend(scheduler.guarantee(status.id).map(|lent| guarantee(&lent, words)));
        notes.extend(status.mishaps.iter().flat_map(|mishaps| past(status, mishaps, words)));
        let counts = TaskCounts::sum(&status.counts);
        let mut views = reasons.iter().map(|reason| ReasonView::new(reason, words));
        Self {
            id: status.id,
            name: status.spec.name.clone(),
            state: state_name(status.state).into(),
            running: counts.running,
            pending: counts.pending,
            reason: views.next(),
            also: views.collect(),
            notes,
            waited: spans(&status.waited),
            cause: event_text::cause(status),
        }
    }
}

fn holders(reason: &Reason, scheduler: &Scheduler, words: Words) -> Option<String> {
    let (Reason::NoRoom { shortfall, .. } | Reason::Limit { shortfall, .. }) = reason else {
        return None;
    };
    let describe = |(job, amount)| {
        let spec = scheduler.spec(job)?;
        Some(format!(
            "{} of {} in {} has {}",
            words.job(job),
            spec.user,
            words.names.queue(spec.queue),
            words.number(shortfall.resource, amount)
        ))
    };
    let held: Vec<_> =
        scheduler.holders(reason, HOLDERS).into_iter().filter_map(describe).collect();
    (!held.is_empty()).then(|| {
        format!("Largest holders of {}: {}.", words.resource(shortfall.resource), held.join("; "))
    })
}

fn reservation(held: &ReservationStatus, scheduler: &Scheduler, words: Words) -> String {
    let mut text = format!(
        "has reserved {} on {}, and holds {} so far",
        words.request(&held.request),
        words.names.node(held.node),
        words.request(&held.held)
    );
    text += &match held.outlook {
        Outlook::By(time) if time > scheduler.now() => format!(
            "; by their time limits, the tasks in its way end within {}",
            Elapsed(time - scheduler.now())
        ),
        Outlook::By(_) => String::new(),
        Outlook::BlockedBy(job) => {
            format!("; {} is in its way and has no time limit", words.job(job))
        }
    };
    let window = scheduler.window(held.outlook);
    if scheduler.policy().backfill.enabled && window > 0 {
        text += &format!(
            ". A task with a time limit of at most {} may backfill the room",
            Elapsed(window)
        );
    }
    if held.yielding {
        text += ". The reservation takes its queue over capacity, so it gives way to tasks that stay within theirs";
    }
    text + "."
}

fn guarantee(lent: &Guarantee, words: Words) -> String {
    let borrower = |borrower: &Borrower| {
        let (queue, used) =
            (words.names.queue(borrower.queue), words.amount(borrower.resource, borrower.used));
        format!(
            "{queue} (using {used} with a capacity of {})",
            words.number(borrower.resource, borrower.capacity)
        )
    };
    let remedy = match lent.remedy {
        Remedy::Off => "Preemption is off, so it waits for their tasks to end".into(),
        Remedy::ObserveOnly => "Preemption only observes (observe_only), so it waits for their tasks to end".into(),
        Remedy::Protected => "Preemption cannot help: they are not preemptible, or are within the dead zone".into(),
        Remedy::NoNode => "Preemption cannot help: ending borrowed tasks would not clear enough room on any one node".into(),
        Remedy::Due { victims } => format!("Preemption will end {} for it in a coming round", counted(victims as u64, "task")),
    };
    let borrowers: Vec<_> = lent.borrowers.iter().map(borrower).collect();
    format!(
        "It is within its queue's capacity, which is borrowed by {}. {remedy}.",
        listed(&borrowers)
    )
}

fn past(status: &JobStatus, mishaps: &Mishaps, words: Words) -> impl Iterator<Item = String> {
    let gave_way = |job| {
        format!(
            "Its reservation gave way to {}: it took its queue over capacity, and that job stayed within its own.",
            words.job(job)
        )
    };
    let preempted = |reclaim: &Reclaim| {
        let times = counted(TaskCounts::sum(&status.counts).preempted.max(1), "time");
        format!(
            "It was preempted {times}, last for {}: {}.",
            words.job(reclaim.for_job),
            words.reclaim(reclaim)
        )
    };
    let reclaimed = |(victims, reclaim): &(u32, Reclaim)| {
        format!("It preempted {}: {}.", counted(*victims, "task"), words.reclaim(reclaim))
    };
    [
        mishaps.gave_way_to.map(gave_way),
        mishaps.preempted.as_ref().map(preempted),
        mishaps.reclaimed.as_ref().map(reclaimed),
    ]
    .into_iter()
    .flatten()
}
