//! `kill -9` at random moments, under submissions, cancels, reloads and preemption.

use super::processes::{self, RUNNER, SINK_HOST};
use super::{acknowledged, assert_sinks_complete, new_job, report, rig_with_sinks, setting};
use crate::harness::*;
use fastrand::Rng;
use std::collections::{HashMap, HashSet};
use std::thread::sleep;
use std::time::Duration;

/// A task records each time that it runs, and whether anything of an earlier attempt is still there.
const RECORD: &str = "echo $ALLOT_JOB_ID $ALLOT_TASK_ID $ALLOT_ATTEMPT >> ran
    exec 9> locks/$ALLOT_JOB_ID.$ALLOT_TASK_ID; flock -n 9 || echo $ALLOT_JOB_ID >> overlaps";
const WORK: [&str; 5] = [
    "true",
    "echo out; sleep 0.1",
    "sleep 0.4",
    "setsid sleep 1000 & sleep 0.05",
    "test $ALLOT_ATTEMPT -gt 1",
];

/// `max_size` is small enough for frequent checkpoints, and too large for anything to be removed.
fn config(kills: u64, share: u32) -> String {
    format!(
        "resources: {{cpu: 8}}\nstop_grace: 0.2s\nretention: {{max_size: {}Ki}}
preemption: {{enabled: true, interval: 0.1s, grace: 0.1s}}
queues:
  borrower: {{capacity: 20%}}
  a: {{capacity: {share}%, max_pending_jobs: 10}}
  b: {{capacity: {}%, max_pending_jobs: 10}}",
        4_096 + 12 * kills,
        80 - share
    )
}

/// What the daemon has acknowledged to one client.
#[derive(Default)]
struct Promises {
    jobs: Vec<(u64, String)>,
    cancels: Vec<u64>,
    reloads: u64,
}

impl Promises {
    fn ask_for_one(&mut self, rig: &Client, random: &mut Rng, kills: u64) -> Option<()> {
        match random.u8(..20) {
            0 => {
                let text = config(kills, random.u32(20..=60)) + "\nplugin_dir: ../../plugins";
                let draft = format!("draft-{}", random.u64(..));
                rig.write(&draft, &text);
                std::fs::rename(rig.path(&draft), rig.path(Rig::CONFIG)).unwrap();
                acknowledged(rig, "reload", &json!({}))?;
                self.reloads += 1;
            }
            1..=4 => {
                let (job, _) = self.jobs.iter().rev().nth(random.usize(..3))?;
                let reply = acknowledged(rig, &format!("jobs/{job}/cancel"), &json!({}))?;
                let was_live = reply["state"] != "succeeded" && reply["state"] != "failed";
                self.cancels.extend(was_live.then_some(*job));
            }
            _ => {
                let script = format!("{RECORD}; {}", random.choice(WORK)?);
                let array = format!("1-{}", random.u8(1..=3));
                let mut job = new_job(
                    rig,
                    json!({"command": ["sh", "-c", script], "array": array, "retries": 1}),
                );
                let name = random.u64(..).to_string();
                (job["name"], job["queue"]) =
                    (name.clone().into(), random.choice(["a", "b"])?.into());
                self.jobs.push((acknowledged(rig, "jobs", &job)?["id"].as_u64()?, name));
            }
        }
        Some(())
    }
}

/// Returns how many daemons, runners and hosts it killed.
fn kill_at_random(rig: &mut Rig, mut random: Rng, kills: u64) -> [u64; 3] {
    let mut killed = [0; 3];
    while killed.iter().sum::<u64>() < kills {
        sleep(Duration::from_micros(random.u64(..150_000)));
        let kind = random.usize(..3);
        if kind > 0 {
            let Some(victim) = random.choice(processes::named(rig, [RUNNER, SINK_HOST][kind - 1]))
            else {
                continue;
            };
            send_signal(victim, Signal::KILL);
        } else {
            rig.stop(Signal::KILL);
            if random.u8(..4) == 0 && killed.iter().sum::<u64>() + 1 < kills {
                // This one dies while it recovers.
                let mut daemon = rig.spawn(Rig::SERVE);
                sleep(Duration::from_micros(random.u64(..80_000)));
                assert!(!daemon.has_exited(), "{}", daemon.stderr());
                killed[0] += 1;
            }
            rig.start();
        }
        killed[kind] += 1;
    }
    killed
}

type Attempt = [u64; 3];

fn attempt_of(event: &Value) -> Attempt {
    ["job", "task", "attempt"].map(|field| event[field].as_u64().unwrap())
}

