//! Which GPU is whose, and which cannot be handed out. A GPU goes by its number in `nvidia-smi`.

use super::inventory::listed_gpus;
use super::survey::{Sample, Seen};
use crate::view::{GpuView, Outsider, timestamp};
use allot_formats::config::Config;
use allot_runner::machine::Gpu;
use allot_scheduler::{Drain, TaskId, UNIT};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A start waits this long for a fresh look at the cards, and then goes by the last one.
pub const LOOK_PATIENCE: Duration = Duration::from_millis(500);
/// With no sample for this long, the driver counts as hung, and starts do not wait for it.
const SILENCE: Duration = Duration::from_secs(5);
/// A configuration may offer any number of GPUs that are not there.
const MOST_SHOWN: usize = 256;

/// One that NVML has described.
struct Card {
    gpu: Gpu,
    has_vanished: bool,
    outsiders: Vec<Outsider>,
    released: Option<Instant>,
}

/// How many GPUs cannot be handed out, though they are neither held by a task nor drained.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Missing {
    pub outside: u64,
    pub vanished: u64,
}

pub struct Gpus {
    /// The scheduler's, of single GPUs.
    pub drains: Vec<Drain>,
    cards: Vec<Card>,
    listed: Vec<u32>,
    count: usize,
    holders: BTreeMap<u32, TaskId>,
    sampled: Instant,
}

impl Gpus {
    pub fn new(known: &[Gpu], holders: BTreeMap<u32, TaskId>) -> Self {
        let card = |gpu| Card { gpu, has_vanished: false, outsiders: Vec::new(), released: None };
        let cards = known.iter().cloned().map(card).collect();
        Self {
            drains: Vec::new(),
            cards,
            listed: Vec::new(),
            count: 0,
            holders,
            sampled: Instant::now(),
        }
    }

    pub fn configure(&mut self, config: &Config) {
        let known: Vec<_> = self.cards.iter().map(|card| card.gpu.clone()).collect();
        let configured = config.resources.iter().find(|(name, _)| name == "gpu");
        self.count = configured.map_or(known.len(), |(_, amount)| (amount / UNIT) as usize);
        self.listed = listed_gpus(&known, config).unwrap_or_default();
    }

    /// Those that are listed; or else the cards, and plain numbers for as many more as are configured.
    pub fn offered(&self) -> impl Iterator<Item = u32> {
        let cards = self.cards.iter().map(|card| card.gpu.index);
        let more = cards.clone().max().map_or(0, |last| last + 1)..u32::MAX;
        self.listed.iter().copied().chain(cards).chain(more).take(self.count)
    }

    fn card(&self, number: u32) -> Option<&Card> {
        self.cards.iter().find(|card| card.gpu.index == number)
    }

    fn is_usable(&self, number: u32) -> bool {
        self.card(number).is_none_or(|card| !card.has_vanished && card.outsiders.is_empty())
    }

    fn drain(&self, number: u32) -> Option<&Drain> {
        self.drains.iter().find(|drain| drain.gpu == Some(number))
    }

    pub fn holder(&self, number: u32) -> Option<TaskId> {
        self.holders.get(&number).copied()
    }

    pub fn missing(&self) -> Missing {
        let mut missing = Missing::default();
        let is_idle = |&number: &u32| self.holder(number).is_none() && self.drain(number).is_none();
        for card in
            self.offered().take(self.cards.len()).filter(is_idle).flat_map(|it| self.card(it))
        {
            missing.vanished += u64::from(card.has_vanished);
            missing.outside += u64::from(!card.outsiders.is_empty());
        }
        missing
    }

    /// Whether a start that was asked for then may go by what is known.
    pub fn is_fresh_for(&self, asked: Instant) -> bool {
        self.cards.is_empty()
            || self.sampled >= asked
            || asked.elapsed() >= LOOK_PATIENCE
            || self.silent_for().is_some()
    }

    pub fn silent_for(&self) -> Option<Duration> {
        Some(self.sampled.elapsed()).filter(|silence| !self.cards.is_empty() && *silence > SILENCE)
    }

