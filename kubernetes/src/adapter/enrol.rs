//! Gives pods that have no task a place in a job, or says why they get none.

use super::record::{JobKey, Obstacle, PodId, Stage, Step};
use super::{Adapter, BY};
use crate::facts::{self, Asks, PODS, Pod, key};
use allot_scheduler::*;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

/// Like pods of one job. The first says what the job is, if it has to be made.
struct Batch {
    submission: Submission,
    pods: Vec<PodId>,
}

impl Adapter {
    pub(super) fn enrol(&mut self, mut arrivals: Vec<PodId>, scheduler: &mut Scheduler) {
        arrivals.sort_unstable_by_key(|&id| self.pods[id].turn);
        let mut batches: Vec<Batch> = Vec::new();
        let mut by_job: HashMap<_, Vec<usize>> = HashMap::new();
        let mut last_constraints = None;
        for id in arrivals {
            let mut submission = match self.submission(id, scheduler) {
                Ok(submission) => submission,
                Err(obstacle) => {
                    self.park(id, Rc::new(obstacle));
                    continue;
                }
            };
            // Many jobs of one pod would otherwise keep a copy each.
            let constraints = &mut submission.groups[0].selector;
            if *constraints != last_constraints {
                last_constraints = constraints.take();
            }
            constraints.clone_from(&last_constraints);
            let own = by_job.entry(JobKey::of(&submission)).or_default();
            match own.iter().find(|&&at| batches[at].submission == submission) {
                Some(&at) => batches[at].pods.push(id),
                None => {
                    own.push(batches.len());
                    batches.push(Batch { submission, pods: vec![id] });
                }
            }
        }
        for batch in batches {
            self.admit(batch, scheduler);
        }
    }

    /// As for a job of this pod alone.
    pub(super) fn submission(
        &mut self,
        id: PodId,
        scheduler: &mut Scheduler,
    ) -> Result<Submission, Obstacle> {
        let record = &self.pods[id];
        let Some(asks) = &record.pod.asks else { unreachable!("only our own pods arrive") };
        let constraints = match (self.placeable(id, asks), &record.pod.node) {
            (Ok(constraints), _) => constraints,
            (Err(obstacle), None) => return Err(obstacle),
            (Err(_), Some(_)) => {
                Constraints { marks: self.marks(record), ..Constraints::default() }
            }
        };
        // A pod takes just what it asks, so a queue's defaults must not apply.
        let mut request =
            Amounts::from_iter(["cpu", "memory"].map(|name| (Name::const_new(name), 0)));
        request.extend(record.pod.request.iter().cloned());
        let tasks = Group {
            kind: asks.kind.clone(),
            leader: asks.leader,
            selector: Some(Arc::new(constraints)),
            ..Group::new(1, request)
        };
        let terms = match self.gang_size(&record.pod, asks) {
            Ok(minimum @ 2..) => Arc::new(Terms {
                gang: Some(Gang { minimum, grows: true }),
                ..Terms::clone(&self.terms)
            }),
            _ => self.terms.clone(),
        };
        let mut submission = Submission {
            name: asks.job.clone(),
            who: self.identity(&record.pod, asks),
            queue: asks.queue.clone(),
            priority: asks.priority,
            groups: [tasks].into(),
            terms: Some(terms),
            ..Submission::default()
        };
        self.name_resources(&mut submission, scheduler)?;
        Ok(submission)
    }

    fn placeable(&self, id: PodId, asks: &Asks) -> Result<Constraints, Obstacle> {
        if !asks.gates.is_empty() {
            let message = format!("it has the scheduling gates {}", asks.gates.join(", "));
            return Err(Obstacle::new(Obstacle::GATED, message));
        }
        if let Some(cause) = &asks.unsupported {
            return Err(Obstacle::new(Obstacle::UNSUPPORTED, cause.as_str()));
        }
        self.gang_size(&self.pods[id].pod, asks)?;
        self.constraints(&self.pods[id], asks)
            .map_err(|cause| Obstacle::new(Obstacle::VOLUME, cause))
    }

