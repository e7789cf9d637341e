//! `exec`: a command inside a running task.

use super::attach::{self, Attached, Input, Source, Terminal};
use super::client::Client;
use super::print;
use super::run::interrupted;
use super::selector::Selector;
use crate::api::attach::{Hello, Purpose};
use allot_runner::Exit;
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::io::{self, IsTerminal, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::process::ExitCode;
use std::sync::Arc;

#[derive(clap::Args)]
pub struct ExecArgs {
    /// A job, or one task of it as JOB.TASK
    job: Selector,
    /// Give it a terminal [default: if input and output are one]
    #[arg(long)]
    pty: bool,
    /// The program and its arguments, after `--`; no shell is involved
    #[arg(trailing_var_arg = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub async fn exec(client: &mut Client, args: ExecArgs) -> Result<ExitCode> {
    let at_terminal = args.pty || io::stdin().is_terminal() && io::stdout().is_terminal();
    let target = client.select_one(args.job).await?;
    let purpose = Purpose::Exec {
        target,
        command: args.command.into_iter().map(Into::into).collect(),
        terminal_type: std::env::var("TERM").ok().filter(|_| at_terminal),
    };
    let exit = if at_terminal {
        visit(client, purpose, Terminal::open()?, Vec::new()).await?
    } else {
        let ((out, to_out), (err, to_err)) = (io::pipe()?, io::pipe()?);
        let copies = [(out, rustix::stdio::stdout()), (err, rustix::stdio::stderr())]
            .map(|(from, to)| std::thread::spawn(move || attach::copy(from, to)));
        let input = Input::open()?.map_or_else(Input::empty, Ok)?;
        let exit = visit(client, purpose, input.into(), vec![to_out.into(), to_err.into()]).await?;
        if exit.is_ok() {
            copies.into_iter().for_each(|copy| drop(copy.join()));
        }
        exit
    };
    Ok(ExitCode::from(match exit {
        Err(status) => status,
        Ok(Exit::Code(code)) => code as u8,
        Ok(Exit::Signal(signal)) => 128 + signal as u8,
        Ok(Exit::OutOfMemory) => 137,
        Ok(Exit::CannotStart(cause)) => {
            print::message(cause);
            127
        }
        Ok(Exit::Refused(cause)) => bail!(cause),
        Ok(Exit::StatusLost) => bail!("the command's exit status was lost"),
        Ok(Exit::MachineDown) => bail!("the machine is shutting down"),
    }))
}

/// How the command ended, or the status to leave with if this process was interrupted.
async fn visit<S: Source>(
    client: &Client,
    purpose: Purpose,
    source: Arc<S>,
    outputs: Vec<OwnedFd>,
) -> Result<Result<Exit, u8>> {
    let (mut interrupted, source) = (interrupted()?, Attached(source));
    let hello = Hello { is_terminal: S::IS_TERMINAL, purpose };
    let files: Vec<_> = [source.0.file()?].into_iter().chain(outputs).collect();
    let borrowed: Vec<_> = files.iter().map(AsFd::as_fd).collect();
    let mut socket =
        attach::greet(&client.state_dir, &hello, &borrowed).context("cannot reach the daemon")?;
    drop(files);
    source.0.begin();
    let (tell, answer) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        socket.read_to_end(&mut bytes).ok();
        tell.send(Exit::decode(&bytes))
    });
    Ok(tokio::select! { exit = answer => Ok(exit?), status = interrupted() => Err(status) })
}
