//! Lets a task use reserved room if it will have ended before the reservation can be met.

use super::place::Choice;
use crate::check::{Standing, lack_of};
use crate::index::Sight;
use crate::state::*;
use crate::*;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// What must be freed on a node (`None`) and under each limit.
type Lacks = smallvec::SmallVec<[(Option<AccountId>, Resources); 4]>;

impl Scheduler {
    pub(crate) fn backfill_choice(&mut self) -> Option<Choice> {
        if !self.policy.backfill.enabled || self.accounts[self.root()].sight.timed == 0 {
            self.agenda.backfill_scopes.clear();
            return None;
        }
        while let Some(&node) = self.agenda.backfill_nodes.last() {
            if let Some(choice) = self.backfill_node(node) {
                return Some(choice);
            }
            self.nodes[node.index()].awaits_backfill = false;
            self.agenda.backfill_nodes.pop();
        }
        while let Some(&scope) = self.agenda.backfill_scopes.last() {
            if let Some(choice) = self.backfill_scope(scope) {
                return Some(choice);
            }
            self.agenda.backfill_scopes.pop();
        }
        None
    }

    fn backfill_node(&mut self, id: NodeId) -> Option<Choice> {
        let leaf = self.node(id).reserved_by?;
        // A change on one of a gang's nodes bears on all, which one look serves.
        self.node(id).awaits_backfill.then_some(())?;
        let sites: smallvec::SmallVec<[_; 1]> =
            self.reservation(leaf)?.sites.iter().map(|site| site.0).collect();
        let fitting =
            |all, &id: &NodeId| all | self.shapes.mask_fitting(&self.node(id).unpromised());
        let timed = sites.iter().fold(0, fitting) & self.accounts[self.root()].sight.timed;
        // An outlook takes a look at every task on the node, and most often nothing that waits fits.
        let outlook = if timed == 0 { None } else { self.outlook(leaf) };
        sites.iter().for_each(|id| self.nodes[id.index()].outlook = outlook);
        let found = outlook.and_then(|outlook| {
            let wanted = Sight { timed, shortest: self.window(outlook), ..Sight::NONE };
            self.first_backfill(self.root(), &wanted, |this, class| {
                sites.iter().copied().find(|&id| this.may_backfill(class, this.node(id)))
            })
        });
        if found.is_none() {
            sites.iter().for_each(|id| self.nodes[id.index()].awaits_backfill = false);
        }
        found
    }

    fn backfill_scope(&mut self, scope: Scope) -> Option<Choice> {
        let wanted =
            Sight { timed: self.rooms.held.mask(&self.nodes, &self.shapes), ..Sight::NONE };
        self.rooms.held.catch_up(&self.nodes);
        let anywhere = |this: &Self, class: ClassId| {
            let demand = &this.shapes.demands[this.classes[class].key.shape];
            this.rooms.held.search(demand, &this.nodes, |node| this.may_backfill(class, node))
        };
        match scope {
            Scope::Queue(queue, shapes) => {
                let wanted = Sight { timed: wanted.timed & shapes, ..wanted };
                self.first_backfill(self.queues.get(queue)?.account, &wanted, anywhere)
            }
            Scope::Class(class) => {
                let member = self
                    .classes
                    .get(class)
                    .filter(|class| class.sight().offers(&wanted))?
                    .key
                    .member;
                self.sort_members(self.accounts[member].level.queue);
                Some(self.head_choice(class, anywhere(self, class)?, Via::Backfill))
            }
        }
    }

    pub(super) fn first_backfill(
        &mut self,
        top: AccountId,
        wanted: &Sight,
        node_for: impl Fn(&Self, ClassId) -> Option<NodeId>,
    ) -> Option<Choice> {
        let mut ask = |this: &mut Self, leaf| {
            this.first_class(leaf, wanted, &mut |this, class| node_for(this, class))
        };
        let (class, node) = self.first_leaf(top, wanted, &mut ask)?;
        Some(self.head_choice(class, node, Via::Backfill))
    }

    pub(crate) fn may_backfill(&self, class: ClassId, node: &Node) -> bool {
        let key = self.classes[class].key;
        let demand = &self.shapes.demands[key.shape];
        let (Some(leaf), Some(limit)) = (node.reserved_by, key.time_limit) else { return false };
        let in_time = |outlook| limit <= self.window(outlook);
        node.outlook.is_none_or(in_time)
            && demand.request.fits_in(&node.unpromised())
            && (node.outlook.is_some() || self.outlook(leaf).is_some_and(in_time))
            && node.matches(demand)
            && self.passes_limits(key.member, &Load::of(demand), Standing::Backfill(leaf))
    }

    /// The longest time limit that may use the reserved room.
    pub fn window(&self, outlook: Outlook) -> Millis {
        match outlook {
            Outlook::By(time) => time.saturating_sub(self.now),
            Outlook::BlockedBy(_) => self.policy.backfill.blind_window,
        }
    }

    /// When the tasks on its nodes will have left enough for the leaf's reservation, going by their
    /// time limits. Headroom that tasks on other nodes must free is not waited for, which errs early.
    pub(crate) fn outlook(&self, leaf: QueueId) -> Option<Outlook> {
        let held = self.reservation(leaf)?;
        let need = &held.need.resources;
        let limits = self.limited(self.jobs[held.job].member);
        let mut lacks: Lacks = limits
            .map(|id| {
                (
                    Some(id),
                    need.less(&self.headroom_for(id, &held.need, Standing::Holder(leaf)).resources),
                )
            })
            .collect();
        let on = |(id, need): &(NodeId, Resources)| {
            let node = self.node(*id);
            (None, lack_of(need, &(node.used + &node.promised), &node.total))
        };
        if let [only] = &held.sites[..] {
            lacks.push(on(only));
            return Some(self.freed_by(&held.sites, lacks));
        }
        let each =
            held.sites.chunks(1).map(|site| self.freed_by(site, smallvec::smallvec![on(&site[0])]));
        each.chain([self.freed_by(&held.sites, lacks)]).max_by_key(|outlook| match *outlook {
            Outlook::By(time) => time,
            Outlook::BlockedBy(_) => Time::MAX,
        })
    }

    fn freed_by(&self, sites: &[(NodeId, Resources)], mut lacks: Lacks) -> Outlook {
        let ends_by =
            |resident: &Resident| if resident.stopping { self.now } else { resident.ends_by };
        // The first few usually settle it, so the rest are never sorted.
        let mut ends = Vec::new();
        for &(id, _) in sites {
            let residents = self.node(id).residents.iter();
            ends.extend(
                residents.map(|(at, it)| Reverse((ends_by(it), it.started, id, at as u32))),
            );
        }
        let mut ends = BinaryHeap::from(ends);
        let mut outlook = Outlook::By(self.now);
        while let Some(Reverse((.., id, at))) = ends.pop() {
            let resident = &self.node(id).residents[at as usize];
            lacks.retain(|(_, lack)| !lack.is_zero());
            if lacks.is_empty() {
                break;
            }
            let job = &self.jobs[resident.job];
            let freed = &job.group(resident.group).request;
            for (account, lack) in &mut lacks {
                if lack.overlaps(freed) && account.is_none_or(|id| self.is_below(job.member, id)) {
                    if ends_by(resident) == Time::MAX {
                        return Outlook::BlockedBy(job.id);
                    }
                    *lack = lack.less(freed);
                    outlook = Outlook::By(ends_by(resident));
                }
            }
        }
        outlook
    }
}
