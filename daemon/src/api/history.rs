//! Streams recorded events, one JSON object to a line.

use super::Api;
use super::admission::Slot;
use super::error::{Error, Reply};
use super::jobs::queue_path;
use super::listing::is_within;
use super::openapi::{Output, Schemas};
use super::wire::HistoryQuery;
use crate::engine::Engine;
use crate::journal::{Key, Reader, Seq, jobs_of};
use crate::view::{EventView, Words};
use allot_formats::units::{quoted, suggestion};
use allot_scheduler::{
    Check, Event, Fate, Group, JobId, JobSpec, Names, Task, TaskEnd, TaskStart, Time,
};
use anyhow::{Result, ensure};
use axum::Extension;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http_body_util::BodyExt;
use http_body_util::channel::{Channel, Sender};
use std::collections::VecDeque;
use tokio::sync::oneshot;

/// How many events are looked at first when only the latest are wanted.
const FIRST_STRETCH: Seq = 256;

const MEDIA_TYPE: &str = "application/x-ndjson";

type Lines = Sender<Bytes, anyhow::Error>;

/// Picks one job's events, and the verdicts that bore on it while it had tasks waiting.
#[derive(Clone)]
struct JobFilter {
    id: JobId,
    task: Option<Task>,
    spec: JobSpec,
    pending: u64,
}

/// The task that an event is about, if it is about one.
fn task_of(event: &Event) -> Option<Task> {
    match event {
        Event::TaskStarted(TaskStart { task, .. })
        | Event::TaskEnded(TaskEnd { task, .. })
        | Event::TaskStopping { task, .. }
        | Event::TaskEntered { task, .. }
        | Event::TaskWarned { task, .. } => Some(task.task()),
        Event::TaskCancelled { task, .. } => Some(*task),
        Event::JobHeld { task, .. } | Event::JobReleased { task, .. } => *task,
        _ => None,
    }
}

struct Scan {
    reader: Reader,
    after: Seq,
    /// The client has the events up to here. A job's filter must still see them.
    shown: Seq,
    /// Nothing later can match.
    end: Seq,
    since: Time,
    queue: Option<String>,
    user: Option<String>,
    types: Option<Vec<&'static str>>,
    job: Option<JobFilter>,
    _slot: Option<Extension<Slot>>,
}

/// The keys of the pages that may bear on a job.
pub fn keys_of(job: JobId, spec: &JobSpec) -> Vec<Key> {
    spec.groups.iter().map(|group| Key::request(&group.request)).chain([Key::job(job)]).collect()
}

/// Whether the check is one that the job's waiting tasks meet.
pub fn is_verdict_on(spec: &JobSpec, check: &Check, names: &Names) -> bool {
    let is_asked = |group: &Group| {
        (group.request, &group.selector) == (check.demand.request, &check.demand.selector)
    };
    spec.groups.iter().any(is_asked)
        && check.level.is_none_or(|level| {
            is_within(names.queue(spec.queue), names.queue(level.queue))
                && level.user.is_none_or(|user| names.user(user) == spec.user)
        })
}

impl JobFilter {
    fn takes(&mut self, view: &EventView) -> bool {
        let jobs = jobs_of(&view.recorded.event);
        match &view.recorded.event {
            Event::Waiting { check, .. } => {
                return self.pending > 0 && is_verdict_on(&self.spec, check, view.words.names);
            }
            _ if jobs[0] != Some(self.id) => {}
            Event::TaskStarted(_) => self.pending = self.pending.saturating_sub(1),
            Event::TaskEnded(end) => {
                self.pending += u64::from(matches!(
                    end.fate,
                    Fate::Retried | Fate::Preempted | Fate::Deferred { .. }
                ))
            }
            Event::JobCancelled { .. } | Event::JobFinished(_) => self.pending = 0,
            Event::JobSubmitted { spec, .. } | Event::JobUpdated { to: spec, .. } => {
                self.spec = (**spec).clone()
            }
            _ => {}
        }
        let own = task_of(&view.recorded.event).filter(|_| jobs[0] == Some(self.id));
        jobs.contains(&Some(self.id))
            && own.zip(self.task).is_none_or(|(own, wanted)| own == wanted)
    }
}

impl Scan {
    /// Shows `found` what matches in the next stretch of the journal.
    fn step(&mut self, upto: Seq, mut found: impl FnMut(&EventView) -> Result<()>) -> Result<()> {
        let keys = self.job.as_ref().map(|job| keys_of(job.id, &job.spec));
        let from = self.after;
        self.after = self
            .reader
            .read(self.after, upto, keys.as_deref())?
            .last()
            .map_or(upto, |last| last.seq);
        // The stream breaks off, so that the client comes back and is told.
        ensure!(
            self.reader.removed()? <= from.max(self.shown),
            "retention has overtaken the reader"
        );
        let words = Words::recorded(self.reader.names());
        for recorded in self.reader.events() {
            let view = EventView { recorded, words };
            let (queue, user) = view.subject();
            if self.job.as_mut().is_none_or(|job| job.takes(&view))
                && recorded.seq > self.shown
                && recorded.time >= self.since
                && self
                    .queue
                    .as_deref()
                    .is_none_or(|above| queue.is_some_and(|queue| is_within(queue, above)))
                && self.user.as_deref().is_none_or(|wanted| user == Some(wanted))
                && self.types.as_ref().is_none_or(|all| all.contains(&view.kind()))
            {
                found(&view)?;
            }
            if matches!((&recorded.event, &self.job), (Event::JobFinished(status), Some(job)) if status.id == job.id)
            {
                self.end = recorded.seq;
            }
        }
        Ok(())
    }

