//! Bounds the memory and the journal that one user's jobs take, so that they cannot crowd out others'.

use super::Engine;
use crate::journal::Private;
use allot_formats::units::Size;
use allot_scheduler::{JobId, Millis, Scheduler, Time};
use anyhow::Result;
use std::collections::{HashMap, HashSet};

/// A user may take one part in so many of `retention.max_size`.
const PARTS: u64 = 10;
const LEAST_BYTES: u64 = 16 << 20;
/// What a group of tasks costs beside what was submitted.
const GROUP_BYTES: u64 = 1 << 10;
/// A job counts for at least this long, since the journal keeps it after its end.
const PERIOD: Millis = 3_600_000;

#[derive(Default)]
pub struct Allowances(HashMap<u32, Account>);

#[derive(Default)]
struct Account {
    charges: Vec<Charge>,
    bytes: u64,
}

struct Charge {
    job: JobId,
    submitted: Time,
    bytes: u64,
}

fn is_bounded(uid: u32) -> bool {
    uid != rustix::process::geteuid().as_raw()
}

fn encoded_bytes(value: &impl serde::Serialize) -> u64 {
    postcard::serialize_with_flavor(value, postcard::ser_flavors::Size::default()).unwrap_or(0)
        as u64
}

/// Each group that runs has its own copy of the environment.
fn weigh(private: &Private) -> u64 {
    let each = GROUP_BYTES + encoded_bytes(&(&private.environment, &private.folder));
    encoded_bytes(&(private, &private.script)) + each * private.commands.len() as u64
}

impl Account {
    fn settle(&mut self, scheduler: &Scheduler) {
        self.charges.retain(|it| {
            it.submitted + PERIOD > scheduler.now() || scheduler.spec(it.job).is_some()
        });
        self.bytes = self.charges.iter().map(|charge| charge.bytes).sum();
    }
}

impl Engine {
    /// Refuses a user who has used theirs up.
    pub(super) fn check_allowance(&mut self, uid: u32) -> Result<()> {
        let most = (self.config.retention.max_size / PARTS).max(LEAST_BYTES);
        let Some(account) = self.allowances.0.get_mut(&uid) else { return Ok(()) };
        if account.bytes >= most {
            account.settle(&self.scheduler);
        }
        if account.bytes < most {
            return Ok(());
        }
        anyhow::bail!(
            "your jobs take the {} that a user may store, counting those that are live or from the \
             last hour; try again later, with an array or a smaller environment",
            Size(most)
        )
    }

    pub(super) fn charge(&mut self, job: JobId, submitted: Time, private: &Private) {
        if !is_bounded(private.uid) {
            return;
        }
        // One that was killed at once has left the scheduler, but is stored all the same.
        let bytes = self.scheduler.spec(job).map_or(0, encoded_bytes) + weigh(private);
        let account = self.allowances.0.entry(private.uid).or_default();
        account.bytes += bytes;
        account.charges.push(Charge { job, submitted, bytes });
    }

    /// After a restart, only live jobs count.
    pub(super) fn charge_live_jobs(&mut self) {
        if !crate::state_dir::is_root() || self.config.kubernetes.is_some() {
            return;
        }
        let mut own_names = HashSet::new();
        for job in self.scheduler.job_ids() {
            let user = self.scheduler.spec(job).map(|spec| spec.user.clone());
            if !own_names.contains(&user)
                && let Ok(Some(stored)) = self.journal.stored(job)
            {
                own_names.extend((!is_bounded(stored.private.uid)).then_some(user));
                self.charge(job, stored.submitted, &stored.private);
            }
        }
    }
}
