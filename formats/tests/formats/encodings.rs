//! Every format reads the same however it was saved.

use allot_formats::job::JobFile;
use allot_formats::workload::Workload;
use allot_formats::{Error, yarn};
use std::fmt::Debug;
use std::io::Write;
use std::path::Path;

fn assert_all_the_same<T: PartialEq + Debug>(
    name: &str,
    text: &str,
    load: fn(&Path) -> Result<T, Error>,
) {
    let folder = tempfile::tempdir().unwrap();
    let read = |bytes: &[u8]| {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        load(&folder.path().join(name)).unwrap()
    };
    let (clean, windows) =
        (read(text.as_bytes()), format!("\u{feff}{}", text.replace('\n', "\r\n")));
    for saved in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into_bytes(),
        text.replace('\n', "\r").into_bytes(),
    ] {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(&saved).unwrap();
        assert_eq!(read(&saved), clean, "{name}");
        assert_eq!(read(&packer.finish().unwrap()), clean, "{name}, packed");
    }
}

#[test]
fn job_files_and_workloads() {
    assert_all_the_same("job.yaml", "name: café\ncommand: |\n  a\n  b\n", |path| {
        JobFile::load(path)
    });
    assert_all_the_same("work.yaml", "jobs:\n- name: café\n  duration: 1m\n", |path| {
        Workload::load(path)
    });
}

#[test]
fn a_trace_that_is_longer_than_one_read() {
    let row = |at| format!("{at} {at} 5 100 4 -1 -1 8 60 -1 1 7 3 -1 -1 -1 -1 -1\n");
    let trace = format!("; Zürich\n; MaxProcs: 16\n{}", (1..3_000).map(row).collect::<String>());
    assert_all_the_same("trace.swf.gz", &trace, |path| Workload::load(path));
    let damaged = format!("{trace}\u{1b}[0m\n").replace('\n', "\r\n");
    let error = Workload::parse_swf(&damaged, "f").unwrap_err().to_string();
    assert!(error.starts_with("f:3002: ") && error.ends_with(r"found 1 in `\u{1b}[0m`"), "{error}");
}

#[test]
fn yarns_xml() {
    let property = |key: &str, value: &str| {
        format!(
            "<property>\n<name>yarn.scheduler.capacity.root.{key}</name>\n<value>{value}</value>\n</property>\n"
        )
    };
    let properties = property("queues", "équipe") + &property("équipe.capacity", "100");
    let xml = format!("<?xml version=\"1.0\"?>\n<configuration>\n{properties}</configuration>\n");
    assert_all_the_same("capacity-scheduler.xml", &xml, |path| yarn::import(path));
}
