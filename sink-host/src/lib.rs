//! Loads allot's sink plugins and supervises their host processes.
