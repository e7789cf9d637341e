//! Ties the tasks that the journal has as running to the pods that the API server has as bound.

use super::Adapter;
use super::binding::annotation;
use super::record::{JobKey, PodId, Stage, Step};
use allot_scheduler::{Exit, JobId, Name, Resources, Scheduler, TaskId};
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
            let key = JobKey { name: key.0, user: key.1, is_gang: spec.terms().gang.is_some() };
            self.note_job(key, job);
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

        ours.retain(|&(_, id, _)| self.pods[id].pod.node.is_none() && !self.pods[id].is_over());
        let waiting: HashSet<_> = ours.iter().map(|(.., key)| key).collect();
        let mut unbound: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for ((key, _), tasks) in unclaimed {
            for task in tasks {
                match waiting.contains(&key) {
                    true => unbound.entry((task.job, task.group)).or_default().push(task),
                    false => self.end_without_pod(task, scheduler),
                }
            }
        }
        if !unbound.is_empty() {
            self.resume_binds(unbound, ours.iter().map(|&(_, id, _)| id), scheduler);
        }
    }

    /// Gives the tasks whose binds never landed to like pods, so that a gang keeps its room.
    fn resume_binds(
        &mut self,
        mut unbound: BTreeMap<(JobId, u16), Vec<TaskId>>,
        pods: impl Iterator<Item = PodId>,
        scheduler: &mut Scheduler,
    ) {
        unbound.values().flatten().for_each(|&task| self.muster(task, scheduler));
        self.match_new_interests();
        for id in pods {
            // The check before a bind cannot tell whether these two rules still hold.
            let asks = self.pods[id].pod.asks.as_ref();
            if asks.is_some_and(|asks| asks.spreads.is_empty() && asks.attracts.is_empty())
                && let Ok(submission) = self.submission(id, scheduler)
                && let Ok(&[job, ..]) = self.homes(&submission, id, scheduler).as_deref()
                && let Some(group) = scheduler.like_group(job, &submission.groups[0])
                && let Some(task) = unbound.get_mut(&(job, group)).and_then(Vec::pop)
            {
                self.tie(id, task, scheduler);
            }
        }
        for task in unbound.into_values().flatten() {
            scheduler.task_ended(
                scheduler.now(),
                task,
                Exit::Refused("its bind was cut short".into()),
            );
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
