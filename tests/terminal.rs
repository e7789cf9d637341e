//! What people see.

use crate::harness::*;

#[test]
fn waiting_on_an_array_draws_a_bar_at_a_terminal_only() {
    let rig = Rig::new(FOUR_CPUS);
    let gate = rig.gate();
    rig.submit("--array 1-5", &format!("[ $ALLOT_TASK_ID -le 3 ] || {gate}"));
    let mut screen = Screen::run(rig.command("wait 1"));
    let piped = rig.spawn("wait 1");
    screen.expect("] 3/5");
    screen.expect("2 running");
    gate.open();
    assert_eq!(screen.finish(), Some(0));
    assert_eq!(piped.finish().stderr, "");
}

#[test]
fn tables_fit_in_100_columns() {
    let long = "a-queue-with-a-really-long-name";
    let rig = Rig::new(&format!(
        "resources: {{cpu: 2, memory: 1500Gi, a_resource_with_a_long_name: 100000}}\n\
         queues: {{{long}: {{queues: {{{long}: {{queues: {{{long}-too: {{max: 50%}}}}}}}}}}}}\n\
         sinks: {{{long}-{long}: {{plugin: {long}-{long}}}}}"
    ));
    rig.submit(&format!("--name {}", long.repeat(5)), "exit 1");
    rig.allot("wait 1").fails(&[]);
    rig.submit("--memory 333Gi --array 1-100000000", FOREVER);
    rig.submit(&format!("--name {}", "名".repeat(40)), "true");
    for line in ["jobs", "queues --users", "nodes", "sinks"] {
        let printed = rig.ok(line);
        // Sentences below a table are left for the terminal to wrap.
        for row in printed.lines().filter(|row| row.contains("  ")) {
            assert!(row.chars().count() + row.matches('名').count() <= 100, "{printed}");
        }
    }
    assert_contains(&rig.ok("jobs"), &["0+1/100000000", "running", "queue_max"]);
}

#[test]
fn control_characters_in_names_stay_text() {
    let rig = Rig::new(ONE_CPU);
    let name = "a\u{1b}[2J\nforged\u{9b}\u{202e}";
    rig.submit(&format!("--name '{name}'"), &format!("{FOREVER} # {name}"));
    rig.submit("", "true");
    let refusal = rig.allot(&format!("submit -q '{name}' true")).stderr;
    rig.await_file("state/history.log", "job_rejected");
    let lines = ["jobs", "show 1", "why 1", "why 2", "history"];
    for text in
        lines.map(|line| rig.ok(line)).into_iter().chain([refusal, rig.read("state/history.log")])
    {
        assert!(
            !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']) && !text.contains("\nforged"),
            "{text:?}"
        );
        assert_contains(&text, &["[2J"]);
    }
    assert_eq!(rig.job(1)["name"], name);
}
