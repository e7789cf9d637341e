//! The process that talks to the API server. It takes the Lease, tells the daemon what it sees and
//! carries out the daemon's orders, over the socket that is its standard input.
//!
//! It keeps nothing and decides nothing. When it loses the Lease or the daemon it exits, and the
//! daemon starts over with a new one.

pub mod api;
mod daemon;
mod lease;
mod orders;
mod watch;

use allot_kubernetes::objects::{
    Claim, CsiNode, Namespace, Node, Pod, PodGroup, StorageClass, Volume,
};
use allot_kubernetes::protocol::{Notice, Setup, VERSION};
use anyhow::{Context, Result, ensure};
use api::Api;
use daemon::{Inbox, Outbox};
use lease::Lease;
use std::process::ExitCode;
use std::rc::Rc;
use tokio::task::spawn_local;

pub fn main() -> ExitCode {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        tokio::task::LocalSet::new().block_on(&runtime, serve())
    };
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("allot-kubernetes: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn serve() -> Result<()> {
    let (mut inbox, outbox, sending) =
        daemon::connect().context("this program is started by `allot serve`")?;
    let sending = spawn_local(sending);
    if let Err(error) = session(&mut inbox, &outbox).await {
        outbox.send(&Notice::Trouble(format!("{error:#}")));
    }
    outbox.close();
    Ok(sending.await?)
}

async fn session(inbox: &mut Inbox, outbox: &Outbox) -> Result<()> {
    let Some(setup) = inbox.next::<Setup>().await? else { return Ok(()) };
    ensure!(setup.version == VERSION, "the daemon needs {}, and this is {VERSION}", setup.version);
    let api = Api::connect(setup.kubeconfig.as_deref()).await?;
    let mut lease = Lease::new(api.clone(), &setup);
    tokio::select! {
        () = lease.acquire(outbox) => {}
        _ = inbox.next::<()>() => return Ok(()),
    }
    let watcher = watch::Watcher { api: api.clone(), outbox, scheduler: &setup.scheduler_name };
    let watches = async {
        tokio::join!(
            watcher.follow::<Pod>(),
            watcher.follow::<Node>(),
            watcher.follow::<Namespace>(),
            watcher.follow::<Claim>(),
            watcher.follow::<Volume>(),
            watcher.follow::<StorageClass>(),
            watcher.follow::<CsiNode>(),
            watcher.follow::<PodGroup>(),
        )
    };
    let clerk = Rc::new(orders::Clerk::new(api, outbox.clone(), lease.term()));
    let obey = async {
        while let Some(order) = inbox.next().await? {
            spawn_local(clerk.clone().carry_out(order));
        }
        anyhow::Ok(())
    };
    let outcome = tokio::select! {
        outcome = obey => outcome,
        lost = lease.hold() => Err(lost),
        _ = watches => Ok(()),
    };
    lease.term().end();
    if outcome.is_ok() && clerk.is_idle() {
        lease.release().await;
    }
    outcome
}
