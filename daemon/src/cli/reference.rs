//! `completions`, `man` and `config schema`: what shells, `man` and editors need to know of allot.

use super::args::Args;
use super::print;
use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::{Generator, aot};
use std::path::Path;

const MAN_FOOTER: &str = r".SH ENVIRONMENT
.TP
.B ALLOT_STATE_DIR
The default of \fB\-\-state\-dir\fR.
.SH FILES
.TP
.I /etc/allot/allot.yaml
The configuration of the system's daemon.
.TP
.IR /var/lib/allot , \ ~/.local/state/allot
The state folders of the system's daemon and of your own.
.TP
.I /usr/share/doc/allot/README.md
The start of the manual.
";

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
    let page = clap_mangen::Man::new(command.clone()).source(source).manual("allot");
    let mut text = Vec::new();
    page.render(&mut text)?;
    text.extend(MAN_FOOTER.bytes());
    std::fs::write(folder.join(page.get_filename()), text)?;
    let mut verbs = command.get_subcommands().filter(|verb| !verb.is_hide_set());
    verbs.try_for_each(|verb| write_pages(verb, folder))
}

pub fn schema() -> Result<()> {
    print::raw(include_str!("../../../etc/allot.schema.json"))
}
