//! A client, a runner and real tasks.

mod ending;
mod faults;
mod machine;
mod rig;
mod starting;
