//! The runner's files: a log of starts, ends and acknowledgements, and the boot of the last start.
//!
//! The log is never synced, since it only has to outlive processes. A record is COBS between two
//! zero bytes, so one that a full disk or a crash cut short spoils no other.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::process::Process;
use crate::protocol::Limits;
use crate::{Exit, RunId, Usage};

const LOG: &str = "runs.v2";
const BOOT: &str = "boot";
/// The log is rewritten once it has grown by this many records, beyond twice what it began with.
const SLACK: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StartRecord {
    pub run: RunId,
    pub main: Process,
    pub limits: Limits,
    pub gpus: Vec<u32>,
    pub relay: Option<Process>,
}

#[derive(Serialize, Deserialize)]
pub enum Record<'a> {
    Started(Cow<'a, StartRecord>),
    Ended(RunId, Cow<'a, Exit>, Usage),
    Acknowledged(RunId),
}

impl StartRecord {
    pub fn as_record(&self) -> Record<'_> {
        Record::Started(Cow::Borrowed(self))
    }

    pub fn frame_buffer(&self) -> Vec<u8> {
        vec![0; 128 + 6 * self.gpus.len()]
    }

    /// Does not allocate, so a task can record itself between `clone` and `exec`.
    pub fn frame<'a>(&self, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let record = self.as_record();
        let length = postcard::to_slice_cobs(&record, buffer.get_mut(1..)?).ok()?.len();
        buffer.get(..=length)
    }
}

impl Record<'_> {
    fn append_to(&self, bytes: &mut Vec<u8>) {
        bytes.push(0);
        bytes.extend(postcard::to_stdvec_cobs(self).expect("every record can be encoded"));
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Contents {
    pub running: BTreeMap<RunId, StartRecord>,
    pub ended: BTreeMap<RunId, (Exit, Usage)>,
}

pub struct Ledger {
    dir: PathBuf,
    /// Or why the file lacks something. Nothing starts until a rewrite has mended that.
    log: Result<File, String>,
    unwritten: Vec<u8>,
    records_until_rewrite: usize,
    boot: String,
    last_start: LastStart,
}

#[derive(PartialEq)]
enum LastStart {
    Never,
    ThisBoot,
    EarlierBoot,
}

impl Ledger {
    /// Only reads, so that it works on a full disk. The first `commit` writes.
    pub fn open(dir: &Path) -> io::Result<(Self, Contents)> {
        let boot = this_boot()?;
        let last_start = match read_if_present(&dir.join(BOOT))? {
            None => LastStart::Never,
            Some(last) if is_same_boot(&String::from_utf8_lossy(&last), &boot) => {
                LastStart::ThisBoot
            }
            Some(_) => LastStart::EarlierBoot,
        };
        let mut contents = replay(&mut read_if_present(&dir.join(LOG))?.unwrap_or_default());
        if last_start == LastStart::EarlierBoot {
            let cut_off = std::mem::take(&mut contents.running).into_keys();
            contents.ended.extend(cut_off.map(|run| (run, (Exit::MachineDown, Usage::default()))));
        }
        contents.ended.retain(|run, _| !run.is_guest());
        let log = Err("it is not open yet".into());
        let (dir, unwritten) = (dir.to_owned(), Vec::new());
        Ok((Self { dir, log, unwritten, records_until_rewrite: 0, boot, last_start }, contents))
    }

    /// Holds until the next start, so a daemon that crashes before it has acted is told again.
    pub fn machine_went_down(&self) -> bool {
        self.last_start == LastStart::EarlierBoot
    }

    pub fn is_complete(&self) -> bool {
        self.log.is_ok()
    }

    /// The file to which a new task must append its own start.
    pub fn admit_start(&mut self) -> Result<BorrowedFd<'_>, String> {
        let log = self.log.as_ref().map_err(String::clone)?;
        if self.last_start != LastStart::ThisBoot {
            record_boot(&self.dir, &self.boot).map_err(|error| error.to_string())?;
            self.last_start = LastStart::ThisBoot;
        }
        self.records_until_rewrite = self.records_until_rewrite.saturating_sub(1);
        Ok(log.as_fd())
    }

    pub fn push(&mut self, record: &Record) {
        record.append_to(&mut self.unwritten);
        self.records_until_rewrite = self.records_until_rewrite.saturating_sub(1);
    }

    /// Writes what was pushed, or the whole `state` in place of a log that is long or incomplete.
    pub fn commit<'a>(&mut self, state: impl Iterator<Item = Record<'a>>) {
        let unwritten = std::mem::take(&mut self.unwritten);
        if let Ok(log) = &mut self.log
            && let Err(error) = log.write_all(&unwritten)
        {
            self.log = Err(error.to_string());
        }
        if self.log.is_err() || self.records_until_rewrite == 0 {
            let mut bytes = Vec::new();
            let count = state.map(|record| record.append_to(&mut bytes)).count();
            self.records_until_rewrite = SLACK + count;
            match replace(&self.dir.join(LOG), &bytes, |_| Ok(())) {
                Ok(log) => self.log = Ok(log),
                Err(_) if self.log.is_ok() => {}
                Err(error) => self.log = Err(error.to_string()),
            }
        }
    }
}

