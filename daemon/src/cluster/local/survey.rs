//! The thread that asks NVML, so that a driver which hangs holds up nothing else.

use allot_runner::machine::{Gpu, Occupant, Survey};
use allot_scheduler::Name;
use nix::unistd::User;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

const INTERVAL: Duration = Duration::from_secs(1);

/// With its user's name, where that can be told.
pub type Seen = (Occupant, Option<Name>);

pub struct Sample {
    pub began: Instant,
    /// Those that answered.
    pub cards: Vec<(Gpu, Vec<Seen>)>,
}

pub struct Surveyor {
    prompts: mpsc::SyncSender<()>,
    samples: UnboundedReceiver<Sample>,
}

impl Surveyor {
    /// With no card to look at, there is no thread and never a sample.
    pub fn start(cards: usize) -> std::io::Result<Self> {
        let ((prompts, prompted), (tell, samples)) = (mpsc::sync_channel(1), unbounded_channel());
        let look = move || {
            let mut survey = Survey::default();
            loop {
                let began = Instant::now();
                let named = |(gpu, all): (_, Vec<_>)| (gpu, all.into_iter().map(name).collect());
                let cards = survey.look(cards).into_iter().map(named).collect();
                if tell.send(Sample { began, cards }).is_err()
                    || prompted.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Disconnected)
                {
                    return;
                }
            }
        };
        if cards > 0 {
            std::thread::Builder::new().name("gpus".into()).spawn(look)?;
        }
        Ok(Self { prompts, samples })
    }

    /// A sample will begin after this call.
    pub fn prompt(&self) {
        self.prompts.try_send(()).ok();
    }

    pub async fn next(&mut self) -> Option<Sample> {
        self.samples.recv().await
    }
}

fn name(occupant: Occupant) -> Seen {
    let user = occupant.uid.map(|uid| {
        User::from_uid(uid.into()).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
    });
    (occupant, user.map(Into::into))
}
