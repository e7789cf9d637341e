//! Says why a command did not start, and whether it may yet.

use nix::errno::Errno;

use super::child::{Plan, Step};
use crate::Exit;

const CANNOT_RUN: &str = "cannot run ";

/// The cause of a failed start as anyone may see it: without the program, unless that is the job's name.
pub fn public_cause(cause: &str, job_name: &str) -> String {
    match cause.strip_prefix(CANNOT_RUN).and_then(|rest| rest.rsplit_once(": ")) {
        Some((program, why)) if program != job_name => format!("{CANNOT_RUN}its program: {why}"),
        _ => cause.into(),
    }
}

/// The message names no argument and no value from the environment, which are private.
pub fn explain(plan: &Plan, step: Step, errno: i32) -> Exit {
    let errno = Errno::from_raw(errno);
    let what = match step {
        Step::Record => "cannot record the start",
        Step::Isolate => "cannot set up the process",
        Step::BecomeUser => "cannot become the job's user",
        Step::EnterFolder => "cannot enter the working folder",
        Step::OpenStdout => "cannot open the file for standard output",
        Step::OpenStderr => "cannot open the file for standard error",
        Step::Relay => "cannot set up the output",
        Step::Attach => "cannot take the client's input or terminal",
        Step::SetLimits => "cannot set the resource limits",
        Step::Exec => &format!("{CANNOT_RUN}{}", program_name(plan)),
    };
    let cause = match (step, errno) {
        (Step::Exec, Errno::ENOENT) => "not found".into(),
        (_, Errno::ENOENT) => "no such folder".into(),
        _ => errno.desc().to_lowercase(),
    };
    let is_shortage = matches!(
        errno,
        Errno::EAGAIN
            | Errno::ENOMEM
            | Errno::EMFILE
            | Errno::ENFILE
            | Errno::ENOSPC
            | Errno::ETOOMANYREFS
    );
    let exit = if is_shortage || step == Step::Record { Exit::Refused } else { Exit::CannotStart };
    exit(format!("{what}: {cause}"))
}

fn program_name(plan: &Plan) -> String {
    let path = plan.image.argv.first().map(|path| path.to_string_lossy()).unwrap_or_default();
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    name.escape_debug().take(100).collect()
}
