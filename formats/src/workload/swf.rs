//! The Standard Workload Format: a header in comments, then one job to a row.

use super::jobs::{Jobs, Source};
use super::{Job, Run, Skip, Workload};
use crate::units::{MAX_DURATION, Size, quoted, thousandths};
use crate::{Error, source};
use allot_scheduler::{Amounts, Group, Identity, MAX_AMOUNT, Millis, Name, NodeSpec, Submission};
use smallvec::smallvec;
use std::collections::BTreeMap;
use std::io::BufRead;

/// Once unpacked.
const MAX_BYTES: usize = 512 << 20;
const MAX_LINE_BYTES: usize = 64 << 10;
const MAX_JOBS: usize = 5_000_000;
const COLUMNS: usize = 18;

// Numbered from 1, as the format's definition does.
const JOB: usize = 1;
const SUBMIT_TIME: usize = 2;
const WAIT: usize = 3;
const RUN_TIME: usize = 4;
const ALLOCATED_CPUS: usize = 5;
const REQUESTED_CPUS: usize = 8;
const REQUESTED_TIME: usize = 9;
const USER: usize = 12;
const GROUP: usize = 13;

pub(super) fn workload(text: impl BufRead, file: &str) -> Result<Workload, Error> {
    let mut trace = Trace::default();
    each_line(text, file, |line| trace.read(line.trim()))?;
    let Trace { mut jobs, skipped, max_procs, max_nodes } = trace;
    if jobs.is_empty() && skipped.is_empty() {
        return Err(Error::new(file, None, "the trace has no rows"));
    }
    let Some(count) = max_procs.or(max_nodes) else {
        let cause = "the header does not give the machine's size; add a line `; MaxProcs: 128`";
        return Err(Error::new(file, None, cause));
    };
    let nodes =
        vec![NodeSpec { name: "machine".into(), resources: cpus(count), ..NodeSpec::default() }];
    jobs.sort_by_key(|job| job.at);
    Ok(Workload { nodes, jobs: Jobs(Source::Trace(jobs)), drains: Vec::new(), skipped })
}

/// Holds little more than one line at a time. A line may end in LF, CRLF or CR.
fn each_line(
    mut text: impl BufRead,
    file: &str,
    mut read: impl FnMut(&str) -> Result<(), String>,
) -> Result<(), Error> {
    let (mut held, mut number, mut total) = (Vec::new(), 0, 0);
    loop {
        let piece = text.fill_buf().map_err(|cause| source::unreadable(file, &cause))?;
        let count = piece.len();
        held.extend_from_slice(piece);
        text.consume(count);
        total += count;
        source::check_size(file, total, MAX_BYTES)?;
        // A last CR may be half of a line's end.
        let settled = held.strip_suffix(b"\r").unwrap_or(&held);
        let end = settled.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |at| at + 1);
        let whole =
            if count == 0 || held.len() - end > MAX_LINE_BYTES + 1 { held.len() } else { end };
        let lines = String::from_utf8_lossy(&held[..whole]);
        for line in
            lines.lines().flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
        {
            number += 1;
            let outcome = match line.len() {
                ..=MAX_LINE_BYTES => read(line),
                _ => Err(format!(
                    "the line is longer than the limit of {}",
                    Size(MAX_LINE_BYTES as u64)
                )),
            };
            outcome.map_err(|cause| Error::new(file, Some(number), cause))?;
        }
        held.drain(..whole);
        if count == 0 {
            return Ok(());
        }
    }
}

#[derive(Default)]
struct Trace {
    jobs: Vec<TraceJob>,
    skipped: BTreeMap<Skip, u64>,
    max_procs: Option<u64>,
    max_nodes: Option<u64>,
}

impl Trace {
    fn read(&mut self, line: &str) -> Result<(), String> {
        if let Some(comment) = line.strip_prefix(';') {
            self.read_header(comment);
        } else if !line.is_empty() {
            match Row::split(line)?.job()? {
                Ok(_) if self.jobs.len() == MAX_JOBS => {
                    return Err(format!("the trace has more than {MAX_JOBS} jobs"));
                }
                Ok(job) => self.jobs.push(job),
                Err(skip) => *self.skipped.entry(skip).or_default() += 1,
            }
        }
        Ok(())
    }

