//! Takes lent capacity back.

mod candidate;
mod gangs;
mod guarantee;
mod hunt;
mod ideal;
mod lack;
mod neighbours;
mod peers;
mod pool;
mod round;
mod shares;
mod victims;

pub use guarantee::{Borrower, Guarantee, Recourse};
pub use ideal::{QueueLoad, Share, ideal_shares};
pub use shares::QueueShare;
