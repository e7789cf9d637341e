//! The real daemon in front of a cluster that runs nothing.

use crate::harness::*;

fn cluster(nodes: u32) -> String {
    format!(
        "simulated:\n  duration: 20ms\n  nodes: [{{name: n, count: {nodes}, resources: {{cpu: 4}}}}]\n"
    )
}

#[test]
fn a_task_ends_as_its_command_says_and_is_never_run() {
    let rig = Rig::new(&cluster(3));
    rig.submit("--array 1-1000", "true");
    rig.submit("", "touch ran");
    rig.submit("", "sleep 0.05; exit 3");
    rig.ok("wait 1 2");
    rig.await_job(3, json!({"state": "failed"}));
    assert_has(&rig.job(1), json!({"succeeded": 1000}));
    assert_eq!(rig.allot("run -- sh -c 'exit 3'").status, Some(3));
    assert!(!rig.path("ran").exists() && !rig.path("state/runner").exists());
    rig.await_file("state/history.log", "job 2 (sh) succeeded");
}

#[test]
fn tasks_keep_their_time_and_their_room_across_a_crash() {
    let mut rig = Rig::new(&cluster(2));
    rig.submit("--array 1-7", FOREVER);
    rig.submit("", "sleep 0.5");
    rig.submit("--array 1-2", FOREVER);
    rig.crash_and_restart();
    rig.ok("wait 2");
    rig.await_job(3, json!({"running": 1, "pending": 1, "reason": {"code": "no_room"}}));
    assert_has(&rig.job(1), json!({"running": 7, "preempted": 0}));
    let history = rig.history("");
    assert_eq!(of_type(&history, "task_started").len(), 9);
    assert_eq!(of_type(&history, "nodes_changed").len(), 1);
    rig.ok("cancel 1");
    rig.await_job(1, json!({"state": "killed"}));
    rig.await_job(3, json!({"running": 2}));
}

#[test]
fn a_reload_changes_the_nodes_and_preemption_frees_them() {
    let queues = "queues: {a: {}, b: {}}\npreemption: {enabled: true, interval: 0.05s}\n";
    let rig = Rig::new(&(cluster(1) + queues));
    rig.submit("-q a --array 1-100", FOREVER);
    rig.reload(&(cluster(4) + queues)).ok();
    assert_eq!(items(rig.json("nodes")).len(), 4);
    rig.submit("-q b --array 1-100", FOREVER);
    rig.await_job(2, json!({"running": 8}));
    rig.write("shown.yaml", &rig.ok("config show"));
    rig.ok("config check shown.yaml");
}

#[test]
fn a_state_folder_keeps_to_its_kind_of_cluster() {
    for (first, other, kind) in
        [(cluster(1), ONE_CPU.into(), "simulated"), (ONE_CPU.into(), cluster(1), "real")]
    {
        let mut rig = Rig::new(&first);
        rig.reload(&other).fails(&["simulated", "another state folder"]);
        rig.stop(Signal::TERM);
        rig.allot(Rig::SERVE).fails(&[&format!("belongs to a {kind} cluster")]);
    }
}

#[test]
fn this_machine_cannot_be_described_beside_it() {
    let rig = Rig::stopped(&(cluster(1) + ONE_CPU));
    rig.allot(&format!("config check {}", Rig::CONFIG))
        .fails(&["allot.yaml:4: resources", "`simulated` replaces"]);
}

#[test]
fn a_terminal_is_refused() {
    let rig = Rig::new(&cluster(1));
    let mut screen = Screen::run(rig.command("run --pty sh"));
    screen.expect("a simulated cluster runs nothing");
    assert_eq!((screen.finish(), rig.json("jobs")), (Some(1), json!([])));
}
