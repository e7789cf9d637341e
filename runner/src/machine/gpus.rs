//! NVIDIA GPUs, through NVML where that library is installed.

use nvml_wrapper::Nvml;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// As `nvidia-smi` numbers it.
    pub index: u32,
    pub uuid: String,
    pub name: String,
}

pub fn detect() -> Vec<Gpu> {
    // The name without a version comes only with the development package.
    let Ok(nvml) = Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init() else {
        return Vec::new();
    };
    let describe = |index| {
        let device = nvml.device_by_index(index).ok()?;
        Some(Gpu { index, uuid: device.uuid().ok()?, name: device.name().unwrap_or_default() })
    };
    let all = (0..nvml.device_count().unwrap_or(0)).filter_map(describe).collect();
    match std::env::var_os("CUDA_VISIBLE_DEVICES") {
        Some(list) => visible(all, &list.to_string_lossy()),
        None => all,
    }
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
