//! Denies a cgroup the NVIDIA cards that its task was not given, with a BPF device program.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use syscalls::{Sysno, syscall};

const NVIDIA_MAJOR: i32 = 195;
/// `nvidia-modeset` and `nvidiactl`, which every task may use, come after the cards.
const FIRST_SHARED_MINOR: i32 = 254;

const PROG_LOAD: u32 = 5;
const PROG_ATTACH: u32 = 8;
const PROG_TYPE_CGROUP_DEVICE: u32 = 15;
const ATTACH_CGROUP_DEVICE: u32 = 6;
/// The programs of the cgroups above, such as systemd's, go on applying.
const ALLOW_MULTI: u32 = 2;
const CHARACTER_DEVICE: i32 = 2;

const LOAD_WORD: u8 = 0x61;
const AND: u8 = 0x57;
const SET: u8 = 0xb7;
const IF_EQUAL: u8 = 0x15;
const IF_AT_LEAST: u8 = 0x35;
const IF_OTHER: u8 = 0x55;
const EXIT: u8 = 0x95;

#[repr(C)]
struct Instruction {
    code: u8,
    registers: u8,
    offset: i16,
    value: i32,
}

/// The first fields of `union bpf_attr`, as `PROG_LOAD` reads it.
#[repr(C)]
struct Load {
    kind: u32,
    count: u32,
    instructions: u64,
    license: u64,
}

fn instruction(code: u8, target: u8, source: u8, offset: i16, value: i32) -> Instruction {
    let (low, high) = if cfg!(target_endian = "big") { (source, target) } else { (target, source) };
    Instruction { code, registers: high << 4 | low, offset, value }
}

/// Register 1 points to three words: access and kind, major, minor. Register 0 is the verdict.
fn program(minors: &[u32]) -> Vec<Instruction> {
    let load = |offset| instruction(LOAD_WORD, 2, 1, offset, 0);
    let allow_if = |code, value| instruction(code, 2, 0, 0, value);
    let verdict = |value| [instruction(SET, 0, 0, 0, value), instruction(EXIT, 0, 0, 0, 0)];
    let mut program = vec![
        load(0),
        instruction(AND, 2, 0, 0, 0xffff),
        allow_if(IF_OTHER, CHARACTER_DEVICE),
        load(4),
        allow_if(IF_OTHER, NVIDIA_MAJOR),
        load(8),
        allow_if(IF_AT_LEAST, FIRST_SHARED_MINOR),
    ];
    program.extend(minors.iter().map(|&minor| allow_if(IF_EQUAL, minor as i32)));
    program.extend(verdict(0));
    for (left, instruction) in (0..).zip(program.iter_mut().rev()) {
        if matches!(instruction.code, IF_EQUAL | IF_AT_LEAST | IF_OTHER) {
            instruction.offset = left;
        }
    }
    program.extend(verdict(1));
    program
}

fn bpf<T>(command: u32, attributes: &T) -> io::Result<usize> {
    // SAFETY: the kernel reads only that many bytes, and what they point to outlives the call.
    unsafe { syscall!(Sysno::bpf, command, std::ptr::from_ref(attributes), size_of::<T>()) }
        .map_err(|errno| io::Error::from_raw_os_error(errno.into_raw()))
}

pub fn load(minors: &[u32]) -> io::Result<OwnedFd> {
    let program = program(minors);
    let load = Load {
        kind: PROG_TYPE_CGROUP_DEVICE,
        count: program.len() as u32,
        instructions: program.as_ptr() as u64,
        license: c"Apache-2.0".as_ptr() as u64,
    };
    // SAFETY: the call returns a new descriptor.
    bpf(PROG_LOAD, &load).map(|fd| unsafe { OwnedFd::from_raw_fd(fd as i32) })
}

/// The program stays for as long as the cgroup does.
pub fn allow_only(cgroup: BorrowedFd, minors: &[u32]) -> io::Result<()> {
    let program = load(minors)?;
    let (cgroup, program) = (cgroup.as_raw_fd() as u32, program.as_raw_fd() as u32);
    bpf(PROG_ATTACH, &[cgroup, program, ATTACH_CGROUP_DEVICE, ALLOW_MULTI]).map(drop)
}
