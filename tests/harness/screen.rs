use super::{Signal, send_signal, wait_until};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

/// A command in a terminal window: a real pseudo-terminal that it controls, and a person at it.
pub struct Screen {
    screen: File,
    child: Child,
    shown: Vec<u8>,
    /// How much of that has been expected.
    read: usize,
}

impl Screen {
    #[allow(unsafe_code)]
    pub fn run(mut command: Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let screen = File::from(openpt(flags).unwrap());
        unlockpt(&screen).and_then(|()| rustix::io::ioctl_fionbio(&screen, true)).unwrap();
        Self::set_size(&screen, 24, 100);
        let terminal = || ioctl_tiocgptpeer(&screen, flags).unwrap();
        command.stdin(terminal()).stdout(terminal()).stderr(terminal());
        let take_control = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: it makes two system calls and nothing else.
        let child = unsafe { command.env("TERM", "xterm").pre_exec(take_control) }.spawn().unwrap();
        Self { screen, child, shown: Vec::new(), read: 0 }
    }

    fn set_size(screen: &File, ws_row: u16, ws_col: u16) {
        tcsetwinsize(screen, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        Self::set_size(&self.screen, rows, columns);
    }

    pub fn press(&mut self, keys: &str) {
        self.screen.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for `part` to appear, from where the last one began.
    #[track_caller]
    pub fn expect(&mut self, part: &str) {
        wait_until(&format!("{part:?} on the screen"), || {
            self.screen.read_to_end(&mut self.shown).ok();
            let mut rest = self.shown[self.read..].windows(part.len());
            rest.position(|it| it == part.as_bytes()).map(|at| self.read += at).is_some()
        });
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.shown).into()
    }

    pub fn is_raw(&self) -> bool {
        !tcgetattr(&self.screen).unwrap().local_modes.contains(LocalModes::ICANON)
    }

    pub fn signal(&self, signal: Signal) {
        send_signal(self.child.id().into(), signal);
    }

    #[track_caller]
    pub fn finish(&mut self) -> Option<i32> {
        wait_until("the command at the terminal to exit", || {
            self.screen.read_to_end(&mut self.shown).ok();
            self.child.try_wait().unwrap().is_some()
        });
        self.child.wait().unwrap().code()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the screen shows:\n{}", self.text());
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
