//! Each rule that can make a ready task wait, written once. Placement asks whether a check passes,
//! and the recorded events and `why` add the numbers to the same verdict.

mod berths;
mod gangs;
mod leaders;
mod limits;
mod nodes;

pub(crate) use berths::{RoomFor, Search, sites_of};

use crate::state::*;
use crate::*;

/// Which claims under a limit a task must leave room for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    /// All of them.
    Ordinary,
    /// It is within its capacity: all but yielding reservations.
    Entitled,
    /// It has this leaf's reservation: promises, and reservations that take precedence.
    Holder(QueueId),
    /// It ends before this leaf's reservation can be met: all but that one's resources.
    Backfill(QueueId),
    /// Room was promised to it: none.
    Promised,
}

impl GateKey {
    pub fn standing(&self) -> Standing {
        self.holder.map_or(Standing::Ordinary, Standing::Holder)
    }
}

impl Scheduler {
    /// The numbers behind a gate's verdict.
    pub(crate) fn reason_at(&self, key: GateKey, verdict: Code) -> Option<Reason> {
        match key.account {
            Some(id) => {
                self.limit_reason(id, &self.shapes.demands[key.shape], key.standing(), verdict)
            }
            None => self.node_reason(key.shape, verdict),
        }
    }
}

pub(crate) fn shortfall(
    request: &Resources,
    room: &Resources,
    used: &Resources,
    limit: &Resources,
) -> Option<Shortfall> {
    let resource = request.scarcest_in(room)?;
    Some(Shortfall {
        resource,
        asked: request[resource],
        used: used[resource],
        limit: limit[resource],
    })
}

/// How much of `used` must go before `need` fits under `limit`, which `used` may already exceed.
pub(crate) fn lack_of(need: &Resources, used: &Resources, limit: &Resources) -> Resources {
    let over = (*need + used).less(limit);
    Resources::from_fn(|at| if need[at] > 0 { over[at] } else { 0 })
}
