//! A client, a runner and real tasks.

mod ending;
mod enforcement;
mod faults;
mod machine;
mod notice;
mod output;
mod rig;
mod starting;
