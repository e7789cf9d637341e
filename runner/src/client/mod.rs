//! The daemon's side: it remembers what it asked for, so that the runner's death loses nothing.

mod link;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::pin::Pin;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::link::{Dialer, Link};
use crate::protocol::{Greeting, Limits, Request, Start};
use crate::{
    Adopted, Attachment, Enforcement, Exit, Launch, Process, Program, Report, RunId, Usage,
};

const PROGRAM_SLOTS: u8 = 32;
const REDIAL_PAUSE: Duration = Duration::from_secs(1);

/// The daemon's handle on the runner. Dropping it leaves the tasks running.
pub struct Client {
    connection: Connection,
    enforcement: Enforcement,
    live: BTreeMap<RunId, Live>,
    unacknowledged: HashSet<RunId>,
}

#[derive(Default)]
struct Live {
    /// Until the runner is known to have recorded it.
    launch: Option<Launch>,
    main: Option<Process>,
    stop: Option<(Instant, Duration)>,
    /// Asked for while there was no runner.
    signal: Option<i32>,
}

enum Connection {
    Up(Box<Session>, Option<Box<Dialer>>),
    /// Kept here so that a cancelled `reports` loses no progress.
    Dialing(Pin<Box<dyn Future<Output = Dialed> + Send>>),
}

type Dialed = (Box<Dialer>, io::Result<(Link, Greeting)>);

impl Client {
    /// Connects to the runner of `dir`, which is the runner's alone and is made if need be. Where
    /// there is none it runs `runner_command`, which must call [`crate::serve`] on the same folder.
    pub async fn connect(dir: &Path, runner_command: Command) -> io::Result<(Client, Adopted)> {
        let mut dialer = Box::new(Dialer::new(dir.to_owned(), runner_command));
        let (link, Greeting { adopted, enforcement }) = dialer.dial().await?;
        let client = Client {
            connection: Connection::Up(Session::new(link), Some(dialer)),
            enforcement,
            live: adopted.running.iter().map(|task| (task.run, Live::of(task.main))).collect(),
            unacknowledged: adopted.ended.iter().map(|(run, ..)| *run).collect(),
        };
        Ok((client, adopted))
    }

    /// Buffers a start. It is ignored if the run is known and not yet acknowledged.
    pub fn start(&mut self, launch: Launch) {
        if self.live.contains_key(&launch.run) || self.unacknowledged.contains(&launch.run) {
            return;
        }
        if let Some(session) = self.session() {
            session.start(&launch, Request::Start);
        }
        self.live.insert(launch.run, Live { launch: Some(launch), ..Live::default() });
    }

    /// Buffers the start of a command inside the run that `launch` names. It ends with that run, or
    /// when `caller`, a socket, is hung up. Its [`Exit`] is sent there, and is not reported.
    pub fn visit(&mut self, launch: &Launch, caller: OwnedFd) {
        let Some(session) = self.session() else {
            return Exit::Refused("the runner is being replaced".into()).send(caller);
        };
        let caller = Arc::new(Attachment { files: vec![caller], is_terminal: false });
        session.link.outbox.attach(caller);
        session.start(launch, Request::Visit);
    }

    /// The main process of each of these runs that is known to have started and not to have ended.
    pub fn main_processes(
        &self,
        runs: impl std::ops::RangeBounds<RunId>,
    ) -> impl Iterator<Item = (RunId, Process)> {
        self.live.range(runs).filter_map(|(run, live)| Some((*run, live.main?)))
    }

    /// Buffers a stop: SIGTERM, then SIGKILL after `grace`. A second stop can only bring the
    /// SIGKILL forward. It is ignored if the run is unknown or has ended.
    pub fn stop(&mut self, run: RunId, grace: Duration) {
        let Some(live) = self.live.get_mut(&run) else { return };
        let grace = live.grace_left().map_or(grace, |left| left.min(grace));
        live.stop = Some((Instant::now(), grace));
        self.request(&Request::Stop { run, grace });
    }

    /// Buffers a signal, by its number, for the processes of the run that handle it. Where none
    /// does, only a signal that asks for the end is sent, to the main process.
    pub fn signal(&mut self, run: RunId, signal: i32) {
        let is_dialing = self.session().is_none();
        let Some(live) = self.live.get_mut(&run) else { return };
        live.signal = is_dialing.then_some(signal);
        self.request(&Request::Signal { run, signal });
    }

    /// Buffers leave to forget these ended runs.
    pub fn acknowledge(&mut self, runs: &[RunId]) {
        for run in runs {
            self.unacknowledged.remove(run);
        }
        if !runs.is_empty() {
            self.request(&Request::Acknowledge(runs.into()));
        }
    }

    /// Sends all that is buffered, waiting for the runner to take it. Cancel-safe.
    pub async fn flush(&mut self) {
        if let Some(session) = self.session() {
            session.link.flush().await;
        }
    }

    /// Sends what can be sent without waiting, and leaves the rest to [`Self::reports`].
    pub fn try_flush(&mut self) {
        if let Some(session) = self.session() {
            session.link.try_flush();
        }
    }

