//! Keeps what each limit lets through up to date.

use crate::check::Standing;
use crate::index::Mask;
use crate::state::*;
use crate::*;

impl Scheduler {
    pub(super) fn refresh_limit(&mut self, id: AccountId) {
        let headroom = self.headroom(id, Standing::Ordinary);
        let account = &mut self.accounts[id];
        let Some(limit) = &mut account.limit else { return };
        // No headroom at all may hide claims that exceed it, which matter to the reservations.
        let overclaimed = !account.claimed.fits_in(&limit.max.less(&account.used));
        let slack = limit.largest.fits_in(&headroom)
            && !overclaimed
            && !limit.largest.no_borrow
            && !limit.largest.leader;
        if std::mem::replace(&mut limit.slack, slack) && slack {
            return;
        }
        if !std::mem::replace(&mut limit.on_agenda, true) {
            self.agenda.limits.push(id);
        }
        if *account.claimed != Load::default() {
            self.agenda.ripe.extend(std::mem::take(&mut self.agenda.stalled));
        }
        for leaf in smallvec::SmallVec::<[_; 4]>::from_slice(&limit.reservations) {
            self.refresh_reservation(leaf);
        }
        let eased = self.refresh_masks(id, &headroom);
        self.note_backfill(id, eased);
    }

    /// Returns the shapes that did not pass before, and now might as backfill.
    fn refresh_masks(&mut self, id: AccountId, headroom: &Load) -> Mask {
        let Some(limit) = &self.accounts[id].limit else { return 0 };
        let (mut open, mut closed, mut unblocked, mut reservable) = (0, 0, 0, 0);
        let mut largest = Load::default();
        for &gate in &limit.gates {
            let key = self.gates.all[gate].key;
            let need = Load::of(&self.shapes.demands[key.shape]);
            let passes = need.fits_in(headroom)
                && !self.would_borrow(id, &need)
                && !self.is_leader_too_many(id, &need);
            let verdict = if passes { None } else { self.limit_verdict(id, &need, key.standing()) };
            let bit_if = |holds: bool| if holds { key.shape.bit() } else { 0 };
            open |= bit_if(verdict.is_none());
            closed |= bit_if(!passes);
            unblocked |= bit_if(matches!(verdict, None | Some(Code::Reserved)));
            reservable |=
                bit_if(verdict.is_none() || self.may_hold_under(id, &need, Standing::Promised));
            largest = largest.max(&need);
        }
        let Some(limit) = &mut self.accounts[id].limit else { return 0 };
        (limit.open, limit.unblocked, limit.reservable, limit.largest) =
            (open, unblocked, reservable, largest);
        std::mem::replace(&mut limit.closed, closed) & unblocked
    }

    fn note_backfill(&mut self, id: AccountId, shapes: Mask) {
        let (account, scopes) = (&self.accounts[id], &mut self.agenda.backfill_scopes);
        if account.level.user.is_some() {
            let eased = account
                .line
                .iter()
                .filter(|entry| entry.shapes & shapes & account.sight.timed != 0);
            scopes.extend(eased.rev().map(|entry| Scope::Class(ClassId(entry.id))));
        } else if shapes != 0 {
            note(scopes, Scope::Queue(account.level.queue, shapes));
        }
    }
}
