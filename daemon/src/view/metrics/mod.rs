//! The metrics that are read off the state. They are made anew each time, so a removed queue's series
//! go with it, and each is written once for both Prometheus and the sinks.

mod daemon;
mod scheduler;
#[cfg(test)]
mod tests;

pub use daemon::daemon_metrics;
pub use scheduler::scheduler_metrics;

use allot_scheduler::Name;
use metrics_exporter_prometheus::formatting::{
    sanitize_label_value, write_help_line, write_type_line,
};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::Number;
use std::fmt::Write;

type Labels<'a> = [(&'static str, &'a str)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Counter,
    Gauge,
    Histogram,
}

impl Kind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Counter => "counter",
            Self::Gauge => "gauge",
            Self::Histogram => "histogram",
        }
    }
}

/// Takes metrics one after the other, each with all its series.
pub trait Collect {
    fn begin(&mut self, kind: Kind, name: &'static str, help: &str);
    /// `suffix` tells a histogram's parts apart.
    fn part(&mut self, suffix: &str, labels: &Labels, value: Number);

    fn add(&mut self, labels: &Labels, value: impl Into<Number>) {
        self.part("", labels, value.into());
    }

    /// A counter if its name ends in `_total`, else a gauge.
    fn metric(&mut self, name: &'static str, help: &str) -> &mut Self {
        self.begin(if name.ends_with("_total") { Kind::Counter } else { Kind::Gauge }, name, help);
        self
    }
}

/// Prometheus's text format. The exporter's registry would cost several allocations a series, and a
/// thousand queues have 60,000.
#[derive(Default)]
pub struct Exposition {
    pub text: String,
    name: &'static str,
}

impl Collect for Exposition {
    fn begin(&mut self, kind: Kind, name: &'static str, help: &str) {
        self.name = name;
        write_help_line(&mut self.text, name, None, None, help);
        write_type_line(&mut self.text, name, None, None, kind.as_str());
    }

    fn part(&mut self, suffix: &str, labels: &Labels, value: Number) {
        let text = &mut self.text;
        text.extend([self.name, suffix]);
        for (at, (key, label)) in labels.iter().enumerate() {
            text.extend([if at == 0 { "{" } else { "," }, key, "=\""]);
            let label = allot_formats::units::printable(label);
            if label.contains(['\\', '"']) {
                // The library takes a pair of backslashes for one, and drops one before a quote.
                *text += &sanitize_label_value(&label.replace('\\', r"\\"));
            } else {
                *text += &label;
            }
            text.push('"');
        }
        writeln!(text, "{} {value}", if labels.is_empty() { "" } else { "}" }).ok();
    }
}

/// One series of a counter or a gauge, as sinks get it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Metric {
    name: &'static str,
    kind: &'static str,
    #[serde(serialize_with = "as_map")]
    #[schemars(with = "std::collections::BTreeMap<String, String>")]
    labels: Vec<(&'static str, Name)>,
    value: Number,
}

fn as_map<S: Serializer>(
    labels: &[(&'static str, Name)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(labels.iter().map(|(key, value)| (key, value)))
}

#[derive(Default)]
pub struct Series {
    pub all: Vec<Metric>,
    current: Option<(Kind, &'static str)>,
}

impl Collect for Series {
    fn begin(&mut self, kind: Kind, name: &'static str, _: &str) {
        self.current = (kind != Kind::Histogram).then_some((kind, name));
    }

    fn part(&mut self, _: &str, labels: &Labels, value: Number) {
        self.all.extend(self.current.map(|(kind, name)| Metric {
            name,
            kind: kind.as_str(),
            labels: labels.iter().map(|&(key, label)| (key, label.into())).collect(),
            value,
        }));
    }
}
