//! Who is asking, as the kernel tells it, and what they may do.

use super::Api;
use super::error::{Error, Reply};
use super::found::{Found, find};
use crate::engine::Engine;
use allot_runner::ResourceLimits;
use allot_scheduler::{Identity, JobId, Name, QueueId};
use anyhow::Context;
use axum::extract::{ConnectInfo, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use nix::unistd::{Gid, Group, Uid, User};
use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use tokio::net::UnixStream;
use tokio::net::unix::UCred;

/// How long a change to a user's groups may go unnoticed.
const LOOKUP_LIFETIME: Duration = Duration::from_secs(2);

/// One connection. Its limits are read once, since that costs more than the rest of a submission.
#[derive(Clone)]
pub struct Peer(Option<UCred>, Arc<OnceLock<ResourceLimits>>);

impl Peer {
    pub fn of(socket: &UnixStream) -> Self {
        Self(socket.peer_cred().ok(), Arc::default())
    }

    pub fn uid(&self) -> Option<u32> {
        self.0.map(|peer| peer.uid())
    }

    pub fn limits(&self) -> anyhow::Result<ResourceLimits> {
        let limits = self.1.get().cloned().map_or_else(|| self.read_limits(), Ok)?;
        self.1.get_or_init(|| limits.clone());
        Ok(limits)
    }

    /// The kernel is asked and not the client, so that nobody gains a limit through the daemon.
    fn read_limits(&self) -> anyhow::Result<ResourceLimits> {
        match self.0.and_then(|peer| Some((peer.pid()?, peer.uid()))) {
            Some((pid @ 1.., uid)) if crate::state_dir::is_root() => ResourceLimits::of(pid, uid)?
                .context("cannot read your resource limits: the process that connected has ended, or is setuid"),
            Some((pid @ 1.., uid)) => Ok(ResourceLimits::of(pid, uid)?.unwrap_or_default()),
            // It is outside the daemon's container.
            _ => Ok(ResourceLimits::default()),
        }
    }
}

pub struct Caller {
    pub uid: u32,
    pub gid: u32,
    pub who: Identity,
    looked_up: Instant,
}

/// Recent answers from the user database, which may be slow.
#[derive(Default)]
pub struct Accounts(parking_lot::Mutex<HashMap<(u32, u32), Arc<Caller>>>);

pub async fn identify(
    State(api): State<Api>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    request.extensions_mut().insert(api.accounts.caller(peer).await?);
    Ok(next.run(request).await)
}

impl Accounts {
    pub async fn caller(&self, peer: Peer) -> Reply<Arc<Caller>> {
        let own = Uid::effective();
        let served = peer.0.filter(|peer| own.is_root() || peer.uid() == own.as_raw());
        let ids @ (uid, gid) = served.map(|peer| (peer.uid(), peer.gid())).ok_or_else(|| {
            Error::forbidden(
                "this daemon serves only the user who runs it; one run as root serves everyone",
            )
        })?;
        let known = self.0.lock().get(&ids).cloned();
        if let Some(caller) = known.filter(|it| it.looked_up.elapsed() < LOOKUP_LIFETIME) {
            return Ok(caller);
        }
        let look_up = tokio::task::spawn_blocking(move || Caller::look_up(uid, gid));
        let caller = Arc::new(look_up.await.map_err(anyhow::Error::from)??);
        self.0.lock().insert(ids, caller.clone());
        Ok(caller)
    }
}

impl Caller {
    /// A user or group with no name goes by its number.
    fn look_up(uid: u32, gid: u32) -> anyhow::Result<Self> {
        let user = User::from_uid(Uid::from_raw(uid))?;
        let mut gids = vec![Gid::from_raw(gid)];
        if let Some(user) = &user {
            gids.extend(
                nix::unistd::getgrouplist(&CString::new(user.name.as_str())?, user.gid)?
                    .into_iter()
                    .filter(|other| other.as_raw() != gid),
            );
        }
        let group = |gid: Gid| {
            Group::from_gid(gid)
                .ok()
                .flatten()
                .map_or_else(|| gid.to_string(), |group| group.name)
                .into()
        };
        let user: Name = user.map_or_else(|| uid.to_string(), |user| user.name).into();
        Ok(Self {
            uid,
            gid,
            who: Identity { user, groups: gids.into_iter().map(group).collect() },
            looked_up: Instant::now(),
        })
    }

    pub fn is_admin(&self, engine: &Engine) -> bool {
        self.uid == Uid::effective().as_raw() || engine.config.admins.admits(&self.who)
    }

    pub fn administers(&self, engine: &Engine, queue: QueueId) -> bool {
        self.is_admin(engine) || engine.scheduler.administers(&self.who, queue)
    }

    /// The job, if the caller owns it or administers its queue.
    pub fn controlled(&self, engine: &Engine, job: JobId) -> Reply<Found> {
        let found = find(engine, job)?;
        let spec = &found.status.spec;
        if spec.user == self.who.user || self.administers(engine, spec.queue) {
            return Ok(found);
        }
        Err(Error::forbidden(format!(
            "permission denied: job {job} belongs to {}, and you do not administer its queue",
            spec.user
        )))
    }
}

/// A job's user with the groups that they have now. It may wait for the user database.
pub fn identity_of(name: &str) -> Identity {
    let user = User::from_name(name).ok().flatten();
    let known = user.and_then(|user| Caller::look_up(user.uid.as_raw(), user.gid.as_raw()).ok());
    Identity {
        user: name.into(),
        groups: known.map(|caller| caller.who.groups).unwrap_or_default(),
    }
}
