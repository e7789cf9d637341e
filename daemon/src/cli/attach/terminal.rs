//! A pseudo-terminal for a task, joined to this process's own terminal.
//!
//! This process holds its screen side. So the kernel hangs the task up however this process ends,
//! and the session goes on while the daemon is away.

use super::Source;
use super::input::{copy, read, write};
use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, SpecialCodeIndex, Termios, Winsize};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};

const FLAGS: OpenptFlags = OpenptFlags::RDWR.union(OpenptFlags::NOCTTY).union(OpenptFlags::CLOEXEC);
const USUAL_SIZE: Winsize = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
/// More than a pseudo-terminal holds.
const LAST_WORDS_BYTES: usize = 1 << 20;
const END_OF_INPUT_PAUSE: Duration = Duration::from_millis(250);

/// The modes to put back, while this process's terminal is raw.
static MODES: Mutex<Option<Termios>> = Mutex::new(None);

pub fn is_raw() -> bool {
    MODES.lock().is_some()
}

fn restore_modes() {
    if let Some(modes) = MODES.lock().take() {
        termios::tcsetattr(stdin(), OptionalActions::Now, &modes).ok();
    }
}

enum Phase {
    Waiting { ended: PipeReader, end: PipeWriter },
    Running { output: JoinHandle<()>, end: PipeWriter },
    Finished,
}

pub struct Terminal {
    screen: OwnedFd,
    phase: Mutex<Phase>,
}

impl Terminal {
    pub fn open() -> Result<Arc<Self>> {
        let screen = pty::openpt(FLAGS).context("cannot open a pseudo-terminal")?;
        pty::unlockpt(&screen)?;
        rustix::io::ioctl_fionbio(&screen, true)?;
        if let Ok(modes) = termios::tcgetattr(stdin()) {
            termios::tcsetattr(&screen, OptionalActions::Now, &modes)?;
        }
        let (ended, end) = io::pipe()?;
        let terminal = Arc::new(Self { screen, phase: Phase::Waiting { ended, end }.into() });
        let (mut resizes, resized) = (signal(SignalKind::window_change())?, terminal.clone());
        terminal.resize();
        tokio::spawn(async move {
            while resizes.recv().await.is_some() {
                resized.resize();
            }
        });
        Ok(terminal)
    }

    fn resize(&self) {
        let size = termios::tcgetwinsize(stdin()).or_else(|_| termios::tcgetwinsize(stdout()));
        termios::tcsetwinsize(&self.screen, size.unwrap_or(USUAL_SIZE)).ok();
    }

    fn type_input(&self) {
        copy(stdin(), &self.screen);
        // A terminal's input has no end but this key, and a shell drops one typed before its prompt.
        while let Ok(modes) = termios::tcgetattr(&self.screen)
            && write(self.screen.as_fd(), &[modes.special_codes[SpecialCodeIndex::VEOF]]).is_ok()
        {
            std::thread::sleep(END_OF_INPUT_PAUSE);
        }
    }

    /// Until `ended` is readable, or nobody has the terminal open.
    fn show_output(&self, ended: &PipeReader) {
        let mut buffer = vec![0; 16 << 10];
        loop {
            let mut fds = [self.screen.as_fd(), ended.as_fd()]
                .map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN));
            if rustix::event::poll(&mut fds, None).is_err() {
                continue;
            }
            if !fds[1].revents().is_empty() {
                return;
            }
            let Ok(count @ 1..) = read(self.screen.as_fd(), &mut buffer) else {
                // The task has ended while the daemon is away, and Ctrl-C must work again.
                return restore_modes();
            };
            if write(stdout(), &buffer[..count]).is_err() {
                restore_modes();
                std::process::exit(141);
            }
        }
    }

    fn show_last_words(&self) {
        let (mut buffer, mut left) = ([0; 4096], LAST_WORDS_BYTES);
        while let Ok(count @ 1..) = rustix::io::read(&self.screen, &mut buffer)
            && write(stdout(), &buffer[..count]).is_ok()
            && left > count
        {
            left -= count;
        }
    }
}

impl Source for Terminal {
    const IS_TERMINAL: bool = true;

    fn file(&self) -> io::Result<OwnedFd> {
        Ok(pty::ioctl_tiocgptpeer(&self.screen, FLAGS)?)
    }

    fn begin(self: &Arc<Self>) {
        let mut phase = self.phase.lock();
        let Phase::Waiting { ended, end } = std::mem::replace(&mut *phase, Phase::Finished) else {
            return;
        };
        if let Ok(mut modes) = termios::tcgetattr(stdin()) {
            *MODES.lock() = Some(modes.clone());
            modes.make_raw();
            termios::tcsetattr(stdin(), OptionalActions::Now, &modes).ok();
        }
        let (keys, screen) = (self.clone(), self.clone());
        std::thread::spawn(move || keys.type_input());
        let output = std::thread::spawn(move || screen.show_output(&ended));
        *phase = Phase::Running { output, end };
    }

    fn finish(&self) {
        let phase = std::mem::replace(&mut *self.phase.lock(), Phase::Finished);
        if let Phase::Running { output, end } = phase {
            drop(end);
            output.join().ok();
        }
        self.show_last_words();
        restore_modes();
    }
}