    fn read_header(&mut self, comment: &str) {
        let Some((key, value)) = comment.split_once(':') else { return };
        let size = match key.trim().to_ascii_lowercase().as_str() {
            "maxprocs" => &mut self.max_procs,
            "maxnodes" => &mut self.max_nodes,
            _ => return,
        };
        // The sizes of partitions may follow the total.
        let count = value.split_whitespace().next().and_then(thousandths);
        *size = size.or(count.filter(|count| (1..=MAX_AMOUNT).contains(count)));
    }
}

struct Row<'a>([&'a str; COLUMNS]);

impl<'a> Row<'a> {
    fn split(line: &'a str) -> Result<Self, String> {
        let mut fields = line.split_ascii_whitespace();
        let row = std::array::from_fn(|_| fields.next().unwrap_or_default());
        if row[COLUMNS - 1].is_empty() || fields.next().is_some_and(|more| !more.starts_with(';')) {
            let found = line.split_ascii_whitespace().count();
            return Err(format!(
                "expected {COLUMNS} numbers with spaces between them, found {found} in {}",
                quoted(line)
            ));
        }
        Ok(Self(row))
    }

    /// In thousandths, which suits both CPUs and seconds. A negative number means unknown.
    fn number(&self, column: usize) -> Result<Option<u64>, String> {
        let text = self.0[column - 1];
        let magnitude = text.strip_prefix('-');
        match thousandths(magnitude.unwrap_or(text)) {
            Some(value @ ..=MAX_DURATION) => Ok(magnitude.is_none().then_some(value)),
            Some(_) => Err(format!("column {column}: {} is too large", quoted(text))),
            None => Err(format!("column {column}: {} is not a number", quoted(text))),
        }
    }

    fn positive(&self, column: usize) -> Result<Option<u64>, String> {
        Ok(self.number(column)?.filter(|&value| value > 0))
    }

    fn account(&self, prefix: &str, column: usize) -> Option<Name> {
        let id = self.0[column - 1];
        (!id.starts_with('-')).then(|| Name::from(prefix) + id)
    }

    fn job(&self) -> Result<Result<TraceJob, Skip>, String> {
        let Some(at) = self.number(SUBMIT_TIME)? else { return Ok(Err(Skip::NoSubmitTime)) };
        let Some(duration) = self.number(RUN_TIME)? else { return Ok(Err(Skip::NoRunTime)) };
        let Some(count) = self.positive(ALLOCATED_CPUS)?.or(self.positive(REQUESTED_CPUS)?) else {
            return Ok(Err(Skip::NoProcessors));
        };
        Ok(Ok(TraceJob {
            at,
            duration,
            cpus: count,
            time_limit: self.positive(REQUESTED_TIME)?.map(|limit| limit.max(duration)),
            recorded_wait: self.number(WAIT)?,
            name: self.0[JOB - 1].into(),
            user: self.account("u", USER).unwrap_or(Name::const_new("unknown")),
            group: self.account("g", GROUP),
        }))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct TraceJob {
    pub at: Millis,
    duration: Millis,
    cpus: u64,
    time_limit: Option<Millis>,
    pub recorded_wait: Option<Millis>,
    name: Name,
    user: Name,
    group: Option<Name>,
}

impl TraceJob {
    pub fn run(&self) -> Run {
        Run { duration: self.duration, ..Run::default() }
    }

    pub fn job(&self) -> Job {
        let who =
            Identity { user: self.user.clone(), groups: self.group.iter().cloned().collect() };
        let groups =
            [Group { time_limit: self.time_limit, ..Group::new(1, cpus(self.cpus)) }].into();
        let submission =
            Submission { name: self.name.clone(), who, groups, ..Submission::default() };
        Job { at: self.at, submission, runs: [self.run()].into(), ..Job::default() }
    }
}

fn cpus(count: u64) -> Amounts {
    smallvec![(Name::const_new("cpu"), count)]
}