    fn lines(&mut self, upto: Seq) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        self.step(upto, |view| {
            view.write_json(&view.words.event(&view.recorded.event).to_string(), &mut lines)?;
            lines.push(b'\n');
            Ok(())
        })?;
        Ok(lines)
    }

    /// Passes over all but the last `count` matches up to `upto`. It looks back a stretch at a time,
    /// except for a job, whose filter must see the events in order.
    async fn keep_last(
        mut self,
        mut count: usize,
        mut upto: Seq,
        lines: &mut Lines,
    ) -> Result<Self> {
        let (floor, job) = (self.after, self.job.clone());
        let (mut stretch, mut shown) = (if job.is_some() { upto } else { FIRST_STRETCH }, upto);
        while count > 0 && upto > floor {
            let (from, mut latest) = (floor.max(upto.saturating_sub(stretch)), VecDeque::new());
            self.after = from;
            while self.after < upto {
                let look = move || {
                    self.step(upto, |view| {
                        latest.push_back(view.recorded.seq);
                        Ok(())
                    })?;
                    latest.drain(..latest.len().saturating_sub(count));
                    anyhow::Ok((self, latest))
                };
                (self, latest) = tokio::task::spawn_blocking(look).await??;
                lines.send_data(Bytes::new()).await?;
            }
            shown = latest.front().map_or(shown, |first| first - 1);
            (count, upto, stretch) = (count - latest.len(), from, stretch.saturating_mul(4));
        }
        self.shown = self.shown.max(shown);
        (self.after, self.job) = (if job.is_some() { floor } else { self.shown }, job);
        Ok(self)
    }

    async fn send(mut self, api: Api, query: HistoryQuery, lines: &mut Lines) -> Result<()> {
        let mut synced = api.daemon.synced.clone();
        let mut upto = self.end.min(*synced.borrow_and_update());
        if let Some(count) = query.last {
            self = self.keep_last(count as usize, upto, lines).await?;
        }
        loop {
            while self.after < upto {
                let found;
                (found, self) =
                    tokio::task::spawn_blocking(move || (self.lines(upto), self)).await?;
                // Even an empty piece shows whether the client is still there.
                lines.send_data(found?.into()).await?;
            }
            if !query.follow || self.after >= self.end {
                return Ok(());
            }
            synced.changed().await?;
            upto = self.end.min(*synced.borrow_and_update());
        }
    }
}

pub struct Events(Body);

impl IntoResponse for Events {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, MEDIA_TYPE)], self.0).into_response()
    }
}

impl Output for Events {
    fn content(_: &mut Schemas) -> serde_json::Value {
        serde_json::json!({MEDIA_TYPE: {}})
    }
}

fn kinds(names: &str) -> Reply<Vec<&'static str>> {
    let kind = |name: &str| {
        let known = EventView::KINDS.iter().find(|kind| kind.eq_ignore_ascii_case(name));
        known.copied().ok_or_else(|| {
            let hint = suggestion(name, EventView::KINDS);
            Error::refused(format!("no event has the type {}{hint}", quoted(name)))
        })
    };
    names.split(',').map(str::trim).map(kind).collect()
}

pub async fn stream(
    State(api): State<Api>,
    slot: Option<Extension<Slot>>,
    Query(query): Query<HistoryQuery>,
) -> Reply<Events> {
    let types = query.types.as_deref().map(kinds).transpose()?;
    let queue = queue_path(&api, query.queue.clone()).await?;
    let (job, since) = (query.job, query.since_ms.unwrap_or(0));
    let (resumed, shown) = (query.after_seq.is_some(), query.after_seq.unwrap_or(0));
    let locate = move |engine: &mut Engine| -> Reply<_> {
        let last = engine.journal.last_seq();
        if shown > last {
            return Err(Error::refused(format!("there is no event {shown}; the last is {last}")));
        }
        let Some(target) = job else { return Ok((None, 0, Seq::MAX)) };
        let (found, task) = super::found::find_target(engine, target)?;
        let (id, spec) = (target.job, found.status.spec);
        let stored = engine.journal.stored(id)?.ok_or_else(|| Error::no_job(id, 0))?;
        let pending = spec.groups.iter().map(|group| group.indexes.count()).sum();
        Ok((
            Some(JobFilter { id, task, spec, pending }),
            stored.first_seq - 1,
            stored.last_seq.unwrap_or(Seq::MAX),
        ))
    };
    // As a change, so that all that has happened so far is durable, and therefore shown.
    let (job, before_job, end) = api.daemon.engine.change(locate).await??;
    let journal = api.daemon.state_dir.journal();
    let reader = Reader::open(&journal)?;
    let after = if job.is_some() { before_job } else { shown.max(reader.before(since)?) };
    let removed = reader.removed()?;
    if resumed && shown.max(after) < removed {
        let message =
            format!("the events up to {removed} are past the retention; resume from there");
        return Err(Error::new(StatusCode::GONE, message));
    }
    let after = after.max(removed);
    let end = query.before_seq.map_or(end, |before| end.min(before.saturating_sub(1)));
    let user = query.user.clone();
    let scan = Scan { reader, after, shown, end, since, queue, user, types, job, _slot: slot };
    let (mut lines, body) = Channel::new(1);
    // This goes with the body, which ends the scan as soon as the client hangs up.
    let (connected, hung_up) = oneshot::channel::<()>();
    let body = body.map_frame(move |frame| (frame, &connected).0);
    tokio::spawn(async move {
        let outcome = tokio::select! {
            outcome = scan.send(api, query, &mut lines) => outcome,
            _ = hung_up => Ok(()),
        };
        outcome.unwrap_or_else(|error| lines.abort(error));
    });
    Ok(Events(Body::new(body)))
}
