//! What a relay may write. It stands outside its task's cgroup, and shares a disk with the journal.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustix::mm::{MapFlags, ProtFlags};

use super::Image;
use crate::protocol::Start;
use crate::server::process::nanos_since_boot;

/// These are always written, which spares most tasks the look at the disk.
const FIRST_BYTES: u64 = 4 << 10;
const BYTES_BETWEEN_LOOKS: u64 = 256 << 10;
const NANOS_PER_HOUR: u64 = 3_600_000_000_000;

#[derive(Clone, Copy)]
pub struct Bounds {
    /// The task's, which a file on a tmpfs takes too.
    memory: Option<u64>,
    /// For output in the state folder, of any user but the runner's.
    tally: Option<Tally>,
}

/// What all of a user's relays have written, halved each hour. Its upper bits have the hour.
#[derive(Clone, Copy)]
struct Tally(&'static AtomicU64);

impl Tally {
    const BYTE_BITS: u32 = 44;
    const MOST: u64 = (1 << Self::BYTE_BITS) - 1;

    fn of(uid: u32) -> io::Result<Self> {
        thread_local!(static ALL: RefCell<HashMap<u32, Tally>> = RefCell::default());
        ALL.with_borrow_mut(|all| match all.entry(uid) {
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(new) => {
                let (anywhere, access) = (std::ptr::null_mut(), ProtFlags::READ | ProtFlags::WRITE);
                // SAFETY: a new page of zeros, which relays inherit and nothing ever unmaps.
                let cell = unsafe {
                    &*rustix::mm::mmap_anonymous(anywhere, 8, access, MapFlags::SHARED)?.cast()
                };
                Ok(*new.insert(Self(cell)))
            }
        })
    }

    /// Returns the sum.
    fn add(self, bytes: u64, hour: u64) -> u64 {
        let sum = |old: u64| {
            let hours = hour.saturating_sub(old >> Self::BYTE_BITS).min(63);
            (((old & Self::MOST) >> hours) + bytes).min(Self::MOST)
        };
        sum(self.0.update(Relaxed, Relaxed, |old| hour << Self::BYTE_BITS | sum(old)))
    }
}

impl Bounds {
    pub fn of(start: &Start, image: &Image) -> io::Result<Self> {
        let is_kept = start.output.as_ref().is_some_and(|output| !output.is_users_own);
        let user = image.identity.as_ref().filter(|user| is_kept && user.uid != 0);
        Ok(Self {
            memory: start.limits.memory,
            tally: user.map(|user| Tally::of(user.uid)).transpose()?,
        })
    }

    pub fn on(self, file: File) -> Bounded {
        Bounded { file, bounds: self, written: 0, allowed: FIRST_BYTES }
    }
}

pub struct Bounded {
    file: File,
    bounds: Bounds,
    written: u64,
    allowed: u64,
}

impl Bounded {
    fn add_to_tally(&self, bytes: u64) -> Option<u64> {
        Some(self.bounds.tally?.add(bytes, nanos_since_boot() / NANOS_PER_HOUR))
    }

    /// To a user who has taken as much as is left, the disk is full. So the rest stays for others.
    fn look(&self) -> io::Result<()> {
        let disk = rustix::fs::fstatfs(&self.file)?;
        if disk.f_type == libc::TMPFS_MAGIC
            && self.bounds.memory.is_some_and(|most| self.written >= most)
        {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let free = disk.f_bavail.saturating_mul(disk.f_bsize as u64);
        match self.add_to_tally(0).filter(|_| disk.f_blocks > 0) {
            Some(taken) if taken.max(self.file.metadata()?.len()) >= free => {
                Err(ErrorKind::StorageFull.into())
            }
            _ => Ok(()),
        }
    }
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.written >= self.allowed {
            self.look()?;
            self.allowed += BYTES_BETWEEN_LOOKS;
        }
        // It is not cut at the allowance, so that a line that was written whole stays so.
        let count = self.file.write(bytes)?;
        self.written += count as u64;
        self.add_to_tally(count as u64);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tally_is_one_users_and_halves_each_hour() {
        let of = |uid| super::Tally::of(uid).unwrap();
        assert_eq!([of(1).add(80, 5), of(1).add(20, 5), of(2).add(1, 5)], [80, 100, 1]);
        assert_eq!([of(1).add(0, 7), of(1).add(3, 100)], [25, 3]);
    }
}
