//! The runner's end of the connection to a daemon.

use std::collections::HashMap;
use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::rc::Rc;

use rustix::event::{PollFd, PollFlags};

use super::spawn::Image;
use super::tasks::Tasks;
use crate::Report;
use crate::protocol::{Inbox, Outbox, Request, Socket, VERSION};

pub struct Daemon {
    socket: UnixStream,
    inbox: Inbox,
    outbox: Outbox,
    images: HashMap<u8, Result<Rc<Image>, crate::Exit>>,
}

impl Daemon {
    pub fn accept(listener: &UnixListener, tasks: &mut Tasks) -> Option<Self> {
        super::shortage::await_working_set();
        let (socket, _) = listener.accept().ok()?;
        let peer =
            nix::sys::socket::getsockopt(&socket, nix::sys::socket::sockopt::PeerCredentials);
        let peer = peer.ok().filter(|peer| peer.uid() == rustix::process::geteuid().as_raw())?;
        let mut outbox = Outbox::default();
        outbox.push(&VERSION);
        outbox.push(&tasks.greet(peer.pid()));
        Some(Self { socket, inbox: Inbox::default(), outbox, images: HashMap::new() })
    }

    pub fn poll_fd(&self) -> PollFd<'_> {
        let writing = if self.outbox.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
        PollFd::new(&self.socket, PollFlags::IN | writing)
    }

    /// Handles what has arrived. False once the daemon is gone, or makes no sense.
    pub fn hear(&mut self, tasks: &mut Tasks) -> bool {
        self.inbox.receive(&self.socket) != Socket::Closed && self.handle_requests(tasks).is_ok()
    }

    pub fn tell(&mut self, reports: &[Report]) {
        for report in reports {
            self.outbox.push(report);
        }
        self.outbox.send(&self.socket);
    }

    fn image(&self, slot: u8) -> io::Result<Result<Rc<Image>, crate::Exit>> {
        self.images.get(&slot).cloned().ok_or(io::ErrorKind::InvalidData.into())
    }

    fn handle_requests(&mut self, tasks: &mut Tasks) -> io::Result<()> {
        while let Some(request) = self.inbox.pop()? {
            match request {
                Request::Define { slot, program } => {
                    self.images.insert(slot, Image::new(&program).map(Rc::new));
                }
                Request::Start(start) => {
                    let streams = self.inbox.take_files(start.files)?;
                    tasks.start(&start, self.image(start.slot)?, &streams);
                }
                Request::Visit(start) => {
                    let mut streams = self.inbox.take_files(1 + start.files)?;
                    let (caller, image) = (streams.remove(0), self.image(start.slot)?);
                    tasks.visit(start, image, &streams, caller);
                }
                Request::Stop { run, grace } => tasks.stop(run, grace),
                Request::Signal { run, signal } => tasks.signal(run, signal),
                Request::Acknowledge(runs) => tasks.acknowledge(&runs),
            }
        }
        Ok(())
    }
}
