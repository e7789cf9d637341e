//! A machine with GPUs, as the stand-in for NVML describes it. See `runner/tests/runner/nvml.c`.

use super::{Rig, Value, has, wait_until};
use std::process::Command;

impl Rig {
    pub fn stopped_with_gpus(config: &str, count: u32) -> Self {
        let rig = Self::stopped(config);
        rig.write("nvml/count", &count.to_string());
        rig.write("nvml/nvml.c", include_str!("../../runner/tests/runner/nvml.c"));
        rig.shell("cc -shared -fPIC nvml/nvml.c -o nvml/libnvidia-ml.so.1").ok();
        rig
    }

    pub fn with_gpus(config: &str, count: u32) -> Self {
        let mut rig = Self::stopped_with_gpus(config, count);
        rig.start_with_gpus();
        rig
    }

    pub fn start_with_gpus(&mut self) {
        self.start_with_gpus_as(self.command(Self::SERVE));
    }

    pub fn start_with_gpus_as(&mut self, mut serve: Command) {
        let folder = self.path("nvml");
        self.start_as(serve.env("LD_LIBRARY_PATH", &folder).env("NVML_STAND_IN", &folder));
    }

    #[track_caller]
    pub fn await_gpu(&self, position: usize, wanted: Value) {
        let gpu = || self.json("nodes")[0]["gpus"][position].clone();
        wait_until(&format!("GPU {position} to have {wanted}"), || has(&gpu(), &wanted));
    }
}
