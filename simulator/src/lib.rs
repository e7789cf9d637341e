//! Runs a workload through the scheduler in virtual time.
