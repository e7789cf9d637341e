//! Measures the scheduler alone, on one thread, with reasons recorded and events drained.

mod churn;
mod pauses;
mod shape;

pub use churn::{Churn, Throughput};
pub use pauses::{Reloads, Round, bytes_per_pending_job, preemption_round, reloads};
pub use shape::{Jobs, Shape, Sizes};
