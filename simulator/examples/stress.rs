//! Measures the scheduler alone: `cargo run --release -p allot-simulator --example stress [WORD]`.
//! With a word, only the measurements whose names contain it are made.

use allot_simulator::stress::{self, Churn, Shape, Sizes};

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
    // Only the first of these sees all growth, so they are best run one at a time.
    let like = Shape { fanout: &[1], users: 1, sizes: Sizes::Uniform, ..Shape::MIXED };
    for (name, shape) in [("memory, like jobs", like), ("memory, scattered jobs", Shape::MIXED)] {
        measure(name, &|| match stress::bytes_per_pending_job(&shape) {
            Some(bytes) => format!("{bytes} bytes a pending job"),
            None => "not known on this system".into(),
        });
    }
    let variants = [
        Shape::MIXED,
        Shape { name: "one user", users: 1, ..Shape::MIXED },
        Shape { name: "one end at a time", ends_per_offer: 1, ..Shape::MIXED },
        Shape { name: "limits everywhere", limits: true, ..Shape::MIXED },
        Shape { name: "varied sizes", sizes: Sizes::Varied, ..Shape::MIXED },
        Shape::LARGE.tenfold("tenfold, uniform"),
        Shape::MIXED.tenfold("tenfold, mixed"),
    ];
    for shape in variants.iter().chain(&Shape::BESIDE_YARN) {
        measure(shape.name, &|| throughput(shape));
    }
    for (name, fanout) in [("round, 1 of 1,000", Shape::MIXED.fanout), ("round, 1 of 2", &[2])] {
        let shape = Shape { fanout, ..Shape::MIXED };
        measure(name, &|| format!("{:.1?}", stress::preemption_round(&shape)));
    }
    measure("reloads", &|| format!("{:.1?}", stress::reloads(&Shape::MIXED)));
}

fn throughput(shape: &Shape) -> String {
    let mut churn = Churn::new(shape);
    churn.run(WARM_UP);
    let mut windows = [(); WINDOWS].map(|()| churn.run(WINDOW));
    windows.sort_by_key(|window| window.elapsed);
    let (best, median) = (windows[0], windows[WINDOWS / 2]);
    format!(
        "{:>9.0} placements/s (best {:.0}); {} events, {} reservations, {} preemptions; rounds {:.1?}",
        median.placements_per_second(),
        best.placements_per_second(),
        median.events,
        median.reservations,
        median.preemptions,
        median.longest_tick,
    )
}
