//! NVIDIA GPUs, through NVML where that library is installed.

use std::sync::mpsc;
use std::time::Duration;

use nvml_wrapper::Nvml;
use serde::{Deserialize, Serialize};

/// For a driver that hangs. A sound one may take seconds to wake its cards.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gpu {
    /// As `nvidia-smi` numbers it.
    pub index: u32,
    pub uuid: String,
    pub name: String,
    /// The N of `/dev/nvidiaN`.
    pub minor: Option<u32>,
}

pub fn open() -> Option<Nvml> {
    // The name without a version comes only with the development package.
    Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init().ok()
}

pub fn list(nvml: &Nvml) -> Vec<Gpu> {
    let describe = |index| {
        let device = nvml.device_by_index(index).ok()?;
        let (name, minor) = (device.name().unwrap_or_default(), device.minor_number().ok());
        Some(Gpu { index, uuid: device.uuid().ok()?, name, minor })
    };
    (0..nvml.device_count().unwrap_or(0)).filter_map(describe).collect()
}

pub fn detect(known: Vec<Gpu>) -> Vec<Gpu> {
    let (tell, answer) = mpsc::channel();
    let look = move || tell.send(open().map(|nvml| list(&nvml)).unwrap_or_default());
    let _ = std::thread::Builder::new().name("nvml".into()).spawn(look);
    let all = answer.recv_timeout(PATIENCE).unwrap_or_default();
    let usable = match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(list) => visible(all.clone(), &list.to_string_lossy()),
        None => all.clone(),
    };
    with_vanished(usable, &all, known)
}

/// A card that has vanished keeps its number, and so do the others, until a new card takes its place.
fn with_vanished(usable: Vec<Gpu>, all: &[Gpu], known: Vec<Gpu>) -> Vec<Gpu> {
    let find = |among: &[Gpu], gpu: &Gpu| among.iter().find(|it| it.uuid == gpu.uuid).cloned();
    if usable.len() >= known.len() || known.iter().all(|gpu| find(all, gpu).is_some()) {
        return usable;
    }
    let mut new = usable.iter().filter(|gpu| find(&known, gpu).is_none()).cloned();
    let in_place = |old: &Gpu| {
        let card = find(all, old).or_else(|| new.next()).unwrap_or_else(|| old.clone());
        Gpu { index: old.index, ..card }
    };
    known.iter().map(in_place).collect()
}

/// As in CUDA, an entry is an index or the start of a UUID, and a bad one ends the list.
fn visible(mut rest: Vec<Gpu>, list: &str) -> Vec<Gpu> {
    let take = |entry: &str| {
        let is_named = |gpu: &Gpu| {
            entry.parse() == Ok(gpu.index)
                || entry.starts_with("GPU-") && gpu.uuid.starts_with(entry)
        };
        rest.iter().position(is_named).map(|position| rest.remove(position))
    };
    list.split(',').map(str::trim).map_while(take).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cards(uuids: &str) -> Vec<Gpu> {
        let card = |(index, uuid): (u32, char)| Gpu {
            index,
            uuid: uuid.into(),
            name: String::new(),
            minor: None,
        };
        (0..).zip(uuids.chars()).map(card).collect()
    }

    #[test]
    fn a_vanished_card_keeps_its_place_until_it_is_replaced() {
        for (found, expected) in [("ac", "abc"), ("", "abc"), ("xc", "xbc"), ("axc", "axc")] {
            assert_eq!(with_vanished(cards(found), &cards(found), cards("abc")), cards(expected));
        }
        assert_eq!(with_vanished(cards("a"), &cards("abc"), cards("abc")), cards("a"));
    }
}
