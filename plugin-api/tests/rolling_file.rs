use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use allot_plugin_api::file::{Limits, RollingFile};

fn log_in(dir: &Path) -> RollingFile {
    RollingFile::new(dir.join("a.log"), Limits::new(Some(100), Some(400)))
}

/// The rolled files from the oldest, and then the current one.
fn texts(dir: &Path) -> Vec<String> {
    let mut paths: Vec<_> = fs::read_dir(dir).unwrap().map(|file| file.unwrap().path()).collect();
    paths.sort();
    paths.rotate_left(1);
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn it_rolls_between_lines_and_keeps_the_newest_within_the_total() {
    let dir = tempfile::tempdir().unwrap();
    let lines: String = (0..500).map(|number| format!("line {number}\n")).collect();
    log_in(dir.path()).write_all(lines.as_bytes()).unwrap();
    let texts = texts(dir.path());
    assert!(texts.iter().all(|text| text.len() <= 100 && text.starts_with("line ")));
    let kept = texts.concat();
    assert!((290..=400).contains(&kept.len()) && lines.ends_with(&kept), "{kept}");
}

#[test]
fn a_long_line_written_in_pieces_stays_whole() {
    let dir = tempfile::tempdir().unwrap();
    let (mut log, long) = (log_in(dir.path()), "x".repeat(120));
    for piece in ["first\n", &long, "y", "\nlast\n"] {
        log.write_all(piece.as_bytes()).unwrap();
    }
    assert_eq!(texts(dir.path()), ["first\n", &format!("{long}y\n"), "last\n"]);
}

#[test]
fn it_rolls_on_a_new_day_under_the_old_days_name() {
    let dir = tempfile::tempdir().unwrap();
    let mut log = log_in(dir.path());
    log.write_all(b"old\n").unwrap();
    let second_day = UNIX_EPOCH + Duration::from_secs(24 * 3600);
    File::open(dir.path().join("a.log")).unwrap().set_modified(second_day).unwrap();
    log.write_all(b"new\n").unwrap();
    assert_eq!(texts(dir.path()), ["old\n", "new\n"]);
    assert!(dir.path().join("a.log.1970-01-02.000001").exists());
}

#[test]
fn it_prunes_only_its_own_files() {
    let dir = tempfile::tempdir().unwrap();
    let others =
        ["a.log.1", "a.log.2020-01-01.1", "a.log.2020-01-01.000001.gz", "b.log.2020-01-01.000001"];
    for name in others {
        fs::write(dir.path().join(name), [0; 1000]).unwrap();
    }
    log_in(dir.path()).write_all("line\n".repeat(500).as_bytes()).unwrap();
    assert!(others.iter().all(|name| dir.path().join(name).exists()));
}

#[test]
fn a_torn_line_is_cut_however_long() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("a.log"), format!("whole\n{}", "x".repeat(100_000))).unwrap();
    log_in(dir.path()).write_all(b"next\n").unwrap();
    assert_eq!(texts(dir.path()), ["whole\nnext\n"]);
}

#[test]
fn a_removed_file_is_created_again_and_is_private() {
    let dir = tempfile::tempdir().unwrap();
    let (mut log, path) = (log_in(dir.path()).open().unwrap(), dir.path().join("a.log"));
    fs::remove_file(&path).unwrap();
    log.write_all(b"line\n").unwrap();
    assert_eq!(texts(dir.path()), ["line\n"]);
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o137, 0);
}
