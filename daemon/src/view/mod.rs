//! What users see of the scheduler's values: sentences and JSON. The API, the command line, the
//! simulator and the sinks all show these.

mod amounts;
mod controls;
pub mod effects;
mod endings;
mod event_json;
mod event_text;
mod gpus;
mod job;
pub mod json;
mod metrics;
mod queues;
mod reason;
mod refusal;
pub mod report;
mod report_csv;
mod target;
mod task_text;
mod terms;
mod why;
mod words;

pub use amounts::{Amounts, scale};
pub use controls::DrainView;
pub use event_json::EventView;
pub use gpus::{GpuView, GpusView, Outsider};
pub use job::{GroupView, JobView, Moment, Span, state_name};
pub use metrics::{Collect, Exposition, Metric, Series, daemon_metrics, scheduler_metrics};
pub use queues::{NodeView, QueueView, Snapshot, queue_state};
pub use reason::{ReasonView, labels};
pub use target::{Target, TaskName};
pub use why::{PlaceWhy, Stretch, WhyView};
pub use words::{Words, counted, into_simulation, listed, timestamp};
