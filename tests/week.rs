//! A lab's week on one machine with eight GPUs and three groups.
//!
//! As root each researcher is a Unix user of their own. `ALLOT_TEST_BINARY` names the binary to test.

use crate::harness::*;

const CONFIG: &str = "
resources: {cpu: 16}
max_time: 7d
preemption: {enabled: true, interval: 0.1s}
queues:
  vision: {capacity: {gpu: 3}}
  speech: {capacity: {gpu: 3}}
  robots: {capacity: {gpu: 2}}
";

const TRAIN: &str = r#"#!/bin/sh
step=0
[ "$ALLOT_ATTEMPT" = 1 ] || step=$(cat checkpoint)
trap 'echo $step >checkpoint; echo "saved at $step"; exit' TERM
echo "attempt $ALLOT_ATTEMPT from $step"
until [ -e converged ]; do step=$((step + 1)); echo $step >progress; sleep 0.05; done
"#;

struct Lab {
    admin: Rig,
    vision: Client,
    speech: Client,
    robots: Client,
    has_users: bool,
}

#[test]
fn a_labs_week() {
    let (admin, has_users) = (Rig::with_gpus(CONFIG, 8), rustix::process::geteuid().is_root());
    let user = |id| if has_users { admin.as_user(id, id) } else { Client::clone(&admin) };
    let [vision, speech, robots] = [3_000_001, 3_000_002, 3_000_003].map(user);
    let mut lab = Lab { admin, vision, speech, robots, has_users };
    lab.a_shell();
    lab.a_sweep_with_failures_retried();
    lab.a_run_that_is_preempted_and_resumes();
    lab.a_time_limit_extended();
    lab.maintenance();
    let history = lab.admin.history("");
    for kind in ["task_stopping", "job_updated", "drained", "resumed"] {
        assert!(!of_type(&history, kind).is_empty(), "no {kind} in the history");
    }
    assert_has(&lab.admin.json("nodes")[0], json!({"used": {"gpu": 0}, "running_tasks": 0}));
}

impl Lab {
    fn a_shell(&self) {
        let mut screen = Screen::run(self.robots.command("run -q robots --gpu 1 --pty -- sh -i"));
        wait_until("the shell", || screen.is_raw());
        screen.press("echo has-$CUDA_VISIBLE_DEVICES as-$(id -u)\n");
        screen.expect(&format!("has-GPU-a0-card as-{}", self.robots.shell("id -u").ok().trim()));
        assert_contains(&self.vision.ok("nodes"), &["GPU 0: job 1\n", "GPU 7: free\n"]);
        screen.resize(50, 132);
        screen.press("sh -c 'until stty size | grep 132; do :; done; exec sleep 1000'\n");
        screen.expect("50 132");
        assert_eq!(self.robots.ok("exec 1 printenv CUDA_VISIBLE_DEVICES"), "GPU-a0-card\n");
        if self.has_users {
            self.vision.allot("exec 1 true").fails(&["permission denied"]);
        }
        screen.press("\x03");
        screen.expect("^C");
        screen.press("exit 0\n");
        assert_eq!(screen.finish(), Some(0));
    }

    fn a_sweep_with_failures_retried(&self) {
        let (user, gate) = (&self.speech, self.admin.gate());
        let trial =
            format!("{gate}; [ -e mended ] || [ $((ALLOT_TASK_ID % 4)) != 0 ] && echo done");
        let sweep = user.submit("-q speech --gpu 1 --array 1-12%4 -o trial.%a", &trial);
        assert_has(&user.job(sweep), json!({"running": 4, "pending": 8}));
        user.ok(&format!("update {sweep} --array-limit 6"));
        assert_has(&user.job(sweep), json!({"running": 6}));
        gate.open();
        user.allot(&format!("wait {sweep}")).fails(&["failed"]);
        assert_has(&user.job(sweep), json!({"succeeded": 9, "failed": 3}));
        user.write("mended", "");
        user.ok(&format!("retry {sweep} --failed"));
        assert_has(&user.json("wait last")[0], json!({"succeeded": 3}));
        assert_eq!(user.shell("cat trial.*").ok(), "done\n".repeat(12));
    }

    fn a_run_that_is_preempted_and_resumes(&self) {
        let (user, gate) = (&self.vision, self.admin.gate());
        user.write("train.sh", TRAIN);
        let submitted = user.allot("submit -q vision --gpu 6 --grace 1m --script train.sh");
        assert_contains(&submitted.stderr, &["borrow"]);
        let run: u64 = submitted.ok().trim().parse().unwrap();
        user.write("train.sh", "exit 1");
        user.await_file("progress", "\n");

        let owed = self.speech.submit("-q speech --gpu 3 --no-borrow", &gate.to_string());
        self.speech.await_job(owed, json!({"state": "running"}));
        assert_has(&user.job(run), json!({"state": "pending", "preempted": 1}));
        assert_contains(&user.ok(&format!("why {run}")), &["preempted", &format!("job {owed}")]);
        user.write("converged", "");
        gate.open();
        user.ok(&format!("wait {run} {owed}"));
        let step: u32 = user.read("checkpoint").trim().parse().unwrap();
        assert!(step > 0);
        let story = format!("attempt 1 from 0\nsaved at {step}\nattempt 2 from {step}\n");
        assert_eq!(user.ok(&format!("logs {run}")), story);
    }

    fn a_time_limit_extended(&self) {
        let (user, gate) = (&self.robots, self.admin.gate());
        let extended = user.submit("-q robots --gpu 1 --time 5s", &gate.to_string());
        user.ok(&format!("update {extended} --time +1h"));
        user.allot(&format!("update {extended} --time 8d")).fails(&["7d"]);
        let warned = "trap 'echo warned' USR1; trap exit TERM; while :; do sleep 0.05; done";
        let later =
            user.spawn_job("run -q robots --gpu 1 --time 5s --signal USR1@1s", warned).finish();
        assert_eq!(later.stdout, "warned\n");
        assert_contains(&later.stderr, &["time limit"]);
        gate.open();
        user.ok(&format!("wait {extended}"));
    }

    fn maintenance(&mut self) {
        let gate = self.admin.gate();
        if self.has_users {
            self.vision.allot("drain --reason mine").fails(&["permission denied"]);
        }
        self.admin.ok("drain --gpu 0 --reason 'bad fan'");
        self.admin.ok("drain --at 2h --reason 'new driver'");
        let which = format!("{gate}; echo $CUDA_VISIBLE_DEVICES");
        let short = self.vision.submit("-q vision --gpu 1 --time 1h", &which);
        let long = self.speech.submit("-q speech --gpu 1 --time 3h", "true");
        self.admin.stop(Signal::TERM).ok();
        self.admin.start_with_gpus();
        assert_has(&self.vision.job(short), json!({"state": "running"}));
        assert_contains(&self.speech.ok(&format!("why {long}")), &["drain", "new driver"]);
        gate.open();
        // Which one it is depends on where the sweep's failures fell.
        let given = self.vision.ok(&format!("logs -f {short}"));
        assert!(given.starts_with("GPU-a") && !given.contains("a0"), "{given}");
        self.admin.ok("resume");
        self.speech.ok(&format!("wait {long}"));
        assert_contains(&self.robots.ok("nodes"), &["GPU 0: drained: bad fan"]);
    }
}
