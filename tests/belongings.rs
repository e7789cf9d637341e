//! What a job takes from its submitter, and what it leaves: script, limits, output and usage.

use crate::harness::*;

#[test]
fn a_named_output_is_appended_to_and_outlasts_the_job() {
    let rig = Rig::new(FOUR_CPUS);
    rig.write("logs/1/sweep.2", "before\n");
    let task = "echo out $ALLOT_TASK_ID; echo err >&2";
    rig.submit("--name sweep --array 1-2 --output logs/%j/%x.%a", task);
    rig.ok("wait 1");
    assert_eq!(rig.ok("logs 1 --task 1"), "out 1\nerr\n");
    rig.shell(r#"umask 027; "$0" run -o logs/%j/made echo hi"#).ok();
    assert_eq!(rig.shell("stat -c %a logs/2 logs/2/made").ok(), "750\n640\n");
    rig.reload(&format!("{FOUR_CPUS}retention: {{max_age: 1s}}")).ok();
    wait_until("the job to be forgotten", || rig.allot("show 1").stderr.contains("retention"));
    assert_eq!(rig.read("logs/1/sweep.2"), "before\nout 2\nerr\n");
    rig.allot("submit -o absent/%j true").fails(&["there is no folder absent/"]);
    rig.allot("submit -o %q true").fails(&["%j (job)"]);
}

#[test]
fn a_named_output_is_opened_as_the_user() {
    if !is_root() {
        return;
    }
    let rig = Rig::new(ONE_CPU);
    rig.shell("umask 022; echo kept >roots; ln -s roots link").ok();
    let user = rig.as_user(3_000_001, 3_000_001);
    user.allot("run -o link echo mine").fails(&["standard output: permission denied"]);
    user.ok("run -o own echo mine");
    assert_eq!(rig.shell("cat roots; stat -c %u own").ok(), "kept\n3000001\n");
}

#[test]
fn a_script_runs_as_it_was_submitted() {
    let mut rig = Rig::new(ONE_CPU);
    rig.submit("", FOREVER);
    rig.write("job.sh", "#!/bin/sh -e\necho first $1\nfalse\necho never\n");
    rig.ok("submit --script job.sh -- argument");
    rig.write("job.sh", "echo second\n");
    rig.crash_and_restart();
    rig.ok("cancel 1");
    rig.allot("wait 2").fails(&["exit status 1"]);
    assert_eq!(rig.ok("logs 2"), "first argument\n");
    assert_has(&rig.job(2), json!({"name": "job.sh"}));
    assert_eq!(rig.ok("run --script job.sh"), "second\n");
    assert_eq!(rig.shell("ls state/scripts").ok(), "");
    rig.allot("submit --script absent").fails(&["absent: cannot be read"]);
    rig.allot("submit --script /dev/zero").fails(&["limit of 1 MiB"]);
}

#[test]
fn a_task_has_its_submitters_limits() {
    let rig = Rig::new(ONE_CPU);
    let is_root = rustix::process::geteuid().is_root();
    let client = if is_root { rig.as_user(3_000_001, 3_000_001) } else { Client::clone(&rig) };
    let lower = "ulimit -n 200; ulimit -Sn 100; ulimit -Ss 4096; ulimit -t 900";
    let both = format!(r#"{lower}; cat /proc/self/limits >own; "$0" run cat /proc/self/limits"#);
    assert_eq!(client.shell(&both).ok(), rig.read("own"));
}

#[test]
fn show_gives_what_was_used_beside_what_was_asked() {
    let mut rig = Rig::new("resources: {cpu: 1, memory: 1Gi}");
    let gate = rig.gate();
    let work = "x=$(head -c 20000000 /dev/zero | tr '\\0' x); echo filled";
    rig.submit("--memory 500Mi", &format!("{work}; {gate}; echo ${{#x}}"));
    let has_used = |job: Value| {
        job["peak_memory"].as_u64() > Some(20_000_000) && job["cpu_seconds"].as_f64() > Some(0.0)
    };
    wait_until("the running task's usage", || has_used(rig.job(1)));
    assert_contains(&rig.ok("show 1"), &["0.0.out", "30d after the job ends"]);
    rig.stop(Signal::KILL);
    gate.open();
    rig.start();
    rig.ok("wait 1");
    rig.crash_and_restart();
    assert!(has_used(rig.job(1)) && rig.job(1)["output_expires"].is_string());
    assert_contains(&rig.ok("show 1"), &["peak memory", "(asked: 500 MiB)", "(asked: 1 cpu)"]);
}

#[test]
fn a_large_output_reaches_those_who_cannot_open_its_file() {
    let rig = Rig::new(ONE_CPU);
    let expected = rig.shell("seq 300000").ok();
    assert!(rig.ok("run seq 300000") == expected);
    // As in a container that is given only the socket.
    rig.shell("mkdir elsewhere; ln -s ../state/allot.sock elsewhere").ok();
    assert!(rig.ok("logs 1 --state-dir elsewhere") == expected);
    assert!(rig.ok("run --state-dir elsewhere seq 300000") == expected);
}
