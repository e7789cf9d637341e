//! What `run` adds between a person or a pipe and a task.

use crate::daemon::Daemon;
use crate::measure::{MB, Target, command, median, report, seconds, succeed};
use anyhow::{Context, Result, ensure};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

const BYTES: u64 = if cfg!(debug_assertions) { 200_000_000 } else { 1_000_000_000 };
const KEYS: usize = 2_000;
const RUNS: usize = 100;
/// The program echoes, and not its terminal, so that a key goes all the way.
const ECHO: &str = "stty raw -echo; printf '!'; exec dd bs=1 count=$0 status=none";

pub fn run() -> Result<()> {
    let daemon = Daemon::start("")?;
    let arguments = ["-c", ECHO, &KEYS.to_string()];
    let direct = echoes(command("sh").args(arguments))?;
    let through = echoes(daemon.cli(&["run", "--pty", "sh"]).args(arguments))?;
    for (name, at) in [("median", KEYS / 2), ("99th percentile", KEYS * 99 / 100)] {
        let added = (through[at] - direct[at]) * 1e3;
        report(&format!("echo through --pty adds, {name}"), added, "ms", Target::Under(2.0));
    }

    let bytes = BYTES.to_string();
    let out = || read_all(&mut daemon.cli(&["run", "head", "-c", &bytes, "/dev/zero"]));
    report("run streams output, which is also kept", rate(out)?, "MB/s", Target::AtLeast(500.0));
    let into = || {
        let mut source =
            command("head").args(["-c", &bytes, "/dev/zero"]).stdout(Stdio::piped()).spawn()?;
        succeed(daemon.cli(&["run", "wc", "-c"]).stdin(source.stdout.take().context("no pipe")?))?;
        Ok(source.wait().map(drop)?)
    };
    report("run forwards input", rate(into)?, "MB/s", Target::None);

    for (name, input) in [("/dev/null", Stdio::null as fn() -> Stdio), ("a pipe", Stdio::piped)] {
        let once = |_| seconds(|| succeed(daemon.cli(&["run", "true"]).stdin(input())));
        let took = median((0..RUNS).map(once).collect::<Result<_>>()?);
        report(&format!("run true, with {name} as input"), took * 1e3, "ms", Target::None);
    }
    Ok(())
}

fn rate(mut transfer: impl FnMut() -> Result<()>) -> Result<f64> {
    let times = (0..3).map(|_| seconds(&mut transfer)).collect::<Result<_>>()?;
    Ok(BYTES as f64 / MB / median(times))
}

fn read_all(command: &mut Command) -> Result<()> {
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let (mut pipe, mut buffer) = (child.stdout.take().context("no pipe")?, vec![0; 128 << 10]);
    let mut total = 0;
    while let count @ 1.. = pipe.read(&mut buffer)? {
        total += count as u64;
    }
    ensure!(child.wait()?.success() && total == BYTES, "{total} bytes came");
    Ok(())
}

/// The seconds from each key to its echo at a terminal, in rising order.
fn echoes(command: &mut Command) -> Result<Vec<f64>> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut screen = File::from(openpt(flags)?);
    unlockpt(&screen)?;
    let terminal = ioctl_tiocgptpeer(&screen, flags)?;
    let mut child = command.stdin(terminal.try_clone()?).stdout(terminal).spawn()?;
    screen.read_exact(&mut [0])?;
    let key =
        |_| seconds(|| Ok(screen.write_all(b"k").and_then(|()| screen.read_exact(&mut [0]))?));
    let mut times = (0..KEYS).map(key).collect::<Result<Vec<_>>>()?;
    ensure!(child.wait()?.success(), "{command:?} failed");
    times.sort_by(f64::total_cmp);
    Ok(times)
}
