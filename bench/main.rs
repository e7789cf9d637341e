//! `cargo bench -p allot-daemon [-- SECTION…]` prints every figure in `docs/benchmarks.md`.

mod daemon;
mod footprint;
mod hyperqueue;
mod measure;
mod peers;
mod policy;
mod scheduler;
mod sinks;

use anyhow::{Result, ensure};

type Section = (&'static str, fn() -> Result<()>);

const SECTIONS: [Section; 8] = [
    ("peers", peers::run),
    ("idle", footprint::idle),
    ("backlog", footprint::backlog),
    ("scheduler", scheduler::run),
    ("traces", scheduler::traces),
    ("sinks", sinks::run),
    ("reload", policy::reloads),
    ("preemption", policy::preemption),
];

fn main() -> Result<()> {
    hyperqueue::isolate_network()?;
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let names = SECTIONS.map(|(name, _)| name);
    ensure!(
        wanted.iter().all(|name| names.contains(&name.as_str())),
        "the sections are {}",
        names.join(", ")
    );
    for (name, run) in SECTIONS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("\n{name}");
        run()?;
    }
    Ok(())
}
