use super::busy_cluster;
use super::shape::assert_shape;
use crate::harness::*;

fn named<'a>(tree: &'a Value, name: &str) -> Option<&'a Value> {
    let below = || tree["children"].as_array()?.iter().find_map(|child| named(child, name));
    (tree["name"] == name).then_some(tree).or_else(below)
}

#[track_caller]
fn assert_says(activity: &Value, state: &str, start: &str) {
    assert_eq!(activity["allocationState"], state, "{activity}");
    assert!(activity["diagnostic"].as_str().is_some_and(|it| it.starts_with(start)), "{activity}");
}

fn node_of(app: &Value) -> &Value {
    &app["children"][0]["children"][0]
}

#[test]
fn the_first_call_gives_each_reason_on_its_level_in_the_words_of_why() {
    let rig = busy_cluster();
    let pass = &rig.yarn("scheduler/activities")["activities"];
    assert_shape(pass, "Pass");
    assert_eq!(pass["allocations"][0]["finalAllocationState"], "RESERVED");
    let root = &pass["allocations"][0]["root"];
    let app = |job| named(root, &rig.app(job)).unwrap();
    let why = |job| rig.job(job)["reason"]["message"].as_str().unwrap().to_owned();
    let capped = format!("Queue hits user max-capacity limit\nuser_limit: {}", why(3));
    assert_says(app(3), "REJECTED", &capped);
    assert_says(app(4), "REJECTED", "Queue hits max-capacity limit\n");
    assert_says(
        named(root, "root.eng.adhoc").unwrap(),
        "REJECTED",
        "Queue hits max-capacity limit",
    );
    assert_says(app(5), "SKIPPED", "Application does not need more resource");
    let no_room =
        "Node does not have sufficient resource for request, insufficient resources=[vcores]";
    assert_says(node_of(app(6)), "RESERVED", &format!("{no_room}\nno_room: {}", why(6)));
    assert_has(
        app(6),
        json!({"allocationState": "RESERVED", "children": [{"name": "request_0_0"}]}),
    );
    assert_has(named(root, "root.ops").unwrap(), json!({"allocationState": "ACCEPTED"}));
    assert_says(node_of(app(7)), "SKIPPED", "Node has been reserved");
    assert_says(app(8), "SKIPPED", "Application is not ready to be scheduled\ndependency: ");

    let nodes = items(rig.json("nodes"));
    let other =
        nodes.iter().find(|it| it["name"] != pass["nodeId"]).unwrap()["name"].as_str().unwrap();
    let pass = &rig.yarn(&format!("scheduler/activities?nodeId={other}:8041&groupBy=diagnostic"));
    let allocation = &pass["activities"]["allocations"][0];
    assert_eq!(allocation["finalAllocationState"], "SKIPPED");
    assert_eq!(
        *node_of(named(&allocation["root"], &rig.app(6)).unwrap()),
        json!({"allocationState": "SKIPPED", "diagnostic": no_room, "count": 1, "nodeIds": [other]})
    );
}

#[test]
fn bulk_activities_are_the_latest_recorded_decisions() {
    let rig = busy_cluster();
    rig.ok("cancel 3 4 5");
    rig.await_job(7, json!({"state": "running"}));
    let passes = |query| {
        rig.yarn(&format!("scheduler/bulk-activities{query}"))["bulkActivities"]["activities"]
            .take()
    };
    assert_eq!([items(passes("")).len(), items(passes("?activitiesCount=1")).len()], [10, 1]);
    let all = passes("?activitiesCount=9999");
    assert_shape(&all, "[Pass]");
    let all = items(all);
    assert!(all.is_sorted_by_key(|pass| pass["timestamp"].as_u64()));
    let count = |state: &str| {
        all.iter().filter(|it| it["allocations"][0]["finalAllocationState"] == state).count()
    };
    let history = rig.history("");
    let starts = of_type(&history, "task_started");
    let from_reserved = starts.iter().filter(|start| start["via"] == "reservation").count();
    assert_eq!(count("ALLOCATED_FROM_RESERVED"), from_reserved);
    assert_eq!(count("ALLOCATED"), starts.len() - from_reserved);
    assert_eq!(count("RESERVED"), of_type(&history, "reserved").len());
    let first = &all[0]["allocations"][0]["root"];
    assert_has(first, json!({"allocationState": "ACCEPTED", "children": [{"name": "root.ops"}]}));
    assert_has(
        node_of(named(first, &rig.app(1)).unwrap()),
        json!({"allocationState": "ALLOCATED"}),
    );
}

#[test]
fn app_activities_go_from_the_present_back_to_the_submission() {
    let rig = busy_cluster();
    let ask = |job, query: &str| {
        rig.yarn(&format!("scheduler/app-activities/{}?{query}", rig.app(job)))["appActivities"]
            .take()
    };
    assert_shape(&ask(3, ""), "AppActivities");
    let entries = items(ask(3, "")["allocations"].take());
    assert_says(&entries[0], "REJECTED", "Queue hits user max-capacity limit");
    assert_has(&entries[0], json!({"queueName": "batch", "appPriority": 0}));
    assert_eq!(entries.iter().filter(|it| it["allocationState"] == "ALLOCATED").count(), 3);
    assert_has(&ask(3, "limit=1"), json!({"allocations": [{"allocationState": "REJECTED"}]}));
    assert_has(&ask(1, ""), json!({"allocations": [{"allocationState": "ALLOCATED"}]}));
    // Later verdicts on the same request are not about a job that had all it asked for.
    rig.ok("submit -q ops --cpu 5 sleep infinity");
    assert_has(&ask(5, ""), json!({"allocations": [{"allocationState": "ALLOCATED"}]}));

    let summary = &ask(3, "summarize=true&maxTime=600&groupBy=diagnostic")["allocations"];
    assert_has(summary, json!([{"children": [{"children": [{"allocationState": "ALLOCATED"}]}]}]));
    assert_eq!(summary[0].get("nodeId"), None);
    for (filter, kept) in [
        ("requestPriorities=0,1", true),
        ("requestPriorities=1", false),
        ("allocationRequestIds=7", false),
    ] {
        assert_eq!(ask(5, filter)["allocations"][0].get("children").is_some(), kept, "{filter}");
    }
    for (job, query, diagnostic) in [
        (3, "actions=refresh", "Successfully received action: refresh"),
        (3, "actions=dance", "Got invalid action: dance"),
        (3, "groupBy=color", "Got invalid groupBy: color"),
        (3, "limit=0", "limit must be greater than 0!"),
        (3, "limit=x", "limit must be integer!"),
        (3, "requestPriorities=x", "request priorities must be integers!"),
        (99, "", "fail to get application activities after finished"),
    ] {
        assert_contains(ask(job, query)["diagnostic"].as_str().unwrap(), &[diagnostic]);
    }
}
