//! Has the real binary parse each `allot` command, and looks for what other commands name.

use super::shell::simple_commands;
use super::{Example, REPOSITORY, Verdict, repository_file, succeeds};
use crate::harness::*;
use std::path::Path;

const USAGE_ERROR: i32 = 2;
/// Programs that run another one.
const WRAPPERS: [&str; 9] =
    ["sudo", "exec", "watch", "systemd-run", "do", "then", "if", "until", "while"];

pub fn script(rig: &Rig, text: &str) -> Verdict {
    rig.write("example.sh", text);
    succeeds(rig, "sh -n example.sh")?;
    simple_commands(text).iter().try_for_each(|words| {
        arguments_of_allot(words).map_or(Ok(()), |arguments| parses(rig, arguments))?;
        names_what_exists(words)
    })
}

/// Prose may give a part of a command, with placeholders. A table of commands leaves out `allot`.
pub fn inline(rig: &Rig, example: &Example) -> Verdict {
    let is_verb =
        example.page == "docs/commands.md" && example.column.as_deref() == Some("command");
    let prefix = if is_verb && !example.text.starts_with("allot ") { "allot " } else { "" };
    let line = format!("{prefix}{}", example.text.replace(['[', ']', '…'], ""));
    simple_commands(&line).iter().try_for_each(|words| {
        let Some(arguments) = arguments_of_allot(words) else { return Ok(()) };
        let arguments: Vec<_> = arguments.iter().map(|word| sample_of(word).into()).collect();
        let is_partial = |cause: &str| {
            ["required arguments", "a value is required", "requires a subcommand", "Commands:"]
                .iter()
                .any(|sign| cause.contains(sign))
        };
        parses(rig, &arguments)
            .or_else(|cause| if is_partial(&cause) { Ok(()) } else { Err(cause) })
    })
}

fn sample_of(word: &str) -> &str {
    match word {
        "COMMAND" => "jobs",
        "SIZE" => "1Gi",
        "ADDR" => "127.0.0.1:0",
        "SHELL" => "bash",
        "NAME=N" | "KEY=VALUE" => "a=1",
        _ if word.chars().all(|c| c.is_ascii_uppercase()) => "1",
        _ => word,
    }
}

fn arguments_of_allot(words: &[String]) -> Option<&[String]> {
    let at = words.iter().position(|word| word == "allot" || word.ends_with("release/allot"))?;
    let is_run =
        words[..at].iter().all(|word| word.contains('=')) || WRAPPERS.contains(&&*words[0]);
    let arguments = &words[at + 1..];
    // As in `sudo systemctl restart allot`.
    (is_run && !arguments.is_empty()).then_some(arguments)
}

/// A command that parses finds no state folder and can make none, so it fails without doing anything.
fn parses(rig: &Rig, arguments: &[String]) -> Verdict {
    let mut command = rig.command("");
    command.env("ALLOT_STATE_DIR", "/dev/null/none");
    let mut previous = "";
    for argument in arguments {
        command.arg(if previous == "--state-dir" { "/dev/null/none" } else { argument });
        previous = argument;
    }
    // It needs nothing, and has a test of its own.
    if arguments[0] == "demo" {
        command.arg("--help");
    }
    let outcome = Process::spawn(&mut command).finish();
    if outcome.status == Some(USAGE_ERROR) { Err(outcome.stderr) } else { Ok(()) }
}

/// The repository's packages, and its files that are not built.
fn names_what_exists(words: &[String]) -> Verdict {
    let root = Path::new(REPOSITORY);
    let is_missing = |word: &&String| match word.split_once('/') {
        Some((top, _)) if !["", ".", "..", "target"].contains(&top) => {
            root.join(top).is_dir() && !word.contains('*') && !root.join(word).exists()
        }
        _ if words[0] == "cargo" && word.starts_with("allot-") && words[1] != "new" => {
            !repository_file("Cargo.lock").contains(&format!("name = \"{word}\""))
        }
        _ => false,
    };
    words.iter().find(is_missing).map_or(Ok(()), |word| Err(format!("there is no {word}")))
}
