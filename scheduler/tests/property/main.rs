//! Drives the scheduler with random inputs, and checks its promises after each.
//!
//! `ALLOT_PROPERTY_RUNS` says how many runs to make, and `ALLOT_PROPERTY_SEED` is the seed of the
//! first. A run that fails prints its seed; with `ALLOT_PROPERTY_TRACE` set, every event is printed.

mod answers;
mod controls;
mod dice;
mod guarantees;
mod inputs;
mod ledger;
mod limits;
mod world;

use world::World;

const DEFAULT_RUNS: u64 = 40;
/// Each once found a fault that the first runs miss.
const HARD_SEEDS: [u64; 7] = [1_085, 2_270, 500_049, 501_189, 503_835, 605_405, 701_812];
const STEPS: usize = 120;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("the setting is a number"))
}

#[test]
fn every_promise_holds_under_random_inputs() {
    let first = setting("ALLOT_PROPERTY_SEED").unwrap_or(0);
    let seeds = first..first + setting("ALLOT_PROPERTY_RUNS").unwrap_or(DEFAULT_RUNS);
    let fails = |&seed: &u64| {
        let run = || {
            let mut world = World::new(seed);
            (0..STEPS).for_each(|_| world.step());
            world.wind_up();
        };
        std::panic::catch_unwind(run).inspect_err(|_| eprintln!("that was seed {seed}")).is_err()
    };
    let failed: Vec<_> = seeds.chain(HARD_SEEDS).filter(fails).take(20).collect();
    assert!(failed.is_empty(), "run again with ALLOT_PROPERTY_SEED set to one of {failed:?}");
    let seen = answers::REMEDIES_SEEN.lock().unwrap();
    assert!(first > 0 || seen.len() == answers::KINDS_OF_REMEDY, "only these came up: {seen:?}");
}
