//! Who may submit to a queue, and who administers it.

use super::properties::{Properties, Property};
use serde_yaml::{Mapping, Value};

const EVERYONE_ADMINISTERS: &str = "it would let everyone read and end others' jobs; \
    write `administer: \"*\"` if that is meant";

/// Writes the ACLs at `path`, and returns whether everyone may submit there. In YARN, whoever may
/// submit to or administer a queue above may submit too, and root is open unless it says otherwise.
pub(super) fn write(
    properties: &Properties,
    path: &str,
    open_above: bool,
    out: &mut Mapping,
) -> bool {
    let [submit, administer] = ["acl_submit_applications", "acl_administer_queue"]
        .map(|key| properties.take(&format!("{path}.{key}")));
    let is_root = path == "root";
    let is_everyone = |acl: Option<&Property>| acl.map_or(is_root, |acl| acl.value() == "*");
    let open = open_above || is_everyone(submit) || is_everyone(administer);

    let listed = submit.map(names).unwrap_or_default();
    if !open && (is_root || !listed.is_empty()) {
        out.insert("submit".into(), listed.into());
    } else if open && !open_above && !is_root {
        out.insert("submit".into(), "*".into());
    }
    if let Some(acl) = submit.filter(|&acl| open && !is_everyone(Some(acl))) {
        acl.leave_out("has no effect in YARN, since another ACL here or above admits everyone");
    }

    match administer {
        Some(acl) if is_everyone(administer) => acl.leave_out(EVERYONE_ADMINISTERS),
        Some(acl) if !names(acl).is_empty() => { out.insert("administer".into(), names(acl).into()); }
        None if is_root => properties.note(
            "YARN lets everyone administer root by default. Here only `admins` and `administer` do.",
        ),
        _ => {}
    }
    open
}

/// Reads `user1,user2 group1,group2`.
fn names(acl: &Property) -> Mapping {
    let (users, groups) = acl.raw_value.split_once(' ').unwrap_or((&acl.raw_value, ""));
    let lists = [("users", users), ("groups", groups)].into_iter().filter_map(|(key, list)| {
        let names: Vec<_> =
            list.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
        (!names.is_empty()).then(|| (Value::from(key), Value::from(names)))
    });
    lists.collect()
}
