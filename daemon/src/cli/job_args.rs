//! The flags that describe a job, for `submit`, `run` and `update`.

use allot_formats::units::{
    exact_amount, parse_amount, parse_duration, parse_limited_array, parse_resource_name,
};
use allot_scheduler::{Millis, Name};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct JobArgs {
    /// [default: the mapped queue, else `default`, else the only one]
    #[arg(short, long)]
    pub queue: Option<Name>,
    #[command(flatten)]
    pub request: RequestArgs,
    /// Higher goes first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub priority: Option<i32>,
    /// A task for each index, which it sees as ALLOT_TASK_ID: 1-100, or 1,5,10-50:10; 1-100%4 runs 4 at once
    #[arg(long, value_name = "RANGE", value_parser = |text: &str| parse_limited_array(text).map(|_| text.to_owned()))]
    pub array: Option<String>,
    /// The time limit of each task, such as 2h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub time: Option<Millis>,
    /// How often a task that fails is tried again [default: 0]
    #[arg(long, value_name = "N")]
    pub retries: Option<u32>,
    /// Run only on a node with this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub selector: Vec<(Name, Name)>,
    /// [default: the program's base name]
    #[arg(long)]
    pub name: Option<Name>,
    #[command(flatten)]
    pub terms: super::terms::TermsArgs,
    /// Discard the output
    #[arg(long)]
    pub no_output: bool,
    /// Append the output to this file, which allot never deletes; %j is the job, %a the task, %x the name
    #[arg(short, long, value_name = "PATTERN", conflicts_with = "no_output")]
    pub output: Option<OsString>,
    /// Run this script as it is now; CMD gives its arguments
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    pub script: Option<PathBuf>,
    /// A job file, which may have several groups; other flags override it
    #[arg(short, long, value_name = "FILE", conflicts_with = "command")]
    pub file: Option<PathBuf>,
    /// The program and its arguments, after `--`; no shell is involved
    #[arg(trailing_var_arg = true, required_unless_present_any = ["file", "script"], value_name = "CMD")]
    pub command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct RequestArgs {
    /// CPUs for each task, such as 4 or 0.5
    #[arg(long, value_name = "N", value_parser = |text: &str| parse_amount("cpu", text))]
    cpu: Option<u64>,
    /// Memory for each task, such as 4Gi
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_amount("memory", text))]
    memory: Option<u64>,
    /// GPUs for each task
    #[arg(long, value_name = "N", value_parser = |text: &str| parse_amount("gpu", text))]
    gpu: Option<u64>,
    /// Any other resource; may be repeated
    #[arg(long, value_name = "NAME=N", value_parser = named_amount)]
    resource: Vec<(Name, u64)>,
}

impl RequestArgs {
    /// As the API takes them.
    pub fn amounts(self) -> Result<BTreeMap<Name, String>> {
        let usual = [("cpu", self.cpu), ("memory", self.memory), ("gpu", self.gpu)];
        let usual = usual.into_iter().filter_map(|(name, amount)| Some((name.into(), amount?)));
        let mut amounts = BTreeMap::new();
        for (name, amount) in usual.chain(self.resource) {
            let text = exact_amount(&name, amount);
            ensure!(amounts.insert(name.clone(), text).is_none(), "{name} is asked for twice");
        }
        Ok(amounts)
    }
}

fn label(text: &str) -> Result<(Name, Name)> {
    let (key, value) = text.split_once('=').context("expected a name, `=` and a value")?;
    Ok((key.trim().into(), value.trim().into()))
}

fn named_amount(text: &str) -> Result<(Name, u64)> {
    let (name, amount) = label(text)?;
    let name = parse_resource_name(&name)?;
    let amount = parse_amount(&name, &amount)?;
    Ok((name, amount))
}
