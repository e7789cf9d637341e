//! Reads a file of lines from its end.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const CHUNK: u64 = 16 * 1024;

/// Gives `find` each line, last first and with its newline if it has one, until it finds something.
pub fn find_backwards<T>(
    file: &File,
    mut find: impl FnMut(&[u8]) -> Option<T>,
) -> io::Result<Option<T>> {
    let mut unread = file.metadata()?.len();
    let mut partial_line = Vec::new();
    while unread > 0 {
        let length = CHUNK.max(partial_line.len() as u64).min(unread);
        unread -= length;
        let mut chunk = vec![0; length as usize];
        file.read_exact_at(&mut chunk, unread)?;
        chunk.append(&mut partial_line);
        let mut lines = chunk.split_inclusive(|&byte| byte == b'\n');
        if unread > 0 {
            partial_line = lines.next().unwrap_or_default().to_vec();
        }
        if let Some(found) = lines.rev().find_map(&mut find) {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// Removes a last line that a crash or a full disk left unfinished.
pub fn cut_torn_line(file: &File) -> io::Result<()> {
    match find_backwards(file, |line| Some((line.len() as u64, line.ends_with(b"\n"))))? {
        Some((torn, false)) => file.set_len(file.metadata()?.len().saturating_sub(torn)),
        _ => Ok(()),
    }
}
