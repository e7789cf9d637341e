//! The runs that the runner knows, from their start to their acknowledgement.

mod adoption;
mod exits;
mod guests;
mod leftovers;
mod output;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::cgroups::{Cgroup, Cgroups};
use super::detach::Signals;
use super::ending::Ending;
use super::ledger::{Ledger, Record, StartRecord};
use super::notice;
use super::process::{OwnChildren, nanos_since_boot};
use super::spawn::{Image, Relay, Setting, Spawn, Spawner};
use crate::protocol::{Greeting, Start};
use crate::{Adopted, Enforcement, Exit, Report, RunId, Running, Usage};

/// A task that ends sooner has its start and its end reported together.
const STARTED_DELAY: Duration = Duration::from_millis(10);

pub struct Tasks {
    live: HashMap<RunId, Task>,
    ended: BTreeMap<RunId, (Exit, Usage)>,
    /// Live tasks whose main process is our child and has not been reaped, by its pid.
    children: HashMap<i32, RunId>,
    /// Relays that are our children and have not been reaped, by their pids.
    relays: HashMap<i32, RunId>,
    /// Live tasks whose main process is an earlier runner's child, with a pidfd or to be polled.
    adopted: HashMap<RunId, Option<OwnedFd>>,
    /// Live tasks whose main process has ended.
    exited: BTreeSet<RunId>,
    endings: HashMap<RunId, Ending>,
    /// Live tasks that are guests, with the caller's socket until it hangs up.
    guests: BTreeMap<RunId, Option<OwnedFd>>,
    /// When to see whether a task has reached its command.
    start_checks: BTreeSet<(Instant, RunId)>,
    next_sweep: Option<Instant>,
    is_going_down: bool,
    reports: Vec<Report>,

    ledger: Ledger,
    spawner: Spawner,
    cgroups: Result<Cgroups, String>,
    own_children: OwnChildren,
    /// Sets these runs apart from those of another daemon on the machine.
    folder_id: String,
}

struct Task {
    record: StartRecord,
    cgroup: Option<Cgroup>,
    origin: Origin,
    exit: Option<Exit>,
    /// Of the processes that the runner has reaped.
    usage: Usage,
    /// Until then, the exit may yet turn out to be part of a shutdown.
    doubted_until: Option<Instant>,
    was_stopped: bool,
}

enum Origin {
    Spawned {
        spawn: Option<Spawn>,
        start_check: Option<Instant>,
    },
    /// If it was dead already, its pid may since have named someone else's session.
    Adopted {
        was_alive: bool,
    },
}

impl Task {
    fn new(record: StartRecord, cgroup: Option<Cgroup>, origin: Origin) -> Self {
        Self {
            record,
            cgroup,
            origin,
            exit: None,
            usage: Usage::default(),
            doubted_until: None,
            was_stopped: false,
        }
    }
}

impl Tasks {
    /// Takes over the ledger in the working folder.
    pub fn recover() -> io::Result<Self> {
        let dir = Path::new(".");
        let (ledger, contents) = Ledger::open(dir)?;
        let folder = dir.metadata()?;
        let mut tasks = Self {
            live: HashMap::new(),
            ended: contents.ended,
            children: HashMap::new(),
            relays: HashMap::new(),
            adopted: HashMap::new(),
            exited: BTreeSet::new(),
            endings: HashMap::new(),
            guests: BTreeMap::new(),
            start_checks: BTreeSet::new(),
            next_sweep: None,
            is_going_down: false,
            reports: Vec::new(),
            ledger,
            spawner: Spawner::default(),
            cgroups: Err("no daemon has connected".into()),
            own_children: OwnChildren::open(),
            folder_id: format!("{:x}-{:x}", folder.dev(), folder.ino()),
        };
        tasks.adopt(contents.running.into_values());
        tasks.commit();
        Ok(tasks)
    }

    pub fn greet(&mut self, daemon: i32) -> Greeting {
        self.cgroups = Cgroups::claim(daemon);
        let mut running = Vec::new();
        for Task { record, cgroup, .. } in self.live.values().filter(|it| !it.record.run.is_guest())
        {
            if let (Ok(cgroups), Some(cgroup)) = (&self.cgroups, cgroup) {
                let _ = cgroups.apply(cgroup, record.limits);
            }
            running.push(Running { run: record.run, main: record.main, gpus: record.gpus.clone() });
        }
        running.sort_by_key(|task| task.run);
        let ended =
            self.ended.iter().map(|(run, (exit, used))| (*run, exit.clone(), *used)).collect();
        Greeting {
            adopted: Adopted { running, ended, machine_went_down: self.ledger.machine_went_down() },
            enforcement: match &self.cgroups {
                Ok(cgroups) => cgroups.enforcement(),
                Err(why) => Enforcement::none(why),
            },
        }
    }

    pub fn start(&mut self, start: &Start, image: Result<Rc<Image>, Exit>, streams: &[OwnedFd]) {
        if self.live.contains_key(&start.run) || self.ended.contains_key(&start.run) {
            return;
        }
        if let Err(exit) = image.and_then(|image| self.spawn(start, image, streams)) {
            self.end(start.run, exit, Usage::default());
        }
    }

    pub fn stop(&mut self, run: RunId, grace: Duration) {
        let Some(task) = self.live.get_mut(&run) else { return };
        // The short grace of its leftovers, once they are gone, is not the grace for its output.
        let is_first_stop = !std::mem::replace(&mut task.was_stopped, true);
        if is_first_stop && self.endings.get(&run).is_some_and(Ending::is_over) {
            self.endings.remove(&run);
        }
        let ending = self.endings.entry(run).or_insert_with(|| Ending::new(grace));
        ending.hasten(grace);
        if task.exit.is_none() {
            ending.add(task.record.main);
        }
        self.sweep_by(Instant::now());
    }

