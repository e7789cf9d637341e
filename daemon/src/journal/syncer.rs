use super::Seq;
use anyhow::Result;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc;

/// What the log grows to before SQLite starts again at its beginning.
const LOG_BYTES: u64 = 4 << 20;

pub type Callback = Box<dyn FnOnce() + Send>;

/// Makes commits durable without making the scheduler wait for the disk. All that is asked for
/// during one sync shares the next.
pub struct Syncer(mpsc::Sender<(Seq, Vec<Callback>)>);

impl Syncer {
    /// When it returns, all that the journal held is durable. The writer must stay open, so that
    /// SQLite keeps the same log file.
    pub fn start(journal: &Path, synced: impl Fn(Seq) + Send + 'static) -> Result<Self> {
        let mut log = journal.as_os_str().to_owned();
        log.push("-wal");
        let mut log = File::options().append(true).open(log)?;
        // Syncing a file that has grown takes the file system a second write. SQLite ignores the
        // zeros, and does without them on a full disk.
        let missing = LOG_BYTES.saturating_sub(log.metadata()?.len());
        io::copy(&mut io::repeat(0).take(missing), &mut log).ok();
        log.sync_all()?;
        journal.parent().map(|folder| File::open(folder)?.sync_all()).transpose()?;
        let (requests, inbox) = mpsc::channel::<(Seq, Vec<Callback>)>();
        std::thread::Builder::new().name("syncer".into()).spawn(move || {
            let mut durable = 0;
            while let Ok((mut seq, mut callbacks)) = inbox.recv() {
                for (later, more) in inbox.try_iter() {
                    seq = later;
                    callbacks.extend(more);
                }
                if seq > durable {
                    if let Err(error) = log.sync_data() {
                        // The kernel may have dropped the data, and would let a second try succeed.
                        eprintln!("allot: cannot sync the journal, so the daemon stops; tasks run on: {error}");
                        std::process::exit(1);
                    }
                    durable = seq;
                    synced(seq);
                }
                callbacks.into_iter().for_each(|callback| callback());
            }
        })?;
        Ok(Self(requests))
    }

    /// Runs the callbacks once the events up to `seq` are durable.
    pub fn sync(&self, seq: Seq, callbacks: Vec<Callback>) {
        self.0.send((seq, callbacks)).ok();
    }
}
