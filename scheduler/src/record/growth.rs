//! Changes the size of a live job, and shields its tasks from preemption.

use crate::state::*;
use crate::*;

impl Scheduler {
    pub(super) fn apply_resize(
        &mut self,
        slot: JobSlot,
        group: u16,
        to: u32,
        added: Option<&Group>,
    ) -> Option<()> {
        let leaf = self.jobs[slot].spec.queue;
        if added.is_some_and(|added| added.leader) && !self.queues[leaf].guarded {
            self.guard(leaf);
        }
        let job = &mut self.jobs[slot];
        let mut groups = job.spec.groups.to_vec();
        if let Some(added) = added {
            job.progress
                .push(Progress { kind: self.names.kind(&added.kind), ..Progress::default() });
            groups.push(added.clone());
        }
        let spec = groups.get_mut(usize::from(group))?;
        let more = i64::from(to) - i64::from(spec.length()?);
        spec.indexes = Indexes::range(0, to);
        job.spec.groups = Groups(groups.into());
        let pending = &mut job.progress_mut(group).counts.pending;
        *pending = (i64::from(*pending) + more).try_into().ok()?;
        let member = &mut self.accounts[job.member];
        member.pending_tasks = member.pending_tasks.checked_add_signed(more)?;
        self.sync_job(slot);
        Some(())
    }

    pub(super) fn apply_stop_refused(&mut self, task: TaskId) -> Option<()> {
        let slot = *self.slots.get(&task.job)?;
        let job = &mut self.jobs[slot];
        let run = job.progress.get_mut(usize::from(task.group))?.runs.get_mut(task.index)?;
        run.stop.take()?;
        let (run, request, member) = (*run, job.group(task.group).request, job.member);
        self.set_timers(slot, task, &run);
        // A drained GPU that it holds is left out of what is leaving until then.
        self.refresh_outage(run.node);
        self.change_node(run.node, |node| {
            node.residents[run.place as usize].stopping = false;
            *node.leaving -= &request;
        });

        self.book(member, |account| *account.leaving -= &request);
        if self.count_leaving(slot, -1) {
            self.sync_job(slot);
        }
        self.shield(slot, true)
    }

    pub(super) fn shield(&mut self, slot: JobSlot, shielded: bool) -> Option<()> {
        let job = &mut self.jobs[slot];
        for (task, run) in job.runs().collect::<Vec<_>>() {
            job.progress_mut(task.group).runs.get_mut(task.index)?.shielded = shielded;
            self.nodes[run.node.index()].residents[run.place as usize].shielded = shielded;
        }
        Some(())
    }
}
