//! Starts host processes, and asks short-lived ones about a plugin.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use allot_plugin_api::{Sink, Wants, abi};
use anyhow::{Context, Result, bail, ensure};
use rustix::io::Errno;
use rustix::process::Signal;
use serde_json::Value;

use crate::library;
use crate::protocol::{self, Order, Report};
use crate::settings::{Settings, SinkSettings, is_valid_name};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// A sink that is linked into the binary.
#[derive(Clone, Copy)]
pub struct BuiltIn {
    pub(crate) name: &'static str,
    pub(crate) plugin: abi::Plugin,
}

impl BuiltIn {
    pub const fn new<S: Sink>(name: &'static str) -> Self {
        Self { name, plugin: abi::Plugin::of::<S>() }
    }
}

/// A plugin that is known to load.
#[derive(Clone)]
pub(crate) struct Plugin {
    pub code: Code,
    pub wants: Wants,
}

#[derive(Clone)]
pub(crate) enum Code {
    BuiltIn(BuiltIn),
    Library(Arc<File>),
}

impl PartialEq for Plugin {
    fn eq(&self, other: &Self) -> bool {
        match (&self.code, &other.code) {
            (Code::BuiltIn(ours), Code::BuiltIn(theirs)) => ours.name == theirs.name,
            (Code::Library(ours), Code::Library(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }
}

/// How to start a process that calls [`host_main`](crate::host_main) with the same built-ins.
#[derive(Clone)]
pub struct Launcher {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub built_ins: &'static [BuiltIn],
}

impl Launcher {
    /// Runs this very binary, even after an upgrade has replaced its file.
    pub fn this_binary(subcommand: &str, built_ins: &'static [BuiltIn]) -> Self {
        Self { program: "/proc/self/exe".into(), args: vec![subcommand.into()], built_ins }
    }

    /// Refuses settings that a sink's plugin refuses, by sink and key. A plugin that is missing or
    /// unusable is no error. Blocks while each configured drop-in is asked in a child process.
    pub fn check(&self, settings: &Settings) -> Result<()> {
        self.check_with(settings, |_| None)
    }

    /// `loaded` gives the copies that need not be made again.
    pub(crate) fn check_with(
        &self,
        settings: &Settings,
        loaded: impl Fn(&str) -> Option<Plugin>,
    ) -> Result<()> {
        for (sink, entry) in &settings.sinks {
            const RULE: &str = "a name has 1 to 64 letters, digits, `_` or `-`";
            let name = entry.plugin_name(sink);
            ensure!(is_valid_name(sink), "sinks.{}: {RULE}", sink.escape_debug());
            ensure!(is_valid_name(name), "sinks.{sink}.plugin: {RULE}");
            ensure!(!entry.stall_timeout.is_zero(), "sinks.{sink}.stall_timeout: must be above 0");
            let on_disk = || self.load(&library::path_of(settings.plugin_dir.as_ref()?, name)).ok();
            if let Some(plugin) = loaded(name).or_else(on_disk).or_else(|| self.built_in(name)) {
                self.check_entry(&plugin, sink, entry)?;
            }
        }
        Ok(())
    }

    /// Asks one version of the plugin `name` about each sink that it would serve.
    pub(crate) fn check_sinks_of(
        &self,
        name: &str,
        plugin: &Plugin,
        settings: &Settings,
    ) -> Result<()> {
        let mut served = settings
            .sinks
            .iter()
            .filter(|(sink, entry)| entry.plugin_name(sink) == name)
            .peekable();
        if served.peek().is_none() {
            return self.check_entry(plugin, name, &SinkSettings::default());
        }
        served.try_for_each(|(sink, entry)| self.check_entry(plugin, sink, entry))
    }

    fn check_entry(&self, plugin: &Plugin, sink: &str, entry: &SinkSettings) -> Result<()> {
        match &plugin.code {
            Code::BuiltIn(built_in) => built_in.plugin.check_settings(&entry.settings),
            // Turning off a drop-in must work whatever is wrong with it.
            Code::Library(_) if !entry.enabled => Ok(()),
            Code::Library(copy) => {
                self.probe(Arc::clone(copy), Some(entry.settings.clone())).map(drop)
            }
        }
        .with_context(|| format!("sinks.{sink}"))
    }

    pub(crate) fn built_in(&self, name: &str) -> Option<Plugin> {
        let built_in = *self.built_ins.iter().find(|built_in| built_in.name == name)?;
        Some(Plugin { code: Code::BuiltIn(built_in), wants: built_in.plugin.wants().ok()? })
    }

    pub(crate) fn load(&self, path: &Path) -> Result<Plugin> {
        let copy = Arc::new(library::private_copy(path)?);
        let wants = self.probe(Arc::clone(&copy), None)?;
        Ok(Plugin { code: Code::Library(copy), wants })
    }

    fn probe(&self, copy: Arc<File>, settings: Option<Value>) -> Result<Wants> {
        let (mut command, socket) = self.command("probe", &Code::Library(copy))?;
        socket.set_read_timeout(Some(PROBE_TIMEOUT))?;
        socket.set_write_timeout(Some(PROBE_TIMEOUT))?;
        let mut child = command.stderr(Stdio::null()).spawn().context("cannot start a host")?;
        // The command holds the child's end of the socket, which would hide the child's death.
        drop(command);
        let began = Instant::now();
        let answer = protocol::send(&socket, &Order::Probe { settings })
            .and_then(|()| protocol::receive(&mut BufReader::new(&socket)));
        let is_gone =
            answer.as_ref().map_or_else(|_| began.elapsed() < PROBE_TIMEOUT, Option::is_none);
        child.kill()?;
        let exit = child.wait()?;
        match answer {
            Ok(Some(Report::Probed(wants))) => Ok(wants),
            Ok(Some(Report::Failed(error))) => bail!(error),
            _ if is_gone && exit.signal() == Some(Signal::KILL.as_raw()) => {
                Err(Errno::AGAIN).context("its host was killed while loading")
            }
            Ok(_) => bail!("it crashed while loading ({exit})"),
            Err(_) => bail!("it did not load within {PROBE_TIMEOUT:?}"),
        }
    }

    /// A host finds its library on standard input and its socket on standard output. `label`
    /// serves those who read `ps`.
    pub(crate) fn command(&self, label: &str, code: &Code) -> io::Result<(Command, UnixStream)> {
        let (ours, theirs) = UnixStream::pair()?;
        let library = match code {
            Code::BuiltIn(_) => Stdio::null(),
            Code::Library(copy) => copy.try_clone()?.into(),
        };
        let mut command = Command::new(&self.program);
        command.arg0("allot").args(&self.args).arg(format!("sink={label}"));
        // In a group of its own, Ctrl-C does not end a host before it has flushed.
        command.process_group(0).env_remove("NOTIFY_SOCKET");
        command.stdin(library).stdout(OwnedFd::from(theirs));
        Ok((command, ours))
    }
}
