//! A Kubernetes cluster: runs the adapter on the engine's thread, and keeps a client process going.

mod client;

use super::{Cluster, Report};
use crate::clock::now;
use crate::journal::Stored;
use crate::state_dir::StateDir;
use crate::view::Words;
use allot_formats::config::{Config, Kubernetes};
use allot_kubernetes::protocol::{Notice, Setup, VERSION};
use allot_kubernetes::{Adapter, Call, Wording};
use allot_runner::Enforcement;
use allot_scheduler::{JobId, Millis, Resources, Scheduler, TaskId};
use anyhow::Result;
use client::Client;
use sha2::{Digest, Sha256};
use std::os::unix::ffi::OsStrExt;
use std::pin::Pin;
use std::time::Duration;
use tokio::time::Instant;

const RESTART_DELAY: Duration = Duration::from_secs(1);
/// While trouble lasts, it is logged this often.
const REMINDER: Duration = Duration::from_secs(60);

const WORDING: Wording = Wording {
    reason: |scheduler, reason| Words::live(scheduler).reason(reason).to_string(),
    refusal: |scheduler, refusal| Words::live(scheduler).refusal(refusal).to_string(),
};

pub struct KubernetesCluster {
    pub adapter: Adapter,
    settings: Kubernetes,
    identity: String,
    /// Or else when the next is started.
    client: Result<Client, Instant>,
    /// The latest since it was last ready, and when one was last logged.
    trouble: Option<(String, Instant)>,
    was_ready: bool,
    /// The adapter has been given something since its last step.
    has_news: bool,
    /// The engine could not take the news, and has not flushed since.
    put_off: bool,
    /// The last step was by the clock alone, so it is no cause for another.
    quiet: bool,
}

fn setup(settings: &Kubernetes, identity: &str) -> Setup {
    Setup {
        version: VERSION.into(),
        kubeconfig: settings.kubeconfig.clone(),
        scheduler_name: settings.scheduler_name.clone(),
        lease_namespace: settings.lease_namespace.clone(),
        lease_duration: settings.lease_duration,
        identity: identity.into(),
    }
}

impl KubernetesCluster {
    /// The state folder's lock makes it, with the host, this daemon's alone.
    pub fn new(settings: &Kubernetes, host: &str, state_dir: &StateDir) -> Result<Self> {
        client::program()?;
        let folder = Sha256::digest(state_dir.path().as_os_str().as_bytes());
        Ok(Self {
            adapter: Adapter::new(settings.clone(), WORDING),
            settings: settings.clone(),
            identity: format!("{host}_{:.12}", format!("{folder:x}")),
            client: Err(Instant::now()),
            trouble: None,
            was_ready: false,
            has_news: false,
            put_off: false,
            quiet: false,
        })
    }

    /// Why nothing is being scheduled, if that is so.
    pub fn hindrance(&self) -> Option<&str> {
        let cause = self.trouble.as_ref().map_or("the cluster is being listed", |(it, _)| it);
        (!self.adapter.is_ready()).then_some(cause)
    }

    /// Gives the scheduler the news. Returns, for each bind that has ended, whether it succeeded and
    /// how long it took.
    pub fn inform(&mut self, scheduler: &mut Scheduler) -> Vec<(bool, Millis)> {
        self.adapter.step(now(), scheduler);
        self.quiet = !std::mem::take(&mut self.has_news);
        let is_ready = self.adapter.is_ready();
        if is_ready && (self.trouble.take().is_some() || !self.was_ready) {
            tracing::info!("scheduling the pods that name {}", self.settings.scheduler_name);
        }
        self.was_ready |= is_ready;
        std::mem::take(&mut self.adapter.commits)
    }

    pub fn put_off(&mut self) {
        self.put_off = true;
    }

    fn note_trouble(&mut self, cause: String) {
        let logged = self.trouble.as_ref().map(|&(_, at)| at).filter(|at| at.elapsed() < REMINDER);
        if logged.is_none() {
            tracing::warn!("nothing is scheduled for now: {cause}");
        }
        self.trouble = Some((cause, logged.unwrap_or_else(Instant::now)));
    }

    /// What was on its way is unknown, so the next adapter starts from the books and a new list.
    fn start_over(&mut self) {
        let next = Err(Instant::now() + RESTART_DELAY);
        std::mem::replace(&mut self.client, next).map(Client::kill).ok();
        self.adapter = Adapter::new(self.settings.clone(), WORDING);
        self.has_news = true;
    }

    async fn hear(&mut self) {
        let (adapter, mut trouble) = (&mut self.adapter, None);
        let heard = match &mut self.client {
            Ok(client) => {
                let take = |notice| match notice {
                    Notice::Trouble(cause) => trouble = Some(cause),
                    notice => adapter.notice(notice),
                };
                client.exchange(take).await
            }
            Err(at) => {
                tokio::time::sleep_until(*at).await;
                let started = Client::start(&setup(&self.settings, &self.identity));
                started.map(|client| self.client = Ok(client))
            }
        };
        self.has_news = true;
        if let Err(error) = heard {
            trouble = self.trouble.is_none().then(|| format!("{error:#}"));
            self.start_over();
        }
        trouble.into_iter().for_each(|cause| self.note_trouble(cause));
    }

    fn call(&mut self, call: Call) {
        self.adapter.call(call);
        self.has_news = true;
    }
}

impl Cluster for KubernetesCluster {
    fn start(&mut self, task: TaskId, _: &Resources, _: &dyn Fn() -> Result<Stored>) {
        self.call(Call::Start(task));
    }

    /// A pod has a grace of its own.
    fn stop(&mut self, task: TaskId, _: Millis) {
        self.call(Call::Stop(task));
    }

    fn signal(&mut self, _: TaskId, _: i32) {}

    fn acknowledge(&mut self, _: &[TaskId]) {}

    fn forget(&mut self, job: JobId) {
        self.call(Call::Finished(job));
    }

    fn flush(&mut self) {
        self.put_off = false;
        if !std::mem::take(&mut self.quiet) {
            self.adapter.look_soon(now());
        }
        for order in self.adapter.orders.drain(..) {
            self.client.iter_mut().for_each(|client| client.send(&order));
        }
    }

    fn reports<'a>(
        &'a mut self,
        into: &'a mut Vec<Report>,
    ) -> Pin<Box<dyn Future<Output = ()> + 'a>> {
        Box::pin(async move {
            tokio::task::coop::consume_budget().await;
            let due = if self.has_news { Some(0) } else { self.adapter.next_deadline() };
            match due.filter(|_| !self.put_off).map(|due| due.saturating_sub(now())) {
                Some(0) => {}
                Some(left) => {
                    drop(tokio::time::timeout(Duration::from_millis(left), self.hear()).await)
                }
                None => self.hear().await,
            }
            into.push(Report::News);
        })
    }

    fn reconfigure(&mut self, config: &Config) {
        let Some(new) = &config.kubernetes else { return };
        let old = std::mem::replace(&mut self.settings, new.clone());
        self.adapter.reconfigure(new.clone());
        self.has_news = true;
        if setup(&old, &self.identity) != setup(new, &self.identity) {
            self.start_over();
        }
    }

    fn kubernetes(&mut self) -> Option<&mut KubernetesCluster> {
        Some(self)
    }

    fn enforcement(&self) -> Enforcement {
        Enforcement { memory: Ok(()), cpu: Ok(()), gpus: Ok(()) }
    }
}
