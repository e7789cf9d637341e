//! An output file, and what a full disk has not taken yet. The file never has a hole: it is always
//! the beginning of what the task wrote.

use std::io::{ErrorKind, Write};

use super::bounds::Bounded;

/// Past this the task's pipe is not read, so its writes wait.
const MOST_HELD: usize = 4 << 20;

pub struct Spool {
    file: Bounded,
    held: Vec<u8>,
    /// After an error that no room will mend, the rest is dropped and the task goes on.
    is_cut: bool,
}

impl Spool {
    pub fn new(file: Bounded) -> Self {
        Self { file, held: Vec::new(), is_cut: false }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        let done = if self.is_waiting() { 0 } else { self.write_what_fits(bytes) };
        self.held.extend(&bytes[done..]);
    }

    pub fn retry(&mut self) {
        let mut held = std::mem::take(&mut self.held);
        held.drain(..self.write_what_fits(&held));
        if !held.is_empty() {
            self.held = held;
        }
    }

    /// Returns how many of the bytes need not be kept.
    fn write_what_fits(&mut self, bytes: &[u8]) -> usize {
        let mut done = 0;
        while done < bytes.len() && !self.is_cut {
            match self.file.write(&bytes[done..]).map_err(|error| error.kind()) {
                Ok(count @ 1..) => done += count,
                Err(ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => return done,
                Err(ErrorKind::Interrupted) => {}
                _ => self.is_cut = true,
            }
        }
        bytes.len()
    }

    pub fn is_waiting(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.held.len() < MOST_HELD
    }

    pub fn is_whole(&self) -> bool {
        !self.is_cut && !self.is_waiting()
    }
}
