//! A daemon with `shim.c` preloaded.

use crate::harness::*;

impl Rig {
    pub(super) fn with_shim(config: &str) -> Self {
        let mut rig = Self::stopped(config);
        rig.write("shim/shim.c", include_str!("shim.c"));
        rig.shell("cc -Wall -Werror -shared -fPIC shim/shim.c -o shim/shim.so").ok();
        rig.start_with_shim();
        rig
    }

    pub(super) fn start_with_shim(&mut self) {
        let mut serve = self.command(Self::SERVE);
        serve.env("LD_PRELOAD", self.path("shim/shim.so")).env("SHIM_FOLDER", self.path("shim"));
        self.start_as(&mut serve);
    }

    pub(super) fn order(&self, name: &str, value: i64) {
        self.write("shim/draft", &value.to_string());
        std::fs::rename(self.path("shim/draft"), self.path(&format!("shim/{name}"))).unwrap();
    }
}
