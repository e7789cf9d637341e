//! The host process: one thread that feeds one sink.

mod delivery;
mod inbox;
mod loader;

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;

use crate::protocol::{self, Order, Report};
use crate::{Batch, BuiltIn};
use delivery::Delivery;
use inbox::Inbox;

/// The journal, as a host reads it.
pub trait EventSource {
    /// Appends the events with `after < seq <= upto`, in order, and stops once the batch
    /// [is full](Batch::is_full). It starts later where retention has removed some, and appends
    /// nothing only if all of them are gone.
    fn read(&mut self, after: u64, upto: u64, batch: &mut Batch) -> Result<()>;
}

/// The whole life of a host. Its orders come from the socket on standard output, so the caller
/// prints nothing there, and ignores the one argument that names the sink for `ps`. `open` is
/// given the state folder, and is called only for a sink that wants events.
pub fn host_main<S: EventSource>(
    built_ins: &[BuiltIn],
    open: impl FnOnce(&Path) -> Result<S>,
) -> ExitCode {
    let Ok(socket) = attach_to_daemon() else {
        let _ = writeln!(io::stderr(), "a sink's host is started only by the daemon");
        return ExitCode::FAILURE;
    };
    match obey(&socket, built_ins, open) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = protocol::send(&socket, &Report::Failed(format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn attach_to_daemon() -> Result<UnixStream> {
    let socket = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    ensure!(socket.peer_addr()?.is_unnamed());
    // What a plugin prints then goes to the daemon's log.
    rustix::stdio::dup2_stdout(io::stderr())?;
    // If the daemon died before this call, the first use of the socket fails.
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    rustix::thread::set_name(c"allot-sink")?;
    Ok(socket)
}

fn obey<S: EventSource>(
    socket: &UnixStream,
    built_ins: &[BuiltIn],
    open: impl FnOnce(&Path) -> Result<S>,
) -> Result<()> {
    let mut inbox = Inbox::new(socket);
    match inbox.receive()?.context("the daemon gave no order")? {
        Order::Probe { settings } => {
            let plugin = loader::load_standard_input()?;
            if let Some(settings) = settings {
                plugin.check_settings(&settings)?;
            }
            protocol::send(socket, &Report::Probed(plugin.wants()?))
        }
        Order::Run(run) => {
            let plugin = match &run.built_in {
                Some(name) => {
                    let found = built_ins.iter().find(|built_in| built_in.name == name);
                    found.with_context(|| format!("`{name}` is not built in"))?.plugin
                }
                None => loader::load_standard_input()?,
            };
            let wants = plugin.wants()?;
            let source = wants.events.then(|| open(&run.state_dir)).transpose();
            let source = source.context("cannot open the journal")?;
            Delivery::open(&plugin, &run, inbox, socket)?.run(source, Batch::new(&wants))
        }
    }
}
