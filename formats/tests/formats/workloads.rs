use crate::{amounts, assert_refused};
use allot_formats::workload::{Action, Change, Run, Skip, Workload};
use std::io::Write;

const TRACE: &str = "; MaxNodes: 4
; MaxProcs: 16 (8 8)
1 10  5 100.5  4 -1 -1  8  60 -1 1  7  3 -1 -1 -1 -1 -1
2  0 -1     0 -1 -1 -1  2  -1 -1 1 -1 -1 -1 -1 -1 -1 -1

3 20 -1    -1  1 -1 -1  1  60 -1 5  7  3 -1 -1 -1 -1 -1
4 30 -1     9  0 -1 -1 -1  60 -1 1  7  3 -1 -1 -1 -1 -1
";

#[test]
fn jobs_are_sorted_by_time_and_wait_by_name() {
    let text = "
      nodes:
        - {name: n, count: 2, resources: {cpu: 8}}
        - {name: big, resources: {cpu: 64}, labels: {disk: ssd}}
      jobs:
        - {name: c, at: 1m, after: [b], duration: 1s, cancel_at: 2m, priority_changes: [{at: 90s, priority: 5}]}
        - {name: a, user: u1, user_groups: [ml], duration: 1s, exit: 3, fail_first: 2}
        - {name: b, groups: [{kind: reduce, duration: 2s}, {kind: map, tasks: 9, duration: 3s}]}";
    let Workload { nodes, jobs, .. } = Workload::parse(text, "f").unwrap();
    let jobs: Vec<_> = jobs.iter().collect();
    assert_eq!(nodes.iter().map(|node| &node.name).collect::<Vec<_>>(), ["n-1", "n-2", "big"]);
    assert_eq!(jobs.iter().map(|job| &job.submission.name).collect::<Vec<_>>(), ["a", "b", "c"]);
    assert_eq!(jobs[0].runs[0], Run { duration: 1000, exit: 3, fail_first: 2, linger: 0 });
    assert_eq!(jobs[1].runs.iter().map(|run| run.duration).collect::<Vec<_>>(), [3000, 2000]);
    assert_eq!((&jobs[2].after, jobs[2].cancel_at), (&vec![1], Some(120_000)));
    assert_eq!(jobs[2].changes, [Change { at: 90_000, action: Action::Priority(5) }]);
}

#[test]
fn mistakes_in_a_workload_are_refused() {
    assert_refused(
        Workload::parse,
        &[
            ("jobs:\n- {duration: 1}\n- {name: a}", "f:3: jobs[1]: `duration` is missing"),
            ("jobs: [{name: a, at: 5, duration: 1}, {after: a, duration: 1}]", "no earlier job"),
            ("jobs: [{at: 5, cancel_at: 1, duration: 1}]", "before the job is submitted"),
            ("{jobs: [], nodes: [{resources: {}}, {resources: {}}]}", "another node is called"),
            ("{jobs: [], nodes: [{count: 2000000, resources: {}}]}", "from 1 to 1000000"),
        ],
    );
}

#[test]
fn a_row_of_a_trace_is_a_job_of_one_task() {
    let Workload { nodes, jobs, skipped, .. } = Workload::parse_swf(TRACE, "f").unwrap();
    assert_eq!(nodes[0].resources, amounts(&[("cpu", 16_000)]));
    assert_eq!(skipped, [(Skip::NoRunTime, 1), (Skip::NoProcessors, 1)].into());
    let [instant, overrun] = &jobs.iter().collect::<Vec<_>>()[..] else { panic!("{jobs:?}") };
    assert_eq!((instant.runs[0].duration, instant.submission.groups[0].time_limit), (0, None));
    assert_eq!(instant.submission.groups[0].request, amounts(&[("cpu", 2000)]));
    assert_eq!((overrun.at, jobs.recorded_wait(1)), (10_000, Some(5000)));
    assert_eq!(overrun.submission.groups[0].time_limit, Some(100_500));
    let who = &overrun.submission.who;
    assert_eq!([&overrun.submission.name, &who.user, &who.groups[0]], ["1", "u7", "g3"]);
}

#[test]
fn a_packed_trace_reads_the_same() {
    let file = tempfile::NamedTempFile::with_suffix(".SWF.gz").unwrap();
    let mut packer = flate2::write::GzEncoder::new(&file, flate2::Compression::fast());
    packer.write_all(TRACE.replace('\n', "\r\n").as_bytes()).unwrap();
    packer.finish().unwrap();
    assert_eq!(Workload::load(&file), Workload::parse_swf(TRACE, "f"));
}

#[test]
fn lines_may_end_in_a_carriage_return_alone() {
    assert_eq!(
        Workload::parse_swf(&TRACE.replace('\n', "\r"), "f"),
        Workload::parse_swf(TRACE, "f")
    );
}

#[test]
fn a_damaged_trace_is_refused() {
    assert_refused(
        Workload::parse_swf,
        &[
            (&TRACE.replace("100.5", "100,5"), "f:3: column 4: `100,5` is not a number"),
            (&format!("{TRACE}5 40 -1"), "f:8: expected 18 numbers"),
            (&TRACE.replace("Max", ""), "MaxProcs"),
            ("; MaxProcs: 4", "no rows"),
        ],
    );
}
