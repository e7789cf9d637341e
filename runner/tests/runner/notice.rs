use allot_runner::Exit;

use crate::rig::*;

async fn signal_when_ready(rig: &mut Rig, script: &str, signal: i32) {
    rig.start(1, script).await;
    rig.pid_in("ready").await;
    rig.client().signal(run(1), signal);
    rig.client().flush().await;
}

#[tokio::test]
async fn a_signal_reaches_the_handler_and_spares_the_shells_around_it() {
    let mut rig = Rig::new().await;
    let program = format!("trap 'echo saved; exit' USR1; echo $$ >ready; {AWAIT_GO}");
    std::fs::write(rig.path("program"), program).unwrap();
    let script = r#"bash -c 'trap "echo tidied" EXIT; sh program | cat; echo after'; echo last"#;
    signal_when_ready(&mut rig, script, libc::SIGUSR1).await;
    assert_eq!(rig.exit(1).await, Exit::Code(0));
    assert_eq!(rig.read("out"), "saved\nafter\ntidied\nlast\n");
}

#[tokio::test]
async fn without_a_handler_only_a_signal_that_means_the_end_is_sent() {
    let mut rig = Rig::new().await;
    signal_when_ready(&mut rig, "echo $$ >ready; exec sleep 60", libc::SIGUSR1).await;
    rig.client().signal(run(1), libc::SIGTERM);
    assert_eq!(rig.exit(1).await, Exit::Signal(libc::SIGTERM));
}
