//! `drain` and `resume`.

use super::client::Client;
use super::print;
use super::times::coming;
use crate::api::drains::{Devices, Drains, NewDrain};
use crate::view::counted;
use allot_scheduler::{Name, Time};
use anyhow::Result;
use hyper::Method;

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// [default: the only one]
    #[arg(long, value_name = "NAME")]
    node: Option<Name>,
    /// Only this GPU, by its index; may be repeated
    #[arg(long, value_name = "N", value_delimiter = ',')]
    gpu: Vec<u32>,
}

#[derive(clap::Args)]
pub struct DrainArgs {
    #[command(flatten)]
    devices: DeviceArgs,
    /// From this time (2027-01-31 14:00, or the next 14:00) or in so long (2h) [default: now]
    #[arg(long, value_name = "TIME", value_parser = coming)]
    at: Option<Time>,
    /// What users are told
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl From<DeviceArgs> for Devices {
    fn from(DeviceArgs { node, gpu }: DeviceArgs) -> Self {
        Self { node, gpus: gpu.into_iter().collect() }
    }
}

pub async fn drain(client: &mut Client, args: DrainArgs, json: bool) -> Result<()> {
    let order = NewDrain { devices: args.devices.into(), at_ms: args.at, reason: args.reason };
    let standing: Drains = client.send(Method::POST, "drain", &order).await?;
    report(&standing, json)?;
    if standing.running_tasks > 0 {
        let running = counted(standing.running_tasks as u64, "task");
        print::message(format!(
            "a drain ends nothing, and {} has {running} running",
            standing.node
        ));
    }
    Ok(())
}

pub async fn resume(client: &mut Client, args: DeviceArgs, json: bool) -> Result<()> {
    report(&client.send(Method::POST, "resume", &Devices::from(args)).await?, json)
}

fn report(standing: &Drains, json: bool) -> Result<()> {
    match &standing.drains[..] {
        _ if json => print::json(standing),
        [] => print::line(format!("{} is in service", standing.node)),
        drains => drains.iter().try_for_each(|drain| print::line(&drain.message)),
    }
}
