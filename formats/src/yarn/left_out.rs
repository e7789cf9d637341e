//! Says why each property that the import did not carry over was left out.

use super::LeftOut;
use super::properties::{Fate, PREFIX, Properties};
use allot_scheduler::Policy;
use std::collections::HashSet;

const LEAF_ONLY: &str = "YARN reads it only on a leaf, or with no queue named";

/// The first entry whose text is part of a property's name explains it.
const REASONS: &[(&str, &str)] = &[
    ("node-label", "allot has no capacity per label; jobs choose nodes with a selector"),
    ("locality", "allot has no rack or node locality"),
    ("resource-calculator", "allot always counts every resource, by dominant share"),
    ("per-node-heartbeat", "allot places all that fits at once"),
    ("schedule-asynchronously", "allot places all that fits at once"),
    ("max-parallel-apps", "allot limits a user's jobs per queue, with `max_running_jobs_per_user`"),
    ("maximum-applications", "allot needs no overall limit; a queue may set `max_pending_jobs`"),
    ("max-application", "allot needs no overall limit; a queue may set `max_pending_jobs`"),
    ("application-priority", "allot has no default or highest priority per queue"),
    ("application_max_priority", "allot has no default or highest priority per queue"),
    ("intra-queue-preemption", "allot preempts only between queues"),
    ("size-based-weight", "allot's fair order goes by usage alone"),
    ("mapping-rule", "only `queue-mappings` is imported; write these rules under `mappings`"),
    ("template", "only one template for each parent that creates leaves is imported"),
    ("minimum-user-limit-percent", LEAF_ONLY),
    ("user-limit-factor", LEAF_ONLY),
    ("maximum-am-resource-percent", LEAF_ONLY),
];

pub(super) fn list(properties: &Properties, policy: &Policy) -> Vec<LeftOut> {
    let queues: HashSet<&str> = policy.queues.iter().map(|queue| queue.path.as_str()).collect();
    let left_out = properties.all.iter().filter_map(|property| {
        let why = match &*property.fate.borrow() {
            Fate::Carried => return None,
            Fate::LeftOut(why) => why.clone(),
            Fate::Unread => reason(&property.name, &queues).into(),
        };
        Some(LeftOut { key: property.name.clone(), why })
    });
    left_out.collect()
}

fn reason(name: &str, queues: &HashSet<&str>) -> &'static str {
    let Some(key) = name.strip_prefix(PREFIX) else {
        return "it is not a setting of the capacity scheduler";
    };
    let ends = key.match_indices('.').map(|(end, _)| end);
    let queue_end = ends.take_while(|&end| queues.contains(&key[..end])).last();
    let setting = queue_end.map_or(key, |end| &key[end + 1..]);
    match REASONS.iter().find(|(part, _)| setting.contains(part)) {
        Some(&(_, why)) if why != LEAF_ONLY || !setting.contains('.') => why,
        _ if setting.contains('.') && queue_end.is_some() => {
            "it names no queue that is listed under `queues`, or no setting that allot has"
        }
        _ => "allot has no such setting",
    }
}