/// Returns how many ran.
fn assert_each_run_is_accounted_for(rig: &Rig, history: &[Value]) -> usize {
    let ends: HashMap<_, _> =
        of_type(history, "task_ended").into_iter().map(|end| (attempt_of(end), end)).collect();
    assert_eq!(ends.len(), of_type(history, "task_started").len());
    let mut ran = HashSet::new();
    for line in rig.read("ran").lines() {
        let numbers: Vec<u64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        let run @ [job, task, attempt]: Attempt = numbers.try_into().unwrap();
        assert!(ran.insert(run), "{line} ran twice");
        assert!(
            ends.get(&run).is_some_and(|end| end["state"] != "refused"),
            "{line} is not recorded"
        );
        if let Some(before) = (attempt > 1).then(|| ends[&[job, task, attempt - 1]]) {
            let has_reason = before["state"] == "preempted"
                || before["state"] == "refused"
                || before["exit_code"] == 1
                || before["signal"] == 9;
            assert!(before["requeued"] == true && has_reason, "{line} ran after {before}");
        }
    }
    for (run, end) in ends {
        assert!(end["state"] != "succeeded" || ran.contains(&run), "it never ran: {end}");
    }
    assert_eq!(rig.read("overlaps"), "");
    ran.len()
}

fn assert_books_are_at_zero(rig: &Rig) {
    let is_zero =
        |amounts: &Value| amounts.as_object().unwrap().values().all(|it| it.as_f64() == Some(0.0));
    for account in [items(rig.json("queues")), items(rig.json("nodes"))].concat() {
        assert!(is_zero(&account["used"]) && is_zero(&account["reserved"]), "{account}");
    }
    rig.ok("run -q a --cpu 8 true");
}

#[test]
fn nothing_is_lost_repeated_or_left_behind() {
    let (kills, seed) = (setting("ALLOT_KILLS", 60), setting("ALLOT_SEED", 1));
    let (mut rig, mut random) = (rig_with_sinks(&config(kills, 40)), Rng::with_seed(seed));
    rig.write("locks/.keep", "");
    rig.start();
    let borrower = rig.submit("-q borrower --array 1-8", &format!("{RECORD}; {FOREVER}"));
    rig.spawn_job("run -q a", RECORD).finish().ok();

    let (client, randoms) = (Client::clone(&rig), [random.fork(), random.fork()]);
    let (killed, promises) = std::thread::scope(|scope| {
        let killer = scope.spawn(|| kill_at_random(&mut rig, random, kills));
        let work = |mut random: Rng| {
            let mut promises = Promises::default();
            while !killer.is_finished() {
                promises.ask_for_one(&client, &mut random, kills);
                sleep(Duration::from_millis(random.u64(..120)));
            }
            promises
        };
        let promises = std::thread::scope(|scope| {
            randoms.map(|random| scope.spawn(move || work(random))).map(|it| it.join().unwrap())
        });
        (killer.join().unwrap(), promises)
    });
    rig.ok(&format!("cancel {borrower}"));
    wait_until("every job to end", || items(rig.json("jobs --state live")).is_empty());

    let jobs: HashMap<_, _> =
        items(rig.json("jobs")).into_iter().map(|job| (job["id"].as_u64().unwrap(), job)).collect();
    for Promises { jobs: submitted, cancels, .. } in &promises {
        submitted.iter().for_each(|(id, name)| assert_has(&jobs[id], json!({"name": name})));
        cancels.iter().for_each(|id| assert_has(&jobs[id], json!({"state": "killed"})));
    }
    let history = rig.history("");
    assert_consecutive(
        history.iter().map(|event| event["seq"].as_u64().unwrap()),
        history.len() as u64,
    );
    let runs = assert_each_run_is_accounted_for(&rig, &history);
    assert_books_are_at_zero(&rig);
    assert_sinks_complete(&rig);
    wait_until("no orphan to be left", || {
        let own = processes::own(&rig);
        rig.started_processes().iter().all(|pid| own.contains(pid))
    });

    let ends = |wanted: Value| {
        of_type(&history, "task_ended").iter().filter(|it| has(it, &wanted)).count()
    };
    let [first, second] = promises;
    report(format_args!(
        "seed {seed}: killed {} daemons, {} runners and {} hosts under {} acknowledged jobs, {} cancels and {} reloads; \
         {runs} runs, {} preempted and {} with their status lost; {} events in each sink",
        killed[0],
        killed[1],
        killed[2],
        first.jobs.len() + second.jobs.len(),
        first.cancels.len() + second.cancels.len(),
        first.reloads + second.reloads,
        ends(json!({"state": "preempted"})),
        of_type(&history, "task_ended")
            .iter()
            .filter(|it| it["cause"].to_string().contains("lost"))
            .count(),
        history.len()
    ));
}
