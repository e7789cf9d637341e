//! Recovery: the journal says what was running, and the runner says what has become of it.

use super::{Engine, Handle, Request, steps::Steps, timers::Timers};
use crate::clock::now;
use crate::cluster::{self, Cluster, KubernetesCluster, LocalCluster, SimulatedCluster};
use crate::journal::{Housekeeper, SAVED, Seq, Syncer, Writer};
use crate::state_dir::StateDir;
use crate::timings::Timings;
use allot_formats::config::Config;
use allot_runner::machine::Machine;
use allot_scheduler::{RunningTask, Scheduler};
use allot_sink_host::Supervisor;
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::{mpsc, watch};

/// What the rest of the daemon holds of the engine.
pub struct Parts {
    pub handle: Handle,
    pub sinks: Supervisor,
    /// The last event that is durable.
    pub synced: watch::Receiver<Seq>,
}

/// Returns once the state has been recovered. `start_sinks` is given the journal's last event.
pub fn start(
    state_dir: StateDir,
    machine: Arc<Machine>,
    config: Arc<Config>,
    timings: Timings,
    start_sinks: impl FnOnce(Seq) -> Result<Supervisor>,
) -> Result<Parts> {
    let (journal, scheduler, checkpoint) = Writer::open(&state_dir.journal())?;
    let saved = state_dir.is_saved();
    let config = if saved { super::saved::config(&config, &scheduler) } else { config };
    let kind = cluster::kind(&config);
    journal
        .keep_to_cluster(if saved { SAVED } else { kind })
        .with_context(|| format!("cannot use the state folder {}", state_dir.path().display()))?;
    let steps = Steps::resume(&state_dir, scheduler.now(), config.retention.max_age);
    let restored_note = Some(state_dir.restored_note()).filter(|note| note.exists());
    let (requests, inbox) = mpsc::unbounded_channel::<Request>();
    let handle = Handle { requests, failures: watch::Sender::default() };
    let (announce, synced) = watch::channel(journal.committed());
    let sinks_once_synced = Arc::new(std::sync::OnceLock::<Supervisor>::new());
    let told = sinks_once_synced.clone();
    let on_sync = move |seq| {
        told.get().inspect(|sinks| sinks.synced(seq));
        announce.send_replace(seq);
    };
    let engine = handle.clone();
    let on_stall = move || engine.tell(|engine| _ = engine.write());
    let syncer = Syncer::start(&journal, on_sync, on_stall)?;
    let sinks = start_sinks(journal.committed())?;
    sinks_once_synced.get_or_init(|| sinks.clone());
    let parts = Parts { handle: handle.clone(), sinks: sinks.clone(), synced };

    let housekeeper = Housekeeper::start(&journal, state_dir.clone())?;
    let (report, recovered) = std::sync::mpsc::channel();
    let recover = async move || -> Result<Engine> {
        let (cluster, ended): (Box<dyn Cluster>, _) = if saved || config.simulated.is_some() {
            (Box::new(SimulatedCluster::new(&config, running_tasks(&scheduler))), Vec::new())
        } else if let Some(settings) = &config.kubernetes {
            (Box::new(KubernetesCluster::new(settings, &machine.hostname, &state_dir)?), Vec::new())
        } else {
            let running = running_tasks(&scheduler).map(|running| running.task).collect();
            let (local, ended) =
                LocalCluster::connect(state_dir, machine.clone(), &running).await?;
            (Box::new(local), ended)
        };
        let mut engine = Engine {
            scheduler,
            config: config.clone(),
            journal,
            cluster,
            journal_error: None,
            handle,
            syncer,
            housekeeper,
            sinks,
            timings,
            timers: Timers::new(checkpoint),
            steps,
            outbox: Vec::new(),
            after_commit: Vec::new(),
            after_sync: Vec::new(),
            unacknowledged: Vec::new(),
            watchers: HashMap::new(),
            allowances: Default::default(),
            stopped: false,
            paused: config.kubernetes.is_some(),
        };
        if saved {
            return Ok(engine);
        }
        engine.take_step();
        engine.charge_live_jobs();
        for (task, exit, usage) in ended {
            engine.task_ended(now(), task, exit, usage);
        }
        if let Some(note) = restored_note {
            engine.hold_waiting_jobs();
            engine.after_sync.push(Box::new(move || drop(std::fs::remove_file(note))));
        }
        for (job, ticket) in engine.journal.attached()? {
            engine.expect_client(job, ticket);
        }
        // Repeated starts are given GPUs, so the cluster must know first which it may use.
        engine.cluster.reconfigure(&config);
        engine.resume_tasks();
        engine.reconfigure(config.clone(), cluster::nodes(&machine, &config))?;
        engine.commit();
        Ok(engine)
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::Builder::new().name("engine".into()).spawn(move || {
        runtime.block_on(async {
            match recover().await {
                Ok(engine) => {
                    report.send(Ok(())).ok();
                    if saved { engine.only_answer(inbox).await } else { engine.run(inbox).await }
                }
                Err(error) => drop(report.send(Err(error))),
            }
        });
    })?;
    recovered.recv().context("recovery failed")??;
    Ok(parts)
}

fn running_tasks(scheduler: &Scheduler) -> impl Iterator<Item = RunningTask> {
    scheduler.job_ids().into_iter().flat_map(|job| scheduler.running_tasks(job))
}

impl Engine {
    /// A backup does not know which of them have run since. Pods know that themselves.
    fn hold_waiting_jobs(&mut self) {
        for job in self.scheduler.job_ids().into_iter().filter(|_| self.config.kubernetes.is_none())
        {
            let status = self.scheduler.job(job);
            if status.is_some_and(|status| status.counts.iter().any(|counts| counts.pending > 0)) {
                self.scheduler.hold(now(), job, None, "a restore").ok();
            }
        }
    }

    /// The last daemon may have died between writing a start or a stop and sending it.
    fn resume_tasks(&mut self) {
        let grace = self.config.stop_grace.max(self.config.policy.preemption.grace);
        for RunningTask { task, stopping, .. } in running_tasks(&self.scheduler).collect::<Vec<_>>()
        {
            let Some(request) = self
                .scheduler
                .spec(task.job)
                .map(|spec| spec.groups[usize::from(task.group)].request)
            else {
                continue;
            };
            self.start_task(task, &request);
            if stopping {
                self.cluster.stop(task, self.scheduler.grace(task.job).unwrap_or(grace));
            }
        }
    }
}
