//! Closes the books, and adds them up by queue and by user.

use super::Ledger;
use super::books::{QueueBook, Sums};
use super::figures::{Figures, Work};
use super::tally::Tally;
use allot_scheduler::{Id, Millis, Name, Names, QueueId, Scheduler, Time};
use std::collections::BTreeMap;

pub struct Statement {
    pub from: Time,
    pub until: Time,
    /// The length of every point but the last, which may be shorter.
    pub step: Millis,
    pub names: Names,
    /// What all nodes offered.
    pub offered: Work,
    /// Each before those below it. One that has gone is here if it had jobs in the period.
    pub queues: Vec<QueueStatement>,
    /// Over all those queues, by name.
    pub users: Vec<(Name, Figures)>,
}

pub struct QueueStatement {
    pub id: QueueId,
    pub leaf: bool,
    /// What it was guaranteed.
    pub capacity: Work,
    pub figures: Figures,
    /// Of a leaf, by name.
    pub users: Vec<(Name, Figures)>,
    pub points: Vec<Point>,
}

/// One step of a queue's usage over time.
pub struct Point {
    pub span: Millis,
    pub used: Work,
    pub capacity: Work,
    /// The mean.
    pub pending_tasks: f64,
}

impl Ledger {
    /// The period ends at the state's time. The statement is of the queue with the path `top`, and
    /// of those below it.
    pub fn close(mut self, state: &Scheduler, top: &str) -> Statement {
        let (until, names) = (state.now(), state.names());
        self.pass_time(until);
        self.catch_up(until);
        for status in state.job_ids().into_iter().filter_map(|job| state.job(job)) {
            self.settle_job(state, &status);
        }
        if until > self.from {
            self.series.readings.push(self.sums());
        }

        // In one order, so that sums round the same way in every run.
        let mut books: Vec<_> = self.users.drain().collect();
        books.sort_unstable_by_key(|&((leaf, user), _)| (names.user(user), leaf));
        let mut of_queues = BTreeMap::<QueueId, (Tally, Vec<_>)>::new();
        let mut of_users = BTreeMap::<Name, Tally>::new();
        for ((leaf, user), book) in books {
            let path = std::iter::successors(Some(leaf), |&id| self.book(id)?.parent);
            if path.clone().all(|id| names.queue(id) != top) {
                continue;
            }
            let name = Name::from(names.user(user));
            of_users.entry(name.clone()).or_default().add(&book.tally);
            path.for_each(|id| of_queues.entry(id).or_default().0.add(&book.tally));
            of_queues.entry(leaf).or_default().1.push((name, book.tally.finish()));
        }

        let describe = |(id, book): (QueueId, &QueueBook)| {
            let (tally, users) = of_queues.remove(&id).or(book.exists.then(Default::default))?;
            let QueueBook { leaf, over_capacity, under_capacity, sums, .. } = *book;
            let figures = Figures { over_capacity, under_capacity, ..tally.finish() };
            let points = self.points(id, until);
            Some(QueueStatement { id, leaf, capacity: sums.capacity, figures, users, points })
        };
        Statement {
            from: self.from,
            until,
            step: self.series.step,
            names: names.clone(),
            offered: self
                .book(QueueId::default())
                .map(|root| root.sums.capacity)
                .unwrap_or_default(),
            queues: self.tree(names, top).into_iter().filter_map(describe).collect(),
            users: of_users.into_iter().map(|(name, tally)| (name, tally.finish())).collect(),
        }
    }

    fn book(&self, id: QueueId) -> Option<&QueueBook> {
        self.queues.get(id.index())?.as_ref()
    }

    /// Siblings are in the order in which they were first configured.
    fn tree(&self, names: &Names, top: &str) -> Vec<(QueueId, &QueueBook)> {
        let (mut children, mut stack) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for id in (0..self.queues.len()).rev().map(QueueId::at) {
            match self.book(id) {
                Some(book) if names.queue(id) == top => stack.push((id, book)),
                Some(book) => children.entry(book.parent).or_default().push((id, book)),
                None => {}
            }
        }
        let mut found = Vec::new();
        while let Some((id, book)) = stack.pop() {
            found.push((id, book));
            stack.extend(children.remove(&Some(id)).into_iter().flatten());
        }
        found
    }

    fn points(&self, id: QueueId, until: Time) -> Vec<Point> {
        let (mut time, mut before) = (self.from, Sums::default());
        let point = |reading: &Vec<Sums>| {
            let after = reading.get(id.index()).copied().unwrap_or_default();
            let before = std::mem::replace(&mut before, after);
            let span = self.series.step.min(until - time);
            time += span;
            Point {
                span,
                used: after.used.minus(before.used),
                capacity: after.capacity.minus(before.capacity),
                pending_tasks: (after.pending - before.pending) / span as f64,
            }
        };
        self.series.readings.iter().map(point).collect()
    }
}
