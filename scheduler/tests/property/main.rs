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
mod teams;
mod world;

use std::ops::Range;
use world::World;

/// Each once found a fault that the first runs miss.
const HARD_SEEDS: [u64; 7] = [1_085, 2_270, 500_049, 501_189, 503_835, 605_405, 701_812];
const HARD_PLAIN_SEEDS: [u64; 1] = [1_456_035];
const STEPS: usize = 120;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().expect("the setting is a number"))
}

/// `default` seeds, unless the settings choose others.
fn seeds(default: u64) -> Range<u64> {
    let first = setting("ALLOT_PROPERTY_SEED").unwrap_or(0);
    first..first + setting("ALLOT_PROPERTY_RUNS").unwrap_or(default)
}

fn run_all(seeds: impl Iterator<Item = u64>, is_cross_examined: bool) {
    let mut runs = 0;
    let fails = |&seed: &u64| {
        runs += 1;
        let run = || {
            let mut world = World::new(seed, is_cross_examined);
            (0..STEPS).for_each(|_| world.step());
            world.wind_up();
        };
        std::panic::catch_unwind(run).inspect_err(|_| eprintln!("that was seed {seed}")).is_err()
    };
    let failed: Vec<_> = seeds.filter(fails).take(20).collect();
    println!("{} steps in {runs} runs", runs * STEPS);
    assert!(failed.is_empty(), "run again with ALLOT_PROPERTY_SEED set to one of {failed:?}");
}

#[test]
fn every_promise_holds_under_random_inputs() {
    let seeds = seeds(40);
    run_all(seeds.clone().chain(HARD_SEEDS), true);
    let seen = answers::REMEDIES_SEEN.lock().unwrap();
    let saw_all = seen.len() == answers::KINDS_OF_REMEDY;
    assert!(seeds.start > 0 || saw_all, "only these came up: {seen:?}");
}

#[test]
fn every_invariant_holds_over_many_more() {
    let (seeds, seen) = (seeds(100), || teams::CASES_SEEN.lock().unwrap().clone());
    let cases = [
        "FreeRoom",
        "Reservation",
        "Preemption",
        "preempted",
        "regrouped",
        "broken",
        "on several nodes",
    ];
    let saw_all = || seeds.start > 0 || cases.iter().all(|&case| seen().contains(case));
    // Any change to the dice moves the rare cases to other seeds, so it goes on until they have come up.
    let more = (seeds.end..seeds.end + 2_000).take_while(|_| !saw_all());
    run_all(seeds.clone().chain(more).chain(HARD_PLAIN_SEEDS), false);
    assert!(saw_all(), "only these came up: {:?}", seen());
}
