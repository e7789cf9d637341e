//! Tasks a second through a client and a runner, beside bare spawning, on two slots.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use allot_runner::{Client, Exit, Launch, Program, Report, RunId};

const TASKS: u32 = 4000;
const SLOTS: u32 = 2;
const ROUNDS: u64 = 3;
const COMMAND: &str = "/bin/true";

fn main() -> std::io::Result<()> {
    if let [_, verb, dir] = &std::env::args_os().collect::<Vec<_>>()[..]
        && verb == "runner"
    {
        return allot_runner::serve(dir.as_ref());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let dir = tempfile::tempdir()?;
    for job in 0..ROUNDS {
        let began = Instant::now();
        bare();
        let bare = f64::from(TASKS) / began.elapsed().as_secs_f64();
        let runner = runtime.block_on(through_runner(dir.path(), job))?;
        println!("posix_spawn {bare:.0}/s, runner {runner:.0}/s ({:.0}%)", 100.0 * runner / bare);
    }
    Ok(())
}

fn bare() {
    std::thread::scope(|scope| {
        for _ in 0..SLOTS {
            scope.spawn(|| {
                let mut command = Command::new(COMMAND);
                command.env_clear();
                (0..TASKS / SLOTS).for_each(|_| assert!(command.status().unwrap().success()));
            });
        }
    });
}

async fn through_runner(dir: &Path, job: u64) -> std::io::Result<f64> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("runner").arg(dir);
    let (mut client, _) = Client::connect(dir, command).await?;
    let program = Arc::new(Program {
        argv: vec![COMMAND.into()],
        env: Vec::new(),
        cwd: "/".into(),
        umask: 0o022,
        uid: rustix::process::geteuid().as_raw(),
        gid: rustix::process::getegid().as_raw(),
        limits: Default::default(),
    });
    let mut waiting = (0..TASKS).map(|index| Launch {
        run: RunId { job, group: 0, index, attempt: 0, guest: 0 },
        program: Arc::clone(&program),
        env: vec![("ALLOT_TASK_ID".into(), index.to_string())],
        output: None,
        cpu_millis: 1000,
        memory: None,
        gpus: Vec::new(),
        devices: None,
        attachment: None,
    });

    let began = Instant::now();
    waiting.by_ref().take(SLOTS as usize).for_each(|launch| client.start(launch));
    let (mut ended, mut reports) = (0, Vec::new());
    while ended < TASKS {
        client.reports(&mut reports).await?;
        for report in reports.drain(..) {
            let Report::Ended(run, exit, _) = report else { continue };
            assert_eq!(exit, Exit::Code(0));
            ended += 1;
            waiting.by_ref().take(1).for_each(|launch| client.start(launch));
            client.acknowledge(&[run]);
        }
    }
    client.flush().await;
    Ok(f64::from(TASKS) / began.elapsed().as_secs_f64())
}
