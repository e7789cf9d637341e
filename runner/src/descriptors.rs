//! Open files that travel over a Unix socket beside its bytes.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::{Errno, Result};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

/// The most that go with one `send`.
pub const MOST: usize = 16;
const SPACE: usize = rustix::cmsg_space!(ScmRights(MOST));

/// Whether the process or the machine has no descriptor left.
pub fn is_shortage(error: &std::io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}

/// Neither waits nor allocates. The files go with the first byte.
pub fn send(socket: impl AsFd, bytes: &[u8], files: &[BorrowedFd]) -> Result<usize> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() && !control.push(SendAncillaryMessage::ScmRights(files)) {
        return Err(Errno::TOOMANYREFS);
    }
    let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
    rustix::net::sendmsg(socket, &[IoSlice::new(bytes)], &mut control, flags)
}

/// Reads once. It fails if a file was lost on the way, for want of descriptors.
pub fn receive(
    socket: impl AsFd,
    bytes: &mut [u8],
    files: &mut impl Extend<OwnedFd>,
    flags: RecvFlags,
) -> Result<usize> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let (data, flags) = (&mut [IoSliceMut::new(bytes)], flags | RecvFlags::CMSG_CLOEXEC);
    let received = rustix::net::recvmsg(socket, data, &mut control, flags)?;
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(arrived) = message {
            files.extend(arrived);
        }
    }
    if received.flags.contains(ReturnFlags::CTRUNC) {
        Err(Errno::MFILE)
    } else {
        Ok(received.bytes)
    }
}
