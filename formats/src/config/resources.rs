//! `resources`, where `gpu` may be a list of devices in place of an amount.

use super::Config;
use crate::units::quoted;
use crate::yaml::{Node, Result};
use allot_scheduler::{Name, UNIT};

const MAX_LISTED: usize = 256;

pub(super) fn read(node: &Node, config: &mut Config) -> Result<()> {
    let is_list = |(name, value): &&(Name, Node)| name == "gpu" && value.is_list();
    for (name, amount) in node.entries()?.iter().filter(|entry| !is_list(entry)) {
        amount.add_amount_to(&mut config.resources, name)?;
    }
    let Some((name, list)) = node.entries()?.iter().find(is_list) else { return Ok(()) };
    if list.items().len() > MAX_LISTED {
        return Err(list.problem(format!("at most {MAX_LISTED} devices may be listed")));
    }
    for item in list.items() {
        let device = item.text()?;
        if device.parse::<u32>().is_err() && !device.starts_with("GPU-") {
            let found = quoted(device);
            return Err(item.problem(format!("expected a GPU's number or UUID, found {found}")));
        }
        if config.gpus.iter().any(|other| other == device) {
            return Err(item.problem("is given twice"));
        }
        config.gpus.push(device.into());
    }
    match config.resources.binary_search_by(|(known, _)| known.cmp(name)) {
        Ok(_) => return Err(list.problem("is given twice")),
        Err(at) => config.resources.insert(at, (name.clone(), config.gpus.len() as u64 * UNIT)),
    }
    Ok(())
}
