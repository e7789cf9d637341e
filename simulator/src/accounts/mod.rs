//! Accounts for a period: who used what, who waited and why, and what preemption threw away. The
//! same [`Ledger`] is fed by a simulation and by the journal.

mod books;
mod figures;
mod ledger;
mod series;
mod statement;
mod tally;

pub use figures::{Figures, JobCounts, Spread, Work};
pub use ledger::Ledger;
pub use statement::{Point, QueueStatement, Statement};
