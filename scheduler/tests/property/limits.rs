//! No start goes past a limit, and no preemption past the rules. Since nothing ends while tasks are
//! being placed, the state at the end of an input shows whether one did.

use crate::ledger::Ledger;
use allot_scheduler::*;

/// A queue and all above it, the root last.
pub fn lineage(queues: &[QueueStatus], id: QueueId) -> impl Iterator<Item = &QueueStatus> {
    let find = |id| queues.iter().find(|queue| queue.id == id);
    std::iter::successors(find(id), move |queue| find(queue.parent?))
}

/// Whether `used` is within `limit` in all that `request` asks for.
pub fn within(request: &Resources, used: &Resources, limit: &Resources) -> bool {
    request.present().all(|(resource, _)| used[resource] <= limit[resource])
}

pub fn user_cap(policy: &QueuePolicy, queue: &QueueStatus, user: &str) -> Resources {
    let weight = policy.user_weights.get(user).copied().unwrap_or(Ppm::ONE);
    let named = Names::default().resolve(&policy.user_limit, Resources::UNLIMITED);
    let cap = Resources::from_fn(|at| weight.of(named[at]));
    policy.user_limit_factor.map_or(cap, |factor| {
        Resources::from_fn(|at| Ppm(factor.of(weight.0)).of(queue.capacity[at])).min(&cap)
    })
}

pub fn check_start(scheduler: &Scheduler, ledger: &Ledger, start: &TaskStart, opens_job: bool) {
    let (request, nodes, queues) = (&start.request, scheduler.nodes(), scheduler.queues());
    let node = nodes.iter().find(|node| node.id == start.node).expect("the node is there");
    assert!(
        within(request, &(node.used + &node.foreign + &node.withheld), &node.total),
        "{start:?} overfills"
    );
    let group = &scheduler.spec(start.task.job).unwrap().groups[usize::from(start.task.group)];
    let mut wanted = group.selector.iter().flat_map(|wanted| &wanted.labels);
    assert!(wanted.all(|(key, value)| node.labels.get(key) == Some(value)), "{start:?} is astray");

    let allows = |limit: Option<u32>, usage: &Usage| {
        !opens_job || limit.is_none_or(|limit| usage.running_jobs <= limit)
    };
    for queue in lineage(&queues, start.owner.queue) {
        let Some(policy) = ledger.policies.get(&queue.id) else { continue };
        let max = match &policy.max {
            Max::Percent(Ppm::ONE) => Resources::UNLIMITED,
            Max::Percent(_) => queue.max,
            Max::Amounts(amounts) => scheduler.names().resolve(amounts, Resources::UNLIMITED),
        };
        assert!(within(request, &queue.usage.used, &max), "{start:?} is past a max");
        assert!(allows(policy.max_running_jobs, &queue.usage), "{start:?} is past a job limit");
        if let Some((user, usage)) = queue.users.iter().find(|(user, _)| *user == start.owner.user)
        {
            let cap = user_cap(policy, queue, scheduler.names().user(*user));
            assert!(within(request, &usage.used, &cap), "{start:?} is past a user's cap");
            assert!(allows(policy.max_running_jobs_per_user, usage), "{start:?} is a job too many");
        }
    }
}

pub fn check_preemption(
    scheduler: &Scheduler,
    ledger: &Ledger,
    victim: QueueId,
    reclaim: &Reclaim,
) {
    let knobs = &scheduler.policy().preemption;
    assert!(knobs.enabled && !knobs.observe_only, "preemption is off");
    assert!(
        ledger.policies.get(&victim).is_none_or(|policy| policy.preemptible),
        "it is protected"
    );
    if reclaim.users.is_some() {
        assert!(ledger.policies.get(&victim).is_none_or(|policy| policy.user_preemption));
    }
    assert_eq!(reclaim.users.is_some(), reclaim.for_queue == victim);
    assert!(reclaim.victim_used > reclaim.victim_capacity, "{reclaim:?} takes no loan back");
    assert!(reclaim.waiter_used < reclaim.waiter_capacity, "{reclaim:?} serves no guarantee");
}