    /// Appends at least one report, and sends what is buffered while it waits. Cancel-safe.
    ///
    /// A runner that died is replaced. An error says that this failed; nothing is lost, and the
    /// next call tries again after a pause.
    pub async fn reports(&mut self, into: &mut Vec<Report>) -> io::Result<()> {
        let before = into.len();
        while into.len() == before {
            match &mut self.connection {
                Connection::Up(session, dialer) => match session.link.inbox.pop()? {
                    Some(report) => self.take_reports(report, into)?,
                    None if session.link.receive().await? => {}
                    None => {
                        if let Some(dialer) = dialer.take() {
                            self.connection = Connection::dial(dialer, Duration::ZERO);
                        }
                    }
                },
                Connection::Dialing(dialing) => match dialing.await {
                    (dialer, Ok((link, greeting))) => {
                        self.connection = Connection::Up(Session::new(link), Some(dialer));
                        self.enforcement = greeting.enforcement;
                        self.catch_up(greeting.adopted, into);
                    }
                    (dialer, Err(error)) => {
                        self.connection = Connection::dial(dialer, REDIAL_PAUSE);
                        return Err(error);
                    }
                },
            }
        }
        Ok(())
    }

    pub fn enforcement(&self) -> Enforcement {
        self.enforcement.clone()
    }

    fn session(&mut self) -> Option<&mut Session> {
        match &mut self.connection {
            Connection::Up(session, _) => Some(session),
            Connection::Dialing(_) => None,
        }
    }

    fn request(&mut self, request: &Request) {
        if let Some(session) = self.session() {
            session.link.outbox.push(request);
        }
    }

    fn take_reports(&mut self, first: Report, into: &mut Vec<Report>) -> io::Result<()> {
        self.take(first, into);
        while let Some(session) = self.session()
            && let Some(report) = session.link.inbox.pop()?
        {
            self.take(report, into);
        }
        Ok(())
    }

    fn take(&mut self, report: Report, into: &mut Vec<Report>) {
        match report {
            Report::Started(run, _, main) => {
                let Some(live) = self.live.get_mut(&run) else { return };
                (live.launch, live.main) = (None, Some(main));
            }
            Report::Ended(run, ..) => {
                if self.live.remove(&run).is_none() {
                    return;
                }
                self.unacknowledged.insert(run);
            }
        }
        into.push(report);
    }

    /// Reports what a new runner knows and we do not, and tells it what it has missed.
    fn catch_up(&mut self, adopted: Adopted, into: &mut Vec<Report>) {
        for (run, exit, usage) in adopted.ended {
            self.take(Report::Ended(run, exit, usage), into);
            if !self.unacknowledged.contains(&run) {
                self.acknowledge(&[run]);
            }
        }
        let running: BTreeMap<_, _> = adopted.running.iter().map(|it| (it.run, it.main)).collect();
        for (run, mut live) in std::mem::take(&mut self.live) {
            match (running.get(&run), live.launch.take()) {
                (Some(&main), _) => drop(self.live.insert(run, Live::of(main))),
                (None, Some(launch)) => self.start(launch),
                (None, None) => {
                    self.unacknowledged.insert(run);
                    into.push(Report::Ended(run, Exit::StatusLost, Usage::default()));
                }
            }
            if let Some(signal) = live.signal {
                self.signal(run, signal);
            }
            if let Some(grace) = live.grace_left() {
                self.stop(run, grace);
            }
        }
    }
}

impl Live {
    fn of(main: Process) -> Self {
        Self { main: Some(main), ..Self::default() }
    }

    fn grace_left(&self) -> Option<Duration> {
        self.stop.map(|(asked, grace)| grace.saturating_sub(asked.elapsed()))
    }
}

impl Connection {
    fn dial(mut dialer: Box<Dialer>, pause: Duration) -> Self {
        Self::Dialing(Box::pin(async move {
            tokio::time::sleep(pause).await;
            let outcome = dialer.dial().await;
            (dialer, outcome)
        }))
    }
}

/// A link, and the programs that its runner holds.
struct Session {
    link: Link,
    slots: [Option<Arc<Program>>; PROGRAM_SLOTS as usize],
    oldest_slot: u8,
}

impl Session {
    fn new(link: Link) -> Box<Self> {
        Box::new(Self { link, slots: Default::default(), oldest_slot: 0 })
    }

    fn start<'a>(&mut self, launch: &'a Launch, request: fn(Start<'a>) -> Request<'a>) {
        let slot = self.slot_of(&launch.program);
        let attachment = launch.attachment.as_ref();
        attachment.into_iter().for_each(|files| self.link.outbox.attach(Arc::clone(files)));
        self.link.outbox.push(&request(Start {
            run: launch.run,
            slot,
            env: Cow::Borrowed(&launch.env),
            output: launch.output.as_ref().map(Cow::Borrowed),
            limits: Limits { cpu_millis: launch.cpu_millis, memory: launch.memory },
            gpus: Cow::Borrowed(&launch.gpus),
            devices: launch.devices.as_deref().map(Cow::Borrowed),
            files: attachment.map_or(0, |attachment| attachment.files.len()),
            is_terminal: attachment.is_some_and(|attachment| attachment.is_terminal),
        }));
    }

    fn slot_of(&mut self, program: &Arc<Program>) -> u8 {
        let holds = |slot: &u8| {
            self.slots[usize::from(*slot)].as_ref().is_some_and(|held| Arc::ptr_eq(held, program))
        };
        if let Some(slot) = (0..PROGRAM_SLOTS).find(holds) {
            return slot;
        }
        let slot = self.oldest_slot;
        self.oldest_slot = (slot + 1) % PROGRAM_SLOTS;
        self.slots[usize::from(slot)] = Some(Arc::clone(program));
        self.link.outbox.push(&Request::Define { slot, program: Cow::Borrowed(program) });
        slot
    }
}
