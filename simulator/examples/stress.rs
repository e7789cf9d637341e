//! Measures the scheduler alone: `cargo run --release -p allot-simulator --example stress [WORD]`.
//! With a word, only the measurements whose names contain it are made.

use allot_simulator::stress::{self, Churn, Shape};

const WARM_UP: u64 = 1_000_000;
const WINDOW: u64 = 500_000;
const WINDOWS: usize = 5;

fn main() {
    let word = std::env::args().nth(1).unwrap_or_default();
    let measure = |name: &str, result: &dyn Fn() -> String| {
        if name.contains(&word) {
            println!("{name:<24} {}", result());
        }
    };
    measure("memory", &|| match stress::bytes_per_pending_job(&Shape::MIXED) {
        Some(bytes) => format!("{bytes} bytes a pending job"),
        None => "not known on this system".into(),
    });
    let one_by_one = Shape { name: "one end at a time", ends_per_offer: 1, ..Shape::MIXED };
    for shape in [Shape::MIXED, one_by_one].iter().chain(&Shape::UNIFORM) {
        measure(shape.name, &|| throughput(shape));
    }
    measure("preemption round", &|| format!("{:.1?}", stress::preemption_round(&Shape::MIXED)));
    measure("reloads", &|| format!("{:.1?}", stress::reloads(&Shape::MIXED)));
}

fn throughput(shape: &Shape) -> String {
    let mut churn = Churn::new(shape);
    churn.run(WARM_UP);
    let mut windows = [(); WINDOWS].map(|()| churn.run(WINDOW));
    windows.sort_by_key(|window| window.elapsed);
    let (best, median) = (windows[0], windows[WINDOWS / 2]);
    format!(
        "{:>9.0} placements/s (best {:.0}); {} events, {} reservations, {} preemptions",
        median.placements_per_second(),
        best.placements_per_second(),
        median.events,
        median.reservations,
        median.preemptions,
    )
}
