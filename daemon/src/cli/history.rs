use super::client::{Client, Stopping, next_piece, with_query};
use super::print;
use super::selector::Selector;
use super::times::moment;
use crate::api::wire::HistoryQuery;
use crate::view::into_simulation;
use allot_formats::units::printable;
use allot_scheduler::Time;
use anyhow::Result;
use std::borrow::Cow;
use std::io::Write;

#[derive(clap::Args)]
pub struct HistoryArgs {
    #[arg(long)]
    job: Option<Selector>,
    #[arg(short, long)]
    queue: Option<String>,
    #[arg(short, long)]
    user: Option<String>,
    /// A time (2027-01-31 14:00), or how long ago (2h)
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Only these types of event, such as job_finished,task_stopping
    #[arg(long = "type", value_name = "TYPES")]
    types: Option<String>,
    /// Only the latest N
    #[arg(short = 'n', long, value_name = "N")]
    last: Option<u32>,
    /// Go on printing; with --json, one event to a line
    #[arg(short, long)]
    follow: bool,
}

#[derive(serde::Deserialize)]
struct Line<'a> {
    seq: u64,
    time: jiff::Timestamp,
    #[serde(borrow)]
    message: Cow<'a, str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Text,
    JsonLines,
    JsonArray,
}

pub async fn print(client: &mut Client, args: HistoryArgs, json: bool) -> Result<()> {
    // Nothing more will happen in a saved simulation.
    let follow = args.follow && !client.state_dir.is_saved();
    let job = match args.job {
        Some(job) => Some(client.select_one(job).await?),
        None => None,
    };
    let mut query = HistoryQuery {
        job,
        queue: args.queue,
        user: args.user,
        since_ms: args.since,
        after_seq: None,
        before_seq: None,
        types: args.types,
        last: args.last,
        follow,
    };
    let form = match (json, args.follow) {
        (false, _) => Form::Text,
        (true, true) => Form::JsonLines,
        (true, false) => Form::JsonArray,
    };
    loop {
        match relay(client, &mut query, form).await {
            // Only one job's history has an end.
            Ok(()) if follow && job.is_none() => client.ride_out(Stopping.into()).await?,
            Ok(()) if form == Form::JsonArray => {
                return print::raw(if query.after_seq.is_some() { "]\n" } else { "[]\n" });
            }
            Err(error) if follow => client.ride_out(error).await?,
            outcome => return outcome,
        }
    }
}

/// Keeps `query.after_seq` at the last event printed.
async fn relay(client: &mut Client, query: &mut HistoryQuery, form: Form) -> Result<()> {
    let (mut body, mut buffer, zone) = (
        client.stream(&with_query("history", query)?).await?,
        Vec::new(),
        jiff::tz::TimeZone::system(),
    );
    while let Some(piece) = next_piece(&mut body).await? {
        buffer.extend_from_slice(&piece);
        let whole = buffer.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let mut out = Vec::with_capacity(whole);
        for json in std::str::from_utf8(&buffer[..whole])?.lines() {
            let line: Line = serde_json::from_str(json)?;
            let first = query.after_seq.replace(line.seq).is_none();
            // After a reconnection nothing more may be passed over.
            query.last = None;
            match form {
                Form::Text => match into_simulation(line.time) {
                    Some(time) => writeln!(out, "{time}  {}", printable(&line.message)),
                    None => writeln!(
                        out,
                        "{:.3}  {}",
                        zone.to_datetime(line.time),
                        printable(&line.message)
                    ),
                },
                Form::JsonLines => writeln!(out, "{json}"),
                Form::JsonArray => write!(out, "{}{json}", if first { "[" } else { ",\n" }),
            }?;
        }
        buffer.drain(..whole);
        print::raw(out)?;
    }
    Ok(())
}
