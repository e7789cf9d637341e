//! `queues` and `nodes`.

use super::client::Client;
use super::print::{self, clipped};
use crate::view::{Amounts, NodeView, QueueView, Snapshot};
use allot_formats::units::Amount;
use allot_scheduler::QueueState;
use anyhow::Result;

pub async fn queues(client: &mut Client, users: bool, json: bool) -> Result<()> {
    let snapshot: Snapshot = client.get("queues").await?;
    if json {
        print::json(&snapshot.queues)?;
    } else {
        table(&snapshot.queues, users)?;
    }
    let faults = [
        snapshot.reload_error.map(|error| {
            format!(
                "The last reload was refused, and the configuration before it is in force: {error}"
            )
        }),
        snapshot.journal_error.map(|error| {
            format!("The journal cannot be written, so no job is taken or started: {error}")
        }),
    ];
    for fault in faults.into_iter().flatten() {
        if json { print::message(fault) } else { print::line(format!("! {fault}"))? }
    }
    Ok(())
}

/// A row for each queue's CPUs, and one for each other resource that it uses, waits for or has of GPUs.
pub fn table(queues: &[QueueView], users: bool) -> Result<()> {
    let mut rows = Vec::new();
    for queue in queues {
        let indent = "  ".repeat(queue.path.matches('.').count());
        let state = match queue.state {
            QueueState::Open => "",
            QueueState::Stopped => " (stopped)",
            QueueState::Draining => " (draining)",
        };
        let name = format!(
            "{indent}{}{state}",
            clipped(queue.path.rsplit('.').next().unwrap_or_default(), 20)
        );
        let mut once =
            Some((name, queue.running_tasks.to_string(), queue.pending_tasks.to_string()));
        let matters = |name: &str| {
            indent.is_empty()
                || matches!(name, "cpu" | "gpu")
                || queue.used.get(name) + queue.pending.get(name) > 0
        };
        for (resource, _) in queue.max.0.iter().filter(|(name, _)| matters(name)) {
            let of = |amounts: &Amounts| Amount(resource, amounts.get(resource)).to_string();
            let if_any = |amounts: &Amounts| {
                if amounts.get(resource) > 0 { of(amounts) } else { "-".into() }
            };
            let (name, running, pending) = once.take().unwrap_or_default();
            let amounts = [
                of(&queue.used),
                of(&queue.capacity),
                if_any(&queue.borrowed),
                of(&queue.max),
                of(&queue.headroom),
            ];
            rows.push(
                [name, running, pending, resource.to_string()].into_iter().chain(amounts).collect(),
            );
        }
        for user in queue.users.iter().filter(|_| users) {
            let mut once = Some((
                format!("{indent}  @{}", clipped(&user.name, 16)),
                user.running_tasks.to_string(),
                user.pending_tasks.to_string(),
            ));
            for (resource, used) in
                user.used.0.iter().filter(|(name, used)| name == "cpu" || *used > 0)
            {
                let (name, running, pending) = once.take().unwrap_or_default();
                rows.push(vec![
                    name,
                    running,
                    pending,
                    resource.to_string(),
                    Amount(resource, *used).to_string(),
                ]);
            }
        }
    }
    print::table(
        &[
            "QUEUE", "RUNNING", "PENDING", "RESOURCE", "USED", "CAPACITY", "BORROWED", "MAX",
            "HEADROOM",
        ],
        rows,
    )
}

pub async fn nodes(client: &mut Client, json: bool) -> Result<()> {
    let nodes: Vec<NodeView> = client.get("nodes").await?;
    if json {
        return print::json(&nodes);
    }
    let mut rows = Vec::new();
    for node in &nodes {
        let mut once = Some((node.name.to_string(), node.running_tasks.to_string()));
        for (resource, total) in &node.resources.0 {
            let (name, tasks) = once.take().unwrap_or_default();
            let held = node.reserved_for.filter(|_| node.reserved.get(resource) > 0);
            let reserved = held.map_or("-".into(), |job| {
                format!("{} for job {job}", Amount(resource, node.reserved.get(resource)))
            });
            let enforced = match resource.as_str() {
                _ if node.labels.contains_key(allot_kubernetes::facts::NODE_NAME) => {
                    "up to the kubelet"
                }
                "cpu" if node.cpu_weighted => "weighted",
                "memory" if node.memory_enforced => "enforced",
                "gpu" if node.gpus.gpus_enforced => "enforced",
                "gpu" => "by CUDA_VISIBLE_DEVICES",
                _ => "not enforced",
            };
            let used = Amount(resource, node.used.get(resource)).to_string();
            rows.push(vec![
                name,
                tasks,
                resource.to_string(),
                used,
                Amount(resource, *total).to_string(),
                reserved,
                enforced.into(),
            ]);
        }
    }
    print::table(
        &["NODE", "TASKS", "RESOURCE", "USED", "TOTAL", "RESERVED", "REQUESTS ARE"],
        rows,
    )?;
    for node in &nodes {
        node.drains
            .iter()
            .try_for_each(|drain| print::line(format!("Drain: {}", drain.message)))?;
        if !node.labels.is_empty() {
            print::line(format!("Labels of {}: {}", node.name, crate::view::labels(&node.labels)))?;
        }
        node.not_enforced_because
            .iter()
            .try_for_each(|why| print::line(format!("Not enforced on {}: {why}", node.name)))?;
        gpus(&node.gpus)?;
    }
    Ok(())
}

fn gpus(view: &crate::view::GpusView) -> Result<()> {
    for gpu in &view.gpus {
        let name = gpu.name.iter().filter(|name| !name.is_empty()).map(|name| format!(" ({name})"));
        print::line(format!("GPU {}{}: {gpu}", gpu.index, name.collect::<String>()))?;
    }
    if let Some(why) = &view.gpus_not_enforced_because {
        print::line(format!("allot cannot deny a task the GPUs that it was not given: {why}"))?;
    }
    view.gpus_unseen_seconds.iter().try_for_each(|seconds| {
        print::line(format!("NVML has not answered for {seconds}s, so this may be out of date"))
    })
}
