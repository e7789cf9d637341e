//! Slips of the hand get an answer that says what to do.

use crate::harness::*;

#[test]
fn a_mistyped_type_of_event_is_refused_with_the_nearest() {
    let rig = Rig::new(ONE_CPU);
    rig.ok("run true");
    rig.allot("history --type job_submitted,task_strated").fails(&["did you mean `task_started`"]);
    assert_eq!(rig.history("--type 'JOB_submitted, task_started'").len(), 2);
}

#[test]
fn a_verb_for_whole_jobs_says_why_it_takes_no_task() {
    let rig = Rig::new(ONE_CPU);
    rig.submit("--array 1-2", FOREVER);
    for line in ["priority 1.2 5", "update 1.2 --time 1h"] {
        rig.allot(line).fails(&["cannot differ from its array", "name the whole job, 1"]);
    }
    rig.allot("why 1.2 --at 1s").fails(&["waits are kept for a job", "history --job 1.2"]);
}

#[test]
fn a_script_from_windows_runs() {
    let rig = Rig::new(ONE_CPU);
    rig.write("job.sh", "\u{feff}#!/bin/sh\r\nif true; then\r\n  echo ran\r\nfi\r\n");
    assert_eq!(rig.ok("run --script job.sh"), "ran\n");
}

#[test]
fn a_job_that_starts_and_is_safe_is_not_warned_of_borrowing() {
    let rig = Rig::new(&format!("{ONE_CPU}{}", include_str!("../etc/allot.yaml")));
    let submit = || rig.spawn_job("submit", FOREVER).finish().stderr;
    assert_eq!(submit(), "");
    assert_contains(&submit(), &["borrowed room"]);
}