    fn gang_size(&self, pod: &Pod, asks: &Asks) -> Result<u32, Obstacle> {
        match &asks.gang {
            None => Ok(1),
            Some(facts::Gang::Of(minimum)) => Ok(*minimum),
            Some(facts::Gang::Group(name)) => {
                let missing =
                    || Obstacle::new(Obstacle::GANG, format!("the PodGroup {name} does not exist"));
                self.pod_groups.get(&key(&pod.id.namespace, name)).copied().ok_or_else(missing)
            }
        }
    }

    pub(super) fn name_configured_resources(&mut self, scheduler: &mut Scheduler) {
        let mut wanted = scheduler.policy().full_size.clone();
        wanted.push((PODS.into(), 0));
        let before = scheduler.names().resources.clone();
        // If they are too many, each pod that asks for one of them is told so.
        scheduler.name_resources(scheduler.now(), &wanted).ok();
        if scheduler.names().resources != before {
            self.nodes.doubt_all();
        }
    }

    /// The scheduler has room for few resources, so a pod cannot take one up by asking for what
    /// neither a node nor the configuration has.
    fn name_resources(
        &mut self,
        submission: &mut Submission,
        scheduler: &mut Scheduler,
    ) -> Result<(), Obstacle> {
        let request = &mut submission.groups[0].request;
        let unknown = |name: &Name| scheduler.names().find_resource(name).is_none();
        if !request.iter().any(|(name, _)| unknown(name)) {
            return Ok(());
        }
        let full_size = &scheduler.policy().full_size;
        let absent = |name: &Name| {
            unknown(name)
                && name != PODS
                && !full_size.iter().any(|(configured, _)| configured == name)
                && !self.nodes.offers(name)
        };
        if let Some((name, _)) = request.iter().find(|(name, _)| absent(name)) {
            let obstacle = Obstacle::passing(Obstacle::TOO_LARGE, format!("no node has {name}"));
            request.retain(|(name, _)| !unknown(name));
            request.push(("cpu".into(), 1));
            let refusal = scheduler.would_admit(submission).err();
            return Err(refusal.map_or(obstacle, |refusal| self.refused(&refusal, scheduler)));
        }
        let named = scheduler.name_resources(scheduler.now(), request);
        named.map_err(|error| Obstacle::passing(Obstacle::UNSUPPORTED, error.to_string()))?;
        self.nodes.doubt_all();
        Ok(())
    }

    fn refused(&self, refusal: &Refusal, scheduler: &Scheduler) -> Obstacle {
        let passing = matches!(refusal, Refusal::TooManyPending { .. });
        Obstacle {
            code: Obstacle::REFUSED,
            message: (self.wording.refusal)(scheduler, refusal),
            passing,
        }
    }

    /// A pod that is bound already needs no answer, and counts as foreign.
    pub(super) fn park(&mut self, id: PodId, obstacle: Rc<Obstacle>) {
        let bound = self.pods[id].pod.node.is_some();
        self.set_stage(id, if bound { Stage::Idle } else { Stage::Parked(obstacle) });
    }

    fn admit(&mut self, batch: Batch, scheduler: &mut Scheduler) {
        let Batch { submission, pods } = batch;
        let (job, group) = match self.make_room(submission, &pods, scheduler) {
            Ok(seat) => seat,
            Err(refusal) => {
                let obstacle = Rc::new(self.refused(&refusal, scheduler));
                return pods.into_iter().for_each(|id| self.park(id, obstacle.clone()));
            }
        };
        for id in pods {
            let Some(node) = self.pods[id].pod.node.clone() else {
                self.set_stage(id, Stage::Waiting { job, group });
                continue;
            };
            let task = scheduler.adopt(scheduler.now(), job, group, &node);
            self.set_stage(
                id,
                task.map_or(Stage::Idle, |task| Stage::Placed { task, step: Step::Bound }),
            );
            self.touched.insert((job, group));
            self.charge_node(id, scheduler);
        }
        self.look_soon(scheduler.now());
    }

