//! systemd's notify protocol.

use crate::harness::*;
use std::os::unix::net::UnixDatagram;

#[test]
fn the_daemon_reports_readiness_status_and_that_it_lives() {
    let mut rig = Rig::stopped(ONE_CPU);
    let manager = UnixDatagram::bind(rig.path("notify")).unwrap();
    manager.set_nonblocking(true).unwrap();
    let mut serve = rig.command(Rig::SERVE);
    rig.start_as(serve.env("NOTIFY_SOCKET", rig.path("notify")).env("WATCHDOG_USEC", "300000"));
    let (mut heard, mut buffer) = (String::new(), [0; 1024]);
    let mut await_message = |message: &str, times| {
        wait_until(message, || {
            while let Ok(length) = manager.recv(&mut buffer) {
                heard += std::str::from_utf8(&buffer[..length]).unwrap();
            }
            heard.matches(message).count() >= times
        });
    };
    await_message("READY=1", 1);
    await_message("STATUS=0 jobs running, 0 pending", 1);
    await_message("WATCHDOG=1", 3);
    rig.submit("", FOREVER);
    rig.submit("", "true");
    await_message("STATUS=1 job running, 1 pending", 1);
    rig.daemon().signal(Signal::TERM);
    await_message("STOPPING=1", 1);
}
