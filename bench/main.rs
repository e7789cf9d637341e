//! `cargo bench -p allot-daemon [-- SECTION…]` prints every figure in `docs/benchmarks.md`.

mod answers;
mod console;
mod daemon;
mod footprint;
mod hyperqueue;
mod interactive;
mod kubernetes;
mod load;
mod measure;
mod past;
mod peers;
mod policy;
mod reasons;
mod scale;
mod scheduler;
mod sinks;
mod what_if;
mod yarn;

use anyhow::{Result, ensure};

type Section = (&'static str, fn() -> Result<()>);

const SECTIONS: &[Section] = &[
    ("scale", scale::run),
    ("peers", peers::run),
    ("interactive", interactive::run),
    ("idle", footprint::idle),
    ("backlog", footprint::backlog),
    ("scheduler", scheduler::run),
    ("yarn", yarn::run),
    ("reasons", reasons::run),
    ("load", load::throughput),
    ("journal", load::journal),
    ("restart", past::restart),
    ("why", answers::why),
    ("scrape", answers::scrape),
    ("traces", scheduler::traces),
    ("simulate", what_if::run),
    ("sinks", sinks::run),
    ("reload", policy::reloads),
    ("preemption", policy::preemption),
    ("kubernetes", kubernetes::run),
    ("console", console::run),
];

fn main() -> Result<()> {
    hyperqueue::isolate_network()?;
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let names: Vec<_> = SECTIONS.iter().map(|&(name, _)| name).collect();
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
