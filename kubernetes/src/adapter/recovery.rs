//! Ties the tasks that the journal has as running to the pods that the API server has as bound.

use super::Adapter;
use super::binding::annotation;
use super::record::{PodId, Stage, Step};
use allot_scheduler::{Exit, Name, Resources, Scheduler, TaskId};
use std::collections::{BTreeMap, HashSet};

/// A job's name and user, and a node.
type Site = ((Name, Name), Name);

impl Adapter {
    /// Waiting pods then fill their groups again, and bound pods that have no task are adopted, just
    /// as if they had arrived now.
    pub(super) fn recover(&mut self, scheduler: &mut Scheduler) {
        self.calls.clear();
        let mut unclaimed: BTreeMap<Site, Vec<TaskId>> = BTreeMap::new();
        for job in scheduler.job_ids() {
            scheduler.lift_shield(scheduler.now(), job);
            let Some(spec) = scheduler.spec(job) else { continue };
            let key = (spec.name.clone(), spec.user.clone());
            for running in scheduler.running_tasks(job) {
                let node = scheduler.names().node(running.node).into();
                unclaimed.entry((key.clone(), node)).or_default().push(running.task);
            }
            self.touched.extend((0..spec.groups.len() as u16).map(|group| (job, group)));
            self.jobs.insert(key.clone(), job);
            self.job_keys.insert(job, key);
        }
        scheduler.nodes().iter().for_each(|node| self.nodes.doubt(scheduler.names().node(node.id)));

        let ours = self.pods.iter().filter(|(_, record)| !record.gone);
        let mut ours: Vec<_> = ours
            .filter_map(|(id, record)| {
                let asks = record.pod.asks.as_ref()?;
                let key = (asks.job.clone(), self.identity(&record.pod, asks).user);
                Some(((asks.created.clone(), record.turn), id, key))
            })
            .collect();
        ours.sort_unstable();
        ours.iter().for_each(|&(_, id, _)| self.pods[id].turn = self.next_turn());
        for exactly in [true, false] {
            for (_, id, key) in &ours {
                let site = self.pods[*id].pod.node.clone().map(|node| (key.clone(), node));
                if let Some(tasks) = site.and_then(|site| unclaimed.get_mut(&site)) {
                    self.claim_task(*id, tasks, exactly, scheduler);
                }
            }
        }

        let unbound = ours.iter().filter(|(_, id, _)| self.pods[*id].pod.node.is_none());
        let waiting: HashSet<_> = unbound.map(|(.., key)| key).collect();
        for ((key, _), tasks) in unclaimed {
            for task in tasks {
                if waiting.contains(&key) {
                    let exit = Exit::Refused("its bind was cut short".into());
                    scheduler.task_ended(scheduler.now(), task, exit);
                } else {
                    self.end_without_pod(task, scheduler);
                }
            }
        }
    }

    /// A pod that was adopted has no annotation, and takes any task that it could have been.
    fn claim_task(
        &mut self,
        id: PodId,
        tasks: &mut Vec<TaskId>,
        exactly: bool,
        scheduler: &Scheduler,
    ) {
        let (record, pod) = (&self.pods[id], &self.pods[id].pod);
        let (Some(asks), Stage::Idle) = (&pod.asks, &record.stage) else { return };
        let request = scheduler.names().resolve(&pod.request, Resources::ZERO);
        let is_its = |&task: &TaskId| {
            let group = scheduler.spec(task.job).map(|spec| &spec.groups[usize::from(task.group)]);
            match exactly {
                true => asks.task == Some(annotation(task)),
                false => {
                    record.holds_room()
                        && group.is_some_and(|it| it.kind == asks.kind && it.request == request)
                }
            }
        };
        if let Some(at) = tasks.iter().position(is_its) {
            self.set_stage(id, Stage::Placed { task: tasks.swap_remove(at), step: Step::Bound });
        }
    }
}
