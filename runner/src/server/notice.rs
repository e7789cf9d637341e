//! Finds the processes of a task that a signal is meant for.
//!
//! The program with the checkpoint handler is often below a shell or a launcher, which the same
//! signal would kill. So it goes to those that have asked for it.

use procfs::FromRead;
use procfs::process::{Stat, StatFlags, Status};
use rustix::process::Signal;

use super::process::{self, Process};

/// These mean "end", so they are sent also where nobody handles them.
const ENDING: [Signal; 5] = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::KILL];

#[derive(Clone, Copy, PartialEq)]
enum Interest {
    None,
    /// It catches every signal, as bash does in order to die after its `EXIT` trap.
    Blanket,
    Deliberate,
}

pub fn send(main: Process, signal: Signal) {
    if !main.is_alive() {
        return;
    }
    let (mut deliberate, mut blanket) = (Vec::new(), None);
    let mut rest = vec![(main, Interest::None)];
    while let Some((process, parents)) = rest.pop() {
        let interest = interest(process.pid, signal);
        match interest {
            Interest::None => {}
            // Such as a data loader's workers, which would each write the checkpoint.
            _ if interest == parents && is_mere_fork(process.pid) => {}
            Interest::Blanket => blanket = Some(process),
            Interest::Deliberate => deliberate.push(process),
        }
        let children = process::children_of(process.pid).into_iter();
        rest.extend(children.map(|pid| (Process::seen_now(pid), interest)));
    }
    if deliberate.is_empty() {
        deliberate.extend(if ENDING.contains(&signal) { Some(main) } else { blanket });
    }
    deliberate.into_iter().for_each(|process| process.signal(&[signal]));
}

fn interest(pid: i32, signal: Signal) -> Interest {
    let Ok(status) = Status::from_file(format!("/proc/{pid}/status")) else {
        return Interest::None;
    };
    let has = |set: u64, signal: Signal| set >> (signal.as_raw() - 1) & 1 == 1;
    let singles_out = |set| has(set, signal) && !has(set, Signal::VTALARM);
    // A program that reads signals through `signalfd` or `sigwait` blocks them.
    if singles_out(status.sigcgt) || singles_out(status.sigblk) {
        Interest::Deliberate
    } else if has(status.sigcgt, signal) {
        Interest::Blanket
    } else {
        Interest::None
    }
}

fn is_mere_fork(pid: i32) -> bool {
    Stat::from_file(format!("/proc/{pid}/stat"))
        .is_ok_and(|stat| stat.flags & StatFlags::PF_FORKNOEXEC.bits() != 0)
}
