//! Commands that run inside another task's allocation.
//!
//! A guest is kept like any task, so it too leaves nothing behind and survives the runner. But its
//! end is told to its caller and not to the daemon, and it ends when its caller or its host does.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::rc::Rc;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::Uid;

use super::Tasks;
use super::leftovers::LEFTOVER_GRACE;
use crate::protocol::Start;
use crate::server::shortage;
use crate::server::spawn::Image;
use crate::{Exit, RunId};

/// Each holds a descriptor of the runner's.
const MOST_PER_TASK: usize = 64;
const MOST_PER_USER: usize = 256;

fn uid_of(caller: BorrowedFd) -> Option<Uid> {
    rustix::net::sockopt::socket_peercred(caller).ok().map(|peer| peer.uid)
}

impl Tasks {
    /// `start` names the host.
    pub fn visit(
        &mut self,
        mut start: Start,
        image: Result<Rc<Image>, Exit>,
        streams: &[OwnedFd],
        caller: OwnedFd,
    ) {
        let host = start.run;
        let outcome = image.and_then(|image| {
            if self.live.get(&host).is_none_or(|task| task.exit.is_some()) {
                return Err(Exit::Refused("the task has ended".into()));
            }
            if self.guests_of(host).count() >= MOST_PER_TASK {
                let why = format!("a task takes at most {MOST_PER_TASK} commands at once");
                return Err(Exit::Refused(why));
            }
            let (user, most) =
                (uid_of(caller.as_fd()), MOST_PER_USER.min(shortage::allowance().div_ceil(2)));
            if self.caller_fds().filter(|other| uid_of(*other) == user).count() >= most {
                return Err(Exit::Refused(format!(
                    "a user may have at most {most} such commands at once"
                )));
            }
            if self.guests.len() >= shortage::allowance() {
                return Err(Exit::Refused("the runner has no descriptor to spare".into()));
            }
            start.run.guest = self.guests_of(host).last().map_or(1, |last| last.guest + 1);
            self.spawn(&start, image, streams)
        });
        match outcome {
            Ok(()) => drop(self.guests.insert(start.run, Some(caller))),
            Err(exit) => exit.send(caller),
        }
    }

    pub(super) fn guests_of(&self, host: RunId) -> impl Iterator<Item = RunId> {
        let after = self.guests.range(host..).map(|(guest, _)| *guest);
        after.take_while(move |guest| guest.host() == host)
    }

    pub(super) fn dismiss_guests(&mut self, host: RunId) {
        for guest in self.guests_of(host).collect::<Vec<_>>() {
            self.stop(guest, LEFTOVER_GRACE);
        }
    }

    pub fn caller_fds(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.guests.values().flatten().map(AsFd::as_fd)
    }

    pub fn check_callers(&mut self) {
        let has_hung_up = |caller: &mut OwnedFd| {
            let mut fds = [PollFd::new(caller, PollFlags::empty())];
            rustix::event::poll(&mut fds, Some(&Timespec::default())) == Ok(1)
        };
        let abandoned = |(guest, caller): (&RunId, &mut Option<OwnedFd>)| {
            caller.take_if(has_hung_up).map(|_| *guest)
        };
        for guest in self.guests.iter_mut().filter_map(abandoned).collect::<Vec<_>>() {
            self.stop(guest, LEFTOVER_GRACE);
        }
    }
}
