//! A sink that writes each event as one line of JSON.
