use super::mark::Mark;
use super::{Reader, Seq, Writer, schema};
use anyhow::{Result, ensure};
use parking_lot::Mutex;
use rusqlite::Connection;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Weak, mpsc};
use std::time::Duration;

/// What the log grows to before SQLite starts again at its beginning.
const LOG_BYTES: u64 = 4 << 20;
const RETRY_DELAY: Duration = Duration::from_secs(1);

pub type Callback = Box<dyn FnOnce() + Send>;

/// Makes commits durable without making the scheduler wait for the disk. All that is asked for
/// during one sync shares the next.
pub struct Syncer {
    requests: mpsc::Sender<(Seq, Vec<Callback>)>,
    fault: Arc<Mutex<Option<String>>>,
}

struct Log {
    file: File,
    journal: PathBuf,
    /// Only for keeping writers out.
    db: Weak<Mutex<Connection>>,
    fault: Arc<Mutex<Option<String>>>,
}

impl Syncer {
    /// When it returns, all that the journal held is durable. The writer must stay open, so that
    /// SQLite keeps the same log file. `stalled` is called when a [`Self::fault`] begins.
    pub fn start(
        writer: &Writer,
        synced: impl Fn(Seq) + Send + 'static,
        stalled: impl Fn() + Send + 'static,
    ) -> Result<Self> {
        let (log, mark) = (Log::open(writer)?, Mark::open(&writer.path)?);
        let fault = log.fault.clone();
        let (requests, inbox) = mpsc::channel::<(Seq, Vec<Callback>)>();
        std::thread::Builder::new().name("syncer".into()).spawn(move || {
            let mut durable = 0;
            while let Ok((mut seq, mut callbacks)) = inbox.recv() {
                for (later, more) in inbox.try_iter() {
                    seq = later;
                    callbacks.extend(more);
                }
                if seq > durable {
                    if let Err(error) = log.sync(seq, &stalled) {
                        eprintln!("allot: cannot sync the journal, so the daemon stops; tasks run on: {error:#}");
                        std::process::exit(1);
                    }
                    durable = seq;
                    mark.set(seq);
                    synced(seq);
                }
                callbacks.into_iter().for_each(|callback| callback());
            }
        })?;
        Ok(Self { requests, fault })
    }

    /// Runs the callbacks once the events up to `seq` are durable.
    pub fn sync(&self, seq: Seq, callbacks: Vec<Callback>) {
        self.requests.send((seq, callbacks)).ok();
    }

    /// Why nothing becomes durable, while the syncer waits for room on the disk.
    pub fn fault(&self) -> Option<String> {
        self.fault.lock().clone()
    }
}

fn lacks_room(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

impl Log {
    fn open(writer: &Writer) -> Result<Self> {
        let journal = writer.path.clone();
        let mut file =
            File::options().read(true).write(true).open(schema::beside(&journal, "-wal"))?;
        // Syncing a file that has grown takes the file system a second write. SQLite ignores the
        // zeros, and does without them on a full disk.
        let missing = LOG_BYTES.saturating_sub(file.seek(SeekFrom::End(0))?);
        io::copy(&mut io::repeat(0).take(missing), &mut file).ok();
        file.sync_all()?;
        journal.parent().map(|folder| File::open(folder)?.sync_all()).transpose()?;
        Ok(Self { file, journal, db: Arc::downgrade(&writer.db), fault: Arc::default() })
    }

    /// After a failure the kernel lets a second sync succeed without the data. So the log is written
    /// again, and then read to see that the kernel still had all of it.
    fn sync(&self, seq: Seq, stalled: impl Fn()) -> Result<()> {
        let mut outcome = self.file.sync_data();
        if outcome.is_ok() {
            return Ok(());
        }
        while let Err(error) = outcome {
            ensure!(lacks_room(&error), error);
            *self.fault.lock() = Some(error.to_string());
            stalled();
            std::thread::sleep(RETRY_DELAY);
            outcome = self.write_again().and_then(|()| self.file.sync_data());
        }
        ensure!(Reader::open(&self.journal)?.replay()?.2 >= seq, "the disk has dropped events");
        *self.fault.lock() = None;
        Ok(())
    }

    fn write_again(&self) -> io::Result<()> {
        let db = self.db.upgrade();
        let _still = db.as_ref().map(|db| db.lock());
        let (mut chunk, mut offset) = (vec![0; 1 << 20], 0);
        while let count @ 1.. = self.file.read_at(&mut chunk, offset)? {
            self.file.write_all_at(&chunk[..count], offset)?;
            offset += count as u64;
        }
        Ok(())
    }
}
