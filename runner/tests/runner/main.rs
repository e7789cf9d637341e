//! A client, a runner and real tasks.

mod ending;
mod enforcement;
mod faults;
mod machine;
mod rig;
mod starting;
