//! Runs the examples that a new user starts with, and those for other programs.

use super::settings::{Kind, kind};
use super::{REPOSITORY, blocks, of_language};
use crate::harness::*;

/// `allot` is the binary under test. `serve` replaces the last daemon, as if in another terminal.
const TERMINAL: &str = r#"
set -ex
cargo() { :; }
sudo() { "$@"; }
allot() {
    [ "$1" = serve ] || { "$0" "$@"; return; }
    [ -z "$!" ] || { kill "$!" && wait "$!"; }
    "$0" "$@" --listen 127.0.0.1:0 &
    until "$0" nodes; do kill -0 "$!"; sleep 0.1; done >/dev/null 2>&1
}
"#;

/// Each command of a `console` block, with what it is shown to print.
pub fn exchanges(session: &str) -> Vec<(String, String)> {
    let session = format!("\n{}", session.replace("\\\n", " "));
    let split = |part: &str| {
        part.split_once('\n')
            .map_or((part.into(), String::new()), |(line, shown)| (line.into(), shown.into()))
    };
    session.split("\n$ ").skip(1).map(split).collect()
}

#[test]
fn the_readmes_session_prints_what_it_shows() {
    // Figures, and the names of the machine and the user, differ from run to run.
    let wording = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let stays =
            |word: &&str| !word.contains(char::is_numeric) && !["", "vm", "root"].contains(word);
        words.filter(stays).map(String::from).collect()
    };
    let rig = Rig::new("resources: {cpu: 2}\n");
    for (line, shown) in exchanges(&blocks("README.md", "console")[0].text) {
        let printed = rig.shell(&format!("{TERMINAL}{line}")).ok();
        let mut words = wording(&printed).into_iter();
        let is_as_shown = wording(&shown).iter().all(|word| words.any(|other| other == *word));
        assert!(is_as_shown && printed.is_empty() == shown.is_empty(), "$ {line}\n{printed}");
    }
}

#[test]
fn getting_started_runs_from_top_to_bottom() {
    const PAGE: &str = "docs/getting-started.md";
    let rig = Rig::stopped(ONE_CPU);
    blocks(PAGE, "yaml").iter().for_each(|file| rig.write(&file.caption, &file.text));
    let script: String = blocks(PAGE, "sh").into_iter().map(|block| block.text).collect();
    let printed = rig.shell(&format!("{TERMINAL}{script}")).ok();
    assert_contains(&printed, &["hello\n", "part 7\n", "mine\n", "preempt", "sweep"]);
}

#[test]
#[ignore = "needs curl, Python packages and Prometheus; .ci/run runs it"]
fn the_examples_for_other_programs_run() {
    let rig = Rig::new(ONE_CPU);
    let on_our_port = |text: &str| {
        text.replace("localhost:8088", &rig.address()).replace("127.0.0.1:8088", &rig.address())
    };
    let ours = rig.submit("", "true");
    for example in of_language("sh").filter(|example| example.text.starts_with("curl ")) {
        let strict = r#"set -e; curl() { command curl --fail "$@"; }"#;
        let curl = rig.spawn_shell(&format!("{strict}\n{}", on_our_port(&example.text)));
        if example.text.contains("follow=true") {
            curl.await_stdout("\"seq\"");
        } else {
            curl.finish().ok();
        }
    }
    rig.ok(&format!("wait {}", ours + 1));
    for example in of_language("python") {
        rig.write("example.py", &on_our_port(&example.text));
        rig.shell("python3 example.py").ok();
    }
    std::fs::copy(format!("{REPOSITORY}/etc/alerts.yaml"), rig.path("alerts.yaml")).unwrap();
    for example in of_language("yaml").filter(|example| kind(&example.text) == Kind::Prometheus) {
        rig.write("prometheus.yml", &example.text);
        rig.shell("promtool check config prometheus.yml").ok();
    }
}
