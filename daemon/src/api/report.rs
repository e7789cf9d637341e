//! The accounts of a period, worked out from the journal on a thread of their own.

use super::Api;
use super::error::{Error, Reply};
use super::jobs::queue_path;
use super::openapi::{Output, Schemas};
use crate::journal::{Reader, Recorded, Seq};
use crate::view::report::ReportView;
use crate::view::{Moment, timestamp};
use allot_scheduler::{Millis, Replay, Time};
use allot_simulator::accounts::{Ledger, Statement};
use anyhow::{Context, anyhow};
use axum::extract::{Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const DEFAULT_LENGTH: Millis = 24 * 3_600_000;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ReportQuery {
    /// Unix time; a day before the end where left out.
    pub since_ms: Option<Time>,
    /// Unix time; now where left out.
    pub until_ms: Option<Time>,
    /// Only this queue and those below it.
    pub queue: Option<String>,
    /// Leaves out the queues that lie more levels than this below it.
    pub depth: Option<u8>,
    /// Only this user's rows.
    pub user: Option<String>,
    #[serde(default)]
    pub format: Format,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    Csv,
}

/// JSON or CSV.
pub struct Report(Response);

impl IntoResponse for Report {
    fn into_response(self) -> Response {
        self.0
    }
}

impl Output for Report {
    fn content(schemas: &mut Schemas) -> serde_json::Value {
        let mut content = axum::Json::<ReportView>::content(schemas);
        content["text/csv"] = serde_json::json!({});
        content
    }
}

/// A period that has been checked against the present.
#[derive(Clone, Copy)]
pub(super) struct Period {
    pub since: Time,
    /// Events from this time on lie outside it.
    pub until: Time,
    pub now: Time,
}

impl Period {
    pub async fn new(api: &Api, since: Option<Time>, until: Option<Time>) -> Reply<Self> {
        let now = api.daemon.engine.ask(|engine| engine.scheduler.now()).await?;
        let until = until.unwrap_or(Time::MAX).min(now + 1);
        let since = since.unwrap_or(until.min(now).saturating_sub(DEFAULT_LENGTH));
        if since >= until {
            let (since, until) = (timestamp(since), timestamp(until.min(now)));
            return Err(Error::refused(format!(
                "the period is empty: it begins at {since:.3} and ends at {until:.3}"
            )));
        }
        Ok(Self { since, until, now })
    }

    /// The state where the period begins, or where the history does if that is later.
    pub fn start(&self, reader: &mut Reader) -> Reply<(Replay, Seq)> {
        let (replay, last) = reader.start_of_period(self.since)?;
        if replay.state().now() >= self.until {
            let earliest = timestamp(replay.state().now());
            return Err(Error::refused(format!(
                "nothing is recorded of that period; the history begins at {earliest:.3}"
            )));
        }
        Ok((replay, last))
    }

    /// Gives up once it is no longer `wanted`.
    fn account(
        &self,
        reader: &mut Reader,
        top: &str,
        wanted: impl Fn() -> bool,
    ) -> Reply<Statement> {
        let (mut replay, mut last) = self.start(reader)?;
        let mut ledger = Ledger::open(replay.state());
        while wanted() {
            let events = reader.read_on(&mut last)?;
            let within = &events[..events.partition_point(|recorded| recorded.time < self.until)];
            for Recorded { seq, time, event } in within {
                replay.apply(*time, event).with_context(|| format!("event {seq} is damaged"))?;
                ledger.record(replay.state(), [event]);
            }
            if within.is_empty() {
                replay.advance(self.until.min(self.now));
                return Ok(ledger.close(replay.state(), top));
            }
        }
        Err(anyhow!("nobody waits for the report any more").into())
    }
}

pub(super) async fn report(
    State(api): State<Api>,
    Query(query): Query<ReportQuery>,
) -> Reply<Report> {
    let top = queue_path(&api, query.queue).await?.unwrap_or("root".into());
    let turn = api.reports.clone().lock_owned().await;
    let period = Period::new(&api, query.since_ms, query.until_ms).await?;
    // This is dropped with the request if the client hangs up.
    let client = Arc::new(());
    let waits = Arc::downgrade(&client);
    let work = move |reader: &mut Reader| -> Reply<_> {
        let _turn = turn;
        let mut statement = period.account(reader, &top, || waits.strong_count() > 0)?;
        if let Some(depth) = query.depth {
            let level = |path: &str| path.matches('.').count();
            let deepest = level(&top) + usize::from(depth);
            statement.queues.retain(|queue| level(statement.names.queue(queue.id)) <= deepest);
        }
        let mut report = ReportView::new(&statement, Moment::at);
        query.user.iter().for_each(|user| report.keep_user(user));
        Ok(match query.format {
            Format::Json => axum::Json(report).into_response(),
            Format::Csv => {
                ([(CONTENT_TYPE, "text/csv; charset=utf-8")], report.to_csv()?).into_response()
            }
        })
    };
    api.read(|reader| Ok(work(reader))).await?.map(Report)
}
