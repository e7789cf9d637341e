//! One sink's life in the daemon: when its host runs, and what is known of it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::session::Session;
use super::{Shared, locked};
use crate::launcher::Plugin;
use crate::protocol::Input;
use crate::{SinkSettings, SinkState, SinkStatus, cursor};

const OUTBOX_CAPACITY: usize = 16;
const SHORTEST_BACK_OFF: Duration = Duration::from_millis(100);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(10);

/// What a sink should be.
#[derive(Clone, PartialEq)]
pub struct Plan {
    pub entry: SinkSettings,
    pub plugin: Option<Plugin>,
    pub refusal: Option<String>,
}

impl Plan {
    pub fn snapshot_interval(&self) -> Option<Duration> {
        let default = self.plugin.as_ref()?.wants.snapshot_interval;
        self.entry.snapshot_interval.or(default).filter(|interval| !interval.is_zero())
    }

    fn active_plugin(&self) -> Option<&Plugin> {
        self.plugin.as_ref().filter(|_| self.entry.enabled)
    }

    fn is_served_by_host_of(&self, other: &Self) -> bool {
        let keys = |plan: &Self| plan.entry.settings.as_object().cloned().unwrap_or_default();
        self.active_plugin() == other.active_plugin()
            && keys(self) == keys(other)
            && self.entry.stall_timeout == other.entry.stall_timeout
    }
}

pub struct Sink {
    pub name: String,
    /// Holds nothing once the sink is removed.
    pub plan: watch::Sender<Option<Plan>>,
    status: Mutex<SinkStatus>,
    outbox: mpsc::Sender<Input>,
}

impl Sink {
    pub fn spawn(
        shared: Arc<Shared>,
        name: String,
        plan: Plan,
        tasks: &mut JoinSet<()>,
    ) -> Arc<Self> {
        let (outbox, queued) = mpsc::channel(OUTBOX_CAPACITY);
        let status = Mutex::new(SinkStatus { name: name.clone(), ..SinkStatus::default() });
        let sink = Arc::new(Self { name, plan: watch::Sender::new(Some(plan)), status, outbox });
        tasks.spawn(Arc::clone(&sink).live(shared, queued));
        sink
    }

    pub fn replan(&self, plan: Option<Plan>) {
        self.plan.send_if_modified(|current| std::mem::replace(current, plan) != *current);
    }

    pub fn status(&self, synced: u64) -> SinkStatus {
        let mut status = locked(&self.status).clone();
        if let Some(plan) = &*self.plan.borrow() {
            status.plugin = plan.entry.plugin_name(&self.name).to_owned();
            status.last_error = plan.refusal.clone().or(status.last_error);
            if plan.entry.enabled && plan.plugin.as_ref().is_none_or(|plugin| plugin.wants.events) {
                status.lag = synced.saturating_sub(status.cursor);
            }
            match (plan.entry.enabled, &plan.plugin, &plan.refusal) {
                _ if status.pid.is_some() => {}
                (false, ..) => status.state = SinkState::Disabled,
                (true, None, Some(_)) => status.state = SinkState::Refused,
                (true, None, None) => status.state = SinkState::WaitingForPlugin,
                (true, Some(_), _) => {}
            }
        }
        status
    }

    pub fn update(&self, change: impl FnOnce(&mut SinkStatus)) {
        change(&mut locked(&self.status));
    }

    pub fn offer_record(&self, kind: &str, json: &str) {
        let wants_it = |plugin: &Plugin| plugin.wants.records.iter().any(|wanted| wanted == kind);
        if self.plan.borrow().as_ref().and_then(Plan::active_plugin).is_some_and(wants_it) {
            self.offer(Input::Record { kind: kind.to_owned(), json: json.to_owned() });
        }
    }

    pub fn offer(&self, input: Input) {
        if self.outbox.try_send(input).is_ok() {
            return;
        }
        self.update(|status| {
            status.dropped += 1;
            if status.dropped.is_power_of_two() {
                let (sink, dropped) = (&self.name, status.dropped);
                tracing::warn!(sink, dropped, "the sink is too slow for its snapshots or records");
            }
        });
    }

    /// Ends when the host that runs for `current` must go.
    pub async fn outdated(&self, current: &Plan) {
        let is_outdated = |plan: &Option<Plan>| {
            !plan.as_ref().is_some_and(|plan| plan.is_served_by_host_of(current))
        };
        let _ = self.plan.subscribe().wait_for(is_outdated).await;
    }

    async fn live(self: Arc<Self>, shared: Arc<Shared>, mut queued: mpsc::Receiver<Input>) {
        let stored = cursor::read(&shared.state_dir, &self.name).unwrap_or(0);
        self.update(|status| status.cursor = stored);
        loop {
            let Some(plan) = self.plan.borrow().clone() else { return };
            match plan.active_plugin() {
                Some(plugin) => self.keep_running(&shared, &plan, plugin, &mut queued).await,
                None => self.outdated(&plan).await,
            }
            self.update(|status| status.state = SinkState::Starting);
        }
    }

    /// Returns once the plan is outdated and its host has gone.
    async fn keep_running(
        &self,
        shared: &Shared,
        plan: &Plan,
        plugin: &Plugin,
        queued: &mut mpsc::Receiver<Input>,
    ) {
        let mut first_input = None;
        if !plugin.wants.events {
            self.update(|status| status.state = SinkState::Idle);
            let mut plans = self.plan.subscribe();
            let wants_snapshots =
                |plan: &Option<Plan>| plan.as_ref().and_then(Plan::snapshot_interval).is_some();
            tokio::select! {
                biased;
                input = queued.recv() => first_input = input,
                () = self.outdated(plan) => return,
                _ = plans.wait_for(wants_snapshots) => {}
            }
        }
        let mut back_off = SHORTEST_BACK_OFF;
        loop {
            let (started, cursor) = (Instant::now(), locked(&self.status).cursor);
            let session = Session { shared, sink: self, plan, plugin };
            let outcome = session.run(first_input.take(), queued).await;
            self.update(|status| status.pid = None);
            let Err(error) = outcome else { return };
            if locked(&self.status).cursor > cursor || started.elapsed() > 6 * LONGEST_BACK_OFF {
                back_off = SHORTEST_BACK_OFF;
            }
            self.note_failure(format!("{error:#}").replace(char::is_control, " "));
            tokio::select! {
                () = sleep(back_off) => self.update(|status| status.restarts += 1),
                () = self.outdated(plan) => return,
            }
            back_off = LONGEST_BACK_OFF.min(back_off * 2);
        }
    }

    fn note_failure(&self, error: String) {
        tracing::warn!(sink = self.name, "the sink failed, and will be restarted: {error}");
        self.update(|status| {
            status.state = SinkState::Restarting;
            status.last_error = Some(error);
        });
    }
}
