//! Snakemake drives the daemon, with the profile and the workflow of `docs/snakemake.md`.

use crate::harness::*;
use crate::manual::{REPOSITORY, blocks, repository_file};

const PAGE: &str = "docs/snakemake.md";

/// Runs the page's last command.
fn snakemake(rig: &Rig, snakefile: &str, flags: &str) -> Process {
    rig.write("Snakefile", snakefile);
    let shipped = shell_words::quote(&format!("{REPOSITORY}/etc")).into_owned();
    let line = blocks(PAGE, "sh").pop().unwrap().text.replace("/usr/share/allot", &shipped);
    let line = format!("{} {flags}", line.trim_end());
    // A test that is run in the background would pass on its deafness to SIGINT.
    rig.spawn_shell(&format!(
        r#"export HOME="$PWD" PATH="${{0%/*}}:$PATH"; exec env --default-signal {line}"#
    ))
}

#[test]
fn the_page_shows_the_profile_that_is_shipped() {
    assert_eq!(blocks(PAGE, "yaml")[0].text, repository_file("etc/snakemake/config.yaml"));
}

#[test]
#[ignore = "needs Snakemake; .ci/run runs it"]
fn a_workflow_runs_with_its_requests_and_outlives_a_restart() {
    let mut rig = Rig::new("resources: {cpu: 2, memory: 4Gi}\n");
    let gate = rig.gate();
    rig.submit("--cpu 2", &gate.to_string());
    let workflow = snakemake(&rig, &blocks(PAGE, "snakemake")[0].text, "");
    wait_until("two steps", || workflow.stderr().matches("with external jobid").count() == 2);
    rig.await_job(3, json!({"reason": {"code": "no_room"}}));
    rig.stop(Signal::TERM);
    gate.open();
    rig.start();
    workflow.finish().ok();

    assert_eq!(rig.read("total.txt"), "25\n");
    let request =
        json!({"resources": {"cpu": 2, "memory": 500_000_000}, "time_limit_seconds": 600});
    assert_has(&rig.job(2), json!({"name": "square", "state": "succeeded", "groups": [request]}));
    assert_has(&rig.job(4), json!({"name": "total", "groups": [{"time_limit_seconds": null}]}));
}

#[test]
#[ignore = "needs Snakemake; .ci/run runs it"]
fn a_failed_step_fails_the_workflow() {
    let rig = Rig::new("resources: {cpu: 1, memory: 4Gi}\n");
    let outcome = snakemake(&rig, "rule bad:\n  output: 'x'\n  shell: 'exit 3'\n", "").finish();
    assert_eq!(outcome.status, Some(1));
    assert_contains(&outcome.stderr, &["Error in rule bad", "external_jobid: 1"]);
    assert_has(&rig.job(1), json!({"state": "failed"}));
}

#[test]
#[ignore = "needs Snakemake; .ci/run runs it"]
fn an_interrupt_cancels_running_and_waiting_steps() {
    let rig = Rig::new("resources: {cpu: 1, memory: 4Gi}\n");
    let snakefile = "rule all:\n  input: 'a.x', 'b.x'\n\
        rule slow:\n  output: '{n}.x'\n  shell: 'echo yes >started; sleep 1000'\n";
    // While Snakemake checks on its jobs, it has none to cancel.
    let workflow = snakemake(&rig, snakefile, "--seconds-between-status-checks 1000");
    wait_until("two steps", || workflow.stderr().matches("with external jobid").count() == 2);
    rig.await_file("started", "yes");
    workflow.signal(Signal::INT);
    [1, 2].into_iter().for_each(|id| rig.await_job(id, json!({"state": "killed"})));
}
