//! No bytes on the socket make either side panic.

#[path = "../../tests/mutation/mod.rs"]
mod mutation;

use std::borrow::Cow;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::protocol::{Greeting, Inbox, Outbox, Request};
use crate::{Exit, Program, Report, RunId, Usage};

fn on_the_wire(message: &impl serde::Serialize) -> Vec<u8> {
    let ((near, mut far), mut outbox, mut bytes) =
        (UnixStream::pair().unwrap(), Outbox::default(), vec![0; 4096]);
    outbox.push(message);
    outbox.send(near);
    let count = far.read(&mut bytes).unwrap();
    bytes[..count].into()
}

fn decodes<T: serde::de::DeserializeOwned>(input: &[u8]) -> bool {
    let ((mut near, far), mut inbox) = (UnixStream::pair().unwrap(), Inbox::default());
    near.write_all(input).unwrap();
    inbox.receive(far);
    std::iter::from_fn(|| inbox.pop::<T>().ok()?).count() > 0
}

#[test]
fn the_protocol() {
    let run = RunId { job: 300, group: 1, index: 70_000, attempt: 1, guest: 0 };
    let program = Program {
        argv: vec!["sleep".into(), "1".into()],
        env: vec![("PATH".into(), "/bin".into())],
        cwd: "/tmp".into(),
        umask: 0o22,
        uid: 1000,
        gid: 1000,
        limits: Default::default(),
    };
    let samples = [
        on_the_wire(&Request::Define { slot: 1, program: Cow::Owned(program) }),
        on_the_wire(&Request::Stop { run, grace: Duration::from_millis(1500) }),
        on_the_wire(&Request::Acknowledge(Cow::Borrowed(&[run, run]))),
        on_the_wire(&Report::Ended(run, Exit::Refused("why".into()), Usage::default())),
    ];
    mutation::fuzz("the runner's protocol", 2_000, &samples, |input| {
        Exit::decode(input);
        decodes::<Request>(input) | decodes::<Report>(input) | decodes::<Greeting>(input)
    });
}
