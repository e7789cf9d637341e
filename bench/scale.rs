//! What ten times the nodes, queues and jobs cost the scheduler.

use crate::measure::{MB, Target, peak_memory, report};
use crate::scheduler::median_window;
use allot_simulator::stress::Shape;
use anyhow::Result;

pub fn run() -> Result<()> {
    for shape in [Shape::LARGE, Shape::MIXED] {
        let [small, large] = [shape, shape.tenfold(shape.name)].map(|shape| {
            // This resets the peak. What earlier sections left to the allocator still counts.
            std::fs::write("/proc/self/clear_refs", "5").ok();
            1e9 / median_window(&shape).placements_per_second()
        });
        let what = format!("{}: {small:.0} ns a placement, then {large:.0}", shape.name);
        report(&what, large / small, "x", Target::Under(2.0));
        let peak = peak_memory()? / MB;
        report("  the process's peak memory", peak, "MB", Target::Under(1_000.0));
    }
    Ok(())
}
