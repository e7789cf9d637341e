use crate::state::Agenda;
use crate::*;

/// A stored event or checkpoint that does not follow from what came before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inconsistent;

impl std::fmt::Display for Inconsistent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("it does not follow from what was recorded before it")
    }
}

impl std::error::Error for Inconsistent {}

/// Rebuilds a scheduler from stored events, without deciding anything again.
#[derive(Clone, Default)]
pub struct Replay(Scheduler);

impl Replay {
    pub fn from_checkpoint(checkpoint: Checkpoint) -> Result<Self, Inconsistent> {
        checkpoint.restore().map(Self).ok_or(Inconsistent)
    }

    pub fn apply(&mut self, time: Time, event: &Event) -> Result<(), Inconsistent> {
        self.0.advance(time);
        self.0.apply(event).ok_or(Inconsistent)?;
        self.0.forget_agenda();
        Ok(())
    }

    /// Lets time pass after the last event.
    pub fn advance(&mut self, time: Time) {
        self.0.advance(time);
    }

    /// Jobs, usage and the codes of reasons can be read from it at any point. The numbers behind a
    /// reason need [`Self::finish`].
    pub fn state(&self) -> &Scheduler {
        &self.0
    }

    /// The scheduler as it stood after the last event, with its counts at zero.
    pub fn finish(self) -> Scheduler {
        let mut scheduler = self.0;
        scheduler.forget_agenda();
        let shapes: Vec<_> = scheduler.shapes.demands.iter().map(|(id, _)| id).collect();
        scheduler.follow_marks();
        scheduler.settle_rooms();
        for shape in shapes {
            scheduler.node_verdict(shape);
            scheduler.rooms.open.flipped.push(shape);
        }
        scheduler.start_counting();
        scheduler.agenda.ripe = (0..scheduler.nodes.len())
            .map(NodeId::at)
            .filter(|&id| scheduler.node(id).has_holds())
            .collect();
        scheduler.agenda.decided = true;
        scheduler
    }
}

impl Scheduler {
    /// Keeps a long replay from piling up work that the events after it have already done.
    fn forget_agenda(&mut self) {
        let Agenda { ripe, reordered, backfill_scopes, classes, limits, .. } = &mut self.agenda;
        ripe.clear();
        reordered.clear();
        backfill_scopes.clear();
        for id in classes.drain(..) {
            if let Some(class) = self.classes.get_mut(id) {
                class.on_agenda = false;
            }
        }
        for id in limits.drain(..) {
            if let Some(limit) =
                self.accounts.get_mut(id).and_then(|account| account.limit.as_mut())
            {
                limit.on_agenda = false;
            }
        }
        self.settle_rooms();
        self.rooms.each().into_iter().for_each(|room| room.flipped.clear());
    }
}
