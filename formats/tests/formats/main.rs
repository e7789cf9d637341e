mod config;
mod encodings;
mod fuzz;
mod jobs;
mod manual;
mod schema;
mod scripts;
mod units;
mod workloads;
mod yaml;
mod yarn;

use allot_formats::Error;
use allot_formats::config::Config;
use allot_scheduler::{Amounts, QueuePolicy};

fn config(text: &str) -> Config {
    Config::parse(text, "f").unwrap_or_else(|error| panic!("{error}"))
}

fn queue<'a>(config: &'a Config, path: &str) -> &'a QueuePolicy {
    config.policy.queues.iter().find(|queue| queue.path == path).expect(path)
}

fn amounts(named: &[(&str, u64)]) -> Amounts {
    named.iter().map(|&(name, amount)| (name.into(), amount)).collect()
}

/// Each case is a text and a part of the message with which `parse` refuses it.
#[track_caller]
fn assert_refused<T>(parse: impl Fn(&str, &str) -> Result<T, Error>, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let Err(error) = parse(text, "f") else { panic!("accepted: {text}") };
        assert!(error.to_string().contains(expected), "got: {error}\nexpected: {expected}");
    }
}
