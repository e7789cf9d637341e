//! Ending all the processes of one task: SIGTERM, a grace, SIGKILL.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::process::{self, Process};

const LONGEST_GRACE: Duration = Duration::from_secs(365 * 24 * 3600);

pub struct Ending {
    kill_at: Instant,
    /// Parents come first, so that a shell is signalled before it sees its command die.
    members: Vec<Member>,
    has_begun: bool,
}

struct Member {
    process: Process,
    was_warned: bool,
}

impl Ending {
    pub fn new(grace: Duration) -> Self {
        let kill_at = Instant::now() + grace.min(LONGEST_GRACE);
        Self { kill_at, members: Vec::new(), has_begun: false }
    }

    pub fn hasten(&mut self, grace: Duration) {
        self.kill_at = self.kill_at.min(Self::new(grace).kill_at);
    }

    pub fn kill_at(&self) -> Instant {
        self.kill_at
    }

    pub fn add(&mut self, process: Process) {
        if !self.has(process.pid) {
            self.members.push(Member { process, was_warned: false });
        }
    }

    pub fn has(&self, pid: i32) -> bool {
        self.members.iter().any(|member| member.process.pid == pid)
    }

    pub fn is_over(&self) -> bool {
        self.members.is_empty()
    }

    /// Forgets the dead, finds the descendants of the living, and sends the signals that are due.
    pub fn sweep(&mut self, now: Instant) {
        self.members.retain(|member| member.process.is_alive());
        let pids = self.add_descendants();
        for member in &mut self.members {
            // What a task starts during its grace is its clean-up, unless it then abandons it.
            let is_orphan = || member.process.parent().is_some_and(|pid| !pids.contains(&pid));
            if !member.was_warned && (!self.has_begun || is_orphan()) {
                member.was_warned = true;
                member.process.signal(&[Signal::TERM, Signal::CONT]);
            }
            if now >= self.kill_at {
                member.process.signal(&[Signal::KILL]);
            }
        }
        self.has_begun = true;
    }

    fn add_descendants(&mut self) -> HashSet<i32> {
        let mut pids: HashSet<i32> = self.members.iter().map(|member| member.process.pid).collect();
        let mut next = 0;
        while let Some(member) = self.members.get(next) {
            let children = process::children_of(member.process.pid);
            let new = children.into_iter().filter(|pid| pids.insert(*pid)).map(Process::seen_now);
            self.members.extend(new.map(|process| Member { process, was_warned: false }));
            next += 1;
        }
        pids
    }
}
