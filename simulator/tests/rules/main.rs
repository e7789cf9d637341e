//! The rules that a scenario cannot state: refusals by the cluster, reloads, changing nodes,
//! counts, and how much work an input makes.

mod accounts;
mod busy;
mod cluster;
mod counts;
mod growth;
mod harness;
mod history;
mod outages;
mod reloads;
mod scale;
mod vetting;