    /// The live jobs that the pod could join. One that names no queue follows its job.
    pub(super) fn homes(
        &self,
        new: &Submission,
        id: PodId,
        scheduler: &Scheduler,
    ) -> Result<Vec<JobId>, Refusal> {
        let Some(jobs) = self.jobs.get(&JobKey::of(new)) else { return Ok(Vec::new()) };
        let queue = new.queue.as_ref().map(|_| scheduler.queue_for(new)).transpose()?;
        let gang = self.pods[id].pod.asks.as_ref().and_then(|asks| asks.gang.as_ref());
        let suits = |&job: &JobId| {
            scheduler.spec(job).is_some_and(|spec| {
                // A job's minimum is fixed, so a gang that waits begins another when its PodGroup changes.
                let is_outdated = matches!(gang, Some(facts::Gang::Group(_)))
                    && spec.terms().gang != new.terms().gang
                    && scheduler.running_tasks(job).is_empty();
                !is_outdated
                    && queue.as_ref().is_none_or(|it| it == scheduler.names().queue(spec.queue))
            })
        };
        Ok(jobs.iter().copied().filter(suits).collect())
    }

    /// The group that now has a waiting task for each of the pods.
    fn make_room(
        &mut self,
        mut submission: Submission,
        pods: &[PodId],
        scheduler: &mut Scheduler,
    ) -> Result<(JobId, u16), Refusal> {
        let (now, count) = (scheduler.now(), pods.len() as u32);
        let key = JobKey::of(&submission);
        let homes = self.homes(&submission, pods[0], scheduler)?;
        let tasks = &mut submission.groups[0];
        for job in homes {
            let like = scheduler.like_group(job, tasks);
            let vacant =
                |group| scheduler.pending(job, group).saturating_sub(self.line_length(job, group));
            let lacking = count.saturating_sub(like.map_or(0, vacant));
            if let Some(group) = like.filter(|_| lacking == 0) {
                return Ok((job, group));
            }
            tasks.indexes = Indexes::range(0, lacking);
            match scheduler.add_tasks(now, job, &submission.who, tasks) {
                // The job is ending or is full, so these begin another.
                Err(
                    Refusal::Unchangeable(_)
                    | Refusal::Malformed(Malformed::Groups | Malformed::Tasks),
                ) => {}
                added => return added.map(|group| (job, group)),
            }
        }
        tasks.indexes = Indexes::range(0, count);
        // The history gets a pod's first refusal, and not one for each try.
        let first = &self.pods[pods[0]];
        let refused = matches!(&first.stage, Stage::Parked(it) if it.code == Obstacle::REFUSED);
        if refused || first.pod.node.is_some() {
            scheduler.would_admit(&submission)?;
        }
        let job = scheduler.submit(now, submission, |_| None)?;
        self.note_job(key, job);
        Ok((job, 0))
    }

    pub(super) fn withdraw_excess(&mut self, scheduler: &mut Scheduler) {
        for (job, group) in std::mem::take(&mut self.touched) {
            for _ in self.line_length(job, group)..scheduler.pending(job, group) {
                scheduler.withdraw_task(scheduler.now(), job, group, true, BY);
            }
        }
    }

    /// Parks the pods whose tasks a user has cancelled. allot deletes no pod that it has not placed.
    pub(super) fn drop_cancelled(&mut self, (job, group): (JobId, u16), scheduler: &Scheduler) {
        let pending = scheduler.pending(job, group) as usize;
        let Some(line) = self.lines.get(&(job, group)).filter(|line| line.len() > pending) else {
            return;
        };
        let obstacle = Rc::new(Obstacle::cancelled(job));
        for id in line.values().skip(pending).copied().collect::<Vec<_>>() {
            self.park(id, obstacle.clone());
        }
    }
}
