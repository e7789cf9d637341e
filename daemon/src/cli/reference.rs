//! `completions`, `man` and `config schema`: what shells, `man` and editors need to know of allot.

use super::args::Args;
use super::print;
use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::{Generator, aot};
use std::path::Path;

// Not clap's own list, which would put the code for every other shell in the binary.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// With the verbs that are otherwise built only when they are called.
fn command() -> clap::Command {
    let mut command = Args::command().bin_name("allot").disable_help_subcommand(true);
    command.build();
    command
}

pub fn completions(shell: Shell) -> Result<()> {
    let generator: &dyn Generator = match shell {
        Shell::Bash => &aot::Bash,
        Shell::Zsh => &aot::Zsh,
        Shell::Fish => &aot::Fish,
    };
    let mut script = Vec::new();
    generator.generate(&command(), &mut script);
    print::raw(script)
}

pub fn man_pages(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)
        .and_then(|()| write_pages(&command(), folder))
        .with_context(|| format!("cannot write to {}", folder.display()))
}

fn write_pages(command: &clap::Command, folder: &Path) -> std::io::Result<()> {
    let source = concat!("allot ", env!("CARGO_PKG_VERSION"));
    clap_mangen::Man::new(command.clone()).source(source).manual("allot").generate_to(folder)?;
    let mut verbs = command.get_subcommands().filter(|verb| !verb.is_hide_set());
    verbs.try_for_each(|verb| write_pages(verb, folder))
}

pub fn schema() -> Result<()> {
    print::raw(include_str!("../../../etc/allot.schema.json"))
}
