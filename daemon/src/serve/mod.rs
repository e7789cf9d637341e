//! `allot serve`: starts the daemon's parts, and ends them.

mod health;
mod logging;
mod observe;
mod preview;
mod reload;
pub mod saved;
mod watch;

pub use health::Health;
pub use preview::{Draft, Preview};
pub use reload::{ReloadOutcome, check};

use crate::engine::{self, Handle, Parts};
use crate::journal::Seq;
use crate::state_dir::{ATTACH_SOCKET, SOCKET, StateDir};
use crate::timings::Timings;
use crate::{api, sinks};
use allot_formats::config::{Config, DEFAULT_LISTEN};
use allot_runner::machine::Machine;
use allot_sink_host::{SnapshotRequest, Supervisor};
use anyhow::{Context, Result, bail, ensure};
use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;

/// What the API, reloads and snapshots share. None of it is the scheduler's state.
pub struct Daemon {
    pub state_dir: StateDir,
    pub engine: Handle,
    pub sinks: Supervisor,
    /// The last event that is durable.
    pub synced: tokio::sync::watch::Receiver<Seq>,
    pub timings: Timings,
    pub machine: Arc<Machine>,
    pub started: jiff::Timestamp,
    reloads: reload::Reloads,
    log: logging::Log,
}

/// What reaches the main loop from threads that have no runtime.
enum Prompt {
    Signal(i32),
    Saved(watch::Stamp),
    Snapshot(SnapshotRequest),
}

pub struct Options {
    pub config: Option<PathBuf>,
    pub state_dir: StateDir,
    /// In place of the configuration's.
    pub listen: Option<SocketAddr>,
}

pub fn run(options: Options) -> Result<()> {
    let (prompts, inbox) = mpsc::unbounded_channel();
    forward_signals(prompts.clone())?;
    ensure!(
        options.config.is_none() || !options.state_dir.is_saved(),
        "{} holds a saved simulation, which takes no --config",
        options.state_dir.path().display()
    );
    let file = options.config.map(std::path::absolute).transpose()?;
    // The watch begins before the file is read, so that no save falls between the two.
    let saved = prompts.clone();
    let watcher = file
        .clone()
        .map(|file| watch::start(file, move |stamp| drop(saved.send(Prompt::Saved(stamp)))));
    let machine = Arc::new(crate::cluster::detect(&options.state_dir));
    let config =
        Arc::new(file.as_deref().map_or(Ok(Config::default()), |file| check(file, &machine))?);
    let (state_dir, _lock) = options.state_dir.claim()?;
    let (log, _log_guard) = logging::start(&config.log, &state_dir)?;
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    if let Some(Err(error)) = watcher.filter(|_| config.watch) {
        tracing::warn!(
            "saving the configuration will not reload it; use `allot reload`: {error:#}"
        );
    }
    let port = bind_port(options.listen, &config)?;

    let ask = move |request| drop(prompts.send(Prompt::Snapshot(request)));
    let daemon = Daemon::start(state_dir, machine, (file, config), log, ask)?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(serve(&daemon, port, inbox));
    for socket in [SOCKET, ATTACH_SOCKET] {
        std::fs::remove_file(daemon.state_dir.path().join(socket)).ok();
    }
    runtime.shutdown_background();
    daemon.sinks.shutdown();
    outcome
}

impl Daemon {
    /// `file` is where the configuration came from.
    fn start(
        state_dir: StateDir,
        machine: Arc<Machine>,
        (file, config): (Option<PathBuf>, Arc<Config>),
        log: logging::Log,
        ask_snapshot: impl Fn(SnapshotRequest) + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let settings =
            if state_dir.is_saved() { sinks::all_off() } else { sinks::settings(&config) };
        let timings = Timings::new()?;
        let start_sinks = |seq| {
            Supervisor::start(
                sinks::launcher(),
                state_dir.path().to_owned(),
                settings,
                seq,
                ask_snapshot,
            )
        };
        let Parts { handle, sinks, synced } = engine::start(
            state_dir.clone(),
            machine.clone(),
            config.clone(),
            timings.clone(),
            start_sinks,
        )?;
        let reloads = reload::Reloads::new(file, config);
        Ok(Arc::new(Self {
            state_dir,
            engine: handle,
            sinks,
            synced,
            timings,
            machine,
            started: jiff::Timestamp::now(),
            reloads,
            log,
        }))
    }
}

fn forward_signals(prompts: mpsc::UnboundedSender<Prompt>) -> Result<()> {
    // A file at its size limit is then an error to report, like a full disk, and not a crash.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let forward =
        move || signals.forever().for_each(|signal| drop(prompts.send(Prompt::Signal(signal))));
    std::thread::Builder::new().name("signals".into()).spawn(forward)?;
    Ok(())
}

/// Several users may each run a daemon on one machine, so nobody is owed the default port.
fn bind_port(flag: Option<SocketAddr>, config: &Config) -> Result<Option<TcpListener>> {
    let Some(address) = flag.or(config.listen) else { return Ok(None) };
    match TcpListener::bind(address) {
        Ok(listener) => Ok(Some(listener)),
        Err(error) if flag.is_none() && address == DEFAULT_LISTEN => {
            tracing::warn!(
                "no read-only port, since {address} cannot be had ({error}); choose another with --listen"
            );
            Ok(None)
        }
        Err(error) => Err(error).with_context(|| format!("cannot listen on {address}")),
    }
}

async fn serve(
    daemon: &Arc<Daemon>,
    port: Option<TcpListener>,
    mut inbox: mpsc::UnboundedReceiver<Prompt>,
) -> Result<()> {
    if let Some(port) = &port {
        tracing::info!("listening on http://{} (read-only)", port.local_addr()?);
    }
    api::serve(daemon.clone(), port)?;
    tracing::info!("ready, with the state folder {}", daemon.state_dir.path().display());
    sd_notify::notify(&[NotifyState::Ready]).ok();
    loop {
        let daemon = daemon.clone();
        let prompt = tokio::select! {
            Some(prompt) = inbox.recv() => prompt,
            () = daemon.engine.stopped() => bail!("the scheduler failed; tasks run on, and a restart adopts them"),
        };
        match prompt {
            Prompt::Signal(SIGHUP) => drop(tokio::spawn(async move { daemon.reload(None).await })),
            Prompt::Saved(stamp) => {
                drop(tokio::spawn(async move { daemon.reload(Some(stamp)).await }))
            }
            Prompt::Snapshot(request) => {
                drop(tokio::spawn(async move { daemon.send_snapshot(request).await }))
            }
            Prompt::Signal(_) => break,
        }
    }
    sd_notify::notify(&[NotifyState::Stopping]).ok();
    let stop = daemon.engine.change(|engine| {
        engine.stop();
        engine.scheduler.live_jobs()
    });
    match tokio::time::timeout(Duration::from_secs(10), stop)
        .await
        .context("the journal could not be written before stopping")??
    {
        0 => tracing::info!("stopped"),
        live => tracing::info!(
            "stopped; live jobs ({live}) are kept, and the next daemon adopts their running tasks"
        ),
    }
    Ok(())
}