    /// First those that the task was lent before a planned drain, and last the `suspects`.
    pub fn take(&mut self, task: TaskId, count: usize, suspects: &[u32]) -> Option<Vec<u32>> {
        let is_free = |&number: &u32| !self.holders.contains_key(&number) && self.is_usable(number);
        let lent = self.drains.iter().filter(|it| it.holder == Some(task)).filter_map(|it| it.gpu);
        let others = self.offered().filter(|&number| self.drain(number).is_none());
        let mut taken: Vec<_> =
            lent.chain(others).filter(is_free).take(count + suspects.len()).collect();
        taken.sort_by_key(|&number| self.drain(number).is_none() && suspects.contains(&number));
        taken.truncate(count);
        if taken.len() < count {
            return None;
        }
        self.holders.extend(taken.iter().map(|&number| (number, task)));
        Some(taken)
    }

    pub fn held_by(&self, task: TaskId) -> Vec<u32> {
        let held = self.holders.iter().filter(|(_, holder)| **holder == task);
        held.map(|(&number, _)| number).collect()
    }

    pub fn release(&mut self, task: TaskId) {
        for number in self.held_by(task) {
            self.holders.remove(&number);
            if let Some(card) = self.cards.iter_mut().find(|card| card.gpu.index == number) {
                card.released = Some(Instant::now());
            }
        }
    }

    /// Cards are named by UUID, because CUDA and NVML number them differently.
    pub fn visible_devices(&self, numbers: &[u32]) -> String {
        let name = |&number: &u32| {
            self.card(number).map_or_else(|| number.to_string(), |card| card.gpu.uuid.clone())
        };
        numbers.iter().map(name).collect::<Vec<_>>().join(",")
    }

    /// Their minor numbers, if every card's is known.
    pub fn devices(&self, numbers: &[u32]) -> Option<Vec<u32>> {
        let are_known =
            !self.cards.is_empty() && self.cards.iter().all(|it| it.gpu.minor.is_some());
        are_known.then(|| numbers.iter().filter_map(|&it| self.card(it)?.gpu.minor).collect())
    }

    /// `main` gives the pid of a task's main process.
    pub fn absorb(&mut self, mut sample: Sample, main: impl Fn(TaskId) -> Option<i32>) {
        self.sampled = sample.began;
        for card in &mut self.cards {
            let (number, holder) = (card.gpu.index, self.holders.get(&card.gpu.index));
            let found = sample.cards.iter().position(|(gpu, _)| gpu.uuid == card.gpu.uuid);
            match (std::mem::replace(&mut card.has_vanished, found.is_none()), found) {
                (false, None) => tracing::warn!("GPU {number} has vanished"),
                (true, Some(_)) => tracing::info!("GPU {number} is back"),
                _ => {}
            }
            let Some((gpu, seen)) = found.map(|at| sample.cards.swap_remove(at)) else {
                card.outsiders.clear();
                continue;
            };
            card.gpu.minor = gpu.minor;
            // Such a sample may still show the task that has just ended there.
            if card.released.is_some_and(|released| released > sample.began) {
                continue;
            }
            let is_holders = |(process, _): &Seen, &task: &TaskId| {
                // From a container no process can be seen, so a new one is taken to be the task's.
                let is_old = card.outsiders.iter().any(|known| known.pid == process.pid);
                process.uid.is_none() && !is_old
                    || process.job == Some(task.job.0)
                    || main(task).is_some_and(|main| process.lineage.contains(&main))
            };
            let outside = seen.into_iter().filter(|it| !holder.is_some_and(|h| is_holders(it, h)));
            card.outsiders = outside.map(|(it, user)| Outsider { pid: it.pid, user }).collect();
        }
    }

    pub fn views(&self) -> Vec<GpuView> {
        let view = |number| {
            let (card, holder) = (self.card(number), self.holders.get(&number));
            let drain = self.drain(number);
            GpuView {
                index: number,
                uuid: card.map(|card| card.gpu.uuid.clone()),
                name: card.map(|card| card.gpu.name.clone()),
                job: holder.map(|task| task.job),
                task: holder.map(|task| task.index),
                outside: card.map(|card| card.outsiders.clone()).unwrap_or_default(),
                vanished: card.is_some_and(|card| card.has_vanished),
                drained: drain.map(|drain| drain.reason.clone()),
                drained_from: drain.and_then(|drain| drain.planned).map(timestamp),
            }
        };
        self.offered().take(MOST_SHOWN).map(view).collect()
    }
}
