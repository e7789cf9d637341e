//! All that the author of an allot sink needs.
