//! The parent of allot's local tasks, which outlives the daemon.
