use crate::*;
use std::collections::BTreeMap;

/// The tasks of one job that run on one node.
#[derive(Clone, Debug, PartialEq)]
pub struct Tenant {
    pub job: JobId,
    pub tasks: u32,
    /// Those of them that have been told to stop.
    pub stopping: u32,
    pub used: Resources,
    /// When the first of them started.
    pub since: Time,
}

impl Scheduler {
    /// What runs on a node, in the order of the jobs. `None` if there is no such node.
    pub fn tenants(&self, node: &str) -> Option<Vec<Tenant>> {
        let node = self.nodes.get(self.names.find_node(node)?.index()).filter(|it| it.present)?;
        let mut tenants = BTreeMap::new();
        for (_, resident) in node.residents.iter() {
            let job = &self.jobs[resident.job];
            let tenant = tenants.entry(job.id).or_insert(Tenant {
                job: job.id,
                tasks: 0,
                stopping: 0,
                used: Resources::ZERO,
                since: resident.started,
            });
            tenant.tasks += 1;
            tenant.stopping += u32::from(resident.stopping);
            tenant.used += &job.spec.groups[usize::from(resident.group)].request;
            tenant.since = tenant.since.min(resident.started);
        }
        Some(tenants.into_values().collect())
    }

    /// The jobs that have a task running, in order.
    pub fn running_jobs(&self) -> Vec<JobId> {
        let residents = self.nodes.iter().flat_map(|node| node.residents.iter());
        let mut jobs: Vec<_> = residents.map(|(_, resident)| self.jobs[resident.job].id).collect();
        jobs.sort_unstable();
        jobs.dedup();
        jobs
    }
}
