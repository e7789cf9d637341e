//! A queue's `defaults`, of which each key is inherited on its own.

use crate::units::{exact_amount, exact_duration, parse_count};
use crate::yaml::{Node, Result};
use allot_scheduler::{Defaults, QueuePolicy};
use serde_yaml::{Mapping, Value};

const KEYS: &[&str] = &["cpu", "memory", "time"];

pub(super) fn read(node: &Node, queue: &mut QueuePolicy) -> Result<()> {
    node.expect_keys(&[KEYS, &["per_gpu"]])?;
    read_keys(node, &mut queue.defaults)?;
    let Some(per_gpu) = node.get("per_gpu") else { return Ok(()) };
    per_gpu.expect_keys(&[KEYS])?;
    read_keys(per_gpu, &mut queue.defaults_per_gpu)
}

fn read_keys(node: &Node, defaults: &mut Defaults) -> Result<()> {
    let cpu = |node: &Node| match node.parse(parse_count)? {
        0 => Err(node.problem("must be above 0")),
        cpu => Ok(cpu),
    };
    node.set("cpu", &mut defaults.cpu, |node| node.or_none(cpu))?;
    node.set("memory", &mut defaults.memory, |node| node.or_none(Node::size))?;
    node.set("time", &mut defaults.time, |node| node.or_none(Node::positive_duration))
}

pub(super) fn write(queue: &QueuePolicy) -> Mapping {
    let mut written = write_keys(&queue.defaults);
    written.insert("per_gpu".into(), write_keys(&queue.defaults_per_gpu).into());
    written
}

fn write_keys(Defaults { cpu, memory, time }: &Defaults) -> Mapping {
    let amount = |name, amount: Option<u64>| amount.map(|amount| exact_amount(name, amount));
    let values = [amount("cpu", *cpu), amount("memory", *memory), time.map(exact_duration)];
    let value = |text: Option<String>| text.map_or(Value::from("none"), super::write::unquoted);
    super::write::keyed(KEYS.iter().zip(values.map(value)))
}
