use super::busy_cluster;
use super::shape::assert_shape;
use crate::harness::*;

#[test]
fn the_cluster_and_its_nodes_have_yarns_shapes_and_true_numbers() {
    let rig = busy_cluster();
    assert_shape(&rig.yarn("info")["clusterInfo"], "Info");
    let metrics = &rig.yarn("metrics")["clusterMetrics"];
    assert_shape(metrics, "Metrics");
    assert_has(metrics, json!({"appsSubmitted": 8, "appsCompleted": 1, "appsFailed": 1}));
    assert_has(metrics, json!({"appsRunning": 3, "appsPending": 3, "activeNodes": 2}));
    assert_has(metrics, json!({"containersAllocated": 8, "containersReserved": 1}));
    assert_has(metrics, json!({"totalVirtualCores": 16, "allocatedVirtualCores": 12}));
    assert_has(metrics, json!({"totalMB": 32768, "allocatedMB": 3072, "availableMB": 29696}));
    let nodes = &rig.yarn("nodes")["nodes"]["node"];
    assert_shape(nodes, "[Node]");
    let sum = |key: &str| nodes[0][key].as_u64().unwrap() + nodes[1][key].as_u64().unwrap();
    assert_eq!(["usedVirtualCores", "availableVirtualCores"].map(sum), [12, 4]);
    assert_eq!(rig.yarn("nodes/?states=LOST,unhealthy"), json!({"nodes": {}}));
}

#[test]
fn queues_show_their_shares_as_percentages() {
    let root = &busy_cluster().yarn("scheduler")["scheduler"]["schedulerInfo"];
    let eng = &root["queues"]["queue"][0];
    let leaves = &eng["queues"]["queue"];
    assert_shape(root, "Root");
    assert_shape(leaves, "[Leaf]");
    assert_has(root, json!({"type": "capacityScheduler", "capacity": 100, "usedCapacity": 75}));
    let last = json!([{"queue": "root.ops"}, {"queue": "root.ops"}, {"queue": "N/A"}, {"queue": "root.ops"}]);
    assert_has(&root["health"]["operationsInfo"], last);
    assert_has(
        &root["health"]["lastRunDetails"][2],
        json!({"count": 1, "resources": {"vCores": 8}}),
    );
    assert_has(eng, json!({"queueName": "eng", "capacity": 75, "numApplications": 2}));
    assert_has(
        leaves,
        json!([
            {
                "queuePath": "root.eng.batch", "capacity": 50, "absoluteCapacity": 37.5,
                "usedCapacity": 50, "userLimitFactor": 0.5, "pendingContainers": 2,
                "users": {"user": [{"userResourceLimit": {"vCores": 3}, "isActive": true}]},
            },
            {"queueName": "adhoc", "maxCapacity": 25, "absoluteUsedCapacity": 25, "queues": {"queue": []}},
        ]),
    );
}

#[test]
fn applications_are_filtered_and_keep_their_names_across_a_restart() {
    let mut rig = busy_cluster();
    let capped = rig.app(3);
    rig.crash_and_restart();
    let all = &rig.yarn("apps")["apps"]["app"];
    assert_shape(all, "[App]");
    assert_has(&all[7], json!({"name": "done", "state": "FINISHED", "finalStatus": "SUCCEEDED"}));
    assert_has(
        &all[5],
        json!({"id": capped, "allocatedMB": 3072, "resourceRequests": [{"numContainers": 2}]}),
    );
    assert_contains(all[5]["diagnostics"].as_str().unwrap(), &["user_limit: it asks 1 cpu"]);
    let (submitted, finished) = (&all[0]["startedTime"], &all[6]["finishedTime"]);
    for (filter, jobs) in [
        ("states=ACCEPTED", &[8, 7, 6][..]),
        ("state=failed&states=finished,RUNNING", &[5, 4, 3, 2, 1]),
        ("finalStatus=FAILED", &[2]),
        ("queue=eng", &[4, 3]),
        ("queue=root.ops&states=RUNNING", &[5]),
        ("name=done&applicationTypes=allot", &[1]),
        ("limit=2", &[8, 7]),
        (&format!("startedTimeBegin={submitted}&limit=1"), &[8]),
        (&format!("finishedTimeBegin=1&finishedTimeEnd={finished}"), &[2, 1]),
        ("user=nobody-at-all", &[]),
        ("queue=missing", &[]),
        ("applicationTypes=SPARK", &[]),
        ("applicationTags=x", &[]),
    ] {
        let apps: Vec<_> = jobs.iter().map(|&job| json!({"id": rig.app(job)})).collect();
        let found = &rig.yarn(&format!("apps?{filter}"))["apps"];
        assert!(
            has(found, &json!({"app": apps})) || jobs.is_empty() && *found == json!({}),
            "{filter}"
        );
    }
    let app = &rig.yarn(&format!("apps/{capped}?deSelects=resourceRequests"))["app"];
    assert_eq!((&app["name"], app.get("resourceRequests")), (&json!("capped"), None));
}

#[test]
fn memory_seconds_count_the_tasks_that_have_ended() {
    let rig = Rig::new(super::CLUSTER);
    rig.ok("run -q ops --array 1-2 --memory 1000Mi sleep 0.05");
    let ran = |end: &&Value| (end["seconds"].as_f64().unwrap() * 1000.0).round() as u64;
    let millis: u64 = of_type(&rig.history(""), "task_ended").iter().map(ran).sum();
    assert_has(
        &rig.yarn(&format!("apps/{}", rig.app(1))),
        json!({"app": {"memorySeconds": millis}}),
    );
}

#[test]
fn mistakes_are_remote_exceptions() {
    let rig = Rig::new(super::CLUSTER);
    for (path, wanted) in [
        ("apps?states=SLEEPING", 400),
        ("apps?limit=0", 400),
        ("apps?limit=many", 400),
        ("apps?startedTimeBegin=2&startedTimeEnd=1", 400),
        ("apps/one", 400),
        ("apps/application_1_0001", 404),
        (&format!("apps/{}/state", rig.app(1)), 404),
        ("nodes/missing", 404),
        ("scheduler/bulk-activities?groupBy=color", 400),
        ("scheduler/app-activities/application_1_1?maxTime=soon", 400),
        ("scheduler/app-activities?appId=application_1_1", 404),
    ] {
        let (status, body) = rig.yarn_reply(path);
        assert_eq!(status, wanted, "{path}");
        assert_shape(&body["RemoteException"], "Exception");
    }
}

#[test]
fn jmx_counts_the_schedulers_operations() {
    let rig = busy_cluster();
    let beans = |query: &str| {
        let body = rig.ask_port("localhost", &format!("GET /jmx{query}")).1;
        serde_json::from_str::<Value>(&body).unwrap()["beans"].take()
    };
    let named = beans("?qry=Hadoop:service=ResourceManager,name=CapacitySchedulerMetrics");
    assert_shape(&named, "[Bean]");
    assert_has(&named, json!([{"AllocateNumOps": 10, "CommitFailureNumOps": 0}]));
    assert!(named[0]["AllocateAvgTime"].as_f64() > Some(0.0));
    for query in ["", "?qry=Hadoop:*", "?qry=*:name=Cap*,*", "?get=Hadoop:*::AllocateNumOps"] {
        assert_has(&beans(query), json!([{"AllocateNumOps": 10}]));
    }
    assert_eq!(beans("?qry=java.lang:type=Memory"), json!([]));
}
