//! Each rule that can make a ready task wait, written once. Placement asks whether a check passes,
//! and the recorded events and `why` add the numbers to the same verdict.

use crate::index::ShapeId;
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
    pub(crate) fn limit(&self, id: AccountId) -> &Limit {
        self.accounts[id].limit.as_deref().expect("the account has a limit")
    }

    pub(crate) fn reservation(&self, leaf: QueueId) -> Option<&Reservation> {
        self.queues[leaf].reservation.as_deref()
    }

    /// The part of `leaf`'s reservation that a task of this standing may disregard.
    pub(crate) fn disregarded(&self, leaf: QueueId, standing: Standing) -> Option<Load> {
        let other = self.reservation(leaf)?;
        match standing {
            Standing::Ordinary => None,
            Standing::Entitled => other.yielding.then_some(other.need),
            Standing::Holder(own) => {
                (self.reservation(own)?.precedence() <= other.precedence()).then_some(other.need)
            }
            Standing::Backfill(filled) => {
                (filled == leaf).then_some(Load { jobs: 0, ..other.need })
            }
            Standing::Promised => Some(other.need),
        }
    }

    /// What a task of this standing may still take under the account's limit.
    pub(crate) fn headroom(&self, id: AccountId, standing: Standing) -> Load {
        let (account, limit) = (&self.accounts[id], self.limit(id));
        let unused = limit.max.less(&account.used);
        if standing == Standing::Promised {
            return unused;
        }
        let mut claimed = *account.claimed;
        if standing != Standing::Ordinary {
            for need in
                limit.reservations.iter().filter_map(|&leaf| self.disregarded(leaf, standing))
            {
                claimed.subtract(&need);
            }
        }
        unused.less(&claimed)
    }

    /// The same, but exact only as far as `need`. That mostly spares a look at each reservation.
    pub(crate) fn headroom_for(&self, id: AccountId, need: &Load, standing: Standing) -> Load {
        let least = self.headroom(id, Standing::Ordinary);
        if standing == Standing::Ordinary || need.fits_in(&least) {
            least
        } else {
            self.headroom(id, standing)
        }
    }

    pub(crate) fn limit_verdict(
        &self,
        id: AccountId,
        need: &Load,
        standing: Standing,
    ) -> Option<Code> {
        // A task with a claim was within the capacity when it made that, and later ones borrow.
        let borrows = need.no_borrow
            && !matches!(standing, Standing::Holder(_) | Standing::Promised)
            && self.would_borrow(id, need);
        if need.fits_in(&self.headroom_for(id, need, standing)) {
            return borrows.then_some(Code::NoBorrow);
        }
        let unused = self.headroom(id, Standing::Promised);
        Some(if need.jobs > unused.jobs {
            Code::JobLimit
        } else if need.resources.fits_in(&unused.resources) {
            if borrows { Code::NoBorrow } else { Code::Reserved }
        } else if self.accounts[id].level.user.is_some() {
            Code::UserLimit
        } else {
            Code::QueueMax
        })
    }

    /// Whether the account is a leaf's, whose capacity stops a task that may not borrow.
    pub(crate) fn would_borrow(&self, id: AccountId, need: &Load) -> bool {
        let Level { queue, user } = self.accounts[id].level;
        need.no_borrow
            && user.is_none()
            && self.queues[queue].leaf
            && !self.is_entitled(queue, &need.resources)
    }

    pub(crate) fn passes_limits(&self, member: AccountId, need: &Load, standing: Standing) -> bool {
        self.limited(member).all(|id| self.limit_verdict(id, need, standing).is_none())
    }

    /// Whether the task could pass this limit one day, and finds some of all it needs to hold now.
    pub(crate) fn may_hold_under(&self, id: AccountId, need: &Load, standing: Standing) -> bool {
        let headroom = self.headroom_for(id, need, standing);
        need.fits_in(&self.limit(id).max)
            && need.jobs <= headroom.jobs
            && !self.would_borrow(id, need)
            && need.resources.present().all(|(resource, _)| headroom.resources[resource] > 0)
    }

    /// Whether one more such task leaves the leaf within its capacity, in all that the task asks for.
    pub(crate) fn is_entitled(&self, leaf: QueueId, request: &Resources) -> bool {
        let queue = &self.queues[leaf];
        request.fits_in(&queue.capacity.less(&self.accounts[queue.account].committed()))
    }

    pub(crate) fn node_verdict(&mut self, shape: ShapeId) -> Option<Code> {
        let Self { rooms, nodes, shapes, .. } = self;
        let possible = rooms.total.find(shape, nodes, shapes).is_some();
        if possible && rooms.open.find(shape, nodes, shapes).is_some() {
            return None;
        }
        let held = possible && rooms.held.find(shape, nodes, shapes).is_some();
        Some(self.room_code(&self.shapes.demands[shape], possible, held))
    }

    /// For a demand that finds no open room. It is `possible` if it suits some node as that stands.
    pub(crate) fn room_code(&self, demand: &Demand, possible: bool, held: bool) -> Code {
        if held {
            return Code::Reserved;
        }
        let usual =
            if possible || self.is_crowded_out(demand) { Code::NoRoom } else { Code::TooLarge };
        self.outage_reason(demand, possible).map_or(usual, |reason| reason.code())
    }

    /// The outage without which a possible task would fit now, or another would be possible.
    fn outage_reason(&self, demand: &Demand, possible: bool) -> Option<Reason> {
        self.outages.nodes.iter().find_map(|&id| self.outage_on(id, demand, possible))
    }

    fn outage_on(&self, id: NodeId, demand: &Demand, possible: bool) -> Option<Reason> {
        let node = Some(self.node(id)).filter(|node| node.would_suit(demand))?;
        let outage = node.outage.as_ref()?;
        let drained = |drain: &Drain, shortfall| Reason::Drained {
            drain: Box::new(drain.clone()),
            shortfall,
        };
        if !node.matches(demand) {
            return outage.of_node().filter(|_| !possible).map(|drain| drained(drain, None));
        }
        let (used, request) = (node.used.less(&outage.withheld), &demand.request);
        let short = if possible {
            request.fits_in(&node.total.less(&used)).then_some(())?;
            shortfall(request, &node.unused(), &used, &node.total.less(&outage.withheld))?
        } else {
            shortfall(request, &node.usable(), &Resources::ZERO, &node.usable())?
        };
        let idle = |drain: &&Drain| !possible || drain.holder.is_none();
        Some(match outage.of_gpus().iter().find(idle).filter(|_| short.resource == Resource::GPU) {
            Some(drain) => drained(drain, Some(short)),
            None => Reason::Unavailable {
                node: id,
                amount: outage.unavailable[short.resource],
                shortfall: short,
            },
        })
    }

    /// The numbers behind a gate's verdict.
    pub(crate) fn reason_at(&self, key: GateKey, verdict: Code) -> Option<Reason> {
        match key.account {
            Some(id) => {
                self.limit_reason(id, &self.shapes.demands[key.shape], key.standing(), verdict)
            }
            None => self.node_reason(key.shape, verdict),
        }
    }

    pub(crate) fn limit_reason(
        &self,
        id: AccountId,
        demand: &Demand,
        standing: Standing,
        verdict: Code,
    ) -> Option<Reason> {
        let (account, limit) = (&self.accounts[id], self.limit(id));
        let (level, running) = (account.level, account.used.jobs);
        let short_of = |standing| {
            let room = self.headroom(id, standing).resources;
            shortfall(&demand.request, &room, &account.used.resources, &limit.max.resources)
        };
        match verdict {
            Code::JobLimit => Some(Reason::JobLimit { level, running, limit: limit.max.jobs }),
            Code::NoBorrow => {
                let (capacity, used) = (&self.queues[level.queue].capacity, account.committed());
                let shortfall = shortfall(&demand.request, &capacity.less(&used), &used, capacity)?;
                Some(Reason::NoBorrow { queue: level.queue, shortfall })
            }
            Code::Reserved => {
                let held = match short_of(standing) {
                    Some(shortfall) => Held::Headroom { level, shortfall },
                    None => Held::JobSlot { level, running, limit: limit.max.jobs },
                };
                Some(Reason::Reserved {
                    job: self.jobs[self.claimant_under(id, standing)?].id,
                    held,
                })
            }
            _ => Some(Reason::Limit { level, shortfall: short_of(Standing::Promised)? }),
        }
    }

    /// The first job whose claim under this limit a task of this standing must respect.
    fn claimant_under(&self, id: AccountId, standing: Standing) -> Option<JobSlot> {
        let respected = self
            .limit(id)
            .reservations
            .iter()
            .filter(|&&leaf| self.disregarded(leaf, standing).is_none());
        let reserved = respected
            .filter_map(|&leaf| self.reservation(leaf))
            .min_by_key(|other| other.precedence());
        reserved.map(|reservation| reservation.job).or_else(|| {
            let mut promised = self
                .promised_nodes
                .iter()
                .flat_map(|&node| &self.node(node).promises)
                .map(|promise| promise.job);
            promised.find(|&job| self.is_below(self.jobs[job].member, id))
        })
    }

    fn node_reason(&self, shape: ShapeId, verdict: Code) -> Option<Reason> {
        let demand = &self.shapes.demands[shape];
        match verdict {
            Code::TooLarge => {
                self.exclusion(&self.nodes, demand).or_else(|| Some(self.too_large(demand)))
            }
            Code::Drain | Code::Unavailable => {
                self.outage_reason(demand, self.rooms.total.witness(shape).is_some())
            }
            Code::NoRoom if self.rooms.total.witness(shape).is_none() => {
                self.exclusion(&self.nodes, demand)
            }
            Code::Reserved => self.held_on(self.rooms.held.witness(shape)?, demand),
            _ => {
                let closest = self
                    .rooms
                    .open
                    .closest(demand, &self.nodes)
                    .filter(|&id| self.node(id).suits(demand));
                self.no_room_on(closest.or(self.rooms.total.witness(shape))?, demand)
            }
        }
    }

    /// What keeps a task off one node, limits aside.
    pub(crate) fn reason_on(&self, id: NodeId, demand: &Demand) -> Option<Reason> {
        let node = self.node(id);
        if let found @ Some(_) = self.exclusion(std::slice::from_ref(node), demand) {
            return found;
        }
        if !node.has_labels(demand) {
            return Some(Reason::NoNode { selector: demand.selector.clone() });
        }
        self.too_large_for(id, demand)
            .or_else(|| self.outage_on(id, demand, node.suits(demand)))
            .or_else(|| self.no_room_on(id, demand))
            .or_else(|| self.held_on(id, demand))
    }

    fn shortfall_on(&self, id: NodeId, demand: &Demand, room: &Resources) -> Option<Shortfall> {
        let (node, withheld) = (self.node(id), self.node(id).withheld());
        shortfall(&demand.request, room, &node.used.less(&withheld), &node.total.less(&withheld))
    }

    pub(crate) fn no_room_on(&self, node: NodeId, demand: &Demand) -> Option<Reason> {
        let shortfall = self.shortfall_on(node, demand, &self.node(node).unused())?;
        Some(Reason::NoRoom { node, shortfall })
    }

    fn held_on(&self, node: NodeId, demand: &Demand) -> Option<Reason> {
        let shortfall = self.shortfall_on(node, demand, &self.node(node).open)?;
        let job = self.jobs[self.holder_on(node)?].id;
        Some(Reason::Reserved { job, held: Held::Room { node, shortfall } })
    }

    fn too_large_for(&self, node: NodeId, demand: &Demand) -> Option<Reason> {
        let total = &self.node(node).total;
        let shortfall = shortfall(&demand.request, total, &Resources::ZERO, total)?;
        Some(Reason::TooLarge { node, shortfall })
    }

    /// The first job that room on this node is held for.
    pub(crate) fn holder_on(&self, id: NodeId) -> Option<JobSlot> {
        let node = self.node(id);
        node.promises
            .first()
            .map(|promise| promise.job)
            .or_else(|| Some(self.reservation(node.reserved_by?)?.job))
    }

    /// For a demand that suits no node.
    pub(crate) fn too_large(&self, demand: &Demand) -> Reason {
        let matching = || {
            (0..self.nodes.len())
                .map(NodeId::at)
                .find(|&id| self.node(id).present && self.node(id).has_labels(demand))
        };
        let closest = self.rooms.total.closest(demand, &self.nodes).or_else(matching);
        let closest = closest.and_then(|node| self.too_large_for(node, demand));
        closest.unwrap_or_else(|| Reason::NoNode { selector: demand.selector.clone() })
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
