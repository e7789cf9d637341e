//! Every example in the README and the manual is run or parsed.

mod commands;
mod pages;
mod schema;
mod sessions;
mod settings;
mod shell;

use crate::harness::*;
use pages::{Example, examples, of_language};
pub use pages::{REPOSITORY, blocks};
use std::path::Path;

type Verdict = Result<(), String>;

pub fn repository_file(path: &str) -> String {
    std::fs::read_to_string(Path::new(REPOSITORY).join(path)).expect(path)
}

fn succeeds(rig: &Rig, script: &str) -> Verdict {
    let outcome = rig.shell(script);
    if outcome.status == Some(0) { Ok(()) } else { Err(outcome.stderr) }
}

fn check(rig: &Rig, example: &Example) -> Verdict {
    let text = &example.text;
    let Some(language) = &example.language else {
        return commands::inline(rig, example).and_then(|()| settings::inline(text));
    };
    match language.as_str() {
        "sh" => commands::script(rig, text),
        "console" => {
            sessions::exchanges(text).iter().try_for_each(|(line, _)| commands::script(rig, line))
        }
        "yaml" => settings::yaml(rig, text),
        "json" => serde_json::from_str::<Value>(text).map(drop).map_err(|error| error.to_string()),
        "xml" => {
            rig.write("example.xml", text);
            succeeds(rig, r#""$0" config import example.xml"#)
        }
        "toml" => {
            rig.write("crate/Cargo.toml", text);
            rig.write("crate/src/lib.rs", "");
            let cargo = shell_words::quote(env!("CARGO"));
            succeeds(rig, &format!("cd crate && {cargo} metadata --no-deps --offline"))
        }
        "rust" => {
            const COMPILED: &str = "plugin-api/tests/guide.rs";
            let found = repository_file(COMPILED).contains(text);
            found.then_some(()).ok_or(format!("copy it to {COMPILED}, which compiles and runs it"))
        }
        // `sessions` and the test of Snakemake run each of these.
        "python" | "snakemake" => Ok(()),
        "text" => Ok(()),
        _ => Err("no test knows this kind of block; mark output and diagrams as `text`".into()),
    }
}

#[test]
fn every_example_parses() {
    let rig = Rig::stopped(ONE_CPU);
    let fault = |example: &Example| {
        let cause = check(&rig, example).err()?;
        Some(format!("{}:{}: {}", example.page, example.line, cause.trim_end()))
    };
    let faults: Vec<_> = examples().iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn wrong_examples_are_caught() {
    let rig = Rig::stopped(ONE_CPU);
    for (markdown, cause) in [
        ("```\nallot jobs\n```", "kind of block"),
        ("    allot jobs", "kind of block"),
        ("```perl\n1\n```", "kind of block"),
        ("```sh\nallot jobs 'open\n```", "sh: "),
        ("```sh\nid=$(allot submit --cpus 2 -- true)\n```", "--cpus"),
        ("```sh\necho \"job $(allot lst)\" | cat\n```", "lst"),
        ("```sh\nfor n in 1 2; do sudo allot why; done\n```", "required"),
        ("```sh\nsudo \"$(command -v allot)\" serve \\\n  --port 1 &\n```", "--port"),
        ("```sh\ncargo build -p allot-nothing\n```", "allot-nothing"),
        ("```sh\nsystemd/nothing.sh\n```", "systemd/nothing.sh"),
        ("```console\n$ allot show x\nfine\n```", "invalid value"),
        ("| to | run |\n| - | - |\n| x | `allot jobs --mine` |", "--mine"),
        ("| command | does |\n| - | - |\n| `logs JOB [--tail N]` | x |", "--tail"),
        ("Set `ordering: random`.", "random"),
        ("```yaml\nqueues: {a: {capacty: 1%}}\n```", "capacty"),
        ("```yaml\ncommand: ls\ncpus: 1\n```", "cpus"),
        ("```yaml\njobs: [{nmae: a}]\n```", "nmae"),
        ("```json\n{\n```", "EOF"),
        ("```toml\n[package\n```", "Cargo.toml"),
        ("```rust\nfn nowhere() {}\n```", "guide.rs"),
    ] {
        let [example] = &pages::parse("docs/commands.md", markdown)[..] else {
            panic!("{markdown}")
        };
        assert_contains(&check(&rig, example).expect_err(markdown), &[cause]);
    }
}