    pub fn signal(&self, run: RunId, signal: i32) {
        if let (Some(task), Some(signal)) = (self.live.get(&run), Signal::from_named_raw(signal)) {
            notice::send(task.record.main, signal);
        }
    }

    pub fn acknowledge(&mut self, runs: &[RunId]) {
        for run in runs {
            if self.ended.remove(run).is_some() {
                self.ledger.push(&Record::Acknowledged(*run));
            }
        }
    }

    /// Does what is due, and returns what the daemon should hear, once the ledger has it.
    pub fn settle(&mut self, signals: &Signals) -> Vec<Report> {
        let now = Instant::now();
        while let Some(&(at, run)) = self.start_checks.first()
            && at <= now
        {
            self.start_checks.pop_first();
            self.check_start(run, now);
        }
        if self.next_sweep.take_if(|at| *at <= now).is_some() {
            self.sweep(now);
        }
        if !self.exited.is_empty() {
            self.finish_exited(now, signals);
        }
        self.commit();
        self.reports.retain(|(Report::Started(run, ..) | Report::Ended(run, ..))| !run.is_guest());
        std::mem::take(&mut self.reports)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.start_checks.first().map(|(at, _)| *at).into_iter().chain(self.next_sweep).min()
    }

    pub fn is_idle(&self) -> bool {
        self.live.is_empty()
    }

    /// On a full disk, the runner's memory is the only place that has them.
    pub fn holds_unwritten_exits(&self) -> bool {
        !self.ended.is_empty() && !self.ledger.is_complete()
    }

    pub fn is_going_down(&self) -> bool {
        self.is_going_down
    }

    fn spawn(&mut self, start: &Start, image: Rc<Image>, streams: &[OwnedFd]) -> Result<(), Exit> {
        let (run, asked_at) = (start.run, nanos_since_boot());
        if self.is_going_down {
            return Err(Exit::Refused("the machine is shutting down".into()));
        }
        let (name, marker) = (self.name(run), self.marker(run));
        let ledger = self.ledger.admit_start();
        let ledger =
            ledger.map_err(|why| Exit::Refused(format!("cannot record the start: {why}")))?;
        let made = if run.is_guest() {
            let hosts = self.live.get(&run.host()).and_then(|host| host.cgroup.as_ref());
            hosts.map(|cgroup| cgroup.open().map(|dir| (None, dir)))
        } else {
            self.cgroups.as_ref().ok().map(|cgroups| {
                let made = cgroups.create(&name, start.limits, start.devices.as_deref());
                made.map(|(cgroup, dir)| (Some(cgroup), dir))
            })
        };
        let (cgroup, cgroup_dir) = made
            .transpose()
            .map_err(|error| Exit::Refused(format!("cannot make the task's cgroup: {error}")))?
            .unzip();
        let relay = start.output.as_ref().map(|_| Relay::start(start, &image));
        let relay = relay
            .transpose()
            .map_err(|error| Exit::Refused(format!("cannot set up the output: {error}")))?;
        self.relays.extend(relay.as_ref().map(|relay| (relay.process.pid, run)));
        let setting = Setting {
            ledger,
            cgroup: cgroup_dir.as_ref().map(AsFd::as_fd),
            relay: relay.as_ref(),
            streams,
            marker: &marker,
            asked_at,
        };
        let (record, spawn) = self.spawner.spawn(start, image, &setting)?;

        let check_at = Instant::now() + STARTED_DELAY;
        self.start_checks.insert((check_at, run));
        self.children.insert(record.main.pid, run);
        let origin = Origin::Spawned { spawn: Some(spawn), start_check: Some(check_at) };
        self.live.insert(run, Task::new(record, cgroup.flatten(), origin));
        Ok(())
    }

    fn check_start(&mut self, run: RunId, now: Instant) {
        let Some(Task { record, origin, .. }) = self.live.get_mut(&run) else { return };
        let Origin::Spawned { spawn: held, start_check } = origin else { return };
        let Some(spawn) = held else { return };
        *start_check = None;
        match spawn.time_to_exec() {
            Some(time) => self.reports.push(Report::Started(run, time, record.main)),
            None => drop(self.start_checks.insert((*start_check.insert(now + spawn.age()), run))),
        }
        if start_check.is_none()
            && let Some(spawn) = held.take_if(|spawn| spawn.is_spent())
        {
            self.spawner.recycle(spawn);
        }
    }

    /// The variable by which a task's processes are known when their ancestry no longer tells.
    fn marker(&self, run: RunId) -> String {
        format!("ALLOT_RUN={}", self.name(run))
    }

    fn name(&self, run: RunId) -> String {
        format!("{run}@{}", self.folder_id)
    }

    fn sweep_by(&mut self, at: Instant) {
        self.next_sweep = Some(self.next_sweep.map_or(at, |next| next.min(at)));
    }

    fn end(&mut self, run: RunId, exit: Exit, usage: Usage) {
        self.ledger.push(&Record::Ended(run, Cow::Borrowed(&exit), usage));
        if let Some(caller) = self.guests.remove(&run) {
            caller.into_iter().for_each(|caller| exit.send(caller));
            // Its host may have been waiting for it.
            return self.sweep_by(Instant::now());
        }
        self.reports.push(Report::Ended(run, exit.clone(), usage));
        self.ended.insert(run, (exit, usage));
    }

    fn commit(&mut self) {
        let live = self.live.values().map(|task| task.record.as_record());
        let ended = self
            .ended
            .iter()
            .map(|(run, (exit, used))| Record::Ended(*run, Cow::Borrowed(exit), *used));
        self.ledger.commit(live.chain(ended));
    }
}
