use crate::{amounts, assert_refused};
use allot_formats::job::JobFile;
use allot_scheduler::JobId;

fn order(text: &str) -> Vec<(String, Vec<u16>)> {
    let job = JobFile::parse(text, "f").unwrap();
    let groups = job.submission.groups.iter().zip(job.commands);
    groups.map(|(group, command)| (command.concat(), group.after.to_vec())).collect()
}

#[test]
fn a_file_without_groups_is_one_group() {
    let text = "{command: [/bin/sleep, 1.50], array: 1-4, memory: 1Gi, time: 1m, after: [3, 4]}";
    let JobFile { submission, commands } = JobFile::parse(text, "f").unwrap();
    assert_eq!(commands, [["/bin/sleep", "1.50"]]);
    assert_eq!((submission.name.as_str(), submission.after), ("sleep", vec![JobId(3), JobId(4)]));
    let group = &submission.groups[0];
    assert_eq!(group.request, amounts(&[("memory", 1 << 30)]));
    assert_eq!((group.indexes.count(), group.time_limit), (4, Some(60_000)));
}

#[test]
fn a_string_is_run_by_the_shell() {
    let job = JobFile::parse("command: make | tee log", "f").unwrap();
    assert_eq!(job.commands, [["/bin/sh", "-c", "make | tee log"]]);
}

#[test]
fn groups_come_after_those_they_wait_for() {
    let text = "groups:
      - {kind: report, after: reduce, command: [d]}
      - {kind: Reduce, command: [c]}
      - {kind: map, command: [a]}
      - {kind: MAP, command: [b]}";
    let expected = [("a", vec![]), ("b", vec![]), ("c", vec![0, 1]), ("d", vec![2])];
    assert_eq!(order(text), expected.map(|(command, after)| (command.to_owned(), after)));
    let free = "groups: [{kind: reduce, after: [], command: [r]}, {kind: map, command: [m]}]";
    assert_eq!(order(free), [("r".into(), vec![]), ("m".into(), vec![])]);
}

#[test]
fn mistakes_are_refused() {
    assert_refused(
        JobFile::parse,
        &[
            ("name: a", "f:1: `command` is missing"),
            ("command: []", "command: is empty"),
            ("command: a\nmemory: 4", "f:2: memory: `4` has no unit"),
            ("{command: a, tasks: 2, array: 1-2}", "not both"),
            ("{command: a, tasks: 0}", "must be from 1"),
            ("{command: a, cpu: 1, resources: {cpu: 2}}", "cpu: is given twice"),
            ("{command: a, array: 1-9%0}", "is not a limit on running tasks"),
            ("{command: a, signal: KILL@5m}", "is not one of the signals"),
            ("{command: a, signal: USR1@0s}", "must come some time before"),
            ("{cpu: 2, groups: [{command: a}]}", "cpu: belongs in each"),
            ("groups: [{kind: maps, command: a}, {kind: reduce, command: b}]", "say with `after`"),
            ("groups: []", "from 1 to 1000 groups"),
            ("groups: [{kind: map, command: a}, {after: mpa, command: b}]", "did you mean `map`?"),
            ("groups: [{kind: a, after: a, command: a}]", "cycle"),
            (
                "groups:\n- {kind: map, after: reduce, command: a}\n- {kind: reduce, command: b}",
                "cycle",
            ),
        ],
    );
}