fn replay(bytes: &mut [u8]) -> Contents {
    let mut contents = Contents::default();
    let frames = bytes.split_mut(|byte| *byte == 0).filter(|frame| !frame.is_empty());
    for record in frames.filter_map(|frame| postcard::from_bytes_cobs(frame).ok()) {
        match record {
            Record::Started(start) => drop(contents.running.insert(start.run, start.into_owned())),
            Record::Ended(run, exit, usage) => {
                contents.running.remove(&run);
                contents.ended.insert(run, (exit.into_owned(), usage));
            }
            Record::Acknowledged(run) => drop(contents.ended.remove(&run)),
        }
    }
    contents
}

fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

fn replace(path: &Path, bytes: &[u8], finish: fn(&File) -> io::Result<()>) -> io::Result<File> {
    let draft = path.with_extension("new");
    let mut file = File::options().append(true).create(true).open(&draft)?;
    file.set_len(0)?;
    file.write_all(bytes)?;
    finish(&file)?;
    fs::rename(draft, path)?;
    Ok(file)
}

fn record_boot(dir: &Path, boot: &str) -> io::Result<()> {
    replace(&dir.join(BOOT), boot.as_bytes(), File::sync_all)?;
    File::open(dir)?.sync_all()
}

/// The kernel's boot id, and when pid 1 started: to a container, its restart is a reboot.
fn this_boot() -> io::Result<String> {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    let init = procfs::process::Process::new(1).and_then(|init| init.stat());
    Ok(id + &init.map(|init| init.starttime.to_string()).unwrap_or_default())
}

/// Compares only the lines that both have, since `/proc` may be mounted to hide pid 1.
fn is_same_boot(one: &str, other: &str) -> bool {
    one.lines().zip(other.lines()).all(|(one, other)| one == other)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(job: u64, gpus: Vec<u32>) -> StartRecord {
        StartRecord {
            run: RunId {
                job,
                group: u16::MAX,
                index: u32::MAX,
                attempt: u32::MAX,
                guest: u32::MAX,
            },
            main: Process { pid: i32::MAX, born_by: u64::MAX },
            limits: Limits { cpu_millis: u64::MAX, memory: Some(u64::MAX) },
            gpus,
            relay: Some(Process { pid: i32::MAX, born_by: u64::MAX }),
        }
    }

    fn frame(start: &StartRecord) -> Vec<u8> {
        start.frame(&mut start.frame_buffer()).unwrap().to_vec()
    }

    #[test]
    fn a_record_cut_anywhere_spoils_no_other() {
        let (torn, whole) = (frame(&start(1, vec![0, 3])), start(u64::MAX, vec![u32::MAX; 900]));
        for length in 0..torn.len() - 1 {
            let contents = replay(&mut [&torn[..length], &frame(&whole)].concat());
            assert_eq!(contents.running.values().collect::<Vec<_>>(), [&whole], "at {length}");
        }
    }

    #[test]
    fn the_log_stays_small_and_keeps_what_is_unacknowledged() {
        let dir = tempfile::tempdir().unwrap();
        let (mut ledger, _) = Ledger::open(dir.path()).unwrap();
        let kept = start(0, vec![1]);
        for job in 1..3 * SLACK as u64 {
            let run = RunId { job, group: 0, index: 0, attempt: 0, guest: 0 };
            ledger.push(&Record::Ended(run, Cow::Owned(Exit::Code(0)), Usage::default()));
            ledger.push(&Record::Acknowledged(run));
            ledger.commit([kept.as_record()].into_iter());
        }
        assert!(fs::metadata(dir.path().join(LOG)).unwrap().len() < 16 * SLACK as u64);
        let expected = Contents { running: [(kept.run, kept)].into(), ended: BTreeMap::new() };
        assert_eq!(Ledger::open(dir.path()).unwrap().1, expected);
    }
}
