//! A host's main loop: deliver, flush, move the cursor, report.

use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use allot_plugin_api::abi::{Plugin, RawBatch};
use allot_plugin_api::host::OpenSink;
use allot_plugin_api::{Context, Gap};
use anyhow::{Context as _, Result};

use super::EventSource;
use super::inbox::Inbox;
use crate::Batch;
use crate::cursor::{self, CursorLock};
use crate::protocol::{self, Input, Report, Run};

/// Flushes cost a sync each, which competes with the journal's.
const FLUSH_INTERVAL: Duration = Duration::from_millis(250);
/// How long a sink that is told to stop may go on catching up.
const LAST_CATCH_UP: Duration = Duration::from_millis(500);

pub struct Delivery<'a> {
    sink: OpenSink,
    inbox: Inbox<'a>,
    socket: &'a UnixStream,
    cursor: CursorLock,
    stall_timeout: Duration,
    synced: u64,
    delivered: u64,
    flushed: u64,
    /// A sink without a cursor starts at the oldest event that is kept, and has missed nothing.
    is_new: bool,
    inputs: u64,
    has_unflushed: bool,
    last_flush: Instant,
    /// Starts at one and follows the sink's speed, so that a slow sink is not taken for hung.
    events_per_call: usize,
    stop_at: Option<Instant>,
}

impl<'a> Delivery<'a> {
    pub fn open(
        plugin: &Plugin,
        run: &Run,
        inbox: Inbox<'a>,
        socket: &'a UnixStream,
    ) -> Result<Self> {
        let lock =
            CursorLock::acquire(&run.state_dir, &run.sink).context("cannot open the cursor")?;
        // A cursor past the journal's end belongs to a journal that has since been replaced.
        let stored = cursor::read(&run.state_dir, &run.sink).filter(|&seq| seq <= run.synced);
        let start = stored.unwrap_or(0);
        let sink = plugin.open_sink(&run.settings, &Context::new(&run.sink, &run.state_dir))?;
        protocol::send(socket, &Report::Flushed { cursor: start, inputs: 0 })?;
        Ok(Self {
            sink,
            inbox,
            socket,
            cursor: lock,
            stall_timeout: run.stall_timeout,
            synced: run.synced,
            delivered: start,
            flushed: start,
            is_new: stored.is_none(),
            inputs: 0,
            has_unflushed: false,
            last_flush: Instant::now(),
            events_per_call: 1,
            stop_at: None,
        })
    }

    pub fn run(mut self, mut source: Option<impl EventSource>, mut batch: Batch) -> Result<()> {
        let mut catch_up = |delivery: &mut Self| match &mut source {
            Some(source) => delivery.catch_up(source, &mut batch),
            None => Ok(()),
        };
        loop {
            if !self.inbox.has_input_within(Duration::ZERO)? {
                catch_up(&mut self)?;
            }
            let until_flush = self.until_flush();
            if self.has_unflushed
                && (until_flush.is_zero() || !self.inbox.has_input_within(until_flush)?)
            {
                self.flush()?;
            }
            match self.inbox.receive()? {
                Some(Input::Synced(seq)) => self.synced = seq,
                Some(Input::Snapshot(json)) => {
                    // A snapshot stands after the events that led to it.
                    catch_up(&mut self)?;
                    self.sink.snapshot(&json)?;
                }
                Some(Input::Record { kind, json }) => self.sink.record(&kind, &json)?,
                None => {
                    catch_up(&mut self)?;
                    return self.flush();
                }
            }
            self.inputs += 1;
            self.has_unflushed = true;
        }
    }

    fn catch_up(&mut self, source: &mut impl EventSource, batch: &mut Batch) -> Result<()> {
        while self.delivered < self.synced && !self.must_stop()? {
            batch.clear();
            source.read(self.delivered, self.synced, batch).context("cannot read the journal")?;
            let events = batch.as_raw()?;
            self.skip_to(events.events.first().map_or(self.synced + 1, |first| first.seq))?;
            let (mut start, count) = (0, events.events.len());
            while start < count && !self.must_stop()? {
                let end = count.min(start + self.events_per_call);
                self.deliver(events.part(start..end))?;
                start = end;
            }
        }
        Ok(())
    }

    fn skip_to(&mut self, next: u64) -> Result<()> {
        let is_new = std::mem::take(&mut self.is_new);
        if next <= self.delivered + 1 {
            return if is_new { self.store_cursor() } else { Ok(()) };
        }
        let gap = Gap { first: self.delivered + 1, last: next - 1 };
        self.delivered = gap.last;
        if is_new {
            return self.flush();
        }
        self.sink.gap(gap)?;
        self.flush()?;
        protocol::send(self.socket, &Report::Missed(gap))
    }

    fn deliver(&mut self, events: RawBatch<'_>) -> Result<()> {
        let started = Instant::now();
        self.sink.events(events)?;
        let took = started.elapsed();
        self.delivered = events.events.last().map_or(self.delivered, |last| last.seq);
        self.has_unflushed = true;
        let grows = events.events.len() == self.events_per_call && took < self.stall_timeout / 8;
        if grows {
            self.events_per_call *= 2;
        } else if took > self.stall_timeout / 4 {
            self.events_per_call = self.events_per_call.div_ceil(2);
        }
        // Flushing while calls grow lets a sink that soon crashes keep its progress.
        if grows || self.until_flush().is_zero() { self.flush() } else { Ok(()) }
    }

    fn until_flush(&self) -> Duration {
        FLUSH_INTERVAL.min(self.stall_timeout / 4).saturating_sub(self.last_flush.elapsed())
    }

    fn flush(&mut self) -> Result<()> {
        self.sink.flush()?;
        if self.flushed != self.delivered {
            self.store_cursor()?;
        }
        (self.has_unflushed, self.last_flush) = (false, Instant::now());
        protocol::send(self.socket, &Report::Flushed { cursor: self.flushed, inputs: self.inputs })
    }

    fn store_cursor(&mut self) -> Result<()> {
        self.flushed = self.delivered;
        self.cursor.store(self.flushed).context("cannot write the cursor")
    }

    fn must_stop(&mut self) -> Result<bool> {
        if self.stop_at.is_none() && self.inbox.is_closed()? {
            self.stop_at = Some(Instant::now() + LAST_CATCH_UP);
        }
        Ok(self.stop_at.is_some_and(|deadline| Instant::now() >= deadline))
    }
}
