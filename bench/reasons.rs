//! What recording reasons costs. The scheduler has no switch for that, so the stress example is built
//! twice from a copy of the sources: as they are, and with that work cut out.

use crate::measure::{Target, command, report, succeed};
use allot_simulator::stress::Shape;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::Stdio;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const COPY: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/reasons");
const TURNS: usize = 2;

/// The functions that are made to do nothing: the verdicts with their events, each job's clock, and
/// the reason in a submission's event.
const CUTS: [(&str, &str, &str); 4] = [
    ("check/nodes.rs", "fn node_verdict(", "return None;"),
    ("decide/settle.rs", "fn record_verdict(", "return;"),
    ("record/gates.rs", "fn set_meter(", "return;"),
    ("decide/settle.rs", "fn note_newcomers(", "return;"),
];

pub fn run() -> Result<()> {
    let copy =
        r#"mkdir -p "$1" && tar -C "$0" --exclude=target --exclude=.git -c . | tar -C "$1" -xm"#;
    succeed(command("sh").args(["-c", copy, SOURCES, COPY]))?;
    let whole = build("whole")?;
    CUTS.iter().try_for_each(|(file, function, code)| prepend(file, function, code))?;
    let cut = build("cut")?;
    for shape in Shape::BESIDE_YARN.iter().chain([&Shape::MIXED]) {
        let mut best = [0.0f64; 2];
        for turn in 0..2 * TURNS {
            best[turn % 2] = best[turn % 2].max(best_rate([&whole, &cut][turn % 2], shape)?);
        }
        report(shape.name, (1.0 - best[0] / best[1]) * 100.0, "%", Target::Under(10.0));
    }
    Ok(())
}

fn prepend(file: &str, function: &str, code: &str) -> Result<()> {
    let path = Path::new(COPY).join("scheduler/src").join(file);
    let mut text = std::fs::read_to_string(&path)?;
    let body = text.find(function).and_then(|at| Some(at + text[at..].find("{\n")? + 1));
    text.insert_str(body.with_context(|| format!("{file} no longer has `{function}`"))?, code);
    Ok(std::fs::write(path, text)?)
}

fn build(name: &str) -> Result<PathBuf> {
    let mut cargo = command(env!("CARGO"));
    cargo.args("build --quiet --release -p allot-simulator --example stress".split(' '));
    cargo.current_dir(COPY).env("CARGO_TARGET_DIR", "target").env("RUSTFLAGS", "-Awarnings");
    succeed(&mut cargo)?;
    let program = Path::new(COPY).join(name);
    std::fs::copy(Path::new(COPY).join("target/release/examples/stress"), &program)?;
    Ok(program)
}

/// A disturbance only ever slows a window, so the best of each side compare most steadily.
fn best_rate(stress: &Path, shape: &Shape) -> Result<f64> {
    let output =
        std::process::Command::new(stress).arg(shape.name).stderr(Stdio::inherit()).output()?;
    let printed = String::from_utf8(output.stdout)?;
    let best = printed.split_once("(best ").and_then(|(_, rest)| rest.split(')').next());
    Ok(best.context("the stress example printed no rate")?.parse()?)
}
