//! The allot daemon and its command line.
