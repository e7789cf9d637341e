use crate::state::*;
use crate::*;

impl Scheduler {
    /// `None` for a job that has finished, whose last status was its [`Event::JobFinished`].
    pub fn job(&self, id: JobId) -> Option<JobStatus> {
        self.slots.get(&id).map(|&slot| self.status(&self.jobs[slot]))
    }

    pub fn spec(&self, id: JobId) -> Option<&JobSpec> {
        self.slots.get(&id).map(|&slot| &self.jobs[slot].spec)
    }

    /// The live jobs, in order.
    pub fn job_ids(&self) -> Vec<JobId> {
        let mut ids: Vec<_> = self.slots.keys().copied().collect();
        ids.sort_unstable();
        ids
    }

    pub fn running_tasks(&self, id: JobId) -> Vec<RunningTask> {
        let runs = self.slots.get(&id).into_iter().flat_map(|&slot| self.jobs[slot].runs());
        runs.map(|(task, run)| run.describe(task)).collect()
    }

    /// `None` unless the job is live and has such a task.
    pub fn task_state(&self, job: JobId, task: Task) -> Option<TaskState> {
        self.jobs[*self.slots.get(&job)?].state_of(task)
    }

    /// Where a task of the job, or its gang, asks for more than its queue's capacity, so it can only ever borrow.
    pub fn beyond_capacity(&self, job: JobId) -> Option<Shortfall> {
        let spec = self.spec(job)?;
        let capacity = &self.queues[spec.queue].capacity;
        let first = |at: u16| {
            Some(&spec.groups[usize::from(at)])
                .filter(|group| group.after.is_empty())
                .map_or(0, Group::most_at_once)
        };
        let gang =
            spec.terms().gang.and_then(|gang| Company::of(&spec.groups, gang.minimum, first));
        let requests = gang
            .iter()
            .map(|it| &it.demand.request)
            .chain(spec.groups.iter().map(|it| &it.request));
        requests
            .filter_map(|request| {
                crate::check::shortfall(request, capacity, &Resources::ZERO, capacity)
            })
            .next()
    }

    pub(crate) fn run(&self, task: TaskId) -> Option<&Run> {
        self.jobs[*self.slots.get(&task.job)?].run(task)
    }

    /// When a task that runs was started.
    pub fn started(&self, task: TaskId) -> Option<Time> {
        Some(self.run(task)?.started)
    }

    /// How many live jobs have started a task, and how many have not.
    pub fn job_counts(&self) -> (u32, u32) {
        let root = &self.accounts[self.root()];
        (root.used.jobs, root.pending_jobs)
    }

    pub(crate) fn status(&self, job: &Job) -> JobStatus {
        let counts: smallvec::SmallVec<_> =
            job.progress.iter().map(|progress| progress.counts).collect();
        let state = job.state();
        JobStatus {
            id: job.id,
            spec: job.spec.clone(),
            state,
            counts,
            submitted: job.submitted,
            started: job.started,
            finished: job.is_done().then_some(self.now),
            waited: self.waited(job),
            mishaps: job.mishaps.clone(),
        }
    }

    /// Every queue, each after its parent.
    pub fn queues(&self) -> Vec<QueueStatus> {
        let mut all: Vec<QueueStatus> = Vec::new();
        let mut positions: Map<QueueId, usize> = Map::default();
        for id in self.subtree(ROOT) {
            let queue = &self.queues[id];
            let account = &self.accounts[queue.account];
            let above = queue
                .parent
                .map_or(Resources::UNLIMITED, |parent| all[positions[&parent]].headroom);
            let mut users: Vec<_> = queue
                .members
                .iter()
                .map(|(&user, &member)| (user, self.usage(&self.accounts[member])))
                .collect();
            users.sort_unstable_by_key(|&(user, _)| self.names().user(user));
            let mut usage = self.usage(account);
            users.iter().for_each(|(_, part)| add_pending(&mut usage, part));
            let state = match queue.origin {
                Origin::Draining => QueueState::Draining,
                _ if queue.policy.stopped => QueueState::Stopped,
                _ => QueueState::Open,
            };
            let headroom = queue.max.less(&account.committed()).min(&above);
            positions.insert(id, all.len());
            all.push(QueueStatus {
                id,
                parent: queue.parent,
                leaf: queue.leaf,
                state,
                capacity: queue.capacity,
                max: queue.max,
                headroom,
                usage,
                users,
            });
        }
        for at in (0..all.len()).rev() {
            if let Some(parent) = all[at].parent {
                let part = all[at].usage.clone();
                add_pending(&mut all[positions[&parent]].usage, &part);
            }
        }
        all
    }

    fn usage(&self, account: &Account) -> Usage {
        Usage {
            used: account.used.resources,
            reserved: account.claimed.resources,
            pending: if account.level.user.is_some() {
                self.ready_demand(account)
            } else {
                Resources::ZERO
            },
            running_tasks: account.running_tasks,
            pending_tasks: account.pending_tasks,
            running_jobs: account.used.jobs,
            pending_jobs: account.pending_jobs,
        }
    }

    pub fn nodes(&self) -> Vec<NodeStatus> {
        let describe = |(at, node): (usize, &Node)| NodeStatus {
            id: NodeId::at(at),
            total: node.total,
            used: node.used.less(&node.foreign).less(&node.withheld()),
            withheld: node.withheld(),
            unavailable: node.outage.as_ref().map_or(Resources::ZERO, |outage| outage.unavailable),
            foreign: node.foreign,
            labels: node.labels.clone(),
            running_tasks: node.residents.len(),
            held: self
                .holder_on(NodeId::at(at))
                .map(|job| (self.jobs[job].id, node.unused().less(&node.open))),
        };
        self.nodes.iter().enumerate().filter(|(_, node)| node.present).map(describe).collect()
    }
}

fn add_pending(sum: &mut Usage, part: &Usage) {
    sum.pending = sum.pending.saturating_add(&part.pending);
    sum.pending_tasks += part.pending_tasks;
}
