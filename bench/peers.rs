//! allot beside its peers. They take turns, so that the machine's noise falls on all alike.

use crate::daemon::{Daemon, scratch};
use crate::hyperqueue::HyperQueue;
use crate::measure::{Target, command, median, report, seconds, succeed};
use anyhow::Result;
use std::time::Duration;

const ROUNDS: usize = 5;
const TASKS: u32 = 5_000;
const CALLS: u32 = 300;

/// HyperQueue schedules at most once in 20 ms, so calls that follow each other at once would wait for that.
const PAUSE: Duration = Duration::from_millis(50);

/// A name, how many times as fast allot should be, and one call.
type Contestant<'a> = (&'a str, f64, Box<dyn Fn() -> Result<()> + 'a>);

/// How calls are timed.
enum Pace {
    /// One call, which runs so many tasks.
    Once(u32),
    /// Many calls, one straight after the other.
    Burst,
    /// The median of single calls on a quiet daemon.
    Apart,
}

impl Pace {
    fn rate(&self, call: &dyn Fn() -> Result<()>) -> Result<f64> {
        let after_pause = |_| {
            std::thread::sleep(PAUSE);
            seconds(call)
        };
        Ok(match self {
            Self::Once(tasks) => f64::from(*tasks) / seconds(call)?,
            Self::Burst => f64::from(CALLS) / seconds(|| (0..CALLS).try_for_each(|_| call()))?,
            Self::Apart => 1.0 / median((0..15).map(after_pause).collect::<Result<_>>()?),
        })
    }
}

fn race(what: &str, pace: Pace, contestants: &[Contestant]) -> Result<()> {
    let mut rates = vec![Vec::new(); contestants.len()];
    for _ in 0..ROUNDS {
        for ((.., call), rates) in contestants.iter().zip(&mut rates) {
            rates.push(pace.rate(call)?);
        }
    }
    let rates: Vec<_> = rates.into_iter().map(median).collect();
    for (at, (name, factor, _)) in contestants.iter().enumerate() {
        report(&format!("{what}: {name}"), rates[at], "a second", Target::None);
        if at > 0 {
            report(
                &format!("  allot against {name}"),
                rates[0] / rates[at],
                "x",
                Target::AtLeast(*factor),
            );
        }
    }
    Ok(())
}

pub fn run() -> Result<()> {
    let (allot, hq) = (Daemon::start("resources: {cpu: 2}")?, HyperQueue::start()?);
    let hq = hq.as_ref();
    if hq.is_none() {
        println!("  HyperQueue is absent: there is no `hq` on the PATH");
    }
    let (folder, array) = (scratch()?, format!("1-{TASKS}"));
    let list = folder.path().join("arguments");
    std::fs::write(&list, "x\n".repeat(TASKS as usize))?;

    let mut arrays: Vec<Contestant> = vec![
        ("allot", 1.0, Box::new(|| allot.array_of_true(TASKS))),
        (
            "xargs -P2",
            1.2,
            Box::new(|| {
                succeed(command("xargs").args(["-P2", "-n1", "-a"]).arg(&list).arg("/bin/true"))
            }),
        ),
    ];
    let mut runs: Vec<Contestant> =
        vec![("allot", 1.0, Box::new(|| allot.run(&["run", "--", "/bin/true"])))];
    let mut submits: Vec<Contestant> =
        vec![("allot", 1.0, Box::new(|| allot.run(&["submit", "--no-output", "--", "/bin/true"])))];
    if let Some(hq) = hq {
        arrays.push((
            &hq.name,
            2.0,
            Box::new(|| hq.submit(&["--wait", "--array", &array], &["/bin/true"])),
        ));
        runs.push((&hq.name, 2.0, Box::new(|| hq.submit(&["--wait"], &["/bin/true"]))));
        submits.push((&hq.name, 2.0, Box::new(|| hq.submit(&[], &["/bin/true"]))));
    }
    race("array of 5,000 /bin/true", Pace::Once(TASKS), &arrays)?;
    race("run /bin/true and wait", Pace::Apart, &runs)?;
    race("CLI submits, jobs running meanwhile", Pace::Burst, &submits)?;

    allot.run(&["submit", "--cpu", "2", "--", "sleep", "600"])?;
    hq.iter().try_for_each(|hq| hq.submit(&["--cpus", "2"], &["sleep", "600"]))?;
    race("CLI submits, to a full node", Pace::Burst, &submits)?;
    hq.iter().try_for_each(|hq| hq.cancel_all())
}
