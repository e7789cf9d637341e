//! Which GPUs are there now, and what runs on them. Any call here may hang with the driver.

use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use super::gpus::{self, Gpu};
use crate::Process;

/// A process with a compute context. A display server, which may draw on every card, has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occupant {
    pub pid: u32,
    /// `None` for a process that cannot be seen, as from inside a container.
    pub uid: Option<u32>,
    /// Its own pid, and those above it.
    pub lineage: Vec<i32>,
    /// The job that its environment names.
    pub job: Option<u64>,
}

/// Keeps the library open, since opening it may take seconds.
#[derive(Default)]
pub struct Survey(Option<Nvml>);

impl Survey {
    /// The cards that answer. With fewer than `expected`, the next look opens the library anew.
    pub fn look(&mut self, expected: usize) -> Vec<(Gpu, Vec<Occupant>)> {
        let Some(nvml) = self.0.take().or_else(gpus::open) else { return Vec::new() };
        let with_occupants = |gpu: Gpu| {
            let device = nvml.device_by_index(gpu.index).ok()?;
            let processes = match device.running_compute_processes() {
                Err(NvmlError::FailedToLoadSymbol(_)) => device.running_compute_processes_v2(),
                processes => processes,
            };
            if matches!(processes, Err(NvmlError::GpuLost)) {
                return None;
            }
            Some((gpu, processes.into_iter().flatten().map(|it| occupant(it.pid)).collect()))
        };
        let found: Vec<_> = gpus::list(&nvml).into_iter().filter_map(with_occupants).collect();
        self.0 = Some(nvml).filter(|_| found.len() >= expected);
        found
    }
}

fn occupant(pid: u32) -> Occupant {
    let process = procfs::process::Process::new(pid as i32).ok();
    let job = || {
        let environment = process.as_ref()?.environ().ok()?;
        let run = environment.get(std::ffi::OsStr::new("ALLOT_RUN"))?.to_str()?;
        run.split('.').next()?.parse().ok()
    };
    Occupant {
        pid,
        uid: process.as_ref().and_then(|process| Some(process.status().ok()?.ruid)),
        lineage: Process::lineage(pid as i32).collect(),
        job: job(),
    }
}
