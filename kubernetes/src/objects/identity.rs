//! The job, queue and role that a pod's labels, annotations and owner give it.

use super::Metadata;
use crate::facts::{Asks, Gang};
use crate::keys;
use allot_scheduler::Name;

/// In each list the first that a pod has wins.
const APPLICATION: [&str; 4] =
    [keys::JOB, "yunikorn.apache.org/app-id", "applicationId", "spark-app-selector"];
const QUEUE: [&str; 3] = [keys::QUEUE, "yunikorn.apache.org/queue", "queue"];
const POD_GROUP: [&str; 2] =
    ["scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io/name"];
const MINIMUM: [&str; 2] = [keys::GANG, "pod-group.scheduling.sigs.k8s.io/min-available"];
/// An annotation may be far longer than a name should be.
const LONGEST: usize = 253;

pub fn of(pod: &Metadata) -> Asks {
    let mut unsupported = None;
    let mut checked = |found: Option<(&str, &Name)>| {
        let (key, value) = found?;
        if value.len() > LONGEST || value.contains(char::is_control) {
            unsupported = Some(format!("{key} is not a name of at most {LONGEST} bytes").into());
            return None;
        }
        Some(value.clone())
    };
    // Only the annotation is guarded, so a label must not stand in for it.
    let user = pod.annotations.get(keys::USER).filter(|user| !user.is_empty());
    let user = checked(user.map(|user| (keys::USER, user)));
    let mut first =
        |keys: &[&'static str]| checked(keys.iter().find_map(|&key| Some((key, pod.tag(key)?))));
    let (group, application) = (first(&POD_GROUP), first(&APPLICATION));
    let (queue, minimum, role) = (first(&QUEUE), first(&MINIMUM), first(&["spark-role"]));
    let owner = pod.owner_references.iter().find(|owner| owner.controller);
    let job = match (&group, application, owner.or(pod.owner_references.first())) {
        (Some(group), ..) => format!("podgroup/{group}"),
        (_, Some(id), _) => format!("app/{id}"),
        (.., Some(owner)) => format!("{}/{}", owner.kind.to_lowercase(), owner.name),
        _ => pod.name.to_string(),
    };
    let gang = match minimum.map(|minimum| minimum.parse()) {
        Some(Ok(minimum @ 1..)) => Some(Gang::Of(minimum)),
        Some(_) => {
            unsupported = Some("its gang's minimum is not a whole number above 0".into());
            None
        }
        None => group.map(Gang::Group),
    };
    let driver = role.as_ref().is_some_and(|role| role == "driver");
    let leader = pod.tag(keys::LEADER).map_or(driver, |leader| leader == "true");
    // Each kind is a series in the metrics, so users may not make them up.
    let kind = match role.as_deref() {
        Some("driver") => "driver",
        Some("executor") => "executor",
        _ if leader => "leader",
        _ => "task",
    };
    Asks {
        created: pod.creation_timestamp.clone().unwrap_or_default(),
        job: crate::facts::key(&pod.namespace, &job),
        queue,
        user,
        kind: Name::const_new(kind),
        leader,
        // It makes the others, so it cannot wait for them.
        gang: gang.filter(|_| !driver),
        unsupported,
        task: pod.annotations.get(keys::TASK).cloned(),
        ..Asks::default()
    }
}
