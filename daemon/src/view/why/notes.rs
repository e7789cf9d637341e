//! The sentences around a reason: who holds what, what is ahead, and what preemption has to do with it.

use crate::view::Words;
use crate::view::words::{counted, listed};
use allot_formats::units::Elapsed;
use allot_scheduler::*;

/// How many of the jobs that hold a resource are named.
const HOLDERS: usize = 5;

pub fn present(job: JobId, reasons: &[Reason], scheduler: &Scheduler) -> Vec<String> {
    let words = Words::live(scheduler);
    let mut notes = Vec::new();
    for note in reasons.iter().filter_map(|reason| holders(reason, scheduler, words)) {
        notes.extend(Some(note).filter(|note| !notes.contains(note)));
    }
    if let Some(gang) = scheduler.spec(job).and_then(|spec| spec.terms().gang)
        && reasons.iter().any(|reason| reason.level().is_some())
    {
        notes.push(format!(
            "It starts as a gang of {}, so a limit must have room for their total.",
            gang.minimum
        ));
    }
    let reserved = |job| scheduler.reservation_of(job).map(|it| reservation(&it, scheduler, words));
    notes.extend(reserved(job).map(|text| format!("It {text}")));
    if let Some(
        &Reason::Reserved { job, .. } | &Reason::Gang { hindrance: Hindrance::HeldFor(job), .. },
    ) = reasons.first()
    {
        notes.extend(reserved(job).map(|text| format!("Job {job} {text}")));
    }
    notes.extend(capacity(job, scheduler).map(|text| format!("It {text}")));
    notes
}

fn holders(reason: &Reason, scheduler: &Scheduler, words: Words) -> Option<String> {
    let resource = reason.shortfall().map(|shortfall| shortfall.resource);
    let describe = |(job, amount)| {
        let spec = scheduler.spec(job)?;
        let holder =
            format!("{} of {} in {}", words.job(job), spec.user, words.names.queue(spec.queue));
        Some(
            resource
                .map_or(holder.clone(), |at| format!("{holder} has {}", words.number(at, amount))),
        )
    };
    let held: Vec<_> =
        scheduler.holders(reason, HOLDERS).into_iter().filter_map(describe).collect();
    let what = resource.map_or("Oldest of the jobs that count as running".into(), |at| {
        format!("Largest holders of {}", words.resource(at))
    });
    let place = reason.level().map(|level| format!(" for {}", words.level(level)));
    (!held.is_empty()).then(|| format!("{what}{}: {}.", place.unwrap_or_default(), held.join("; ")))
}

/// For a job that waits for room: whether its queue is owed that room. The sentence lacks its subject.
pub fn capacity(job: JobId, scheduler: &Scheduler) -> Option<String> {
    let words = Words::live(scheduler);
    let Some(short) = scheduler.must_borrow(job) else {
        return scheduler.guarantee(job).map(|lent| guarantee(&lent, words));
    };
    Some(format!(
        "would take {} past its capacity ({} of {} in use), so it can only borrow idle room.",
        words.names.queue(scheduler.spec(job)?.queue),
        words.number(short.resource, short.used),
        words.amount(short.resource, short.limit)
    ))
}

pub fn ahead(ahead: &Ahead, words: Words) -> String {
    let first: Vec<_> = ahead.first.iter().map(|&job| words.job(job)).collect();
    let mut text = match ahead.jobs {
        0 => "It is first in its queue".into(),
        jobs => format!(
            "Ahead of it in its queue: {} with {}, {}{}",
            counted(jobs, "job"),
            counted(ahead.tasks, "task"),
            if jobs > first.len() as u64 { "first " } else { "" },
            listed(&first)
        ),
    };
    if ahead.past_share {
        text += "; its user has their share, so those who use less go first";
    }
    let queues: Vec<_> = ahead.queues.iter().map(|&queue| words.names.queue(queue)).collect();
    if !queues.is_empty() {
        text += &format!(". Queues that are served before its own: {}", listed(&queues));
    }
    text + "."
}

fn reservation(held: &ReservationStatus, scheduler: &Scheduler, words: Words) -> String {
    let others = match held.other_nodes {
        0 => String::new(),
        more => format!(" and {}", counted(more, "other node")),
    };
    let mut text = format!(
        "has reserved {} on {}{others}, and holds {} so far",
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
    let recourse = match lent.recourse {
        Recourse::Off => "Preemption is off, so it waits for their tasks to end".into(),
        Recourse::ObserveOnly => {
            "Preemption only observes (observe_only), so it waits for their tasks to end".into()
        }
        Recourse::Protected => {
            "Preemption cannot help: they are not preemptible, or are within the dead zone".into()
        }
        Recourse::NoNode => {
            "Preemption cannot help: ending borrowed tasks would not clear enough room for it"
                .into()
        }
        Recourse::Due { victims } => format!(
            "Preemption will end {} for it in a coming round",
            counted(victims as u64, "task")
        ),
    };
    let borrowers: Vec<_> = lent.borrowers.iter().map(borrower).collect();
    format!(
        "is within its queue's capacity, which is borrowed by {}. {recourse}.",
        listed(&borrowers)
    )
}

pub fn past(status: &JobStatus, mishaps: &Mishaps, words: Words) -> impl Iterator<Item = String> {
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
