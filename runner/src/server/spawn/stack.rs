//! The memory on which a child runs until `exec`, and through which it reports.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io;
use std::ptr;

use rustix::mm::{MapFlags, MprotectFlags, ProtFlags};

use super::child::Progress;

const SIZE: usize = 256 * 1024;
/// A whole page on every architecture.
const GUARD: usize = 64 * 1024;
/// Keeps the top of the stack aligned.
const PROGRESS_SIZE: usize = size_of::<Progress>().next_multiple_of(64);

/// From the bottom: a guard, the stack, a [`Progress`].
pub struct Stack(*mut c_void);

impl Stack {
    pub fn new() -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping, at an address that the kernel chooses.
        let base =
            unsafe { rustix::mm::mmap_anonymous(ptr::null_mut(), SIZE, access, MapFlags::SHARED) };
        let stack = Self(base?);
        // SAFETY: the range lies in that mapping, which nothing uses yet.
        unsafe { rustix::mm::mprotect(stack.0, GUARD, MprotectFlags::empty()) }?;
        Ok(stack)
    }

    pub fn top(&self) -> *mut c_void {
        self.0.wrapping_byte_add(SIZE - PROGRESS_SIZE)
    }

    pub fn progress(&self) -> &Progress {
        // SAFETY: it is mapped and aligned, and any bytes are valid for atomic integers.
        unsafe { &*self.top().cast() }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: a `Spawn` never drops a stack that a child is running on.
        let _ = unsafe { rustix::mm::munmap(self.0, SIZE) };
    }
}
